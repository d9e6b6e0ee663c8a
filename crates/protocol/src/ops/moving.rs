//! Moving a session to another machine. [`Move`] takes the other steps, in the order of this file.
//! Until [`Leave`] the old machine has the session, and from then on the new one does.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Origin;
use crate::session::Session;
use crate::terminal::Tags;
use crate::{Bytes, EndpointId, Error};

/// The tag of a terminal whose session has left. Its value is the machine that has it now.
pub const MOVED_TO: &str = "moved-to";
/// A file crosses the link in pieces of at most this size.
pub const MOVED_PIECE_BYTES: u64 = 1 << 20;

/// Carries an idle session to another machine, with its conversation, branch and uncommitted work.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Move {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The endpoint to move it to, or `local`.
    pub to: EndpointId,
    /// The project's directory there, from the home directory. By default it is the same as here.
    pub cwd: Option<String>,
    /// Wait this long for the agent to start there.
    pub timeout_ms: Option<u64>,
    /// The caller's environment, which never leaves this machine.
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

/// A session on its new machine.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Moved {
    /// How it stands there.
    #[serde(flatten)]
    pub session: Session,
    /// The directory in which it works there.
    pub directory: String,
    /// What has stayed behind, or is not as it was.
    pub warnings: Vec<String>,
}

/// Describes a session that is to be moved, and changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DescribeMove {
    /// The session.
    pub target: String,
}

/// What the new machine needs to know of a session, apart from its files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Departure {
    /// It names this move, and is the same at each try.
    pub id: String,
    /// The machine for which it has left already.
    pub has_left_for: Option<EndpointId>,
    /// The terminal's name.
    pub name: String,
    /// The terminal's tags.
    pub tags: Tags,
    /// The person holds it.
    pub is_held: bool,
    /// The agent's name.
    pub agent: String,
    /// The agent's own id for the conversation.
    pub session_id: String,
    /// The agent's arguments, without any that may hold a key.
    pub arguments: Vec<String>,
    /// The project's directory, from the home directory.
    pub project: String,
    /// It works in a git checkout.
    pub has_checkout: bool,
    /// Its directory, from the top of that checkout.
    pub subdirectory: String,
    /// What will stay behind.
    pub warnings: Vec<String>,
}

/// Checks that a machine can take a session. The reply is the commits that it has already.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExpectMove {
    /// The new machine.
    pub endpoint: Option<EndpointId>,
    /// The session.
    pub departure: Departure,
    /// The project's directory there, if the caller has named one.
    pub cwd: Option<String>,
    /// The caller's environment, on the caller's own machine.
    pub origin: Option<Origin>,
}

/// Puts a session to sleep, and copies its files aside. The reply is their sizes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PackMove {
    /// The session.
    pub target: String,
    /// The id of the move.
    pub id: String,
    /// The new machine has these commits.
    pub known_commits: Vec<String>,
    /// The caller's environment, on the caller's own machine.
    pub origin: Option<Origin>,
}

/// Reads a piece of one of those files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReadMoved {
    /// The session.
    pub target: String,
    /// The file's number.
    pub file: usize,
    /// Where the piece begins.
    pub offset: u64,
}

/// Stores that piece on the new machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WriteMoved {
    /// The new machine.
    pub endpoint: Option<EndpointId>,
    /// The id of the move.
    pub id: String,
    /// The file's number.
    pub file: usize,
    /// Where the piece begins.
    pub offset: u64,
    /// The piece.
    pub bytes: Bytes,
}

/// Ends a session and tags it as moved, unless it has been used since it was packed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Leave {
    /// The session.
    pub target: String,
    /// The id of the move.
    pub id: String,
    /// The new machine.
    pub to: EndpointId,
}

/// Unpacks a session on the new machine, and resumes it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Arrive {
    /// The new machine.
    pub endpoint: Option<EndpointId>,
    /// The id of the move.
    pub id: String,
    /// Wait this long for the agent to start.
    pub wait_ms: Option<u64>,
    /// The caller's environment, on the caller's own machine.
    pub origin: Option<Origin>,
}

/// What the new machine has done with a session.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Arrival {
    /// It has the session.
    Arrived(Box<Moved>),
    /// It will never start the session, so the old machine may take it back.
    Refused(Error),
}
