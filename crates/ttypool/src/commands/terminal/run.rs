use serde::Serialize;
use ttypool_client::Client;
use ttypool_protocol::ops::{Capture, Captured, Until, Wait};
use ttypool_protocol::terminal::State;

use super::{attach, capture, create, describe, piped_input};
use crate::output::{Failure, Outcome, Output, TIMED_OUT};
use crate::view::follow::{self, Stopped};

const SIGPIPE_STATUS: u8 = 141;

/// Run a command in a new terminal, show its output as it comes, and exit with its code
///
/// Ctrl-C interrupts the command. Ctrl-Q d leaves it running, and exits with 7; so does anything
/// that ends this process. With --json, the one result holds the last 200 lines.
///
/// A pipe or a file on standard input becomes the command's standard input.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool terminal run --name build --replace -- cargo build --release
  git diff | ttypool terminal run -- wc -l")]
pub struct Args {
    #[command(flatten)]
    options: create::Options,
    /// Attach to it, in place of showing its lines
    #[arg(long)]
    attach: bool,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
}

#[derive(Serialize)]
struct RunResult {
    state: State,
    exit_code: Option<i32>,
    signal: Option<i32>,
    text: String,
    #[serde(flatten)]
    captured: Captured,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let is_piped = piped_input::is_piped();
        let mut request = self.options.request(self.command)?;
        if self.attach {
            create::fit_to_window(&mut request)?;
        }
        request.origin.pipes_stdin = is_piped;
        let created = client.call(request)?;
        // Once the command has ended, the next `run --replace` may take its name.
        let target = created.pinned_target();
        if is_piped {
            piped_input::pass_on(client, out, &target)?;
        }
        if self.attach {
            return match attach::attach_to_new(client, out, &target)? {
                0 => finish(client, out, target, Some(0)),
                signalled => Ok(signalled),
            };
        }
        if out.is_json() {
            return finish(client, out, target, None);
        }
        match follow::follow(client, out, &target) {
            Ok(Stopped::Ended(item)) => {
                if item.state == State::Lost {
                    out.note(format!("{} was lost: its keeper was killed", created.target));
                }
                Ok(describe::exit_status(item.exit_code))
            }
            Ok(Stopped::StillRunning { status }) => {
                out.note(format!("{} is still running", created.target));
                Ok(status)
            }
            // 0 would say that the command has succeeded.
            Err(Failure::ClosedPipe) => Ok(SIGPIPE_STATUS),
            Err(failure) => Err(failure),
        }
    }
}

fn finish(client: &Client, out: &Output, target: String, timeout_ms: Option<u64>) -> Outcome {
    let targets = vec![target.clone()];
    let until = Until::State(State::Exited);
    let ended = client.call(Wait { targets, until, any: false, timeout_ms })?.decisive;
    if out.is_json() {
        let lines = Some(ttypool_gateway::results::DEFAULT_LINES);
        let request =
            Capture { target, lines, live: false, since: None, command: None, ansi: false };
        let (text, captured) = capture::collect(client, request)?;
        let state = ended.state;
        let exit_code = ended.exit_code;
        let signal = ended.signal;
        out.json("terminal_run", RunResult { state, exit_code, signal, text, captured })?;
    }
    Ok(if ended.done { describe::exit_status(ended.exit_code) } else { TIMED_OUT })
}
