//! Pairing codes, and the devices that have used them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_pool::{Call, Document, Perform, Pool};
use ttypool_protocol::ops::{
    Admit, CreatePairing, Device, Grant, ListDevices, Redeem, Revoke, SetPush, UntilRevoked,
};
use ttypool_protocol::{Code, Error, Result};

const MAX_TTL: Duration = Duration::from_secs(600);
const MAX_DEVICES_AND_CODES: usize = 100;
const MAX_NAME_CHARS: usize = 64;

/// The paired devices and the unused codes, each under the hash of its secret.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StoredDevices {
    paired: BTreeMap<String, Device>,
    codes: BTreeMap<String, Pairing>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Pairing {
    name: Option<String>,
    grant: Grant,
    expires_at: Timestamp,
}

impl StoredDevices {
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

/// The phones and browsers that are paired with this pool.
pub struct Devices {
    document: Document<StoredDevices>,
}

impl Devices {
    /// Reads the stored devices.
    pub async fn open(pool: &Pool) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { document: Document::open(pool.registry(), "devices").await? }))
    }

    async fn change<R>(&self, change: impl FnOnce(&mut StoredDevices) -> Result<R>) -> Result<R> {
        let with_fresh_codes = |devices: &mut StoredDevices| {
            // A clock that is set back must not lengthen a code's life.
            let now = ttypool_protocol::now();
            devices.codes.retain(|_, pairing| {
                now < pairing.expires_at && pairing.expires_at <= now + MAX_TTL
            });
            change(devices)
        };
        self.document.change(with_fresh_codes).await
    }
}

impl Perform<Devices> for CreatePairing {
    async fn perform(self, devices: &Arc<Devices>, call: Call<Self>) -> Result<Timestamp> {
        // A device counts as the person, and sees the terminals that they hold.
        if !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the user can pair a device")
                .hint("ask them to run `ttypool pair create` in a terminal of their own"));
        }
        let ttl = Some(Duration::from_millis(self.ttl_ms)).filter(|ttl| *ttl <= MAX_TTL);
        let expires_at = ttypool_protocol::now()
            + ttl.ok_or_else(|| Error::usage("a code may last ten minutes at most"))?;
        devices
            .change(|devices| {
                if devices.paired.len() + devices.codes.len() >= MAX_DEVICES_AND_CODES {
                    return Err(Error::usage(format!(
                        "a pool may have {MAX_DEVICES_AND_CODES} devices and codes"
                    ))
                    .hint("`ttypool pair revoke` removes some"));
                }
                devices.codes.insert(
                    self.code_hash,
                    Pairing { name: self.name, grant: self.grant, expires_at },
                );
                Ok(expires_at)
            })
            .await
    }
}

impl Perform<Devices> for Redeem {
    async fn perform(self, devices: &Arc<Devices>, _: Call<Self>) -> Result<Option<Device>> {
        devices
            .change(|devices| {
                let Some(Pairing { name, grant, .. }) = devices.codes.remove(&self.code_hash)
                else {
                    return Ok(None);
                };
                let id = ttypool_protocol::random_id()?[..8].to_owned();
                let name = name.unwrap_or(self.name).chars().take(MAX_NAME_CHARS).collect();
                if let Some(replaced) = &self.replaces_hash {
                    devices.paired.remove(replaced);
                }
                let device =
                    Device { id, name, grant, paired_at: ttypool_protocol::now(), push: None };
                Ok(Some(devices.paired.entry(self.credential_hash).or_insert(device).clone()))
            })
            .await
    }
}

impl Perform<Devices> for Admit {
    async fn perform(self, devices: &Arc<Devices>, _: Call<Self>) -> Result<Option<Device>> {
        Ok(devices.document.read(|devices| devices.paired.get(&self.credential_hash).cloned()))
    }
}

impl Perform<Devices> for ListDevices {
    async fn perform(self, devices: &Arc<Devices>, _: Call<Self>) -> Result<Vec<Device>> {
        let mut devices: Vec<_> = devices.document.get().paired.into_values().collect();
        devices.sort_by_key(|device| device.paired_at);
        Ok(devices)
    }
}

impl Perform<Devices> for Revoke {
    async fn perform(self, devices: &Arc<Devices>, call: Call<Self>) -> Result<Vec<Device>> {
        devices
            .change(|devices| {
                if let Some(name) = &self.device {
                    devices.require_at_most_one_named(name)?;
                }
                let withdrawn = devices
                    .codes
                    .extract_if(.., |_, code| self.device.is_none() || self.device == code.name)
                    .count();
                let is_meant = |_: &String, device: &mut Device| {
                    self.device
                        .as_ref()
                        .is_none_or(|meant| [&device.id, &device.name].contains(&meant))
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

impl Perform<Devices> for UntilRevoked {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, devices: &Arc<Devices>, _: Call<Self>) -> Result<()> {
        let _ = devices
            .document
            .subscribe()
            .wait_for(|devices| devices.paired.values().all(|device| device.id != self.id))
            .await;
        Ok(())
    }
}

impl Perform<Devices> for SetPush {
    async fn perform(self, devices: &Arc<Devices>, _: Call<Self>) -> Result<()> {
        devices
            .change(|devices| {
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
