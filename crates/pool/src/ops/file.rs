//! Keeping a file that the person has sent from another machine or a phone.

use std::sync::Arc;

use ttypool_protocol::ops::{MAX_FILE_BYTES, StoreFile};
use ttypool_protocol::{Error, Result};

use crate::{Call, Perform, Pool, blocking};

const MAX_FILES: usize = 200;
const MAX_NAME_CHARS: usize = 64;

/// Its path goes into a prompt or a command line, where it must need no quotes. The end of a long
/// name is kept, for its extension.
fn plain_name(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' };
    let name = String::from_iter(name.chars().map(plain));
    name[name.len().saturating_sub(MAX_NAME_CHARS)..].to_owned()
}

impl Perform<Pool> for StoreFile {
    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<String> {
        let terminal = call.find(&self.target)?;
        terminal.require_running()?;
        let bytes = self.bytes.0;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Error::usage("a file may have 20 MiB").hint("send a smaller one"));
        }
        let directory = pool.places.terminal(&terminal.uid).join("files");
        blocking(move || {
            let hash = ttypool_config::fnv1a(&bytes);
            let path = directory.join(format!("{hash:016x}-{}", plain_name(&self.name)));
            if !path.exists() && directory.read_dir().map_or(0, Iterator::count) >= MAX_FILES {
                return Err(Error::usage(format!("a terminal may have {MAX_FILES} files"))
                    .hint(format!("delete some from {}", directory.display())));
            }
            ttypool_config::write(&path, &bytes, 0o600)?;
            Ok(path.to_string_lossy().into_owned())
        })
        .await
    }
}
