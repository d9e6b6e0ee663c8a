//! What the agent in a terminal is doing.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    pub name: String,
    pub status: Status,
    pub text: Option<String>,
    pub session_id: Option<String>,
    /// When `status` began.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    pub progress: Option<Progress>,
    pub artifact: Option<Artifact>,
    pub question: Option<Question>,
}

impl Agent {
    /// Such as `needs input · approval 3/7`.
    pub fn doing(&self) -> String {
        let mut words = self.status.words().to_owned();
        words
            .extend(self.question.as_ref().map(|question| format!(" · {}", question.kind.words())));
        words.extend(self.progress.map(|Progress { done, total }| format!(" {done}/{total}")));
        words
    }
}

/// In rising order of its claim on the person.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The evidence is too thin to say.
    Unknown,
    Idle,
    Starting,
    Running,
    /// The agent died in the middle of a turn.
    UnresolvedStop,
    NeedsInput,
}

impl Status {
    pub fn words(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Idle => "idle",
            Self::Starting => "starting",
            Self::Running => "running",
            Self::UnresolvedStop => "unresolved stop",
            Self::NeedsInput => "needs input",
        }
    }
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Completed,
    Interrupted,
    Failed,
    RateLimited,
    Died,
    /// Nothing shows whether the agent took the prompt, or how its turn ended.
    Unconfirmed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
            Self::RateLimited => "rate-limited",
            Self::Died => "died",
            Self::Unconfirmed => "unconfirmed",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Artifact {
    pub kind: Option<String>,
    pub label: Option<String>,
    pub url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// Stays the same while this question stands, and is never used for another.
    pub id: String,
    pub kind: QuestionKind,
    pub text: Option<String>,
    pub options: Vec<Choice>,
}

/// In falling order of urgency.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum QuestionKind {
    Approval,
    Question,
    Decision,
    Auth,
    #[default]
    #[serde(other)]
    GenericInput,
}

impl QuestionKind {
    pub fn words(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Question => "question",
            Self::Decision => "decision",
            Self::Auth => "sign-in",
            Self::GenericInput => "input",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    /// From 1.
    pub index: u32,
    pub label: String,
}

/// What one source says of one session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub source: Source,
    pub name: Option<String>,
    pub session_id: Option<String>,
    pub is_subagent: bool,
    pub status: Status,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    /// Why it has that status, such as the event that set it.
    pub reason: String,
    /// It is the one that gives the terminal its status.
    pub won: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Source {
    #[serde(rename = "agent-event")]
    AgentEvent,
    #[serde(rename = "osc-7501")]
    Osc7501,
    /// The agent's own hooks.
    #[serde(rename = "hook")]
    Hook,
    #[serde(rename = "screen")]
    Screen,
    #[serde(rename = "title")]
    Title,
    /// OSC 9;4.
    #[serde(rename = "progress-bar")]
    ProgressBar,
    /// OSC 9 and OSC 777.
    #[serde(rename = "notification")]
    Notification,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::AgentEvent => "agent-event",
            Self::Osc7501 => "osc-7501",
            Self::Hook => "hook",
            Self::Screen => "screen",
            Self::Title => "title",
            Self::ProgressBar => "progress-bar",
            Self::Notification => "notification",
        }
    }
}
