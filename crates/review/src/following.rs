//! Finding a comment's lines again in a file that has changed.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

const NEAR_LINES: usize = 3;
/// A shorter quote, such as a closing brace, is too common to be known without its neighbours.
const DISTINCT_CHARS: usize = 12;

/// The lines around a quote.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    /// The nearest comes first, here and in `after`.
    before: Vec<String>,
    after: Vec<String>,
}

impl Surroundings {
    /// Returns those of the `count` lines that start at the position `first`.
    pub fn of(lines: &[&str], first: usize, count: usize) -> Self {
        let own = |line: &&str| line.trim().chars().take(200).collect();
        Self {
            before: lines.iter().take(first).rev().take(NEAR_LINES).map(own).collect(),
            after: lines.iter().skip(first + count).take(NEAR_LINES).map(own).collect(),
        }
    }

    fn likeness(&self, other: &Self) -> usize {
        let pairs =
            self.before.iter().zip(&other.before).chain(self.after.iter().zip(&other.after));
        pairs.filter(|(one, other)| one == other && !one.is_empty()).count()
    }

    /// Returns the position at which `lines` now have `quote`, which was at `earlier`. Indentation
    /// does not count.
    pub fn find(&self, quote: &str, earlier: usize, lines: &[&str]) -> Option<usize> {
        let quoted: Vec<_> = quote.split('\n').map(str::trim).collect();
        let is_quote =
            |window: &[&str]| window.iter().map(|line| line.trim()).eq(quoted.iter().copied());
        let is_distinct = quoted.concat().len() >= DISTINCT_CHARS;
        let found = lines.windows(quoted.len()).enumerate().filter(|(_, window)| is_quote(window));
        let scored =
            found.map(|(first, _)| (self.likeness(&Self::of(lines, first, quoted.len())), first));
        let likely =
            scored.filter(|(likeness, first)| *likeness > 0 || is_distinct || *first == earlier);
        likely
            .max_by_key(|(likeness, first)| (*likeness, Reverse(first.abs_diff(earlier))))
            .map(|(_, first)| first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_line_is_followed_by_its_neighbours_and_lost_without_them() {
        let old = ["fn a() {", "one();", "}", "fn b() {", "two();", "}"];
        let surroundings = Surroundings::of(&old, 5, 1);
        let moved =
            ["// new", "  fn b() {", "  two();", "  }", "x", "}", "fn a() {", "one();", "}"];
        assert_eq!(surroundings.find("}", 5, &moved), Some(3));
        assert_eq!(surroundings.find("}", 5, &old[..3]), None);
    }

    #[test]
    fn a_distinct_range_is_followed_anywhere_until_it_changes() {
        let surroundings = Surroundings::of(&["a", "let total = 1;", "total + 1", "b"], 1, 2);
        let quote = "let total = 1;\ntotal + 1";
        assert_eq!(
            surroundings.find(quote, 1, &["x", "y", "let total = 1;", "total + 1"]),
            Some(2)
        );
        assert_eq!(surroundings.find(quote, 1, &["a", "let total = 2;", "total + 1", "b"]), None);
    }
}
