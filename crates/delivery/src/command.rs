//! A prompt for a program that is no agent, such as a shell or a REPL: how far it has got, and the
//! output that is its reply.

use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::gap::{Gap, GapCause};
use ttypool_protocol::journal::Fact;
use ttypool_protocol::text::Position;
use ttypool_status::shell::{Command, ShellEvent};
use ttypool_status::{TurnEnd, TurnEvent};

use crate::echo;
use crate::keyboard::WriteKind;

/// The exit code of a command that SIGINT has ended.
const INTERRUPTED: i32 = 130;

/// How far a program has got with a prompt, as the journal tells.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CommandProgress {
    /// The program takes no pastes, so each line is typed when it asks for the next.
    pub is_line_by_line: bool,
    pub lines_entered: usize,
    /// It is a shell's command, so the turn of an agent that it runs, as in `claude -p`, does not
    /// end it. That changes if the agent stays to read the terminal.
    pub waits_for_shell: bool,
    /// The latest turn of such an agent, and how it has ended if it has.
    pub latest_turn: Option<(u64, Option<TurnEnd>)>,
    /// Such an agent has finished a turn without reading the terminal.
    pub has_run_a_turn: bool,
    /// Someone has pressed Ctrl-C since it was submitted.
    pub is_interrupted: bool,
    /// Ctrl-C was the last key before its end, so it may have caught that and exited with any code.
    is_interrupt_last: bool,
    pub is_suspended: bool,
    /// Someone else has typed since it was submitted, so a later command may be theirs.
    has_foreign_keys: bool,
    /// A command of theirs has followed it, so nothing more belongs to it.
    pub is_followed: bool,
    /// The numbers of the first and last command that it has started, and where their output starts.
    commands: Option<(u64, u64, Position)>,
    /// Where the output ends, if a mark has said so.
    end: Option<Position>,
    pub exit_code: Option<i32>,
    has_run_nothing: bool,
}

/// What a program's reply comes with.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    /// The exit code of the shell's command, if the shell has reported one.
    pub exit_code: Option<i32>,
    /// That command's number among those that the shell has run.
    pub command: Option<u64>,
    /// The lines that the reply lacks.
    #[serde(flatten)]
    pub lacking: Lacking,
    /// Where the whole output starts, if the reply is only its end.
    pub cursor: Option<String>,
}

/// The lines that a reply lacks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lacking {
    /// How many there are before its start, for which it had no room.
    pub omitted_lines: u64,
    /// Those that history no longer has.
    pub gaps: Vec<Gap>,
}

/// The part of a terminal's history that a prompt has made its program print.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OutputRange {
    /// Where it starts.
    pub start: Position,
    /// Where it ends. With none, it goes to the end of the history.
    pub end: Option<Position>,
}

/// The last lines of an [`OutputRange`], as many as a reply has room for.
#[derive(Debug, Clone, PartialEq)]
pub struct OutputLines {
    /// The lines, with no line breaks.
    pub lines: Vec<String>,
    /// Those of the range that are not among them.
    pub lacking: Lacking,
    /// The cursor for the start of the range.
    pub cursor: String,
    /// Where the whole history ends.
    pub history_end: Position,
}

/// The line on which a program waits for input again.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct PromptLine {
    pub number: u64,
    /// The program's prompt, such as `$`, if that is known.
    pub prompt: Option<String>,
}

impl CommandProgress {
    pub fn observe(&mut self, fact: &Fact) {
        match fact {
            _ if self.is_followed => {}
            Fact::Suspended => self.is_suspended = true,
            Fact::Write { id, keys, .. } => {
                self.has_foreign_keys |= WriteKind::of(id.as_deref()).is_none();
                if self.end.is_none() {
                    self.is_interrupt_last = keys.interrupt;
                }
            }
            _ => {}
        }
    }

    pub fn hear(&mut self, event: &ShellEvent) {
        let has_run = self.commands.is_some() || self.end.is_some();
        let may_be_anothers = has_run && self.has_foreign_keys && !self.is_line_by_line;
        match event {
            _ if self.is_followed => {}
            ShellEvent::Started(Command { start: next, .. })
            | ShellEvent::RanNothing { end: next, .. }
                if may_be_anothers =>
            {
                self.is_followed = true;
                self.end.get_or_insert(Position::line(next.line.saturating_sub(1).max(1)));
            }
            ShellEvent::Started(command) => {
                let number = command.record.number;
                self.commands.get_or_insert((number, number, command.start)).1 = number;
                self.end = None;
                self.exit_code = None;
                self.has_run_nothing = false;
            }
            ShellEvent::Ended(command) => {
                self.end = command.end;
                self.exit_code = command.record.exit_code;
            }
            ShellEvent::RanNothing { exit_code, end } => {
                self.end = Some(*end);
                self.exit_code = *exit_code;
                self.has_run_nothing = self.commands.is_none();
            }
        }
    }

    /// Takes in a turn of an agent that the command runs.
    pub fn note_turn(&mut self, event: &TurnEvent) {
        match event {
            TurnEvent::Began(turn, _) => self.latest_turn = Some((*turn, None)),
            TurnEvent::Ended(turn, end) | TurnEvent::Revised(turn, end)
                if self.latest_turn.is_some() =>
            {
                self.latest_turn = Some((*turn, Some(end.clone())));
                self.has_run_a_turn |= end.outcome != Outcome::Died;
            }
            _ => {}
        }
    }

    pub fn outcome(&self) -> Outcome {
        let is_interrupted = self.is_interrupted
            && (self.is_interrupt_last || self.exit_code.is_none_or(|code| code == INTERRUPTED));
        if is_interrupted || self.is_suspended { Outcome::Interrupted } else { Outcome::Completed }
    }

    /// What is known without the output of the prompt with that `text`.
    pub fn exit(&self, text: &str) -> Output {
        let is_comment =
            text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#'));
        Output {
            // After a comment, a shell reports the status of the command before it.
            exit_code: if self.has_run_nothing && is_comment { None } else { self.exit_code },
            command: self.commands.map(|(_, last, _)| last),
            ..Output::default()
        }
    }

    /// Where the output starts, if the prompt has been one command with marks.
    fn marked_start(&self) -> Option<Position> {
        let (first, last, start) = self.commands?;
        (first == last).then_some(start)
    }

    pub fn output_range(&self, typed_at: Position, at: Option<&PromptLine>) -> OutputRange {
        let after_prompt = at.map(|line| Position::line(line.number + 1));
        OutputRange {
            start: self.marked_start().unwrap_or(typed_at),
            end: self.end.or(after_prompt),
        }
    }

    /// The lines that were `read`, less the echo of `text` and the prompt `at` which the program waits.
    pub fn reply(&self, text: &str, read: &OutputLines, at: Option<&PromptLine>) -> Option<String> {
        let mut lines = read.lines.clone();
        let prompt = at.and_then(|line| line.prompt.as_deref());
        if self.end.is_none() && at.is_some_and(|line| line.number < read.history_end.line) {
            let last = lines.pop().zip(prompt);
            lines.extend(last.and_then(|(line, prompt)| echo::before_prompt(&line, prompt)));
        }
        if self.marked_start().is_some() || read.lacking.omitted_lines > 0 {
            return echo::join(&lines);
        }
        let lines = match text.split_once('\n') {
            Some((first, rest)) if self.is_line_by_line && self.lines_entered > 1 => {
                let lines = echo::without_pasted_echo(lines, first);
                // No line holds a line break, so none is taken for an unknown prompt.
                echo::without_typed_echo(lines, rest, prompt.unwrap_or("\n"))
            }
            _ => echo::without_pasted_echo(lines, text),
        };
        echo::join(&lines)
    }
}

impl Lacking {
    /// For output from `typed_at` on that cannot be read at all.
    pub(crate) fn everything(typed_at: Position) -> Self {
        let gap = Gap { first_line: typed_at.line, lines: None, cause: GapCause::Damaged };
        Self { omitted_lines: 0, gaps: vec![gap] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reply to `text`, with the program back at its prompt on line 9.
    fn reply(run: &CommandProgress, text: &str, shown: &str, history_end: u64) -> String {
        let read = OutputLines {
            lines: shown.lines().map(str::to_owned).collect(),
            lacking: Lacking::default(),
            cursor: String::new(),
            history_end: Position::line(history_end),
        };
        let at = PromptLine { number: 9, prompt: Some("$".to_owned()) };
        run.reply(text, &read, Some(&at)).unwrap_or_default()
    }

    #[test]
    fn the_last_line_is_the_programs_prompt_only_if_history_has_that_line() {
        let run = CommandProgress::default();
        assert_eq!(reply(&run, "ls", "$ ls\na\n$", 10), "a");
        assert_eq!(reply(&run, "ls", "$ ls\na", 9), "a");
    }

    #[test]
    fn echoes_among_the_output_go_only_if_lines_were_typed_one_by_one() {
        for (is_line_by_line, lines_entered, shown, expected) in [
            (true, 2, "$ a\n1\n$ b\n2", "1\n2"),
            (true, 1, "$ a\n1\nb", "$ a\n1\nb"),
            (false, 2, "$ a\nb\n1\nb", "1\nb"),
        ] {
            let run = CommandProgress { is_line_by_line, lines_entered, ..Default::default() };
            assert_eq!(reply(&run, "a\nb", shown, 9), expected);
        }
    }

    #[test]
    fn the_end_of_a_turn_that_began_before_the_command_is_not_its_own() {
        let mut run = CommandProgress::default();
        let end = TurnEnd { outcome: Outcome::Completed, is_reported: true, reason: None };
        run.note_turn(&TurnEvent::Ended(1, end));
        assert_eq!(run, CommandProgress::default());
    }
}
