//! `ttypool endpoint`.

use serde_json::json;
use ttypool_config::Places;
use ttypool_protocol::terminal::LOCAL;

use crate::output::{Outcome, Output, Tint};
use crate::table::Table;

/// The pools that this machine can reach
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool endpoint list")]
pub enum Command {
    /// List the endpoints; `local` is this machine's own pool
    #[command(after_help = "Example:\n  ttypool endpoint list --json")]
    List,
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let Self::List = self;
        let state = Places::from_env()?.state;
        let address = state.to_string_lossy();
        let item = json!({"id": LOCAL, "type": LOCAL, "address": address, "default": true});
        out.result("endpoint_list", json!({"items": [item]}), || {
            let mut table = Table::default();
            table.heading(["ID", "TYPE", "ADDRESS"]);
            table.push([LOCAL, LOCAL, &address].map(|cell| (cell, Tint::Plain)));
            table.render(out)
        })
    }
}
