//! The terminal that this process itself runs in, and waiting for descriptors.

use std::io;
use std::time::Instant;

use rustix::event::Timespec;
pub use rustix::event::{PollFd, PollFlags};
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};
use ttypool_protocol::screen::Size;

/// Keeps standard input in raw mode until it is dropped.
pub struct RawMode(Termios);

impl RawMode {
    /// Turns off echo, line editing and the keys that send signals. It fails if standard input is
    /// not a terminal.
    pub fn enter() -> io::Result<Self> {
        let saved = termios::tcgetattr(stdin())?;
        let mut raw = saved.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(saved))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.0);
    }
}

/// Returns the size of the window behind standard output, if it reports one.
pub fn window_size() -> Option<Size> {
    let size = termios::tcgetwinsize(stdout()).ok()?;
    (size.ws_col > 0 && size.ws_row > 0).then_some(Size { cols: size.ws_col, rows: size.ws_row })
}

/// Whether reading standard input gives keys, and does not stop a background job.
pub fn owns_keyboard() -> bool {
    termios::tcgetpgrp(stdin()).is_ok_and(|group| group == rustix::process::getpgrp())
}

/// Reads standard input with no buffer, so that `poll` tells the truth about it.
pub fn read_keys(buffer: &mut [u8]) -> io::Result<usize> {
    Ok(rustix::io::retry_on_intr(|| rustix::io::read(stdin(), &mut *buffer))?)
}

/// Waits until a descriptor is ready, a signal arrives or the deadline passes.
pub fn poll(descriptors: &mut [PollFd<'_>], deadline: Option<Instant>) -> io::Result<()> {
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let timeout = left.and_then(|left| Timespec::try_from(left).ok());
    match rustix::event::poll(descriptors, timeout.as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
