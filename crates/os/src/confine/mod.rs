//! Confines a command to the files that it is given, with no network and no hold on any other
//! process. Only Linux can do this.

// The filter is written for these processors. Some others lack calls that it names.
#[cfg_attr(
    all(
        target_os = "linux",
        target_endian = "little",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ),
    path = "linux/mod.rs"
)]
mod platform;

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

/// What a confined command may reach. Each path is absolute, and stands for all that is below it.
/// One that is missing, or is a link, grants nothing.
#[derive(Debug, Default)]
pub struct Confinement {
    /// It may read and run these.
    pub readable: Vec<PathBuf>,
    /// It may list these directories.
    pub listable: Vec<PathBuf>,
    /// It may read, run and change these.
    pub writable: Vec<PathBuf>,
    /// Without these it cannot change the mode, owner or times of any file, even a writable one,
    /// because Landlock has no rules for those.
    pub mounts: Option<Mounts>,
}

/// The exceptions inside the writable directories. Landlock can only grant, so these take a mount
/// namespace.
#[derive(Debug, Default)]
pub struct Mounts {
    /// These cannot be changed, removed or renamed.
    pub read_only: Vec<PathBuf>,
    /// The first path of each pair shows the second in its place, read-only.
    pub replaced: Vec<(PathBuf, PathBuf)>,
}

/// How much of a [`Confinement`] this system can enforce.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// It is not Linux 6.12 or later with Landlock and seccomp, on x86-64 or ARM64.
    None,
    /// It does not let this process make a user namespace with mounts of its own.
    WithoutMounts,
    /// It can enforce everything.
    Full,
}

/// Finds out what this system can enforce, by confining a command that does nothing.
pub fn support() -> Support {
    static FOUND: OnceLock<Support> = OnceLock::new();
    let works = |mounts| {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", ":"]).env_clear().current_dir("/");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let confinement = Confinement { readable: vec!["/".into()], mounts, ..Default::default() };
        confine(&mut command, &confinement)
            .and_then(|()| command.status())
            .is_ok_and(|status| status.success())
    };
    *FOUND.get_or_init(|| {
        if works(Some(Mounts::default())) {
            Support::Full
        } else if works(None) {
            Support::WithoutMounts
        } else {
            Support::None
        }
    })
}

/// Makes `command` start confined, or else fail to start. Call it last: the command must have its
/// directory by now, and can no longer begin a session afterwards.
pub fn confine(command: &mut Command, confinement: &Confinement) -> io::Result<()> {
    platform::confine(command, confinement)
}
