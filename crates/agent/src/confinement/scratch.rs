//! The temporary directory of an agent's confined commands. The system's own is shared with other
//! programs, whose files those commands must neither read nor change.

use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

/// It is removed when dropped.
pub struct Scratch {
    pub paths: ScratchPaths,
    _directory: tempfile::TempDir,
}

#[derive(Clone)]
pub struct ScratchPaths {
    /// A command gets this as `TMPDIR`.
    pub temporary: PathBuf,
    /// This is shown in the place of a private directory.
    pub unreadable_directory: PathBuf,
    /// This is shown in the place of a private file.
    pub unreadable_file: PathBuf,
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let directory = builder
            .prefix("ttypool-agent-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let top = directory.path().canonicalize()?;
        let paths = ScratchPaths {
            temporary: top.join("tmp"),
            unreadable_directory: top.join("unreadable-directory"),
            unreadable_file: top.join("unreadable-file"),
        };
        fs::create_dir(&paths.temporary)?;
        DirBuilder::new().mode(0o000).create(&paths.unreadable_directory)?;
        OpenOptions::new().write(true).create_new(true).mode(0o000).open(&paths.unreadable_file)?;
        Ok(Self { paths, _directory: directory })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Removing the whole would try to list this one, and fail.
        let _ = fs::remove_dir(&self.paths.unreadable_directory);
    }
}
