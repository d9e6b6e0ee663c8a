use ttypool_client::Client;
use ttypool_protocol::ops::Remove;

use crate::arguments::SelectionArgs;
use crate::output::{Outcome, Output, lines};

/// Delete finished terminals and their history
///
/// If any of them is still running, none is removed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool rm tests
  ttypool terminal remove --tag run=fix-login --state exited")]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let removed = client.call(Remove { selection: self.selection.into() })?;
        if removed.targets.is_empty() {
            out.note("no terminal matches");
        }
        out.result("terminal_removed", &removed, || lines(&removed.targets))
    }
}
