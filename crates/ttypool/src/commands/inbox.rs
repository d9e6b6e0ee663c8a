//! `ttypool inbox`.

use ttypool_client::Client;
use ttypool_protocol::ops::{
    AlertCause, Inbox, InboxItem, InboxLine, LineRole, Need, PutOff, Selection,
};
use ttypool_status::request;

use crate::arguments::duration_ms;
use crate::output::{Outcome, Output, Tint, age};
use crate::table::Table;

/// List what needs you, most urgent first
///
/// A question stays until it is answered. The end of a turn, a stop in mid-turn, a failed
/// kind=task terminal and a program's alert stay until you attach, type, capture or dismiss.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ttypool inbox\n  ttypool inbox --dismiss tests\n  ttypool inbox --put-off review --for 1h"
)]
pub struct Args {
    /// First mark these terminals as seen [default: all]
    #[arg(long, value_name = "TARGET", num_args = 0..)]
    dismiss: Option<Vec<String>>,
    /// Dismiss only the item with this id, and exit 5 if the terminal has a newer one
    #[arg(long, value_name = "ID", requires = "dismiss")]
    item: Option<String>,
    /// First move this terminal's item to the end, to be told of it again later
    #[arg(long, value_name = "TARGET", conflicts_with = "dismiss")]
    put_off: Option<String>,
    /// How long to put it off
    #[arg(long = "for", value_name = "DURATION", value_parser = duration_ms)]
    #[arg(default_value = "15m", requires = "put_off")]
    length: u64,
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let dismiss = self.dismiss.map(|targets| Selection { targets, ..Selection::default() });
        let client = Client::from_env()?;
        if let Some(target) = self.put_off {
            client.call(PutOff { target, item_id: None, for_ms: self.length })?;
        }
        let inbox = client.call(Inbox { dismiss, item_id: self.item })?;
        out.note_unreachable(&inbox.unreachable);
        if inbox.items.is_empty() && !out.is_json() {
            out.note("nothing needs you");
            return Ok(0);
        }
        out.result("inbox", &inbox, || page(&inbox.items, out))
    }
}

/// A row for each item, with its question or reason below it. Those are no cells, since a table
/// would cut them or flatten their lines.
fn page(items: &[InboxItem], out: &Output) -> String {
    let mut table = Table::default();
    table.heading(["TARGET", "WHY", "FOR"]);
    for item in items {
        table.push([(item.target.clone(), Tint::Plain), why(item), (age(item.since), Tint::Plain)]);
    }
    let details = std::iter::once(Vec::new()).chain(items.iter().map(details));
    let mut page = String::new();
    for (row, lines) in table.render(out).lines().zip(details) {
        page += &format!("{row}\n");
        page.extend(lines.iter().map(|line| format!("    {}\n", line.text)));
    }
    page
}

fn why(item: &InboxItem) -> (String, Tint) {
    let (words, tint) = need(item);
    if item.put_off_until.is_some() { (words + " · put off", Tint::Dim) } else { (words, tint) }
}

fn need(item: &InboxItem) -> (String, Tint) {
    if let Some(news) =
        item.alert.map(AlertCause::as_news).or(item.work.as_ref().map(|own| own.cause.as_news()))
    {
        let tint = if item.status == Need::Failed { Tint::Red } else { Tint::Plain };
        return (news.to_owned(), tint);
    }
    match (item.status, &item.question, item.outcome) {
        (_, Some(question), _) => {
            (format!("needs input · {}", question.kind.words()), Tint::Yellow)
        }
        (Need::Idle, ..) if item.exit_code.is_some() => ("finished".to_owned(), Tint::Plain),
        (Need::Idle, ..) => ("finished a turn".to_owned(), Tint::Plain),
        (Need::Failed, _, Some(outcome)) => (outcome.name().to_owned(), Tint::Red),
        (Need::Failed, ..) => ("failed".to_owned(), Tint::Red),
        _ => ("stopped in mid-turn".to_owned(), Tint::Red),
    }
}

fn details(item: &InboxItem) -> Vec<InboxLine> {
    let Some(question) = &item.question else {
        return InboxLine::split(LineRole::Failure, item.reason.as_deref().unwrap_or_default());
    };
    let mut lines = request::question_lines(question);
    for option in &question.options {
        lines.extend(InboxLine::split(
            LineRole::Plain,
            &format!("  {}. {}", option.index, option.label),
        ));
    }
    lines
}
