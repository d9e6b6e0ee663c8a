use jiff::Timestamp;
use ttypool_client::Client;
use ttypool_protocol::ops::Show;
use ttypool_protocol::terminal::Item;

use super::describe;
use crate::output::{Outcome, Output};
use crate::table::Table;

/// Show one terminal's state, exit code, command and tags
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ttypool terminal show local:tests --json")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let shown = client.call(Show { target: self.target })?;
        out.result("terminal", &shown, || fields(&shown.item).render(out))
    }
}

fn fields(item: &Item) -> Table {
    let time = |at: Timestamp| format!("{at:.0}");
    let agent = item.agent.as_ref();
    let fields = [
        ("target", Some(item.target.clone())),
        ("name", Some(item.name.clone())),
        ("state", Some(describe::state(item.state, item.exit_code).0)),
        ("signal", item.signal.map(|signal| signal.to_string())),
        ("agent", agent.map(|agent| describe::agent(agent).0)),
        ("asks", agent.and_then(|agent| agent.question.as_ref()?.text.clone())),
        ("not recorded", item.recording_error.clone()),
        ("command", Some(describe::command(&item.command))),
        ("directory", Some(item.cwd.clone())),
        ("tags", Some(describe::tags(&item.tags)).filter(|tags| !tags.is_empty())),
        ("title", item.title.clone()),
        ("pid", item.pid.map(|pid| pid.to_string())),
        ("size", Some(format!("{}x{}", item.cols, item.rows))),
        ("opened by", Some(item.opened_by.clone())),
        ("created", Some(time(item.created_at))),
        ("last output", item.last_output_at.map(time)),
        ("ended", item.exited_at.map(time)),
    ];
    let mut table = Table::default();
    for (name, value) in fields {
        value.into_iter().for_each(|value| table.field(name, value));
    }
    table
}
