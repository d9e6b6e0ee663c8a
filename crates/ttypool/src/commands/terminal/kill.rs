use ttypool_client::Client;
use ttypool_protocol::ops::{Kill, Killed};

use crate::arguments::{SelectionArgs, duration_ms};
use crate::output::{Outcome, Output, lines};

/// End a terminal's program and all that it started; its record and history stay
///
/// They get SIGHUP, then SIGTERM, then SIGKILL. Any that survive are named, and the exit code is 1.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool kill server
  ttypool terminal kill --tag run=fix-login --grace 10s")]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// How long before SIGKILL [default: terminal.kill_grace in the config]
    #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
    grace: Option<u64>,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let killed =
            client.call(Kill { selection: self.selection.into(), grace_ms: self.grace })?;
        out.result("terminal_killed", &killed, || lines(&killed.affected.targets))?;
        if killed.affected.targets.is_empty() {
            out.note("no terminal matches");
        }
        if !killed.already_ended.is_empty() {
            out.note(format!(
                "already ended, so not signalled: {}",
                killed.already_ended.join(", ")
            ));
        }
        Ok(report_survivors(&killed, out))
    }
}

/// Names the processes that outlived the kill, and returns the exit code.
pub fn report_survivors(killed: &Killed, out: &Output) -> u8 {
    for survivor in &killed.survivors {
        out.note(format!("process {} ({}) survived SIGKILL", survivor.pid, survivor.name));
    }
    u8::from(!killed.survivors.is_empty())
}
