//! The terminals that have had the focus in this window, to go back and forward through.

use crate::commands::Way;

const MAX_JUMPS: usize = 100;

/// How the focus has come to a terminal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Arrival {
    Plain,
    /// The terminal has taken the pane of the one before it.
    InItsPane,
    /// The terminal needed the person.
    Called,
}

#[derive(Default)]
pub struct Jumps {
    /// The oldest comes first, and no terminal is here twice.
    visits: Vec<(String, Arrival)>,
    /// The position of the present visit.
    at: usize,
}

impl Jumps {
    /// Notes that `target` has the focus. Of several calls in a row only the last is kept, so that
    /// one step back leads to where the person was before them all.
    pub fn note(&mut self, target: &str, arrival: Arrival) {
        if self.visits.get(self.at).is_some_and(|(present, _)| present == target) {
            return;
        }
        self.visits.truncate(self.at + 1);
        if arrival == Arrival::Called && self.was_called() && self.at > 0 {
            self.visits.pop();
        }
        self.visits.retain(|(earlier, _)| earlier != target);
        self.visits.push((target.to_owned(), arrival));
        self.visits.drain(..self.visits.len().saturating_sub(MAX_JUMPS));
        self.at = self.visits.len() - 1;
    }

    pub fn was_called(&self) -> bool {
        self.visits.get(self.at).is_some_and(|(_, arrival)| *arrival == Arrival::Called)
    }

    /// Goes to the nearest visit that `exists`. It returns that terminal, and whether it has shared
    /// a pane with the present one.
    pub fn go(&mut self, way: Way, exists: impl Fn(&str) -> bool) -> Option<(String, bool)> {
        let is_there = |index: &usize| exists(&self.visits[*index].0);
        let to = match way {
            Way::Backward => (0..self.at).rfind(is_there),
            Way::Forward => (self.at + 1..self.visits.len()).find(is_there),
        }?;
        let from = std::mem::replace(&mut self.at, to);
        let shares_pane = self.visits[from.max(to)].1 == Arrival::InItsPane;
        // The person has chosen to come here, so the next call must not take this visit's place.
        if self.was_called() {
            self.visits[to].1 = Arrival::Plain;
        }
        Some((self.visits[to].0.clone(), shares_pane))
    }

    /// Returns the terminals other than the present one, the latest first.
    pub fn others(&self) -> impl Iterator<Item = &str> {
        let others = self.visits.iter().enumerate().filter(|(index, _)| *index != self.at);
        others.rev().map(|(_, (target, _))| target.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_step_back_returns_from_any_number_of_calls_and_skips_what_has_gone() {
        let mut jumps = Jumps::default();
        for target in ["first", "gone", "editor"] {
            jumps.note(target, Arrival::Plain);
        }
        for target in ["a", "b", "c"] {
            jumps.note(target, Arrival::Called);
            jumps.note(target, Arrival::Plain);
        }
        let mut go = |way| jumps.go(way, |target| target != "gone").map(|(target, _)| target);
        let ways = [Way::Backward, Way::Backward, Way::Backward, Way::Forward, Way::Forward];
        let visited = ways.map(&mut go).map(Option::unwrap_or_default);
        assert_eq!(visited, ["editor", "first", "", "editor", "c"]);
    }
}
