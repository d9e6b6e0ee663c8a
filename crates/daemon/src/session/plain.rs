//! A program that is no agent, such as a shell or a REPL. Only its prompt tells that it is ready.

use std::path::Path;
use std::time::Duration;

use ttypool_protocol::agent::Status;
use ttypool_protocol::keeper::Snapshot;

use super::age;
use crate::record::Record;

/// A line that only looks like a prompt is soon followed by more.
pub const QUIET_AT_PROMPT: Duration = Duration::from_millis(120);
/// For a program that shows no prompt.
const QUIET: Duration = Duration::from_secs(1);
const PROMPT_ENDS: [char; 10] = ['$', '#', '%', '>', '❯', '›', '»', 'λ', ':', '?'];

/// A shell that reads commands from its terminal.
pub fn is_shell(command: &[String]) -> bool {
    let Some((program, arguments)) = command.split_first() else { return false };
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_option =
        |word: &String| word.starts_with("--") || ["-i", "-l", "-il"].contains(&&**word);
    ["sh", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh", "nu"].contains(&name)
        && arguments.iter().all(is_option)
}

fn cursor_row(snapshot: &Snapshot) -> &str {
    snapshot.rows.get(usize::from(snapshot.state.cursor.row)).map_or("", |row| row.text())
}

/// The cursor's row holds a prompt of one word, and nothing else.
pub fn is_bare_prompt(snapshot: &Snapshot) -> bool {
    let row = cursor_row(snapshot).trim_matches([' ', '│', '┃']);
    row.ends_with(PROMPT_ENDS) && !row.contains(' ')
}

pub fn shows_prompt(snapshot: &Snapshot) -> bool {
    let (row, modes) = (cursor_row(snapshot), snapshot.state.modes);
    // A line editor leaves line mode to read, and goes back to it to run what it has read.
    let is_editing = !snapshot.line_discipline.canonical
        && (!row.is_empty() || modes.bracketed_paste || modes.alternate_screen);
    is_editing || row.ends_with(PROMPT_ENDS)
}

pub fn status(record: &Record, snapshot: &Snapshot) -> Status {
    let entered_at = record.keyboard.entered_at;
    let quiet = age(snapshot.last_output_at.map_or(entered_at, |at| at.max(entered_at)));
    let has_answered = snapshot.last_output_at >= Some(entered_at);
    let is_promptless = !record.prompts.has_shown_prompt
        && !is_shell(&record.command)
        && [Some(0), record.pid].contains(&Some(record.tracker.foreground().pid));
    match quiet {
        _ if quiet >= QUIET_AT_PROMPT && has_answered && shows_prompt(snapshot) => Status::Idle,
        _ if quiet >= QUIET && is_promptless => Status::Unknown,
        _ => Status::Running,
    }
}

/// What a line of input made the program print: `output` less the echo and the next prompt.
pub fn reply(output: &str, sent: &str, ends_in_prompt: bool) -> Option<String> {
    let mut lines: &[&str] = &output.lines().collect::<Vec<_>>();
    for typed in sent.lines() {
        if lines.first().is_some_and(|line| line.trim_end().ends_with(typed.trim())) {
            lines = &lines[1..];
        }
    }
    let lines = &lines[..lines.len().saturating_sub(ends_in_prompt.into())];
    Some(lines.join("\n").trim_matches('\n').to_owned()).filter(|text| !text.is_empty())
}
