//! Operations on paired phones and browsers. A secret is only ever named by its SHA-256.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Located;

/// What a device may do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    /// It may watch, and may not type or answer.
    pub read_only: bool,
    /// It sees this terminal alone, and no later one of that name.
    pub terminal: Option<Located>,
}

/// A phone or browser that is paired with the pool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Device {
    /// A random id, by which it can be revoked.
    pub id: String,
    /// What the person or the browser has called it. Two devices may have the same name.
    pub name: String,
    /// What it may do.
    #[serde(flatten)]
    pub grant: Grant,
    /// When it redeemed its code.
    pub paired_at: Timestamp,
    /// Where its notifications go, if it has turned them on.
    pub push: Option<Subscription>,
}

/// A browser's Web Push subscription. Its keys are in base64url.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    /// The URL at the push service to which messages are posted.
    pub endpoint: String,
    /// The browser's public key.
    pub p256dh: String,
    /// The secret that goes into each message's encryption.
    pub auth: String,
}

/// Stores a code with which one device can pair, and gives the time at which it expires.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CreatePairing {
    /// The SHA-256 of the code.
    pub code_hash: String,
    /// The name that the device will have, in place of its own.
    pub name: Option<String>,
    /// What the device will be allowed to do.
    pub grant: Grant,
    /// How long the code lasts, which is ten minutes at most.
    pub ttl_ms: u64,
}

/// Pairs a device in exchange for a code. It gives `None` if the code is wrong, used or expired.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Redeem {
    /// The SHA-256 of the code.
    pub code_hash: String,
    /// The SHA-256 of the credential that the device presents from now on.
    pub credential_hash: String,
    /// The credential that the browser already has, which stops working.
    #[serde(default)]
    pub replaces_hash: Option<String>,
    /// The device's name, unless the code came with one.
    pub name: String,
}

/// Gives the device that has a credential, if one does.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Admit {
    /// The SHA-256 of what the browser has presented.
    pub credential_hash: String,
}

/// Lists the paired devices, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListDevices {}

/// Unpairs devices, and gives those that it has unpaired.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revoke {
    /// An id, or a name that only one device has. `None` means all of them, and every unused code.
    pub device: Option<String>,
}

/// Returns once a device is no longer paired.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UntilRevoked {
    /// The device to wait for.
    pub id: String,
}

/// Turns a device's notifications on or off.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetPush {
    /// The device whose subscription this is.
    pub id: String,
    /// Where they go from now on. `None` turns them off.
    pub push: Option<Subscription>,
}
