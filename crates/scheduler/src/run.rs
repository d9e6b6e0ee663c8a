//! What the pool does about one epic, and how far it has got. It is stored before each step.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_plan::Project;
use ttypool_plan::results::Report;
use ttypool_protocol::Result;
use ttypool_protocol::ops::{InboxItem, Need};
use ttypool_protocol::plan::{Epic, Lane};

use super::owner::Owner;
use super::pause::Pause;
use crate::Scheduler;

/// Stored as JSON. A field added later needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The epic's `claimId`. With `step`, it names each request, so that none is made twice.
    pub id: String,
    pub step: u32,
    pub root: PathBuf,
    pub epic: String,
    pub mode: Mode,
    pub stage: Stage,
    /// As the epic names it.
    pub owner: Option<String>,
    pub session: Option<Owner>,
    /// Where its work is done.
    pub directory: PathBuf,
    pub tally: Tally,
    /// The session has been told the epic, in a turn that completed.
    pub is_briefed: bool,
    /// What its result file said, or what was wrong with that.
    pub report: Option<Result<Report, String>>,
    /// Its step waits until the person has mended something.
    #[serde(default)]
    pub pause: Option<Pause>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    /// `epic run`: a session of its own, in a worktree of its own.
    Fresh { template: String, arguments: Vec<String>, land: bool },
    /// Its owner has auto-resume.
    Resumed,
    /// Its owner has only reported it as done, and gets no prompt but that of a failed check.
    Reported,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Queued(Option<Hold>),
    Preparing,
    /// `news` is what the prompt has to tell, beside the epic.
    Turn {
        news: String,
    },
    Resting {
        until: Timestamp,
        why: String,
        news: String,
    },
    Checking,
    Landing,
    Closing,
    /// `is_listed` while the inbox has it by itself, for want of a terminal.
    Stuck {
        reason: String,
        since: Timestamp,
        is_listed: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub why: String,
    /// It ends by itself, whatever the project's other epics do.
    pub passes: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub turns: u16,
    pub failures: u16,
    pub rate_limits: u16,
}

impl Stage {
    pub(crate) fn stuck(reason: String) -> Self {
        Self::Stuck { reason, since: ttypool_protocol::now(), is_listed: false }
    }
}

impl Run {
    pub(crate) fn new(project: &Project, epic: &Epic, mode: Mode) -> Result<Self> {
        Ok(Self {
            id: ttypool_protocol::random_id()?,
            step: 0,
            root: project.root.clone(),
            epic: epic.id.clone(),
            owner: epic.owner.clone().filter(|_| !matches!(mode, Mode::Fresh { .. })),
            mode,
            stage: Stage::Queued(None),
            session: None,
            directory: project.root.clone(),
            tally: Tally::default(),
            is_briefed: false,
            report: None,
            pause: None,
        })
    }

    pub(crate) fn is_for(&self, project: &Project, epic: &str) -> bool {
        self.root == project.root && self.epic == epic
    }

    pub(crate) fn is_queued(&self) -> bool {
        matches!(self.stage, Stage::Queued(_))
    }

    pub(crate) fn is_stuck(&self) -> bool {
        matches!(self.stage, Stage::Stuck { .. })
    }

    pub(crate) fn is_active(&self) -> bool {
        !self.is_queued() && !self.is_stuck()
    }

    pub(crate) fn is_fresh(&self) -> bool {
        matches!(self.mode, Mode::Fresh { .. })
    }

    pub(crate) fn lands(&self) -> bool {
        matches!(self.mode, Mode::Fresh { land: true, .. })
    }

    /// Its agent has said that it is done, or that it is blocked, so no further turn follows.
    pub(crate) fn has_final_report(&self) -> bool {
        matches!(&self.report, Some(Ok(report)) if report.is_completed || report.is_blocked)
    }

    /// The stage that follows, if its agent has said that it is blocked.
    pub(crate) fn blocked(&self) -> Option<Stage> {
        let report = self.report.as_ref()?.as_ref().ok().filter(|report| report.is_blocked)?;
        let why = report.summary.as_deref().unwrap_or("it has given no reason");
        Some(Stage::stuck(format!("its agent is blocked: {why}")))
    }

    pub(crate) fn has_claimed(&self, epic: &Epic) -> bool {
        epic.claim_id.as_ref() == Some(&self.id)
    }

    /// False once someone has taken the epic away from it, by a command or by hand.
    pub(crate) fn is_wanted_by(&self, epic: &Epic) -> bool {
        let has_its_owner = epic.owner == self.owner;
        match (&self.mode, epic.status) {
            (_, Lane::InProgress) if self.has_claimed(epic) => has_its_owner || self.is_queued(),
            // Its agent may have said so itself, in a turn that is still to be seen out.
            (_, Lane::Completed) => self.has_claimed(epic) && self.is_active(),
            _ if !self.is_queued() => false,
            (Mode::Fresh { .. }, status) => status == Lane::Open,
            (Mode::Resumed, status) => status == Lane::Assigned && has_its_owner,
            (Mode::Reported, _) => has_its_owner,
        }
    }

    fn target(&self) -> String {
        format!("epic:{}", self.epic)
    }

    pub(crate) fn request(&self, what: &str) -> String {
        format!("epic-{}-{}-{what}", self.id, self.step)
    }
}

impl Scheduler {
    pub(crate) fn run_of(&self, project: &Project, epic: &str) -> Option<Run> {
        self.runs.read(|runs| runs.iter().find(|run| run.is_for(project, epic)).cloned())
    }

    pub(crate) async fn change_runs(&self, change: impl FnOnce(&mut Vec<Run>)) -> Result<()> {
        let change = |runs: &mut Vec<Run>| {
            let before = runs.clone();
            change(runs);
            Ok(*runs != before)
        };
        if self.runs.change(change).await? {
            self.stir();
        }
        Ok(())
    }

    /// It does nothing to a run that has gone.
    pub(crate) async fn change_run(&self, id: &str, change: impl FnOnce(&mut Run)) -> Result<()> {
        self.change_runs(|runs| runs.iter_mut().find(|run| run.id == id).map_or((), change)).await
    }

    /// Also those that are paused. Any other that is stuck is in the inbox as its terminal.
    pub fn stuck_without_terminal(&self) -> Vec<InboxItem> {
        let item = |run: &Run| {
            let (reason, since) = match (&run.stage, &run.pause) {
                (Stage::Stuck { reason, since, is_listed: true }, _) => (reason.clone(), since),
                (_, Some(Pause { reason, since, is_listed: true, .. })) => {
                    (format!("it waits: {reason}"), since)
                }
                _ => return None,
            };
            let (target, reason) =
                (run.target(), Some(format!("{reason}, in {}", run.root.display())));
            let id = format!("epic-{}-{}", run.id, since.as_millisecond());
            Some(InboxItem {
                exit_code: None,
                id,
                target,
                status: Need::Failed,
                question: None,
                outcome: None,
                reason,
                since: *since,
            })
        };
        self.runs.read(|runs| runs.iter().filter_map(item).collect())
    }

    /// Takes those that `targets` name out of the inbox and out of `targets` or, with none, all.
    pub async fn dismiss_stuck(&self, targets: &mut Vec<String>) -> Result<()> {
        let is_all = targets.is_empty();
        let mut dismiss = |run: &mut Run| {
            let own = run.target();
            let is_named = targets.extract_if(.., |target| *target == own).count() > 0;
            if let Stage::Stuck { is_listed, .. } = &mut run.stage {
                *is_listed &= !is_all && !is_named;
            }
            if let Some(pause) = &mut run.pause {
                pause.is_listed &= !is_all && !is_named;
            }
        };
        self.change_runs(|runs| runs.iter_mut().for_each(&mut dismiss)).await
    }

    pub(crate) async fn end_run(&self, id: &str) -> Result<()> {
        self.change_runs(|runs| runs.retain(|run| run.id != id)).await
    }
}
