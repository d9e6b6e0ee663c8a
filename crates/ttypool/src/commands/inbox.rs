//! `ttypool inbox`.

use ttypool_client::Client;

use ttypool_protocol::ops::{Inbox, InboxItem, Need, Selection};

use crate::output::{Outcome, Output, Tint, age};
use crate::table::Table;

/// List what needs you, most urgent first
///
/// A question stays until it is answered. A finished turn, a stop in mid-turn and a failed
/// kind=task terminal stay until you attach, type, capture or dismiss.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ttypool inbox\n  ttypool inbox --dismiss tests")]
pub struct Args {
    /// First mark these terminals as seen [default: all]
    #[arg(long, value_name = "TARGET", num_args = 0..)]
    dismiss: Option<Vec<String>>,
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let dismiss = self.dismiss.map(|targets| Selection { targets, ..Selection::default() });
        let inbox = Client::from_env()?.call(Inbox { dismiss })?;
        out.note_unreachable(&inbox.unreachable);
        if inbox.items.is_empty() && !out.is_json() {
            out.note("nothing needs you");
            return Ok(0);
        }
        out.result("inbox", &inbox, || table(&inbox.items).render(out))
    }
}

fn table(items: &[InboxItem]) -> Table {
    let mut table = Table::default();
    table.heading(["TARGET", "WHY", "FOR", "QUESTION"]);
    for InboxItem { target, status, question, reason, since } in items {
        let why = match (status, question) {
            (_, Some(question)) => {
                (format!("needs input · {}", question.kind.words()), Tint::Yellow)
            }
            (Need::Idle, _) => ("finished a turn".to_owned(), Tint::Plain),
            (Need::Failed, _) => ("failed".to_owned(), Tint::Red),
            _ => ("stopped in mid-turn".to_owned(), Tint::Red),
        };
        let plain = |text: String| (text, Tint::Plain);
        let text = question
            .as_ref()
            .and_then(|question| question.text.clone())
            .or(reason.clone())
            .unwrap_or_default();
        table.push([plain(target.clone()), why, plain(age(*since)), plain(text)]);
        for option in question.iter().flat_map(|question| &question.options) {
            let line = format!("  {}. {}", option.index, option.label);
            table.push(["", "", "", &line].map(|cell| (cell, Tint::Plain)));
        }
    }
    table
}
