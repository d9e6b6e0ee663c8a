//! Work that goes on after the agent's reply has ended, and the turn that waits for it.
//!
//! A turn waits only for tasks that began during it. So a server that never ends holds up the turn
//! that started it, and no later one. The wait ends when the agent is woken, or when it is given
//! another prompt, or at Escape, or after [`LONGEST_WAIT`].

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{BackgroundTask, Outcome, Source, Status};

use super::Tracker;
use crate::claim::Claim;

/// How long a turn waits for background work of which nothing is heard.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(30);
/// With no hooks, the reply has ended once the input box has been still for this long.
const REPLY_OVER: SignedDuration = SignedDuration::from_secs(3);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Background {
    pub tasks: Vec<BackgroundTask>,
    /// The ids of the tasks that were already running when the turn began.
    inherited: Vec<String>,
    /// The ids that a second end of one reply has taken off the list. That end may be a late one,
    /// so they may still be running.
    unlisted: Vec<String>,
    pub phase: Phase,
    /// When the wait began, or a subagent was last heard at work.
    pub heard_at: Timestamp,
    /// Enter has sent a prompt during the wait, so the work that follows is a new turn.
    has_new_prompt: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// The agent itself is at work, or nothing runs in the background.
    #[default]
    Foreground,
    /// The reply has ended, and the turn waits for its tasks.
    Waiting,
    /// The turn has ended, and tasks go on that it does not wait for.
    Left,
}

impl Background {
    pub fn is_waiting(&self) -> bool {
        self.phase == Phase::Waiting
    }

    /// Whether a task that began in this turn is still running.
    pub fn holds_turn(&self) -> bool {
        self.tasks.iter().any(|task| !self.inherited.contains(&task.id))
    }

    /// Takes the tasks that are running as the reply ends. Returns whether the turn waits for them.
    pub fn end_reply(&mut self, tasks: Vec<BackgroundTask>, at: Timestamp) -> bool {
        self.unlisted = if self.is_waiting() { self.task_ids() } else { Vec::new() };
        self.tasks = tasks;
        self.heard_at = at;
        self.has_new_prompt = false;
        self.phase = if self.holds_turn() { Phase::Waiting } else { Phase::Left };
        self.is_waiting()
    }

    pub fn begin_turn(&mut self) {
        self.inherited = [self.task_ids(), self.unlisted.clone()].concat();
        self.phase = Phase::Foreground;
    }

    fn task_ids(&self) -> Vec<String> {
        self.tasks.iter().map(|task| task.id.clone()).collect()
    }

    pub fn note_prompt_sent(&mut self) {
        self.has_new_prompt = self.is_waiting();
    }
}

impl Tracker {
    /// Whether the agent is at its input box, in a turn that waits for background work.
    pub fn awaits_background(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.awaits_background)
    }

    /// Why a turn that was waiting for background work has no result, given what ended the wait.
    pub fn unfinished_because(&self, cause: &str) -> String {
        let tasks = BackgroundTask::list(&self.background.tasks);
        format!("{cause}, and its background work is still running: {tasks}")
    }

    /// The agent has begun to work again, on another prompt or because its background work woke it.
    pub(super) fn resume_work(&mut self, is_new_prompt: bool, at: Timestamp) {
        if is_new_prompt {
            self.stop_waiting(Outcome::Unconfirmed, "it was given another prompt", at);
            self.turn.close(Outcome::Unconfirmed);
            self.turn.reported_at = None;
        }
        self.background.phase = Phase::Foreground;
    }

    /// Ends the turn that waits for background work. The work itself goes on.
    pub(super) fn stop_waiting(&mut self, outcome: Outcome, cause: &str, at: Timestamp) {
        self.turn.hear_end(outcome, Some(self.unfinished_because(cause)), at);
        self.background.phase = Phase::Left;
        let is_own_hook = |claim: &&mut Claim| claim.source == Source::Hook && !claim.is_subagent;
        for claim in self.claims.iter_mut().filter(is_own_hook) {
            claim.infer(Status::Idle, cause, at);
        }
    }

    /// The tasks that OSC 7501 reports, for an agent that has no hooks to list them.
    fn unhooked_tasks(&self) -> Vec<BackgroundTask> {
        let is_task = |claim: &&Claim| {
            claim.source == Source::Osc7501 && claim.is_subagent && claim.status == Status::Running
        };
        let task = |claim: &Claim| BackgroundTask {
            id: claim.session_id.clone().unwrap_or_default(),
            kind: None,
            description: claim.text.clone(),
        };
        match self.root(Source::Hook) {
            Some(_) => Vec::new(),
            None => self.claims.iter().filter(is_task).map(task).collect(),
        }
    }

    /// When a screen that stays as it is will have shown that the reply, or the wait, is over.
    pub(super) fn background_deadline(&self) -> Option<Timestamp> {
        match self.background.phase {
            Phase::Waiting => self.background.heard_at.checked_add(LONGEST_WAIT).ok(),
            Phase::Foreground if !self.unhooked_tasks().is_empty() => {
                self.screen.at_input_box_since()?.checked_add(REPLY_OVER).ok()
            }
            _ => None,
        }
    }

    /// For each look at the screen. Without hooks, only the screen tells that the agent is awake.
    pub(super) fn follow_background(&mut self, shows_work: bool, at: Timestamp) {
        if shows_work && self.root(Source::Hook).is_none() {
            let is_new_prompt = std::mem::take(&mut self.background.has_new_prompt);
            self.resume_work(is_new_prompt && self.background.is_waiting(), at);
        } else if self.background_deadline().is_some_and(|due| due <= at) {
            if self.background.is_waiting() {
                let cause = format!("it has not woken for {} minutes", LONGEST_WAIT.as_mins());
                self.stop_waiting(Outcome::Unconfirmed, &cause, at);
            } else {
                self.background.end_reply(self.unhooked_tasks(), at);
            }
        }
    }
}
