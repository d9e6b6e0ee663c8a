//! A run that cannot take its step until the person mends a file, or gives trust. It is not given
//! up: it says why it waits, and takes the same step again once the cause has gone.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_plan::Project;
use ttypool_plan::worktrees::Repository;
use ttypool_protocol::{Code, Error, Result};

use super::run::{Run, Stage};
use crate::Scheduler;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    /// The message of the error that stopped it.
    pub cause: String,
    /// That, with the next step.
    pub reason: String,
    pub since: Timestamp,
    /// The inbox has it.
    pub is_listed: bool,
}

/// What to tell of an error that the person has to mend.
pub fn reason_for(error: &Error) -> String {
    let step = if error.hint.is_empty() { "correct the file" } else { &error.hint };
    format!("{}; {step}", error.message)
}

impl Scheduler {
    /// Everything that the person can mend and that may stop a step of `run` just now.
    async fn obstacles(self: &Arc<Self>, project: &Project, run: &Run) -> Vec<Error> {
        let mut errors = Vec::from_iter(self.worktree_settings(project).await.err());
        match self.book(project).await {
            Err(error) => errors.push(error),
            Ok(book) => {
                let branch = book.get(&run.epic).and_then(|epic| epic.branch.as_ref());
                if let Some(branch) = branch.filter(|_| run.stage == Stage::Landing).cloned() {
                    let ready =
                        move |git: &Repository| git.require_nothing_unfinished(&git.find(&branch)?);
                    let refusal = self.in_project(project, ready).await.err();
                    errors.extend(refusal.filter(|error| error.code == Code::Conflict));
                }
                let on_branch = book.epics().filter(|epic| {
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

    /// `None` if `error` is not one that waiting can cure.
    pub(super) async fn pause_for(
        self: &Arc<Self>,
        project: &Project,
        run: &Run,
        error: &Error,
    ) -> Option<Pause> {
        let obstacles = self.obstacles(project, run).await;
        let cause = obstacles.into_iter().find(|own| error.message.contains(&own.message))?;
        let (reason, since) = (reason_for(&cause), ttypool_protocol::now());
        Some(Pause { cause: cause.message, reason, since, is_listed: true })
    }

    /// Lets each run go on whose cause for waiting has gone, or has changed.
    pub(super) async fn end_pauses(self: &Arc<Self>, project: &Project) -> Result<()> {
        let is_paused = |run: &&Run| run.root == project.root && run.pause.is_some();
        let paused: Vec<_> =
            self.runs.read(|runs| runs.iter().filter(is_paused).cloned().collect());
        for run in paused {
            let obstacles = self.obstacles(project, &run).await;
            let lasts = |pause: &Pause| obstacles.iter().any(|own| own.message == pause.cause);
            if !run.pause.as_ref().is_some_and(lasts) {
                self.change_run(&run.id, |run| run.pause = None).await?;
            }
        }
        Ok(())
    }
}
