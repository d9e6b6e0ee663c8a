use ttypool_client::Client;
use ttypool_protocol::ops::{Until, Wait, WaitResult};
use ttypool_protocol::terminal::State;

use super::describe;
use crate::arguments::{self, duration_ms};
use crate::output::{Outcome, Output, TIMED_OUT, visible};

/// Wait until terminals end, or print a line
///
/// Exits with 0 whatever the command returned, 7 at the time-out, 4 if the terminal is removed,
/// and 1 if it ends before --match is seen.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool terminal wait tests build --timeout 30m --exit-status
  ttypool terminal wait server --match 'Listening on' --timeout 30s")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<String>,
    /// The state to wait for; `exited` also ends at `lost`
    #[arg(long, default_value = "exited", value_parser = arguments::state(), ignore_case = true)]
    state: State,
    /// Wait for a line that matches, counting those already printed
    #[arg(
        long = "match",
        value_name = "REGEX",
        allow_hyphen_values = true,
        conflicts_with = "state"
    )]
    pattern: Option<String>,
    /// Match only lines after this cursor; that of a `send` also skips echoes of its text
    #[arg(long, value_name = "CURSOR", requires = "pattern")]
    since: Option<String>,
    /// Return when one of the terminals is done
    #[arg(long)]
    any: bool,
    /// Give up after this long [default: never]
    #[arg(long, value_name = "DURATION", value_parser = duration_ms, allow_hyphen_values = true)]
    timeout: Option<u64>,
    /// Exit with the command's own code; of several, that of the first that failed
    #[arg(long)]
    exit_status: bool,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let until = match self.pattern {
            Some(pattern) => Until::Match { pattern, since: self.since },
            None => Until::State(self.state),
        };
        let request =
            Wait { targets: self.targets, until, any: self.any, timeout_ms: self.timeout };
        let waited = client.call(request)?;
        let report = |item: &WaitResult| match (&item.line, waited.items.len()) {
            (Some(line), 1) => format!("{line}\n"),
            (Some(line), _) => format!("{}:{line}\n", visible(&item.target)),
            (None, _) => {
                let (state, tint) = describe::state(item.state, item.exit_code);
                format!("{} {}\n", visible(&item.target), out.tinted(tint, &state))
            }
        };
        out.result("terminal_wait", &waited, || waited.items.iter().map(report).collect())?;
        let decisive = &waited.decisive;
        if waited.timed_out {
            out.note(format!("timed out waiting for {}", decisive.target));
            return Ok(TIMED_OUT);
        }
        let passes_on = self.exit_status && decisive.state != State::Running;
        Ok(if passes_on { describe::exit_status(decisive.exit_code) } else { 0 })
    }
}
