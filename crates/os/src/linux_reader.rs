//! Whether a process waits for input from a terminal, from the system call that it sleeps in.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use ttypool_protocol::shell::Waiting;

/// This is enough for any pipeline. A build with more processes than this is not waiting for keys.
const MAX_PROCESSES: usize = 256;
/// A program that waits on more descriptors than this has its terminal among the first.
const MAX_DESCRIPTORS: u64 = 1024;
/// The device number of `/dev/tty`, which stands for a process's own terminal.
const OWN_TERMINAL: u64 = libc::makedev(5, 0);

/// Finds the process in `group` that most surely waits for the terminal with the number `device`.
/// Only this process's descendants are looked at, since the kernel shows no others.
pub fn reader(group: u32, device: u64) -> (Waiting, u32) {
    let mut best = (Waiting::No, group);
    let Ok(mut unvisited) = children(std::process::id()) else { return (Waiting::Unknown, group) };
    for _ in 0..MAX_PROCESSES {
        let Some(pid) = unvisited.pop() else { break };
        unvisited.extend(children(pid).unwrap_or_default());
        if super::process(pid).is_some_and(|process| process.group == group && !process.zombie) {
            let waiting = Candidate { pid, device }.waiting();
            if waiting > best.0 {
                best = (waiting, pid);
            }
        }
    }
    best
}

fn threads(pid: u32) -> Vec<u32> {
    super::numbered_entries(&format!("/proc/{pid}/task"))
}

fn children(pid: u32) -> io::Result<Vec<u32>> {
    let mut found = Vec::new();
    for thread in threads(pid) {
        let list = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children"))?;
        found.extend(list.split_whitespace().filter_map(|word| word.parse::<u32>().ok()));
    }
    Ok(found)
}

/// A process that may be waiting for the terminal `device`.
struct Candidate {
    pid: u32,
    device: u64,
}

/// What a sleeping system call waits for.
struct Awaited {
    descriptors: Vec<u64>,
    has_time_limit: bool,
}

impl Candidate {
    fn waiting(&self) -> Waiting {
        let threads = threads(self.pid);
        let of_thread = |thread: &u32| match self.awaited_by(*thread) {
            Ok(Some(awaited)) if awaited.descriptors.iter().any(|fd| self.is_terminal(*fd)) => {
                let is_only = !awaited.has_time_limit
                    && threads.len() == 1
                    && awaited.descriptors.iter().all(|fd| self.is_terminal(*fd));
                if is_only { Waiting::OnlyForInput } else { Waiting::AmongOthers }
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !self.is_exiting() => {
                Waiting::Unknown
            }
            // Any other failure means that the thread has moved on or ended.
            _ => Waiting::No,
        };
        threads.iter().map(of_thread).max().unwrap_or(Waiting::No)
    }

    /// A process that has given up its memory is closed to everyone, as another user's is.
    fn is_exiting(&self) -> bool {
        let sizes = fs::read_to_string(format!("/proc/{}/statm", self.pid)).unwrap_or_default();
        sizes.is_empty() || sizes.starts_with("0 ")
    }

    fn is_terminal(&self, descriptor: u64) -> bool {
        let file = fs::metadata(format!("/proc/{}/fd/{descriptor}", self.pid));
        file.is_ok_and(|file| [self.device, OWN_TERMINAL].contains(&file.rdev()))
    }

    /// Returns `None` if the thread runs, or sleeps in a call that reads nothing.
    fn awaited_by(&self, thread: u32) -> io::Result<Option<Awaited>> {
        let line = fs::read_to_string(format!("/proc/{}/task/{thread}/syscall", self.pid))?;
        let mut words = line.split_whitespace();
        let Some(call) = words.next().and_then(|word| word.parse::<libc::c_long>().ok()) else {
            return Ok(None);
        };
        let number = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok();
        let arguments: Vec<u64> = words.filter_map(number).collect();
        let &[first, second, third, fourth, fifth, ..] = arguments.as_slice() else {
            return Ok(None);
        };
        let is_limit = |milliseconds: u64| (milliseconds as u32).cast_signed() >= 0;
        let awaited = |descriptors, has_time_limit| Some(Awaited { descriptors, has_time_limit });
        Ok(match call {
            libc::SYS_read | libc::SYS_readv | libc::SYS_splice => awaited(vec![first], false),
            libc::SYS_pselect6 => awaited(self.selected(first, second)?, fifth != 0),
            libc::SYS_ppoll => awaited(self.polled(first, second)?, third != 0),
            libc::SYS_epoll_pwait => awaited(self.in_epoll(first)?, is_limit(fourth)),
            libc::SYS_epoll_pwait2 => awaited(self.in_epoll(first)?, fourth != 0),
            // Newer processors have only the calls above.
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => awaited(self.selected(first, second)?, fifth != 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => awaited(self.polled(first, second)?, is_limit(third)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => awaited(self.in_epoll(first)?, is_limit(fourth)),
            _ => None,
        })
    }

    fn memory(&self, address: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        File::open(format!("/proc/{}/mem", self.pid))?.read_exact_at(&mut bytes, address)?;
        Ok(bytes)
    }

    /// Returns the descriptors in the set that `select` was given to read.
    fn selected(&self, count: u64, address: u64) -> io::Result<Vec<u64>> {
        let count = if address == 0 { 0 } else { count.min(MAX_DESCRIPTORS) };
        let bits = self.memory(address, count.div_ceil(8))?;
        Ok((0..count).filter(|fd| bits[*fd as usize / 8] & (1 << (fd % 8)) != 0).collect())
    }

    /// Returns the descriptors that `poll` was given to read.
    fn polled(&self, address: u64, count: u64) -> io::Result<Vec<u64>> {
        let bytes = self.memory(address, count.min(MAX_DESCRIPTORS) * 8)?;
        let to_read = |&[a, b, c, d, low, high, ..]: &[u8; 8]| {
            let descriptor = u64::try_from(i32::from_ne_bytes([a, b, c, d])).ok()?;
            (i16::from_ne_bytes([low, high]) & libc::POLLIN != 0).then_some(descriptor)
        };
        Ok(bytes.as_chunks().0.iter().filter_map(to_read).collect())
    }

    /// Returns the descriptors that an epoll instance watches for reading.
    fn in_epoll(&self, instance: u64) -> io::Result<Vec<u64>> {
        let listing = fs::read_to_string(format!("/proc/{}/fdinfo/{instance}", self.pid))?;
        let to_read = |line: &str| {
            let mut words = line.strip_prefix("tfd:")?.split_whitespace();
            let descriptor = words.next()?.parse().ok()?;
            let events = u32::from_str_radix(words.nth(1)?, 16).ok()?;
            (events & libc::EPOLLIN.cast_unsigned() != 0).then_some(descriptor)
        };
        Ok(listing.lines().filter_map(to_read).collect())
    }
}
