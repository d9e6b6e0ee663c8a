//! Landing a worktree on its base, for a command or for an epic's run.

use std::sync::Arc;

use ttypool_plan::worktrees::{Landing, Merge, Tree};
use ttypool_plan::{Project, brief};
use ttypool_protocol::Result;
use ttypool_protocol::plan::Epic;

use super::driver::{Driver, Next, at};
use super::run::{Run, Stage};
use super::trees::in_repository;
use super::wording;
use crate::Pool;

impl Pool {
    pub async fn land(
        self: &Arc<Self>,
        project: &Project,
        tree: Tree,
        how: Landing,
    ) -> Result<Merge> {
        let branch = tree.branch.clone();
        let merge = in_repository(project, move |git| git.land(&tree, &how)).await?;
        if let Merge::Clean(commit) = &merge {
            self.note_landing(project, &branch, commit, false).await?;
        }
        Ok(merge)
    }
}

impl Driver {
    pub(super) async fn land(&self, run: Run) -> Result<Next> {
        let Epic { branch, title, .. } = self.epic(&run).await;
        self.pool.landing_checks(&self.project, branch.as_deref().unwrap_or_default()).await?;
        let tree =
            in_repository(&self.project, move |git| git.find(&branch.unwrap_or_default())).await?;
        let (base, how) = (
            tree.base.clone(),
            Landing { squash: false, commit: true, subject: brief(&title, 200) },
        );
        match self.pool.land(&self.project, tree, how).await? {
            Merge::Clean(_) => at(Stage::Closing, run),
            Merge::Conflict(files) => {
                self.send_back(
                    run,
                    wording::conflict(&base, &files),
                    format!("its branch is in conflict with {base}"),
                )
                .await
            }
        }
    }
}
