//! The calls that differ by platform, as macOS has them.

use std::ffi::{CStr, OsString};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io, mem, ptr};

use rustix::process::Pid;
use ttypool_protocol::shell::Waiting;

use crate::process::Process;
use crate::socket::Peer;

/// The kernel drops what is typed past this many bytes of one line. It is `MAX_CANON`, less the
/// newline.
pub const MAX_CANONICAL_LINE: usize = 1023;

/// Whether [`become_subreaper`] has any effect on this platform.
pub const ADOPTS_ORPHANS: bool = false;

/// `T` must be the C structure that `flavor` fills.
fn pid_info<T>(pid: u32, flavor: libc::c_int) -> Option<T> {
    let size = mem::size_of::<T>() as libc::c_int;
    let mut info = mem::MaybeUninit::<T>::zeroed();
    // SAFETY: the kernel writes at most `size` bytes, which is the size of `info`.
    let written = unsafe {
        libc::proc_pidinfo(pid as libc::c_int, flavor, 0, info.as_mut_ptr().cast(), size)
    };
    // SAFETY: the kernel filled all of it, and the structures used here are plain integers.
    (written == size).then(|| unsafe { info.assume_init() })
}

fn until_nul(chars: &[libc::c_char]) -> Vec<u8> {
    chars.iter().take_while(|c| **c != 0).map(|c| *c as u8).collect()
}

/// Asks the kernel about one process. Returns `None` if there is no such process.
pub fn process(pid: u32) -> Option<Process> {
    // Only the short form is given for another user's process, such as `sudo`.
    let info: libc::proc_bsdshortinfo = pid_info(pid, libc::PROC_PIDT_SHORTBSDINFO)?;
    let name = String::from_utf8_lossy(&until_nul(&info.pbsi_comm)).into_owned();
    Some(Process {
        pid,
        parent: info.pbsi_ppid,
        group: info.pbsi_pgid,
        name,
        zombie: info.pbsi_status == libc::SZOMB,
        is_stopped: info.pbsi_status == libc::SSTOP,
    })
}

/// Returns the id of every process of the machine.
pub fn pids() -> Vec<u32> {
    // SAFETY: with a null buffer it only counts.
    let estimate = unsafe { libc::proc_listallpids(ptr::null_mut(), 0) };
    let mut pids = vec![0u32; usize::try_from(estimate).unwrap_or(0) + 256];
    let size = mem::size_of_val(pids.as_slice()) as libc::c_int;
    // SAFETY: the kernel writes at most `size` bytes, which is the size of `pids`.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    pids
}

pub fn open_descriptors() -> Vec<RawFd> {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Returns a process's command line, which is empty if it cannot be read.
pub fn arguments(pid: u32) -> Vec<String> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as libc::c_int];
    let mut area = vec![0u8; 1 << 20];
    let mut size = area.len();
    // SAFETY: `name` has three parts, and the kernel writes at most `size` bytes to `area`.
    let status = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, area.as_mut_ptr().cast(), &mut size, ptr::null_mut(), 0)
    };
    if status != 0 {
        return Vec::new();
    }
    // The area holds the count, the executable's path, padding, then the arguments.
    let Some((count, rest)) = area[..size].split_first_chunk() else { return Vec::new() };
    let words = rest.split(|byte| *byte == 0).skip(1).skip_while(|word| word.is_empty());
    let count = u32::from_ne_bytes(*count) as usize;
    words.take(count).map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

/// The kernel does not tell one process what another is waiting for.
pub fn reader(group: u32, _device: u64) -> (Waiting, u32) {
    (Waiting::Unknown, group)
}

/// Returns a process's working directory, unless it has ended or is another user's.
pub fn cwd(pid: u32) -> Option<PathBuf> {
    let info: libc::proc_vnodepathinfo = pid_info(pid, libc::PROC_PIDVNODEPATHINFO)?;
    Some(OsString::from_vec(until_nul(info.pvi_cdir.vip_path.as_flattened())).into())
}

/// Returns each TCP port on which one of these processes listens, with that process.
pub fn listening_ports(pids: &[u32]) -> Vec<(u32, u16)> {
    if pids.is_empty() {
        return Vec::new();
    }
    let pids = Vec::from_iter(pids.iter().map(u32::to_string)).join(",");
    let arguments = ["-nP", "-a", "-iTCP", "-sTCP:LISTEN", "-Fpn", "-p", &pids];
    let output = std::process::Command::new("/usr/sbin/lsof").args(arguments).output();
    let mut pid = 0;
    // A line that starts with p names a process, and those with n that follow are its addresses.
    let listener = |line: &str| {
        pid = line.strip_prefix('p').and_then(|own| own.parse().ok()).unwrap_or(pid);
        Some((pid, line.strip_prefix('n')?.rsplit(':').next()?.parse().ok()?))
    };
    let listed = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().filter_map(listener).collect()
}

pub fn exit_watch(pid: Pid) -> io::Result<OwnedFd> {
    let queue = rustix::event::kqueue::kqueue()?;
    let change = libc::kevent {
        ident: pid.as_raw_pid() as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: ptr::null_mut(),
    };
    // SAFETY: it reads one change, which is there, and is asked for no events.
    match unsafe { libc::kevent(queue.as_raw_fd(), &change, 1, ptr::null_mut(), 0, ptr::null()) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(queue),
    }
}

/// A process cannot rename itself here. A kill has no need of the name either: with no
/// subreaper, a daemon belongs to launchd and is never among a keeper's descendants.
pub fn set_name(_name: &CStr) {}

/// Does nothing, since macOS has no subreapers.
pub fn become_subreaper() -> io::Result<()> {
    Ok(())
}

/// Returns the path from which this program was started.
pub fn started_executable() -> io::Result<PathBuf> {
    // This may be the path of a link, which a package's manager can take away.
    std::env::current_exe()?.canonicalize()
}

/// Returns the path at which the binary is installed, since macOS has no name for a binary that was
/// replaced.
pub fn running_executable() -> io::Result<PathBuf> {
    crate::process::installed_executable()
}

/// The system's allocator returns free pages unasked.
pub fn release_free_memory() {}

/// The system's allocator keeps no heap for each thread.
pub fn use_one_heap() {}

pub fn peer(socket: BorrowedFd<'_>) -> io::Result<Peer> {
    let mut pid = 0u32;
    let mut uid = 0;
    let mut gid = 0;
    crate::socket::read_option(socket, libc::SOL_LOCAL, libc::LOCAL_PEERPID, &mut pid)?;
    // SAFETY: both pointers are to live integers of the right type.
    if unsafe { libc::getpeereid(socket.as_raw_fd(), &mut uid, &mut gid) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(Peer { pid, uid })
}
