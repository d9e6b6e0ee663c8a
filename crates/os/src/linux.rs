//! The calls that differ by platform, as Linux has them.

#[path = "linux_reader.rs"]
mod reader;

use std::ffi::{CStr, OsString};
use std::fs;
use std::io::{self, Read};
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use rustix::process::{Pid, PidfdFlags};

pub use self::reader::reader;
use crate::process::Process;
use crate::socket::Peer;

/// The kernel drops what is typed past this many bytes of one line. It is `N_TTY_BUF_SIZE`, less
/// the newline.
pub const MAX_CANONICAL_LINE: usize = 4095;

/// Whether [`become_subreaper`] has any effect on this platform.
pub const ADOPTS_ORPHANS: bool = true;

/// These files claim a size of 0, so `fs::read` would take them in many small reads. Every command
/// reads two for each of its ancestors.
fn read_proc(pid: u32, name: &str) -> io::Result<Vec<u8>> {
    let mut file = fs::File::open(format!("/proc/{pid}/{name}"))?;
    let mut bytes = vec![0; 1024];
    match file.read(&mut bytes)? {
        count if count < bytes.len() => bytes.truncate(count),
        _ => drop(file.read_to_end(&mut bytes)?),
    }
    Ok(bytes)
}

/// Reads one process from `/proc`. Returns `None` if there is no such process.
pub fn process(pid: u32) -> Option<Process> {
    let stat = read_proc(pid, "stat").ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name may hold spaces and parentheses of its own.
    let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = fields.split(' ');
    let state = fields.next()?;
    let parent = fields.next()?.parse().ok()?;
    let group = fields.next()?.parse().ok()?;
    // A leader that has exited shows as a zombie while its other threads run on.
    let threads = fields.nth(14)?;
    Some(Process {
        pid,
        parent,
        group,
        name: name.to_owned(),
        zombie: state == "Z" && threads == "1",
        is_stopped: state == "T",
    })
}

fn numbered_entries<T: std::str::FromStr>(directory: &str) -> Vec<T> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Returns the id of every process of the machine.
pub fn pids() -> Vec<u32> {
    numbered_entries("/proc")
}

pub fn open_descriptors() -> Vec<RawFd> {
    numbered_entries("/proc/self/fd")
}

/// Returns a process's command line, which is empty if it cannot be read.
pub fn arguments(pid: u32) -> Vec<String> {
    let line = read_proc(pid, "cmdline").unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
}

/// Returns a process's working directory, unless it has ended or is another user's.
pub fn cwd(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// Returns each TCP port on which one of these processes listens, with that process.
pub fn listening_ports(pids: &[u32]) -> Vec<(u32, u16)> {
    let mut owners = std::collections::HashMap::new();
    for pid in pids {
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        for link in descriptors.filter_map(|entry| fs::read_link(entry.path()).ok()) {
            let inode =
                link.to_str().and_then(|own| own.strip_prefix("socket:[")?.strip_suffix(']'));
            owners.extend(inode.map(|inode| (inode.to_owned(), *pid)));
        }
    }
    // The kernel takes milliseconds to write these tables.
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().filter(|_| !owners.is_empty());
    let tables: String = tables.filter_map(|path| fs::read_to_string(path).ok()).collect();
    let listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        // The state 0A is TCP_LISTEN.
        [_, address, _, "0A", _, _, _, _, _, inode, ..] => {
            Some((*owners.get(inode)?, u16::from_str_radix(address.rsplit(':').next()?, 16).ok()?))
        }
        _ => None,
    };
    tables.lines().filter_map(listener).collect()
}

pub fn exit_watch(pid: Pid) -> io::Result<OwnedFd> {
    Ok(rustix::process::pidfd_open(pid, PidfdFlags::empty())?)
}

pub fn set_name(name: &CStr) {
    let _ = rustix::thread::set_name(name);
}

/// Makes this process the parent of its descendants' orphans, so that a kill still finds them.
pub fn become_subreaper() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Returns the path from which this program was started.
pub fn started_executable() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(match path.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
        Some(replaced) => OsString::from_vec(replaced.to_vec()).into(),
        None => path,
    })
}

/// Returns a path that runs this very binary, even if it has since been replaced or deleted.
pub fn running_executable() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

/// Gives the heap's free pages back to the kernel, which glibc is slow to do by itself.
pub fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and only returns free pages to the kernel.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Stops glibc from keeping a heap for each thread, which saves memory in a process that is mostly
/// idle.
pub fn use_one_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and only sets a tuning value of the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

pub fn peer(socket: BorrowedFd<'_>) -> io::Result<Peer> {
    let mut credentials = libc::ucred { pid: 0, uid: 0, gid: 0 };
    // rustix's own call cannot hold the pid 0 of a peer in another pid namespace.
    crate::socket::read_option(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, &mut credentials)?;
    Ok(Peer { pid: credentials.pid.unsigned_abs(), uid: credentials.uid })
}
