//! Where turns begin and end.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Agent, Outcome, QuestionKind, Status};

use super::Tracker;

/// A turn that ends this soon after a doubt, with no word of why, ended for that reason.
const CONSEQUENCE: SignedDuration = SignedDuration::from_secs(5);

/// The latest turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// From 1, and on through restarts.
    pub number: u64,
    pub is_open: bool,
    /// What the agent has said of its end.
    reported: Option<Outcome>,
    inferred: Option<Outcome>,
    pub(super) doubt: Option<Doubt>,
    /// How often an end has been reported, with or without a turn before it.
    pub endings: u64,
}

/// Something that may have ended the turn with no event, such as Esc.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Doubt {
    pub at: Timestamp,
    /// If it has.
    pub outcome: Outcome,
    /// It came with the answer to a question, so the end of the tool in question settles it.
    pub is_answer: bool,
}

impl Turn {
    /// `None` while it is open.
    pub fn outcome(&self) -> Option<Outcome> {
        match (self.inferred?, self.reported) {
            // Some agents report a failed turn just as they do any other.
            (inferred @ (Outcome::Died | Outcome::Failed), None | Some(Outcome::Completed)) => {
                Some(inferred)
            }
            (inferred, reported) => reported.or(Some(inferred)),
        }
    }

    /// The agent has said how it ended, which is otherwise inferred.
    pub fn is_reported(&self) -> bool {
        self.reported.is_some()
    }

    pub(super) fn hear(&mut self, is_working: bool, outcome: Option<Outcome>) {
        if is_working && !self.is_open {
            let (number, endings) = (self.number + 1, self.endings);
            *self = Self { number, is_open: true, endings, ..Self::default() };
        }
        self.endings += u64::from(outcome.is_some());
        // A bare "idle" or "error" often follows the event that tells why.
        let is_vaguer = match outcome {
            Some(Outcome::Completed) => self.reported.is_some(),
            Some(Outcome::Failed) => self.reported == Some(Outcome::RateLimited),
            _ => false,
        };
        if !is_vaguer {
            self.reported = outcome.or(self.reported);
        }
    }

    pub(super) fn follow(&mut self, agent: Option<&Agent>, at: Timestamp) {
        if !self.is_open {
            return;
        }
        let kind = agent.and_then(|agent| Some(agent.question.as_ref()?.kind));
        let is_recent = |doubt: &Doubt| at.duration_since(doubt.at) < CONSEQUENCE;
        self.inferred = match agent.map(|agent| agent.status) {
            None | Some(Status::UnresolvedStop) => Some(Outcome::Died),
            Some(Status::Idle) => {
                Some(self.doubt.filter(is_recent).map_or(Outcome::Completed, |doubt| doubt.outcome))
            }
            _ => (kind == Some(QuestionKind::Auth)).then_some(Outcome::Failed),
        };
        self.is_open = self.inferred.is_none();
    }
}

impl Tracker {
    pub fn turn(&self) -> &Turn {
        &self.turn
    }
}
