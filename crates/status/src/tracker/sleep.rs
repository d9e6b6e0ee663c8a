//! An agent whose processes have been ended to save memory. It keeps the status that it had.

use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Source, Status};
use ttypool_protocol::journal::Fact;

use super::Tracker;
use crate::claim::Claim;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Sleep {
    #[default]
    Awake,
    Asleep,
    /// It has been started again, and has not been ready since.
    Waking,
    /// It has ended by itself before it was ready.
    FailedToWake,
}

impl Tracker {
    pub fn is_asleep(&self) -> bool {
        self.sleep == Sleep::Asleep
    }

    pub fn is_waking(&self) -> bool {
        self.sleep == Sleep::Waking
    }

    pub fn has_failed_to_wake(&self) -> bool {
        self.sleep == Sleep::FailedToWake
    }

    /// Whether the agent has gone only for a sleep, so that the prompts for it still stand.
    pub(super) fn is_away(&self) -> bool {
        self.sleep != Sleep::Awake
    }

    /// Whether the agent is the terminal's own program, and no shell has started it.
    pub fn is_own_program(&self) -> bool {
        self.conversation
            .as_ref()
            .is_some_and(|own| own.pid.is_some() && own.pid == self.program_pid)
    }

    /// Whether it has a subagent, a teammate or a task that would end with it.
    pub fn has_other_work(&self) -> bool {
        let is_at_work = |claim: &Claim| {
            claim.is_subagent && (claim.source == Source::Osc7501 || claim.status != Status::Idle)
        };
        !self.background.tasks.is_empty() || self.claims.iter().any(is_at_work)
    }

    pub(super) fn sleep_after(&self, fact: &Fact) -> Sleep {
        match (fact, self.sleep) {
            (Fact::Asleep, _) => Sleep::Asleep,
            (Fact::Started { .. }, Sleep::Asleep | Sleep::FailedToWake) => Sleep::Waking,
            // A higher code comes from a signal, so someone has meant to end it.
            (Fact::Exit { code: 1..=128, .. }, Sleep::Asleep)
            | (Fact::Exit { code: ..=128, .. }, Sleep::Waking) => Sleep::FailedToWake,
            (Fact::Exit { .. } | Fact::Lost, _) => Sleep::Awake,
            (_, unchanged) => unchanged,
        }
    }

    pub(super) fn note_if_awake(&mut self) {
        let is_up = |status| matches!(status, Status::Idle | Status::Running);
        if self.sleep == Sleep::Waking && self.agent.as_ref().is_some_and(|own| is_up(own.status)) {
            self.sleep = Sleep::Awake;
        }
    }
}
