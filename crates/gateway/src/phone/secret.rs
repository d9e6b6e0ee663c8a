//! Pairing codes and credentials, and their hashes.

use ttypool_protocol::{Result, random_id};

/// A code or a credential. The daemon is only ever told its hash.
pub struct Secret(pub String);

pub(super) fn sha256(bytes: &[u8]) -> Vec<u8> {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().to_vec()
}

impl Secret {
    /// A new secret of 128 bits.
    pub fn random() -> Result<Self> {
        Ok(Self(random_id()? + &random_id()?))
    }

    /// Returns its SHA-256 in hex, which is how the daemon knows it.
    pub fn hash(&self) -> String {
        ttypool_protocol::text::hex(&sha256(self.0.as_bytes()))
    }
}
