//! Everything on its way to the program, in order: answers to its queries, viewers' keys, and
//! guarded writes. None of it ever blocks the keeper.

use std::collections::VecDeque;
use std::io::Write as _;
use std::time::{Duration, Instant};

use ttypool_protocol::journal::Fact;
use ttypool_protocol::keeper::{Guard, Reply, Write, WriteOutcome, Written};
use ttypool_protocol::ops::MAX_INPUT_BYTES;
use ttypool_protocol::text::Mark;
use ttypool_protocol::{Code, Error, Result};
use ttypool_screen::input::{InputDecoder, PASTE_END};

use crate::connection::is_transient;
use crate::line_mode::{LineLengths, line_length_after};
use crate::output::Parts;
use crate::{ConnectionId, Keeper};

const MAX_QUEUED_BYTES: usize = 2 * MAX_INPUT_BYTES;
/// A program that asks and never reads gets no more answers once this many things wait for it.
const MAX_QUEUED_BEFORE_REPLY: usize = 1024;
const REMEMBERED_WRITES: usize = 1024;
const MAX_WRITE_TIMEOUT: Duration = Duration::from_secs(86_400);
/// Nothing signals that a tty has left line mode.
const LINE_MODE_RECHECK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Queue {
    pending: VecDeque<Pending>,
    queued_bytes: usize,
    results: VecDeque<(String, Written)>,
    waits_for_room: bool,
    /// The bytes that a tty in line mode has taken since the end of a line.
    open_line: usize,
    /// This is set while a write is held.
    recheck_at: Option<Instant>,
}

struct Pending {
    bytes: Vec<u8>,
    written: usize,
    request: Option<Box<GuardedWrite>>,
}

struct GuardedWrite {
    id: String,
    author: String,
    guard: Guard,
    lines: LineLengths,
    timeout: Duration,
    gives_up_at: Instant,
    /// Once the guard has passed, this has the end of the output at that moment, and the number of
    /// the write's journal entry.
    begun: Option<(Mark, u64)>,
    requesters: Vec<ConnectionId>,
}

impl Queue {
    pub fn push_reply(&mut self, text: String) {
        if self.pending.len() < MAX_QUEUED_BEFORE_REPLY {
            self.push_input(text.into_bytes());
        }
    }

    /// Queues input, or drops it if the program has long stopped reading.
    pub fn push_input(&mut self, bytes: Vec<u8>) {
        if self.queued_bytes + bytes.len() <= MAX_QUEUED_BYTES {
            self.queued_bytes += bytes.len();
            self.pending.push_back(Pending { bytes, written: 0, request: None });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn waits_for_room(&self) -> bool {
        self.waits_for_room
    }

    /// A change of the tty's mode hands the program whatever has been typed.
    pub fn forget_open_line(&mut self) {
        self.open_line = 0;
    }

    pub fn deadline(&self) -> Option<Instant> {
        let requests = self.pending.iter().filter_map(|pending| pending.request.as_ref());
        requests.map(|request| request.gives_up_at).chain(self.recheck_at).min()
    }

    fn requests(&mut self) -> impl Iterator<Item = &mut GuardedWrite> {
        self.pending.iter_mut().filter_map(|pending| pending.request.as_deref_mut())
    }
}

impl Keeper {
    pub fn accept_write(&mut self, requester: ConnectionId, write: Write) -> Result<()> {
        let Write { id, author, bytes, guard, patience_ms } = write;
        if let Some((_, first)) = self.writes.results.iter().find(|(known, _)| *known == id) {
            self.reply(requester, &Reply::Written(first.clone()));
            return Ok(());
        }
        if let Some(underway) = self.writes.requests().find(|request| request.id == id) {
            underway.requesters.push(requester);
            return Ok(());
        }
        if self.writes.queued_bytes + bytes.0.len() > MAX_QUEUED_BYTES {
            return Err(Error::new(Code::Conflict, "32 MiB of input are waiting for the program")
                .hint("send again once it has read them"));
        }
        let timeout = Duration::from_millis(patience_ms).min(MAX_WRITE_TIMEOUT);
        let gives_up_at = Instant::now() + timeout;
        let lines = LineLengths::of(&bytes.0);
        let requesters = vec![requester];
        let request = GuardedWrite {
            id,
            author,
            guard,
            lines,
            timeout,
            gives_up_at,
            begun: None,
            requesters,
        };
        self.writes.queued_bytes += bytes.0.len();
        let request = Some(Box::new(request));
        self.writes.pending.push_back(Pending { bytes: bytes.0, written: 0, request });
        self.note_activity();
        Ok(())
    }

    pub fn pump_writes(&mut self, now: Instant) {
        self.writes.waits_for_room = false;
        while self.choose_next_write() && self.advance_first_write(now) {}
        let is_overdue = |p: &Pending| p.request.as_ref().is_some_and(|r| r.gives_up_at <= now);
        while let Some(index) = self.writes.pending.iter().position(is_overdue) {
            let is_held = self.is_held(&self.writes.pending[index]);
            let outcome = if is_held { WriteOutcome::LineTooLong } else { WriteOutcome::Stalled };
            self.finish_write(index, outcome);
        }
        let only_held_are_left = !self.writes.pending.is_empty() && !self.writes.waits_for_room;
        self.writes.recheck_at = only_held_are_left.then_some(now + LINE_MODE_RECHECK);
    }

    /// A write with a line that the tty's line mode would cut short is not begun until that mode
    /// ends. A person's keys are never held.
    fn is_held(&self, pending: &Pending) -> bool {
        let unbegun = pending.request.as_ref().filter(|request| request.begun.is_none());
        unbegun.is_some_and(|request| request.lines.overflow(self.writes.open_line))
            && self.is_canonical()
    }

    fn is_canonical(&self) -> bool {
        self.pty.as_ref().is_some_and(|pty| pty.line_discipline().is_ok_and(|tty| tty.canonical))
    }

    /// Puts the oldest write that is not held first, so that Ctrl-C can pass one that is.
    fn choose_next_write(&mut self) -> bool {
        let index = self.writes.pending.iter().position(|pending| !self.is_held(pending));
        let next = index.and_then(|index| self.writes.pending.remove(index));
        next.map(|next| self.writes.pending.push_front(next)).is_some()
    }

    pub fn abandon_writes(&mut self) {
        while !self.writes.pending.is_empty() {
            self.finish_write(0, WriteOutcome::Ended);
        }
    }

    /// Returns whether another call could get further.
    fn advance_first_write(&mut self, now: Instant) -> bool {
        let Some(first) = self.writes.pending.front() else { return false };
        if first.request.as_ref().is_some_and(|request| request.begun.is_none()) {
            self.begin_first_write();
            return true;
        }
        let Some(pty) = &self.pty else {
            self.abandon_writes();
            return false;
        };
        let rest = &first.bytes[first.written..];
        if rest.is_empty() {
            self.finish_write(0, WriteOutcome::Complete);
            return true;
        }
        match pty.master().write(rest) {
            Ok(count @ 1..) => {
                let open = line_length_after(self.writes.open_line, &rest[..count]);
                self.writes.open_line = if self.is_canonical() { open } else { 0 };
                self.writes.pending[0].written += count;
                self.writes.requests().for_each(|r| r.gives_up_at = now + r.timeout);
                true
            }
            Err(error) if is_transient(&error) => {
                self.writes.waits_for_room = true;
                false
            }
            _ => {
                self.finish_write(0, WriteOutcome::Ended);
                true
            }
        }
    }

    /// Reads all pending output, checks the guard and journals the write. The first bytes follow
    /// before anything else is done.
    fn begin_first_write(&mut self) {
        self.announce_size();
        self.catch_up();
        // The program may have ended in that reading, and the write with it.
        let Some(Pending { bytes, request: Some(request), .. }) = self.writes.pending.front()
        else {
            return;
        };
        if let Some(refusal) = self.check(&request.guard) {
            return self.finish_write(0, refusal);
        }
        let id = Some(request.id.clone());
        let author = request.author.clone();
        let keys = InputDecoder::default().keys_in(bytes);
        // Keys that come in line mode are typed ahead, and not at a prompt.
        if !self.line_discipline.canonical {
            self.output.note_typing(bytes);
        }
        let begun = (self.mark(), self.journal.record(Fact::Write { id, author, keys }));
        self.journal.save();
        if let Some(request) = self.writes.requests().next() {
            request.begun = Some(begun);
        }
    }

    pub fn check(&self, guard: &Guard) -> Option<WriteOutcome> {
        if self.sleep.is_some() {
            return Some(WriteOutcome::JournalChanged);
        }
        if self.pty.is_none() {
            return Some(WriteOutcome::Ended);
        }
        if guard.quiet_kinds.iter().any(|kind| self.journal.has_entry_after(kind, guard.since)) {
            return Some(WriteOutcome::JournalChanged);
        }
        let rows = if guard.rows.is_empty() { Vec::new() } else { self.output.screen().rows() };
        let reads_so = |(index, text): &(u16, String)| {
            rows.get(usize::from(*index)).is_some_and(|row| row.text() == text)
        };
        (!guard.rows.iter().all(reads_so)).then_some(WriteOutcome::RowsChanged)
    }

    fn mark(&self) -> Mark {
        self.snapshot(Parts { rows: false, lines: false }).mark
    }

    fn finish_write(&mut self, index: usize, outcome: WriteOutcome) {
        let Some(Pending { bytes, written, request }) = self.writes.pending.remove(index) else {
            return;
        };
        self.writes.queued_bytes -= bytes.len();
        let Some(request) = request else { return };
        if outcome == WriteOutcome::Stalled {
            self.close_cut_paste(&bytes[..written]);
        }
        let mark = request.begun.map_or_else(|| self.mark(), |(mark, _)| mark);
        let journal = request.begun.map(|(_, seq)| seq);
        let result = Written { outcome, bytes: written, mark, journal };
        request.requesters.iter().for_each(|id| self.reply(*id, &Reply::Written(result.clone())));
        if self.writes.results.len() == REMEMBERED_WRITES {
            self.writes.results.pop_front();
        }
        self.writes.results.push_back((request.id, result));
    }

    /// Otherwise the program would take whatever is typed next as part of the paste.
    fn close_cut_paste(&mut self, written: &[u8]) {
        let mut decoder = InputDecoder::default();
        decoder.feed(written, drop);
        if decoder.in_paste() {
            self.writes.queued_bytes += PASTE_END.len();
            let closing = Pending { bytes: PASTE_END.to_vec(), written: 0, request: None };
            self.writes.pending.push_front(closing);
        }
    }
}
