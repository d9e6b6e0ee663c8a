//! Everything that `config.toml` can set, with the defaults.

use std::time::Duration;

use ttypool_protocol::screen::Size;
use ttypool_protocol::session::Template;

use crate::agent::AgentSettings;
use crate::planning::{EpicSettings, WorktreeSettings};
use crate::remote::RemoteSettings;
use crate::workbench::Setting;

/// The settings of one `config.toml`. A key that the file lacks has its default.
#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    /// The program of a terminal that is given no command. If it is empty, the caller's `SHELL` is
    /// used.
    pub shell: String,
    /// The `[agent]` section configures the built-in agent.
    pub agent: AgentSettings,
    /// The `[remote]` section configures the page for phones.
    pub remote: RemoteSettings,
    /// The `[epics]` section limits the agents that work on epics.
    pub epics: EpicSettings,
    /// The `[worktree]` section says how worktrees are set up and checked.
    pub worktree: WorktreeSettings,
    /// A terminal's program gets this as `TERM`.
    pub term: String,
    /// A new terminal has this size, unless its caller gives another.
    pub size: Size,
    /// How long `kill` waits after SIGHUP and SIGTERM before it sends SIGKILL.
    pub kill_grace: Duration,
    /// How much compressed history each terminal keeps. Zero means no limit.
    pub history_mib: u32,
    /// How much the whole pool may store. If it is `None`, that follows from `history_mib`.
    pub pool_mib: Option<u32>,
    /// Whether terminals have the wrappers on their `PATH`, which give hooks to an agent that is
    /// started by hand.
    pub wraps_agents: bool,
    /// Whether bash, zsh and fish are made to mark where each command starts and ends.
    pub marks_shells: bool,
    /// A shell command that runs this long comes to the inbox when it ends unseen.
    pub long_command: Duration,
    /// Whether new terminals get the tmux shim, which makes an agent's teammates pool terminals.
    pub hosts_teams: bool,
    /// Whether notifications are shown on the desktop.
    pub notifies_desktop: bool,
    /// A command for `sh` that gets each notification as JSON. It is empty if there is none.
    pub notification_command: String,
    /// An agent that has been idle for this long is put to sleep. Zero means never.
    pub sleep_after: Duration,
    /// Whether an agent that a rate limit has stopped is told to go on when that ends.
    pub resumes_at_reset: bool,
    /// The `[[policy]]` tables answer agents' requests.
    pub policy: Vec<crate::policy::Rule>,
    /// The `[[on]]` tables run commands for events.
    pub event_commands: Vec<crate::EventCommand>,
    /// The `[prices]` tables come before the bundled prices.
    pub prices: Vec<crate::prices::Price>,
    /// The user's own templates come from the `[templates.NAME]` tables.
    pub templates: Vec<Template>,
    /// The `[workbench]` section is kept as it is written, for the workbench to check.
    pub workbench: Vec<Setting>,
    /// Whether the daemon serves HTTP and MCP on the loopback address.
    pub serves_api: bool,
    /// The port of that server. Zero means any port that is free.
    pub api_port: u16,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            shell: String::new(),
            agent: AgentSettings::default(),
            remote: RemoteSettings::default(),
            epics: EpicSettings::default(),
            worktree: WorktreeSettings::default(),
            term: "xterm-256color".to_owned(),
            size: Size { cols: 120, rows: 40 },
            kill_grace: Duration::from_secs(2),
            history_mib: 512,
            pool_mib: None,
            wraps_agents: true,
            marks_shells: true,
            long_command: Duration::from_secs(5),
            hosts_teams: false,
            notifies_desktop: true,
            notification_command: String::new(),
            sleep_after: Duration::ZERO,
            resumes_at_reset: false,
            policy: Vec::new(),
            event_commands: Vec::new(),
            prices: Vec::new(),
            templates: Vec::new(),
            workbench: Vec::new(),
            serves_api: false,
            api_port: 47821,
        }
    }
}

impl Config {
    /// Returns how many bytes of history each terminal keeps, or 0 if there is no limit.
    pub fn history_quota(&self) -> u64 {
        u64::from(self.history_mib) << 20
    }

    /// The default grows with each terminal's quota, since a user who raises that wants the history
    /// kept.
    pub(crate) fn pool_mib(&self) -> u32 {
        self.pool_mib.unwrap_or(match self.history_mib {
            0 => 0,
            each => each.saturating_mul(16).max(8192),
        })
    }

    /// Returns the most bytes that the whole pool may store, or `None` if there is no limit.
    pub fn pool_bound(&self) -> Option<u64> {
        Some(u64::from(self.pool_mib()) << 20).filter(|bytes| *bytes > 0)
    }
}
