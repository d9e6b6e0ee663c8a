use ttypool_client::Client;
use ttypool_protocol::ops::Capture;

use crate::commands::terminal::capture;
use crate::output::{Outcome, Output};

/// Print every line of a terminal
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ttypool history export build > build.log")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    /// Keep colours and attributes, as SGR sequences
    #[arg(long)]
    ansi: bool,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { target, ansi } = self;
        let request =
            Capture { target, lines: None, live: false, since: None, command: None, ansi };
        capture::print(client, out, "history_export", request)
    }
}
