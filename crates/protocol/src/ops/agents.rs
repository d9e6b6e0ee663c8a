//! Operations on what agents are doing.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Selection;
use crate::EndpointId;
use crate::agent::{Agent, Evidence, Outcome, Question};

/// Shows the evidence for an agent's status.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Explain {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// An agent's status, with all of the evidence for it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Explained {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// The agent in it, if there is one.
    pub agent: Option<Agent>,
    /// What each source says.
    pub evidence: Vec<Evidence>,
}

/// Lists what needs the person, most urgent first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    /// These terminals are marked as seen first.
    #[schemars(skip)]
    pub dismiss: Option<Selection>,
    /// The id of the item that is dismissed. If its target has another item by now, the request is
    /// refused and nothing changes.
    #[serde(default)]
    #[schemars(skip)]
    pub item_id: Option<String>,
}

impl Inbox {
    /// Dismisses the item that was on show for `target`, and no later one.
    pub fn dismissing(target: String, item_id: Option<String>) -> Self {
        Self { dismiss: Some(Selection { targets: vec![target], ..Selection::default() }), item_id }
    }
}

/// What needs the person.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InboxItems {
    /// The most urgent comes first.
    pub items: Vec<InboxItem>,
    /// The ids of endpoints that did not answer.
    #[serde(default)]
    pub unreachable: Vec<EndpointId>,
}

impl InboxItem {
    /// Returns a key that sorts the most urgent item first.
    pub fn rank(&self) -> impl Ord + use<> {
        (
            self.put_off_until.is_some(),
            std::cmp::Reverse(self.status),
            self.question.as_ref().map(|question| question.kind),
            self.since,
        )
    }
}

/// A question or a result that needs the person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InboxItem {
    /// Names this very question or result, and is never used for another.
    #[serde(default)]
    pub id: String,
    /// The terminal, epic or worktree that it is about.
    pub target: String,
    /// Why it needs the person.
    pub status: Need,
    /// What waits for an answer.
    pub question: Option<Question>,
    /// How the turn ended, if the item is about a turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// The exit code, if the item is about a shell's command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Why that turn did not complete, why the epic was given up, or how the command ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How a program has called the person, if that is what the item is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alert: Option<AlertCause>,
    /// The person has put it off, and is told of it again at this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub put_off_until: Option<Timestamp>,
    /// When it began to need the person.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    /// What it is about, if that is a project's work and no terminal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<Box<WaitingWork>>,
}

/// Work in a project that waits for the person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WaitingWork {
    /// Why it waits.
    pub cause: WorkCause,
    /// The machine that its project is on.
    pub endpoint_id: EndpointId,
    /// The root of that project.
    pub project: String,
    /// The name of its worktree, or the id of its epic.
    pub name: String,
    /// What the checks and reviewers of its pull request have said. Only the person gets this.
    pub details: String,
}

/// Why work waits for the person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WorkCause {
    /// It is done, and another epic cannot start until it lands.
    Unlanded,
    /// The tries at an epic have ended.
    Tries,
    /// A check of its pull request has failed.
    FailedCheck,
    /// Its pull request has a new review.
    Review,
}

impl WorkCause {
    /// Returns the words that follow the item's name.
    pub fn as_news(self) -> &'static str {
        match self {
            Self::Unlanded => "has not landed",
            Self::Tries => "has tries to compare",
            Self::FailedCheck => "failed a check",
            Self::Review => "has a review",
        }
    }
}

/// How a program that is no agent has called the person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AlertCause {
    /// It has rung the bell.
    Bell,
    /// It has sent a notification, with OSC 9, 99 or 777.
    Notification,
    /// It has ended, and nobody had asked it to.
    Died,
    /// It is watched for silence, and has printed nothing for that long.
    Silence,
    /// It is watched for activity, and has printed something.
    Activity,
}

impl AlertCause {
    /// Says what has happened, in words that follow a terminal's name.
    pub fn as_news(self) -> &'static str {
        match self {
            Self::Bell => "rang the bell",
            Self::Notification => "sent a notification",
            Self::Died => "has died",
            Self::Silence => "has gone silent",
            Self::Activity => "has new output",
        }
    }
}

/// Puts off a terminal's question or result. It goes to the end of the inbox, and the person is
/// told of it again later. Only the person may.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PutOff {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The item that is meant. If the terminal has another by now, the request is refused.
    pub item_id: Option<String>,
    /// How long to put it off.
    pub for_ms: u64,
}

/// Has a terminal come to the inbox whenever it goes silent, or prints something. With neither, it is no longer watched.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WatchOutput {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// What to watch for.
    #[serde(flatten)]
    pub watch: OutputWatch,
}

/// What a terminal's output is watched for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OutputWatch {
    /// Tell the person once it has printed nothing for this long, which is at least 2000.
    pub silence_ms: Option<u64>,
    /// Tell the person when it prints something that they do not see.
    pub activity: bool,
}

/// Why something is in the inbox. A later value is more urgent.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// An agent has completed a turn, a long command has succeeded, or a program has called the person.
    Idle,
    /// A turn did not complete, a `kind=task` terminal or a long command has failed, a server has died, or an epic has been given up.
    Failed,
    /// An agent died in the middle of a turn.
    UnresolvedStop,
    /// A question waits for an answer.
    NeedsInput,
}
