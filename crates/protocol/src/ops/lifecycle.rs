//! Operations that start, change, feed and end one terminal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::keeper::{Survivor, WriteOutcome};
use crate::launch::Context;
use crate::screen::Size;
use crate::terminal::{Filter, State, Tags};
use crate::{Bytes, EndpointId, Error, TerminalUid};

/// The most that one [`SendInput`] may hold.
pub const MAX_INPUT_BYTES: usize = 16 << 20;

/// Returns the error for more input than [`MAX_INPUT_BYTES`].
pub fn input_too_large() -> Error {
    Error::usage("the input is larger than 16 MiB")
        .hint("write it to a file for the program to read")
}

/// What a program gets from the command that starts it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The caller's environment, limits and umask.
    pub context: Context,
    /// Variables named on purpose. Only their names are stored.
    pub env: Vec<(String, Bytes)>,
    /// The path of the caller's own ttypool.
    pub cli_bin: Option<Bytes>,
    /// The program's standard input is a pipe that [`FeedStdin`] fills, and not its terminal.
    pub pipes_stdin: bool,
}

/// Starts a command in a new terminal, and returns at once.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Create {
    /// The program and its arguments. Empty for the user's shell.
    pub command: Vec<String>,
    /// A name that is unique in the pool. Later calls can use it as `target`.
    pub name: Option<String>,
    /// Reuse the name of a finished terminal.
    pub replace: bool,
    /// The directory to start in.
    pub cwd: String,
    /// Labels, such as `{"kind": "task"}`.
    pub tags: Tags,
    /// The width in characters.
    pub cols: Option<u16>,
    /// The height in lines.
    pub rows: Option<u16>,
    /// The machine to start it on. There, `cwd` starts from the home directory.
    pub endpoint: Option<EndpointId>,
    /// The caller's environment, which the program gets.
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

/// A terminal whose program has started.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// An id that no other terminal will ever have. It can be used as a target.
    #[serde(default)]
    pub uid: TerminalUid,
    /// Whether its program still runs.
    pub state: State,
    /// The id of its program's process.
    pub pid: Option<u32>,
}

impl Created {
    /// Returns a target that means this terminal, whatever becomes of its name.
    pub fn pinned_target(&self) -> String {
        crate::terminal::pinned(&self.target, &self.uid)
    }
}

/// Runs a terminal's command again, or another, under the same id. A running one is killed first.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Restart {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The program and its arguments. With none, the same command runs again.
    #[serde(default)]
    pub command: Vec<String>,
    /// The directory to start in from now on.
    pub cwd: Option<String>,
    /// The caller's environment, which the program gets.
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

/// A terminal whose program has started again.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Restarted {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// Whether its program still runs.
    pub state: State,
    /// Where the new run's output begins.
    pub cursor: String,
    /// Variables that an earlier start had from `--env`, and this one lacks.
    pub missing_env: Vec<String>,
}

/// The terminals named, or with no name, all that the filter selects.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// Terminals' ids or names, as results gave them.
    pub targets: Vec<String>,
    /// Only the terminals that match this are selected.
    #[schemars(flatten)]
    pub filter: Filter,
}

impl Selection {
    /// Whether it neither names a terminal nor filters by anything but the machine.
    pub fn is_everything(&self) -> bool {
        let Filter { tags, state, failed, newer_ms, .. } = &self.filter;
        self.targets.is_empty()
            && tags.is_empty()
            && state.is_none()
            && !failed
            && newer_ms.is_none()
    }
}

/// Ends terminals' programs and all that they started. Their records and history stay.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Kill {
    /// The terminals to act on.
    #[schemars(flatten)]
    pub selection: Selection,
    /// How long before SIGKILL.
    pub grace_ms: Option<u64>,
}

/// What a kill has ended.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Killed {
    /// The terminals that were selected.
    #[serde(flatten)]
    pub affected: Affected,
    /// These of `targets` were not running, so nothing in them was signalled.
    pub already_ended: Vec<String>,
    /// Processes that outlived SIGKILL, or that this user may not signal.
    pub survivors: Vec<Survivor>,
}

/// Deletes finished terminals and their history, for good.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Remove {
    /// The terminals to act on.
    #[schemars(flatten)]
    pub selection: Selection,
}

/// The terminals that a request has acted on.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Affected {
    /// The first of `targets`.
    pub target: Option<String>,
    /// All of them.
    pub targets: Vec<String>,
}

impl From<Vec<String>> for Affected {
    fn from(targets: Vec<String>) -> Self {
        Self { target: targets.first().cloned(), targets }
    }
}

/// Gives a terminal another name. Its id stays.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rename {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The new name, which no other terminal may have.
    pub name: String,
}

/// Sets or removes a terminal's tags.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tag {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The tags to add or change.
    #[serde(default)]
    pub set: Tags,
    /// The keys of the tags to remove.
    #[serde(default)]
    pub remove: Vec<String>,
    /// Remove every tag that is not in `set`.
    #[serde(default)]
    pub replace: bool,
}

/// A terminal's name and tags after a change.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Labels {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// Its name, which also works as a target.
    pub name: String,
    /// All of its tags.
    pub tags: Tags,
}

/// Changes a running terminal's size.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resize {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The size from now on.
    #[schemars(flatten)]
    pub size: Size,
}

/// A terminal after a resize.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resized {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// The size that it has now.
    #[serde(flatten)]
    pub size: Size,
}

/// Types into a terminal, whatever is on its screen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SendInput {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// They are typed in this order, as one write.
    pub parts: Vec<InputPart>,
    /// Give up when the program has read nothing for this long.
    pub patience_ms: u64,
}

/// A piece of input. It is encoded for the modes that the program has set.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputPart {
    /// These bytes are sent as they are.
    Text(Bytes),
    /// These bytes are sent as a paste, which is bracketed if the program has asked for that.
    Paste(Bytes),
    /// A key is pressed. It is given by name, such as `Enter` or `Ctrl-C`.
    Key(String),
}

/// The result of typing into a terminal.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InputSent {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// How many bytes were typed.
    pub bytes: usize,
    /// Pass it as `since` to get only what is printed after this input.
    pub cursor: String,
    /// Whether all of it was typed, or why not.
    pub outcome: WriteOutcome,
}

/// Passes on a part of a program's piped input, and returns once the pipe has taken it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FeedStdin {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// Where `bytes` start in the whole input, so that a part which is sent twice is read once.
    pub offset: u64,
    /// The part, which may be empty.
    pub bytes: Bytes,
    /// The input ends after these bytes.
    pub is_end: bool,
}

/// The largest file that [`StoreFile`] takes.
pub const MAX_FILE_BYTES: usize = 20 << 20;

/// Stores a file on a terminal's machine until the terminal is removed. The reply is its path.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoreFile {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// Its name, of which only plain letters, digits and dots are kept.
    pub name: String,
    /// What it holds.
    pub bytes: crate::Bytes,
}

/// The extension, and the media subtype, for an image that starts with `bytes`, if it is of a kind that agents read.
pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("png"),
        [0xff, 0xd8, 0xff, ..] => Some("jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("webp"),
        _ => None,
    }
}

/// Sends SIGINT to the foreground process group, whatever mode the tty is in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Interrupt {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
}
