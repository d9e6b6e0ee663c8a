//! Builds the Landlock rules, and puts them and the other restrictions on a child as it starts.

mod mounts;
mod seccomp;

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};
use rustix::thread::{CapabilitySet, CapabilitySets};

use self::mounts::Namespace;
use self::seccomp::Filter;
use super::Confinement;

/// This is the first version that keeps a command from signalling other processes. What later ones
/// add for sockets, the seccomp filter does on all of them.
const VERSION: ABI = ABI::V6;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// The child restricts itself. A restricted thread of this process could start it too, but the
/// child could then read this process's memory through that thread, and would die when it ends.
pub fn confine(command: &mut Command, confinement: &Confinement) -> io::Result<()> {
    let rules = rules(confinement).map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported)?;
    let filter = Filter::new(confinement.mounts.is_some());
    let directory = command.get_current_dir().ok_or(io::ErrorKind::InvalidInput)?;
    let namespace = |mounts| Namespace::new(directory, &confinement.writable, mounts);
    let namespace = confinement.mounts.as_ref().map(namespace).transpose()?;
    let restrict = move || {
        if let Some(namespace) = &namespace {
            namespace.enter()?;
        }
        // With no new privileges, not even root gets its capabilities back when it runs a program.
        rustix::thread::set_no_new_privs(true)?;
        let none = CapabilitySet::empty();
        let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
        rustix::thread::set_capabilities(None, sets)?;
        // Landlock does not judge what is open already, such as a descriptor that the user's shell
        // has left to this process.
        // SAFETY: the call takes only numbers, and closes nothing before the program is run.
        checked(unsafe {
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
        })?;
        // SAFETY: the call takes only numbers, and this closure keeps `rules` open.
        checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) })?;
        filter.install()
    };
    // SAFETY: the closure makes system calls only: it takes no lock and does not allocate.
    unsafe { command.pre_exec(restrict) };
    Ok(())
}

/// Turns the result of a bare system call into an error if it has failed.
fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn rules(confinement: &Confinement) -> Result<Option<OwnedFd>, RulesetError> {
    let Confinement { readable, listable, writable, .. } = confinement;
    let all = AccessFs::from_all(VERSION);
    let mut rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(all)?
        .scope(Scope::from_all(VERSION))?
        .create()?;
    let of_devices = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev;
    let grants = [
        (readable, AccessFs::from_read(VERSION)),
        (listable, AccessFs::ReadDir.into()),
        (writable, all & !of_devices),
        (&DEVICES.map(Into::into).to_vec(), all),
    ];
    for (paths, access) in grants {
        for rule in paths.iter().filter_map(|path| rule(path, access)) {
            rules = rules.add_rule(rule)?;
        }
    }
    Ok(rules.into())
}

fn rule(path: &Path, access: BitFlags<AccessFs>) -> Option<PathBeneath<OwnedFd>> {
    // A link in a stranger's repository must not grant what it points to.
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    let access = match FileType::from_raw_mode(rustix::fs::fstat(&file).ok()?.st_mode) {
        FileType::Directory => access,
        FileType::Symlink => return None,
        _ => access & AccessFs::from_file(VERSION),
    };
    (!access.is_empty()).then(|| PathBeneath::new(file, access))
}

#[cfg(test)]
mod tests {
    use super::super::{Support, support};
    use super::*;

    /// The other tests accept a system with no support, so they would miss a fault that loses it.
    #[test]
    fn a_kernel_that_takes_the_rules_confines_commands() {
        assert_eq!(rules(&Confinement::default()).is_ok(), support() != Support::None);
    }
}
