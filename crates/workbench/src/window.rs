//! The terminal in which the workbench runs: its modes, title and clipboard.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError};

use base64::Engine;
use ttypool_os::tty::RawMode;
use ttypool_protocol::screen::Modes;
use ttypool_protocol::text::visible;
use ttypool_protocol::{Error, Result};
use ttypool_screen::paint;

use crate::settings::Alert;

/// The start of the window's title. A workbench inside the pool recognises another by it.
pub const TITLE: &str = "ttypool workbench";

pub struct Window {
    /// The output that has not been written yet.
    pub pending: String,
    modes: Modes,
    cursor_shape: u8,
    title: String,
    _raw: RawMode,
}

pub fn failed(cause: io::Error) -> Error {
    Error::failed("use this terminal", cause)
}

/// Runs `work` with the window, and restores the window afterwards. A panic's message would vanish
/// with the alternate screen, so it is returned as the error.
pub fn with_window<T>(work: impl FnOnce(Window) -> Result<T>) -> Result<T> {
    let raw = RawMode::enter().map_err(failed)?;
    let pending = paint::ENTER.to_owned();
    let window = Window {
        pending,
        modes: Modes::default(),
        cursor_shape: 0,
        title: String::new(),
        _raw: raw,
    };
    let panic_message = Arc::new(Mutex::new(String::new()));
    let usual_hook = panic::take_hook();
    let hook_message = Arc::clone(&panic_message);
    panic::set_hook(Box::new(move |info| {
        *hook_message.lock().unwrap_or_else(PoisonError::into_inner) = info.to_string()
    }));
    let result = panic::catch_unwind(AssertUnwindSafe(|| work(window)));
    panic::set_hook(usual_hook);
    result.unwrap_or_else(|_| {
        let cause = panic_message.lock().unwrap_or_else(PoisonError::into_inner).replace('\n', " ");
        Err(Error::failed("keep the workbench open", cause)
            .hint("no terminal has stopped; run `ttypool` again"))
    })
}

impl Window {
    pub fn set_modes(&mut self, modes: Modes, cursor_shape: u8) {
        paint::input_modes(&std::mem::replace(&mut self.modes, modes), &modes, &mut self.pending);
        if std::mem::replace(&mut self.cursor_shape, cursor_shape) != cursor_shape {
            let _ = write!(self.pending, "\x1b[{cursor_shape} q");
        }
    }

    pub fn set_title(&mut self, title: String) {
        if self.title != title {
            let _ = write!(self.pending, "\x1b]2;{}\x1b\\", visible(&title));
            self.title = title;
        }
    }

    pub fn copy(&mut self, text: &str) {
        self.pass_clipboard(&format!(
            "c;{}",
            base64::engine::general_purpose::STANDARD.encode(text)
        ));
    }

    pub fn pass_clipboard(&mut self, body: &str) {
        let _ = write!(self.pending, "\x1b]52;{}\x1b\\", visible(body));
    }

    pub fn alert(&mut self, alert: Alert, text: &str) {
        let text = visible(text).replace(';', ",");
        let _ = match alert {
            Alert::Bell => write!(self.pending, "\x07"),
            Alert::Osc9 => write!(self.pending, "\x1b]9;ttypool: {text}\x1b\\"),
            Alert::Osc777 => write!(self.pending, "\x1b]777;notify;ttypool;{text}\x1b\\"),
            Alert::None => Ok(()),
        };
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(std::mem::take(&mut self.pending).as_bytes()).and_then(|()| stdout.flush())
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.set_modes(Modes::default(), 0);
        self.pending += paint::LEAVE;
        let _ = self.flush();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use ttypool_os::pty::Pty;
    use ttypool_protocol::screen::Size;

    use super::*;

    /// The test runs itself again on a PTY.
    #[test]
    fn a_panic_is_told_after_the_window_is_put_back() {
        if std::env::var_os("ON_PTY").is_some() {
            let failure = with_window::<()>(|mut window| {
                window.set_modes(Modes { mouse: 1002, ..Modes::default() }, 0);
                panic!("on purpose")
            });
            return println!("{}", failure.unwrap_err());
        }
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.args(["a_panic_is_told", "--nocapture"]).env("ON_PTY", "1");
        let mut pty = Pty::open(Size { cols: 80, rows: 24 }).unwrap();
        let mut child = pty.spawn(again, &Default::default()).unwrap();
        pty.release_slave();
        let mut printed = Vec::new();
        let _ = pty.master().read_to_end(&mut printed);
        assert!(child.wait().unwrap().success());
        let printed = String::from_utf8(printed).unwrap();
        let (before, after) = printed.split_once(paint::LEAVE).unwrap();
        assert!(before.contains("\x1b[?1002l") && after.contains("on purpose\r\n"), "{printed:?}");
    }
}
