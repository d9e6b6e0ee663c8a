//! A person's terminal: a real PTY with an emulator on the other side.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use ttypool_os::pty::Pty;
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::screen::Size;
use ttypool_protocol::text::StyledText;
use ttypool_screen::{Notice, Screen};

use super::PATIENCE;

pub struct Window {
    pub pty: Pty,
    pub child: Child,
    pub screen: Screen<StyledText>,
    pub notices: Vec<Notice>,
}

impl Window {
    pub fn open(command: Command, cols: u16, rows: u16) -> Self {
        let size = Size { cols, rows };
        let mut pty = Pty::open(size).unwrap();
        let child = pty.spawn(command, &Default::default()).unwrap();
        pty.release_slave();
        Self { pty, child, screen: Screen::new(size, StyledText::default()), notices: Vec::new() }
    }

    pub fn press(&mut self, keys: &str) {
        self.pty.master().write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        self.screen.resize(Size { cols, rows });
        self.pty.resize(Size { cols, rows }).unwrap();
    }

    pub fn text(&self) -> String {
        let rows = self.screen.rows();
        rows.iter().map(|row| row.text()).collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    /// False once the program has closed the terminal.
    #[track_caller]
    fn read(&mut self, deadline: Instant) -> bool {
        let mut polled = [PollFd::new(&self.pty, PollFlags::IN)];
        tty::poll(&mut polled, Some(deadline)).unwrap();
        assert!(Instant::now() < deadline, "gave up waiting; the window shows:\n{}", self.text());
        let mut buffer = [0; 8192];
        let Ok(count @ 1..) = self.pty.master().read(&mut buffer) else { return false };
        for notice in self.screen.feed(&buffer[..count], 1) {
            match notice {
                Notice::Reply(text) => drop(self.pty.master().write_all(text.as_bytes())),
                other => self.notices.push(other),
            }
        }
        true
    }

    /// Reads until `holds`, at a moment when no frame is half drawn.
    #[track_caller]
    pub fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while self.screen.modes().synchronized || !holds(self) {
            assert!(self.read(deadline), "the program ended; the window shows:\n{}", self.text());
        }
    }

    /// Reads without waiting, so that the program is not stuck writing while a test looks elsewhere.
    pub fn read_what_has_come(&mut self) {
        self.read_until_pause(Duration::ZERO);
    }

    /// Reads until nothing has come for a second. Only for making a snapshot.
    pub fn settle(&mut self) {
        self.read_until_pause(Duration::from_secs(1));
    }

    fn read_until_pause(&mut self, pause: Duration) {
        loop {
            let mut polled = [PollFd::new(&self.pty, PollFlags::IN)];
            tty::poll(&mut polled, Some(Instant::now() + pause)).unwrap();
            if polled[0].revents().is_empty() || !self.read(Instant::now() + PATIENCE) {
                return;
            }
        }
    }

    #[track_caller]
    pub fn expect(&mut self, text: &str) {
        self.until(|window| window.text().contains(text));
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline) {}
        self.child.wait().unwrap().code().unwrap()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
