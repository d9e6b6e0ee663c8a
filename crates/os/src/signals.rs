//! Signals as something to poll, and their dispositions.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use rustix::process::Signal;
use signal_hook::SigId;

/// Becomes readable when one of its signals arrives.
pub struct Signals {
    wake: UnixStream,
    arrived: Vec<(Signal, Arc<AtomicBool>)>,
    handlers: Vec<SigId>,
}

impl Signals {
    pub fn new(signals: &[Signal]) -> io::Result<Self> {
        let (wake, waker) = UnixStream::pair()?;
        wake.set_nonblocking(true)?;
        let mut this = Self { wake, arrived: Vec::new(), handlers: Vec::new() };
        for &signal in signals {
            let flag = Arc::new(AtomicBool::new(false));
            let number = signal.as_raw();
            this.handlers.push(signal_hook::flag::register(number, Arc::clone(&flag))?);
            this.handlers.push(signal_hook::low_level::pipe::register(number, waker.try_clone()?)?);
            this.arrived.push((signal, flag));
        }
        Ok(this)
    }

    /// The signals that arrived since the last call.
    pub fn take(&mut self) -> Vec<Signal> {
        while self.wake.read(&mut [0; 64]).is_ok_and(|count| count == 64) {}
        let arrived = self.arrived.iter().filter(|(_, flag)| flag.swap(false, Ordering::SeqCst));
        arrived.map(|(signal, _)| *signal).collect()
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wake.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for handler in self.handlers.drain(..) {
            signal_hook::low_level::unregister(handler);
        }
    }
}

pub fn ignore(signal: Signal) {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(signal.as_raw(), libc::SIG_IGN) };
}

/// Gives every signal its default action and unblocks it. Safe between fork and exec.
pub fn reset_all() {
    // SAFETY: the default action installs no code, numbers that are no signal only fail, and
    // the set is initialised by `sigemptyset` before it is read.
    unsafe {
        for number in 1..=64 {
            libc::signal(number, libc::SIG_DFL);
        }
        let mut none = std::mem::MaybeUninit::uninit();
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
    }
}

/// Drops what a starter ignored or blocked. A write to a closed pipe or past the limit on file
/// size then fails with an error and does not end the process.
pub fn reset_for_service() {
    reset_all();
    ignore(Signal::PIPE);
    ignore(Signal::XFSZ);
}
