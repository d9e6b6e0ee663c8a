//! The daemon's operations. Each has its types in a file here, and an entry in `list.rs`.
//!
//! A connection carries one operation. The daemon sends a [`Greeting`], the client an
//! [`Envelope`], and the daemon any number of notes and items, and then a reply or an error.

mod agents;
mod conversation;
mod devices;
mod endpoints;
mod lifecycle;
mod list;
mod moving;
mod operation;
mod output;
mod planning;
mod pool;
mod reports;
mod review;
mod sessions;
mod teams;
mod views;
mod waiting;
mod worktrees;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::agents::*;
pub use self::conversation::*;
pub use self::devices::*;
pub use self::endpoints::*;
pub use self::lifecycle::*;
pub use self::moving::*;
pub use self::operation::{ALL, Access, ListEntry, Operation};
pub use self::output::*;
pub use self::planning::*;
pub use self::pool::*;
pub use self::reports::*;
pub use self::review::*;
pub use self::sessions::*;
pub use self::teams::*;
pub use self::views::*;
pub use self::waiting::*;
pub use self::worktrees::*;
use crate::{Error, RequestId, TerminalUid};

/// The version of this protocol, which the daemon gives in its [`Greeting`].
pub const PROTOCOL: u32 = 1;

/// The first line that the daemon sends on each connection.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Greeting {
    /// The version of ttypool that the daemon runs.
    pub ttypool: String,
    /// The daemon's [`PROTOCOL`].
    pub protocol: u32,
    /// The id of the daemon's process.
    pub pid: u32,
}

/// A request, with who makes it and how.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Envelope<Args> {
    /// The [`Operation::NAME`] of the request.
    pub op: String,
    /// Every try of one request has the same id, so that a retry does nothing twice.
    pub request_id: RequestId,
    /// An earlier try may have been carried out already.
    #[serde(default)]
    pub is_retry: bool,
    /// Another machine's daemon has passed it on, so it goes no further.
    #[serde(default)]
    pub is_relayed: bool,
    /// The caller's `SSH_AUTH_SOCK`, which outlives the one that the daemon began with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ssh_agent: Option<String>,
    /// The client understands [`Response::Note`].
    #[serde(default)]
    pub takes_notes: bool,
    /// The uid of the pool terminal that the client runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terminal: Option<TerminalUid>,
    /// Who the client says it is.
    pub caller: Caller,
    /// The request itself.
    pub args: Args,
}

/// One line of the daemon's answer.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response<Item, Reply> {
    /// The client must know this to try again safely.
    Note(Note),
    /// The operation streams these before its reply.
    Item(Item),
    /// The operation has succeeded, and nothing follows.
    Reply(Reply),
    /// The operation has failed, and nothing follows.
    Error(Error),
}

/// What a client must know if it gets no reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// A name in the request has been looked up. This comes before the request has any effect.
    Resolved {
        /// The target as the request had it.
        given: String,
        /// What a second try must name, so that it cannot reach a later terminal of that name.
        pinned: String,
    },
    /// The request is on its way to another machine, and can no longer be taken back.
    PassedOn,
}

impl Note {
    /// Changes a request's targets so that sending it again means the same terminals.
    pub fn apply_to(&self, targets: &mut [String]) {
        let Self::Resolved { given, pinned } = self else { return };
        for target in targets {
            if target == given {
                target.clone_from(pinned);
            }
        }
    }
}

/// Whoever makes a request: the person, a pool terminal, an agent or a script.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    /// The name that is recorded with its input, its prompts and the terminals that it opens.
    pub name: String,
    /// Only the person may touch a terminal that they hold.
    pub is_person: bool,
}

impl Caller {
    /// Returns the person, whose name is `user`.
    pub fn person() -> Self {
        Self { name: "user".to_owned(), is_person: true }
    }
}

/// Converts a duration for a field that ends in `_ms`. One that is too long becomes `u64::MAX`.
pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
