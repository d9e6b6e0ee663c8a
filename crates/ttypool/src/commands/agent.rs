//! `ttypool agent`.

use std::path::PathBuf;

use serde_json::json;
use ttypool_agent::{Face, Finished, MAX_PROMPT_BYTES, Options, workspace};
use ttypool_config::Places;
use ttypool_config::agent::Mode;
use ttypool_protocol::Error;

use crate::arguments::stdin_up_to;
use crate::output::{Outcome, Output, lines};

/// The built-in coding agent
///
/// With no command it opens the full screen, or with no terminal takes a prompt from each line of
/// standard input. It needs an API key in the environment, or `[agent]` in the config.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool agent
  ttypool agent run 'Fix the failing test'
  ttypool agent repl --agent explore -C ../shop
  ttypool agent --acp -- opencode acp")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Work in this directory
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// general-purpose, or one that cannot write: plan or explore [default: agent.default_mode]
    #[arg(short, long, alias = "mode", global = true, value_name = "NAME", value_parser = Mode::parse)]
    agent: Option<Mode>,
    /// The model, for this process only
    #[arg(short, long, global = true, value_name = "NAME")]
    model: Option<String>,
    /// Go on with a saved conversation: its id, the start of its id, or `last`
    #[arg(long, global = true, value_name = "ID")]
    resume: Option<String>,
    /// Use every tool without asking
    #[arg(short = 'I', long, global = true)]
    ignore_approval: bool,
    /// Show each line of the task's log as it is written
    #[arg(short, long, global = true)]
    debug: bool,
    /// Read `[agent]` from this file, and not from the pool's config
    #[arg(short, long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Let another agent do the work, through the Agent Client Protocol: the one after `--`, or this command line
    #[arg(long, global = true, value_name = "LINE", num_args = 0..=1, require_equals = true, default_missing_value = "", conflicts_with_all = ["agent", "model"])]
    acp: Option<String>,
    /// The ACP agent's program and arguments
    #[arg(last = true, requires = "acp", value_name = "CMD")]
    words: Vec<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Do one task, print the answer, and exit 0 only if the turn completed
    ///
    /// The answer goes to standard output, and progress to standard error.
    #[command(after_help = "\
Examples:
  ttypool agent run --agent plan 'Design a technical roadmap'
  git diff | ttypool agent run -")]
    Run {
        /// The task, or - to read it from standard input
        prompt: String,
    },
    /// Converse in the terminal's own scrollback, above a dock
    #[command(after_help = "Example:\n  ttypool agent repl --model glm-5")]
    Repl,
    /// Converse on the full screen
    #[command(after_help = "Example:\n  ttypool agent tui --resume last")]
    Tui,
    /// List the directories in which the agent has worked, the latest first
    #[command(after_help = "Example:\n  ttypool agent projects")]
    Projects,
    /// Ask the provider's server which models it has
    #[command(after_help = "Example:\n  ttypool agent models")]
    Models,
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let Self {
            command,
            directory,
            agent,
            model,
            resume,
            ignore_approval,
            debug,
            config,
            acp,
            words,
        } = self;
        let acp_command = acp.map(|line| {
            let command = shlex::split(&line)
                .map(|start| [start, words].concat())
                .filter(|all| !all.is_empty());
            command.ok_or_else(|| {
                Error::usage("--acp needs a whole command")
                    .hint("give one, as in `ttypool agent --acp -- opencode acp`")
            })
        });
        let acp_command = acp_command.transpose()?.unwrap_or_default();
        let places = Places::from_env()?;
        let options = Options {
            directory,
            mode: agent,
            model,
            resume,
            ignore_approval,
            debug,
            config,
            acp_command,
        };
        let face = match command {
            Some(Command::Models) => {
                let items = ttypool_agent::models(&options, &places)?;
                return out.result("agent_models", json!({"items": items}), || lines(&items));
            }
            Some(Command::Projects) => {
                let items = workspace::recent_projects(&places)?;
                let paths = || lines(items.iter().map(|project| &project.path));
                return out.result("agent_projects", json!({"items": items}), paths);
            }
            Some(Command::Run { prompt }) => {
                let prompt = match prompt.as_str() {
                    "-" => String::from_utf8_lossy(&stdin_up_to(MAX_PROMPT_BYTES)?).into_owned(),
                    _ => prompt,
                };
                Face::Run { prompt, prints_answer: !out.is_json() }
            }
            _ if out.is_json() => {
                let refusal = Error::usage("a conversation has no one result to print as JSON");
                return Err(refusal.hint("use `ttypool agent run PROMPT --json`").into());
            }
            Some(Command::Repl) => Face::Repl,
            Some(Command::Tui) | None => Face::Tui,
        };
        let Finished { code, turn } =
            ttypool_agent::start(face, options, places, ttypool_client::origin)?;
        if out.is_json()
            && let Some(turn) = turn
        {
            out.json("agent_run", turn)?;
        }
        Ok(code)
    }
}
