//! Holding the queue. When the person stops a turn, the prompts behind it must not start the agent
//! again at once. They wait until the person lets them go on or cancels them.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::journal::KeysSent;
use ttypool_protocol::{Code, Error};
use ttypool_status::Turn;

use super::ledger::{Ending, Ledger, Prompt, Stage};

/// A prompt that has been held for this long is dropped, since nobody may ever come back to it.
pub const MAX_HOLD: Duration = Duration::from_secs(3600);
/// Some agents report a turn that was stopped as they do any other.
const STOPPING: SignedDuration = SignedDuration::from_secs(5);

/// The person's latest key that may have stopped a turn.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PersonsKey {
    turn: u64,
    at: Timestamp,
    /// It was Esc or Ctrl-C. Any other key stops a turn only by refusing what a dialog asks.
    is_stop: bool,
}

impl Ending {
    pub fn held_too_long() -> Self {
        let message = "the person stopped the turn before this prompt, and did not let it go on";
        Self::refused(Error::new(Code::Held, message).hint("it was not sent; ask them first"))
    }

    pub fn cancelled(by: &str) -> Self {
        let error = Error::new(Code::Conflict, format!("the prompt was cancelled by {by}"));
        Self::refused(error.hint("it was not sent"))
    }
}

impl Ledger {
    /// The prompts that have not been typed yet, in the order in which they will be.
    pub fn queued(&self) -> impl Iterator<Item = &Prompt> {
        self.open
            .iter()
            .filter(|prompt| prompt.stage == Stage::Queued && prompt.withdrawal.is_none())
    }

    /// Adds a prompt behind all but those that are held.
    pub fn push(&mut self, prompt: Prompt) {
        let first_held = self.open.iter().position(|earlier| earlier.held_at.is_some());
        self.open.insert(first_held.unwrap_or(self.open.len()), prompt);
    }

    pub fn hold(&mut self, at: Timestamp) {
        for prompt in self.open.iter_mut().filter(|prompt| prompt.stage == Stage::Queued) {
            prompt.held_at.get_or_insert(at);
        }
    }

    pub fn note_persons_key(&mut self, keys: KeysSent, turn: &Turn, at: Timestamp) {
        let is_stop = keys.escape || keys.interrupt;
        let has_just_stopped = self.persons_key.is_some_and(|earlier| {
            earlier.is_stop
                && earlier.turn == turn.number
                && at.duration_since(earlier.at) < STOPPING
        });
        if turn.is_open && (is_stop || !has_just_stopped) {
            self.persons_key = Some(PersonsKey { turn: turn.number, at, is_stop });
        }
    }

    /// Holds the queue if the person's key has ended `turn`.
    pub fn hold_if_stopped(&mut self, turn: &Turn, now: Timestamp) {
        let Some(outcome) = turn.outcome() else { return };
        let Some(key) = self.persons_key.take().filter(|key| key.turn == turn.number) else {
            return;
        };
        let is_recent = now.duration_since(key.at) < STOPPING;
        // With no daemon at the time, the turn's end is seen late, and its cause not at all.
        let may_be_stopped = key.is_stop && (is_recent || !turn.is_reported());
        if outcome == Outcome::Interrupted || may_be_stopped {
            self.hold(now);
        }
    }
}
