//! A person's terminal, for the benchmark and the screenshots.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use ttypool_os::pty::Pty;
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::screen::Size;
use ttypool_protocol::text::StyledText;
use ttypool_screen::{Notice, Screen};

use crate::Result;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Window {
    pty: Pty,
    child: Child,
    pub screen: Screen<StyledText>,
    /// Read, and not yet given to the screen.
    unshown: Vec<u8>,
}

impl Window {
    pub fn open(mut command: Command, size: Size) -> Result<Self> {
        let mut pty = Pty::open(size)?;
        command.env("TERM", "xterm-256color");
        let child = pty.spawn(command, &Default::default())?;
        pty.release_slave();
        Ok(Self {
            pty,
            child,
            screen: Screen::new(size, StyledText::default()),
            unshown: Vec::new(),
        })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn press(&mut self, keys: &str) -> Result<()> {
        Ok(self.pty.master().write_all(keys.as_bytes())?)
    }

    pub fn text(&self) -> String {
        self.screen.rows().iter().map(|row| row.text()).collect::<Vec<_>>().join("\n")
    }

    /// Returns how many bytes came by the deadline.
    fn read(&mut self, deadline: Instant) -> Result<usize> {
        let mut polled = [PollFd::new(&self.pty, PollFlags::IN)];
        tty::poll(&mut polled, Some(deadline))?;
        let mut buffer = [0; 16 << 10];
        let count =
            if polled[0].revents().is_empty() { 0 } else { self.pty.master().read(&mut buffer)? };
        self.unshown.extend(&buffer[..count]);
        Ok(count)
    }

    fn show(&mut self) -> Result<()> {
        let notices = self.screen.feed(&std::mem::take(&mut self.unshown), 1);
        self.screen.scrollback_mut().clear();
        notices.into_iter().try_for_each(|notice| {
            if let Notice::Reply(text) = notice { self.press(&text) } else { Ok(()) }
        })
    }

    /// Returns how many bytes came.
    pub fn watch(&mut self, span: Duration) -> Result<usize> {
        let (deadline, mut count) = (Instant::now() + span, 0);
        while Instant::now() < deadline {
            count += self.read(deadline)?;
            self.show()?;
        }
        Ok(count)
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while self.screen.modes().synchronized || !self.text().contains(text) {
            if self.read(deadline)? == 0 || Instant::now() > deadline {
                return Err(format!("{text:?} never showed in:\n{}", self.text()).into());
            }
            self.show()?;
        }
        Ok(())
    }

    /// From the keys to the first bytes that hold `text`, without the time to emulate them.
    pub fn time(&mut self, keys: &str, text: &str) -> Result<Duration> {
        let start = Instant::now();
        self.press(keys)?;
        while memchr::memmem::find(&self.unshown, text.as_bytes()).is_none() {
            if self.read(start + PATIENCE)? == 0 || start.elapsed() > PATIENCE {
                return Err(format!("{text:?} never came to:\n{}", self.text()).into());
            }
        }
        let time = start.elapsed();
        self.show().map(|()| time)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
