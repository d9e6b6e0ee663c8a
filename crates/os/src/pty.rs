//! A pseudo-terminal and the program on it.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::Signal;
use rustix::pty::OpenptFlags;
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, Winsize};
use ttypool_protocol::journal::LineDiscipline;
use ttypool_protocol::launch::Context;
use ttypool_protocol::screen::{CELL_PIXELS, Size};
use ttypool_protocol::shell::{self, Reader, Waiting};

pub use crate::platform::MAX_CANONICAL_LINE;

/// A pseudo-terminal, of which this process holds the master side.
pub struct Pty {
    master: File,
    /// This is held so that a program which closes its own copies, and later opens `/dev/tty`, does
    /// not look like the end of the output.
    slave: Option<OwnedFd>,
}

impl Pty {
    /// Opens a new terminal of that size, whose line editing knows UTF-8.
    pub fn open(size: Size) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        let master = rustix::pty::openpt(flags)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        rustix::pty::grantpt(&master)?;
        rustix::pty::unlockpt(&master)?;
        let name = rustix::pty::ptsname(&master, Vec::new())?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(name.as_c_str(), flags, Mode::empty())?;
        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        let pty = Self { master: master.into(), slave: Some(slave) };
        pty.resize(size)?;
        Ok(pty)
    }

    /// Starts `command` as the leader of a new session on this terminal, with the limits and
    /// umask of `context` and every signal at its default.
    pub fn spawn(&self, command: Command, context: &Context) -> io::Result<Child> {
        self.spawn_with_input(command, context, None)
    }

    /// Works like [`Self::spawn`], but the program reads its standard input from `input` if that is
    /// given.
    pub fn spawn_with_input(
        &self,
        mut command: Command,
        context: &Context,
        input: Option<PipeReader>,
    ) -> io::Result<Child> {
        let slave = self.slave.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        let input = input.map_or_else(|| slave.try_clone(), |pipe| Ok(pipe.into()))?;
        command.stdin(input).stdout(slave.try_clone()?).stderr(slave.try_clone()?);
        let limits = context.limits.clone();
        let mask = context.umask;
        // SAFETY: the closure makes system calls only: it takes no lock and does not allocate.
        unsafe {
            command.pre_exec(move || {
                rustix::process::setsid()?;
                rustix::process::ioctl_tiocsctty(rustix::stdio::stdout())?;
                crate::signals::reset_all();
                crate::limits::apply(&limits, mask);
                Ok(())
            });
        }
        command.spawn()
    }

    /// After this, reading fails once every program has closed the terminal.
    pub fn release_slave(&mut self) {
        self.slave = None;
    }

    /// Reading this file gives the program's output, and writing to it types into the terminal.
    pub fn master(&self) -> &File {
        &self.master
    }

    /// Makes reads and writes of the master fail with `WouldBlock` where they would wait.
    pub fn set_nonblocking(&self) -> io::Result<()> {
        Ok(rustix::io::ioctl_fionbio(&self.master, true)?)
    }

    /// Sets the size. The foreground gets SIGWINCH even if the size is as before, since it may have
    /// been another in between.
    pub fn resize(&self, size: Size) -> io::Result<()> {
        let old = termios::tcgetwinsize(&self.master)?;
        if (old.ws_col, old.ws_row) == (size.cols, size.rows) {
            return self.signal_foreground(Signal::WINCH.as_raw());
        }
        let winsize = Winsize {
            ws_row: size.rows,
            ws_col: size.cols,
            ws_xpixel: size.cols.saturating_mul(CELL_PIXELS.0),
            ws_ypixel: size.rows.saturating_mul(CELL_PIXELS.1),
        };
        Ok(termios::tcsetwinsize(&self.master, winsize)?)
    }

    /// Reads whether the kernel echoes input and collects it into lines, which programs change as
    /// they run.
    pub fn line_discipline(&self) -> io::Result<LineDiscipline> {
        let modes = termios::tcgetattr(&self.master)?.local_modes;
        Ok(LineDiscipline {
            echo: modes.contains(LocalModes::ECHO),
            canonical: modes.contains(LocalModes::ICANON),
        })
    }

    /// Returns the process group that gets the terminal's input and its signals.
    pub fn foreground_group(&self) -> io::Result<u32> {
        Ok(termios::tcgetpgrp(&self.master)?.as_raw_pid().unsigned_abs())
    }

    /// Finds the process that is reading the terminal. Returns `None` once the program has ended.
    pub fn reader(&self) -> Option<Reader> {
        let slave = self.slave.as_ref()?;
        let group = self.foreground_group().ok()?;
        // Polling makes the kernel hand over what was just written, and so wakes whoever reads it.
        let mut polled = [PollFd::new(slave, PollFlags::IN)];
        let has_unread_input =
            rustix::event::poll(&mut polled, Some(&Timespec::default())) != Ok(0);
        let (waiting, pid) = match has_unread_input {
            true => (Waiting::No, group),
            false => crate::platform::reader(group, rustix::fs::fstat(slave).ok()?.st_rdev as _),
        };
        Some(Reader { waiting, pid, is_shell: shell::is_shell(&crate::process::arguments(pid)) })
    }

    /// Sends a signal to every process of the foreground group.
    pub fn signal_foreground(&self, number: i32) -> io::Result<()> {
        let signal = Signal::from_named_raw(number).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(rustix::process::kill_process_group(termios::tcgetpgrp(&self.master)?, signal)?)
    }
}

/// Makes a pipe for a program's standard input. Writing to it never blocks.
pub fn input_pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    Ok((reader, writer))
}

impl AsFd for Pty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.master.as_fd()
    }
}
