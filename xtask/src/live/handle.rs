//! What a scenario works with.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::Value;
use ttypool_mock_model::MockModel;

use super::Setup;
use super::sandbox::Sandbox;
use crate::{Result, output};

/// How long any one wait may take. The slowest agent needs 15 s to start on an idle machine.
pub const PATIENCE: Duration = Duration::from_secs(40);

/// One agent at one size, with a model and a pool of its own.
pub struct Live<'a> {
    /// The program's name.
    pub agent: &'a str,
    pub cols: u16,
    pub rows: u16,
    pub sandbox: Sandbox,
    pub model: MockModel,
    setup: &'a Setup,
}

pub struct Outcome {
    pub code: i32,
    /// Null if the command printed nothing.
    pub json: Value,
}

impl<'a> Live<'a> {
    /// New terminals get this size, whichever command makes them.
    pub(super) fn new(setup: &'a Setup, agent: &'a str, (cols, rows): (u16, u16)) -> Result<Self> {
        let model = MockModel::start()?;
        let sandbox = Sandbox::new(setup, agent, &model.url())?;
        let live = Self { agent, cols, rows, sandbox, model, setup };
        live.succeed(&["config", "set", "terminal.cols", &live.cols.to_string()])?;
        live.succeed(&["config", "set", "terminal.rows", &live.rows.to_string()])?;
        Ok(live)
    }

    /// Runs `ttypool --json ARGS` in the project.
    pub fn ttypool(&self, args: &[&str]) -> Result<Outcome> {
        if self.setup.interrupted.load(Ordering::Relaxed) {
            return Err("interrupted".into());
        }
        let ended = self.sandbox.command("ttypool").arg("--json").args(args).output()?;
        let code = (ended.status.code())
            .ok_or_else(|| format!("ttypool {args:?} ended with {}", ended.status))?;
        let json = match ended.stdout.as_slice() {
            [] => Value::Null,
            printed => serde_json::from_slice(printed)
                .map_err(|error| format!("ttypool {args:?} did not print one object: {error}"))?,
        };
        Ok(Outcome { code, json })
    }

    /// The same, for a command that must exit with 0.
    pub fn succeed(&self, args: &[&str]) -> Result<Value> {
        match self.ttypool(args)? {
            Outcome { code: 0, json } => Ok(json),
            Outcome { code, json } => Err(format!("ttypool {args:?} exited {code}: {json}").into()),
        }
    }

    /// Waits until `item.agent.status` is `status`, and returns `item.agent`.
    pub fn wait_for_status(&self, target: &str, status: &str) -> Result<Value> {
        let deadline = Instant::now() + PATIENCE;
        let mut seen = "0".to_owned();
        loop {
            let agent = self.succeed(&["terminal", "show", target])?["item"]["agent"].take();
            if agent["status"] == status {
                return Ok(agent);
            }
            let left = time_left(deadline);
            let next = ["terminal", "events", target, "--since", &seen, "--count=1", &left];
            match &self.succeed(&next)?["seq"] {
                Value::Null => {
                    return Err(format!("{target} never became {status}: {agent}").into());
                }
                seq => seen = seq.to_string(),
            }
        }
    }

    /// Waits until a line that the terminal shows, or has shown, matches.
    pub fn wait_for_line(&self, target: &str, regex: &str) -> Result<()> {
        let timeout = format!("--timeout={}", PATIENCE.as_secs());
        self.succeed(&["terminal", "wait", target, "--match", regex, &timeout]).map(drop)
    }

    pub fn screen(&self, target: &str) -> Result<String> {
        output(self.sandbox.command("ttypool").args(["terminal", "capture", target, "--live"]))
    }
}

fn time_left(deadline: Instant) -> String {
    format!("--timeout={}ms", deadline.saturating_duration_since(Instant::now()).as_millis())
}
