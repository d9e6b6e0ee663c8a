//! What `session report` writes: all that a terminal's status was judged from, as lines of JSON.
//! `docs/formats.md` describes it.

mod redact;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Evidence, Source, Status};
use ttypool_protocol::journal::Entry;
use ttypool_protocol::screen::{Row, Size};

pub use self::redact::Redactor;

/// The version of the format.
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// It comes first.
    Header(Header),
    Entry(Entry),
    /// The rows that differ from the screen before, each with its number from 0.
    Screen {
        at: Timestamp,
        size: Size,
        rows: Vec<(u16, Row)>,
    },
    /// What the pool made of the lines before.
    Status {
        at: Timestamp,
        status: Option<Status>,
        evidence: Vec<Finding>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// The version of ttypool.
    pub ttypool: String,
    pub agent: Option<String>,
    pub agent_version: Option<String>,
    pub is_redacted: bool,
}

/// One source's claim, without the ids and times that [`Evidence`] has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub source: Source,
    pub status: Status,
    pub reason: String,
    pub won: bool,
}

impl From<Evidence> for Finding {
    fn from(Evidence { source, status, reason, won, .. }: Evidence) -> Self {
        Self { source, status, reason, won }
    }
}

/// The screen as of the latest [`Line::Screen`].
#[derive(Default)]
pub struct RecordedScreen(pub Vec<Row>);

impl RecordedScreen {
    /// Takes in the rows that show now, and returns those that have changed.
    pub fn changes_to(&mut self, rows: Vec<Row>) -> Vec<(u16, Row)> {
        let is_new = |(number, row): &(u16, &Row)| self.0.get(usize::from(*number)) != Some(row);
        let changed = (0..).zip(&rows).filter(is_new).map(|(number, row)| (number, row.clone()));
        let changed = changed.collect();
        self.0 = rows;
        changed
    }

    pub fn apply(&mut self, size: Size, changed: Vec<(u16, Row)>) {
        self.0.resize_with(size.rows.into(), Row::default);
        for (number, row) in changed {
            if let Some(own) = self.0.get_mut(usize::from(number)) {
                *own = row;
            }
        }
    }
}
