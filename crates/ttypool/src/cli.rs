//! The command tree.

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};
use ttypool_protocol::Error;

use crate::commands::planning::{board, epic, project, worktree};
use crate::commands::{
    agent, completions, config, daemon, digest, doctor, endpoint, history, hooks, inbox, ipc, man,
    mcp, pair, pane, policy, restore, review, session, setup, skill, terminal, usage, workbench,
};
use crate::output::{Outcome, Output};

/// A pool of terminals for people and their coding agents
///
/// With no command, it opens the workbench, where Ctrl-Q d detaches and Ctrl-Q ? helps.
#[derive(Parser)]
#[command(name = "ttypool", bin_name = "ttypool", version, max_term_width = 100)]
#[command(after_help = "\
Examples:
  ttypool --workspace shop
  ttypool terminal run -- cargo test
  ttypool new --name server -- npm run dev
  ttypool attach server")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Open the workbench in this workspace, which is made if need be
    #[arg(long, short, value_name = "NAME")]
    workspace: Option<String>,
    /// Print the result, or the failure, as one JSON object
    // It is taken out before parsing, so that it may stand anywhere. This is for the help.
    #[arg(long, global = true, display_order = 900)]
    json: bool,
}

impl Cli {
    pub fn run(self, out: &Output) -> Outcome {
        match (self.command, self.workspace) {
            (None, workspace) => workbench::run(workspace, out),
            (Some(command), None) => command.run(out),
            (Some(_), Some(_)) => Err(Error::usage("--workspace here opens the workbench")
                .hint("leave out the command, or put the flag after it")
                .into()),
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    #[command(subcommand)]
    Terminal(terminal::Command),
    #[command(subcommand)]
    History(history::Command),
    #[command(subcommand)]
    Session(session::Command),
    #[command(subcommand)]
    Review(review::Command),
    #[command(subcommand)]
    Pane(pane::Command),
    #[command(subcommand)]
    Hooks(hooks::Command),
    #[command(subcommand)]
    Ipc(ipc::Command),
    /// Short for `ipc agent-event --adapter=gemini`
    #[command(after_help = "Example:\n  cat payload.json | ttypool gemini-hook")]
    GeminiHook,
    #[command(subcommand)]
    Daemon(daemon::Command),
    #[command(subcommand)]
    Config(config::Command),
    #[command(subcommand)]
    Endpoint(endpoint::Command),
    #[command(subcommand)]
    Pair(pair::Command),
    #[command(subcommand)]
    Skill(skill::Command),
    #[command(subcommand)]
    Project(project::Command),
    #[command(subcommand)]
    Epic(epic::Command),
    #[command(subcommand)]
    Worktree(worktree::Command),
    Board(board::Args),
    Agent(agent::Args),
    Setup(setup::Args),
    Mcp(mcp::Args),
    Inbox(inbox::Args),
    Digest(digest::Args),
    Usage(usage::Args),
    #[command(subcommand)]
    Policy(policy::Command),
    Restore(restore::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    Man(man::Args),
    /// Short for `terminal create`
    New(terminal::create::Args),
    /// Short for `terminal list`
    Ls(terminal::list::Args),
    /// Short for `terminal attach`
    Attach(terminal::attach::Args),
    /// Short for `terminal kill`
    Kill(terminal::kill::Args),
    /// Short for `terminal remove`
    Rm(terminal::remove::Args),
}

/// Parses one command's arguments without building the others. `words` begins with the command's
/// name.
fn parse_alone<Args: clap::Args>(words: &[OsString]) -> Option<Args> {
    Args::from_arg_matches(
        &Args::augment_args(clap::Command::new("")).try_get_matches_from(words).ok()?,
    )
    .ok()
}

impl Command {
    /// Parses the most frequent commands directly, since building the whole tree takes longer than
    /// running them. Help and mistakes are left to the whole tree.
    pub fn parse_if_frequent(words: &[OsString]) -> Option<Self> {
        use terminal::Command::{Capture, Create, List, Send, Wait};
        let is_short = words.get(1)? != "terminal";
        let words = &words[if is_short { 1 } else { 2 }..];
        let command = match (is_short, words.first()?.to_str()?) {
            (true, "new") | (false, "create") => Create(parse_alone(words)?),
            (true, "ls") | (false, "list") => List(parse_alone(words)?),
            (false, "capture") => Capture(parse_alone(words)?),
            (false, "send") => Send(parse_alone(words)?),
            (false, "wait") => Wait(parse_alone(words)?),
            _ => return None,
        };
        Some(Self::Terminal(command))
    }

    pub fn run(self, out: &Output) -> Outcome {
        match self {
            Self::Terminal(command) => command.run(out),
            Self::History(command) => command.run(out),
            Self::Session(command) => command.run(out),
            Self::Review(command) => command.run(out),
            Self::Digest(args) => args.run(out),
            Self::Usage(args) => args.run(out),
            Self::Policy(command) => command.run(out),
            Self::Pane(command) => command.run(out),
            Self::Hooks(command) => command.run(out),
            Self::Ipc(command) => command.run(),
            Self::GeminiHook => ipc::AgentEvent::gemini().run(),
            Self::Daemon(command) => command.run(out),
            Self::Config(command) => command.run(out),
            Self::Endpoint(command) => command.run(out),
            Self::Pair(command) => command.run(out),
            Self::Skill(command) => command.run(out),
            Self::Project(command) => command.run(out),
            Self::Epic(command) => command.run(out),
            Self::Worktree(command) => command.run(out),
            Self::Board(args) => args.run(out),
            Self::Agent(args) => args.run(out),
            Self::Setup(args) => args.run(out),
            Self::Mcp(args) => args.run(),
            Self::Inbox(args) => args.run(out),
            Self::Restore(args) => args.run(out),
            Self::Doctor(args) => args.run(out),
            Self::Completions(args) => args.run(Cli::command(), out),
            Self::Man(args) => args.run(Cli::command(), out),
            Self::New(args) => terminal::Command::Create(args).run(out),
            Self::Ls(args) => terminal::Command::List(args).run(out),
            Self::Attach(args) => terminal::Command::Attach(args).run(out),
            Self::Kill(args) => terminal::Command::Kill(args).run(out),
            Self::Rm(args) => terminal::Command::Remove(args).run(out),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use clap::CommandFactory;

    use super::*;

    /// Each command's full name and help, but not those of `help` itself.
    fn helps() -> Vec<(String, String)> {
        fn walk(command: &mut clap::Command, found: &mut Vec<(String, String)>) {
            let help = command.render_long_help().to_string();
            found.push((command.get_bin_name().unwrap().to_owned(), help));
            let subcommands = command.get_subcommands_mut();
            subcommands.filter(|sub| sub.get_name() != "help").for_each(|sub| walk(sub, found));
        }
        let mut root = crate::help::grouped(Cli::command().term_width(100));
        let mut found = Vec::new();
        root.build();
        walk(&mut root, &mut found);
        found
    }

    #[test]
    fn every_help_has_an_example_that_parses() {
        for (name, help) in helps() {
            let (_, examples) = help.split_once("\nExample").unwrap_or_else(|| panic!("{name}"));
            let commands =
                examples.lines().filter_map(|line| line.find("ttypool ").map(|at| &line[at..]));
            let mut count = 0;
            for example in commands {
                let words = shlex::split(example).unwrap().into_iter();
                let words = words.take_while(|word| !["|", ">", "&&"].contains(&word.as_str()));
                Cli::try_parse_from(words).map(drop).unwrap_or_else(|e| panic!("{example}: {e}"));
                count += 1;
            }
            assert!(count > 0, "{name}");
        }
    }

    #[test]
    fn the_reference_is_current() {
        let mut page = String::from(
            "# Command reference\n\nGenerated from `--help` by `UPDATE_DOCS=1 cargo test -p ttypool --bins`.\n",
        );
        for (name, help) in helps().iter().filter(|(_, help)| !help.starts_with("Short for")) {
            let lines: Vec<_> = help.lines().map(str::trim_end).collect();
            write!(page, "\n## `{name}`\n\n```text\n{}\n```\n", lines.join("\n")).unwrap();
        }
        ttypool_test_docs::assert_current("cli.md", &page);
    }
}
