//! What the command line chooses for one run of the agent.

use std::path::PathBuf;

use ttypool_config::agent::Mode;
use ttypool_config::{Config, Places};

/// The way in which the agent takes prompts and shows its work.
pub enum Face {
    /// Runs one turn and exits, as `agent run` does.
    Run {
        /// The task for that turn.
        prompt: String,
        /// Whether the answer is streamed to standard output.
        prints_answer: bool,
    },
    /// Converses in the terminal's own scrollback, above a dock.
    Repl,
    /// Converses on the full screen.
    Tui,
}

/// The options of `ttypool agent`. Those that are given win over the settings.
pub struct Options {
    /// The directory to work in, instead of the current one.
    pub directory: Option<PathBuf>,
    /// Which agent runs: `general-purpose`, `plan` or `explore`.
    pub mode: Option<Mode>,
    /// The name of the model to ask.
    pub model: Option<String>,
    /// The saved conversation to go on with: the start of its id, or `last`.
    pub resume: Option<String>,
    /// Whether every tool runs without asking for approval.
    pub ignore_approval: bool,
    /// Whether the log's lines are shown as they are written.
    pub debug: bool,
    /// The config file to read, instead of the pool's.
    pub config: Option<PathBuf>,
    /// The command of an ACP agent that does the work. If it is empty, the built-in one does.
    pub acp_command: Vec<String>,
}

impl Options {
    pub(crate) fn read_config(&self, places: &Places) -> ttypool_protocol::Result<Config> {
        match &self.config {
            Some(path) => ttypool_config::load_existing(path),
            None => ttypool_config::load(&places.config),
        }
    }
}
