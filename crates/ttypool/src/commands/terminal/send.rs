use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, FromArgMatches, value_parser};
use ttypool_client::Client;
use ttypool_protocol::keeper::WriteOutcome;
use ttypool_protocol::ops::{InputPart, MAX_INPUT_BYTES, SendInput, input_too_large};
use ttypool_protocol::{Bytes, Error, Result};

use crate::arguments::{duration_ms, stdin_up_to};
use crate::output::{Outcome, Output, TIMED_OUT};

/// Type text and keys into a terminal
///
/// They are sent in the order given, then standard input, then Enter. This only types: it does
/// not look at what is on the screen. The JSON result has a cursor for `wait --since`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool terminal send shell 'make test' --enter
  ttypool terminal send server --key Ctrl-C
  ttypool terminal send editor --key Escape --literal :wq --enter
  cat notes.txt | ttypool terminal send repl --stdin --paste")]
pub struct Args {
    /// A terminal's id or name, with or without `local:`
    target: String,
    #[command(flatten)]
    typed: Typed,
    /// Send standard input, up to 16 MiB
    #[arg(long)]
    stdin: bool,
    /// Send text as a paste, in brackets if the program has asked for them
    #[arg(long)]
    paste: bool,
    /// Press Enter at the end
    #[arg(long)]
    enter: bool,
    /// Give up, with exit code 7, once the program has read nothing for this long
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration_ms)]
    timeout: u64,
}

/// Text and keys in the order of the command line, which clap's derive does not keep.
struct Typed(Vec<InputPart>);

impl clap::Args for Typed {
    fn augment_args(command: clap::Command) -> clap::Command {
        let text = |id| Arg::new(id).value_name("TEXT").value_parser(value_parser!(OsString));
        let arguments = [
            text("text").num_args(1..).help("Text to type; several words are joined by spaces"),
            text("literal")
                .long("literal")
                .num_args(0..=1)
                .help("Text that may start with a dash; --literal=TEXT is safe for any text"),
            Arg::new("key").long("key").value_name("KEY").help(
                "A key such as Enter, Up, F5, Ctrl-C or Shift-Tab, encoded as the program expects",
            ),
        ];
        command.args(arguments.map(|argument| argument.action(ArgAction::Append)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut parts = Vec::new();
        for id in ["text", "literal", "key"] {
            let values = matches.get_raw(id).into_iter().flatten();
            let indices = matches.indices_of(id).into_iter().flatten();
            for (nth, (index, value)) in indices.zip(values).enumerate() {
                let mut text = OsString::from(if id == "text" && nth > 0 { " " } else { "" });
                text.push(value);
                parts.push(match id {
                    "key" => (index, InputPart::Key(text.to_string_lossy().into_owned())),
                    _ => (index, InputPart::Text(text.into())),
                });
            }
        }
        parts.sort_by_key(|(index, _)| *index);
        Ok(Self(parts.into_iter().map(|(_, part)| part).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|typed| *self = typed)
    }
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let mut given = self.typed.0;
        if self.stdin {
            given.push(InputPart::Text(read_stdin()?));
        }
        if self.enter {
            given.push(InputPart::Key("Enter".to_owned()));
        }
        if given.is_empty() {
            return Err(Error::usage("there is nothing to send")
                .hint("give TEXT, --key, --stdin or --enter")
                .into());
        }
        let parts = if self.paste { as_pastes(given) } else { given };
        let sent =
            client.call(SendInput { target: self.target, parts, patience_ms: self.timeout })?;
        out.result("terminal_input_sent", &sent, String::new)?;
        let cause = match sent.outcome {
            WriteOutcome::Complete => return Ok(0),
            WriteOutcome::LineTooLong => {
                "it reads whole lines, and the tty would cut so long a line"
            }
            _ => "it is not reading its input",
        };
        out.note(format!("timed out after {} bytes to {}: {cause}", sent.bytes, sent.target));
        Ok(TIMED_OUT)
    }
}

/// Texts with no key between them make one paste.
fn as_pastes(given: Vec<InputPart>) -> Vec<InputPart> {
    let mut parts = Vec::new();
    for part in given {
        match (parts.last_mut(), part) {
            (Some(InputPart::Paste(paste)), InputPart::Text(text)) => paste.0.extend(text.0),
            (_, InputPart::Text(text)) => parts.push(InputPart::Paste(text)),
            (_, other) => parts.push(other),
        }
    }
    parts
}

fn read_stdin() -> Result<Bytes> {
    let bytes = stdin_up_to(MAX_INPUT_BYTES)?;
    if bytes.len() > MAX_INPUT_BYTES { Err(input_too_large()) } else { Ok(Bytes(bytes)) }
}
