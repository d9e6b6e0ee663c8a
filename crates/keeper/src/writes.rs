//! Everything on its way to the program, in order: answers to its queries, viewers' keys, and
//! guarded writes. None of it ever blocks the keeper.

use std::collections::VecDeque;
use std::io::Write as _;
use std::time::{Duration, Instant};

use ttypool_os::pty::MAX_CANONICAL_LINE;
use ttypool_protocol::journal::Fact;
use ttypool_protocol::keeper::{Guard, Reply, Write, WriteOutcome, Written};
use ttypool_protocol::ops::MAX_INPUT_BYTES;
use ttypool_protocol::text::Mark;
use ttypool_protocol::{Code, Error, Result};
use ttypool_screen::input::{InputDecoder, PASTE_END};

use crate::Keeper;
use crate::connection::{ConnectionId, is_transient};
use crate::output::Parts;

const MAX_QUEUED_BYTES: usize = 2 * MAX_INPUT_BYTES;
/// A program that asks and never reads gets no more answers once this many things wait for it.
const MAX_QUEUED_BEFORE_REPLY: usize = 1024;
const REMEMBERED_WRITES: usize = 1024;
const MAX_PATIENCE: Duration = Duration::from_secs(86_400);
/// Nothing signals that a tty has left line mode.
const LINE_MODE_RECHECK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Queue {
    pending: VecDeque<Pending>,
    queued_bytes: usize,
    results: VecDeque<(String, Written)>,
    /// Set while the first write holds a line that the tty's line mode would cut short.
    recheck_at: Option<Instant>,
}

struct Pending {
    bytes: Vec<u8>,
    written: usize,
    request: Option<Box<Guarded>>,
}

struct Guarded {
    id: String,
    author: String,
    guard: Guard,
    patience: Duration,
    gives_up_at: Instant,
    /// Once the guard has held: the end of the output then, and the write's journal entry.
    begun: Option<(Mark, u64)>,
    askers: Vec<ConnectionId>,
}

impl Queue {
    pub fn push_reply(&mut self, text: String) {
        if self.pending.len() < MAX_QUEUED_BEFORE_REPLY {
            self.push_input(text.into_bytes());
        }
    }

    /// Dropped when the program has long stopped reading.
    pub fn push_input(&mut self, bytes: Vec<u8>) {
        if self.queued_bytes + bytes.len() <= MAX_QUEUED_BYTES {
            self.queued_bytes += bytes.len();
            self.pending.push_back(Pending { bytes, written: 0, request: None });
        }
    }

    pub fn waits_for_room(&self) -> bool {
        !self.pending.is_empty() && self.recheck_at.is_none()
    }

    pub fn deadline(&self) -> Option<Instant> {
        let requests = self.pending.iter().filter_map(|pending| pending.request.as_ref());
        requests.map(|request| request.gives_up_at).chain(self.recheck_at).min()
    }

    fn requests(&mut self) -> impl Iterator<Item = &mut Guarded> {
        self.pending.iter_mut().filter_map(|pending| pending.request.as_deref_mut())
    }
}

impl Keeper {
    pub fn accept_write(&mut self, asker: ConnectionId, write: Write) -> Result<()> {
        let Write { id, author, bytes, guard, patience_ms } = write;
        if let Some((_, first)) = self.writes.results.iter().find(|(known, _)| *known == id) {
            self.reply(asker, &Reply::Written(first.clone()));
            return Ok(());
        }
        if let Some(underway) = self.writes.requests().find(|request| request.id == id) {
            underway.askers.push(asker);
            return Ok(());
        }
        if self.writes.queued_bytes + bytes.0.len() > MAX_QUEUED_BYTES {
            return Err(Error::new(Code::Conflict, "32 MiB of input are waiting for the program")
                .hint("send again once it has read them"));
        }
        let patience = Duration::from_millis(patience_ms).min(MAX_PATIENCE);
        let gives_up_at = Instant::now() + patience;
        let request =
            Guarded { id, author, guard, patience, gives_up_at, begun: None, askers: vec![asker] };
        self.writes.queued_bytes += bytes.0.len();
        let request = Some(Box::new(request));
        self.writes.pending.push_back(Pending { bytes: bytes.0, written: 0, request });
        self.note_activity();
        Ok(())
    }

    pub fn pump_writes(&mut self, now: Instant) {
        self.writes.recheck_at = None;
        while self.advance_first_write(now) {}
        let is_overdue = |p: &Pending| p.request.as_ref().is_some_and(|r| r.gives_up_at <= now);
        while let Some(index) = self.writes.pending.iter().position(is_overdue) {
            let is_held = index == 0 && self.writes.recheck_at.take().is_some();
            let outcome = if is_held { WriteOutcome::LineTooLong } else { WriteOutcome::Stalled };
            self.finish_write(index, outcome);
        }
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
        let mut rest = &first.bytes[first.written..];
        if rest.is_empty() {
            self.finish_write(0, WriteOutcome::Complete);
            return true;
        }
        // A person's keys are never held back: Ctrl-C may be among those behind them.
        let may_be_cut = first.request.is_some() && rest.len() > MAX_CANONICAL_LINE;
        if may_be_cut && pty.line_discipline().is_ok_and(|tty| tty.canonical) {
            let ends_line = |byte: &u8| matches!(byte, b'\n' | b'\r');
            let Some(end) = rest[..=MAX_CANONICAL_LINE].iter().rposition(ends_line) else {
                self.writes.recheck_at = Some(now + LINE_MODE_RECHECK);
                return false;
            };
            rest = &rest[..=end];
        }
        match pty.master().write(rest) {
            Ok(count) => {
                self.writes.pending[0].written += count;
                self.writes.requests().for_each(|r| r.gives_up_at = now + r.patience);
                count > 0
            }
            Err(error) if is_transient(&error) => false,
            Err(_) => {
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
        let (id, author) = (Some(request.id.clone()), request.author.clone());
        let keys = InputDecoder::default().keys_in(bytes);
        let begun = (self.mark(), self.journal.record(Fact::Write { id, author, keys }));
        self.journal.save();
        if let Some(request) = self.writes.requests().next() {
            request.begun = Some(begun);
        }
    }

    fn check(&self, guard: &Guard) -> Option<WriteOutcome> {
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
        if matches!(outcome, WriteOutcome::Stalled | WriteOutcome::LineTooLong) {
            self.close_cut_paste(&bytes[..written]);
        }
        let mark = request.begun.map_or_else(|| self.mark(), |(mark, _)| mark);
        let journal = request.begun.map(|(_, seq)| seq);
        let result = Written { outcome, bytes: written, mark, journal };
        request.askers.iter().for_each(|id| self.reply(*id, &Reply::Written(result.clone())));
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
