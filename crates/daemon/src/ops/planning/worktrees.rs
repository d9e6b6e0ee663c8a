//! The `worktree` operations, and `session open --worktree`.

use std::path::Path;
use std::sync::Arc;

use ttypool_plan::files::text_of;
use ttypool_plan::worktrees::{Conflict, Removal, Repository, Tree};
use ttypool_plan::{Project, brief, epics, slug};
use ttypool_protocol::ops::{
    CreateWorktree, DiffWorktree, Difference, LandWorktree, Landed, ListWorktrees, Many, One,
    OpenSession, Operation, RemoveWorktrees, RestoreWorktree, Scope, SendPrompt,
};
use ttypool_protocol::plan::{TreeState, Worktree};
use ttypool_protocol::session::Delivery;
use ttypool_protocol::{Code, Error, Result};

use crate::ops::{Call, Perform};
use crate::planning::landing::{Outcome, Request};
use crate::planning::owner::Owner;
use crate::planning::trees::{Made, Order, conflict_prompt, in_repository};
use crate::record::Record;
use crate::registry::Terminal;
use crate::session::Handle;
use crate::{Pool, blocking};

const MAX_DIFF_BYTES: usize = 16 << 20;
const SENDING_MS: u64 = 60_000;

fn terminals_in(pool: &Pool, tree: &Tree) -> Vec<Arc<Terminal>> {
    let is_inside =
        |record: &Record| Path::new(&Owner::of(record).directory).starts_with(&tree.path);
    pool.registry.visible().into_iter().filter(|terminal| terminal.read(is_inside)).collect()
}

impl<Op: Operation> Call<Op> {
    async fn repository(&self, project: &Project, scope: &Scope) -> Result<Repository> {
        self.pool.repository(project, scope.origin.clone()).await
    }

    /// The branch of the epic that has `name` for an id.
    async fn branch_of(&self, project: &Project, name: &str) -> Option<String> {
        self.pool.book(project).await.ok()?.find(name).ok()?.branch.clone()
    }

    /// By its name, or the id of its epic.
    async fn tree(&self, project: &Project, repository: &Repository, name: String) -> Result<Tree> {
        let branch = self.branch_of(project, &name).await;
        let find = move |git: &Repository| {
            git.find(&name).or_else(|error| git.find(&branch.ok_or(error)?))
        };
        in_repository(repository, find).await
    }
}

impl Call<OpenSession> {
    /// The directory in which the session starts.
    pub async fn worktree_for(&self, open: &OpenSession, name: &str) -> Result<String> {
        let scope = Scope { caller_directory: open.cwd.clone(), ..Scope::default() };
        let project = self.select_project(&scope).await?;
        self.pool.worktree_settings(&project).await?;
        let given = [name.trim().to_owned(), slug(open.name.as_deref().unwrap_or_default())];
        let name = given
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or(epics::id_for(&self.request_id));
        let engine = open.template.as_ref().or(open.command.first()).cloned().unwrap_or_default();
        let (origin, request_id) =
            (Some(open.origin.clone()), format!("{}-setup", self.request_id));
        let Made { tree, .. } = self
            .pool
            .make_tree(&project, Order { name, engine, may_exist: true, origin, request_id })
            .await?;
        blocking(move || {
            let (root, cwd) = (project.within(&tree.path), Path::new(&scope.caller_directory));
            let same_place = cwd
                .strip_prefix(project.root_for(cwd))
                .map(|part| root.components().chain(part.components()).collect());
            Ok(text_of(
                &same_place
                    .ok()
                    .filter(|place: &std::path::PathBuf| place.is_dir())
                    .unwrap_or(root),
            ))
        })
        .await
    }
}

impl Perform for CreateWorktree {
    async fn perform(self, call: Call<Self>) -> Result<One<Worktree>> {
        let project = call.select_project(&self.scope).await?;
        self.engine.as_deref().map(|engine| call.pool.agents.require(engine)).transpose()?;
        let engine = self.engine.unwrap_or(call.pool.config().await?.epics.template);
        let repository = call.repository(&project, &self.scope).await?;
        let (may_exist, origin, request_id) =
            (call.is_retry, self.scope.origin, call.request_id.clone());
        let order = Order { name: self.name, engine, may_exist, origin, request_id };
        let Made { tree, refusal, warning } = call.pool.make_tree(&project, order).await?;
        call.pool.review().await;
        let refusal = refusal.map(|error| {
            format!(
                "it is not set up: {error}; {}, and creating it again then sets it up",
                error.hint
            )
        });
        let item = in_repository(&repository, move |git| git.item(&tree)).await?;
        Ok(One { item, warnings: refusal.into_iter().chain(warning).collect() })
    }
}

impl Perform for ListWorktrees {
    async fn perform(self, call: Call<Self>) -> Result<Many<Worktree>> {
        let repository = call.repository(&call.project(&self.scope).await?, &self.scope).await?;
        in_repository(&repository, move |git| {
            Ok(match self.removed {
                true => Many { items: git.list_removed()?, warnings: Vec::new() },
                false => Many {
                    items: git.list()?,
                    warnings: git.trees().iter().filter_map(Tree::warning).collect(),
                },
            })
        })
        .await
    }
}

impl Perform for DiffWorktree {
    async fn perform(self, call: Call<Self>) -> Result<Difference> {
        let project = call.project(&self.scope).await?;
        let repository = call.repository(&project, &self.scope).await?;
        let tree = call.tree(&project, &repository, self.name).await?;
        in_repository(&repository, move |git| {
            let mut text = git.diff(&tree, self.stat)?;
            let truncated = text.len() > MAX_DIFF_BYTES;
            text.truncate(text.floor_char_boundary(MAX_DIFF_BYTES));
            Ok(Difference { item: git.item(&tree)?, text, truncated })
        })
        .await
    }
}

impl Perform for LandWorktree {
    async fn perform(self, call: Call<Self>) -> Result<Landed> {
        let message = self.message.map(|text| text.trim().to_owned());
        if message.as_ref().is_some_and(|text| text.is_empty() || text.contains('\0')) {
            return Err(Error::usage("the message is empty, or has a NUL in it")
                .hint("give some text, or leave it out"));
        }
        let project = call.project_at_work(&self.scope).await?;
        let repository = call.repository(&project, &self.scope).await?;
        let tree = call.tree(&project, &repository, self.name).await?;
        let (squash, commit, origin) = (self.squash, self.commit, self.scope.origin);
        let client = call.notes.clone().filter(|_| self.ends_with_client);
        let request = Request { tree: tree.clone(), squash, commit, message, origin, client };
        let conflict = match call.pool.land(&project, request).await? {
            Outcome::Landed { item, commit, warnings } => {
                return Ok(Landed { item: *item, commit, landed: true, warnings });
            }
            Outcome::NothingToLand { base, has_work } => {
                let item = tree.item(if has_work { TreeState::Landed } else { TreeState::Fresh });
                // The daemon that took the first try may have landed it.
                let landed = has_work && call.is_retry;
                return Ok(Landed { item, commit: base, landed, warnings: Vec::new() });
            }
            Outcome::Failed(failure) => return Err(failure.into()),
            Outcome::Conflict(conflict) => conflict,
        };
        let (Tree { name, base, .. }, files) = (&tree, brief(&conflict.files.join(", "), 1000));
        let (message, next) = match conflict.is_in_worktree {
            true => (
                format!("{name} has an unfinished merge, with unresolved files: {files}"),
                "resolve them there and `git add` them".to_owned(),
            ),
            false => (
                format!("{name} is in conflict with {base}, in {files}; nothing has changed"),
                format!("merge {base} into it"),
            ),
        };
        let hint = match self.send {
            true => call
                .send_conflict(&project, &tree, &conflict)
                .await
                .unwrap_or_else(|error| format!("it was not sent: {error}")),
            false => format!("{next}, or have its agent do so with --send"),
        };
        Err(Error::new(Code::Conflict, message).hint(hint))
    }
}

impl Call<LandWorktree> {
    /// Says where it went.
    async fn send_conflict(
        &self,
        project: &Project,
        tree: &Tree,
        conflict: &Conflict,
    ) -> Result<String> {
        let (pool, caller) = (&self.pool, &self.caller);
        let rank = |record: &Record| {
            Owner::of(record)
                .engine
                .map(|_| (record.is_running() && record.tracker().has_agent(), record.created_at))
        };
        let ranked = terminals_in(pool, tree)
            .into_iter()
            .filter_map(|terminal| Some((terminal.read(rank)?, terminal)));
        let ((is_live, _), terminal) = ranked
            .max_by_key(|(rank, _)| *rank)
            .ok_or_else(|| Error::usage("no agent has run in it"))?;
        if !is_live {
            let origin = pool.origin_for(project, None).await?;
            let terminal = pool
                .revive(
                    &terminal.read(Owner::of),
                    origin,
                    caller,
                    format!("{}-resume", self.request_id),
                )
                .await?;
            let handle = Handle { pool: Arc::clone(pool), terminal };
            let _ = tokio::time::timeout(
                std::time::Duration::from_millis(SENDING_MS),
                handle.settle(true, caller),
            )
            .await;
        }
        let (target, text) = (terminal.pinned_target(), conflict_prompt(&tree.base, conflict));
        let sent = pool
            .ask(
                caller,
                self.request_id.clone(),
                SendPrompt { target, text, timeout_ms: Some(SENDING_MS), ..SendPrompt::default() },
            )
            .await?;
        match sent.prompt.as_ref().is_some_and(|prompt| prompt.delivery != Delivery::NotSent) {
            true => {
                Ok(format!("it has been sent to {}; land again once that is done", sent.target))
            }
            false => Err(Error::usage(sent.advice())),
        }
    }
}

/// Nothing may be at work in a worktree that is to go.
fn require_unused(pool: &Pool, tree: &Tree) -> Result<()> {
    let is_claimed = pool.planner.runs.read(|runs| {
        runs.iter().any(|run| run.is_active() && run.directory.starts_with(&tree.path))
    });
    let running =
        terminals_in(pool, tree).into_iter().find(|terminal| terminal.read(Record::is_running));
    match running.map(|terminal| terminal.target()).or(is_claimed.then(|| "an epic".to_owned())) {
        Some(user) => {
            Err(Error::new(Code::Conflict, format!("{user} is running in {}", tree.name))
                .hint("end that first"))
        }
        None => Ok(()),
    }
}

/// Those that have landed and can go, and a warning for each that has landed and cannot.
fn remove_landed(
    pool: &Pool,
    git: &Repository,
    trees: Vec<Tree>,
    force: bool,
) -> (Vec<Removal>, Vec<String>) {
    let (mut removed, mut warnings) = (Vec::new(), Vec::new());
    for tree in trees {
        let remove = |item: Worktree| match item.state {
            TreeState::Landed => require_unused(pool, &tree)
                .and_then(|()| git.remove(std::slice::from_ref(&tree), force)),
            _ => Ok(Vec::new()),
        };
        match git.item(&tree).and_then(remove) {
            Ok(removal) => removed.extend(removal),
            Err(error) => warnings.push(format!("{} stays: {error}; {}", tree.name, error.hint)),
        }
    }
    (removed, warnings)
}

impl Perform for RemoveWorktrees {
    async fn perform(self, call: Call<Self>) -> Result<Many<Worktree>> {
        if self.names.is_empty() && !self.merged {
            return Err(Error::usage("no worktree is named")
                .hint("name some, or ask for all that are merged"));
        }
        let (pool, project) = (Arc::clone(&call.pool), call.project(&self.scope).await?);
        let repository = call.repository(&project, &self.scope).await?;
        let (mut named, mut items) = (Vec::<Tree>::new(), Vec::new());
        for name in &self.names {
            match call.tree(&project, &repository, name.clone()).await {
                Ok(tree) if named.iter().any(|other| other.name == tree.name) => {}
                Ok(tree) => named.push(tree),
                // The daemon that took the first try may have removed it.
                Err(error) if call.is_retry => {
                    let removed = in_repository(&repository, Repository::list_removed).await?;
                    items.push(removed.into_iter().find(|item| item.name == *name).ok_or(error)?);
                }
                Err(error) => return Err(error),
            }
        }
        let remove = move |git: &Repository| match self.merged {
            true => Ok(remove_landed(
                &pool,
                git,
                if self.names.is_empty() { git.trees() } else { named },
                self.force,
            )),
            false => {
                named.iter().try_for_each(|tree| require_unused(&pool, tree))?;
                Ok((git.remove(&named, self.force)?, Vec::new()))
            }
        };
        let (removed, mut warnings) = in_repository(&repository, remove).await?;
        for Removal { item, landed_in, warnings: own } in removed {
            // The user may have merged it with git itself, and its epics are completed all the same.
            if let Some((branch, commit)) = item.branch.as_ref().zip(landed_in) {
                let noted = call.pool.note_landing(&project, branch, &commit, false).await;
                warnings.extend(noted.err().map(|error| error.message));
            }
            warnings.extend(own);
            items.push(item);
        }
        Ok(Many { items, warnings })
    }
}

impl Perform for RestoreWorktree {
    async fn perform(self, call: Call<Self>) -> Result<One<Worktree>> {
        let project = call.select_project(&self.scope).await?;
        let repository = call.repository(&project, &self.scope).await?;
        let (branch, is_retry) = (call.branch_of(&project, &self.name).await, call.is_retry);
        let restore = move |git: &Repository| {
            let new_name = self.new_name.as_deref();
            let tree = match (git.restore(&self.name, new_name), branch) {
                (Err(error), Some(branch)) if error.code == Code::NotFound => {
                    git.restore(&branch, new_name)
                }
                // The daemon that took the first try may have restored it.
                (Err(error), _) if error.code == Code::NotFound && is_retry => {
                    git.find(new_name.unwrap_or(&self.name))
                }
                (restored, _) => restored,
            };
            git.item(&tree?)
        };
        let item = in_repository(&repository, restore).await?;
        call.pool.planner.stir();
        Ok(super::plainly(item))
    }
}
