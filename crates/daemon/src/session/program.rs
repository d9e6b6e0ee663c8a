//! Seeing a prompt through for a program that is no agent, such as a shell or a REPL.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use ttypool_protocol::Result;
use ttypool_protocol::agent::{Outcome, Status};
use ttypool_protocol::gap::{Gap, GapCause};
use ttypool_protocol::journal::Fact;
use ttypool_protocol::shell::Waiting;
use ttypool_protocol::text::{Mark, Position};

use super::keyboard::Stroke;
use super::ledger::{Ending, Prompt};
use super::plain::Activity;
use super::reply::{self, Lacking};
use super::scene::Scene;
use super::{Handle, typing};
use crate::cursor::Cursor;
use crate::shell::{Command, News};
use crate::store::Row;
use crate::{blocking, output};

/// A program that has not been seen to read by now may never have got the prompt.
const CONFIRMATION: Duration = Duration::from_secs(20);
/// The status of a command that SIGINT has ended.
const INTERRUPTED: i32 = 130;

/// How far a program has got with a prompt, as the journal tells.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The program takes no pastes, so each line is typed when it asks for the next.
    pub is_line_by_line: bool,
    pub lines_entered: usize,
    /// It is a shell's command, so the turn of an agent that it runs, as in `claude -p`, does not
    /// end it. That changes if the agent stays to read the terminal.
    pub waits_for_shell: bool,
    /// Someone has pressed Ctrl-C since it was submitted.
    pub is_interrupted: bool,
    /// Ctrl-C was the last key before its end, so it may have caught that and exited with any code.
    is_interrupt_last: bool,
    is_suspended: bool,
    /// An agent that it runs has finished a turn without reading the terminal, as `claude -p` does.
    pub has_run_a_turn: bool,
    /// Someone else has typed since it was submitted, so a later command may be theirs.
    has_foreign_keys: bool,
    /// A command of theirs has followed it, so nothing more belongs to it.
    pub is_followed: bool,
    /// The numbers of the commands that it has started, and where the first one's output starts.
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
    pub exit_code: Option<i32>,
    pub command: Option<u64>,
    #[serde(flatten)]
    pub lacking: Lacking,
    /// Where the whole output starts, if the reply is only its end.
    pub cursor: Option<String>,
}

impl Run {
    pub fn observe(&mut self, fact: &Fact) {
        match fact {
            _ if self.is_followed => {}
            Fact::Suspended => self.is_suspended = true,
            Fact::Write { id, keys, .. } => {
                self.has_foreign_keys |= id.as_deref().and_then(Stroke::of).is_none();
                if self.end.is_none() {
                    self.is_interrupt_last = keys.interrupt;
                }
            }
            _ => {}
        }
    }

    pub fn hear(&mut self, news: &News) {
        let has_run = self.commands.is_some() || self.end.is_some();
        let may_be_anothers = has_run && self.has_foreign_keys && !self.is_line_by_line;
        match news {
            _ if self.is_followed => {}
            News::Started(Command { start: next, .. }) | News::RanNothing { end: next, .. }
                if may_be_anothers =>
            {
                self.is_followed = true;
                self.end.get_or_insert(Position::line(next.line.saturating_sub(1).max(1)));
            }
            News::Started(command) => {
                let number = command.record.number;
                self.commands.get_or_insert((number, number, command.start)).1 = number;
                (self.end, self.exit_code, self.has_run_nothing) = (None, None, false);
            }
            News::Ended(command) => {
                (self.end, self.exit_code) = (command.end, command.record.exit_code);
            }
            News::RanNothing { exit_code, end } => {
                (self.end, self.exit_code) = (Some(*end), *exit_code);
                self.has_run_nothing = self.commands.is_none();
            }
        }
    }

    fn exit_code_for(&self, text: &str) -> Option<i32> {
        // After a comment, a shell reports the status of the command before it.
        let is_comment =
            text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#'));
        if self.has_run_nothing && is_comment { None } else { self.exit_code }
    }

    fn outcome(&self) -> Outcome {
        let is_interrupted = self.is_interrupted
            && (self.is_interrupt_last || self.exit_code.is_none_or(|code| code == INTERRUPTED));
        match is_interrupted || self.is_suspended {
            true => Outcome::Interrupted,
            false => Outcome::Completed,
        }
    }
}

/// What a prompt that has been submitted to a program needs next.
pub enum Next {
    Wait,
    /// Its next line has been typed.
    Typed,
    /// It has started an agent that stays, and ends as that agent's first turn does.
    FollowAgent,
    End(Ending),
}

impl Scene<'_> {
    /// The bytes that submit the prompt's next line or, to a program that takes pastes, all of it.
    pub fn next_input(&self, text: &str, run: &Run) -> Result<Vec<u8>> {
        let modes = self.snapshot.state.modes;
        let typed = match text.split('\n').nth(run.lines_entered) {
            Some(line) if run.is_line_by_line => line.as_bytes().to_vec(),
            _ => typing::paste(text, &self.rules.typing, &modes),
        };
        Ok([typed, typing::key("Enter", &modes)?].concat())
    }

    /// The number of the line on which the program waits for input, and its prompt if that is known.
    pub fn prompt_line(&self) -> Option<(u64, Option<String>)> {
        let evidence = self.evidence();
        let is_waiting = self.has_agent() || evidence.activity().is_ready();
        let prompt = evidence.known_prompt().map(str::to_owned);
        is_waiting.then_some((self.snapshot.mark.position.line, prompt))
    }

    pub async fn advance_program(&mut self, prompt: &Prompt, text: &str) -> Result<Next> {
        let run = &prompt.run;
        let evidence = self.evidence();
        let has_more = run.is_line_by_line && run.lines_entered < text.split('\n').count();
        if has_more && !run.is_interrupted {
            if self.has_agent() || !evidence.takes_next_line() {
                return Ok(Next::Wait);
            }
            let bytes = self.next_input(text, run)?;
            self.write(Stroke::Enter(prompt.number), &prompt.author.name, bytes).await?;
            return Ok(Next::Typed);
        }
        let is_agents = self.has_agent() && !(run.waits_for_shell && self.snapshot.reader.is_shell);
        let outcome = match evidence.activity() {
            _ if run.is_followed => run.outcome(),
            _ if is_agents && run.waits_for_shell => {
                let is_reading = self.snapshot.reader.waiting != Waiting::No;
                return Ok(if is_reading { Next::FollowAgent } else { Next::Wait });
            }
            // The command has started an agent, which is now ready for prompts of its own.
            _ if is_agents && self.status() == Status::Idle => Outcome::Completed,
            _ if is_agents => return Ok(Next::Wait),
            activity if activity.is_ready() && has_more => Outcome::Interrupted,
            activity if activity.is_ready() => run.outcome(),
            Activity::NeverReads if evidence.quiet >= CONFIRMATION => Outcome::Unconfirmed,
            _ => return Ok(Next::Wait),
        };
        let output = self.handle.take_output_as_reply(prompt, text, self.prompt_line()).await;
        let reason = run.is_suspended.then(|| "it is suspended, and `fg` lets it go on".to_owned());
        Ok(Next::End(Ending { reason, output: Some(output), ..prompt.ending(outcome) }))
    }
}

impl Handle {
    /// Stores what the prompt has made the program print. `at_prompt` is the line on which the
    /// program waits again, and its prompt if that is known.
    pub async fn take_output_as_reply(
        &self,
        prompt: &Prompt,
        text: &str,
        at_prompt: Option<(u64, Option<String>)>,
    ) -> Output {
        let (run, mark, sent) = (prompt.run.clone(), prompt.mark, text.to_owned());
        let mut told = Output {
            exit_code: run.exit_code_for(text),
            command: run.commands.map(|(_, last, _)| last),
            ..Output::default()
        };
        let Some(Mark { position: typed_at, .. }) = mark else { return told };
        let unread = Gap { first_line: typed_at.line, lines: None, cause: GapCause::Damaged };
        told.lacking.gaps.push(unread);
        let Ok(history) = output::history(&self.pool, &self.terminal, false).await else {
            return told;
        };
        let read = blocking(move || {
            let marked = run.commands.filter(|(first, last, _)| first == last);
            let start = marked.map_or(typed_at, |(_, _, start)| start);
            let (last_line, shown) = at_prompt.unzip();
            let shown = shown.flatten();
            let end = run.end.or(last_line.map(|line| Position::line(line + 1)));
            let (mut lines, lacking) = reply::read(&history, start, end.unwrap_or(history.end()))
                .map_err(output::unreadable)?;
            let has_prompt_line = last_line.is_some_and(|line| line < history.end().line);
            if run.end.is_none() && has_prompt_line {
                let last = lines.pop().zip(shown.as_deref());
                lines.extend(last.and_then(|(line, prompt)| reply::before_prompt(&line, prompt)));
            }
            if marked.is_none() && lacking.omitted_lines == 0 {
                lines = match run.is_line_by_line && run.lines_entered > 1 {
                    true => {
                        let first = sent.lines().next().unwrap_or_default();
                        let lines = reply::without_pasted_echo(lines, first);
                        let rest = sent.split_once('\n').map_or("", |(_, rest)| rest);
                        reply::without_typed_echo(lines, rest, shown.as_deref().unwrap_or("\n"))
                    }
                    false => reply::without_pasted_echo(lines, &sent),
                };
            }
            Ok((reply::join(&lines), lacking, start))
        });
        let Ok((reply, lacking, start)) = read.await else { return told };
        if lacking.omitted_lines > 0 {
            let start = Mark { position: start, seen: Default::default() };
            told.cursor = Some(Cursor::new(&self.terminal.uid, start).encode());
        }
        let said = match prompt.run.waits_for_shell {
            true => None,
            false => self.terminal.read(|record| record.tracker.agent()?.text.clone()),
        };
        told.lacking = if said.is_some() { Lacking::default() } else { lacking };
        if let Some(text) = said.or(reply) {
            let row = Row::Reply { number: prompt.number, text };
            self.note(move |record, edit| edit.store(record, row)).await;
        }
        told
    }
}
