//! Signals as something to poll, and their dispositions.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use rustix::process::Signal;
use signal_hook::SigId;

/// A descriptor that becomes readable when one of its signals arrives.
pub struct Signals {
    wake: UnixStream,
    arrived: Vec<(Signal, Arc<AtomicBool>)>,
    handlers: Vec<SigId>,
}

impl Signals {
    /// Catches those signals for as long as the result lives.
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

    /// Returns the signals that have arrived since the last call.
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

/// Makes this process ignore a signal. Programs that it starts inherit that.
pub fn ignore(signal: Signal) {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(signal.as_raw(), libc::SIG_IGN) };
}

/// Gives every signal its default action and unblocks it. This is safe between fork and exec.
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

/// Undoes whatever this process's starter ignored or blocked. A write to a closed pipe or past the
/// limit on file size then fails with an error, and does not end the process.
pub fn reset_for_service() {
    reset_all();
    ignore(Signal::PIPE);
    ignore(Signal::XFSZ);
}

/// While this lives, a SIGINT that would end the process first says on standard error that a
/// request may still be carried out. A process that handles or ignores SIGINT is left as it is.
pub struct InterruptWarning(());

impl InterruptWarning {
    /// Starts to warn. Dropping the result gives SIGINT its default action again.
    pub fn install() -> Self {
        replace_interrupt_action(libc::SIG_DFL, warning_action());
        Self(())
    }
}

impl Drop for InterruptWarning {
    fn drop(&mut self) {
        replace_interrupt_action(warning_action(), libc::SIG_DFL);
    }
}

fn warning_action() -> libc::sighandler_t {
    extern "C" fn warn_and_end(number: libc::c_int) {
        const WARNING: &[u8] =
            b"\ninterrupted: the request had already left for the other machine, \
            and may be carried out there; look before you repeat it\n";
        let _ = rustix::io::write(rustix::stdio::stderr(), WARNING);
        // SAFETY: both calls are safe in a signal handler, and the default action installs no code.
        unsafe {
            libc::signal(number, libc::SIG_DFL);
            libc::raise(number);
        }
    }
    warn_and_end as extern "C" fn(libc::c_int) as libc::sighandler_t
}

fn replace_interrupt_action(old: libc::sighandler_t, new: libc::sighandler_t) {
    // SAFETY: zeroes are a valid `sigaction`, which the first call only fills in. `new` is the
    // default action or `warn_and_end`, which makes only calls that are safe in a handler.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGINT, std::ptr::null(), &mut current);
        if current.sa_sigaction == old {
            libc::signal(libc::SIGINT, new);
        }
    }
}
