use ttypool_client::Client;
use ttypool_protocol::Error;
use ttypool_protocol::ops::{Prune, Selection};

use crate::arguments::{FilterArgs, duration_ms};
use crate::output::{Outcome, Output, byte_size, counted};
use crate::table::Table;

/// Remove finished terminals, and report the space freed
///
/// A lost terminal stays for `restore`, unless you name it or give `--state lost`.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  ttypool history prune --older-than 7d --tag kind=task --dry-run"
)]
pub struct Args {
    /// A terminal's id or name
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Every terminal that has exited
    #[arg(long, conflicts_with = "targets")]
    all: bool,
    /// Only terminals that ended at least this long ago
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
        let Self { targets, all, older_than, filter, dry_run } = self;
        let selection = Selection { targets, filter: filter.into() };
        if selection.is_everything() && older_than.is_none() && !all {
            let hint = "give --older-than 7d, a filter such as --tag, names, or --all";
            return Err(Error::usage("nothing says which terminals to prune").hint(hint).into());
        }
        let pruned = client.call(Prune { selection, older_than_ms: older_than, dry_run })?;
        for target in &pruned.lost {
            out.note(format!("{target} stays for `ttypool restore`; name it to prune it"));
        }
        for target in &pruned.held {
            out.note(format!("{target} stays, because the user holds it"));
        }
        out.result("history_pruned", &pruned, || {
            let mut table = Table::default();
            pruned.items.iter().for_each(|item| table.field(&item.target, byte_size(item.bytes)));
            let count = counted(pruned.items.len(), "terminal");
            let size = byte_size(pruned.freed_bytes);
            match dry_run {
                true => format!("{}would remove {count} and free {size}\n", table.render(out)),
                false => format!("{}removed {count} and freed {size}\n", table.render(out)),
            }
        })
    }
}
