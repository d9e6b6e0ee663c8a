//! Operations on paired phones and browsers. A secret is only ever named by its SHA-256.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Located;

/// What a device may do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub read_only: bool,
    /// It sees this terminal alone, and no later one of that name.
    pub terminal: Option<Located>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub id: String,
    pub name: String,
    #[serde(flatten)]
    pub grant: Grant,
    pub paired_at: Timestamp,
    pub push: Option<Subscription>,
}

/// As a browser gives it, with the keys in base64url.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
}

/// Gives when it expires.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CreatePairing {
    pub code_hash: String,
    pub name: Option<String>,
    pub grant: Grant,
    pub ttl_ms: u64,
}

/// Gives `None` for a code that is wrong, used or expired.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Redeem {
    pub code_hash: String,
    pub credential_hash: String,
    /// The credential that the browser already has, which stops working.
    #[serde(default)]
    pub replaces_hash: Option<String>,
    /// Unless the code came with one.
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Admit {
    pub credential_hash: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListDevices {}

/// By id, or by a name that only one device has. `None` is all of them, and every code not yet used.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revoke {
    pub device: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UntilRevoked {
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetPush {
    pub id: String,
    pub push: Option<Subscription>,
}
