//! One prompt that has not ended yet, and how far it has got. Its text and its reply are stored
//! apart from it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::ops::Caller;
use ttypool_protocol::session::Delivery;
use ttypool_protocol::text::{Fingerprint, Mark};
use ttypool_protocol::{Code, Error, PromptId};
use ttypool_status::speech::Said;
use ttypool_status::{Turn, TurnEnd, TurnEvent};

use crate::command::{CommandProgress, Output};
use crate::heard::{Heard, Source};
use crate::keyboard::WriteKind;
use crate::number::PromptNumber;

/// No turn has this number, so nothing revises the end of a prompt that names it.
const NO_TURN: u64 = u64::MAX;

/// A prompt that has been stored and has not ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub(crate) number: PromptNumber,
    pub(crate) key: PromptId,
    pub(crate) author: Caller,
    /// It may be one of the agent's own commands, such as `/clear`, which begins no turn.
    pub(crate) is_command: bool,
    /// It stays queued through a question, since it is a first prompt or waits behind a turn.
    pub(crate) is_patient: bool,
    /// It must not reach the shell that an agent leaves.
    pub(crate) is_for_agent: bool,
    pub(crate) stage: Stage,
    /// The end of the output just before it was typed. It is stored before the first write.
    pub(crate) mark: Option<Mark>,
    pub(crate) pasted_at: Option<Timestamp>,
    /// The input box has let go of it.
    pub(crate) is_accepted: bool,
    pub(crate) heard: Heard,
    /// Why its turn did not complete, once that has ended.
    #[serde(default)]
    pub(crate) reason: Option<String>,
    /// How it ends unless it is submitted first. A write of it may be under way, so only the
    /// sender can tell.
    pub(crate) withdrawal: Option<Ending>,
    /// Since when it has waited for the person, who has stopped the turn before it.
    #[serde(default)]
    pub(crate) held_at: Option<Timestamp>,
    /// It stays queued while a rate limit stops the agent.
    #[serde(default)]
    pub(crate) when_ready: bool,
    /// Its progress, if it is not for an agent.
    #[serde(default)]
    pub(crate) run: CommandProgress,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stage {
    /// Nothing of it has been typed.
    Queued,
    /// Its text has been typed.
    Pasted,
    /// Enter has been pressed that many `times`, last `at` that time, and no turn has begun.
    Entered {
        at: Timestamp,
        times: u8,
        /// The agent has since reported this end, of a turn that was never seen to begin.
        #[serde(default)]
        reported_end: Option<Outcome>,
    },
    /// This turn is its own.
    Taken { turn: u64 },
    /// Its turn has ended. The reply, or the reason for the end, may still be on the way.
    Ended { turn: u64, outcome: Outcome, is_reported: bool },
}

/// How a prompt has ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    /// How far it got.
    pub delivery: Delivery,
    /// How its turn ended, if it had one or its agent died first.
    pub outcome: Option<Outcome>,
    /// Why its turn did not complete.
    #[serde(default)]
    pub reason: Option<String>,
    /// Why it was not sent. With no refusal and no outcome, a question was in the way.
    pub refusal: Option<Error>,
    /// What comes with the reply of a program that is no agent.
    #[serde(default)]
    pub output: Option<Output>,
}

impl Ending {
    pub(crate) const AT_QUESTION: Self = Self {
        delivery: Delivery::NotSent,
        outcome: None,
        reason: None,
        refusal: None,
        output: None,
    };

    /// The prompt was not sent, and its sender gets `error`.
    pub fn refused(error: Error) -> Self {
        Self { refusal: Some(error), ..Self::AT_QUESTION }
    }

    /// The prompt was not sent, because the caller with that name has cancelled it.
    pub fn cancelled(by: &str) -> Self {
        let error = Error::new(Code::Conflict, format!("the prompt was cancelled by {by}"));
        Self::refused(error.hint("it was not sent"))
    }

    /// The prompt was submitted, and nothing more is known of it.
    pub fn unknown() -> Self {
        Self { delivery: Delivery::Typed, outcome: Some(Outcome::Unconfirmed), ..Self::AT_QUESTION }
    }

    /// Whether the prompt was submitted, so that sending it again would double it.
    pub fn was_sent(&self) -> bool {
        self.delivery != Delivery::NotSent
    }
}

impl Prompt {
    /// Its place among the terminal's prompts.
    pub fn number(&self) -> PromptNumber {
        self.number
    }

    /// The id by which its sender finds it again.
    pub fn key(&self) -> &PromptId {
        &self.key
    }

    /// Who sent it.
    pub fn author(&self) -> &Caller {
        &self.author
    }

    /// When its text was typed, if it has been.
    pub fn pasted_at(&self) -> Option<Timestamp> {
        self.pasted_at
    }

    /// Whether it waits for the person, who has stopped the turn before it.
    pub fn is_held(&self) -> bool {
        self.held_at.is_some()
    }

    /// Whether it is words for an agent, and neither one of that agent's commands nor a shell's.
    pub fn is_words_for_agent(&self) -> bool {
        self.is_for_agent && !self.is_command
    }

    /// Whether it would wait for a rate limit, and its typing has not been prepared.
    pub(crate) fn awaits_limit(&self) -> bool {
        self.when_ready && self.mark.is_none()
    }

    /// Whether none of it has been typed.
    pub fn is_untyped(&self) -> bool {
        self.stage == Stage::Queued
    }

    /// How far it has got, as its sender is told.
    pub fn delivery(&self) -> Delivery {
        match self.stage {
            Stage::Queued | Stage::Pasted => Delivery::Queued,
            Stage::Taken { .. } => Delivery::Taken,
            Stage::Entered { .. } if !self.is_for_agent => Delivery::Taken,
            _ if self.is_accepted || self.heard.prompts > 0 => Delivery::Taken,
            Stage::Entered { .. } | Stage::Ended { .. } => Delivery::Typed,
        }
    }

    /// Whether a program that is no agent has been given it, and has not finished.
    pub(crate) fn is_in_program(&self) -> bool {
        !self.is_for_agent && matches!(self.stage, Stage::Entered { .. })
    }

    /// Its ending, if it has been submitted and `outcome` is all that there is to say.
    pub(crate) fn ending(&self, outcome: Outcome) -> Ending {
        let is_done = outcome == Outcome::Completed;
        let delivery = if is_done { Delivery::Taken } else { self.delivery() };
        Ending { delivery, outcome: Some(outcome), ..Ending::AT_QUESTION }
    }

    /// Takes in its own paste or Enter, which the keeper has begun to type `at` that time.
    pub(crate) fn note_write(&mut self, kind: &WriteKind, at: Timestamp) {
        self.pasted_at.get_or_insert(at);
        if let WriteKind::Paste(_) = kind {
            self.stage = Stage::Pasted;
            return;
        }
        self.run.lines_entered += 1;
        self.stage = match self.stage {
            Stage::Entered { times, reported_end, .. } => {
                Stage::Entered { at, times: times.saturating_add(1), reported_end }
            }
            _ => Stage::Entered { at, times: 1, reported_end: None },
        };
    }

    /// Ties it to the first turn that begins after its Enter, and ends it with that turn.
    /// `is_keyboard_ours` says that nobody else has typed since its paste.
    pub(crate) fn follow(&mut self, event: &TurnEvent, is_keyboard_ours: bool) {
        match (&mut self.stage, event) {
            (Stage::Entered { .. }, _) if self.run.waits_for_shell => self.run.note_turn(event),
            (Stage::Entered { reported_end, .. }, TurnEvent::EndReported(outcome)) => {
                *reported_end = Some(*outcome);
            }
            (Stage::Entered { .. }, TurnEvent::Began(turn, _)) => self.take(*turn),
            // What looked like the end was a pause between two steps.
            (
                Stage::Ended { outcome: Outcome::Completed, is_reported: false, .. },
                TurnEvent::Began(turn, _),
            ) if is_keyboard_ours && !self.heard.has_reply => {
                self.stage = Stage::Taken { turn: *turn };
            }
            (Stage::Ended { .. }, TurnEvent::Began(_, at)) => {
                self.heard.next_turn_at.get_or_insert(*at);
            }
            (Stage::Taken { .. }, TurnEvent::Paused) => self.heard.has_paused = true,
            (
                Stage::Taken { turn: own } | Stage::Ended { turn: own, .. },
                TurnEvent::Ended(turn, end) | TurnEvent::Revised(turn, end),
            ) if own == turn => self.end_with(*turn, end),
            _ => {}
        }
    }

    /// The shell's command has started an agent that stays, so it ends as that agent's turn does.
    pub(crate) fn follow_started_agent(&mut self) {
        self.run.waits_for_shell = false;
        let Some((turn, end)) = self.run.latest_turn.take() else { return };
        self.take(turn);
        if let Some(end) = end {
            self.end_with(turn, &end);
        }
    }

    fn take(&mut self, turn: u64) {
        self.stage = Stage::Taken { turn };
        self.is_accepted = true;
        self.heard.forget_hooks_reply();
    }

    fn end_with(&mut self, turn: u64, end: &TurnEnd) {
        self.stage = Stage::Ended { turn, outcome: end.outcome, is_reported: end.is_reported };
        self.reason.clone_from(&end.reason);
    }

    /// Ends it for a cause that is no turn's end, such as its program's exit.
    pub(crate) fn end_without_turn(&mut self, outcome: Outcome) {
        self.stage = Stage::Ended { turn: NO_TURN, outcome, is_reported: true };
    }

    /// Notes whether what was `said` shows that the agent has this prompt, or has something else to
    /// work on. `pasted` is that of this prompt's letters, and `turn` is the latest one.
    pub(crate) fn attribute(
        &mut self,
        said: &Said,
        source: Source,
        pasted: Fingerprint,
        turn: &Turn,
    ) {
        let is_own_text = self.is_since_paste(said) && self.heard.attribute(said, source, pasted);
        if is_own_text && turn.is_open && self.heard.has_waited_for_next_turn(said) {
            self.heard.next_turn_at = None;
            self.take(turn.number);
        }
    }

    fn is_since_paste(&self, said: &Said) -> bool {
        self.pasted_at.is_some_and(|pasted| said.at.is_none_or(|at| at >= pasted))
    }

    /// Takes in what was `said`. Returns the text that is now its reply, if that has changed.
    pub(crate) fn hear<'a>(&mut self, said: &'a Said, source: Source) -> Option<&'a str> {
        // Its turn is over, so that hook is late, and must not undo the transcript's reply.
        let is_late = matches!((self.stage, source), (Stage::Ended { .. }, Source::Hook(_)))
            && said.is_only_of_tools();
        let is_own = !is_late
            && self.is_since_paste(said)
            && self.heard.counts(said, source, self.delivery());
        if is_own { self.heard.hear(said, source) } else { None }
    }
}
