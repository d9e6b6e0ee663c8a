//! What the agent in a terminal is doing.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::QuestionId;
use crate::form::FormQuestion;

/// The agent in a terminal, and what it is doing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    /// The name in its agent file, such as `claude-code`.
    pub name: String,
    /// What it is doing now.
    pub status: Status,
    /// Its own words for what it is doing.
    pub text: Option<String>,
    /// What the conversation is about: the agent's own title for it, or else its first prompt.
    #[serde(default)]
    pub title: Option<String>,
    /// Its own id for the conversation.
    pub session_id: Option<String>,
    /// When `status` began.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    /// How far it says that it has come.
    pub progress: Option<Progress>,
    /// Something that it says it has made.
    pub artifact: Option<Artifact>,
    /// What it waits for someone to answer.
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
    /// The agent's own words for what it does.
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

    /// Describes the agent in a few words, such as `needs input · approval 3/7`, `rate-limited` or
    /// `waiting · 1 in background`.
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

/// What an agent is doing. A later value needs the person more urgently.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The evidence is too thin to say.
    Unknown,
    /// It is ready for a prompt.
    Idle,
    /// It has been started, and cannot take a prompt yet.
    Starting,
    /// It is working on a turn.
    Running,
    /// The agent died in the middle of a turn.
    UnresolvedStop,
    /// It waits for the answer to a question.
    NeedsInput,
}

impl Status {
    /// Returns the status as it is shown to a person.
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
    /// The agent ended the turn by itself.
    Completed,
    /// Someone stopped the turn.
    Interrupted,
    /// An error ended the turn.
    Failed,
    /// The model's provider refused to do more for now.
    RateLimited,
    /// The program ended during the turn.
    Died,
    /// Nothing shows whether the agent took the prompt, or how its turn ended.
    Unconfirmed,
}

impl Outcome {
    /// Returns the outcome as JSON spells it.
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

/// How far an agent says that it has come, in its own units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    /// How many steps are finished.
    pub done: u64,
    /// How many steps there are.
    pub total: u64,
}

/// Something that an agent says it has made, such as a pull request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Artifact {
    /// The agent's own word for it.
    pub kind: Option<String>,
    /// A title to show.
    pub label: Option<String>,
    /// Where it can be opened.
    pub url: Option<String>,
}

/// What a program waits for someone to answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// Stays the same while this question stands, and is never used for another in any terminal.
    pub id: QuestionId,
    /// What sort of answer it needs.
    pub kind: QuestionKind,
    /// A summary, which ends in `…` if it is cut.
    pub text: Option<String>,
    /// The choices of its menu. It is empty if none are known.
    pub options: Vec<Choice>,
    /// What the agent itself reports that it is asking for, whole. There are several if it has
    /// queued its dialogs, and then this question is about one of them. Only a session's result and
    /// the inbox have this field: lists and events leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<AgentRequest>,
}

impl Question {
    /// The questions of its form. It is empty if there is none, or if it may be another request's.
    pub fn form(&self) -> &[FormQuestion] {
        match &self.requests[..] {
            [only] => &only.form,
            _ => &[],
        }
    }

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
    /// The files that its arguments name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// How to read `text`.
    pub format: RequestFormat,
    /// The command, diff or content itself.
    pub text: String,
    /// The questions of a form, which one request can answer with `answers`. They are left out
    /// once a key has been typed into its dialog.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub form: Vec<FormQuestion>,
}

/// What the text of an agent's request is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RequestFormat {
    /// It is a command line to run.
    Command,
    /// Lines that start with `+` are added, and lines that start with `-` are removed.
    Diff,
    /// All that a file will hold.
    Content,
    /// It is anything else.
    Text,
}

/// What sort of answer a question needs. An earlier value is more urgent.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum QuestionKind {
    /// The agent asks for permission to do something.
    Approval,
    /// The agent asks for information.
    Question,
    /// The agent asks someone to choose.
    Decision,
    /// The program needs a password or a sign-in.
    Auth,
    /// The program waits for some other input.
    #[default]
    #[serde(other)]
    GenericInput,
}

impl QuestionKind {
    /// Returns the kind as it is shown to a person.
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

/// One option of a question's menu.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    /// Its place in the menu, from 1.
    pub index: u32,
    /// Its text in the menu.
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
    /// Where the evidence comes from.
    pub source: Source,
    /// The agent's name, if the source gives it.
    pub name: Option<String>,
    /// The agent's own id for the conversation.
    pub session_id: Option<String>,
    /// The session is a subagent's.
    pub is_subagent: bool,
    /// The status that this source gives.
    pub status: Status,
    /// When that status began.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    /// Why it has that status, such as the event that set it.
    pub reason: String,
    /// It is the one that gives the terminal its status.
    pub won: bool,
}

/// Where evidence of an agent's status comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Source {
    /// The program sent an event of the Agent Status Protocol.
    #[serde(rename = "agent-event")]
    AgentEvent,
    /// The program sent its status as OSC 7501.
    #[serde(rename = "osc-7501")]
    Osc7501,
    /// One of the agent's own hooks ran.
    #[serde(rename = "hook")]
    Hook,
    /// A rule matched the screen.
    #[serde(rename = "screen")]
    Screen,
    /// A rule matched the terminal's title.
    #[serde(rename = "title")]
    Title,
    /// The program set a progress bar with OSC 9;4.
    #[serde(rename = "progress-bar")]
    ProgressBar,
    /// The program sent a notification with OSC 9 or OSC 777.
    #[serde(rename = "notification")]
    Notification,
}

impl Source {
    /// Returns the source as JSON spells it.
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
