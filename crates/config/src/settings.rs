//! The settings, and the one table of their keys that feeds reading, `config` and the docs.

use std::ops::RangeInclusive;
use std::time::Duration;

use ttypool_protocol::screen::Size;
use ttypool_protocol::session::Template;

use crate::agent::{self, AgentSettings};
use crate::duration;
use crate::planning::{self, EpicSettings, WorktreeSettings};
use crate::remote::{self, RemoteSettings};
use crate::workbench::Setting;

const FORMAT: u16 = 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    /// Empty for the caller's `SHELL`.
    pub shell: String,
    pub agent: AgentSettings,
    pub remote: RemoteSettings,
    pub epics: EpicSettings,
    pub worktree: WorktreeSettings,
    pub term: String,
    pub size: Size,
    pub kill_grace: Duration,
    pub history_mib: u32,
    /// `None` for a default that suits `history_mib`.
    pub pool_mib: Option<u32>,
    pub wraps_agents: bool,
    pub marks_shells: bool,
    /// A shell command that runs this long comes to the inbox when it ends unseen.
    pub long_command: Duration,
    pub hosts_teams: bool,
    pub notifies_desktop: bool,
    /// For a shell. Empty for none.
    pub notification_command: String,
    pub templates: Vec<Template>,
    pub workbench: Vec<Setting>,
    pub serves_api: bool,
    /// 0 for any that is free.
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
            templates: Vec::new(),
            workbench: Vec::new(),
            serves_api: false,
            api_port: 47821,
        }
    }
}

impl Config {
    pub fn history_quota(&self) -> u64 {
        u64::from(self.history_mib) << 20
    }

    /// Whoever has raised or lifted each terminal's quota wants that history kept.
    fn pool_mib(&self) -> u32 {
        self.pool_mib.unwrap_or(match self.history_mib {
            0 => 0,
            each => each.saturating_mul(16).max(8192),
        })
    }

    /// The most bytes that the whole pool may store. `None` for no limit.
    pub fn pool_bound(&self) -> Option<u64> {
        Some(u64::from(self.pool_mib()) << 20).filter(|bytes| *bytes > 0)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Boolean(bool),
    Integer(i64),
    Text(String),
}

impl From<Value> for toml_edit::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::Boolean(truth) => truth.into(),
            Value::Integer(number) => number.into(),
            Value::Text(text) => text.into(),
        }
    }
}

impl From<Value> for serde_json::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::Boolean(truth) => truth.into(),
            Value::Integer(number) => number.into(),
            Value::Text(text) => text.into(),
        }
    }
}

impl Value {
    pub fn to_toml(&self) -> String {
        toml_edit::Value::from(self.clone()).to_string()
    }
}

pub struct Key {
    pub name: &'static str,
    pub about: &'static str,
    pub get: fn(&Config) -> Value,
    /// Takes the value as text, so that `"120"`, `120` and a command-line word are all alike.
    pub(crate) set: fn(&mut Config, &str) -> Result<(), String>,
}

static KEYS: [Key; 16] = [
    Key {
        name: "version",
        about: "The format of this file.",
        get: |_| Value::Integer(FORMAT.into()),
        set: |_, text| match integer(text, 1..=u16::MAX)? {
            FORMAT => Ok(()),
            newer => Err(format!("format {newer} needs a newer ttypool")),
        },
    },
    Key {
        name: "agent_teams.enabled",
        about: "Give new terminals a tmux shim, so that an agent's teammates are pool terminals.",
        get: |config| Value::Boolean(config.hosts_teams),
        set: |config, text| boolean(text).map(|hosts| config.hosts_teams = hosts),
    },
    Key {
        name: "agents.wrapper",
        about: "Put wrappers on each terminal's PATH, so that an agent typed by hand gets hooks.",
        get: |config| Value::Boolean(config.wraps_agents),
        set: |config, text| boolean(text).map(|wraps| config.wraps_agents = wraps),
    },
    Key {
        name: "api.enabled",
        about: "Serve HTTP and MCP on 127.0.0.1, from the daemon's next start.",
        get: |config| Value::Boolean(config.serves_api),
        set: |config, text| boolean(text).map(|serves| config.serves_api = serves),
    },
    Key {
        name: "api.port",
        about: "The port of that server; 0 for any that is free.",
        get: |config| Value::Integer(config.api_port.into()),
        set: |config, text| integer(text, 0..=u16::MAX).map(|port| config.api_port = port),
    },
    Key {
        name: "history.max_size_mb",
        about: "MiB of compressed history kept for each terminal; 0 for no limit.",
        get: |config| Value::Integer(config.history_mib.into()),
        set: |config, text| integer(text, 0..=u32::MAX).map(|mib| config.history_mib = mib),
    },
    Key {
        name: "history.max_pool_size_mb",
        about: "MiB kept for the whole pool, past which the oldest finished terminals go; 0 for no limit.",
        get: |config| Value::Integer(config.pool_mib().into()),
        set: |config, text| integer(text, 0..=u32::MAX).map(|mib| config.pool_mib = Some(mib)),
    },
    Key {
        name: "notifications.desktop",
        about: "Show the desktop's own notifications.",
        get: |config| Value::Boolean(config.notifies_desktop),
        set: |config, text| boolean(text).map(|notifies| config.notifies_desktop = notifies),
    },
    Key {
        name: "notifications.command",
        about: "A command for sh, which gets each notification as JSON on its standard input.",
        get: |config| Value::Text(config.notification_command.clone()),
        set: |config, text| {
            text.trim().clone_into(&mut config.notification_command);
            Ok(())
        },
    },
    Key {
        name: "notifications.long_command",
        about: "A shell command that runs this long, and ends while nobody looks, comes to the inbox.",
        get: |config| Value::Text(duration::format(config.long_command)),
        set: |config, text| duration::parse(text).map(|long| config.long_command = long),
    },
    Key {
        name: "terminal.cols",
        about: "The width of a new terminal.",
        get: |config| Value::Integer(config.size.cols.into()),
        set: |config, text| integer(text, Size::COLS).map(|cols| config.size.cols = cols),
    },
    Key {
        name: "terminal.rows",
        about: "The height of a new terminal.",
        get: |config| Value::Integer(config.size.rows.into()),
        set: |config, text| integer(text, Size::ROWS).map(|rows| config.size.rows = rows),
    },
    Key {
        name: "terminal.shell",
        about: "The program of a terminal that is given no command; empty for the caller's SHELL.",
        get: |config| Value::Text(config.shell.clone()),
        set: |config, text| word(text).map(|shell| config.shell = shell),
    },
    Key {
        name: "terminal.shell_marks",
        about: "Have bash, zsh and fish mark each command, which gives its exit code and output.",
        get: |config| Value::Boolean(config.marks_shells),
        set: |config, text| boolean(text).map(|marks| config.marks_shells = marks),
    },
    Key {
        name: "terminal.term",
        about: "The value of TERM in a terminal.",
        get: |config| Value::Text(config.term.clone()),
        set: |config, text| match word(text)? {
            term if term.is_empty() => Err("it cannot be empty".to_owned()),
            term => {
                config.term = term;
                Ok(())
            }
        },
    },
    Key {
        name: "terminal.kill_grace",
        about: "How long `kill` waits after SIGHUP and SIGTERM before it sends SIGKILL.",
        get: |config| Value::Text(duration::format(config.kill_grace)),
        set: |config, text| duration::parse(text).map(|grace| config.kill_grace = grace),
    },
];

/// Every key, with those of a section together.
pub fn keys() -> impl Iterator<Item = &'static Key> {
    KEYS.iter().chain(&agent::KEYS).chain(&remote::KEYS).chain(&planning::KEYS)
}

/// Letter case and `-` for `_` do not matter.
pub fn normalize(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

pub fn find_key(name: &str) -> Result<&'static Key, String> {
    let wanted = normalize(name);
    keys().find(|key| key.name == wanted).ok_or_else(|| {
        let likeness = |key: &&Key| {
            let is_misplaced = key.name.rsplit('.').next() == wanted.rsplit('.').next();
            if is_misplaced {
                1.0
            } else {
                strsim::normalized_damerau_levenshtein(key.name, &wanted)
            }
        };
        match keys().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(key) if likeness(&key) > 0.6 => format!("unknown key; did you mean {}?", key.name),
            _ => "unknown key".to_owned(),
        }
    })
}

pub(crate) fn integer<T>(text: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display,
{
    text.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        format!("{text:?} is not a whole number from {} to {}", range.start(), range.end())
    })
}

pub fn boolean(text: &str) -> Result<bool, String> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(format!("{text:?} is neither true nor false")),
    }
}

pub(crate) fn word(text: &str) -> Result<String, String> {
    if text.contains(char::is_control) {
        return Err(format!("{text:?} holds a control character"));
    }
    Ok(text.trim().to_owned())
}
