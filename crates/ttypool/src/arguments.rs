//! Reading the command line: what clap cannot be told, and values that several commands take.

use std::ffi::OsString;
use std::io::Read;
use std::ops::RangeInclusive;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;

use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use ttypool_protocol::ops::{self, Origin};
use ttypool_protocol::terminal::{Filter, State};
use ttypool_protocol::{Bytes, EndpointId, Error};

fn own_words(words: &[OsString]) -> usize {
    words.iter().position(|word| word == "--").unwrap_or(words.len())
}

/// Removes every `--json` before `--`, and says whether there was one.
pub fn take_json_flag(words: &mut Vec<OsString>) -> bool {
    let own = own_words(words);
    words.extract_if(..own, |word| word == "--json").count() > 0
}

/// `--literal` takes the next word whatever it starts with, unless that is a flag of `send`.
pub fn bind_literals(words: &mut Vec<OsString>) {
    const FLAGS: [&str; 7] =
        ["--literal", "--key", "--stdin", "--paste", "--enter", "--timeout", "--help"];
    let mut index = 0;
    while index + 1 < own_words(words) {
        let next = words[index + 1].to_string_lossy();
        let is_flag = FLAGS.contains(&next.split('=').next().unwrap_or_default());
        if words[index] == "--literal" && !is_flag {
            let text = words.remove(index + 1);
            words[index].extend(["=".into(), text]);
        }
        index += 1;
    }
}

/// Recognises the commonest mistake: a command to run, with no `--` before it.
pub fn missing_separator(refusal: &clap::Error) -> Option<Error> {
    let word = refusal.get(ContextKind::InvalidArg)?.to_string();
    let takes_command = refusal.get(ContextKind::Usage)?.to_string().contains("-- <CMD>");
    let is_slip =
        refusal.kind() == ErrorKind::UnknownArgument && takes_command && !word.starts_with('-');
    is_slip.then(|| {
        Error::usage(format!("unexpected argument {word:?}"))
            .hint(format!("put -- before the command, as in: -- {word} …"))
    })
}

/// Recognises a subcommand that is given without its group, as in `ttypool wait`.
pub fn missing_group(
    refusal: &clap::Error,
    words: &[OsString],
    root: impl FnOnce() -> clap::Command,
) -> Option<Error> {
    let word = refusal.get(ContextKind::InvalidSubcommand)?.to_string();
    let root = (*words.get(1)? == *word).then(root)?;
    let groups = root.get_subcommands().filter(|group| group.find_subcommand(&word).is_some());
    let meant: Vec<_> =
        groups.map(|group| format!("`ttypool {} {word}`", group.get_name())).collect();
    (!meant.is_empty()).then(|| {
        Error::usage(format!("there is no command {word:?}"))
            .hint(format!("try {}", meant.join(" or ")))
    })
}

pub fn usage_error(refusal: &clap::Error) -> Error {
    if refusal.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return Error::usage("a subcommand is needed").hint("add --help to see them");
    }
    let text = refusal.to_string();
    let first = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    let error = Error::usage(first.lines().map(str::trim).collect::<Vec<_>>().join(" "));
    match text.lines().find_map(|line| line.trim().strip_prefix("tip: ")) {
        Some(tip) => error.hint(tip),
        None => error,
    }
}

/// Reads standard input up to one byte beyond `max`, so that the caller can tell when it is too
/// long.
pub fn stdin_up_to(max: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(max as u64 + 1).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(|error| Error::failed("read standard input", error))
}

pub fn duration_ms(text: &str) -> Result<u64, String> {
    ttypool_config::duration::parse(text).map(|duration: Duration| ops::millis(duration))
}

pub fn key_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it as KEY=VALUE")
}

fn tag_filter(text: &str) -> Result<(String, Option<String>), &'static str> {
    match text.split_once('=').map_or((text, None), |(key, value)| (key, Some(value))) {
        ("", _) => Err("write it as KEY or KEY=VALUE"),
        (key, value) => Ok((key.to_owned(), value.map(str::to_owned))),
    }
}

pub fn within(range: RangeInclusive<u16>) -> impl TypedValueParser<Value = u16> {
    clap::value_parser!(u16).range(i64::from(*range.start())..=i64::from(*range.end()))
}

pub fn state() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(State::ALL.map(State::name)).try_map(|name| {
        let is_named = |state: &State| state.name().eq_ignore_ascii_case(&name);
        State::ALL.into_iter().find(is_named).ok_or("unknown state")
    })
}

#[derive(clap::Args)]
pub struct FilterArgs {
    /// Only terminals with this tag; repeat it to ask for several
    #[arg(long = "tag", value_name = "KEY[=VALUE]", value_parser = tag_filter)]
    tags: Vec<(String, Option<String>)>,
    /// Only terminals in this state
    #[arg(long, value_parser = state(), ignore_case = true)]
    state: Option<State>,
    /// Only terminals that exited with a code other than 0, or were lost
    #[arg(long)]
    failed: bool,
    /// Only terminals that were created, printed or ended within this time
    #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
    newer: Option<u64>,
    /// Look on this machine, in place of the local one
    #[arg(long, value_name = "ID")]
    endpoint: Option<EndpointId>,
    /// Look on every machine
    #[arg(long, conflicts_with = "endpoint")]
    all_endpoints: bool,
}

impl From<FilterArgs> for Filter {
    fn from(
        FilterArgs { tags, state, failed, newer, endpoint, all_endpoints }: FilterArgs,
    ) -> Self {
        Self { tags, state, failed, newer_ms: newer, endpoint, all_endpoints }
    }
}

/// Terminals by name or by filter. One of the two is required, so that a slip selects nothing.
#[derive(clap::Args)]
pub struct SelectionArgs {
    #[arg(value_name = "TARGET", required_unless_present_any = ["tags", "state", "failed", "newer"])]
    /// A terminal's id or name, with or without `local:`
    targets: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl From<SelectionArgs> for ops::Selection {
    fn from(args: SelectionArgs) -> Self {
        Self { targets: args.targets, filter: args.filter.into() }
    }
}

#[derive(clap::Args)]
pub struct EnvArgs {
    /// Set a variable, on top of this command's own environment; only its name is stored
    #[arg(long, value_name = "KEY=VALUE", value_parser = OsStringValueParser::new().try_map(variable))]
    env: Vec<(String, Bytes)>,
}

fn variable(word: OsString) -> Result<(String, Bytes), &'static str> {
    let equals = word.as_bytes().iter().position(|byte| *byte == b'=').filter(|at| *at > 0);
    let mut name = word.into_vec();
    let value = name.split_off(equals.ok_or("write it as KEY=VALUE")? + 1);
    name.pop();
    Ok((String::from_utf8(name).map_err(|_| "the name is not UTF-8")?, Bytes(value)))
}

impl From<EnvArgs> for Origin {
    fn from(args: EnvArgs) -> Self {
        Self { env: args.env, ..ttypool_client::origin() }
    }
}
