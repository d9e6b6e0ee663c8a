//! A model of the keeper: a journal, a screen, and writes that are done only if their guard holds.

use jiff::Timestamp;
use ttypool_delivery::GuardedWrite;
use ttypool_protocol::journal::{Entry, Fact, LineDiscipline};
use ttypool_protocol::keeper::{Guard, Snapshot, WriteOutcome};
use ttypool_protocol::ops::Caller;
use ttypool_protocol::screen::{Cursor, Modes, Row, ScreenState, Size};
use ttypool_protocol::shell::{Reader, Waiting};
use ttypool_protocol::text::{Mark, Position, StyledText};
use ttypool_protocol::{Code, Error};
use ttypool_screen::input::InputDecoder;

use crate::agent::{AGENT_PID, Key, Typist};
use crate::daemon::{DaemonEvent, Task};
use crate::world::World;

pub const SIZE: Size = Size { cols: 60, rows: 12 };

#[derive(Default)]
pub struct Keeper {
    pub journal: Vec<Entry>,
    pub has_ended: bool,
    pub revision: u64,
    rows: Vec<String>,
    drawn_at: Timestamp,
    /// The reply to the next write is lost.
    pub loses_reply: bool,
}

/// A write on its way from a daemon to the keeper.
pub struct KeeperWrite {
    pub write: GuardedWrite,
    pub daemon: u32,
    pub task: Task,
}

impl Keeper {
    pub fn last_entry(&self) -> u64 {
        self.journal.len() as u64
    }

    fn check(&self, guard: &Guard) -> WriteOutcome {
        let is_quiet_kind = |entry: &Entry| {
            let kind = entry.fact.kind();
            guard.quiet_kinds.iter().any(|quiet| kind.split(':').next() == Some(quiet))
        };
        let reads_so =
            |(index, text): &(u16, String)| self.rows.get(usize::from(*index)) == Some(text);
        if self.has_ended {
            WriteOutcome::Ended
        } else if self.journal[guard.since as usize..].iter().any(is_quiet_kind) {
            WriteOutcome::JournalChanged
        } else if !guard.rows.iter().all(reads_so) {
            WriteOutcome::RowsChanged
        } else {
            WriteOutcome::Complete
        }
    }
}

impl World {
    pub fn journal(&mut self, fact: Fact) {
        if !self.keeper.has_ended {
            let seq = self.keeper.last_entry() + 1;
            let at = self.time();
            self.keeper.journal.push(Entry { seq, at, merged: None, fact });
        }
    }

    pub fn journal_late_hook(&mut self, fact: Fact) {
        if let Fact::Hook { source, .. } = &fact {
            let event = source.split([':', ' ']).nth(1).unwrap_or_default();
            self.say(format_args!("That {event} hook reaches the keeper."));
        }
        self.journal(fact);
    }

    pub fn show(&mut self, mut rows: Vec<String>) {
        rows.resize(usize::from(SIZE.rows).max(rows.len()), String::new());
        self.keeper.rows = rows.iter().map(|row| row.trim_end().to_owned()).collect();
        self.keeper.revision += 1;
        self.keeper.drawn_at = self.time();
    }

    /// `None` once the program has ended.
    pub fn snapshot(&self, needs_reader: bool) -> Option<Box<Snapshot>> {
        let keeper = Some(&self.keeper).filter(|keeper| !keeper.has_ended)?;
        let row = |text: &String| Row {
            content: StyledText { text: text.clone(), runs: Vec::new() },
            ..Row::default()
        };
        let modes = Modes { bracketed_paste: true, ..Modes::default() };
        let waiting = if self.agent.is_reading() { Waiting::AmongOthers } else { Waiting::No };
        let reader = Reader { waiting, pid: AGENT_PID, is_shell: false };
        Some(Box::new(Snapshot {
            state: ScreenState {
                size: SIZE,
                cursor: Cursor::default(),
                modes,
                title: String::new(),
            },
            rows: keeper.rows.iter().map(row).collect(),
            revision: keeper.revision,
            journal: keeper.last_entry(),
            line_discipline: LineDiscipline::default(),
            last_output_at: Some(keeper.drawn_at),
            screen_start: Position::START,
            mark: Mark { position: Position::START, seen: Default::default() },
            cursor_at_line_end: true,
            is_input_empty: false,
            reader: if needs_reader { reader } else { Reader::default() },
            lines: None,
        }))
    }

    pub fn keeper_write(&mut self, KeeperWrite { write, daemon, task }: KeeperWrite) {
        self.before_write();
        let outcome = self.keeper.check(&write.guard);
        let key = Key::of(&write.bytes);
        if outcome == WriteOutcome::Complete {
            self.say(format_args!("The daemon {key} for {}.", self.name_of(&write.kind)));
            let id = write.kind.write_id(&self.keeper.last_entry().to_string());
            self.type_bytes(Some(id), &write.author, &write.bytes);
            self.send_key(key, Typist::Daemon(write.kind));
        } else {
            self.say(format_args!("The keeper refuses a write, since the terminal has changed."));
        }
        let mut reply = Ok(outcome);
        if std::mem::take(&mut self.keeper.loses_reply) {
            self.say(format_args!("The keeper's reply is lost."));
            reply = Err(Error::new(Code::Unreachable, "the keeper does not answer"));
        }
        let written = DaemonEvent::Written { task, reply, journal: self.keeper.last_entry() };
        self.tell_daemon(daemon, written);
    }

    pub fn person_presses(&mut self, key: Key) {
        if self.keeper.has_ended {
            return;
        }
        self.say(format_args!("The person {key}."));
        self.type_bytes(None, &Caller::person().name, &key.bytes());
        self.send_key(key, Typist::Person);
    }

    fn type_bytes(&mut self, id: Option<String>, author: &str, bytes: &[u8]) {
        let keys = InputDecoder::default().keys_in(bytes);
        self.journal(Fact::Write { id, author: author.to_owned(), keys });
    }
}
