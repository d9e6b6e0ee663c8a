//! The tmux shim's one operation.

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::{Bytes, TerminalUid};

/// The most that a tmux paste buffer may hold.
pub const MAX_BUFFER_BYTES: usize = 1 << 20;

/// Carries out one tmux command line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tmux {
    /// The words that follow `tmux`.
    pub arguments: Vec<String>,
    /// The uid of the terminal that it runs in, which decides its team.
    pub terminal: TerminalUid,
    /// The caller's directory, from which relative paths start.
    pub cwd: String,
    /// The caller's standard input, for `load-buffer -`.
    pub stdin: Bytes,
    /// The caller's environment, which a new pane gets.
    pub origin: Origin,
}

/// What the shim prints for a command line.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TmuxOutput {
    /// The output of the commands that have run.
    pub stdout: Bytes,
    /// The error of the command at which the line stopped.
    pub failure: Option<String>,
}
