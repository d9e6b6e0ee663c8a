//! Operations for those who show the whole pool, such as the workbench.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{InboxItem, Need, operation};
use crate::endpoint::Endpoint;
use crate::keeper::Frame;
use crate::layout::{Change, Layout};
use crate::terminal::Item;
use crate::text::StyledText;

pub const MAX_PAGE_LINES: u64 = 5000;

/// Streams the whole pool, and then each change to it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Watch {}
operation!(Watch, "pool.watch", (), streams Overview, only_reads);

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
    pub uid: String,
    pub need: Option<Need>,
    /// Why its epic was given up.
    pub reason: Option<String>,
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub at: Timestamp,
    pub title: String,
    pub body: String,
}

/// Gives what a person must read to deal with a terminal: the dialog above its options, or the last
/// reply, or the end of its screen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gist {
    pub target: String,
}
operation!(Gist, "terminal.gist", String, only_reads);

/// Changes the layout, all or nothing, and gives it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Arrange {
    pub changes: Vec<Change>,
}
operation!(Arrange, "layout.arrange", Layout);

/// Gives the whole screen as one frame, also of a terminal that has ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastFrame {
    pub target: String,
}
operation!(LastFrame, "terminal.frame", Option<Frame>, only_reads);

/// Reads a page of a terminal's scroll: its numbered lines and then, under the numbers that follow,
/// a full-screen agent's conversation and the alternate screen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadPage {
    pub target: String,
    /// `None` for the last page.
    pub from: Option<u64>,
    pub count: u64,
}
operation!(ReadPage, "scroll.read", Page, only_reads);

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
operation!(FindLine, "scroll.find", Option<u64>, only_reads);
