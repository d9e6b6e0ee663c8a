//! Whether a queued run may start.

use ttypool_protocol::plan::Epic;

use crate::owner::Owner;
use crate::run::{QueueReason, Run};

/// What the person has to have trusted before a run starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NeededTrust {
    /// Nothing is prompted and nothing is run.
    Nothing,
    /// Only the epic's check is run.
    Check,
    /// An agent gets the epic's text.
    Epic,
}

/// What keeps a session from taking an epic. Each has the id of the session's terminal.
#[derive(Debug, Clone)]
pub enum Occupation {
    /// The person holds the terminal.
    Held(String),
    /// Its agent waits for an answer.
    Asking(String),
    /// Its agent is starting, or is in a turn.
    Working(String),
}

/// What the plan, the pool and the settings say about a queued run.
#[derive(Debug, Clone, Default)]
pub struct Circumstances<'a> {
    /// Whether it has its [`Run::needed_trust`].
    pub is_trusted: bool,
    /// The names of its epic's dependencies that are not completed.
    pub awaited: Vec<String>,
    /// All of its epic's dependencies.
    pub dependencies: Vec<&'a Epic>,
    /// The session that its epic is assigned to.
    pub owner: Option<&'a Owner>,
    /// What keeps that session from taking it.
    pub occupation: Option<Occupation>,
    /// `epics.max_sessions`.
    pub max_sessions: u16,
}

/// Whether a queued run may start.
#[derive(Debug, Clone, PartialEq)]
pub enum Admission {
    /// It may start once its directory has the work of these epics. Often there are none.
    Start(Vec<Epic>),
    /// It stays queued.
    Wait(QueueReason),
}

impl QueueReason {
    /// A reason that lasts until the person acts, or another epic is completed.
    pub fn lasting(why: String) -> Self {
        Self { why, passes: false }
    }

    fn passing(why: String) -> Self {
        Self { why, passes: true }
    }
}

impl Run {
    /// What the person has to have trusted before it starts.
    pub fn needed_trust(&self) -> NeededTrust {
        match self.blocked_reason() {
            Some(_) => NeededTrust::Nothing,
            None if self.has_final_report() => NeededTrust::Check,
            None => NeededTrust::Epic,
        }
    }

    /// `runs` are those of all projects.
    pub(crate) fn admission(&self, runs: &[Self], facts: &Circumstances<'_>) -> Admission {
        if !facts.is_trusted {
            let why = "waits for `ttypool project trust`".to_owned();
            return Admission::Wait(QueueReason::lasting(why));
        }
        // Its work is done, so it needs neither a session nor the work of others.
        if self.has_final_report() {
            return Admission::Start(Vec::new());
        }
        if let Some(reason) = self.reason_to_wait(runs, facts) {
            return Admission::Wait(reason);
        }
        let on_branches = facts.dependencies.iter().filter(|epic| epic.branch.is_some());
        Admission::Start(on_branches.map(|&epic| epic.clone()).collect())
    }

    fn reason_to_wait(&self, runs: &[Self], facts: &Circumstances<'_>) -> Option<QueueReason> {
        if !facts.awaited.is_empty() {
            return Some(QueueReason::lasting(format!("waits for {}", facts.awaited.join(", "))));
        }
        let active: Vec<_> = runs.iter().filter(|run| run.is_active()).collect();
        // A landing marks an epic in the plan a moment before its commit is recorded.
        let is_landing = |epic: &Epic| {
            epic.landed_commit.is_none()
                && active
                    .iter()
                    .any(|run| run.root == self.root && run.epic == epic.id && run.lands())
        };
        if let Some(epic) = facts.dependencies.iter().find(|epic| is_landing(epic)) {
            return Some(QueueReason::passing(format!("waits for {}", epic.id)));
        }
        let has_same_session = |other: &Self| {
            other.session.as_ref().zip(facts.owner).is_some_and(|(theirs, ours)| theirs.is(ours))
        };
        if let Some(other) = active.iter().find(|other| has_same_session(other)) {
            let why = format!("waits until its owner is done with {}", other.epic);
            return Some(QueueReason::passing(why));
        }
        let limit = facts.max_sessions;
        Some(match &facts.occupation {
            Some(Occupation::Held(id)) => QueueReason::lasting(format!("the user holds {id}")),
            Some(Occupation::Asking(id)) => {
                QueueReason::passing(format!("waits for an answer in {id}"))
            }
            Some(Occupation::Working(id)) => {
                QueueReason::passing(format!("waits until {id} is idle"))
            }
            None if active.len() >= usize::from(limit) => QueueReason::passing(format!(
                "waits for a free session; epics.max_sessions is {limit}"
            )),
            None => return None,
        })
    }
}
