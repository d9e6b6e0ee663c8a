//! Finding what the person has to mend before a run can go on, and noticing when they have.

use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::worktrees::Repository;
use ttypool_protocol::{Code, Error, Result};
use ttypool_runs::{Pause, Run, Stage};

use crate::Scheduler;

impl Scheduler {
    /// Everything that the person can mend and that may stop a step of `run` just now.
    async fn obstacles(self: &Arc<Self>, project: &Project, run: &Run) -> Vec<Error> {
        let mut errors = Vec::from_iter(self.worktree_settings(project).await.err());
        errors.extend(self.require_budget(project, run).await.err());
        match self.epic_file(project).await {
            Err(error) => errors.push(error),
            Ok(epic_file) => {
                let branch = epic_file.get(&run.epic).and_then(|epic| epic.branch.as_ref());
                if run.stage == Stage::Landing
                    && let Some(branch) = branch.cloned()
                {
                    let ready =
                        move |git: &Repository| git.require_nothing_unfinished(&git.find(&branch)?);
                    let refusal = self.in_project(project, ready).await.err();
                    errors.extend(refusal.filter(|error| error.code == Code::Conflict));
                }
                let on_branch = epic_file.epics().filter(|epic| {
                    epic.id == run.epic || (branch.is_some() && epic.branch.as_ref() == branch)
                });
                for epic in on_branch {
                    errors.extend(self.require_trust(project, epic).err());
                    errors.extend(self.require_trusted_check(project, epic).err());
                }
            }
        }
        errors
    }

    /// The cause of `error`, if it is one that the person can mend.
    pub(super) async fn obstacle_behind(
        self: &Arc<Self>,
        project: &Project,
        run: &Run,
        error: &Error,
    ) -> Option<Error> {
        let obstacles = self.obstacles(project, run).await;
        obstacles.into_iter().find(|own| error.message.contains(&own.message))
    }

    /// Lets each run go on whose cause for waiting has gone, or has changed.
    pub(crate) async fn end_pauses(self: &Arc<Self>, project: &Project) -> Result<()> {
        for run in self.runs_in(project).into_iter().filter(|run| run.pause.is_some()) {
            let obstacles = self.obstacles(project, &run).await;
            let lasts = |pause: &Pause| obstacles.iter().any(|own| own.message == pause.cause);
            if !run.pause.as_ref().is_some_and(lasts) {
                self.change_runs(|runs| runs.end_pause(&run.id)).await?;
            }
        }
        Ok(())
    }
}
