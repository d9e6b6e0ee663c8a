//! A terminal's facts in words.

use ttypool_protocol::agent::{Agent, Status};
use ttypool_protocol::terminal::{State, Tags};
use ttypool_protocol::text::brief;

use crate::output::Tint;

/// A list has one row for each terminal. The inbox gives all of a reason.
const MAX_REASON_CHARS: usize = 60;

pub fn state(state: State, exit_code: Option<i32>) -> (String, Tint) {
    match (state, exit_code) {
        (State::Running, _) => ("running".to_owned(), Tint::Green),
        (State::Exited, Some(0)) => ("exited 0".to_owned(), Tint::Plain),
        (State::Exited, Some(code)) => (format!("exited {code}"), Tint::Red),
        (other, _) => (other.name().to_owned(), Tint::Yellow),
    }
}

/// Describes an agent, as in `claude-code: needs input · approval`.
pub fn agent(agent: &Agent) -> (String, Tint) {
    let mut words = format!("{}: {}", agent.name, agent.doing());
    if let (Some(_), Some(reason)) = (agent.failure(), &agent.reason) {
        words += &format!(" ({})", brief(reason, MAX_REASON_CHARS));
    }
    let tint = match agent.status {
        _ if agent.failure().is_some() => Tint::Red,
        Status::NeedsInput => Tint::Yellow,
        Status::UnresolvedStop => Tint::Red,
        Status::Running => Tint::Green,
        _ => Tint::Plain,
    };
    (words, tint)
}

/// Quotes a command as it would be typed into a shell.
pub fn command(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

pub fn tags(tags: &Tags) -> String {
    tags.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(", ")
}

/// What this process exits with to pass on a program's result. A lost one has failed.
pub fn exit_status(exit_code: Option<i32>) -> u8 {
    exit_code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
