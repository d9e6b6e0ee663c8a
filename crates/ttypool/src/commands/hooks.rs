//! `ttypool hooks`.

use serde::Serialize;
use serde_json::json;
use ttypool_config::Places;
use ttypool_integration::load_agents;
use ttypool_integration::settings::{Entries, Presence};
use ttypool_protocol::Result;
use ttypool_status::Definition;

use crate::output::{Outcome, Output, Tint, lines};
use crate::table::Table;

/// Put ttypool's hooks in an agent's own settings, for a more exact status
///
/// Claude Code, Copilot, Kilo, oh-my-pi, OpenCode and Pi get them at each launch. The hooks do
/// nothing outside a pool terminal.
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool hooks install gemini")]
pub enum Command {
    /// Add the hooks beside your own, keeping the file's comments and layout
    #[command(after_help = "Example:\n  ttypool hooks install codex")]
    Install {
        /// The agent's name or program
        agent: String,
    },
    /// Take the hooks out again
    #[command(after_help = "Example:\n  ttypool hooks uninstall codex")]
    Uninstall {
        /// The agent's name or program
        agent: String,
    },
    /// Show whether the hooks are installed, and where
    #[command(after_help = "Example:\n  ttypool hooks status")]
    Status {
        /// The agent's name or program [default: all]
        agent: Option<String>,
    },
}

#[derive(Serialize)]
struct Item<'a> {
    agent: &'a str,
    path: String,
    installed: bool,
    /// This is `None` if the file cannot be read, and then `problem` says why.
    state: Option<Presence>,
    problem: Option<String>,
    /// It gets hooks at each launch without an install.
    injected: bool,
}

fn item(agent: &Definition) -> Result<Item<'_>> {
    let entries = Entries::hooks_of(agent)?;
    let presence = entries.presence();
    Ok(Item {
        agent: &agent.name,
        path: entries.path.to_string_lossy().into_owned(),
        installed: presence == Ok(Presence::Installed),
        state: presence.as_ref().ok().copied(),
        problem: presence.err().map(|error| error.message),
        injected: agent.setup.inject.is_some(),
    })
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let (agents, problems) = load_agents(&Places::from_env()?);
        problems.iter().for_each(|problem| out.note(format!("ignored {problem}")));
        match self {
            Self::Install { agent } => change(agents.require(&agent)?, Edit::Install, out),
            Self::Uninstall { agent } => change(agents.require(&agent)?, Edit::Uninstall, out),
            Self::Status { agent: Some(agent) } => {
                let agent = agents.require(&agent)?;
                Entries::hooks_of(agent)?.presence()?;
                let item = item(agent)?;
                out.result("hooks_status", &item, || table(std::slice::from_ref(&item), out))
            }
            Self::Status { agent: None } => {
                let with_hooks = agents.all().filter(|agent| !agent.setup.install.is_empty());
                let items = with_hooks.map(item).collect::<Result<Vec<_>>>()?;
                out.result("hooks_list", json!({"items": items}), || table(&items, out))
            }
        }
    }
}

#[derive(PartialEq)]
enum Edit {
    Install,
    Uninstall,
}

fn change(agent: &Definition, edit: Edit, out: &Output) -> Outcome {
    let installs = edit == Edit::Install;
    let entries = Entries::hooks_of(agent)?;
    let change = if installs { entries.install()? } else { entries.uninstall()? };
    change.backup.iter().for_each(|copy| out.note_backup(copy));
    let changed = change.is_changed;
    let path = entries.path.to_string_lossy();
    let (kind, words) = match (installs, changed) {
        (true, true) => ("hooks_installed", "added the hooks to"),
        (true, false) => ("hooks_installed", "the hooks are already in"),
        (false, true) => ("hooks_uninstalled", "took the hooks out of"),
        (false, false) => ("hooks_uninstalled", "there are no hooks of ours in"),
    };
    let fields = json!({"agent": agent.name, "path": path, "changed": changed});
    out.result(kind, fields, || lines([format!("{words} {path}")]))?;
    if installs && changed && !agent.setup.note.is_empty() {
        out.note(&agent.setup.note);
    }
    Ok(0)
}

fn table(items: &[Item<'_>], out: &Output) -> String {
    let mut table = Table::default();
    table.heading(["AGENT", "HOOKS", "FILE"]);
    for item in items {
        let state = match item.state {
            Some(Presence::Installed) => ("installed", Tint::Green),
            Some(Presence::Outdated) => ("outdated: install again", Tint::Yellow),
            Some(Presence::NotInstalled) if item.injected => ("at each launch", Tint::Green),
            Some(_) => ("not installed", Tint::Plain),
            None => ("unreadable", Tint::Red),
        };
        let file = item.problem.as_ref().unwrap_or(&item.path);
        table.push([(item.agent, Tint::Plain), state, (file, Tint::Plain)]);
    }
    table.render(out)
}
