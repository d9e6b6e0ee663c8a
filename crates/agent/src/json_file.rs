//! Reads, writes and locks the agent's JSON files, each of which records its format's version.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ttypool_os::{files, lock};
use ttypool_protocol::{Code, Error, Result};

const FORMAT: u32 = 1;
const MAX_FILE_MIB: u64 = 512;
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Version {
    version: Option<u32>,
}

/// Reads a file, or returns `None` if it does not exist.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = ttypool_config::read_text_up_to(path, MAX_FILE_MIB)? else { return Ok(None) };
    let text = text.trim_start_matches('\u{feff}');
    let refuse = |cause: String| {
        Error::new(Code::Config, format!("cannot read {}: {cause}", path.display()))
            .hint("correct the file, or move it away")
    };
    if let Ok(Version { version: Some(newer @ 2..) }) = serde_json::from_str(text) {
        return Err(refuse(format!("format {newer} needs a newer ttypool")).hint("upgrade ttypool"));
    }
    serde_json::from_str(text).map(Some).map_err(|error| refuse(error.to_string()))
}

pub fn write(path: &Path, content: impl Serialize) -> Result<()> {
    let write = || {
        let text = serde_json::to_string_pretty(&Versioned { version: FORMAT, content })?;
        ttypool_config::replace(path, &(text + "\n"))
    };
    write().map_err(|error| cannot_write(path, error))
}

pub fn cannot_write(path: &Path, error: std::io::Error) -> Error {
    Error::failed(format_args!("write {}", path.display()), error)
        .hint("free some disk space, or correct the directory's permissions")
}

/// Locks the file for this process until the result is dropped, and creates its directory.
pub fn lock_file(path: &Path) -> Result<File> {
    let acquire = || {
        path.parent().map_or(Ok(()), files::ensure_private_directory)?;
        lock::acquire(&path.with_extension("lock"), LOCK_TIMEOUT)
    };
    acquire().map_err(|error| cannot_write(path, error))?.ok_or_else(|| {
        Error::new(Code::Conflict, format!("another agent has {} open", path.display()))
            .hint("end that agent, or wait for it")
    })
}

/// Reads, changes and writes a file under its lock, because every running agent may change it.
pub fn update<T>(path: &Path, change: impl FnOnce(&mut T)) -> Result<()>
where
    T: Default + Serialize + DeserializeOwned,
{
    let _lock = lock_file(path)?;
    let mut content = read(path)?.unwrap_or_default();
    change(&mut content);
    write(path, content)
}
