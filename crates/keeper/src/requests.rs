//! What the keeper does for each request.

use std::time::{Duration, Instant};

use ttypool_os::process;
use ttypool_protocol::journal::Fact;
use ttypool_protocol::keeper::{JournalPage, MAX_HOOK_BYTES, PROTOCOL, Reply, Request, Snapshot};
use ttypool_protocol::shell::Reader;
use ttypool_protocol::{Code, Error, Result, VERSION};

use crate::output::Parts;
use crate::sleep::Next;
use crate::{ConnectionId, Keeper};

const MAX_SOURCE_BYTES: usize = 256;

impl Keeper {
    pub fn serve(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        for request in connection.receive() {
            let handle = |request| self.survive(|keeper| keeper.handle(id, request)).flatten();
            match request.and_then(handle) {
                Ok(None) => {}
                Ok(Some(reply)) => self.reply(id, &reply),
                Err(error) => self.reply(id, &Reply::Refused { error }),
            }
        }
    }

    pub fn reply(&mut self, id: ConnectionId, reply: &Reply) {
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.send(reply);
        }
    }

    /// Returns `None` when the answer comes later, or the request has none.
    fn handle(&mut self, id: ConnectionId, request: Request) -> Result<Option<Reply>> {
        let Some(connection) = self.connections.get_mut(&id) else { return Ok(None) };
        match request {
            Request::Hello => {
                let version = VERSION.to_owned();
                let pid = std::process::id();
                return Ok(Some(Reply::Hello { protocol: PROTOCOL, version, pid }));
            }
            Request::Journal { after, wait: true } => connection.awaits_journal_after = Some(after),
            Request::Journal { after, wait: false } => {
                self.journal.release();
                self.send_journal(id, after);
            }
            Request::Snapshot { rows, lines, reader } => {
                let reader = if reader {
                    self.catch_up_with_reader()
                } else {
                    self.catch_up();
                    Reader::default()
                };
                let snapshot = Snapshot { reader, ..self.snapshot(Parts { rows, lines }) };
                return Ok(Some(Reply::Snapshot(snapshot.into())));
            }
            Request::Changed { revision } => connection.awaits_change_from = Some(revision),
            Request::Write(write) => self.accept_write(id, write)?,
            Request::Stdin { offset, bytes, is_end } => {
                self.stdin.accept(id, offset, &bytes.0, is_end)?
            }
            Request::Resize { size } => {
                self.require_running()?;
                self.size_owner = None;
                self.resize(size.checked()?);
                return Ok(Some(self.done()));
            }
            Request::Signal { signal } => {
                let pty = self.pty.as_ref().ok_or_else(ended)?;
                pty.signal_foreground(signal)
                    .map_err(|e| Error::failed("signal the program", e))?;
                return Ok(Some(self.done()));
            }
            Request::Kill { grace_ms } => {
                self.end_sleep(Some(Next::End));
                self.begin_kill(id, Duration::from_millis(grace_ms));
            }
            Request::Sleep { guard, grace_ms, command, cwd } => {
                self.fall_asleep(id, &guard, Duration::from_millis(grace_ms), (command, cwd))?;
            }
            Request::Wake => {
                self.end_sleep(Some(Next::Wake));
                return Ok(Some(self.done()));
            }
            Request::Hook { token, source, payload } => {
                let sender = connection.peer_pid;
                self.accept_hook(sender, &token, source, payload)?;
                return Ok(Some(self.done()));
            }
            Request::View(viewer) => self.view(id, viewer),
            Request::Frame => match &mut connection.viewer {
                Some(viewer) => viewer.awaits_frame = true,
                None => return Err(Error::usage("a frame was asked for before a view")),
            },
            Request::Input { bytes, typed } => self.accept_input(id, bytes.0, typed),
            Request::Presence { has_focus, pressed_key } => {
                if let Some(viewer) = &mut connection.viewer {
                    viewer.has_focus = has_focus;
                    if pressed_key {
                        viewer.note_key();
                    }
                }
            }
            Request::Colors(colors) => self.output.set_default_colors(colors),
        }
        Ok(None)
    }

    /// Takes in all that has happened so far, so that what is read next is true of this instant.
    pub fn catch_up(&mut self) {
        self.read_pending_output();
        self.probe();
        self.journal.release();
        self.schedule_save();
    }

    pub fn snapshot(&self, parts: Parts) -> Snapshot {
        self.output.snapshot(parts, self.journal.last_seq(), self.line_discipline)
    }

    fn done(&self) -> Reply {
        Reply::Done { journal: self.journal.last_seq() }
    }

    fn require_running(&self) -> Result<()> {
        if self.has_ended() { Err(ended()) } else { Ok(()) }
    }

    fn accept_hook(
        &mut self,
        sender: u32,
        token: &str,
        source: String,
        payload: String,
    ) -> Result<()> {
        self.require_running()?;
        if token != self.launch.token {
            return Err(Error::usage("the token is not this terminal's")
                .hint("send the TTYPOOL_PANE_TOKEN of the terminal in which the hook runs"));
        }
        if payload.len() > MAX_HOOK_BYTES || source.len() > MAX_SOURCE_BYTES {
            return Err(Error::usage(
                "a hook's payload may be at most 1 MiB, and its source 256 bytes",
            ));
        }
        // An agent says farewell as it is put to sleep, and must keep its status all the same.
        if self.sleep.is_some() {
            return Ok(());
        }
        let lineage = process::lineage(sender).map(|process| process.pid);
        let ancestors = lineage.take_while(|pid| *pid != std::process::id()).collect();
        // What the program printed before it fired the hook comes before it in the journal.
        self.catch_up();
        self.journal.record(Fact::Hook { source, payload, ancestors });
        Ok(())
    }

    fn send_journal(&mut self, id: ConnectionId, after: u64) {
        let last_output_at = self.output.announced_output_at();
        let entries = self.journal.entries_after(after);
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.told_output_at = last_output_at;
            connection.send(&Reply::Journal(JournalPage { entries, last_output_at }));
        }
    }

    /// Answers the open requests for which there is news.
    pub fn answer_waiting(&mut self, now: Instant) {
        self.note_attention();
        let last_seq = self.journal.last_seq();
        let revision = self.output.revision();
        let output_at = self.output.announced_output_at();
        let mut readers = Vec::new();
        for (id, connection) in &mut self.connections {
            if connection.awaits_change_from.take_if(|seen| *seen != revision).is_some() {
                connection.send(&Reply::Changed);
            }
            let has_news =
                |after: &mut u64| *after < last_seq || connection.told_output_at != output_at;
            readers.extend(connection.awaits_journal_after.take_if(has_news).map(|a| (*id, a)));
        }
        readers.into_iter().for_each(|(id, after)| self.send_journal(id, after));
        self.send_frames(now);
    }
}

fn ended() -> Error {
    Error::new(Code::Conflict, "the terminal's program has ended")
        .hint("`ttypool terminal restart` runs it again")
}
