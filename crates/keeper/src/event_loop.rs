//! The keeper's one loop: wait, then do whatever has become possible.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use ttypool_os::process::{self, Process};
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::journal::{Fact, Foreground};
use ttypool_protocol::shell::{ShellMark, Step};
use ttypool_screen::Notice;

use crate::connection::Connection;
use crate::{ConnectionId, Keeper};

/// More than the kernel holds for a PTY, so that reading this much takes all that was pending.
const PENDING_BYTES: usize = 128 << 10;
/// How much of a flood is read before connections get their turn.
const TURN_BYTES: usize = 32 << 10;
const SAVE_DELAY: Duration = Duration::from_millis(700);
const PROBE_DELAY: Duration = Duration::from_millis(40);
const REDRAW_LIMIT: Duration = Duration::from_millis(150);
const MAX_CONNECTIONS: usize = 512;

#[derive(Default)]
struct Ready {
    signals: bool,
    listener: bool,
    pty: bool,
    connections: Vec<ConnectionId>,
}

impl Keeper {
    /// Each part of a turn is done even if another has panicked.
    pub fn run(&mut self) -> io::Result<()> {
        let mut last_id = 0;
        loop {
            let ready = self.wait()?;
            if ready.signals {
                let _ = self.survive(Self::handle_signals);
            }
            if ready.pty {
                let _ = self.survive(|keeper| keeper.read_output(TURN_BYTES));
            }
            ready.connections.into_iter().for_each(|id| self.serve(id));
            while ready.listener && self.connections.len() < MAX_CONNECTIONS {
                let Ok((stream, _)) = self.listener.accept() else { break };
                if let Some(connection) = Connection::accept(stream) {
                    last_id += 1;
                    self.connections.insert(last_id, connection);
                    self.serve(last_id);
                }
            }
            let now = Instant::now();
            let _ = self.survive(Self::pass_on_size);
            let _ = self.survive(|keeper| keeper.run_timers(now));
            let _ = self.survive(|keeper| keeper.pump_writes(now));
            let _ = self.survive(Self::pump_stdin);
            let _ = self.survive(|keeper| keeper.journal.save());
            if !self.journal.is_saved() {
                self.schedule_save();
            }
            let _ = self.survive(|keeper| keeper.answer_waiting(now));
            self.connections.retain(|_, connection| connection.flush());
            if self.may_exit(now) {
                return Ok(());
            }
        }
    }

    fn wait(&self) -> io::Result<Ready> {
        let when = |wanted: bool, flag: PollFlags| if wanted { flag } else { PollFlags::empty() };
        let has_room = self.connections.len() < MAX_CONNECTIONS;
        let mut polled = vec![
            PollFd::new(&self.signals, PollFlags::IN),
            PollFd::new(&self.listener, when(has_room, PollFlags::IN)),
        ];
        polled.extend(self.connections.values().map(|connection| {
            let flags = when(connection.has_output(), PollFlags::OUT);
            PollFd::new(connection.stream(), flags | when(connection.may_ask_more(), PollFlags::IN))
        }));
        let pty_flags = PollFlags::IN | when(self.writes.waits_for_room(), PollFlags::OUT);
        polled.extend(self.pty.as_ref().map(|pty| PollFd::new(pty, pty_flags)));
        // Room in it only has to end the wait.
        polled.extend(self.stdin.full_pipe().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        tty::poll(&mut polled, self.deadline())?;

        let mut events =
            polled.iter().map(|fd| !fd.revents().difference(PollFlags::OUT).is_empty());
        let mut next = || events.next().unwrap_or(false);
        Ok(Ready {
            signals: next(),
            listener: next(),
            connections: self.connections.keys().copied().filter(|_| next()).collect(),
            pty: next(),
        })
    }

    fn deadline(&self) -> Option<Instant> {
        let timers = &self.timers;
        let deadlines = [
            timers.save_or_rest,
            timers.probe,
            timers.resize,
            timers.redraw,
            // The viewer that set the size may have been dropped at the end of the last turn.
            self.size_owner.filter(|id| !self.connections.contains_key(id)).map(|_| Instant::now()),
            self.phase_deadline(),
            self.frame_deadline(),
            self.journal.deadline(),
            self.writes.deadline(),
            self.kill.as_ref().map(|kill| kill.deadline()),
        ];
        deadlines.into_iter().flatten().min()
    }

    fn run_timers(&mut self, now: Instant) {
        let due = |timer: &mut Option<Instant>| timer.take_if(|at| *at <= now).is_some();
        if due(&mut self.timers.redraw) {
            self.output.end_redraw();
        }
        if self.timers.resize.is_some_and(|at| at <= now) {
            self.announce_size();
        }
        if due(&mut self.timers.probe) {
            self.probe();
        }
        if due(&mut self.timers.save_or_rest) {
            self.probe();
            self.save_or_rest();
        }
        self.journal.release_if_due(now);
        self.end_if_drained(now);
        self.advance_kill(now);
    }

    pub fn read_pending_output(&mut self) {
        self.read_output(PENDING_BYTES);
    }

    fn read_output(&mut self, limit: usize) {
        let mut buffer = [0; 16 << 10];
        let mut total = 0;
        while total < limit
            && let Some(pty) = &self.pty
        {
            match pty.master().read(&mut buffer) {
                Ok(count @ 1..) => {
                    total += count;
                    self.take_output(&buffer[..count]);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                _ => return self.output_closed(),
            }
        }
        if total > 0 {
            self.extend_drain();
            self.note_activity();
        }
    }

    fn take_output(&mut self, bytes: &[u8]) {
        // The screen stays as it was before the program was told to end.
        if self.sleep.is_some() {
            return;
        }
        let notices = self.output.feed(bytes);
        // Whoever reads an OSC in the journal can then tell which process sent it.
        if notices.iter().any(|notice| {
            matches!(
                notice,
                Notice::Osc { .. } | Notice::Shell(ShellMark { step: Step::Finish { .. }, .. })
            )
        }) {
            self.probe();
        }
        for notice in notices {
            match notice {
                Notice::Reply(text) => self.writes.push_reply(text),
                Notice::Title(text) => self.journal.note(Fact::Title { text }),
                Notice::Osc { code, body } => self.journal.note(Fact::Osc { code, body }),
                Notice::Shell(mark) => self.journal.note(Fact::Shell(mark)),
                Notice::Bell => {
                    self.journal.note(Fact::Bell);
                    self.viewers().for_each(|viewer| viewer.bell = true);
                }
                Notice::Clipboard(body) => {
                    self.viewers().for_each(|viewer| viewer.clipboard = Some(body.clone()));
                }
            }
        }
        self.timers.redraw = match self.output.screen().modes().synchronized {
            true => self.timers.redraw.or_else(|| Some(Instant::now() + REDRAW_LIMIT)),
            false => None,
        };
    }

    /// Sets the timers after something that may have changed the screen or the foreground.
    pub fn note_activity(&mut self) {
        self.schedule_save();
        self.timers.probe.get_or_insert_with(|| Instant::now() + PROBE_DELAY);
    }

    pub fn schedule_save(&mut self) {
        self.timers.save_or_rest.get_or_insert_with(|| Instant::now() + SAVE_DELAY);
    }

    /// Journals changes of the tty's modes and of the foreground process. The kernel tells of
    /// neither, so they are looked for after activity.
    pub fn probe(&mut self) {
        let (Some(pty), None) = (&self.pty, &self.sleep) else { return };
        if let Some(current) = pty.line_discipline().ok().filter(|d| *d != self.line_discipline) {
            self.line_discipline = current;
            self.writes.forget_open_line();
            self.journal.record(Fact::Echo(current));
        }
        let Ok(group) = pty.foreground_group() else { return };
        let Some(leader) = self.foreground_process(group) else { return };
        let (program, script) = process::program_and_script(&leader, |_| true);
        let cwd = process::cwd(leader.pid).map(|cwd| cwd.to_string_lossy().into_owned());
        let current = Foreground { pid: leader.pid, program, script, cwd };
        let has_new_foreground = current.pid != self.foreground.pid;
        if has_new_foreground
            && process::process(self.foreground.pid).is_some_and(|last| last.is_stopped)
        {
            self.journal.record(Fact::Suspended);
        }
        if current != self.foreground {
            self.foreground = current.clone();
            self.journal.record(Fact::Foreground(current));
        }
        self.end_modes_at_unmarked_prompt(has_new_foreground);
    }

    /// Finds the group's leader or, in a pipeline whose first command has exited, another member.
    fn foreground_process(&self, group: u32) -> Option<Process> {
        let is_member = |process: &Process| process.group == group && !process.zombie;
        let known =
            [group, self.foreground.pid].into_iter().filter_map(process::process).find(is_member);
        // Between two commands the group is empty, and not worth a walk.
        let may_have_members = || group != self.child && process::group_exists(group);
        let walk = || process::descendants(std::process::id()).into_iter().find(is_member);
        known.or_else(|| may_have_members().then(walk)?)
    }

    pub fn save_or_rest(&mut self) {
        let was_saved = self.output.is_saved();
        if !was_saved {
            let save = |keeper: &mut Self| {
                keeper.output.save(keeper.journal.last_seq(), keeper.line_discipline)
            };
            let error = self.survive(save).unwrap_or_else(|panicked| Some(panicked.message));
            if error != self.recording_error {
                self.recording_error.clone_from(&error);
                self.journal.record(Fact::Recording { error });
            }
        }
        self.journal.retry();
        if was_saved && self.journal.is_saved() {
            self.output.rest();
            process::release_free_memory();
        } else {
            self.schedule_save();
        }
    }
}
