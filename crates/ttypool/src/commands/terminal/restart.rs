use ttypool_client::Client;
use ttypool_protocol::ops::Restart;

use crate::arguments::EnvArgs;
use crate::output::{Outcome, Output, lines};

/// Run a terminal's command again, or another, under the same id and after the same history
///
/// A running program is killed first. The new one gets this command's environment.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool terminal restart server --env PORT=8080
  ttypool terminal restart tests -- cargo test login")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    #[command(flatten)]
    env: EnvArgs,
    /// The program and its arguments [default: the same as before]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { target, env, command } = self;
        let restarted = client.call(Restart { target, command, cwd: None, origin: env.into() })?;
        if !restarted.missing_env.is_empty() {
            let names = restarted.missing_env.join(", ");
            out.note(format!("missing from this run: {names}; values of --env are not stored"));
        }
        out.result("terminal_restarted", &restarted, || lines([&restarted.target]))
    }
}
