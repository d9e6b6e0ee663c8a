//! Numbering, merging and keeping the journal's entries.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ttypool_history::journal::{self, JournalFile};
use ttypool_protocol::journal::{Entry, Fact};
use ttypool_protocol::wire;

/// Within one window, a repeat of the last entry and anything past the allowance is held back,
/// and only the latest of each kind is kept.
const WINDOW: Duration = Duration::from_millis(250);
/// A spinner in the title turns ten times a second, and each entry would wake the daemon. Its frames
/// are held back for longer than the daemon's pause between two snapshots, each of which releases them.
const FRAME_DELAY: Duration = Duration::from_millis(400);
const ALLOWANCE: u32 = 64;
/// Each of a shell's marks may carry an exit code, and a script that is typed in sends many.
const SHELL_ALLOWANCE: u32 = 2048;
const MAX_HELD_KINDS: usize = 32;
/// This much of the journal is kept in memory for readers that are up to date. While the disk is
/// full, the next limit holds instead.
const RECENT_BYTES: usize = 16 << 10;
const MAX_UNSAVED_BYTES: usize = 4 << 20;

pub struct Journal {
    directory: PathBuf,
    file: JournalFile,
    last_seq: u64,
    /// Each entry comes with the size of its line.
    recent: VecDeque<(Entry, usize)>,
    recent_bytes: usize,
    saved_seq: u64,
    /// Writing has failed, and waits for `retry`.
    is_failing: bool,
    latest_by_kind: HashMap<String, u64>,
    window_ends: Instant,
    allowance: u32,
    shell_allowance: u32,
    /// Each of these comes with the number of facts that it stands for.
    held: Vec<(Fact, u64)>,
    release_at: Option<Instant>,
}

impl Journal {
    /// Goes on from the numbers of any earlier keeper of this terminal.
    pub fn open(directory: &Path, known_seq: u64) -> Self {
        let last_seq =
            journal::read_after(directory, known_seq).last().map_or(known_seq, |e| e.seq);
        Self {
            directory: directory.to_owned(),
            file: JournalFile::new(directory),
            last_seq,
            recent: VecDeque::new(),
            recent_bytes: 0,
            saved_seq: last_seq,
            is_failing: false,
            latest_by_kind: HashMap::new(),
            window_ends: Instant::now(),
            allowance: 0,
            shell_allowance: 0,
            held: Vec::new(),
            release_at: None,
        }
    }

    /// Adds a fact that always gets its own entry, and returns that entry's number.
    pub fn record(&mut self, fact: Fact) -> u64 {
        self.release();
        self.append(fact, 1);
        self.last_seq
    }

    /// Adds a fact of a kind that a program or a keyboard can make without limit.
    pub fn note(&mut self, fact: Fact) {
        let now = Instant::now();
        self.release_if_due(now);
        let window_is_over = now >= self.window_ends;
        if window_is_over {
            self.window_ends = now + WINDOW;
            self.allowance = ALLOWANCE;
            self.shell_allowance = SHELL_ALLOWANCE;
        }
        let last = self.recent.back().map(|(entry, _)| &entry.fact);
        let is_repeat = last == Some(&fact) && !window_is_over;
        let is_frame = last.is_some_and(|last| is_next_frame(last, &fact));
        let is_mark = matches!(fact, Fact::Shell(_));
        let allowance = if is_mark { &mut self.shell_allowance } else { &mut self.allowance };
        if *allowance > 0 && !is_repeat && !is_frame {
            *allowance -= 1;
            self.record(fact);
            return;
        }
        let due = if is_frame { now + FRAME_DELAY } else { self.window_ends };
        self.release_at = Some(self.release_at.map_or(due, |earlier| earlier.min(due)));
        let kind = fact.kind();
        let earlier = self.held.iter().position(|(held, _)| merges_with(held, &fact, &kind));
        let count = earlier.map_or(0, |index| self.held.remove(index).1);
        if self.held.len() < MAX_HELD_KINDS {
            self.held.push((fact, count + 1));
        }
    }

    /// Gives the held facts their entries.
    pub fn release(&mut self) {
        self.release_at = None;
        for (fact, count) in std::mem::take(&mut self.held) {
            self.append(fact, count);
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.release_at
    }

    pub fn release_if_due(&mut self, now: Instant) {
        if self.release_at.is_some_and(|due| due <= now) {
            self.release();
        }
    }

    fn append(&mut self, fact: Fact, count: u64) {
        self.last_seq += 1;
        if matches!(fact, Fact::Osc { .. }) {
            self.latest_by_kind.insert("osc".to_owned(), self.last_seq);
        }
        self.latest_by_kind.insert(fact.kind(), self.last_seq);
        let merged = (count > 1).then_some(count);
        let entry = Entry { seq: self.last_seq, at: ttypool_protocol::now(), merged, fact };
        let bytes = wire::encode(&entry).len();
        self.recent_bytes += bytes;
        self.recent.push_back((entry, bytes));
        self.forget_old();
    }

    fn forget_old(&mut self) {
        while self.recent.len() > 1
            && let Some((oldest, bytes)) = self.recent.front()
        {
            let limit = if oldest.seq <= self.saved_seq { RECENT_BYTES } else { MAX_UNSAVED_BYTES };
            if self.recent_bytes <= limit {
                break;
            }
            self.recent_bytes -= bytes;
            self.recent.pop_front();
        }
    }

    pub fn save(&mut self) {
        if self.is_saved() || self.is_failing {
            return;
        }
        let lines: Vec<u8> = self.recent_after(self.saved_seq).flat_map(wire::encode).collect();
        self.is_failing = self.file.append(&lines).is_err();
        if !self.is_failing {
            self.saved_seq = self.last_seq;
        }
    }

    /// Puts the journal on the disk, so that an exit which no daemon has seen survives a power cut.
    pub fn sync(&self) {
        let [older, newer] = journal::paths(&self.directory);
        let latest = if newer.exists() { newer } else { older };
        // The third ancestor is the directory of all terminals. Nobody is left to tell of a
        // failure.
        let _ = latest.ancestors().take(3).try_for_each(ttypool_os::files::sync);
    }

    pub fn retry(&mut self) {
        self.is_failing = false;
        self.save();
        self.forget_old();
    }

    pub fn is_saved(&self) -> bool {
        self.saved_seq == self.last_seq
    }

    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    pub fn has_entry_after(&self, kind: &str, seq: u64) -> bool {
        self.latest_by_kind.get(kind).is_some_and(|latest| *latest > seq)
    }

    pub fn entries_after(&self, after: u64) -> Vec<Entry> {
        let first_recent = self.recent.front().map_or(0, |(entry, _)| entry.seq);
        let mut entries = Vec::new();
        if after.saturating_add(1) < first_recent {
            entries = journal::read_after(&self.directory, after);
            entries.retain(|entry| entry.seq < first_recent);
        }
        entries.extend(self.recent_after(after).cloned());
        entries
    }

    fn recent_after(&self, after: u64) -> impl Iterator<Item = &Entry> {
        let first = self.recent.partition_point(|(entry, _)| entry.seq <= after);
        self.recent.range(first..).map(|(entry, _)| entry)
    }
}

/// Writes merge only when they are alike, so that no author and no Enter is lost.
fn merges_with(held: &Fact, fact: &Fact, kind: &str) -> bool {
    if matches!(fact, Fact::Write { .. }) { held == fact } else { held.kind() == kind }
}

/// Whether two titles differ only in the Braille pattern that they begin with.
fn is_next_frame(last: &Fact, fact: &Fact) -> bool {
    let (Fact::Title { text: before }, Fact::Title { text }) = (last, fact) else { return false };
    let is_frame = |first: char| ('⠁'..='⣿').contains(&first);
    before.strip_prefix(is_frame).is_some_and(|rest| text.strip_prefix(is_frame) == Some(rest))
}
