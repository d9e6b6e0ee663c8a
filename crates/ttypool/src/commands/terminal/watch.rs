use ttypool_client::Client;
use ttypool_protocol::ops::{OutputWatch, WatchOutput};

use crate::arguments::duration_ms;
use crate::output::{Outcome, Output, lines};

/// Have a terminal come to the inbox when it goes silent, or when it prints
///
/// It replaces what the terminal was watched for, and lasts until --off.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool terminal watch build --silence 30s
  ttypool terminal watch errors --activity")]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    /// When it has printed nothing for this long, which is at least 2s
    #[arg(long, value_name = "DURATION", value_parser = duration_ms, group = "what")]
    silence: Option<u64>,
    /// When it prints something that you do not see
    #[arg(long, group = "what")]
    activity: bool,
    /// Stop watching it
    #[arg(long, group = "what", conflicts_with_all = ["silence", "activity"])]
    off: bool,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let watch = OutputWatch { silence_ms: self.silence, activity: self.activity };
        let watched = client.call(WatchOutput { target: self.target, watch })?;
        out.result("terminal_watched", &watched, || lines([&watched.target]))
    }
}
