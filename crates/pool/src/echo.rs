//! Telling a program's output from the echo of what was sent to it.
//!
//! The tty echoes a line, and a shell that was not yet reading shows it again after its prompt.
//! A cursor carries only hashes of the sent lines, since they may be secrets.

use std::ops::Range;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// A long input is remembered by this many lines from its start, and as many from its end.
const LINES_FROM_EACH_END: usize = 32;
const HASH_BASE: u32 = 0x0100_0193;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SentLine {
    len: u32,
    hash: u32,
}

/// Hashes the lines of an input. A tab also ends a line here, since it is echoed as any number of
/// spaces.
pub fn sent_lines(text: &[u8]) -> Vec<SentLine> {
    let lines = || {
        let lines =
            text.split(|byte| matches!(byte, b'\r' | b'\n' | b'\t')).map(<[u8]>::trim_ascii);
        lines.filter(|line| !line.is_empty())
    };
    let mut sent = Vec::new();
    for line in lines().take(LINES_FROM_EACH_END).chain(lines().rev().take(LINES_FROM_EACH_END)) {
        let line = SentLine { len: line.len() as u32, hash: hash(line) };
        if !sent.contains(&line) {
            sent.push(line);
        }
    }
    sent
}

fn extend_hash(hash: u32, byte: &u8) -> u32 {
    hash.wrapping_mul(HASH_BASE).wrapping_add((*byte).into())
}

fn hash(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, extend_hash)
}

impl SentLine {
    /// Finds the last copy of the sent line in `line`, with a rolling hash.
    fn find_in(self, line: &str) -> Option<Range<usize>> {
        let (bytes, len) = (line.as_bytes(), self.len as usize);
        let weight = HASH_BASE.wrapping_pow(self.len);
        let mut window = hash(bytes.get(..len)?);
        let mut found = (window == self.hash).then_some(0);
        for (start, (leaving, entering)) in (1..).zip(bytes.iter().zip(&bytes[len..])) {
            window =
                extend_hash(window, entering).wrapping_sub(weight.wrapping_mul((*leaving).into()));
            if window == self.hash {
                found = Some(start);
            }
        }
        found.map(|start| start..start + len).filter(|range| line.get(range.clone()).is_some())
    }
}

/// Each sent line, and the number of the first line in which it has shown.
pub struct Echoes(Vec<(SentLine, Option<u64>)>);

impl Echoes {
    pub fn new(sent: &[SentLine]) -> Self {
        Self(sent.iter().map(|line| (*line, None)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn awaits_first_copy(&self) -> bool {
        self.0.iter().any(|(_, first)| first.is_none())
    }

    pub fn note(&mut self, number: u64, line: &str) {
        for (sent, first) in self.0.iter_mut().filter(|(_, first)| first.is_none()) {
            *first = sent.find_in(line).map(|_| number);
        }
    }

    /// Whether `line`, which matches, may do so only because it shows what was sent.
    ///
    /// The first copy of a sent line is its echo. So is a later one, unless the pattern asks for
    /// that whole text: then the caller waits for the program to say it back.
    pub fn is_only_echo(&self, pattern: &Regex, number: u64, line: &str) -> bool {
        self.0.iter().any(|(sent, first)| {
            let Some(copy) = sent.find_in(line) else { return false };
            let Some(inside) = pattern.find(&line[copy.clone()]) else { return false };
            let is_later_copy = first.is_some_and(|first| first < number);
            let matches_after = copy.end < line.len() && pattern.is_match(&line[copy.end..]);
            !(matches_after || (is_later_copy && inside.len() == copy.len()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first of `lines` that counts as a match.
    fn first_match<'a>(sent: &str, pattern: &str, lines: &[&'a str]) -> Option<&'a str> {
        let mut echoes = Echoes::new(&sent_lines(sent.as_bytes()));
        let pattern = Regex::new(pattern).unwrap();
        let counts = |(number, line): &(u64, &&str)| {
            echoes.note(*number, line);
            pattern.is_match(line) && !echoes.is_only_echo(&pattern, *number, line)
        };
        (1..).zip(lines).find(counts).map(|(_, line)| *line)
    }

    #[test]
    fn both_echoes_of_a_command_are_passed_over() {
        let lines = ["sleep 8; echo DONE", "me@box:~$ sleep 8; echo DONE", "DONE"];
        for pattern in ["DONE", "DONE$", "D.NE"] {
            assert_eq!(first_match("sleep 8; echo DONE\r", pattern, &lines), Some("DONE"));
        }
    }

    #[test]
    fn output_that_quotes_the_input_counts() {
        let lines = ["> approved", "RECEIVED:approved"];
        for pattern in ["RECEIVED:approved", "RECEIVED", "approved"] {
            assert_eq!(first_match("approved", pattern, &lines), Some("RECEIVED:approved"));
        }
    }

    #[test]
    fn each_line_of_a_paste_is_an_echo() {
        let lines = ["$ echo é ok", "$ true;   echo two ok", "é ok"];
        assert_eq!(first_match("echo é ok\ntrue;\techo two ok\n", "ok", &lines), Some("é ok"));
    }
}
