//! Who has typed what into a terminal, as far as its journal tells.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::Result;
use ttypool_protocol::journal::KeysSent;
use ttypool_protocol::text::Fingerprint;

/// A write of the daemon's own. Its id says which, so the journal alone tells the next daemon how
/// far this one got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Stroke {
    /// Of the prompt with this number.
    Paste(u64),
    Enter(u64),
    /// Takes our own text out of the input box.
    Clear,
    /// Any key that settles nothing, such as an arrow.
    Key,
    /// A part of an answer that must not be typed twice.
    AnswerPart(AnswerProgress),
    /// The key that settles this request's answer.
    Answer(String),
}

/// How far an answer of several writes has got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AnswerProgress {
    pub request_id: String,
    /// Of the question's text. Its id changes as an option is ticked or typed into.
    pub question: Fingerprint,
    pub step: AnswerStep,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum AnswerStep {
    /// This many of its keys have been pressed.
    Keys(usize),
    /// Its text has been typed, and Enter is still to come.
    Text,
    /// Its text has been offered to an option, which may have ignored it.
    TextAtOption,
    /// Its option has been chosen, and will now ask for the text.
    Option,
}

impl Stroke {
    pub fn write_id(&self) -> Result<String> {
        Ok(format!("{} {}", ttypool_protocol::random_id()?, serde_json::json!(self)))
    }

    pub fn of(write_id: &str) -> Option<Self> {
        serde_json::from_str(write_id.split_once(' ')?.1).ok()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Keyboard {
    /// The journal entry of the latest write that was not the daemon's own.
    pub foreign: u64,
    /// Of the latest such write, or of our own Escape.
    pub key_at: Option<Timestamp>,
    /// Of the latest write, whoever made it.
    pub written_at: Option<Timestamp>,
    /// Someone has typed, and has not pressed Enter or Ctrl-C since.
    pub is_line_open: bool,
    /// The journal entry of the latest prompt's paste, and that prompt's letters.
    pub pasted: u64,
    pub pasted_letters: Fingerprint,
    /// That paste may still be in the input box.
    pub has_leftover: bool,
    /// When the program started or, since then, a line was last submitted.
    pub entered_at: Timestamp,
    /// Counts the writes that may have answered a question.
    pub answers: u64,
    /// The latest request that has answered a question.
    pub answered_by: String,
    /// The latest answer that has been typed in part.
    pub partial_answer: Option<AnswerProgress>,
    /// Someone else has typed since that part.
    pub is_partial_answer_disturbed: bool,
    /// An agent has gone, and nothing has been entered at the shell that it left.
    pub has_agent_left: bool,
}

impl Keyboard {
    pub fn note(&mut self, write: &Write<'_>) {
        let Write { stroke, keys, entry, at, is_at_question } = *write;
        self.written_at = Some(at);
        if keys.escape || stroke.is_none() {
            self.key_at = Some(at);
        }
        let may_settle = !matches!(stroke, Some(Stroke::Key | Stroke::AnswerPart(_)));
        self.answers += u64::from(may_settle);
        self.is_partial_answer_disturbed |= may_settle;
        match stroke {
            Some(Stroke::Paste(_)) => (self.pasted, self.has_leftover) = (entry, true),
            Some(Stroke::Enter(_)) => self.submit(at),
            Some(Stroke::Clear) => self.has_leftover = false,
            Some(Stroke::Answer(request)) => self.answered_by.clone_from(request),
            Some(Stroke::AnswerPart(progress)) => {
                self.partial_answer = Some(progress.clone());
                self.is_partial_answer_disturbed = false;
            }
            Some(Stroke::Key) => {}
            None if is_at_question => {}
            None => {
                self.foreign = entry;
                self.is_line_open = !keys.interrupt && (self.is_line_open || !keys.escape);
                if keys.enter {
                    self.submit(at);
                }
            }
        }
    }

    fn submit(&mut self, at: Timestamp) {
        self.entered_at = at;
        (self.is_line_open, self.has_leftover, self.has_agent_left) = (false, false, false);
    }

    /// Nobody else has typed outside a dialog since the latest paste.
    pub fn is_ours(&self) -> bool {
        self.pasted > self.foreign
    }
}

pub struct Write<'a> {
    pub stroke: Option<&'a Stroke>,
    pub keys: KeysSent,
    pub entry: u64,
    pub at: Timestamp,
    pub is_at_question: bool,
}
