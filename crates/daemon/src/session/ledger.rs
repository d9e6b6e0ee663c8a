//! The prompts that are not finished yet, and how far each has got. It is part of the terminal's
//! record, and changes with the journal. Texts and replies are in the store.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::Error;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::ops::Caller;
use ttypool_protocol::session::Delivery;
use ttypool_protocol::text::{Fingerprint, Mark};
use ttypool_status::Tracker;
use ttypool_status::speech::{Role, Said};

use super::keyboard::{Keyboard, Stroke};
use super::plain::KnownReaders;
use super::program::{Output, Run};
use super::queue::PersonsKey;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// Oldest first. Only the first is ever typed.
    pub open: Vec<Prompt>,
    /// The latest prompt's number.
    pub count: u64,
    /// A prompt whose sender got a question or a time-out while it was queued, and may well send
    /// it again: its number, its sender and its text.
    pub repeatable: Option<(u64, String, Fingerprint)>,
    /// When its sender was told of a question. After a time-out this is unset.
    pub repeatable_since: Option<Timestamp>,
    pub readers: KnownReaders,
    pub(super) persons_key: Option<PersonsKey>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub number: u64,
    pub key: String,
    pub author: Caller,
    pub is_command: bool,
    /// It stays queued through a question, since it is a first prompt or waits behind a turn.
    pub is_patient: bool,
    /// It must not reach the shell that an agent leaves.
    pub is_for_agent: bool,
    pub stage: Stage,
    /// The end of the output just before it was typed.
    pub mark: Option<Mark>,
    pub pasted_at: Option<Timestamp>,
    /// The input box has let go of it.
    pub is_accepted: bool,
    pub heard: Heard,
    /// How it ends unless it is submitted first. Only the courier can tell that.
    pub withdrawal: Option<Ending>,
    /// Since when it has waited for the person, who has stopped the turn before it.
    #[serde(default)]
    pub held_at: Option<Timestamp>,
    /// Its progress, if it is not for an agent.
    #[serde(default)]
    pub run: Run,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Queued,
    Pasted,
    /// `turn` and `endings` are the tracker's counts before the first Enter.
    Entered {
        at: Timestamp,
        times: u8,
        turn: u64,
        endings: u64,
    },
    Taken {
        turn: u64,
    },
    /// Its reply, or the reason for its end, may still be on the way.
    Ended {
        turn: u64,
        outcome: Outcome,
        is_reported: bool,
    },
}

/// What the conversation has said of a prompt's turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heard {
    /// How many prompts the transcript has had, from this one on.
    pub prompts: u32,
    /// The last thing said is a reply.
    pub has_reply: bool,
    /// A hook's word is taken over the transcript's, which may lag.
    is_reply_from_hook: bool,
    /// Nothing that is said from now on belongs to this prompt.
    is_final: bool,
    pub outcome: Option<Outcome>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub delivery: Delivery,
    pub outcome: Option<Outcome>,
    /// Why its turn did not complete.
    #[serde(default)]
    pub reason: Option<String>,
    /// Why it was not sent. With no refusal and no outcome, a question was in the way.
    pub refusal: Option<Error>,
    #[serde(default)]
    pub output: Option<Output>,
}

impl Ending {
    pub const AT_QUESTION: Self = Self {
        delivery: Delivery::NotSent,
        outcome: None,
        reason: None,
        refusal: None,
        output: None,
    };

    pub fn refused(error: Error) -> Self {
        Self { refusal: Some(error), ..Self::AT_QUESTION }
    }
}

impl Prompt {
    fn is_in_program(&self) -> bool {
        !self.is_for_agent && matches!(self.stage, Stage::Entered { .. })
    }

    pub fn delivery(&self) -> Delivery {
        match self.stage {
            Stage::Queued | Stage::Pasted => Delivery::Queued,
            Stage::Taken { .. } => Delivery::Taken,
            Stage::Entered { .. } if !self.is_for_agent => Delivery::Taken,
            _ if self.is_accepted || self.heard.prompts > 0 => Delivery::Taken,
            Stage::Entered { .. } | Stage::Ended { .. } => Delivery::Typed,
        }
    }

    pub fn ending(&self, outcome: Outcome) -> Ending {
        let is_done = outcome == Outcome::Completed;
        let delivery = if is_done { Delivery::Taken } else { self.delivery() };
        Ending { delivery, outcome: Some(outcome), reason: None, refusal: None, output: None }
    }

    /// Returns the text that is now its reply, if that has changed.
    pub fn hear<'a>(&mut self, said: &'a Said, is_hook: bool, turn: u64) -> Option<&'a str> {
        let is_in_turn = match self.stage {
            Stage::Queued | Stage::Pasted => return None,
            Stage::Entered { .. } | Stage::Taken { .. } => true,
            Stage::Ended { turn: own, .. } => own == turn,
        };
        let is_older = said.at.is_some_and(|at| Some(at) < self.pasted_at);
        if (is_hook && !is_in_turn) || is_older || self.heard.is_final {
            return None;
        }
        let (heard, mut reply) = (&mut self.heard, None);
        for (role, text) in &said.words {
            // A prompt typed while this one's turn runs steers that turn.
            let is_next = heard.prompts == 0 || heard.has_reply || heard.outcome.is_some();
            heard.prompts += u32::from(!is_hook && *role == Role::Prompt && is_next);
            if is_hook || (heard.prompts == 1 && !heard.is_reply_from_hook) {
                heard.has_reply = *role == Role::Reply;
                heard.is_reply_from_hook = is_hook && heard.has_reply;
                reply = heard.has_reply.then_some(text.as_str()).or(reply);
            }
        }
        heard.is_final = said.is_final && reply.is_some();
        heard.outcome = match reply {
            // The turn has gone on after a refusal.
            Some(_) if is_hook => None,
            _ => heard.outcome.or(said.outcome.filter(|_| is_hook || heard.prompts == 1)),
        };
        reply
    }
}

impl Ledger {
    pub fn find(&self, number: u64) -> Option<&Prompt> {
        self.open.iter().find(|prompt| prompt.number == number)
    }

    pub fn find_mut(&mut self, number: u64) -> Option<&mut Prompt> {
        self.open.iter_mut().find(|prompt| prompt.number == number)
    }

    /// The prompt that a program other than an agent has been given, and has not finished.
    pub fn in_program(&self) -> Option<&Prompt> {
        self.open.first().filter(|prompt| prompt.is_in_program())
    }

    pub fn in_program_mut(&mut self) -> Option<&mut Prompt> {
        self.open.first_mut().filter(|prompt| prompt.is_in_program())
    }

    /// `tracker` has not seen the write yet.
    pub fn note_stroke(&mut self, stroke: &Stroke, tracker: &Tracker, at: Timestamp) {
        let (Stroke::Paste(number) | Stroke::Enter(number)) = stroke else {
            return;
        };
        let Some(prompt) = self.find_mut(*number) else { return };
        let (turn, endings) = (tracker.turn().number, tracker.turn().endings);
        prompt.pasted_at.get_or_insert(at);
        prompt.run.lines_entered += usize::from(matches!(stroke, Stroke::Enter(_)));
        prompt.stage = match (stroke, prompt.stage) {
            (Stroke::Paste(_), _) => Stage::Pasted,
            (_, Stage::Entered { times, turn, endings, .. }) => {
                Stage::Entered { at, times: times.saturating_add(1), turn, endings }
            }
            _ => Stage::Entered { at, times: 1, turn, endings },
        };
    }

    /// Ties the prompt that has been submitted to the next turn. It is called after each change to
    /// the tracker, so no turn passes unseen.
    pub fn follow(&mut self, tracker: &Tracker, keyboard: &Keyboard) {
        let Some(prompt) = self.open.first_mut() else { return };
        let now = tracker.turn();
        match prompt.stage {
            Stage::Entered { turn, .. } if now.number > turn && !prompt.run.waits_for_shell => {
                (prompt.stage, prompt.is_accepted) = (Stage::Taken { turn: now.number }, true);
                // A hook that came before the turn was the last one's.
                if prompt.heard.is_reply_from_hook {
                    prompt.heard = Heard::default();
                }
            }
            // What looked like the end was a pause between two steps.
            Stage::Ended { outcome: Outcome::Completed, is_reported: false, .. }
                if now.is_open && keyboard.is_ours() && !prompt.heard.has_reply =>
            {
                prompt.stage = Stage::Taken { turn: now.number };
            }
            _ => {}
        }
        let (Stage::Taken { turn } | Stage::Ended { turn, .. }) = prompt.stage else { return };
        match tracker.turn_numbered(turn) {
            Some(own) => {
                if let Some(outcome) = own.outcome() {
                    prompt.stage = Stage::Ended { turn, outcome, is_reported: own.is_reported() };
                }
            }
            // Its turn is long over, and the tracker no longer knows how it ended.
            None if prompt.stage == (Stage::Taken { turn }) => {
                let outcome = Outcome::Unconfirmed;
                prompt.stage = Stage::Ended { turn, outcome, is_reported: true };
            }
            None => {}
        }
    }

    /// Withdraws those that `is_meant` and that have not been submitted.
    pub fn withdraw(&mut self, ending: &Ending, is_meant: impl Fn(&Prompt) -> bool) {
        for prompt in self.open.iter_mut().filter(|prompt| is_meant(prompt)) {
            prompt.withdrawal.get_or_insert_with(|| ending.clone());
        }
    }

    /// For a journal that may lack its end, as after a power cut. A prompt whose typing had begun
    /// may have been entered, so it must not end as one that can be sent again.
    pub fn assume_entered(&mut self) {
        if let Some(prompt) = self.open.first_mut()
            && prompt.mark.is_some()
            && prompt.delivery() == Delivery::Queued
        {
            let outcome = Outcome::Died;
            prompt.stage = Stage::Ended { turn: u64::MAX, outcome, is_reported: true };
            (prompt.withdrawal, prompt.held_at) = (None, None);
        }
    }

    /// The agent has gone or, with an `exit_code`, the terminal's program.
    pub fn abandon(&mut self, exit_code: Option<i32>) {
        let is_meant = |prompt: &Prompt| prompt.is_for_agent || exit_code.is_some();
        self.withdraw(&Ending { outcome: Some(Outcome::Died), ..Ending::AT_QUESTION }, is_meant);
        let Some(prompt) = self.open.first_mut().filter(|prompt| is_meant(prompt)) else { return };
        if let Stage::Entered { .. } | Stage::Taken { .. } = prompt.stage {
            // It may have been `/exit`, or the one line that a program wanted.
            let may_end_it = prompt.is_command || !prompt.is_for_agent;
            let is_clean =
                prompt.run.is_followed || (may_end_it && exit_code.is_none_or(|code| code == 0));
            let outcome = if is_clean { Outcome::Completed } else { Outcome::Died };
            if !prompt.run.is_followed {
                prompt.run.exit_code = exit_code.filter(|code| *code >= 0 && !prompt.is_for_agent);
            }
            // No turn has that number, so nothing revises this.
            prompt.stage = Stage::Ended { turn: u64::MAX, outcome, is_reported: true };
        }
    }
}
