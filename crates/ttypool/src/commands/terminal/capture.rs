use ttypool_client::Client;
use ttypool_gateway::results::DEFAULT_LINES;
use ttypool_protocol::ops::{Capture, Captured};
use ttypool_protocol::{Error, Result};

use crate::long_json::LongJson;
use crate::output::{Outcome, Output};

/// Print a terminal's last lines, from its history and its screen
///
/// Wrapped lines are joined, and there are no escapes and no trailing blanks. The JSON result has
/// a cursor, with which a later capture gives only what is new.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool terminal capture tests --lines 50
  ttypool terminal capture work --command last
  ttypool terminal capture server --live --json")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    /// How many lines, from the end [default: 200, or all with --since or --command]
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    lines: Option<u64>,
    /// Print every line
    #[arg(long, conflicts_with = "lines")]
    all: bool,
    /// The rows of the screen, as they are drawn
    #[arg(long, conflicts_with_all = ["lines", "all", "since"])]
    live: bool,
    /// Only what came after this cursor
    #[arg(long, value_name = "CURSOR")]
    since: Option<String>,
    /// Only the output of a shell's command: its number in `history commands`, or `last`
    #[arg(long, value_name = "N|last", conflicts_with_all = ["live", "since"])]
    command: Option<String>,
    /// Keep colours and attributes, as SGR sequences
    #[arg(long)]
    ansi: bool,
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let Self { target, lines, all, live, since, command, ansi } = self;
        let lines =
            lines.or((!all && since.is_none() && command.is_none()).then_some(DEFAULT_LINES));
        print(
            client,
            out,
            "terminal_capture",
            Capture { target, lines, live, since, command, ansi },
        )
    }
}

pub fn collect(client: &Client, request: Capture) -> Result<(String, Captured)> {
    let mut text = String::new();
    let captured = client.stream(request, |part| {
        text += &part;
        Ok::<(), Error>(())
    })?;
    Ok((text, captured))
}

pub fn print(client: &Client, out: &Output, kind: &str, request: Capture) -> Outcome {
    if out.is_json() {
        let mut json = LongJson::text(out, "text");
        return match client.stream(request, |part| json.push_text(&part)) {
            Ok(captured) => json.finish(kind, captured).map(|()| 0),
            Err(failure) => json.fail(failure),
        };
    }
    let has_default_limit = request.lines == Some(DEFAULT_LINES);
    let mut ending = "";
    let captured = client.stream(request, |part| {
        ending = "\n";
        out.write(part)
    })?;
    out.write(ending)?;
    out.note_each(captured.omissions());
    if has_default_limit && let Some(note) = captured.default_limit_note() {
        out.note(format!("{note}; --all gives them"));
    }
    Ok(0)
}
