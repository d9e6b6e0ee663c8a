//! `ttypool board`.

use ttypool_client::Client;
use ttypool_protocol::agent::Status;
use ttypool_protocol::ops::{OpenCard, ShowBoard};
use ttypool_protocol::plan::{Card, TodoState};

use super::{ProjectFlag, many, one};
use crate::output::{Outcome, Output, Tint, age, lines};
use crate::table::Table;

/// List a project's agent sessions with their todos, whether they ran in the pool or not
///
/// It reads the stores of Claude Code, Codex and the built-in agent, and never writes to them.
/// Outside any project, it lists every session. In the workbench, Ctrl-Q B shows it with the epics.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool board
  ttypool board --all --limit 20
  ttypool board --open b5ec06b7")]
pub struct Args {
    #[command(flatten)]
    place: ProjectFlag,
    /// The sessions of every directory
    #[arg(long, conflicts_with = "project")]
    all: bool,
    /// Only the latest N
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print that session's terminal, and first resume it if it is not running
    #[arg(long, value_name = "SESSION", conflicts_with_all = ["all", "limit"])]
    open: Option<String>,
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        let scope = self.place.scope();
        if let Some(id) = self.open {
            return one(out, "card", &client.call(OpenCard { scope, id })?, |card| {
                lines(&card.target)
            });
        }
        let board = client.call(ShowBoard { scope, all: self.all, limit: self.limit })?;
        many(out, "board", &board, "no sessions; --all shows those of other directories", table)
    }
}

pub fn table(cards: &[Card]) -> Table {
    // Codex's ids begin with the time, so eight characters are often not enough.
    let mut starts = std::collections::HashMap::<String, usize>::new();
    let start = |card: &Card, length| card.id.chars().take(length).collect::<String>();
    cards.iter().for_each(|card| *starts.entry(start(card, 13)).or_default() += 1);
    let has_one_directory = cards.windows(2).all(|pair| pair[0].directory == pair[1].directory);
    let mut table = Table::default();
    table.heading(["SESSION", "ENGINE", "STATUS", "CHANGED", "BRANCH", "TODOS", "TITLE"]);
    for card in cards {
        let short = Some(start(card, 13)).filter(|short| starts[short] == 1);
        let id = card.target.clone().or(short).unwrap_or(card.id.clone());
        let tint = if card.status == Some(Status::NeedsInput) { Tint::Yellow } else { Tint::Plain };
        let status = card.status.map_or("-", Status::words).to_owned()
            + if card.auto_resume { " · auto" } else { "" };
        let place =
            if has_one_directory { String::new() } else { format!("  ({})", card.directory) };
        let cells = [
            id,
            card.engine.clone(),
            status,
            age(card.updated_at),
            card.branch.clone().unwrap_or_default(),
            card.progress(),
            card.title.clone() + &place,
        ];
        table.push(cells.map(|cell| (cell, tint)));
        for todo in card.todos.iter().filter(|todo| todo.status != TodoState::Completed) {
            let mark = if todo.status == TodoState::InProgress { "[>]" } else { "[ ]" };
            table.push(
                ["", "", "", "", "", "", &format!("  {mark} {}", todo.text)]
                    .map(|cell| (cell, Tint::Dim)),
            );
        }
    }
    table
}
