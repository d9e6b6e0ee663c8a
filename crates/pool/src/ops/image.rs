//! Keeping an image that the person has pasted on another machine.

use std::sync::Arc;

use ttypool_protocol::ops::{MAX_IMAGE_BYTES, StoreImage};
use ttypool_protocol::{Error, Result};

use crate::{Call, Perform, Pool, blocking};

impl Perform<Pool> for StoreImage {
    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<String> {
        let terminal = call.find(&self.target)?;
        terminal.require_running()?;
        let bytes = self.bytes.0;
        let extension = Self::extension(&bytes).filter(|_| bytes.len() <= MAX_IMAGE_BYTES);
        let extension = extension.ok_or_else(|| {
            Error::usage("an image must be a PNG, JPEG, GIF or WebP file of up to 20 MiB")
        })?;
        let directory = pool.places.terminal(&terminal.uid).join("images");
        blocking(move || {
            let path =
                directory.join(format!("{:016x}.{extension}", ttypool_config::fnv1a(&bytes)));
            ttypool_config::write(&path, &bytes, 0o600)?;
            Ok(path.to_string_lossy().into_owned())
        })
        .await
    }
}
