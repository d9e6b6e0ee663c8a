//! Several tries at one epic. Each is a run of its own, and they share one claim.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{EpicId, RunId};

use crate::run::{Run, Stage};
use crate::runs::Runs;
use crate::step::{Input, Problem};

/// What a run has as one of several tries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Try {
    /// The epic's `claimId`.
    pub claim_id: RunId,
    /// No other try at the epic has this name.
    pub name: String,
    /// The name of its worktree.
    pub worktree: String,
    /// The branch of that worktree, once it has been made.
    pub branch: Option<String>,
    /// What its agent last reported.
    pub summary: Option<String>,
    /// Whether its work passed when it was last checked.
    pub has_passed_check: Option<bool>,
    /// Its worktree has been removed.
    pub is_removed: bool,
}

impl Try {
    pub(crate) fn note_check(&mut self, input: &Input) {
        match input {
            Input::Checked(_) => self.has_passed_check = Some(true),
            Input::Rejected { problem: Problem::Check(_), .. } => {
                self.has_passed_check = Some(false)
            }
            _ => {}
        }
    }
}

impl Runs {
    /// The tries at that epic.
    pub fn tries<'a>(
        &'a self,
        root: &'a Path,
        epic: &'a Epic,
    ) -> impl Iterator<Item = (&'a Run, &'a Try)> {
        let own = self.in_project(root).filter(|run| run.epic == epic.id && run.is_wanted_by(epic));
        own.filter_map(|run| Some((run, run.as_try.as_ref()?)))
    }

    /// Puts the runs of one epic in the place of those that it has, unless one of those has started.
    pub fn replace_queued(&mut self, new: Vec<Run>) {
        let Some(Run { root, epic, .. }) = new.first() else { return };
        if self.in_project(root).filter(|run| run.epic == *epic).all(Run::is_queued) {
            self.cancel(root, epic);
            self.0.extend(new);
        }
    }

    /// Notes the branch of a try's worktree.
    pub fn note_branch(&mut self, id: &RunId, branch: String) {
        self.change(id, |run| {
            run.as_try
                .iter_mut()
                .for_each(|own| (own.branch, own.is_removed) = (Some(branch.clone()), false))
        });
    }

    fn try_on(&mut self, root: &Path, branch: &str) -> Option<&mut Run> {
        let is_on_it = |own: &Try| own.branch.as_deref() == Some(branch);
        self.0.iter_mut().find(|run| run.root == root && run.as_try.as_ref().is_some_and(is_on_it))
    }

    /// Gives up the try whose worktree was on `branch`, and returns it if no other has a worktree
    /// left. It stays a try, since its worktree may be restored.
    pub fn note_removed(&mut self, root: &Path, branch: &str, now: Timestamp) -> Option<Run> {
        let run = self.try_on(root, branch)?;
        run.stage = Stage::stuck("its worktree was removed".to_owned(), now);
        run.as_try.as_mut()?.is_removed = true;
        let run = run.clone();
        let mut tries = self.iter().filter(|other| other.claim_id() == run.claim_id());
        tries
            .all(|other| other.as_try.as_ref().is_some_and(|own| own.is_removed))
            .then(|| run.clone())
    }

    /// Lets a try whose worktree has been restored be chosen again.
    pub fn note_restored(&mut self, root: &Path, branch: &str) {
        if let Some(run) = self.try_on(root, branch).filter(|run| run.is_stuck()) {
            run.stage = Stage::Tried;
            run.as_try.iter_mut().for_each(|own| own.is_removed = false);
        }
    }

    /// Once one try has landed, it ends and the others are discarded. If their epic has been
    /// reopened, those that are still queued go too.
    pub(crate) fn settle_tries<'a>(
        &mut self,
        root: &Path,
        epic_with_id: impl Fn(&EpicId) -> Option<&'a Epic>,
    ) {
        let started = self.in_project(root).filter(|run| !run.is_queued());
        let started: HashSet<_> = started.map(|run| run.claim_id().clone()).collect();
        self.0.retain_mut(|run| {
            let Some(own) = run.as_try.as_ref().filter(|_| run.root == root) else { return true };
            match epic_with_id(&run.epic) {
                Some(epic) if epic.status == Lane::Open => !started.contains(&own.claim_id),
                Some(epic) if epic.status == Lane::Completed && run.is_queued() => false,
                Some(epic) if epic.landed_commit.is_some() && epic.branch == own.branch => false,
                Some(epic) if epic.landed_commit.is_some() && run.stage != Stage::Discarding => {
                    (run.stage, run.pause) = (Stage::Discarding, None);
                    run.step += 1;
                    true
                }
                _ => true,
            }
        });
    }
}
