//! What an agent's screen shows where no rule does, as after an update. Its status is then
//! `unknown`, or stays `running`, and is never guessed to be `idle`.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Source, Status};

use super::Tracker;
use super::screen::SETTLING;

/// Every agent has drawn its input box, or a dialog, within this time.
const START_UP: SignedDuration = SignedDuration::from_mins(1);
/// An agent at work turns a spinner or a timer more often than this.
const STILLNESS: SignedDuration = SignedDuration::from_secs(2);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Drift {
    /// Since when no rule has matched the screen, while its input box has never been seen.
    pub unmatched_since: Option<Timestamp>,
    /// That has lasted longer than any start.
    pub misses_box: bool,
    /// Its screen has gone on changing after a prompt, and the rule for work has never matched.
    pub misses_work: bool,
    /// When the screen last stopped showing work.
    pub work_left_at: Timestamp,
    /// The fingerprint of the words that it last showed.
    words: u64,
}

impl Drift {
    pub fn deadline(&self) -> Option<Timestamp> {
        self.unmatched_since.filter(|_| !self.misses_box)?.checked_add(START_UP).ok()
    }
}

impl Tracker {
    /// The key in the agent's file whose rule seems not to fit this release of the agent.
    pub fn unfit_rule(&self) -> Option<&'static str> {
        let Drift { misses_box, misses_work, .. } = self.screen.drift;
        misses_box.then_some("ready").or(misses_work.then_some("running"))
    }

    /// Whether its status is `unknown` only until its screen has come to rest after a prompt.
    pub fn may_be_at_work(&self) -> bool {
        let is_waited_for = self.root(Source::Screen).is_some_and(|claim| claim.idle_at.is_some());
        self.screen.drift.misses_work && is_waited_for
    }

    /// Takes in whether the screen still shows nothing that the agent's rules know.
    pub(super) fn follow_start_up(&mut self, is_unmatched: bool, at: Timestamp) {
        let drift = &mut self.screen.drift;
        if !is_unmatched {
            (drift.unmatched_since, drift.misses_box) = (None, false);
            return;
        }
        drift.unmatched_since.get_or_insert(at);
        if drift.deadline().is_some_and(|due| due <= at) {
            drift.misses_box = true;
            for claim in self.claims.iter_mut().filter(|claim| claim.status == Status::Starting) {
                claim.infer(Status::Unknown, "no rule has matched its screen", at);
            }
        }
    }

    /// A long reply may push the spinner out of sight, so a turn goes on for as long as words come.
    pub(super) fn follow_reply(&mut self, words: u64, may_be_reply: bool, at: Timestamp) {
        let has_new_words = std::mem::replace(&mut self.screen.drift.words, words) != words;
        // Any other source that knows of the turn will tell of its end, and sooner.
        if has_new_words && may_be_reply && !self.is_turn_known_off_screen() {
            // The end of a turn takes a few frames to draw. After that, a model may pause.
            let is_reply = at.duration_since(self.screen.drift.work_left_at) > SETTLING;
            let may_pause = is_reply && self.turn.doubt.is_none_or(|doubt| doubt.is_answer);
            self.expect_end_within(if may_pause { STILLNESS } else { SETTLING }, at);
        }
    }

    /// Sets how long the screen must stay as it is, if it has stopped showing work.
    pub(super) fn expect_end_within(&mut self, stillness: SignedDuration, at: Timestamp) {
        for claim in self.claims.iter_mut().filter(|claim| claim.source == Source::Screen) {
            if claim.is_in_turn() && claim.idle_at.is_some() && !self.screen.awaits_reaction {
                claim.idle_at = at.checked_add(stillness).ok();
            }
        }
    }

    /// Takes in a change above an empty input box, where no rule has seen any work.
    pub(super) fn note_unexplained_change(&mut self, at: Timestamp) {
        let still_at = at.checked_add(STILLNESS).ok();
        for claim in self.claims.iter_mut().filter(|claim| claim.source == Source::Screen) {
            if claim.idle_at.is_some() && claim.idle_at < still_at {
                claim.enter(Status::Unknown, at);
                "its screen keeps changing, but no rule shows work".clone_into(&mut claim.reason);
                claim.idle_at = still_at;
                self.screen.drift.misses_work = true;
            }
        }
    }
}
