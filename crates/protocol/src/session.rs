//! A terminal as someone who drives its program sees it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::{Outcome, Question, Status};
use crate::terminal::{Control, State};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    pub target: String,
    /// An id that no other terminal will ever have. It can be used as a target.
    #[serde(default)]
    pub uid: String,
    pub result: Verdict,
    pub status: Status,
    /// How the prompt's turn ended. Null until it has.
    pub outcome: Option<Outcome>,
    /// That turn's final message.
    pub reply: Option<String>,
    pub question: Option<Question>,
    /// The screen's text or, from `read`, the lines asked for.
    pub screen: String,
    /// For reading only what comes after this.
    pub cursor: String,
    /// The prompt that this result is about.
    pub prompt: Option<PromptState>,
    pub state: State,
    pub control: Control,
    /// `screen` lacks earlier lines.
    pub truncated: bool,
}

/// What the caller should do next. It gives the command its exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Done,
    /// A question or menu is on the screen.
    Question,
    /// The time-out has passed, and the session goes on.
    StillRunning,
    /// The turn did not complete, and `outcome` says why.
    Incomplete,
}

impl Verdict {
    pub const BY_URGENCY: [Self; 4] =
        [Self::Question, Self::Incomplete, Self::StillRunning, Self::Done];

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Question => 3,
            Self::StillRunning => 7,
            Self::Incomplete => 9,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PromptState {
    /// The sender's key, or one made for it.
    pub id: String,
    pub delivery: Delivery,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    /// It will be typed when the agent is ready. Do not send it again.
    Queued,
    /// It has been submitted, but nothing shows that the agent has it.
    Typed,
    Taken,
    /// It was never submitted, and never will be.
    NotSent,
}

impl Session {
    pub fn pinned_target(&self) -> String {
        crate::terminal::pinned(&self.target, &self.uid)
    }

    /// What a caller should know or do next, in words. It is empty when all went well.
    pub fn advice(&self) -> String {
        let next = match (self.result, self.outcome) {
            (Verdict::Question, _) => "a question is on the screen, and needs an answer".to_owned(),
            (Verdict::StillRunning, _) => "still running; wait again".to_owned(),
            (Verdict::Incomplete, Some(Outcome::Unconfirmed)) => {
                "nothing shows what became of the prompt; read the screen before you send it again"
                    .to_owned()
            }
            (Verdict::Incomplete, Some(outcome)) => {
                format!("the turn did not complete: {}", outcome.name())
            }
            (Verdict::Incomplete | Verdict::Done, _) => String::new(),
        };
        let prompt = match self.prompt.as_ref().map(|prompt| prompt.delivery) {
            Some(Delivery::Queued) => "the prompt is queued, and need not be sent again",
            Some(Delivery::NotSent) => "the prompt was not sent",
            _ => "",
        };
        let parts = [next.as_str(), prompt];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    }
}

/// A way to open a session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Template {
    pub name: String,
    /// Empty for the user's shell.
    pub command: Vec<String>,
    pub description: String,
}
