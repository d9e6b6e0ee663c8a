//! What the pool does about one epic, and how far it has got. It is stored before each step.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::ops::{InboxItem, Need};
use ttypool_protocol::plan::{Epic, Lane, Report};
use ttypool_protocol::{EpicId, PromptId, RequestId, RunId};

use crate::owner::Owner;
use crate::tries::Try;

/// One agent's work on one epic. It is stored as JSON, so a field that is added later needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The epic's `claimId`, unless it is a try. With `step`, it names each request, so that none is made twice.
    pub id: RunId,
    /// How many steps it has finished.
    pub step: u32,
    /// The root of the epic's project.
    pub root: PathBuf,
    /// The epic's id.
    pub epic: EpicId,
    /// How it came about.
    pub mode: Mode,
    /// What it does now.
    pub stage: Stage,
    /// The owner, as the epic names it.
    pub owner: Option<String>,
    /// The session that works on it, once that is known.
    pub session: Option<Owner>,
    /// Where its work is done.
    pub directory: PathBuf,
    /// When it first had that session. What the session used before then is not the epic's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub has_session_since: Option<Timestamp>,
    /// What it has used up.
    pub tally: Tally,
    /// The session has been told the epic, in a turn that completed.
    pub is_briefed: bool,
    /// What its result file said, or what was wrong with that.
    pub report: Option<Result<Report, String>>,
    /// Its step waits until the person has mended something.
    #[serde(default)]
    pub pause: Option<Pause>,
    /// What it has as one of several tries at its epic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_try: Option<Try>,
}

/// How a run came about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    /// `epic run` has asked for a session of its own, in a worktree of its own.
    Fresh {
        /// The template of the session.
        template: String,
        /// What is added to the template's command.
        arguments: Vec<String>,
        /// Whether the worktree is landed at the end.
        land: bool,
    },
    /// Its owner has auto-resume.
    Resumed,
    /// Its owner has only reported it as done, and gets no prompt but that of a failed check.
    Reported,
}

/// What a run does now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// It has not yet claimed its epic.
    Queued(Option<QueueReason>),
    /// Its worktree is made and set up.
    Preparing,
    /// Its agent gets one prompt.
    Turn {
        /// What the prompt has to tell, beside the epic.
        news: String,
    },
    /// It waits before the next turn.
    Resting {
        /// When the wait ends.
        until: Timestamp,
        /// What `epic list` shows meanwhile.
        why: String,
        /// What the next prompt has to tell.
        news: String,
    },
    /// The epic's check runs.
    Checking,
    /// Its worktree is landed.
    Landing,
    /// The epic is completed, and a session that was made for it is closed.
    Closing,
    /// It is a try that is done, and waits for the person to choose one.
    Tried,
    /// Another try has landed, so its session is closed and its worktree removed.
    Discarding,
    /// It has been given up, and waits for the person.
    Stuck {
        /// Why it was given up.
        reason: String,
        /// When it was given up.
        since: Timestamp,
        /// The inbox has it as an item of its own, because it has no terminal.
        is_listed: bool,
    },
}

/// Why a queued run cannot start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueueReason {
    /// What `epic list` shows.
    pub why: String,
    /// It ends by itself, whatever the project's other epics do.
    pub passes: bool,
}

/// What a run has used up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Its turns, except those that a rate limit cut short.
    pub turns: u16,
    /// The turns in which its agent failed or died.
    pub failures: u16,
    /// The turns that a rate limit cut short.
    pub rate_limits: u16,
}

/// A run cannot take its step until the person mends a file, or gives trust. It is not given up: it
/// takes the same step again once the cause has gone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    /// The message of the error that stopped it.
    pub cause: String,
    /// That message, with the next step.
    pub reason: String,
    /// When it was stopped.
    pub since: Timestamp,
    /// The inbox has it.
    pub is_listed: bool,
}

impl Stage {
    pub(crate) fn stuck(reason: String, since: Timestamp) -> Self {
        Self::Stuck { reason, since, is_listed: false }
    }
}

impl Run {
    /// A queued run. No other run may ever have had `id`.
    pub fn new(id: RunId, root: &Path, epic: &Epic, mode: Mode) -> Self {
        let owner = match mode {
            Mode::Fresh { .. } => None,
            Mode::Resumed | Mode::Reported => epic.owner.clone(),
        };
        Self {
            id,
            step: 0,
            root: root.to_owned(),
            epic: epic.id.clone(),
            owner,
            mode,
            stage: Stage::Queued(None),
            session: None,
            directory: root.to_owned(),
            tally: Tally::default(),
            is_briefed: false,
            report: None,
            pause: None,
            has_session_since: None,
            as_try: None,
        }
    }

    /// Whether it has still to claim its epic.
    pub fn is_queued(&self) -> bool {
        matches!(self.stage, Stage::Queued(_))
    }

    /// Whether it has been given up.
    pub fn is_stuck(&self) -> bool {
        matches!(self.stage, Stage::Stuck { .. })
    }

    /// Whether it counts against `epics.max_sessions`. A paused run does.
    pub fn is_active(&self) -> bool {
        !self.is_queued() && !self.is_stuck() && self.stage != Stage::Tried
    }

    /// Whether it can get further with no help from the person or from another epic.
    pub fn goes_on_by_itself(&self) -> bool {
        match &self.stage {
            _ if self.pause.is_some() => false,
            Stage::Stuck { .. } | Stage::Tried => false,
            Stage::Queued(Some(reason)) => reason.passes,
            _ => true,
        }
    }

    /// Whether it has a session and a worktree of its own.
    pub fn is_fresh(&self) -> bool {
        matches!(self.mode, Mode::Fresh { .. })
    }

    /// Whether its worktree is landed at the end.
    pub fn lands(&self) -> bool {
        matches!(self.mode, Mode::Fresh { land: true, .. })
    }

    /// Its agent has said that it is done, or that it is blocked, so no further turn follows.
    pub(crate) fn has_final_report(&self) -> bool {
        matches!(&self.report, Some(Ok(report)) if report.is_completed || report.is_blocked)
    }

    /// Why it is given up, if its agent has said that it is blocked.
    pub(crate) fn blocked_reason(&self) -> Option<String> {
        let report = self.report.as_ref()?.as_ref().ok().filter(|report| report.is_blocked)?;
        let why = report.summary.as_deref().unwrap_or("it has given no reason");
        Some(format!("its agent is blocked: {why}"))
    }

    /// Whether the check is to be run at [`Stage::Checking`]. That of a blocked epic is not.
    pub fn needs_check(&self, epic_status: Lane) -> bool {
        epic_status == Lane::Completed || self.blocked_reason().is_none()
    }

    /// The `claimId` that it gives its epic. The tries at one epic share theirs.
    pub fn claim_id(&self) -> &RunId {
        self.as_try.as_ref().map_or(&self.id, |own| &own.claim_id)
    }

    /// Whether the epic's `claimId` is this run's.
    pub fn has_claimed(&self, epic: &Epic) -> bool {
        epic.claim_id.as_ref() == Some(self.claim_id())
    }

    /// False once someone has taken the epic away from it, by a command or by hand.
    pub fn is_wanted_by(&self, epic: &Epic) -> bool {
        let has_its_owner = epic.owner == self.owner;
        match (&self.mode, epic.status) {
            (_, Lane::InProgress | Lane::Completed) if self.as_try.is_some() => {
                self.has_claimed(epic)
            }
            (_, Lane::InProgress) if self.has_claimed(epic) => has_its_owner || self.is_queued(),
            // Its agent may have said so itself, in a turn that is still to be seen out.
            (_, Lane::Completed) => self.has_claimed(epic) && self.is_active(),
            _ if !self.is_queued() => false,
            (Mode::Fresh { .. }, status) => status == Lane::Open,
            (Mode::Resumed, status) => status == Lane::Assigned && has_its_owner,
            (Mode::Reported, _) => has_its_owner,
        }
    }

    /// The id of a request that the current step makes. The next daemon's try gets the same one.
    pub fn request(&self, what: &str) -> RequestId {
        format!("epic-{}-{}-{what}", self.id, self.step).into()
    }

    /// The id of the prompt that the current step sends.
    pub fn prompt_id(&self) -> PromptId {
        self.request("prompt").into()
    }

    pub(crate) fn target(&self) -> String {
        match &self.as_try {
            Some(own) => format!("epic:{}/{}", self.epic, own.name),
            None => format!("epic:{}", self.epic),
        }
    }

    /// A run that is stuck and has a terminal has no item, because its terminal has one.
    pub(crate) fn inbox_item(&self) -> Option<InboxItem> {
        let (reason, since) = match (&self.stage, &self.pause) {
            (Stage::Stuck { reason, since, is_listed: true }, _) => (reason.clone(), *since),
            (_, Some(Pause { reason, since, is_listed: true, .. })) => {
                (format!("it waits: {reason}"), *since)
            }
            _ => return None,
        };
        Some(InboxItem {
            id: format!("epic-{}-{}", self.id, since.as_millisecond()),
            target: self.target(),
            status: Need::Failed,
            reason: Some(format!("{reason}, in {}", self.root.display())),
            since,
            exit_code: None,
            question: None,
            outcome: None,
            alert: None,
            put_off_until: None,
            work: None,
        })
    }
}
