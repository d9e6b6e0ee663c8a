//! Operations for those who show the whole pool, such as the workbench.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{InboxItem, Need};
use crate::TerminalUid;
use crate::agent::{AgentRequest, Outcome, RequestFormat};
use crate::endpoint::Endpoint;
use crate::layout::{Change, Layout};
use crate::terminal::Item;
use crate::text::{StyledText, visible};

pub const MAX_PAGE_LINES: u64 = 5000;

/// Streams the whole pool, and then each change to it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Watch {}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Overview {
    /// Targets. They go before `changed` comes.
    pub removed: Vec<String>,
    pub changed: Vec<Tile>,
    pub layout: Option<Layout>,
    #[serde(default)]
    pub endpoints: Option<Vec<Endpoint>>,
    /// This pool's epics that were given up with no terminal to stand for them.
    #[serde(default)]
    pub given_up: Option<Vec<InboxItem>>,
}

/// A terminal, with what a person wants to know of it at a glance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tile {
    /// Without `last_output_at`, which would never hold still.
    pub item: Item,
    pub uid: TerminalUid,
    pub need: Option<Need>,
    /// The id of its inbox item.
    #[serde(default)]
    pub item_id: Option<String>,
    /// How the turn ended, if its inbox item is about a turn.
    #[serde(default)]
    pub outcome: Option<Outcome>,
    /// Why that turn did not complete, or why its epic was given up.
    pub reason: Option<String>,
    /// How many requests its agent has reported for the question. A report may come just after its
    /// dialog, and then the [`Gist`] must be read again.
    #[serde(default)]
    pub request_count: usize,
    pub is_unseen: bool,
    /// When its present state or status began.
    pub since: Timestamp,
    /// Where its shell or agent is now.
    pub directory: String,
    pub project: String,
    pub branch: Option<String>,
    pub can_resume: bool,
    /// What its own daemon has told the person of its present need.
    pub notice: Option<Notice>,
    /// Its machine does not answer, so this may be out of date.
    pub is_stale: bool,
}

impl Tile {
    /// A target that means this terminal even after another has taken its name.
    pub fn lasting_target(&self) -> String {
        format!("{}:{}", self.item.endpoint_id, self.uid)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub at: Timestamp,
    pub title: String,
    pub body: String,
}

/// Gives what a person must read to deal with a terminal's inbox item: the question with the
/// agent's request, or the reason for a failure, or the reply. The whole screen is the fallback.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gist {
    pub target: String,
    /// The item that is meant. If the terminal has another by now, the request is refused.
    #[serde(default)]
    pub item_id: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GistText {
    /// All of these must be read before the question is answered.
    pub lines: Vec<GistLine>,
    /// The screen, if it may help but is not what is being approved.
    pub context: Vec<GistLine>,
}

/// One line for a person to read. It holds no control character but tabs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GistLine {
    pub role: LineRole,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineRole {
    Question,
    /// It says what the lines below it are, or what is left out.
    Note,
    Plain,
    Added,
    Removed,
    Failure,
}

impl GistLine {
    /// The lines of `text`, with its control characters spelled out so that they can hide nothing.
    pub fn split(role: LineRole, text: &str) -> Vec<Self> {
        let shown = |line: &str| line.split('\t').map(visible).collect::<Vec<_>>().join("\t");
        text.split_terminator('\n').map(|line| Self { role, text: shown(line) }).collect()
    }

    pub fn of_requests(requests: &[AgentRequest]) -> Vec<Self> {
        let mut lines = Vec::new();
        if requests.len() > 1 {
            let count = requests.len();
            let note = format!("It has {count} requests open. The question is about one of them.");
            lines.extend(Self::split(LineRole::Note, &note));
        }
        for request in requests {
            let heading: Vec<_> = request.tool.iter().chain(&request.details).cloned().collect();
            lines.extend(Self::split(LineRole::Note, &heading.join(" · ")));
            for mut line in Self::split(LineRole::Plain, &request.text) {
                if request.format == RequestFormat::Content {
                    line.text.insert(0, '+');
                }
                let is_change =
                    matches!(request.format, RequestFormat::Diff | RequestFormat::Content);
                match line.text.chars().next() {
                    Some('+') if is_change => line.role = LineRole::Added,
                    Some('-') if is_change => line.role = LineRole::Removed,
                    _ => {}
                }
                lines.push(line);
            }
        }
        lines
    }
}

/// Changes the layout, all or nothing, and gives it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Arrange {
    pub changes: Vec<Change>,
}

/// Gives the whole screen as one frame, also of a terminal that has ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastFrame {
    pub target: String,
}

/// Reads a page of a terminal's scroll: its numbered lines and then, under the numbers that follow,
/// a full-screen agent's conversation and the alternate screen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadPage {
    pub target: String,
    /// `None` for the last page.
    pub from: Option<u64>,
    pub count: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Page {
    /// The number of the first of `lines`.
    pub from: u64,
    pub lines: Vec<StyledText>,
    /// The scroll's first and last numbers.
    pub first: u64,
    pub last: u64,
    /// The first that is still on the screen.
    pub screen_from: u64,
}

/// Gives the number of the nearest line of the scroll that matches, from `from` on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FindLine {
    pub target: String,
    pub pattern: String,
    pub from: u64,
    pub backward: bool,
}
