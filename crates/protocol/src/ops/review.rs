//! Operations on what a session's turns have changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Bytes;
use crate::review::ChangedFile;

/// Lists a session's turns, each with its prompt, its reply and the files that it changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTurns {
    /// A session's id or name.
    pub target: String,
}

/// Shows what a session has changed as a patch: in all of its turns, or in one.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct DiffSession {
    /// A session's id or name.
    pub target: String,
    /// Only the turn with this number.
    pub turn: Option<u64>,
    /// Only the latest turn.
    #[serde(default)]
    pub last: bool,
    /// Only the turns since the person last reviewed it.
    #[serde(default)]
    pub new: bool,
    /// Only the files, and how much each has changed.
    #[serde(default)]
    pub stat: bool,
    /// With the content of binary files, as `git apply` needs it.
    #[serde(default)]
    pub binary: bool,
}

/// What a session has changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SessionDiff {
    /// The session, as later requests can name it.
    pub target: String,
    /// The checkout, from whose root the paths go.
    pub root: String,
    /// The numbers of the turns that it covers.
    pub turns: Vec<u64>,
    /// The number of the session's latest turn.
    pub last_turn: u64,
    /// The number of the latest turn that has ended.
    pub last_ended_turn: u64,
    /// The files, in the order of the patch. Those that are too large for it come last.
    pub files: Vec<ChangedFile>,
    /// The paths of those that the person has marked as seen, and that have not changed since.
    pub seen: Vec<String>,
    /// The patch. Bytes that are not UTF-8 are shown as U+FFFD.
    pub text: String,
    /// The patch as base64, if `text` is not exact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub exact: Option<Bytes>,
    /// The patch was too long, and is cut.
    pub truncated: bool,
    /// What it may lack, or have of others' work.
    pub warnings: Vec<String>,
}

/// Reverses the changes of one turn, and keeps all later edits. If those clash with it, nothing changes. The agent is told with its next prompt.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct UndoTurn {
    /// A session's id or name.
    pub target: String,
    /// The turn's number. The default is the latest that changed anything, which may be an undo.
    pub turn: Option<u64>,
}

/// Notes what the person has reviewed. Only the person may.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MarkReviewed {
    /// A session's id or name.
    pub target: String,
    /// They have looked at the turns up to this number.
    pub up_to_turn: Option<u64>,
    /// Files by their paths, each with the `version` that they have seen, or none to take that back.
    pub files: Vec<(String, Option<String>)>,
}

/// Stores a comment on some lines of a file in a session's checkout, to be sent to its agent later.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddComment {
    /// A session's id or name.
    pub target: String,
    /// The file, from the checkout's root.
    pub path: String,
    /// The first line, from 1.
    pub line: usize,
    /// The last line. The default is the first.
    pub end_line: Option<usize>,
    /// What the comment says.
    pub text: String,
    /// The lines as a diff shows them, if the file may have changed since.
    #[serde(default)]
    #[schemars(skip)]
    pub quote: Option<String>,
    /// The diff shows those lines as removed, so they are not looked for in the file.
    #[serde(default)]
    #[schemars(skip)]
    pub is_removed: bool,
}

/// Lists a session's comments that have not been sent, each where its lines are now.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListComments {
    /// A session's id or name.
    pub target: String,
    /// Also those that have been sent.
    #[serde(default)]
    pub all: bool,
}

/// Deletes one of a session's comments.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoveComment {
    /// A session's id or name.
    pub target: String,
    /// The comment's id.
    pub comment: u64,
}

/// Sends a session's comments to its agent as one prompt, with the code that they quote.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SendComments {
    /// A session's id or name.
    pub target: String,
    /// Also wait for the turn's end, and give its outcome and reply.
    #[serde(default)]
    pub wait: bool,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
}
