use ttypool_client::Client;
use ttypool_protocol::ops::Resize;
use ttypool_protocol::screen::Size;

use crate::arguments::within;
use crate::output::{Outcome, Output, lines};

/// Change a running terminal's size
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Example:\n  ttypool terminal resize server 200 50")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    /// The new width, from 2 to 1000
    #[arg(value_parser = within(Size::COLS))]
    cols: u16,
    /// The new height, from 1 to 1000
    #[arg(value_parser = within(Size::ROWS))]
    rows: u16,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { target, cols, rows } = self;
        let resized = client.call(Resize { target, size: Size { cols, rows } })?;
        out.result("terminal_resized", &resized, || lines([&resized.target]))
    }
}
