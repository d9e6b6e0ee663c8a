//! Looking at processes, and making this one fit to run in the background.

use std::collections::HashMap;
use std::ffi::CStr;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::OnceLock;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

use crate::platform;
pub use crate::platform::{
    ADOPTS_ORPHANS, arguments, become_subreaper, cwd, listening_ports, pids, process,
    release_free_memory, running_executable, use_one_heap,
};

/// What the kernel said of one process when it was asked.
#[derive(Debug, Clone)]
pub struct Process {
    /// The kernel may give this id to another process once this one has ended.
    pub pid: u32,
    /// This is the pid of its parent, which changes if that parent ends first.
    pub parent: u32,
    /// This is the id of its process group.
    pub group: u32,
    /// The kernel's name for it is cut to about 15 bytes, and the process may have changed it.
    pub name: String,
    /// It has ended, and its parent has not collected its exit status yet.
    pub zombie: bool,
    /// A signal such as SIGSTOP has stopped it.
    pub is_stopped: bool,
}

/// ttypool's own long-lived processes, which `ps` shows under these names.
#[derive(Debug, Clone, Copy)]
pub enum Role {
    /// This process serves the pool's commands.
    Daemon,
    /// This process forks each new keeper for the daemon.
    Spawner,
    /// This process holds one terminal.
    Keeper,
}

impl Role {
    /// Returns the name that `ps` shows, which fits the kernel's limit of 15 bytes.
    pub fn name(self) -> &'static CStr {
        match self {
            Self::Daemon => c"ttypool-daemon",
            Self::Spawner => c"ttypool-spawner",
            Self::Keeper => c"ttypool-keeper",
        }
    }

    /// Gives this process the role's name. On macOS it does nothing.
    pub fn assume(self) {
        platform::set_name(self.name());
    }
}

impl Process {
    /// Whether this is the daemon, the spawner or a keeper of any pool, going by its name.
    pub fn is_pool_service(&self) -> bool {
        let roles = [Role::Daemon, Role::Spawner, Role::Keeper];
        roles.iter().any(|role| role.name().to_bytes() == self.name.as_bytes())
    }
}

/// Returns the path at which this program is installed. After an upgrade, a newer binary is there.
///
/// It keeps its first answer, since npm moves a package away before it deletes that. So a process
/// that lives long must ask as it starts.
pub fn installed_executable() -> io::Result<PathBuf> {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    if let Some(path) = PATH.get() {
        return Ok(path.clone());
    }
    let path = platform::started_executable()?;
    let lasting = lasting_homebrew_path(&path).filter(|lasting| lasting.is_file());
    Ok(PATH.get_or_init(|| lasting.unwrap_or(path)).clone())
}

/// Homebrew gives each version a directory of its own, and keeps a link to the latest.
fn lasting_homebrew_path(path: &Path) -> Option<PathBuf> {
    let version = path.ancestors().nth(2)?;
    let formula = version.parent()?;
    let prefix = formula.parent().filter(|cellar| cellar.ends_with("Cellar"))?.parent()?;
    Some(prefix.join("opt").join(formula.file_name()?).join(path.strip_prefix(version).ok()?))
}

/// Reads every process of the machine. One that ends meanwhile is left out.
pub fn all() -> impl Iterator<Item = Process> {
    platform::pids().into_iter().filter_map(process)
}

/// Returns the process itself, then its parent, and so on.
pub fn lineage(pid: u32) -> impl Iterator<Item = Process> {
    // The bound ends a loop that reused pids could make.
    std::iter::successors(process(pid), |child| process(child.parent)).take(256)
}

/// Returns the live processes below `root`, without any pool's own processes and all below those.
/// It reads every process of the machine.
pub fn descendants(root: u32) -> Vec<Process> {
    descendants_among(all(), root, |_| false)
}

/// Like [`descendants`], for a system on which orphans go to init. A process counts as a child of
/// `root` if it is one of `known` or in `session`.
pub fn descendants_and_orphans(root: u32, known: &[u32], session: Option<u32>) -> Vec<Process> {
    descendants_among(all(), root, |process| {
        known.contains(&process.pid) || session.is_some_and(|own| is_in_session(process.pid, own))
    })
}

/// Returns the live processes of the session that `leader` began, even if it has ended.
pub fn in_session(leader: u32) -> Vec<Process> {
    all().filter(|process| !process.zombie && is_in_session(process.pid, leader)).collect()
}

fn is_in_session(pid: u32, leader: u32) -> bool {
    let (Ok(pid), Ok(leader)) = (to_pid(pid), to_pid(leader)) else { return false };
    // SAFETY: the call takes only a number. That of rustix cannot return 0, a kernel thread's session.
    unsafe { libc::getsid(pid.as_raw_pid()) == leader.as_raw_pid() }
}

fn descendants_among(
    all: impl Iterator<Item = Process>,
    root: u32,
    counts_as_child: impl Fn(&Process) -> bool,
) -> Vec<Process> {
    let mut children = HashMap::<u32, Vec<Process>>::new();
    for process in all.filter(|process| !process.is_pool_service()) {
        let parent = if counts_as_child(&process) { root } else { process.parent };
        children.entry(parent).or_default().push(process);
    }
    let mut found = children.remove(&root).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(&parent.pid).unwrap_or_default());
        next += 1;
    }
    found.retain(|process| !process.zombie);
    found
}

/// Returns the program that a process runs and, for an interpreter, the script if it is a wanted
/// one.
pub fn program_and_script(
    process: &Process,
    is_wanted: impl Fn(&str) -> bool,
) -> (String, Option<String>) {
    let mut words = arguments(process.pid);
    // A file that an interactive shell is given, as with `--rcfile`, is no script.
    if ttypool_protocol::shell::is_shell(&words) {
        words.truncate(1);
    }
    let mut words = words.into_iter();
    // A program that rewrites its title puts its arguments in the first word.
    let program = words.next().filter(|word| !word.contains(' '));
    let script = words.find(|word| !word.starts_with('-')).filter(|word| is_wanted(word));
    let is_file = |word: &String| cwd(process.pid).is_some_and(|cwd| cwd.join(word).is_file());
    (program.unwrap_or_else(|| process.name.clone()), script.filter(is_file))
}

fn to_pid(number: u32) -> io::Result<Pid> {
    Ok(i32::try_from(number).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?)
}

/// Sends a signal to one process. A pid of 0 is refused, since it would mean the caller's whole
/// group.
pub fn signal(pid: u32, signal: Signal) -> io::Result<()> {
    Ok(rustix::process::kill_process(to_pid(pid)?, signal)?)
}

/// Sends a signal to every process of a group.
pub fn signal_group(group: u32, signal: Signal) -> io::Result<()> {
    Ok(rustix::process::kill_process_group(to_pid(group)?, signal)?)
}

/// Whether the group still has a process, even one that this user may not signal.
pub fn group_exists(group: u32) -> bool {
    to_pid(group).is_ok_and(|group| {
        rustix::process::test_kill_process_group(group) != Err(rustix::io::Errno::SRCH)
    })
}

/// Returns a descriptor that becomes readable when the process ends, or `None` if it already has.
pub fn exit_watch(pid: u32) -> io::Result<Option<OwnedFd>> {
    match platform::exit_watch(to_pid(pid)?) {
        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(None),
        watch => watch.map(Some),
    }
}

/// Whether this process has a child, running or ended. No child is collected.
pub fn has_children() -> bool {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    !matches!(rustix::process::waitid(WaitId::All, options), Err(rustix::io::Errno::CHILD))
}

/// Collects one child that has ended, if there is any.
pub fn reap() -> Option<(u32, ExitStatus)> {
    let (pid, status) = rustix::process::wait(WaitOptions::NOHANG).ok()??;
    Some((pid.as_raw_pid().unsigned_abs(), ExitStatus::from_raw(status.as_raw())))
}

/// Which side of a fork the code that follows runs on.
pub enum Forked {
    /// This is the process that called for the fork.
    Parent,
    /// This is the new process, which leads a session of its own.
    Child,
}

/// Forks, and gives the child a session of its own. The process must have only one thread.
pub fn fork_into_session() -> io::Result<Forked> {
    // SAFETY: the callers are the spawner and the daemon's first step, which have started no
    // thread, so no lock can be left held in the child.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            // It fails only for a group leader, which a new child never is.
            let _ = rustix::process::setsid();
            Ok(Forked::Child)
        }
        _ => Ok(Forked::Parent),
    }
}

/// Makes `command` start in a session of its own, so with no terminal. On Linux it also adopts its
/// own orphans, so that [`descendants`] finds them, and dies with the thread that starts it.
pub fn isolate(command: &mut std::process::Command) {
    let prepare = || {
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        become_subreaper()
    };
    // SAFETY: these are bare system calls, which take no lock and allocate nothing.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, prepare) };
}

/// Closes every descriptor but the standard three. Call it before opening anything.
pub fn close_inherited_descriptors() {
    for descriptor in platform::open_descriptors().into_iter().filter(|number| *number > 2) {
        // SAFETY: nothing in this process owns these yet. One is that of the listing itself,
        // closed by now, and closing it again only fails.
        unsafe { libc::close(descriptor) };
    }
}

/// Returns the machine's name as `uname -n` prints it, without asking DNS.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_orphan_that_is_known_is_found_once_with_all_below_it() {
        let all = [(20, 10), (21, 20), (30, 1), (31, 30), (40, 1)].map(|(pid, parent)| {
            let name = String::new();
            Process { pid, parent, group: pid, name, zombie: false, is_stopped: false }
        });
        let found = descendants_among(all.into_iter(), 10, |own| [21, 30].contains(&own.pid));
        assert_eq!(Vec::from_iter(found.iter().map(|own| own.pid)), [20, 21, 30, 31]);
    }
}
