use ttypool_client::Client;
use ttypool_protocol::ops::Rename;

use crate::output::{Outcome, Output, lines};

/// Give a terminal another name; its id stays, and both find it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ttypool terminal rename bash-1 'AI: fix failing test'")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    /// The new name
    name: String,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let labels = client.call(Rename { target: self.target, name: self.name })?;
        out.result("terminal_renamed", &labels, || lines([&labels.target]))
    }
}
