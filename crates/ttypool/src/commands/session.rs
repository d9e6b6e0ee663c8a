//! `ttypool session`.

use ttypool_client::Client;
use ttypool_protocol::ops::{Explain, Explained};

use super::terminal::describe;
use crate::output::{Outcome, Output, Tint, lines};
use crate::table::Table;

/// The agent in a terminal
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool session explain review")]
pub enum Command {
    /// Show each piece of evidence for a terminal's agent status, and which one won
    #[command(after_help = "Example:\n  ttypool session explain local:review --json")]
    Explain {
        /// A terminal's id or name, with or without `local:`
        target: String,
    },
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let Self::Explain { target } = self;
        let explained = Client::from_env()?.call(Explain { target })?;
        out.result("session_explain", &explained, || page(&explained, out))
    }
}

fn page(Explained { target, agent, evidence }: &Explained, out: &Output) -> String {
    let Some(agent) = agent else {
        return lines([format!("{target}: no agent is known to run in it")]);
    };
    let mut table = Table::default();
    table.heading(["", "SOURCE", "AGENT", "SESSION", "SAYS", "SINCE", "BECAUSE"]);
    for piece in evidence {
        let id = piece.session_id.as_deref().unwrap_or("-");
        let session = if piece.is_subagent { format!("{id} (subagent)") } else { id.to_owned() };
        let (mark, tint) = if piece.won { ("won", Tint::Green) } else { ("", Tint::Plain) };
        let (name, since) = (piece.name.as_deref().unwrap_or("-"), format!("{:.0}", piece.since));
        let cells = [
            mark,
            piece.source.name(),
            name,
            &session,
            piece.status.words(),
            &since,
            &piece.reason,
        ];
        table.push(cells.map(|cell| (cell, tint)));
    }
    lines([format!("{target} {}", describe::agent(agent).0), String::new()]) + &table.render(out)
}
