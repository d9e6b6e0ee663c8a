//! What a new keeper is told. It holds an environment, so it is never stored or logged.

use serde::{Deserialize, Serialize};

use crate::Bytes;
use crate::screen::{Colors, Size};

/// Set in every terminal, for the programs in it.
pub const CLI_BIN: &str = "TTYPOOL_CLI_BIN";
pub const TERMINAL_ID: &str = "TTYPOOL_TERMINAL_ID";
pub const PANE_TOKEN: &str = "TTYPOOL_PANE_TOKEN";
pub const KEEPER_SOCKET: &str = "TTYPOOL_KEEPER_SOCKET";
/// The name under which a program that is not a person asks.
pub const CALLER: &str = "TTYPOOL_CALLER";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Launch {
    pub command: Vec<String>,
    pub cwd: String,
    pub size: Size,
    pub colors: Colors,
    pub context: Context,
    /// The terminal's directory, for its history and journal.
    pub directory: Bytes,
    pub history_quota: u64,
    /// The last journal entry that the daemon has seen, which may never have reached the disk.
    pub journal: u64,
    /// What a hook must present.
    pub token: String,
    /// The program's standard input is a pipe, and not its terminal.
    pub pipes_stdin: bool,
}

/// The keeper's one answer to a [`Launch`]: the program runs, or why it does not.
pub type Launched = crate::Result<()>;

/// What a process passes on to its children.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    pub env: Vec<(Bytes, Bytes)>,
    pub limits: Vec<Limit>,
    pub umask: Option<u16>,
}

impl Context {
    pub fn var(&self, name: &str) -> Option<&Bytes> {
        self.env.iter().rfind(|(key, _)| key.0 == name.as_bytes()).map(|(_, value)| value)
    }

    pub fn set_var(&mut self, name: &str, value: impl Into<Bytes>) {
        self.env.retain(|(key, _)| key.0 != name.as_bytes());
        self.env.push((name.into(), value.into()));
    }
}

/// A resource limit. `None` is unlimited.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Limit {
    pub resource: String,
    pub soft: Option<u64>,
    pub hard: Option<u64>,
}
