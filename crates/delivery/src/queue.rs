//! The prompts of one terminal that have not ended yet.
//!
//! When the person stops a turn, the prompts behind it must not start the agent again at once. They
//! are held until the person lets them go on or cancels them.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::PromptId;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::journal::KeysSent;
use ttypool_protocol::session::Delivery;
use ttypool_protocol::text::Fingerprint;
use ttypool_status::program::KnownReaders;
use ttypool_status::{Turn, TurnEnd};

use crate::effect::{Effect, Row};
use crate::number::PromptNumber;
use crate::prompt::{Ending, Prompt, Stage};

/// Some agents report a stopped turn as they do any other. One that ends this soon after the
/// person's Esc or Ctrl-C counts as stopped.
const STOP_TAKES_EFFECT: SignedDuration = SignedDuration::from_secs(5);

/// The open prompts of a terminal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PromptQueue {
    /// In the order in which they are typed. Only the first ever is.
    pub(crate) open: Vec<Prompt>,
    /// The latest prompt's number.
    pub(crate) count: PromptNumber,
    /// A prompt whose sender got a question or a time-out while it was queued, and may well send
    /// it again: its number, its sender and its text.
    pub(crate) repeatable: Option<(PromptNumber, String, Fingerprint)>,
    /// When its sender was told of a question. After a time-out this is unset.
    pub(crate) repeatable_since: Option<Timestamp>,
    pub(crate) readers: KnownReaders,
    persons_key: Option<PersonsKey>,
}

/// The person's latest key that may have stopped a turn.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct PersonsKey {
    /// The turn that was open, or else the next, which may be stopped before it is seen to begin.
    turn: u64,
    at: Timestamp,
    /// It was Esc or Ctrl-C. Any other key stops a turn only by refusing what a dialog asks.
    is_stop: bool,
}

/// Says which of the open prompts are meant.
#[derive(Debug, Clone, PartialEq)]
pub enum Selector {
    /// Those with these numbers.
    Numbers(Vec<PromptNumber>),
    /// The one with this id.
    Key(PromptId),
    /// All but the person's own.
    NotThePersons,
}

impl Selector {
    fn selects(&self, prompt: &Prompt) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.contains(&prompt.number),
            Self::Key(key) => prompt.key == *key,
            Self::NotThePersons => !prompt.author.is_person,
        }
    }
}

impl PromptQueue {
    /// All of them, in the order in which they are typed.
    pub fn open(&self) -> &[Prompt] {
        &self.open
    }

    /// The one with that number, unless it has ended.
    pub fn find(&self, number: PromptNumber) -> Option<&Prompt> {
        self.open.iter().find(|prompt| prompt.number == number)
    }

    /// Those that have not been typed yet, in the order in which they will be.
    pub fn queued(&self) -> impl Iterator<Item = &Prompt> {
        self.open.iter().filter(|prompt| prompt.is_untyped() && prompt.withdrawal.is_none())
    }

    /// The one that has been submitted, if any has.
    pub fn under_way(&self) -> Option<&Prompt> {
        self.open.first().filter(|prompt| prompt.delivery() != Delivery::Queued)
    }

    /// The one that a program other than an agent has been given, and has not finished.
    pub fn in_program(&self) -> Option<&Prompt> {
        self.open.first().filter(|prompt| prompt.is_in_program())
    }

    /// Whether the same text from the same sender would count as this prompt.
    pub fn is_repeatable(&self, number: PromptNumber) -> bool {
        self.repeatable.as_ref().is_some_and(|(own, ..)| *own == number)
    }

    pub(crate) fn in_program_mut(&mut self) -> Option<&mut Prompt> {
        self.open.first_mut().filter(|prompt| prompt.is_in_program())
    }

    pub(crate) fn find_mut(&mut self, number: PromptNumber) -> Option<&mut Prompt> {
        self.open.iter_mut().find(|prompt| prompt.number == number)
    }

    pub(crate) fn hold(&mut self, at: Timestamp) {
        for prompt in self.open.iter_mut().filter(|prompt| prompt.is_untyped()) {
            prompt.held_at.get_or_insert(at);
        }
    }

    pub(crate) fn end_hold(&mut self) {
        self.open.iter_mut().for_each(|prompt| prompt.held_at = None);
    }

    pub(crate) fn note_persons_key(&mut self, keys: KeysSent, turn: &Turn, at: Timestamp) {
        let is_stop = keys.escape || keys.interrupt;
        let has_just_stopped = self.persons_key.is_some_and(|earlier| {
            earlier.is_stop
                && earlier.turn == turn.number
                && at.duration_since(earlier.at) < STOP_TAKES_EFFECT
        });
        if is_stop || (turn.is_open && !has_just_stopped) {
            let turn = turn.number + u64::from(!turn.is_open);
            self.persons_key = Some(PersonsKey { turn, at, is_stop });
        } else if keys.enter && !turn.is_open && self.under_way().is_none() {
            self.forget_persons_key();
        }
    }

    /// A key from before a prompt was typed cannot stop that prompt's turn.
    pub(crate) fn forget_persons_key(&mut self) {
        self.persons_key = None;
    }

    /// For a turn that is known to have been interrupted.
    pub(crate) fn hold_if_person_stopped(&mut self, now: Timestamp) {
        if self.persons_key.take().is_some() {
            self.hold(now);
        }
    }

    /// Holds the queue if it is the person's key that has ended that `turn`.
    pub(crate) fn hold_if_stopped(&mut self, turn: u64, end: &TurnEnd, now: Timestamp) {
        let Some(key) = self.persons_key else { return };
        let is_recent = now.duration_since(key.at) < STOP_TAKES_EFFECT;
        // With no daemon at the time, the turn's end is seen late, and its cause not at all.
        let may_be_stopped = key.is_stop && key.turn == turn && (is_recent || !end.is_reported);
        if end.outcome == Outcome::Interrupted || may_be_stopped {
            self.hold_if_person_stopped(now);
        }
    }

    /// Ends the selected prompts unless they have been submitted. The first may be in the middle of
    /// a write, so it is only marked, and the sender ends it.
    pub(crate) fn withdraw(&mut self, which: &Selector, ending: &Ending) -> Vec<Effect> {
        if let Some(first) = self.open.first_mut().filter(|first| which.selects(first)) {
            first.withdrawal.get_or_insert_with(|| ending.clone());
        }
        let others = self.open.len().min(1)..;
        let withdrawn = self.open.extract_if(others, |prompt| which.selects(prompt));
        withdrawn.map(|prompt| Effect::Store(Row::Ending(prompt.number, ending.clone()))).collect()
    }

    /// For a journal that may lack its end, as after a power cut. A prompt whose typing had begun
    /// may have been entered, so it must not end as one that can be sent again.
    pub(crate) fn assume_entered(&mut self) {
        if let Some(prompt) = self.open.first_mut()
            && prompt.mark.is_some()
            && prompt.delivery() == Delivery::Queued
        {
            prompt.end_without_turn(Outcome::Died);
            prompt.withdrawal = None;
            prompt.held_at = None;
        }
    }

    /// Ends the prompts that were meant for whatever has gone.
    pub(crate) fn abandon(&mut self, gone: Gone) {
        let is_meant = |prompt: &Prompt| prompt.is_for_agent || gone != Gone::Agent;
        let died = Ending { outcome: Some(Outcome::Died), ..Ending::AT_QUESTION };
        for prompt in self.open.iter_mut().filter(|prompt| is_meant(prompt)) {
            prompt.withdrawal.get_or_insert_with(|| died.clone());
        }
        let Some(prompt) = self.open.first_mut().filter(|prompt| is_meant(prompt)) else { return };
        let (Stage::Entered { .. } | Stage::Taken { .. }) = prompt.stage else { return };
        if prompt.run.is_followed {
            return prompt.end_without_turn(Outcome::Completed);
        }
        if let Gone::Program { exit_code } = gone
            && !prompt.is_for_agent
        {
            prompt.run.exit_code = exit_code;
        }
        // It may have been `/exit`, or the one line that a program wanted.
        let may_have_ended_it = prompt.is_command || !prompt.is_for_agent;
        let is_clean = matches!(gone, Gone::Agent | Gone::Program { exit_code: Some(0) });
        let is_done = may_have_ended_it && is_clean;
        prompt.end_without_turn(if is_done { Outcome::Completed } else { Outcome::Died });
    }
}

/// What has ended in a terminal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gone {
    /// The agent, which may have left a shell behind.
    Agent,
    /// The terminal's own program. One that was lost has no exit code.
    Program { exit_code: Option<i32> },
}
