use ttypool_client::Client;
use ttypool_protocol::ops::Tag;

use crate::arguments::key_value;
use crate::output::{Outcome, Output, lines};

/// Set or remove a terminal's tags, and print them all
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  ttypool terminal tag tests kind=task project=shop --remove wip"
)]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    /// Tags to add or change
    #[arg(value_name = "KEY=VALUE", value_parser = key_value)]
    set: Vec<(String, String)>,
    /// Remove this tag; repeat for more
    #[arg(long, value_name = "KEY")]
    remove: Vec<String>,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { target, set, remove } = self;
        let labels =
            client.call(Tag { target, set: set.into_iter().collect(), remove, replace: false })?;
        let tags = labels.tags.iter().map(|(key, value)| format!("{key}={value}"));
        out.result("terminal_tagged", &labels, || lines(tags))
    }
}
