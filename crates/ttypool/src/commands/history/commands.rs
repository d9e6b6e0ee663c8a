use ttypool_client::Client;
use ttypool_protocol::ops::ListCommands;
use ttypool_protocol::shell::CommandRecord;

use crate::output::{Outcome, Output, Tint, counted};
use crate::table::Table;

/// List the commands that a terminal's shell has run, with their exit codes
///
/// bash, zsh and fish mark each command, as does any shell that sends OSC 133, also over ssh.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool history commands work --last 20
  ttypool terminal capture work --command 7")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    /// Only the last N commands
    #[arg(short = 'n', long, value_name = "N")]
    last: Option<u64>,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let commands = client.call(ListCommands { target: self.target, last: self.last })?;
        if commands.items.is_empty() && !out.is_json() {
            out.note(
                "no commands; only a shell with marks, such as bash, zsh or fish, records them",
            );
            return Ok(0);
        }
        if commands.omitted_commands > 0 && self.last.is_none() {
            let count = counted(commands.omitted_commands as usize, "earlier command");
            out.note(format!("{count} no longer kept: a terminal keeps its last 10,000"));
        }
        out.result("history_commands", &commands, || table(&commands.items, out))
    }
}

fn table(commands: &[CommandRecord], out: &Output) -> String {
    let mut table = Table::default();
    table.heading(["N", "EXIT", "TOOK", "LINES", "COMMAND"]);
    for command in commands {
        let (exit, tint) = match (command.exit_code, command.ended_at) {
            (Some(0), _) => ("0".to_owned(), Tint::Plain),
            (Some(code), _) => (code.to_string(), Tint::Red),
            (None, Some(_)) => ("unknown".to_owned(), Tint::Plain),
            (None, None) => ("running".to_owned(), Tint::Plain),
        };
        let lines = command.last_line.map(|last| (last + 1).saturating_sub(command.first_line));
        table.push([
            (command.number.to_string(), Tint::Plain),
            (exit, tint),
            (command.took(), Tint::Plain),
            (lines.map(|count| count.to_string()).unwrap_or_default(), Tint::Plain),
            (command.summary(), Tint::Plain),
        ]);
    }
    table.render(out)
}
