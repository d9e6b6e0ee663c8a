//! What a scenario works with.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::Value;
use ttypool_mock_model::MockModel;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use super::Setup;
use super::sandbox::Sandbox;
use crate::{Result, output};

/// How long any one wait may take. The slowest agent needs 15 s to start on an idle machine.
pub const PATIENCE: Duration = Duration::from_secs(40);

/// One agent at one size, with a model and a pool of its own.
pub struct Live<'a> {
    /// The program's name.
    pub agent: &'a str,
    pub sandbox: Sandbox,
    pub model: MockModel,
    /// The check that is under way.
    pub(super) checking: Cell<&'static str>,
    pub(super) skipped: RefCell<Vec<String>>,
    pub(super) is_set_up: Cell<bool>,
    pub(super) setup: &'a Setup,
}

pub struct Outcome {
    pub(super) command: String,
    pub code: i32,
    /// Null if the command printed nothing.
    pub json: Value,
}

impl<'a> Live<'a> {
    /// New terminals get this size, whichever command makes them.
    pub(super) fn new(setup: &'a Setup, agent: &'a str, (cols, rows): (u16, u16)) -> Result<Self> {
        let model = MockModel::start()?;
        if agent == "agent" {
            model.be_strict(usize::MAX);
        }
        let sandbox = Sandbox::new(setup, agent, &model.url())?;
        let (checking, is_set_up) = (Cell::new("start"), Cell::new(false));
        let live =
            Self { agent, sandbox, model, checking, skipped: RefCell::default(), is_set_up, setup };
        live.succeed(&["config", "set", "terminal.cols", &cols.to_string()])?;
        live.succeed(&["config", "set", "terminal.rows", &rows.to_string()])?;
        Ok(live)
    }

    /// Makes another home with the same agent and model, whose login has their variables.
    pub fn second_machine(&self) -> Result<Sandbox> {
        let sandbox = Sandbox::new(self.setup, self.agent, &self.model.url())?;
        let exports = output(sandbox.command("sh").args(["-c", "unset PWD; export -p"]))?;
        std::fs::write(sandbox.root.path().join("home/.profile"), exports)?;
        Ok(sandbox)
    }

    /// Names what follows, for the report of a failure.
    pub fn check(&self, name: &'static str) {
        self.checking.set(name);
    }

    /// Says why the check does not apply to this agent.
    pub fn skip(&self, why: &str) {
        self.skipped.borrow_mut().push(format!("skipped {}: {why}", self.checking.get()));
    }

    /// Gives the agent its hooks, the skills and the MCP server.
    pub fn set_up(&self) -> Result<()> {
        self.is_set_up.set(true);
        self.succeed(&["setup", "--yes"]).map(drop)
    }

    pub fn host_teams(&self) -> Result<()> {
        self.succeed(&["config", "set", "agent_teams.enabled", "true"]).map(drop)
    }

    /// Runs `ttypool --json ARGS` in the project.
    pub fn ttypool(&self, args: &[&str]) -> Result<Outcome> {
        self.ttypool_in(&self.sandbox.project, args)
    }

    pub fn ttypool_in(&self, dir: &Path, args: &[&str]) -> Result<Outcome> {
        if self.setup.interrupted.load(Ordering::Relaxed) {
            return Err("interrupted".into());
        }
        let ended =
            self.sandbox.command("ttypool").current_dir(dir).arg("--json").args(args).output()?;
        let code = (ended.status.code())
            .ok_or_else(|| format!("ttypool {args:?} ended with {}", ended.status))?;
        let json = match ended.stdout.as_slice() {
            [] => Value::Null,
            printed => serde_json::from_slice(printed)
                .map_err(|error| format!("ttypool {args:?} did not print one object: {error}"))?,
        };
        Ok(Outcome { command: format!("`{:.80}`", args.join(" ")), code, json })
    }

    /// For a command that must exit with 0.
    pub fn succeed(&self, args: &[&str]) -> Result<Value> {
        self.ttypool(args)?.exits(0)
    }

    pub fn kill_daemon(&self) -> Result<()> {
        let pid = self.succeed(&["daemon", "status"])?["pid"].as_u64().ok_or("no daemon runs")?;
        Ok(process::signal(pid.try_into()?, Signal::KILL)?)
    }

    /// Waits until a line that the terminal shows, or has shown, matches.
    pub fn wait_for_line(&self, target: &str, regex: &str) -> Result<()> {
        let timeout = format!("--timeout={}", PATIENCE.as_secs());
        self.succeed(&["terminal", "wait", target, "--match", regex, &timeout]).map(drop)
    }

    /// For a change that no command waits for.
    pub fn until(&self, what: &str, holds: impl Fn() -> Result<bool>) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !holds()? {
            ensure!(Instant::now() < deadline, "waited in vain for {what}");
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    pub fn screen(&self, target: &str) -> Result<String> {
        output(self.sandbox.command("ttypool").args(["terminal", "capture", target, "--live"]))
    }
}
