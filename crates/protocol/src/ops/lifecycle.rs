//! Operations that start, change, feed and end one terminal.

use serde::{Deserialize, Serialize};

use super::operation;
use crate::keeper::{Survivor, WriteOutcome};
use crate::launch::Context;
use crate::screen::Size;
use crate::terminal::{Filter, State, Tags};
use crate::{Bytes, Error};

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
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Create {
    /// Empty for the user's shell.
    pub command: Vec<String>,
    pub name: Option<String>,
    pub replace: bool,
    pub cwd: String,
    pub tags: Tags,
    pub cols: Option<u16>,
    pub rows: Option<u16>,
    pub origin: Origin,
}
operation!(Create, "terminal.create", Created);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Created {
    pub target: String,
    pub state: State,
    pub pid: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Restart {
    pub target: String,
    /// Empty for the same command again.
    pub command: Vec<String>,
    /// The directory to start in from now on.
    pub cwd: Option<String>,
    pub origin: Origin,
}
operation!(Restart, "terminal.restart", Restarted);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Restarted {
    pub target: String,
    pub state: State,
    /// Where the new run's output begins.
    pub cursor: String,
    /// Variables that an earlier start had from `--env`, and this one lacks.
    pub missing_env: Vec<String>,
}

/// The terminals named, or with no name, all that the filter selects.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub targets: Vec<String>,
    pub filter: Filter,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kill {
    pub selection: Selection,
    pub grace_ms: Option<u64>,
}
operation!(Kill, "terminal.kill", Killed);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Killed {
    #[serde(flatten)]
    pub affected: Affected,
    /// Those of `targets` that were not running, and in which nothing was signalled.
    pub already_ended: Vec<String>,
    /// Processes that outlived SIGKILL, or that this user may not signal.
    pub survivors: Vec<Survivor>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remove {
    pub selection: Selection,
}
operation!(Remove, "terminal.remove", Affected);

#[derive(Debug, Clone, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rename {
    pub target: String,
    pub name: String,
}
operation!(Rename, "terminal.rename", Labels);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tag {
    pub target: String,
    pub set: Tags,
    pub remove: Vec<String>,
}
operation!(Tag, "terminal.tag", Labels);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Labels {
    pub target: String,
    pub name: String,
    pub tags: Tags,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Resize {
    pub target: String,
    pub size: Size,
}
operation!(Resize, "terminal.resize", Resized);

#[derive(Debug, Clone, Serialize, Deserialize)]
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
operation!(SendInput, "terminal.send", InputSent);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputPart {
    Text(Bytes),
    Paste(Bytes),
    Key(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InputSent {
    pub target: String,
    pub bytes: usize,
    pub cursor: String,
    pub outcome: WriteOutcome,
}

/// Sends SIGINT to the foreground process group, whatever mode the tty is in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Interrupt {
    pub target: String,
}
operation!(Interrupt, "terminal.interrupt", ());
