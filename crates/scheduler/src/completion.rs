//! What a landing needs of the plan: the checks to pass, and the epics that it completes.

use std::collections::HashSet;
use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::epics::EpicFile;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{EpicId, Result};
use ttypool_runs::Stage;

use crate::Scheduler;

impl Scheduler {
    /// The epics whose work is on `branch`. One that has a try there is as it would be if that landed.
    pub(crate) fn epics_on(
        &self,
        project: &Project,
        epic_file: &EpicFile,
        branch: &str,
    ) -> Vec<Epic> {
        let tried = self.try_on(project, branch).and_then(|(run, own)| {
            let epic = epic_file
                .get(&run.epic)
                .filter(|epic| run.is_wanted_by(epic) && epic.landed_commit.is_none())?;
            Some(Epic {
                status: Lane::Completed,
                owner: run.owner,
                branch: own.branch,
                summary: own.summary,
                ..epic.clone()
            })
        });
        let is_on_it = |epic: &&Epic| {
            epic.branch.as_deref() == Some(branch)
                && tried.as_ref().is_none_or(|own| own.id != epic.id)
        };
        let epics = Vec::from_iter(epic_file.epics().filter(is_on_it).cloned());
        epics.into_iter().chain(tried).collect()
    }

    /// The commands that must pass for `branch` to land: the project's, and then its epics'.
    pub(crate) async fn landing_checks(
        self: &Arc<Self>,
        project: &Project,
        branch: &str,
    ) -> Result<Vec<String>> {
        let epic_file = self.epic_file(project).await?;
        let mut checks = self.project_checks(project, &epic_file).await?;
        for epic in &self.epics_on(project, &epic_file, branch) {
            self.require_trusted_check(project, epic)?;
            checks.extend(epic.check.clone());
        }
        let mut seen = HashSet::new();
        checks.retain(|check| seen.insert(check.clone()));
        Ok(checks)
    }

    /// The ids of the branch's epics that are done, or whose run is landing it.
    pub(crate) async fn completed_by_landing(
        self: &Arc<Self>,
        project: &Project,
        branch: &str,
    ) -> Result<Vec<EpicId>> {
        let epic_file = self.epic_file(project).await?;
        let is_done = |epic: &&Epic| {
            let run = self.run_of(project, &epic.id).filter(|run| run.has_claimed(epic));
            epic.status == Lane::Completed || run.is_some_and(|run| run.stage == Stage::Landing)
        };
        Ok(self
            .epics_on(project, &epic_file, branch)
            .iter()
            .filter(is_done)
            .map(|epic| epic.id.clone())
            .collect())
    }

    /// Records that `branch` has landed as `commit`. If that commit does not itself mark the epics
    /// as completed, which `has_plan` says, they are marked in the main checkout's plan.
    pub(crate) async fn note_landing(
        self: &Arc<Self>,
        project: &Project,
        branch: &str,
        commit: &str,
        has_plan: bool,
    ) -> Result<()> {
        let epic_file = self.epic_file(project).await?;
        let epics = self.epics_on(project, &epic_file, branch);
        if epics.is_empty() {
            self.note_change();
            return Ok(());
        }
        let done = self.completed_by_landing(project, branch).await?;
        // An epic that was given up no longer needs the person once its work has landed.
        for run in self.runs_in(project).into_iter().filter(|run| done.contains(&run.epic)) {
            if let Some(terminal) = run.session.and_then(|session| self.terminal_of(&session)) {
                self.sessions.handle(terminal).record_fact(|edit| edit.end_trouble()).await;
            }
        }
        let commit = commit.to_owned();
        self.change_epic_file(project, move |epic_file| {
            for landed in epics {
                epic_file.record(&landed.id, |epic| {
                    epic.landed_commit = Some(commit.clone());
                    // The epic takes on the try that has landed.
                    if epic.branch != landed.branch {
                        (epic.owner, epic.branch, epic.summary) =
                            (landed.owner, landed.branch, landed.summary);
                    }
                })?;
            }
            done.iter().try_for_each(|id| epic_file.complete(id, has_plan).map(drop))
        })
        .await
    }
}
