//! What the agent in a terminal is doing.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::QuestionId;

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
    /// How its latest turn ended. Null during a turn, and before the first.
    #[serde(default)]
    pub outcome: Option<Outcome>,
    /// Why that turn did not complete.
    #[serde(default)]
    pub reason: Option<String>,
    /// The shells, subagents and workflows that it has left running.
    #[serde(default)]
    pub background: Vec<BackgroundTask>,
    /// It is back at its input box, but its turn goes on: background work will wake it. It takes a
    /// prompt meanwhile.
    #[serde(default)]
    pub awaits_background: bool,
}

/// Work that an agent has started, and that goes on while the agent is at its input box.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BackgroundTask {
    /// The agent's own id for it.
    pub id: String,
    /// The agent's own word for it, such as `shell`, `subagent` or `workflow`.
    pub kind: Option<String>,
    pub description: Option<String>,
}

impl BackgroundTask {
    /// The tasks in a few words, such as `Watcher, Audit prices`.
    pub fn list(tasks: &[Self]) -> String {
        let names = tasks.iter().map(|task| {
            task.description.as_deref().or(task.kind.as_deref()).unwrap_or(task.id.as_str())
        });
        names.collect::<Vec<_>>().join(", ")
    }
}

impl Agent {
    /// How its latest turn ended, if it is idle after a turn that did not complete.
    pub fn failure(&self) -> Option<Outcome> {
        self.outcome.filter(|outcome| *outcome != Outcome::Completed && self.status == Status::Idle)
    }

    /// Such as `needs input · approval 3/7`, `rate-limited` or `waiting · 1 in background`.
    pub fn doing(&self) -> String {
        let mut words = match self.failure() {
            Some(outcome) => outcome.name(),
            None if self.awaits_background => "waiting",
            None => self.status.words(),
        }
        .to_owned();
        words
            .extend(self.question.as_ref().map(|question| format!(" · {}", question.kind.words())));
        words.extend(self.progress.map(|Progress { done, total }| format!(" {done}/{total}")));
        if !self.background.is_empty() && self.question.is_none() {
            words += &format!(" · {} in background", self.background.len());
        }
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

    /// The words that follow a terminal's name in a notification, as in `review was interrupted`.
    pub fn as_news(self) -> &'static str {
        match self {
            Self::Completed => "finished",
            Self::Interrupted => "was interrupted",
            Self::Failed => "failed",
            Self::RateLimited => "failed on a rate limit",
            Self::Died => "died",
            Self::Unconfirmed => "has no result",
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
    /// Stays the same while this question stands, and is never used for another in any terminal.
    pub id: QuestionId,
    pub kind: QuestionKind,
    /// A summary, which ends in `…` if it is cut.
    pub text: Option<String>,
    pub options: Vec<Choice>,
    /// What the agent itself reports that it is asking for, whole. There are several if it has
    /// queued its dialogs, and then this question is about one of them. Only a session's result and
    /// the inbox have this field: lists and events leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<AgentRequest>,
}

impl Question {
    /// The option with which the question is answered in one's own words.
    pub fn text_option(&self) -> Option<&Choice> {
        self.options.iter().find(|option| option.takes_text)
    }
}

/// A command, an edit or anything else that an agent asks leave for, exactly as it reported it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AgentRequest {
    /// The name of the agent's tool.
    pub tool: Option<String>,
    /// The tool's other arguments, each as `name: value`.
    pub details: Vec<String>,
    pub format: RequestFormat,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RequestFormat {
    Command,
    /// Lines that start with `+` are added, and lines that start with `-` are removed.
    Diff,
    /// All that a file will hold.
    Content,
    Text,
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
    /// It stands for an answer in one's own words, so it needs a text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_text: bool,
}

impl Choice {
    /// An option for each label, numbered from 1.
    pub fn numbered(labels: impl IntoIterator<Item = String>) -> Vec<Self> {
        (1..).zip(labels).map(|(index, label)| Self { index, label, takes_text: false }).collect()
    }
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
