//! `ttypool setup`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use ttypool_config::{PRIVATE, Places};
use ttypool_integration::settings::{Entries, Presence};
use ttypool_integration::{load_agents, wrapper};
use ttypool_protocol::{Error, Result};
use ttypool_status::Definition;

use crate::output::{Outcome, Output, Tint, counted};
use crate::skills::{self, SKILLS, SkillCopy};
use crate::table::Table;

/// Give the agents on your PATH the skills, the hooks and the MCP server
///
/// It lists what it would change, and asks first. Comments and layout in the agents' files are
/// kept. A skill that you have edited, or a server of your own named ttypool, is left alone.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ttypool setup\n  ttypool setup --undo")]
pub struct Args {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Take them all out again
    #[arg(long)]
    undo: bool,
}

enum Files {
    Skill(SkillCopy),
    Entries(Entries),
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Action {
    Add,
    Remove,
    None,
    /// It is the user's own.
    Leave,
    Failed,
}

#[derive(Serialize)]
struct Step<'a> {
    /// `skill`, `hooks` or `mcp`.
    part: &'static str,
    /// The name of the skill or of the agent.
    name: &'a str,
    path: String,
    action: Action,
    problem: Option<Error>,
    #[serde(skip)]
    note: &'a str,
    #[serde(skip)]
    files: Files,
    #[serde(skip)]
    backup: Option<PathBuf>,
}

impl<'a> Step<'a> {
    fn plan(part: &'static str, name: &'a str, files: Files, undoes: bool) -> Self {
        let (path, presence) = match &files {
            Files::Skill(copy) => (&copy.directory, Ok(copy.presence())),
            Files::Entries(entries) => (&entries.path, entries.presence()),
        };
        let action = match (&presence, undoes) {
            (Err(_), _) => Action::Failed,
            (Ok(Presence::UsersOwn), _) => Action::Leave,
            (Ok(Presence::Installed), false) | (Ok(Presence::NotInstalled), true) => Action::None,
            (_, false) => Action::Add,
            (_, true) => Action::Remove,
        };
        let path = path.to_string_lossy().into_owned();
        Self { part, name, path, action, problem: presence.err(), note: "", files, backup: None }
    }

    fn changes(&self) -> bool {
        matches!(self.action, Action::Add | Action::Remove)
    }

    fn missing_directories(&self) -> Vec<PathBuf> {
        let paths = match &self.files {
            Files::Skill(copy) => vec![&copy.directory, &copy.link],
            Files::Entries(entries) => vec![&entries.path],
        };
        let parents = paths.into_iter().flat_map(|path| path.ancestors().skip(1));
        parents.filter(|parent| !parent.exists()).map(Path::to_owned).collect()
    }

    fn apply(&mut self) {
        let applied = match (&self.files, self.action) {
            (Files::Skill(copy), Action::Add) => copy.install(false).map(|()| None),
            (Files::Skill(copy), Action::Remove) => copy.uninstall().map(|()| None),
            (Files::Entries(entries), Action::Add) => entries.install().map(|change| change.backup),
            (Files::Entries(entries), Action::Remove) => {
                entries.uninstall().map(|change| change.backup)
            }
            _ => Ok(None),
        };
        match applied {
            Ok(backup) => self.backup = backup,
            Err(problem) => (self.action, self.problem) = (Action::Failed, Some(problem)),
        }
    }
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let places = Places::from_env()?;
        let (agents, problems) = load_agents(&places);
        problems.iter().for_each(|problem| out.note(format!("ignored {problem}")));
        let context = ttypool_os::limits::current_context();
        let is_installed = |agent: &&Definition| {
            agent.programs.iter().any(|program| wrapper::is_on_path(program, &context))
        };
        let found: Vec<_> = agents.all().filter(is_installed).collect();
        let concerned = if self.undo { agents.all().collect() } else { found.clone() };
        let mut steps = plan(&concerned, self.undo)?;

        let changes = steps.iter().filter(|step| step.changes()).count();
        let is_agreed = self.yes || self.undo || changes == 0 || ask(&steps, changes, out);
        if is_agreed && changes > 0 {
            apply(&mut steps, &places, self.undo)?;
        }
        let names: Vec<_> = found.iter().map(|agent| &agent.name).collect();
        let fields = json!({"applied": is_agreed, "agents": names, "items": steps});
        let was_shown = !is_agreed && io::stdin().is_terminal();
        let page = || if was_shown { String::new() } else { table(&steps, is_agreed).render(out) };
        out.result(if self.undo { "setup_undone" } else { "setup" }, fields, page)?;
        match (steps.is_empty(), self.undo) {
            (true, true) => out.note("nothing of ttypool's is installed"),
            (true, false) => out.note("no agent is on your PATH; install one, and run this again"),
            _ if !is_agreed => out.note("nothing was changed; `ttypool setup --yes` does not ask"),
            _ => {}
        }
        let mut code = 0;
        for step in &steps {
            step.backup.iter().for_each(|copy| out.note_backup(copy));
            if let Some(problem) = &step.problem {
                out.note(format!("error: {}", problem.message));
                out.note(format!("hint: {}", problem.hint));
                code = problem.code.exit_code();
            } else if is_agreed && step.action == Action::Add && !step.note.is_empty() {
                out.note(step.note);
            }
        }
        Ok(code)
    }
}

fn plan<'a>(agents: &[&'a Definition], undoes: bool) -> Result<Vec<Step<'a>>> {
    let home = skills::home()?;
    let program = own_path()?;
    let mut steps = Vec::new();
    if agents.is_empty() {
        return Ok(steps);
    }
    for skill in &SKILLS {
        steps.push(Step::plan("skill", skill.name, Files::Skill(skill.under(&home)), undoes));
    }
    for agent in agents {
        if agent.setup.inject.is_none() && !agent.setup.install.is_empty() {
            let hooks = Files::Entries(Entries::hooks_of(agent)?);
            steps.push(Step {
                note: &agent.setup.note,
                ..Step::plan("hooks", &agent.name, hooks, undoes)
            });
        }
        let server = Entries::server_of(agent, &program)?.map(Files::Entries);
        steps.extend(server.map(|server| Step::plan("mcp", &agent.name, server, undoes)));
    }
    steps.retain(|step| !undoes || step.action != Action::None);
    Ok(steps)
}

/// Returns the path of this program, and prefers a link to it on PATH. A link outlasts an upgrade,
/// and the file behind it may not.
fn own_path() -> Result<String> {
    let real = ttypool_os::process::installed_executable()
        .map_err(|error| Error::failed("find this program", error))?;
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let mut on_path =
        std::env::split_paths(&search_path).map(|directory| directory.join("ttypool"));
    let is_this =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|end| end == real);
    let path = on_path.find(is_this).unwrap_or_else(|| real.clone());
    path.into_os_string().into_string().map_err(|path| {
        Error::usage(format!("{} is not UTF-8", path.display())).hint("move ttypool elsewhere")
    })
}

fn ask(steps: &[Step<'_>], changes: usize, out: &Output) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    let _ = io::stderr().write_all(table(steps, false).render(out).as_bytes());
    out.confirm(&format!("Make {}?", counted(changes, "change")))
}

fn apply(steps: &mut [Step<'_>], places: &Places, undoes: bool) -> Result<()> {
    let record = places.setup_record();
    let recorded = std::fs::read(&record).unwrap_or_default();
    let mut made: BTreeSet<PathBuf> = serde_json::from_slice(&recorded).unwrap_or_default();
    if undoes {
        steps.iter_mut().rev().for_each(Step::apply);
        // Inner directories are removed first. One that is not empty stays.
        made.iter().rev().for_each(|directory| drop(std::fs::remove_dir(directory)));
        let _ = std::fs::remove_file(record);
        return Ok(());
    }
    made.extend(steps.iter().flat_map(Step::missing_directories));
    places.create_directories()?;
    ttypool_config::write(&record, &serde_json::to_vec(&made).unwrap_or_default(), PRIVATE)?;
    steps.iter_mut().for_each(Step::apply);
    Ok(())
}

fn table(steps: &[Step<'_>], is_done: bool) -> Table {
    let mut table = Table::default();
    for step in steps {
        let action = match step.action {
            Action::Add if is_done => ("added", Tint::Green),
            Action::Add => ("would add", Tint::Yellow),
            Action::Remove => ("removed", Tint::Green),
            Action::None => ("already there", Tint::Dim),
            Action::Leave => ("yours, left alone", Tint::Yellow),
            Action::Failed => ("failed", Tint::Red),
        };
        let plain = |text| (text, Tint::Plain);
        table.push([action, plain(step.part), plain(step.name), plain(step.path.as_str())]);
    }
    table
}
