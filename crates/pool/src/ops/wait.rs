//! `wait`, for a state or for a line.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use ttypool_history::search::Pattern;
use ttypool_history::{History, Lines};
use ttypool_protocol::gap::Gap;
use ttypool_protocol::ops::{Until, Wait, WaitResult, Waited};
use ttypool_protocol::terminal::State;
use ttypool_protocol::text::Position;
use ttypool_protocol::{Code, Error, Result};

use crate::cursor::Cursor;
use crate::echo::Echoes;
use crate::output::{self, Follower, Reading};
use crate::record::Record;
use crate::registry::Terminal;
use crate::{Call, Perform, Pool, blocking};

/// A line that is still being written may be half an echo, so its match must stand this long.
const ECHO_TIMEOUT: Duration = Duration::from_millis(250);
/// An echo that has not shown within this many lines is not looked for in lines that do not match.
const ECHO_HORIZON: u64 = 1000;
/// When an unfinished line has left the screen, this much of its end is matched again with what
/// follows.
const OVERLAP_BYTES: u64 = 64 << 10;
const FOR_EVER: Duration = Duration::from_secs(200 * 365 * 86_400);

impl Perform<Pool> for Wait {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Waited> {
        let time_limit = self.timeout_ms.map_or(FOR_EVER, Duration::from_millis);
        let deadline = Instant::now() + time_limit.min(FOR_EVER);
        let terminals = pool.registry.find_each(&self.targets, &call.caller)?;
        let mut waits = JoinSet::new();
        for (index, terminal) in terminals.iter().cloned().enumerate() {
            match &self.until {
                &Until::State(state) => {
                    waits.spawn(async move { (index, for_state(&terminal, state, deadline).await) })
                }
                Until::Match { pattern, since } => {
                    let matcher = Matcher::new(pattern, since.as_deref(), &terminal)?;
                    let follower = Follower::new(Arc::clone(pool), Arc::clone(&terminal));
                    waits.spawn(async move {
                        (index, for_line(&terminal, follower, matcher, deadline).await)
                    })
                }
            };
        }
        let mut reached = vec![None; terminals.len()];
        while let Some(joined) = waits.join_next().await {
            match joined.map_err(|error| Error::failed("wait", error))? {
                (index, Ok(result)) => reached[index] = result,
                // Another terminal may still print the line.
                (_, Err(error)) if self.any && error.code == Code::NoMatch && !waits.is_empty() => {
                }
                (_, Err(error)) => return Err(error),
            }
            if self.any && reached.iter().any(Option::is_some) {
                break;
            }
        }
        let so_far = |(reached, terminal): (Option<WaitResult>, &Arc<Terminal>)| {
            reached.unwrap_or_else(|| unfinished_result(&terminal.record()))
        };
        conclude_wait(reached.into_iter().zip(&terminals).map(so_far).collect(), self.any)
    }
}

/// Makes a wait's reply from each terminal's result, by choosing the one that decides it.
pub fn conclude_wait(items: Vec<WaitResult>, any: bool) -> Result<Waited> {
    let first = |wanted: fn(&WaitResult) -> bool| items.iter().find(|item| wanted(item));
    let decisive = match any {
        true => first(|item| item.done).or_else(|| first(|item| item.state == State::Running)),
        false => first(|item| !item.done)
            .or_else(|| first(|item| item.state != State::Running && item.exit_code != Some(0))),
    };
    let decisive = decisive.or(items.first()).cloned();
    let decisive = decisive.ok_or_else(|| Error::usage("there is no terminal to wait for"))?;
    Ok(Waited { timed_out: !decisive.done, decisive, items })
}

fn unfinished_result(record: &Record) -> WaitResult {
    let Record { state, exit_code, signal, .. } = *record;
    WaitResult { target: record.target(), state, exit_code, signal, line: None, done: false }
}

fn finished_result(record: &Record, line: Option<String>) -> WaitResult {
    WaitResult { line, done: true, ..unfinished_result(record) }
}

/// A terminal that is lost will never exit, so that ends a wait for its exit too.
async fn for_state(
    terminal: &Terminal,
    state: State,
    deadline: Instant,
) -> Result<Option<WaitResult>> {
    let reached = terminal.until(|record| {
        record.state == state || (record.state, state) == (State::Lost, State::Exited)
    });
    tokio::select! {
        biased;
        record = reached => terminal.require_present().map(|()| Some(finished_result(&record, None))),
        () = sleep_until(deadline) => Ok(None),
    }
}

async fn for_line(
    terminal: &Terminal,
    mut follower: Follower,
    mut matcher: Matcher,
    deadline: Instant,
) -> Result<Option<WaitResult>> {
    loop {
        if let Some(Reading { history, ended }) = follower.read().await? {
            let found;
            (found, matcher) = blocking(move || {
                Ok((matcher.scan(&history).map_err(output::unreadable)?, matcher))
            })
            .await?;
            if found.is_some() {
                return Ok(Some(finished_result(&terminal.record(), found)));
            }
            if let Some(record) = ended {
                return Err(matcher.ended_without_match(&record));
            }
        }
        tokio::select! {
            biased;
            () = sleep_until(deadline) => return Ok(None),
            () = follower.changed() => {}
            () = sleep(ECHO_TIMEOUT), if matcher.tentative.is_some() => {}
        }
    }
}

struct Matcher {
    pattern: Pattern,
    since: Option<Cursor>,
    echoes: Echoes,
    /// Nothing before this can match any more.
    scanned: Position,
    /// An unfinished line that matches, and when it was first seen to.
    tentative: Option<(u64, Instant)>,
    /// The lines that were not there to be matched.
    gaps: Vec<Gap>,
}

impl Matcher {
    fn new(pattern: &str, since: Option<&str>, terminal: &Terminal) -> Result<Self> {
        let pattern = Pattern::new(pattern, false, false)?;
        let since = since.map(|text| Cursor::decode(text, &terminal.uid)).transpose()?;
        let echoes = Echoes::new(since.as_ref().map_or(&[], |cursor| &cursor.sent));
        Ok(Self {
            pattern,
            since,
            echoes,
            scanned: Position::START,
            tentative: None,
            gaps: Vec::new(),
        })
    }

    fn scan(&mut self, history: &History) -> io::Result<Option<String>> {
        let unseen =
            self.since.as_ref().map_or(Ok(Position::START), |c| c.unseen_start(history))?;
        let unfinished = history.is_live().then(|| history.mark().position.line);
        let earlier = self.tentative.take();
        let mut found = self.first_match_above_cursor(history, unfinished);
        if found.is_none() {
            history.read(unseen.max(self.scanned), false, |chunk| {
                self.gaps.extend(history.gaps_before(&chunk));
                let near_send = chunk.lines.start.line < unseen.line + ECHO_HORIZON;
                found = self.first_match(&chunk.lines, near_send, unfinished);
                found.is_none()
            })?;
            self.gaps.extend(history.gap_at_end());
        }
        let settled = history.final_lines_end();
        self.scanned = Position { offset: settled.offset.saturating_sub(OVERLAP_BYTES), ..settled };
        match found {
            Some((number, _)) if Some(number) == unfinished && !self.echoes.is_empty() => {
                let first_seen = earlier.filter(|(line, _)| *line == number);
                let (_, since) =
                    *self.tentative.insert(first_seen.unwrap_or((number, Instant::now())));
                if since.elapsed() < ECHO_TIMEOUT {
                    found = None;
                }
            }
            Some(_) => {}
            None => {
                let mut rows = history.alternate_lines();
                rows.start = history.end();
                found = self.first_match(&rows, true, None);
            }
        }
        Ok(found.map(|(_, text)| text))
    }

    /// Looks for a match among the lines that the program has gone back to and rewritten.
    fn first_match_above_cursor(
        &mut self,
        history: &History,
        cursor_line: Option<u64>,
    ) -> Option<(u64, String)> {
        let above = self.since.as_ref()?.above.as_ref()?;
        if above.end_line() <= self.scanned.line {
            return None;
        }
        above.new_lines(history).iter().find_map(|line| self.first_match(line, true, cursor_line))
    }

    fn first_match(
        &mut self,
        lines: &Lines,
        near_send: bool,
        cursor_line: Option<u64>,
    ) -> Option<(u64, String)> {
        let looks_for_echo = near_send && self.echoes.awaits_first_copy();
        let holds_cursor = cursor_line.is_some_and(|line| line <= lines.end().line);
        if !looks_for_echo && !holds_cursor && !self.pattern.may_match_in(lines.text()) {
            return None;
        }
        let regex = self.pattern.regex();
        lines.numbered().find_map(|(number, bytes)| {
            let line = &lines.text()[bytes];
            // No line keeps the blank after a prompt, but people write it in their patterns.
            let is_prompt = cursor_line == Some(number) && !line.is_empty();
            let matches =
                regex.is_match(line) || (is_prompt && regex.is_match(&format!("{line} ")));
            if matches || looks_for_echo {
                self.echoes.note(number, line);
            }
            (matches && !self.echoes.is_only_echo(regex, number, line))
                .then(|| (number, line.to_owned()))
        })
    }

    fn ended_without_match(&self, record: &Record) -> Error {
        let how =
            record.exit_code.map_or("was lost".to_owned(), |code| format!("exited with {code}"));
        let target = record.target();
        let pattern = self.pattern.regex().as_str();
        let gaps: String = self.gaps.iter().map(|gap| format!("; {gap}")).collect();
        Error::new(Code::NoMatch, format!("{target} {how} before a line matched {pattern:?}{gaps}"))
            .hint("`ttypool terminal capture` shows what it printed")
    }
}
