//! One statement about one session, whichever source made it.

use jiff::SignedDuration;
use ttypool_protocol::agent::{Artifact, Choice, Outcome, Progress, QuestionKind, Source};

const MAX_TEXT_BYTES: usize = 2048;

pub struct Report {
    pub source: Source,
    /// The source's own word for it.
    pub reason: String,
    pub change: Change,
    pub name: Option<String>,
    pub session_id: Option<String>,
    pub is_subagent: bool,
    /// The process whose death ends the session.
    pub pid: Option<u32>,
    pub text: Option<String>,
    pub progress: Option<Progress>,
    pub artifact: Option<Artifact>,
    /// Of the turn that this ends.
    pub outcome: Option<Outcome>,
}

impl Report {
    pub fn new(source: Source, reason: impl Into<String>, change: Change) -> Self {
        Self {
            source,
            reason: reason.into(),
            change,
            name: None,
            session_id: None,
            is_subagent: false,
            pid: None,
            text: None,
            progress: None,
            artifact: None,
            outcome: None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Asked {
    pub kind: QuestionKind,
    pub text: Option<String>,
    pub options: Vec<Choice>,
}

#[derive(Clone, PartialEq)]
pub enum Change {
    /// Only the details are news.
    None,
    Start,
    Run,
    Ask(Asked),
    /// The turn is over, unless more is heard within this time.
    MayBeIdle(SignedDuration),
    Unknown,
    Idle,
    End,
    /// Ends every session of the source.
    EndAll,
}

/// `None` for blank text. Long text is cut and marked so, since it is stored with every event.
pub fn bounded(text: Option<String>) -> Option<String> {
    let mut text = text.filter(|text| !text.trim().is_empty())?;
    if text.len() > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES - '…'.len_utf8()));
        text.push('…');
    }
    Some(text)
}
