//! What a worktree needs of the pool: its settings and its setup.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ttypool_config::planning::WorktreeSettings;
use ttypool_plan::Project;
use ttypool_plan::worktrees::{Repository, Tree};
use ttypool_protocol::ops::Origin;
use ttypool_protocol::plan::Epic;
use ttypool_protocol::{Error, Result};

use super::job::Job;
use super::trust;
pub use super::wording::conflict as conflict_prompt;
use crate::{Pool, blocking};

/// Runs git away from the runtime's thread.
pub async fn in_repository<T: Send + 'static>(
    project: &Project,
    work: impl FnOnce(Repository) -> Result<T> + Send + 'static,
) -> Result<T> {
    let project = project.clone();
    blocking(move || work(Repository::of(&project)?)).await
}

pub struct Order {
    pub name: String,
    /// A template's or an agent's name.
    pub engine: String,
    pub may_exist: bool,
    pub origin: Option<Origin>,
    pub request_id: String,
}

impl Pool {
    /// The project's own settings over the user's. It fails if the project's may not be used.
    pub async fn worktree_settings(&self, project: &Project) -> Result<WorktreeSettings> {
        let (settings, refusal) = self.allowed_settings(project).await?;
        refusal.map_or(Ok(settings), Err)
    }

    /// In that case, this gives the user's alone, and the refusal.
    async fn allowed_settings(
        &self,
        project: &Project,
    ) -> Result<(WorktreeSettings, Option<Error>)> {
        let (users, own) = (self.config().await?.worktree, project.clone());
        let own = blocking(move || own.worktree_settings()).await?;
        if own != WorktreeSettings::default() && !self.trusts(project) {
            return Ok((
                users,
                Some(trust::refusal(project, "[worktree] in .ttypool/config.toml")),
            ));
        }
        let either = |own: String, users| if own.is_empty() { users } else { own };
        let (setup, check) = (either(own.setup, users.setup), either(own.check, users.check));
        Ok((WorktreeSettings { copy: [users.copy, own.copy].concat(), setup, check }, None))
    }

    /// Also gives why it has not been set up, if it has not.
    pub async fn make_tree(
        self: &Arc<Self>,
        project: &Project,
        order: Order,
    ) -> Result<(Tree, Option<Error>)> {
        let Order { name, engine, may_exist, origin, request_id } = order;
        let (settings, refusal) = self.allowed_settings(project).await?;
        let engine = self.agents.named(&engine).map_or(engine, |agent| agent.name.clone());
        let tree = in_repository(project, move |git| git.create(&name, &engine, may_exist)).await?;
        if tree.is_set_up || refusal.is_some() {
            return Ok((tree, refusal));
        }
        let (mut own, place) = (tree.clone(), project.clone());
        let copy = move |git: Repository| {
            git.copy_ignored(&own, &settings.copy).map(|()| place.within(&own.path))
        };
        let directory = in_repository(project, copy).await?;
        if !settings.setup.is_empty() {
            let job = Job {
                kind: "setup",
                subject: tree.name.clone(),
                command: settings.setup,
                directory,
                request_id,
            };
            job.run(self, self.origin_for(project, origin).await?).await??;
        }
        own = tree;
        own.is_set_up = true;
        in_repository(project, move |git| git.save(&own).map(|()| (own, None))).await
    }

    /// The project's root in the checkout that has the epic's work, and that checkout's branch if it
    /// is a worktree. `seen` is where it has been reported from.
    pub async fn workplace(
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
        let (project, branch, seen) =
            (project.clone(), epic.branch.clone(), seen.map(Path::to_owned));
        blocking(move || {
            let its_own =
                branch.and_then(|branch| Repository::of(&project).ok()?.checkout_of(&branch));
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
