//! The tmux shim's one operation.

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::{Bytes, TerminalUid};

pub const MAX_BUFFER_BYTES: usize = 1 << 20;

/// One tmux command line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tmux {
    pub arguments: Vec<String>,
    /// The uid of the terminal that it runs in, which decides its team.
    pub terminal: TerminalUid,
    pub cwd: String,
    pub stdin: Bytes,
    pub origin: Origin,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TmuxOutput {
    pub stdout: Bytes,
    /// That of the command at which the line stopped.
    pub failure: Option<String>,
}
