//! Searching a terminal's lines, as grep does.

use std::collections::VecDeque;
use std::io;

use jiff::Timestamp;
use regex::{Regex, RegexBuilder};
use ttypool_protocol::gap::Gap;
use ttypool_protocol::ops::Match;
use ttypool_protocol::text::Position;
use ttypool_protocol::{Error, Result};

use crate::{History, Lines};

/// A regular expression that is matched against one line at a time.
#[derive(Clone)]
pub struct Pattern {
    regex: Regex,
    /// A match in a line is also a match in any text that holds the line.
    holds_across_lines: bool,
}

impl Pattern {
    /// Compiles a regular expression or, with `fixed`, plain text. The error says what is wrong
    /// with the pattern.
    pub fn new(pattern: &str, fixed: bool, ignore_case: bool) -> Result<Self> {
        let source = if fixed { regex::escape(pattern) } else { pattern.to_owned() };
        let regex =
            RegexBuilder::new(&source).multi_line(true).case_insensitive(ignore_case).build();
        let regex = regex.map_err(|error| {
            let error = error.to_string();
            let cause = error.rsplit_once("error: ").map_or(error.as_str(), |(_, cause)| cause);
            Error::usage(format!("invalid regex {pattern:?}: {cause}"))
                .hint("put a backslash before characters such as ( [ . * to match them as text")
        })?;
        // These anchor to the ends of the whole text, or can make ^ and $ do so.
        let body = source.trim_start_matches("(?i)");
        let holds_across_lines = !["\\A", "\\z", "(?"].iter().any(|part| body.contains(part));
        Ok(Self { regex, holds_across_lines })
    }

    /// Returns the compiled expression, for a caller that needs to know where a match is.
    pub fn regex(&self) -> &Regex {
        &self.regex
    }

    /// This is false only if no line of `text` matches. It is much faster than asking about each
    /// line.
    pub fn may_match_in(&self, text: &str) -> bool {
        !self.holds_across_lines || self.regex.is_match(text)
    }
}

/// What to search for, and how much to show around each match.
#[derive(Clone)]
pub struct Query {
    /// A line is found if this matches anywhere in it.
    pub pattern: Pattern,
    /// Each match comes with up to this many lines before it.
    pub before: usize,
    /// Each match comes with up to this many lines after it.
    pub after: usize,
    /// The search stops after this many matches.
    pub max_count: u64,
}

/// Gives `found` each match in order, until it returns false. Returns the lines that were not
/// there to be searched. `conversation` is what a full-screen agent has said.
pub fn search(
    history: &History,
    conversation: &[Lines],
    target: &str,
    query: &Query,
    found: &mut dyn FnMut(Match) -> bool,
) -> io::Result<Vec<Gap>> {
    let mut search = Search {
        target,
        query,
        found,
        matches_left: query.max_count,
        recent: VecDeque::new(),
        unfinished: VecDeque::new(),
    };
    let mut gaps = Vec::new();
    let mut go_on = true;
    history.read(Position::START, false, |chunk| {
        gaps.extend(history.gaps_before(&chunk));
        go_on = (chunk.missing == 0 || search.end_context())
            && search.scan(&chunk.lines, Source::History);
        go_on
    })?;
    let matches_left = search.matches_left;
    go_on = go_on
        && search.end_context()
        && conversation.iter().all(|said| search.scan(said, Source::Conversation));
    // The alternate screen would only show the same matches again.
    let is_new = search.matches_left == matches_left;
    if go_on
        && search.end_context()
        && is_new
        && search.scan(&history.alternate_lines(), Source::AlternateScreen)
    {
        search.end_context();
    }
    gaps.extend(history.gap_at_end());
    Ok(gaps)
}

/// Where some lines come from. Only those of the history have numbers.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    History,
    Conversation,
    AlternateScreen,
}

struct Search<'a> {
    target: &'a str,
    query: &'a Query,
    found: &'a mut dyn FnMut(Match) -> bool,
    matches_left: u64,
    /// The lines just before the next one.
    recent: VecDeque<String>,
    /// Matches that still lack some of their following lines.
    unfinished: VecDeque<Match>,
}

impl Search<'_> {
    /// Returns whether to go on.
    fn scan(&mut self, lines: &Lines, source: Source) -> bool {
        if self.unfinished.is_empty() && !self.query.pattern.may_match_in(lines.text()) {
            let last = lines.text().split_terminator('\n').rev().take(self.query.before);
            last.collect::<Vec<_>>().iter().rev().for_each(|text| self.remember(text));
            return true;
        }
        for (number, bytes) in lines.numbered() {
            let text = &lines.text()[bytes];
            self.unfinished.iter_mut().for_each(|earlier| earlier.after.push(text.to_owned()));
            if self.matches_left > 0 && self.query.pattern.regex.is_match(text) {
                self.matches_left -= 1;
                self.unfinished.push_back(Match {
                    target: self.target.to_owned(),
                    line: (source == Source::History).then_some(number),
                    at: lines.time_of(number).and_then(|at| Timestamp::from_second(at).ok()),
                    text: text.to_owned(),
                    before: self.recent.iter().cloned().collect(),
                    after: Vec::new(),
                });
            }
            let complete = self.unfinished.pop_front_if(|m| m.after.len() == self.query.after);
            let is_wanted = complete.is_none_or(&mut self.found);
            if !is_wanted || (self.matches_left == 0 && self.unfinished.is_empty()) {
                return false;
            }
            self.remember(text);
        }
        true
    }

    fn remember(&mut self, text: &str) {
        if self.query.before > 0 {
            if self.recent.len() == self.query.before {
                self.recent.pop_front();
            }
            self.recent.push_back(text.to_owned());
        }
    }

    /// Context does not reach across a gap, or from one screen to the other.
    fn end_context(&mut self) -> bool {
        self.recent.clear();
        self.unfinished.drain(..).all(&mut self.found)
    }
}
