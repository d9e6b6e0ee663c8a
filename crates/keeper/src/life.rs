//! A keeper's start and its end.

use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use ttypool_history::Writer;
use ttypool_os::process;
use ttypool_os::pty::Pty;
use ttypool_os::signals::{Signal, Signals};
use ttypool_protocol::journal::Fact;
use ttypool_protocol::launch::Launch;
use ttypool_protocol::{Error, Result};

use crate::journal::Journal;
use crate::kill::Kill;
use crate::output::Output;
use crate::stdin::Stdin;
use crate::{Keeper, Timers};

/// After the program's exit, another process may hold the PTY. Its output is read until it
/// pauses, and for no longer than the limit.
const DRAIN_PAUSE: Duration = Duration::from_millis(100);
const DRAIN_LIMIT: Duration = Duration::from_secs(1);
/// How long the last replies may take to leave.
const LAST_REPLIES_TIMEOUT: Duration = Duration::from_secs(1);

pub enum Phase {
    Running,
    /// The program has ended for a sleep.
    Asleep,
    Draining {
        status: ExitStatus,
        pause_ends: Instant,
        limit: Instant,
    },
    /// While the last screen or the exit cannot be written, as on a full disk, the keeper stays
    /// to serve them from memory, unless it has been told to go.
    Ended {
        must_exit: bool,
        last_replies_deadline: Option<Instant>,
    },
}

impl Keeper {
    pub fn start(launch: Launch, listener: UnixListener) -> Result<Self> {
        let directory = Path::new(launch.directory.as_os_str());
        let signals = Signals::new(&[Signal::CHILD, Signal::TERM, Signal::HUP, Signal::INT])
            .and_then(|signals| process::become_subreaper().map(|()| signals))
            .map_err(|error| Error::failed("set up a keeper", error))?;
        let history = Writer::open(directory, launch.history_quota)
            .map_err(|error| Error::failed(format_args!("read {}", directory.display()), error))?;
        let mut keeper = Self {
            pty: None,
            child: 0,
            phase: Phase::Running,
            kill: None,
            output: Output::new(directory, launch.size, history),
            journal: Journal::open(directory, launch.journal),
            launch,
            sleep: None,
            writes: Default::default(),
            stdin: Stdin::new(None),
            listener,
            signals,
            connections: Default::default(),
            size_owner: None,
            watched_until: None,
            foreground: Default::default(),
            line_discipline: Default::default(),
            recording_error: None,
            timers: Timers::default(),
        };
        keeper.output.set_default_colors(keeper.launch.colors);
        keeper.start_program().map(|()| keeper)
    }

    pub fn start_program(&mut self) -> Result<()> {
        let size = self.launch.size;
        let pty = Pty::open(size).and_then(|pty| pty.set_nonblocking().map(|()| pty));
        let pty = pty.map_err(|error| {
            Error::failed("open a PTY", error)
                .hint("the system may be out of them: kill some terminals")
        })?;
        self.line_discipline = pty.line_discipline().unwrap_or_default();
        (self.child, self.stdin) = spawn(&pty, &self.launch)?;
        (self.pty, self.phase, self.foreground) = (Some(pty), Phase::Running, Default::default());
        self.journal.record(Fact::Started { pid: self.child, size });
        self.journal.save();
        self.note_activity();
        Ok(())
    }

    pub fn handle_signals(&mut self) {
        let signals = self.signals.take();
        // At a shutdown the program is told to stop too. That exit is not its own.
        if signals.contains(&Signal::TERM) {
            self.read_pending_output();
            self.end();
            self.give_up_saving();
        }
        while let Some((pid, status)) = process::reap() {
            self.kill.iter_mut().for_each(Kill::check_now);
            let is_program = pid == self.child && matches!(self.phase, Phase::Running);
            if is_program && self.sleep.is_some() {
                (self.phase, self.pty) = (Phase::Asleep, None);
                self.end_sleep(None);
            } else if is_program {
                self.pty.iter_mut().for_each(Pty::release_slave);
                let now = Instant::now();
                let pause_ends = now + DRAIN_PAUSE;
                let limit = now + DRAIN_LIMIT;
                self.phase = Phase::Draining { status, pause_ends, limit };
            }
        }
    }

    /// Handles the moment when no process holds the terminal any more.
    pub fn output_closed(&mut self) {
        match self.phase {
            // Only a hang-up does this while our own copy is open. The exit is still to come.
            Phase::Running => self.pty = None,
            _ => self.end(),
        }
    }

    pub fn extend_drain(&mut self) {
        if let Phase::Draining { pause_ends, .. } = &mut self.phase {
            *pause_ends = Instant::now() + DRAIN_PAUSE;
        }
    }

    pub fn phase_deadline(&self) -> Option<Instant> {
        match self.phase {
            Phase::Running | Phase::Asleep => None,
            Phase::Draining { pause_ends, limit, .. } => Some(pause_ends.min(limit)),
            Phase::Ended { last_replies_deadline, .. } => last_replies_deadline,
        }
    }

    pub fn end_if_drained(&mut self, now: Instant) {
        let is_draining = matches!(self.phase, Phase::Draining { .. });
        if is_draining && self.phase_deadline().is_some_and(|deadline| deadline <= now) {
            self.read_pending_output();
            self.end();
        }
    }

    pub fn end(&mut self) {
        let fact = match self.phase {
            Phase::Running | Phase::Asleep => Fact::Lost,
            Phase::Draining { status, .. } => Fact::Exit {
                code: status.code().unwrap_or(128 + status.signal().unwrap_or(0)),
                signal: status.signal(),
            },
            Phase::Ended { .. } => return,
        };
        self.end_with(fact);
    }

    /// Saves the last screen and only then records the end, so that whoever learns of the end
    /// can read every line.
    pub fn end_with(&mut self, fact: Fact) {
        self.sleep = None;
        self.note_attention();
        self.phase = Phase::Ended { must_exit: false, last_replies_deadline: None };
        self.pty = None;
        self.timers.redraw = None;
        self.output.end_redraw();
        self.save_or_rest();
        self.journal.record(fact);
        self.journal.save();
        self.abandon_writes();
        self.kill.iter_mut().for_each(Kill::check_now);
    }

    /// Returns the program's pid while that is safe to signal. Until it is reaped, its pid and
    /// group cannot be anyone else's.
    pub fn unreaped_program(&self) -> Option<u32> {
        matches!(self.phase, Phase::Running).then_some(self.child)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended { .. })
    }

    pub fn give_up_saving(&mut self) {
        if let Phase::Ended { must_exit, .. } = &mut self.phase {
            *must_exit = true;
        }
    }

    pub fn may_exit(&mut self, now: Instant) -> bool {
        let is_saved = self.output.is_saved() && self.journal.is_saved();
        let Phase::Ended { must_exit, last_replies_deadline } = &mut self.phase else {
            return false;
        };
        if self.kill.is_some() || !(is_saved || *must_exit || self.output.directory_is_gone()) {
            *last_replies_deadline = None;
            return false;
        }
        let has_replies = self.connections.values().any(|connection| connection.has_output());
        !has_replies || *last_replies_deadline.get_or_insert(now + LAST_REPLIES_TIMEOUT) <= now
    }
}

fn spawn(pty: &Pty, launch: &Launch) -> Result<(u32, Stdin)> {
    let (program, arguments) =
        launch.command.split_first().ok_or_else(|| Error::usage("there is no command to run"))?;
    let mut command = Command::new(program);
    let env = launch.context.env.iter().map(|(key, value)| (key.as_os_str(), value.as_os_str()));
    command.args(arguments).current_dir(&launch.cwd).env_clear().envs(env);
    let pipe = launch.pipes_stdin.then(ttypool_os::pty::input_pipe).transpose();
    let (reader, writer) = pipe.map_err(|error| Error::failed("make a pipe", error))?.unzip();
    let child = pty.spawn_with_input(command, &launch.context, reader).map_err(|error| {
        Error::usage(format!("cannot run {program:?} in {}: {error}", launch.cwd))
            .hint("check the program, the interpreter on its first line, and the directory")
    })?;
    // `handle_signals` reaps it, along with every orphan that comes to this subreaper.
    Ok((child.id(), Stdin::new(writer)))
}
