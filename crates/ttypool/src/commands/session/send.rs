use ttypool_client::Client;
use ttypool_protocol::ops::{MAX_PROMPT_BYTES, SendPrompt, prompt_too_large};
use ttypool_protocol::{Error, PromptId, Result};

use super::page::{Shown, exit_status, print_session};
use super::{Target, Timeout};
use crate::arguments::stdin_up_to;
use crate::output::{Outcome, Output};

/// Send one prompt. It lands once, and never in a dialog or in a person's draft
///
/// It returns when the agent has taken the prompt, or at once if it is queued behind a turn.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool session send shop 'now add a test for it' --wait --timeout 10m
  cat task.md | ttypool session send shop --stdin --id task-7
  ttypool session send shop /compact --command
  ttypool session send work 'cargo test' --wait --exit-status")]
pub struct Args {
    #[command(flatten)]
    session: Target,
    /// The prompt
    #[arg(required_unless_present = "stdin")]
    text: Option<String>,
    /// Read the prompt from standard input
    #[arg(long, conflicts_with = "text")]
    stdin: bool,
    /// A key of your own: a retry with the same key sends nothing twice
    #[arg(long, value_name = "KEY")]
    id: Option<PromptId>,
    /// Also wait for the turn's end, and print its reply
    #[arg(long)]
    wait: bool,
    /// Wait, and exit with the code of the shell's command
    #[arg(long)]
    exit_status: bool,
    /// A leading / or ! is meant as the agent's own command
    #[arg(long)]
    command: bool,
    /// If a rate limit has stopped the agent, queue the prompt until that ends
    #[arg(long)]
    when_ready: bool,
    #[command(flatten)]
    timeout: Timeout,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { session: Target { target }, id, command, .. } = self;
        let wait = self.wait || self.exit_status;
        let text = self.text.map_or_else(read_stdin, Ok)?;
        let session = client.call(SendPrompt {
            target,
            text,
            id,
            wait,
            command,
            when_ready: self.when_ready,
            timeout_ms: self.timeout.ms,
        })?;
        let code = print_session(&session, if wait { Shown::Reply } else { Shown::Nothing }, out)?;
        Ok(if self.exit_status { exit_status(&session, out) } else { code })
    }
}

fn read_stdin() -> Result<String> {
    let bytes = stdin_up_to(MAX_PROMPT_BYTES)?;
    if bytes.len() > MAX_PROMPT_BYTES {
        return Err(prompt_too_large());
    }
    String::from_utf8(bytes).map_err(|error| {
        Error::usage(format!("the prompt is not UTF-8: {error}")).hint("save it as UTF-8")
    })
}
