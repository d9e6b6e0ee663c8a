//! The runs of all projects, and every way in which they change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ttypool_protocol::ops::InboxItem;
use ttypool_protocol::plan::{Epic, Report};
use ttypool_protocol::{EpicId, RunId};

use crate::admission::{Admission, Circumstances};
use crate::owner::Owner;
use crate::run::{Mode, QueueReason, Run, Stage, Tally};
use crate::step::{Change, Context, Input};

/// The runs in the order in which they were queued. A method that is given the id of a run that has
/// gone does nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Runs(pub(crate) Vec<Run>);

/// What a run has learnt by claiming its epic.
#[derive(Debug, Clone)]
pub struct Claim {
    /// The owner that the epic now names.
    pub owner: Option<String>,
    /// That owner's session, if it has one yet.
    pub session: Option<Owner>,
    /// Where the work is done, unless a worktree is made for it.
    pub directory: PathBuf,
}

impl Runs {
    /// Every run.
    pub fn iter(&self) -> impl Iterator<Item = &Run> {
        self.0.iter()
    }

    /// The runs of the project at `root`.
    pub fn in_project<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = &'a Run> {
        self.iter().filter(move |run| run.root == root)
    }

    /// The run with that id.
    pub fn get(&self, id: &RunId) -> Option<&Run> {
        self.iter().find(|run| run.id == *id)
    }

    /// The run of that epic, unless it has tries.
    pub fn of(&self, root: &Path, epic: &EpicId) -> Option<&Run> {
        self.iter().find(|run| run.epic == *epic && run.root == root && run.as_try.is_none())
    }

    /// The items of the runs that are paused, or are stuck and have no terminal.
    pub fn inbox_items(&self) -> Vec<InboxItem> {
        self.iter().filter_map(Run::inbox_item).collect()
    }

    /// Whether the queued `run` may start.
    pub fn admission(&self, run: &Run, circumstances: &Circumstances<'_>) -> Admission {
        run.admission(&self.0, circumstances)
    }

    /// What follows from the end of a step. `began` is the run as it was when that step began.
    /// `None` if the run has gone, or is past that step.
    pub fn decide(&self, began: &Run, input: Input, context: Context) -> Option<Change> {
        let run = self.get(&began.id).filter(|run| run.step == began.step)?;
        Some(run.decide(began, input, context))
    }

    /// False if the run has changed since the decision, which then has to be made again.
    #[must_use]
    pub fn commit(&mut self, Change { before, after, .. }: Change) -> bool {
        let Some(index) = self.0.iter().position(|run| *run == before) else { return false };
        self.0.splice(index..=index, after);
        true
    }

    pub(crate) fn change(&mut self, id: &RunId, change: impl FnOnce(&mut Run)) {
        if let Some(run) = self.0.iter_mut().find(|run| run.id == *id) {
            change(run);
        }
    }

    /// Adds runs for epics that have none. A fresh run that is still queued takes on the new mode.
    pub fn queue(&mut self, new: impl IntoIterator<Item = Run>) {
        let mut new = new.into_iter().peekable();
        if new.peek().is_none() {
            return;
        }
        let key = |run: &Run| (run.root.clone(), run.epic.clone());
        let mut places: HashMap<_, _> = self.iter().map(key).zip(0..).collect();
        for run in new {
            let place = *places.entry(key(&run)).or_insert(self.0.len());
            match self.0.get_mut(place) {
                Some(old)
                    if old.is_queued()
                        && old.is_fresh()
                        && old.as_try.is_none()
                        && run.is_fresh() =>
                {
                    old.mode = run.mode
                }
                Some(_) => {}
                None => self.0.push(run),
            }
        }
    }

    /// Puts a run that has only to judge `report` in the place of any other run of its epic.
    pub fn queue_reported(&mut self, run: Run, report: Report, directory: PathBuf) {
        self.0.retain(|old| old.root != run.root || old.epic != run.epic);
        self.0.push(Run { report: Some(Ok(report)), directory, ..run });
    }

    /// Lets a stuck run start again, with all its turns. It takes on `agent` only if it has not yet
    /// had a session, and the result is false if it does not.
    #[must_use]
    pub fn run_again(&mut self, id: &RunId, agent: Option<&Mode>, lands: bool) -> bool {
        let Some(run) = self.0.iter_mut().find(|run| run.id == *id && run.is_stuck()) else {
            return true;
        };
        run.stage = Stage::Preparing;
        run.step += 1;
        run.tally = Tally::default();
        run.is_briefed = false;
        let lands = (lands || run.lands()) && run.as_try.is_none();
        let can_change_agent = run.is_fresh() && run.session.is_none() && run.as_try.is_none();
        if can_change_agent && let Some(agent) = agent {
            run.mode = agent.clone();
        }
        if let Mode::Fresh { land, .. } = &mut run.mode {
            *land = lands;
        }
        can_change_agent || agent.is_none()
    }

    /// Notes why each of these runs, by its id, stays queued.
    pub fn note_queue_reasons(&mut self, mut reasons: HashMap<RunId, QueueReason>) {
        for run in self.0.iter_mut().filter(|run| run.is_queued()) {
            if let Some(reason) = reasons.remove(&run.id) {
                run.stage = Stage::Queued(Some(reason));
            }
        }
    }

    /// Starts a queued run, which has claimed its epic.
    pub fn start(&mut self, id: &RunId, Claim { owner, session, directory }: Claim) {
        self.change(id, |run| {
            run.stage = if run.has_final_report() { Stage::Checking } else { Stage::Preparing };
            run.owner = owner;
            run.session = session;
            run.directory = directory;
        });
    }

    /// Notes the session that works on a run.
    pub fn note_session(&mut self, id: &RunId, session: Owner, now: jiff::Timestamp) {
        self.change(id, |run| {
            run.session = Some(session);
            run.has_session_since.get_or_insert(now);
        });
    }

    /// Notes what a run's result file said, or what was wrong with that. A final report brings a
    /// stuck run back, since the person may have helped its agent.
    pub fn note_report(&mut self, id: &RunId, report: Result<Report, String>) {
        self.change(id, |run| {
            if let (Some(own), Ok(report)) = (&mut run.as_try, &report) {
                own.summary = report.summary.clone().or(own.summary.take());
            }
            run.report = Some(report);
            if (run.is_stuck() || run.stage == Stage::Tried) && run.has_final_report() {
                run.stage = Stage::Checking;
                run.step += 1;
            }
        });
    }

    /// Lets a paused run take its step again.
    pub fn end_pause(&mut self, id: &RunId) {
        self.change(id, |run| run.pause = None);
    }

    /// Takes the runs that `targets` name out of the inbox, and those names out of `targets`. With
    /// no targets it takes them all.
    pub fn dismiss(&mut self, targets: &mut Vec<String>) {
        let is_all = targets.is_empty();
        for run in &mut self.0 {
            let own = run.target();
            let is_named = targets.extract_if(.., |target| *target == own).count() > 0;
            if !is_all && !is_named {
                continue;
            }
            if let Stage::Stuck { is_listed, .. } = &mut run.stage {
                *is_listed = false;
            }
            if let Some(pause) = &mut run.pause {
                pause.is_listed = false;
            }
        }
    }

    /// Drops the runs of one epic, and returns them.
    pub fn cancel(&mut self, root: &Path, epic: &EpicId) -> Vec<Run> {
        self.0.extract_if(.., |run| run.root == root && run.epic == *epic).collect()
    }

    /// Drops the runs of all projects but those with these roots.
    pub fn keep_only(&mut self, roots: &[&Path]) {
        self.0.retain(|run| roots.contains(&run.root.as_path()));
    }

    /// Drops each run of the project at `root` whose epic has been taken away from it.
    pub fn drop_unwanted<'a>(
        &mut self,
        root: &Path,
        epic_with_id: impl Fn(&EpicId) -> Option<&'a Epic>,
        plan_has_unread_lines: bool,
        has_auto_resume: impl Fn(&Run) -> bool,
    ) {
        self.settle_tries(root, &epic_with_id);
        self.0.retain_mut(|run| {
            if run.root != root {
                return true;
            }
            // A stash, a switch or an editor may have taken the line away for a while. A claimed
            // epic outlasts that, so one that is gone has been reopened.
            let Some(epic) = epic_with_id(&run.epic) else {
                return run.is_queued() || plan_has_unread_lines;
            };
            if run.mode == Mode::Resumed && !has_auto_resume(run) {
                run.mode = Mode::Reported;
                if run.is_queued() && !run.has_final_report() {
                    return false;
                }
            }
            run.is_wanted_by(epic)
        });
    }
}
