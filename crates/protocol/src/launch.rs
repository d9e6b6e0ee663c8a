//! What a new keeper is told. It holds an environment, so it is never stored or logged.

use serde::{Deserialize, Serialize};

use crate::Bytes;
use crate::screen::{Colors, Size};

/// The variable that gives the programs in a terminal the path of ttypool.
pub const CLI_BIN: &str = "TTYPOOL_CLI_BIN";
/// The variable that gives them their terminal's id.
pub const TERMINAL_ID: &str = "TTYPOOL_TERMINAL_ID";
/// The variable that gives them [`Launch::token`].
pub const PANE_TOKEN: &str = "TTYPOOL_PANE_TOKEN";
/// The variable that gives them the path of their keeper's socket.
pub const KEEPER_SOCKET: &str = "TTYPOOL_KEEPER_SOCKET";
/// The variable that holds the name under which a program, as opposed to the person, asks.
pub const CALLER: &str = "TTYPOOL_CALLER";
/// The variables that tie a program to its terminal, which no daemon or other pool may inherit.
pub const TERMINAL_VARIABLES: [&str; 4] = [CALLER, KEEPER_SOCKET, PANE_TOKEN, TERMINAL_ID];
/// In a worktree, this variable has the first of the ports that are its own.
pub const PORT: &str = "TTYPOOL_PORT";
/// The usual names of the variables that hold a key for a model's provider.
pub const MODEL_KEYS: [&str; 9] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "ZAI_API_KEY",
];
/// Git sets these for its hooks and aliases, and they point it at one repository from any directory.
/// They are those of `git rev-parse --local-env-vars`, less the two that carry `-c` settings, and
/// with the one that a hook gets during a push.
pub const GIT_REPOSITORY_VARIABLES: [&str; 14] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// All that a new keeper needs to start its program.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The directory to start in.
    pub cwd: String,
    /// The size that the terminal starts with.
    pub size: Size,
    /// What the program is told when it asks for the default colours.
    pub colors: Colors,
    /// The program's environment, limits and umask.
    pub context: Context,
    /// The terminal's directory, for its history and journal.
    pub directory: Bytes,
    /// How many bytes the history may take on disk.
    pub history_quota: u64,
    /// The last journal entry that the daemon has seen, which may never have reached the disk.
    pub journal: u64,
    /// What a hook must present.
    pub token: String,
    /// The program's standard input is a pipe, and not its terminal.
    pub pipes_stdin: bool,
}

/// The keeper's one answer to a [`Launch`], which says that the program runs, or why it does not.
pub type Launched = crate::Result<()>;

/// What a process passes on to its children.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    /// Each variable's name and value. If a name comes twice, the last counts.
    pub env: Vec<(Bytes, Bytes)>,
    /// The resource limits, as `ulimit` sets them.
    pub limits: Vec<Limit>,
    /// The mask for new files' modes. With none, it is left as it is.
    pub umask: Option<u16>,
}

impl Context {
    /// Returns the value of a variable.
    pub fn var(&self, name: &str) -> Option<&Bytes> {
        self.env.iter().rfind(|(key, _)| key.0 == name.as_bytes()).map(|(_, value)| value)
    }

    /// Unsets each of these variables.
    pub fn remove_vars(&mut self, names: &[&str]) {
        self.env.retain(|(key, _)| !names.iter().any(|name| key.0 == name.as_bytes()));
    }

    /// Sets a variable, in place of any earlier value.
    pub fn set_var(&mut self, name: &str, value: impl Into<Bytes>) {
        self.env.retain(|(key, _)| key.0 != name.as_bytes());
        self.env.push((name.into(), value.into()));
    }
}

/// A resource limit. `None` is unlimited.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Limit {
    /// The resource's name.
    pub resource: String,
    /// The limit that is enforced.
    pub soft: Option<u64>,
    /// How far the process may raise that limit.
    pub hard: Option<u64>,
}
