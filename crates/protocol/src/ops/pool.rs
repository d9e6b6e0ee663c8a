//! Operations on the pool as a whole, and those that only look a terminal up.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Selection;
use crate::terminal::{Filter, Item, LOCAL};
use crate::{EndpointId, Error, TerminalUid};

/// Lists the terminals, running and finished.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct List {
    #[schemars(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    pub items: Vec<Item>,
    /// The ids of endpoints that did not answer.
    pub unreachable: Vec<EndpointId>,
}

/// Gives one terminal's state, exit code, command, tags and agent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Show {
    pub target: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Shown {
    pub item: Item,
}

/// Finds a running terminal's keeper, for a viewer, and marks it as seen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Locate {
    pub target: String,
    /// Only find it, running or not.
    #[serde(default)]
    pub is_peek: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Located {
    pub target: String,
    pub uid: TerminalUid,
}

impl Located {
    /// A target that means this terminal, whatever becomes of its name.
    pub fn pinned_target(&self) -> String {
        format!("{}:{}", self.far_endpoint().unwrap_or(LOCAL), self.uid)
    }

    /// `None` for a terminal of this machine.
    pub fn far_endpoint(&self) -> Option<&str> {
        self.target.split_once(':').map(|(id, _)| id).filter(|id| *id != LOCAL)
    }
}

/// Removes finished terminals. It takes a lost one only if the selection names it or its state.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prune {
    /// It is one field, so that a daemon which knows only filters refuses the request, and does not
    /// take a list of names for "all".
    pub selection: Selection,
    pub older_than_ms: Option<u64>,
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pruned {
    pub dry_run: bool,
    pub freed_bytes: u64,
    pub items: Vec<DiskUse>,
    /// Terminals that were left alone, because the person holds them.
    #[serde(default)]
    pub held: Vec<String>,
    /// Terminals that were left alone, because `restore` needs them.
    pub lost: Vec<String>,
}

/// Something that the pool has deleted to stay within its bound.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    pub at: Timestamp,
    pub part: DroppedPart,
    /// A terminal's target, or a conversation's id.
    pub name: String,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DroppedPart {
    Terminal,
    Lines,
    Journal,
    AgentLogs,
    Conversation,
}

impl DroppedPart {
    /// In words, for a [`Dropped::name`].
    pub fn of(self, name: &str) -> String {
        match self {
            Self::Terminal => format!("the terminal {name}"),
            Self::Lines => format!("the oldest lines of {name}"),
            Self::Journal => format!("the journal of {name}"),
            Self::AgentLogs => "old logs of the built-in agent".to_owned(),
            Self::Conversation => format!("the built-in agent's conversation {name}"),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DiskUse {
    pub target: String,
    pub bytes: u64,
}

/// Says which daemon answers, and how many terminals it has.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Status {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DaemonInfo {
    pub pid: u32,
    pub version: String,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started_at: Timestamp,
    pub terminals: usize,
    pub running: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stop {
    pub kill_terminals: bool,
}

/// What only the daemon can tell `doctor`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Examine {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Examined {
    pub registry_problem: Option<Error>,
    pub clock_problem: Option<Error>,
    /// Keepers that do not answer, and history that cannot be written or read.
    pub terminal_problems: Vec<Error>,
    /// Mistakes in the user's agent definitions.
    pub agent_problems: Vec<Error>,
    /// Largest first.
    pub disk_use: Vec<DiskUse>,
    /// What counts against the pool's bound.
    #[serde(default)]
    pub bounded_bytes: u64,
    /// The latest last.
    #[serde(default)]
    pub dropped: Vec<Dropped>,
}
