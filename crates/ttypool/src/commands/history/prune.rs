use ttypool_client::Client;
use ttypool_protocol::ops::Prune;

use crate::arguments::{FilterArgs, duration_ms};
use crate::output::{Outcome, Output, byte_size, counted};
use crate::table::Table;

/// Remove finished terminals, and report the space freed
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  ttypool history prune --older-than 7d --tag kind=task --dry-run"
)]
pub struct Args {
    /// Only terminals that ended at least this long ago [default: all that have ended]
    #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
    older_than: Option<u64>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { older_than, filter, dry_run } = self;
        let pruned =
            client.call(Prune { filter: filter.into(), older_than_ms: older_than, dry_run })?;
        for target in &pruned.held {
            out.note(format!("{target} stays, because the user holds it"));
        }
        out.result("history_pruned", &pruned, || {
            let mut table = Table::default();
            pruned.items.iter().for_each(|item| table.field(&item.target, byte_size(item.bytes)));
            let (count, size) =
                (counted(pruned.items.len(), "terminal"), byte_size(pruned.freed_bytes));
            match dry_run {
                true => format!("{}would remove {count} and free {size}\n", table.render(out)),
                false => format!("{}removed {count} and freed {size}\n", table.render(out)),
            }
        })
    }
}
