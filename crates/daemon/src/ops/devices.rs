//! Pairing codes, and the devices that have used them.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::ops::{
    Admit, CreatePairing, Device, Grant, ListDevices, Redeem, Revoke, SetPush, UntilRevoked,
};
use ttypool_protocol::{Code, Error, Result};

use super::{Call, Perform};

const MAX_TTL: Duration = Duration::from_secs(600);
const MAX_DEVICES_AND_CODES: usize = 100;
const MAX_NAME_CHARS: usize = 64;

/// Both are by the hash of their secret.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Devices {
    paired: BTreeMap<String, Device>,
    codes: BTreeMap<String, Pairing>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Pairing {
    name: Option<String>,
    grant: Grant,
    expires_at: Timestamp,
}

impl Devices {
    /// Browsers name themselves, so two phones may well both be `Android`.
    fn require_at_most_one_named(&self, name: &str) -> Result<()> {
        let mut named: Vec<_> = self.paired.values().filter(|device| device.name == name).collect();
        if named.len() <= 1 {
            return Ok(());
        }
        named.sort_by_key(|device| device.paired_at);
        let describe = |device: &&Device| format!("{} (paired {:.0})", device.id, device.paired_at);
        let choices = named.iter().map(describe).collect::<Vec<_>>().join(", ");
        Err(Error::usage(format!(
            "{} devices are called {name:?}; which one? {choices}",
            named.len()
        ))
        .hint("run `ttypool pair revoke` with its id"))
    }
}

impl<Op: Perform> Call<Op> {
    async fn change_devices<R>(&self, change: impl FnOnce(&mut Devices) -> Result<R>) -> Result<R> {
        let with_fresh_codes = |devices: &mut Devices| {
            // A clock that is set back must not lengthen a code's life.
            let now = ttypool_protocol::now();
            devices.codes.retain(|_, pairing| {
                now < pairing.expires_at && pairing.expires_at <= now + MAX_TTL
            });
            change(devices)
        };
        self.pool.devices.change(&self.pool.registry, with_fresh_codes).await
    }
}

impl Perform for CreatePairing {
    async fn perform(self, call: Call<Self>) -> Result<Timestamp> {
        // A device counts as the person, and sees the terminals that they hold.
        if !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the user can pair a device")
                .hint("ask them to run `ttypool pair create` in a terminal of their own"));
        }
        let ttl = Some(Duration::from_millis(self.ttl_ms)).filter(|ttl| *ttl <= MAX_TTL);
        let expires_at = ttypool_protocol::now()
            + ttl.ok_or_else(|| Error::usage("a code may last ten minutes at most"))?;
        call.change_devices(|devices| {
            if devices.paired.len() + devices.codes.len() >= MAX_DEVICES_AND_CODES {
                return Err(Error::usage(format!(
                    "a pool may have {MAX_DEVICES_AND_CODES} devices and codes"
                ))
                .hint("`ttypool pair revoke` removes some"));
            }
            devices
                .codes
                .insert(self.code_hash, Pairing { name: self.name, grant: self.grant, expires_at });
            Ok(expires_at)
        })
        .await
    }
}

impl Perform for Redeem {
    async fn perform(self, call: Call<Self>) -> Result<Option<Device>> {
        call.change_devices(|devices| {
            let Some(Pairing { name, grant, .. }) = devices.codes.remove(&self.code_hash) else {
                return Ok(None);
            };
            let (id, name) = (
                ttypool_protocol::random_id()?[..8].to_owned(),
                name.unwrap_or(self.name).chars().take(MAX_NAME_CHARS).collect(),
            );
            if let Some(replaced) = &self.replaces_hash {
                devices.paired.remove(replaced);
            }
            let device = Device { id, name, grant, paired_at: ttypool_protocol::now(), push: None };
            Ok(Some(devices.paired.entry(self.credential_hash).or_insert(device).clone()))
        })
        .await
    }
}

impl Perform for Admit {
    async fn perform(self, call: Call<Self>) -> Result<Option<Device>> {
        Ok(call.pool.devices.read(|devices| devices.paired.get(&self.credential_hash).cloned()))
    }
}

impl Perform for ListDevices {
    async fn perform(self, call: Call<Self>) -> Result<Vec<Device>> {
        let mut devices: Vec<_> = call.pool.devices.get().paired.into_values().collect();
        devices.sort_by_key(|device| device.paired_at);
        Ok(devices)
    }
}

impl Perform for Revoke {
    async fn perform(self, call: Call<Self>) -> Result<Vec<Device>> {
        call.change_devices(|devices| {
            if let Some(name) = &self.device {
                devices.require_at_most_one_named(name)?;
            }
            let withdrawn = devices
                .codes
                .extract_if(.., |_, code| self.device.is_none() || self.device == code.name)
                .count();
            let is_meant = |_: &String, device: &mut Device| {
                self.device.as_ref().is_none_or(|meant| [&device.id, &device.name].contains(&meant))
            };
            let revoked: Vec<_> =
                devices.paired.extract_if(.., is_meant).map(|(_, device)| device).collect();
            match &self.device {
                Some(meant) if revoked.is_empty() && withdrawn == 0 && !call.is_retry => {
                    Err(Error::new(Code::NotFound, format!("there is no device {meant:?}"))
                        .hint("`ttypool pair list` shows them"))
                }
                _ => Ok(revoked),
            }
        })
        .await
    }
}

impl Perform for UntilRevoked {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<()> {
        let _ = call
            .pool
            .devices
            .subscribe()
            .wait_for(|devices| devices.paired.values().all(|device| device.id != self.id))
            .await;
        Ok(())
    }
}

impl Perform for SetPush {
    async fn perform(self, call: Call<Self>) -> Result<()> {
        call.change_devices(|devices| {
            devices
                .paired
                .values_mut()
                .filter(|device| device.id == self.id)
                .for_each(|device| device.push.clone_from(&self.push));
            Ok(())
        })
        .await
    }
}
