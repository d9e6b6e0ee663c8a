//! The one table of keys, from which the file's reader, `ttypool config` and the docs all work.

mod agent;
mod planning;
mod remote;

use ttypool_protocol::screen::Size;

use crate::duration;
use crate::settings::Config;
use crate::value::{Value, boolean, integer, normalize, word};

const FORMAT: u16 = 1;

/// One key of `config.toml`, with the functions that read and change it in a [`Config`].
pub struct Key {
    /// The name includes the section, as in `terminal.cols`.
    pub name: &'static str,
    /// The user reads this in the reference of settings.
    pub about: &'static str,
    /// This reads the key's value from the settings.
    pub get: fn(&Config) -> Value,
    /// This takes the value as text, so that `"120"`, `120` and a command-line word are all alike.
    pub(crate) set: fn(&mut Config, &str) -> Result<(), String>,
}

static KEYS: [Key; 18] = [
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
        name: "sessions.resume_at_reset",
        about: "Tell an agent that a rate limit has stopped to go on, once the limit has ended.",
        get: |config| Value::Boolean(config.resumes_at_reset),
        set: |config, text| boolean(text).map(|resumes| config.resumes_at_reset = resumes),
    },
    Key {
        name: "sessions.sleep_after",
        about: "Put an agent to sleep once it has been idle for this long; 0 for never.",
        get: |config| Value::Text(duration::format(config.sleep_after)),
        set: |config, text| {
            let after = if boolean(text) == Ok(false) {
                Ok(Default::default())
            } else {
                duration::parse(text)
            };
            after.map(|after| config.sleep_after = after)
        },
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

/// Returns every key. The keys of one section come together.
pub fn keys() -> impl Iterator<Item = &'static Key> {
    KEYS.iter().chain(&agent::KEYS).chain(&remote::KEYS).chain(&planning::KEYS)
}

/// Finds a key by any spelling of its name. The error suggests a similar key if there is one.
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
