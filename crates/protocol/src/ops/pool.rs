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
    /// Only the terminals that match this are listed.
    #[schemars(flatten)]
    pub filter: Filter,
}

/// A list of terminals.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    /// They are sorted by id within each machine.
    pub items: Vec<Item>,
    /// The ids of endpoints that did not answer.
    pub unreachable: Vec<EndpointId>,
}

/// Gives one terminal's state, exit code, command, tags and agent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Show {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}

/// One terminal.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Shown {
    /// Its state, command, tags and agent.
    pub item: Item,
}

/// Finds a running terminal's keeper, for a viewer, and marks it as seen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Locate {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// Only find it, running or not.
    #[serde(default)]
    pub is_peek: bool,
}

/// What a viewer needs to reach a terminal's keeper.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Located {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// It names the keeper's socket.
    pub uid: TerminalUid,
}

impl Located {
    /// A target that means this terminal, whatever becomes of its name.
    pub fn pinned_target(&self) -> String {
        format!("{}:{}", self.far_endpoint().unwrap_or(LOCAL), self.uid)
    }

    /// Returns the endpoint that the terminal is on, or `None` for this machine.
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
    /// Only terminals that ended at least this long ago are removed.
    pub older_than_ms: Option<u64>,
    /// Only say what would be removed.
    pub dry_run: bool,
}

/// What a prune has removed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pruned {
    /// Nothing was removed, and the rest says what would have been.
    pub dry_run: bool,
    /// The sum of the sizes in `items`.
    pub freed_bytes: u64,
    /// The terminals that were removed.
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
    /// When it was deleted.
    pub at: Timestamp,
    /// What kind of thing it was.
    pub part: DroppedPart,
    /// A terminal's target, or a conversation's id.
    pub name: String,
    /// How much room that has freed.
    pub bytes: u64,
}

/// A kind of thing that the pool deletes to stay within its bound.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DroppedPart {
    /// A finished terminal was removed, with all of its history.
    Terminal,
    /// A terminal has lost its oldest lines.
    Lines,
    /// A finished terminal has lost its journal.
    Journal,
    /// Old logs of the built-in agent were deleted.
    AgentLogs,
    /// An old conversation of the built-in agent was deleted.
    Conversation,
}

impl DroppedPart {
    /// Describes the loss to a person. `name` is its [`Dropped::name`].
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

/// The room that one terminal takes on disk.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DiskUse {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// The size of all files in its directory.
    pub bytes: u64,
}

/// Says which daemon answers, and how many terminals it has.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Status {}

/// The daemon that has answered.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DaemonInfo {
    /// Its process id.
    pub pid: u32,
    /// The version of ttypool that it runs.
    pub version: String,
    /// When this daemon started. Its terminals may be older.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started_at: Timestamp,
    /// How many terminals it has, running or finished.
    pub terminals: usize,
    /// How many of those are running.
    pub running: usize,
}

/// Makes the daemon exit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stop {
    /// End every terminal's program first. Otherwise they keep running.
    pub kill_terminals: bool,
}

/// What only the daemon can tell `doctor`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Examine {}

/// An agent in a terminal, as `doctor` sees it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunningAgent {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// The name of the agent's file.
    pub name: String,
    /// The key in that file whose rule does not match the agent's screen.
    pub unfit_rule: Option<String>,
}

/// The problems that the daemon has found for `doctor`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Examined {
    /// The registry is damaged or cannot be read.
    pub registry_problem: Option<Error>,
    /// The clock has been set back.
    pub clock_problem: Option<Error>,
    /// Keepers that do not answer, and history that cannot be written or read.
    pub terminal_problems: Vec<Error>,
    /// Mistakes in the user's agent definitions.
    pub agent_problems: Vec<Error>,
    /// The terminals in which an agent runs.
    #[serde(default)]
    pub agents: Vec<RunningAgent>,
    /// The room that each terminal takes, largest first.
    pub disk_use: Vec<DiskUse>,
    /// What counts against the pool's bound.
    #[serde(default)]
    pub bounded_bytes: u64,
    /// What was deleted to stay within that bound, oldest first.
    #[serde(default)]
    pub dropped: Vec<Dropped>,
}
