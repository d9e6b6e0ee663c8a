use std::path::PathBuf;

use ttypool_client::Client;
use ttypool_protocol::ops::{Create, OpenSession};

use super::Timeout;
use super::page::{Shown, print_session};
use crate::commands::terminal::create::CreateOptions;
use crate::output::{Outcome, Output};

/// Start an agent or another program, and return when it is ready and has taken the prompt
///
/// At a question, such as whether to trust the folder, it exits 3. The prompt then stays queued.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool session open ~/shop --template codex --name 'AI: fix test' --prompt 'fix the failing test'
  ttypool session open . --template claude-code -- --model opus
  ttypool session open . -- python3")]
pub struct Args {
    /// The directory to start in
    #[arg(value_name = "DIR")]
    cwd: PathBuf,
    /// What to run; `ttypool session templates` lists them [default: your shell]
    #[arg(long, value_name = "NAME")]
    template: Option<String>,
    /// The first prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Start in that git worktree of DIR's project, which is made if need be [default: a new one]
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    worktree: Option<String>,
    #[command(flatten)]
    options: CreateOptions,
    #[command(flatten)]
    timeout: Timeout,
    /// The program and its arguments or, with a template, extra arguments
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Create { command, name, replace, cwd, tags, cols, rows, origin, endpoint } =
            self.options.request(self.command, self.cwd)?;
        let template = self.template;
        let prompt = self.prompt;
        let timeout_ms = self.timeout.ms;
        let open = OpenSession {
            cwd,
            template,
            command,
            name,
            replace,
            prompt,
            worktree: self.worktree,
            tags,
            cols,
            rows,
            endpoint,
            timeout_ms,
            origin,
        };
        print_session(&client.call(open)?, Shown::Target, out)
    }
}
