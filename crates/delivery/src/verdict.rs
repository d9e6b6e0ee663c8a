//! When a sender that waits for its prompt is answered, and with what.

use ttypool_protocol::agent::Outcome;
use ttypool_protocol::session::{Delivery, Verdict};

use crate::context::Context;
use crate::number::PromptNumber;
use crate::prompt::{Ending, Stage};
use crate::session::SessionState;

/// How far a prompt must get before its sender is answered.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Goal {
    /// It is sure to wait in the queue, or has been taken.
    Queued,
    /// The agent has it.
    Taken,
    /// Its turn has ended.
    Ended,
}

impl SessionState {
    /// What to tell a sender who waits for a prompt to reach `goal`. `None` while it must go on
    /// waiting. For a prompt that has ended, [`Ending::verdict`] has the last word.
    pub fn verdict(
        &self,
        number: PromptNumber,
        goal: Goal,
        context: &Context<'_>,
    ) -> Option<Verdict> {
        let Some(prompt) = self.prompts.find(number) else { return Some(Verdict::Done) };
        if goal != Goal::Ended && prompt.delivery() == Delivery::Taken {
            return Some(Verdict::Done);
        }
        // These may be about to end, and then the sender must know how.
        let may_end_now = match prompt.stage {
            Stage::Queued => prompt.withdrawal.is_some() || !prompt.is_patient,
            Stage::Pasted | Stage::Ended { .. } => true,
            Stage::Entered { .. } | Stage::Taken { .. } => false,
        };
        if may_end_now {
            return None;
        }
        if self.tracker.has_failed_to_wake() {
            return Some(Verdict::Incomplete);
        }
        if goal == Goal::Queued {
            return Some(Verdict::Done);
        }
        let is_asking = context.is_running && self.tracker.blocking_question().is_some();
        is_asking.then_some(Verdict::Question)
    }
}

impl Ending {
    /// What to tell a sender who waited for `goal`. `is_asking` says that a question stands now.
    pub fn verdict(&self, goal: Goal, is_asking: bool) -> Verdict {
        match self.outcome {
            None => Verdict::Question,
            _ if self.delivery == Delivery::Taken && goal != Goal::Ended => Verdict::Done,
            _ if is_asking => Verdict::Question,
            Some(Outcome::Completed) => Verdict::Done,
            Some(_) => Verdict::Incomplete,
        }
    }
}
