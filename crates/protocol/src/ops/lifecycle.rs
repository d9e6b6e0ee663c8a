//! Operations that start, change, feed and end one terminal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::keeper::{Survivor, WriteOutcome};
use crate::launch::Context;
use crate::screen::Size;
use crate::terminal::{Filter, State, Tags};
use crate::{Bytes, EndpointId, Error, TerminalUid};

pub const MAX_INPUT_BYTES: usize = 16 << 20;

pub fn input_too_large() -> Error {
    Error::usage("the input is larger than 16 MiB")
        .hint("write it to a file for the program to read")
}

/// What a program gets from the command that starts it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub context: Context,
    /// Variables named on purpose. Only their names are stored.
    pub env: Vec<(String, Bytes)>,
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
    /// It also becomes the id.
    pub name: Option<String>,
    /// Reuse the name of a finished terminal.
    pub replace: bool,
    /// The directory to start in.
    pub cwd: String,
    /// Labels, such as `{"kind": "task"}`.
    pub tags: Tags,
    pub cols: Option<u16>,
    pub rows: Option<u16>,
    /// The machine to start it on. There, `cwd` starts from the home directory.
    pub endpoint: Option<EndpointId>,
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    pub target: String,
    /// An id that no other terminal will ever have. It can be used as a target.
    #[serde(default)]
    pub uid: TerminalUid,
    pub state: State,
    pub pid: Option<u32>,
}

impl Created {
    pub fn pinned_target(&self) -> String {
        crate::terminal::pinned(&self.target, &self.uid)
    }
}

/// Runs a terminal's command again, or another, under the same id. A running one is killed first.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Restart {
    pub target: String,
    /// Empty for the same command again.
    #[serde(default)]
    pub command: Vec<String>,
    /// The directory to start in from now on.
    pub cwd: Option<String>,
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Restarted {
    pub target: String,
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
    pub targets: Vec<String>,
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
    #[schemars(flatten)]
    pub selection: Selection,
    /// How long before SIGKILL.
    pub grace_ms: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Killed {
    #[serde(flatten)]
    pub affected: Affected,
    /// Those of `targets` that were not running, and in which nothing was signalled.
    pub already_ended: Vec<String>,
    /// Processes that outlived SIGKILL, or that this user may not signal.
    pub survivors: Vec<Survivor>,
}

/// Deletes finished terminals and their history, for good.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Remove {
    #[schemars(flatten)]
    pub selection: Selection,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Affected {
    /// The first of `targets`.
    pub target: Option<String>,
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
    pub target: String,
    pub name: String,
}

/// Sets or removes a terminal's tags.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tag {
    pub target: String,
    #[serde(default)]
    pub set: Tags,
    /// The keys of the tags to remove.
    #[serde(default)]
    pub remove: Vec<String>,
    /// Remove every tag that is not in `set`.
    #[serde(default)]
    pub replace: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Labels {
    pub target: String,
    pub name: String,
    pub tags: Tags,
}

/// Changes a running terminal's size.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resize {
    pub target: String,
    #[schemars(flatten)]
    pub size: Size,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Resized {
    pub target: String,
    #[serde(flatten)]
    pub size: Size,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SendInput {
    pub target: String,
    pub parts: Vec<InputPart>,
    pub patience_ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputPart {
    Text(Bytes),
    Paste(Bytes),
    Key(String),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InputSent {
    pub target: String,
    pub bytes: usize,
    pub cursor: String,
    pub outcome: WriteOutcome,
}

/// Passes on a part of a program's piped input, and returns once the pipe has taken it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FeedStdin {
    pub target: String,
    /// Where `bytes` start in the whole input, so that a part which is sent twice is read once.
    pub offset: u64,
    pub bytes: Bytes,
    /// The input ends after these bytes.
    pub is_end: bool,
}

/// Sends SIGINT to the foreground process group, whatever mode the tty is in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Interrupt {
    pub target: String,
}
