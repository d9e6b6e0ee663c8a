//! `ttypool doctor`.

use serde::Serialize;
use ttypool_client::Client;
use ttypool_integration::{load_agents, program, shim};
use ttypool_os::files;
use ttypool_protocol::ops::{DiskUse, Dropped, Examine, RunningAgent, Status, Stop};
use ttypool_protocol::{Code, Error, Result, VERSION};
use ttypool_status::Definition;

use crate::output::{Outcome, Output, Tint, byte_size, counted};
use crate::stop::stop_daemon;
use crate::table::Table;

const LOW_SPACE: u64 = 16 << 20;
const LARGEST_SHOWN: usize = 5;
const DROPPED_SHOWN: usize = 10;

/// Check the config, the daemon, the keepers, the agents and the disk; exit with 1 if anything is wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ttypool doctor")]
pub struct Args {
    /// First make a new registry from all that is whole, and keep the old one; terminals keep running
    #[arg(long)]
    repair: bool,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
    disk: Disk,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
    hint: Option<String>,
}

#[derive(Serialize, Default)]
struct Disk {
    /// Worktrees are left out, since they are the user's work.
    used_bytes: u64,
    free_bytes: Option<u64>,
    /// The terminals that take the most.
    largest: Vec<DiskUse>,
    /// What the pool has deleted to stay within its bound, the latest last.
    dropped: Vec<Dropped>,
}

impl Report {
    fn add(&mut self, name: &'static str, finding: Result<String>) {
        self.ok &= finding.is_ok();
        self.checks.push(match finding {
            Ok(detail) => Check { name, ok: true, detail, hint: None },
            Err(error) => Check { name, ok: false, detail: error.message, hint: Some(error.hint) },
        });
    }

    fn examine_pool(&mut self, client: &Client) -> Result<()> {
        let info = client.call(Status {})?;
        let daemon = format!("pid {}, version {}", info.pid, info.version);
        let outdated = Error::new(Code::Failed, format!("{daemon}, but this binary is {VERSION}"))
            .hint("run `ttypool daemon restart`; terminals keep running");
        self.add("daemon", if info.version == VERSION { Ok(daemon) } else { Err(outdated) });
        let examined = client.call(Examine {})?;
        let registry = counted(info.terminals, "terminal");
        self.add("registry", examined.registry_problem.map_or(Ok(registry), Err));
        if examined.terminal_problems.is_empty() {
            self.add(
                "terminals",
                Ok(format!("{} running, and every keeper answers", info.running)),
            );
        }
        examined
            .terminal_problems
            .into_iter()
            .for_each(|problem| self.add("terminals", Err(problem)));
        examined.clock_problem.into_iter().for_each(|problem| self.add("clock", Err(problem)));
        examined.agent_problems.into_iter().for_each(|problem| self.add("agents", Err(problem)));
        self.examine_agents(&client.places, &examined.agents);
        if let Some(api) = ttypool_gateway::http::examine(&client.places, info.pid).transpose() {
            self.add("api", api);
        }
        if ttypool_config::load(&client.places.config).is_ok()
            && let Some(page) =
                ttypool_gateway::phone::examine(&client.places, info.pid).transpose()
        {
            self.add("phone", page.map(|address| address.url));
        }
        self.disk.largest = examined.disk_use.into_iter().take(LARGEST_SHOWN).collect();
        self.disk.dropped = examined.dropped;
        if let Ok(config) = ttypool_config::load(&client.places.config) {
            let bound = config.pool_bound().map_or("no limit".to_owned(), byte_size);
            let used = byte_size(examined.bounded_bytes);
            self.add("history", Ok(format!("{used} of {bound} (history.max_pool_size_mb)")));
        }
        Ok(())
    }

    /// Only agents that run in the pool are asked for their version, since some take seconds.
    fn examine_agents(&mut self, places: &ttypool_config::Places, running: &[RunningAgent]) {
        let agents = load_agents(places).0;
        std::thread::scope(|scope| {
            let in_use = agents.all().filter(|agent| !agent.programs.is_empty());
            let asked = Vec::from_iter(in_use.filter_map(|agent| {
                let own = Vec::from_iter(running.iter().filter(|each| each.name == agent.name));
                (!own.is_empty()).then(|| scope.spawn(move || examine_agent(agent, &own)))
            }));
            for finding in asked.into_iter().flat_map(|thread| thread.join()) {
                self.add("agents", finding);
            }
        });
    }

    fn examine_disk(&mut self, places: &ttypool_config::Places) -> Result<String> {
        let state = &places.state;
        let worktrees = [places.worktrees(), places.agent_worktrees()];
        self.disk.used_bytes = files::disk_use_without(state, &[&worktrees[0], &worktrees[1]]);
        let free = files::free_space(state)
            .map_err(|error| Error::failed(format_args!("look at {}", state.display()), error))?;
        self.disk.free_bytes = Some(free);
        let used = byte_size(self.disk.used_bytes);
        let left = byte_size(free);
        let summary = format!("{used} used in {}, {left} free", state.display());
        if free < LOW_SPACE {
            return Err(Error::new(Code::Failed, summary)
                .hint("free some space, as with `ttypool history prune --older-than 7d`"));
        }
        Ok(summary)
    }

    fn table(&self) -> Table {
        let mut table = Table::default();
        let plain = |text| (text, Tint::Plain);
        for check in &self.checks {
            let verdict = if check.ok { ("ok", Tint::Green) } else { ("problem", Tint::Red) };
            table.push([verdict, plain(check.name), plain(check.detail.as_str())]);
            if let Some(hint) = &check.hint {
                table.push([plain(""), plain(""), (hint.as_str(), Tint::Yellow)]);
            }
        }
        for item in &self.disk.largest {
            let line = format!("{:>10}  {}", byte_size(item.bytes), item.target);
            table.push(["", "", &line].map(|text| (text, Tint::Dim)));
        }
        for Dropped { at, part, name, bytes } in self.disk.dropped.iter().rev().take(DROPPED_SHOWN)
        {
            let line = format!("{:>10}  dropped {} at {at:.0}", byte_size(*bytes), part.of(name));
            table.push(["", "", &line].map(|text| (text, Tint::Yellow)));
        }
        table
    }
}

fn examine_agent(agent: &Definition, terminals: &[&RunningAgent]) -> Result<String> {
    let (name, installed) = (&agent.name, program::version(agent));
    let mut summary = match &installed {
        Some(version) => format!("{name} {version}"),
        None => format!("{name}, whose `--version` gives no version here"),
    };
    if let Some(tested) = agent.tested.as_ref().filter(|own| installed.as_ref() != Some(own)) {
        summary += &format!(" (its rules were written for {tested})");
    }
    let unfit = terminals.iter().find_map(|own| Some((&own.target, own.unfit_rule.as_ref()?)));
    let Some((target, rule)) = unfit else { return Ok(summary) };
    let finding = format!("{summary}: its `{rule}` rule does not match in {target}");
    Err(Error::new(Code::Failed, finding)
        .hint(format!("`ttypool session report {target}` writes a redacted file for a bug report")))
}

/// Whether a login shell's start-up files put a real tmux ahead of what was first on PATH.
fn examine_teams(places: &ttypool_config::Places, wraps_agents: bool) -> Result<String> {
    let shim = shim::directory(places);
    let login = ttypool_os::login::context_with_first_on_path(Some(&shim))?;
    let directories =
        login.var("PATH").into_iter().flat_map(|path| std::env::split_paths(path.as_os_str()));
    let mut ahead = directories
        .take_while(|directory| *directory != shim)
        .map(|directory| directory.join(shim::NAME));
    let Some(real) = ahead.find(|path| files::is_executable(path)) else {
        return Ok("no other tmux comes before the shim".to_owned());
    };
    let finding = format!("a login shell puts {} before the shim", real.display());
    match wraps_agents {
        true => Ok(format!("{finding}; an agent's wrapper puts the shim first again")),
        false => {
            Err(Error::new(Code::Config, finding)
                .hint("run `ttypool config set agents.wrapper true`"))
        }
    }
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        if self.repair {
            let _no_starts = stop_daemon(&client, Stop { kill_terminals: false })?;
            out.note(ttypool_daemon::repair(&client.places)?);
        }
        let mut report = Report { ok: true, checks: Vec::new(), disk: Disk::default() };
        let config = &client.places.config;
        let source = if config.exists() { "" } else { " does not exist, so the defaults hold" };
        report.add(
            "config",
            ttypool_workbench::settings::Settings::load(config)
                .map(|_| format!("{}{source}", config.display())),
        );
        if let Err(error) = report.examine_pool(&client) {
            report.add("daemon", Err(error));
        }
        if let Some(config) = ttypool_config::load(config).ok().filter(|config| config.hosts_teams)
        {
            report.add("teams", examine_teams(&client.places, config.wraps_agents));
        }
        let disk = report.examine_disk(&client.places);
        report.add("disk", disk);
        out.result("doctor", &report, || report.table().render(out))?;
        Ok(u8::from(!report.ok))
    }
}
