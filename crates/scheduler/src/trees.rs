//! What a worktree needs of the pool: its settings and its setup.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ttypool_config::planning::WorktreeSettings;
use ttypool_plan::Project;
use ttypool_plan::git::Git;
use ttypool_plan::worktrees::{Repository, WorktreeRecord};
use ttypool_pool::{blocking, locked};
use ttypool_protocol::ops::Origin;
use ttypool_protocol::plan::Epic;
use ttypool_protocol::{Error, RequestId, Result};

use super::job::Job;
use super::trust;
use crate::Scheduler;

/// Runs git away from the runtime's thread.
pub async fn in_repository<T: Send + 'static>(
    repository: &Repository,
    work: impl FnOnce(&Repository) -> Result<T> + Send + 'static,
) -> Result<T> {
    let repository = repository.clone();
    blocking(move || work(&repository)).await
}

/// What is needed to make a worktree and set it up.
pub struct WorktreeRequest {
    pub name: String,
    /// A template's or an agent's name.
    pub engine: String,
    /// The default is the branch of the main checkout.
    pub base: Option<String>,
    pub may_exist: bool,
    pub origin: Option<Origin>,
    pub request_id: RequestId,
}

/// A worktree that has been made.
pub struct NewWorktree {
    pub tree: WorktreeRecord,
    /// Why it has not been set up, if it has not.
    pub refusal: Option<Error>,
    pub warning: Option<String>,
}

impl Scheduler {
    /// Git with the environment of `origin`, or else that of the project's agents and checks.
    pub(crate) async fn git_for(&self, project: &Project, origin: Option<Origin>) -> Result<Git> {
        let is_callers = origin.is_some();
        let origin = self.origin_for(project, origin).await?;
        if !is_callers {
            // The environment is remembered, since it may have taken a login shell to find.
            locked(&self.origins).entry(project.root.clone()).or_insert_with(|| origin.clone());
        }
        Ok(self.git_with(&origin).await)
    }

    /// Git with the environment of `origin`.
    pub(crate) async fn git_with(&self, origin: &Origin) -> Git {
        // A mistake in the config must not keep anyone from their work.
        let limit = self.pool.config().await.unwrap_or_default().epics.git_timeout;
        Git::new(origin.context.clone(), limit)
    }

    pub(crate) async fn repository(
        &self,
        project: &Project,
        origin: Option<Origin>,
    ) -> Result<Repository> {
        let git = self.git_for(project, origin).await?;
        let places = self.pool.places().clone();
        let project = project.clone();
        blocking(move || Repository::of(&project, &places, git)).await
    }

    /// Runs git in the project on the pool's own behalf, with no caller.
    pub(crate) async fn in_project<T: Send + 'static>(
        &self,
        project: &Project,
        work: impl FnOnce(&Repository) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        in_repository(&self.repository(project, None).await?, work).await
    }

    /// Returns the project's worktree settings, with the user's as defaults. It fails if the
    /// project has its own and is not trusted.
    pub(crate) async fn worktree_settings(&self, project: &Project) -> Result<WorktreeSettings> {
        let (settings, refusal) = self.allowed_settings(project).await?;
        refusal.map_or(Ok(settings), Err)
    }

    /// Does what [`Self::worktree_settings`] does, but for an untrusted project it returns the
    /// user's settings and the refusal.
    pub(crate) async fn allowed_settings(
        &self,
        project: &Project,
    ) -> Result<(WorktreeSettings, Option<Error>)> {
        let users = self.pool.config().await?.worktree;
        let own = project.clone();
        let own = blocking(move || own.worktree_settings()).await?;
        if own != WorktreeSettings::default() && !self.trusts(project) {
            return Ok((
                users,
                Some(trust::refusal(project, "[worktree] in .ttypool/config.toml")),
            ));
        }
        let either = |own: String, users| if own.is_empty() { users } else { own };
        let setup = either(own.setup, users.setup);
        let check = either(own.check, users.check);
        let teardown = either(own.teardown, users.teardown);
        Ok((
            WorktreeSettings { copy: [users.copy, own.copy].concat(), setup, teardown, check },
            None,
        ))
    }

    pub(crate) async fn make_worktree(
        self: &Arc<Self>,
        project: &Project,
        request: WorktreeRequest,
    ) -> Result<NewWorktree> {
        let WorktreeRequest { name, engine, base, may_exist, origin, request_id } = request;
        let (settings, refusal) = self.allowed_settings(project).await?;
        let engine = self.pool.agents().named(&engine).map_or(engine, |agent| agent.name.clone());
        let repository = self.repository(project, origin.clone()).await?;
        let tree = in_repository(&repository, move |git| {
            git.create(&name, &engine, base.as_deref(), may_exist)
        })
        .await?;
        if tree.is_set_up {
            return Ok(NewWorktree { tree, refusal, warning: None });
        }
        if !tree.has_failed_setup {
            self.forget_pull_request(project, &tree.branch).await?;
        }
        if refusal.is_some() {
            let put_off =
                move |git: &Repository| git.change(&tree, |it| it.has_failed_setup = true);
            let tree = in_repository(&repository, put_off).await?;
            return Ok(NewWorktree { tree, refusal, warning: None });
        }
        let has_work = !settings.setup.is_empty() || !settings.copy.is_empty();
        let set_up = async {
            let own = tree.clone();
            let place = project.clone();
            let copy = move |git: &Repository| {
                Ok((git.copy_ignored(&own, &settings.copy)?, place.within(&own.path)))
            };
            let (warning, directory) = in_repository(&repository, copy).await?;
            if !settings.setup.is_empty() {
                let subject = tree.name.clone();
                let command = settings.setup;
                let job = Job { kind: "setup", subject, command, directory, request_id };
                job.run(self, self.origin_for(project, origin).await?).await??;
            }
            Ok::<_, Error>(warning)
        };
        let ended = set_up.await;
        in_repository(&repository, move |git| match ended {
            Ok(warning) => {
                Ok(NewWorktree { tree: git.mark_set_up(&tree, has_work)?, refusal: None, warning })
            }
            Err(error) => {
                git.change(&tree, |tree| tree.has_failed_setup = true)?;
                let left =
                    format!("the worktree {} stays, and creating it again sets it up", tree.name);
                Err(Error { hint: format!("{}; {left}", error.hint), ..error })
            }
        })
        .await
    }

    /// The project's root in the checkout that has the epic's work, and that checkout's branch if it
    /// is a worktree. `seen` is where it has been reported from.
    pub(crate) async fn find_checkout(
        &self,
        project: &Project,
        epic: &Epic,
        seen: Option<&Path>,
    ) -> Result<(PathBuf, Option<String>)> {
        let owners = epic
            .owner
            .as_ref()
            .and_then(|name| self.owner(name))
            .map(|owner| owner.directory.into());
        let its_own = match epic.branch.clone() {
            Some(branch) => self
                .in_project(project, move |git| Ok(git.checkout_of(&branch)))
                .await
                .ok()
                .flatten(),
            None => None,
        };
        let project = project.clone();
        let seen = seen.map(Path::to_owned);
        blocking(move || {
            // A report in the main checkout may be from anywhere.
            let seen = seen.filter(|directory| project.branch_at(directory).is_some());
            let root = seen
                .or(owners)
                .or(its_own)
                .map_or(project.root.clone(), |own| project.root_for(&own));
            Ok((root.clone(), project.branch_at(&root)))
        })
        .await
    }
}
