//! What a landing needs of the plan: the checks to pass, and the epics that it completes.

use std::collections::HashSet;
use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::epics::EpicFile;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{EpicId, Result};
use ttypool_runs::Stage;

use crate::Scheduler;

fn on_branch<'a>(epic_file: &'a EpicFile, branch: &'a str) -> impl Iterator<Item = &'a Epic> {
    epic_file.epics().filter(move |epic| epic.branch.as_deref() == Some(branch))
}

impl Scheduler {
    /// The commands that must pass for `branch` to land: the project's, and then its epics'.
    pub(crate) async fn landing_checks(
        self: &Arc<Self>,
        project: &Project,
        branch: &str,
    ) -> Result<Vec<String>> {
        let epic_file = self.epic_file(project).await?;
        let mut checks = self.project_checks(project, &epic_file).await?;
        for epic in on_branch(&epic_file, branch) {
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
        Ok(on_branch(&epic_file, branch).filter(is_done).map(|epic| epic.id.clone()).collect())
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
        let ids: Vec<_> = on_branch(&epic_file, branch).map(|epic| epic.id.clone()).collect();
        if ids.is_empty() {
            self.note_change();
            return Ok(());
        }
        let done = self.completed_by_landing(project, branch).await?;
        let commit = commit.to_owned();
        self.change_epic_file(project, move |epic_file| {
            for id in &ids {
                epic_file.record(id, |epic| epic.landed_commit = Some(commit.clone()))?;
            }
            done.iter().try_for_each(|id| epic_file.complete(id, has_plan).map(drop))
        })
        .await
    }
}
