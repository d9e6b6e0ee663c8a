//! `ttypool config`.

mod workbench;

use std::path::PathBuf;

use serde_json::{Map, json};
use ttypool_config::{Config, Key, Places, Value};
use ttypool_protocol::session::Template;
use ttypool_protocol::{Error, Result};
use ttypool_workbench::settings::Settings;

use crate::output::{Outcome, Output, lines};
use crate::table::Table;

/// Read and change the settings in config.toml
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool config set history.max_size_mb 64")]
pub enum Command {
    /// Print where the config, the state and the log are
    #[command(after_help = "Example:\n  ttypool config paths")]
    Paths,
    /// Print every setting in force, as TOML
    #[command(after_help = "Example:\n  ttypool config show")]
    Show,
    /// Check a config file, and name the line and key of a mistake
    #[command(after_help = "Example:\n  ttypool config validate")]
    Validate {
        /// The config file [default: the pool's own]
        file: Option<PathBuf>,
    },
    /// Print one setting
    #[command(after_help = "Example:\n  ttypool config get terminal.cols")]
    Get {
        /// A key that `config show` lists, such as terminal.cols
        key: String,
    },
    /// Change one setting, and keep the rest of the file as it is
    #[command(after_help = "Example:\n  ttypool config set terminal.shell /bin/zsh")]
    Set {
        /// A key that `config show` lists, such as terminal.cols
        key: String,
        /// The new value, which needs no quotes
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Take one setting out of the file, so that its default holds
    #[command(after_help = "Example:\n  ttypool config unset terminal.shell")]
    Unset {
        /// A key that `config show` lists, such as terminal.cols
        key: String,
    },
    /// List the bundled looks and keys for the workbench, or apply one
    ///
    /// A profile replaces [workbench] and nothing else. The old file is kept as config.toml.N.bak.
    #[command(after_help = "Examples:\n  ttypool config profile\n  ttypool config profile candy")]
    Profile {
        /// The profile to apply
        #[arg(value_name = "NAME", num_args = 0..=2)]
        words: Vec<String>,
    },
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let places = Places::from_env()?;
        let path = &places.config;
        let key = match self {
            Self::Paths => return paths(&places, out),
            Self::Show => return show(&ttypool_config::load(path)?, out),
            Self::Validate { file } => return validate(file, &places, out),
            Self::Profile { words } => return workbench::profile(&words, path, out),
            Self::Get { key } if workbench::owns(&key) => return workbench::get(&key, path, out),
            Self::Set { key, value } if workbench::owns(&key) => {
                return workbench::set(&key, Some(&value), path, out);
            }
            Self::Unset { key } if workbench::owns(&key) => {
                return workbench::set(&key, None, path, out);
            }
            Self::Get { key } => find(&key)?,
            Self::Set { key, value } => {
                let key = find(&key)?;
                ttypool_config::set(path, key, &value)?;
                if key.name.starts_with("api.") || key.name.starts_with("remote.") {
                    out.note("`ttypool daemon restart` applies this; terminals keep running");
                }
                key
            }
            Self::Unset { key } => {
                find(&key).and_then(|key| ttypool_config::unset(path, key.name).map(|()| key))?
            }
        };
        if key.name.starts_with("sessions.") {
            // A daemon that is not running reads the file when it starts.
            let _ = ttypool_client::Client::from_env()?
                .call_if_running(ttypool_protocol::ops::ReadConfig {});
        }
        let value = (key.get)(&ttypool_config::load(path)?);
        let fields = json!({"key": key.name, "value": serde_json::Value::from(value.clone())});
        out.result("config_value", fields, || match value {
            Value::Integer(number) => format!("{number}\n"),
            Value::Boolean(is_on) => format!("{is_on}\n"),
            Value::Text(text) => lines([text]),
        })
    }
}

fn find(name: &str) -> Result<&'static Key> {
    ttypool_config::find_key(name).map_err(|cause| {
        Error::usage(format!("{name}: {cause}")).hint("`ttypool config show` lists the keys")
    })
}

fn paths(places: &Places, out: &Output) -> Outcome {
    let paths = [
        ("Config", places.config.clone()),
        ("State", places.state.clone()),
        ("History", places.terminals()),
        ("Log", places.log()),
        ("Socket", places.daemon_socket()?),
    ];
    let mut fields = Map::new();
    let mut table = Table::default();
    for (name, path) in &paths {
        fields.insert(name.to_lowercase(), path.to_string_lossy().into());
        table.field(name, path.to_string_lossy());
    }
    out.result("config_paths", fields, || table.render(out))
}

fn show(config: &Config, out: &Output) -> Outcome {
    Settings::of(config)?;
    let mut tree = json!({});
    let mut page = String::new();
    let mut section = "";
    for key in ttypool_config::keys() {
        let value = (key.get)(config);
        let (table, name) = key.name.rsplit_once('.').unwrap_or(("", key.name));
        if std::mem::replace(&mut section, table) != table {
            page += &format!("\n[{table}]\n");
        }
        page += &format!("# {}\n{name} = {}\n", key.about, value.to_toml());
        *key.name.split('.').fold(&mut tree, |node, part| &mut node[part]) = value.into();
    }
    let quoted = |text: &String| Value::Text(text.clone()).to_toml();
    for (name, server) in &config.agent.mcp_servers {
        let words: Vec<_> = server.command.iter().map(quoted).collect();
        page += &format!("\n[agent.mcp.{}]\ncommand = [{}]\n", quoted(name), words.join(", "));
        page +=
            &format!("url = {}\ntoken_env = {}\n", quoted(&server.url), quoted(&server.token_env));
        let passed: Vec<_> = server.pass_env.iter().map(quoted).collect();
        page += &format!("pass_env = [{}]\n", passed.join(", "));
        page.extend(server.env.keys().map(|name| format!("# env sets {name}\n")));
        tree["agent"]["mcp"][name] = json!(server);
    }
    workbench::show(config, &mut tree, &mut page);
    for Template { name, command, description } in &config.templates {
        let words: Vec<_> = command.iter().map(quoted).collect();
        page += &format!("\n[templates.{}]\ncommand = [{}]\n", quoted(name), words.join(", "));
        page += &format!("description = {}\n", quoted(description));
        tree["templates"][name] = json!({"command": command, "description": description});
    }
    out.result("config", json!({"config": tree}), || page)
}

fn validate(file: Option<PathBuf>, places: &Places, out: &Output) -> Outcome {
    let settings = Settings::of(&match &file {
        Some(file) => ttypool_config::load_existing(file)?,
        None => ttypool_config::load(&places.config)?,
    })?;
    settings.warnings.iter().for_each(|warning| out.note(format!("warning: {warning}")));
    let path = file.as_ref().unwrap_or(&places.config);
    let verdict = if path.exists() { "is valid" } else { "does not exist, so the defaults hold" };
    let fields =
        json!({"path": path.to_string_lossy(), "valid": true, "warnings": settings.warnings});
    out.result("config_valid", fields, || lines([format!("{} {verdict}", path.display())]))
}
