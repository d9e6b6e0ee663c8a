//! The temporary directory of an agent's confined commands. The system's own is shared with other
//! programs, whose files those commands must neither read nor change.

use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

/// It is removed when dropped.
pub struct Scratch {
    pub path: PathBuf,
    _directory: tempfile::TempDir,
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let directory = builder
            .prefix("ttypool-agent-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let scratch = Self { path: directory.path().canonicalize()?, _directory: directory };
        fs::create_dir(scratch.temporary())?;
        DirBuilder::new().mode(0o000).create(scratch.unreadable(true))?;
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o000)
            .open(scratch.unreadable(false))?;
        Ok(scratch)
    }

    /// Returns the directory that a command gets as `TMPDIR`.
    pub fn temporary(&self) -> PathBuf {
        self.path.join("tmp")
    }

    /// Returns an empty directory or file that cannot be opened, to be shown in a private one's place.
    pub fn unreadable(&self, is_directory: bool) -> PathBuf {
        self.path.join(if is_directory { "unreadable-directory" } else { "unreadable-file" })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Removing the whole would try to list this one, and fail.
        let _ = fs::remove_dir(self.unreadable(true));
    }
}
