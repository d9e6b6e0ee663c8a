//! The file that a detached daemon logs to.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use ttypool_config::Places;

const MAX_BYTES: u64 = 1 << 20;

/// Makes the log's file standard error. One that has grown too large is moved aside first.
pub fn open(places: &Places) -> io::Result<()> {
    let path = places.log();
    if fs::metadata(&path).is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        fs::rename(&path, path.with_extension("log.1"))?;
    }
    Ok(rustix::stdio::dup2_stderr(File::options().create(true).append(true).open(path)?)?)
}

/// Starts a new file if the log has grown too large, since a daemon may run for months. A log that
/// a service manager takes is left to that.
pub(crate) fn rotate_if_large(places: &Places) -> io::Result<()> {
    let in_use = File::from(io::stderr().as_fd().try_clone_to_owned()?).metadata()?;
    let is_in_use = |own: fs::Metadata| (own.dev(), own.ino()) == (in_use.dev(), in_use.ino());
    if in_use.len() > MAX_BYTES && fs::metadata(places.log()).is_ok_and(is_in_use) {
        open(places)?;
    }
    Ok(())
}
