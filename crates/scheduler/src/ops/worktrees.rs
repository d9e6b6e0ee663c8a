//! The `worktree` operations, and `session open --worktree`.

use std::path::Path;
use std::sync::Arc;

use ttypool_plan::files::text_of;
use ttypool_plan::worktrees::{Repository, WorktreeRecord};
use ttypool_plan::{Project, epics, slug};
use ttypool_pool::{Call, Perform, Record, blocking};
use ttypool_protocol::ops::{
    CreateWorktree, DiffWorktree, Difference, LandWorktree, Landed, ListWorktrees, Many, One,
    OpenSession, RemoveWorktrees, RestoreWorktree, Scope, UpdateWorktree,
};
use ttypool_protocol::plan::{Conflict, TreeState, Worktree};
use ttypool_protocol::session::Session;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, RequestId, Result};
use ttypool_runs::wording;

use crate::Scheduler;
use crate::landing::{Outcome, Request};
use crate::trees::{NewWorktree, WorktreeRequest, in_repository};

const MAX_DIFF_BYTES: usize = 16 << 20;

impl Scheduler {
    /// The branch of the epic that has `name` for an id.
    async fn branch_of(self: &Arc<Self>, project: &Project, name: &str) -> Option<String> {
        self.epic_file(project).await.ok()?.find(name).ok()?.branch.clone()
    }

    /// Finds a worktree by its name, or by the id of its epic.
    pub(super) async fn tree(
        self: &Arc<Self>,
        project: &Project,
        repository: &Repository,
        name: String,
    ) -> Result<WorktreeRecord> {
        let branch = self.branch_of(project, &name).await;
        if branch.is_none()
            && let Ok(epic_file) = self.epic_file(project).await
            && let Some(epic) = epic_file.get(&name)
        {
            self.require_no_tries(project, epic)?;
        }
        let find = move |git: &Repository| {
            git.find(&name).or_else(|error| git.find(&branch.ok_or(error)?))
        };
        in_repository(repository, find).await
    }
}

impl Perform<Scheduler> for OpenSession {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(mut self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Session> {
        if let Some(name) = &self.worktree {
            if let Some(template) = &self.template {
                scheduler.sessions.require_template(template).await?;
            }
            self.cwd = scheduler.worktree_for(&self, name, true, &call.request_id).await?;
        }
        scheduler.sessions.open_session(self, call).await
    }
}

impl Scheduler {
    /// Makes the worktree if need be, and returns the directory in it where the session starts.
    pub(super) async fn worktree_for(
        self: &Arc<Self>,
        open: &OpenSession,
        name: &str,
        may_exist: bool,
        request_id: &RequestId,
    ) -> Result<String> {
        let scope = Scope { caller_directory: open.cwd.clone(), ..Scope::default() };
        let project = self.select_project(&scope).await?;
        self.worktree_settings(&project).await?;
        let given = [name.trim().to_owned(), slug(open.name.as_deref().unwrap_or_default())];
        let name = given
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or(epics::id_for(request_id).into());
        let engine = open.template.as_ref().or(open.command.first()).cloned().unwrap_or_default();
        let origin = Some(open.origin.clone());
        let request_id = request_id.part("setup");
        let NewWorktree { tree, .. } = self
            .make_worktree(
                &project,
                WorktreeRequest { name, engine, base: None, may_exist, origin, request_id },
            )
            .await?;
        blocking(move || {
            let root = project.within(&tree.path);
            let cwd = Path::new(&scope.caller_directory);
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

impl Perform<Scheduler> for CreateWorktree {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<Worktree>> {
        let project = scheduler.select_project(&self.scope).await?;
        self.engine.as_deref().map(|engine| scheduler.pool.agents().require(engine)).transpose()?;
        let engine = self.engine.unwrap_or(scheduler.pool.config().await?.epics.template);
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let may_exist = call.is_retry;
        let origin = self.scope.origin;
        let request_id = call.request_id.clone();
        let request = WorktreeRequest {
            name: self.name,
            engine,
            base: self.base,
            may_exist,
            origin,
            request_id,
        };
        let NewWorktree { tree, refusal, warning } =
            scheduler.make_worktree(&project, request).await?;
        scheduler.review().await;
        let refusal = refusal.map(|error| {
            format!(
                "it is not set up: {error}; {}, and creating it again then sets it up",
                error.hint
            )
        });
        let item = scheduler.worktree_item(&project, &repository, tree).await?;
        Ok(One { item, warnings: refusal.into_iter().chain(warning).collect() })
    }
}

impl Perform<Scheduler> for ListWorktrees {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Many<Worktree>> {
        let project = scheduler.project(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin).await?;
        if self.removed {
            let items = in_repository(&repository, Repository::list_removed).await?;
            return Ok(Many { items, warnings: Vec::new() });
        }
        let (items, warnings) = in_repository(&repository, move |git| {
            let trees = git.trees();
            let items = match self.around {
                Some(directory) => {
                    let around =
                        trees.iter().filter(|tree| Path::new(&directory).starts_with(&tree.path));
                    around.map(|tree| git.item(tree)).collect::<Result<_>>()?
                }
                None => git.list()?,
            };
            Ok((items, trees.iter().filter_map(WorktreeRecord::warning).collect()))
        })
        .await?;
        Ok(Many { items: scheduler.describe_worktrees(&project, items).await?, warnings })
    }
}

impl Perform<Scheduler> for DiffWorktree {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Difference> {
        let project = scheduler.project(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let tree = scheduler.tree(&project, &repository, self.name).await?;
        let own = tree.clone();
        let (mut text, files) =
            in_repository(&repository, move |git| git.diff(&own, self.stat)).await?;
        let truncated = text.len() > MAX_DIFF_BYTES;
        text.truncate(text.floor_char_boundary(MAX_DIFF_BYTES));
        let item = scheduler.worktree_item(&project, &repository, tree).await?;
        Ok(Difference { item, text, files, truncated })
    }
}

impl Perform<Scheduler> for LandWorktree {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Landed> {
        let message = self.message.map(|text| text.trim().to_owned());
        if message.as_ref().is_some_and(|text| text.is_empty() || text.contains('\0')) {
            return Err(Error::usage("the message is empty, or has a NUL in it")
                .hint("give some text, or leave it out"));
        }
        let project = scheduler.select_project_for_work(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let tree = scheduler.tree(&project, &repository, self.name).await?;
        scheduler.refuse_rival(
            &project,
            &tree.branch,
            &call.caller,
            &self.scope.caller_directory,
        )?;
        let squash = self.squash;
        let commit = self.commit;
        let origin = self.scope.origin;
        let client = if self.ends_with_client { call.notes.clone() } else { None };
        let request = Request { tree: tree.clone(), squash, commit, message, origin, client };
        let rivals = scheduler.other_tries(&project, &tree.branch);
        let conflict = match scheduler.land(&project, request).await? {
            Outcome::MergedOnForge(commit) => {
                let warnings =
                    vec!["its pull request is merged; `git pull` brings that here".to_owned()];
                return Ok(Landed {
                    item: tree.item(TreeState::Landed),
                    commit,
                    landed: false,
                    warnings,
                });
            }
            Outcome::Landed { item, commit, mut warnings } => {
                warnings.extend(scheduler.until_discarded(&project, rivals).await);
                return Ok(Landed { item: *item, commit, landed: true, warnings });
            }
            Outcome::NothingToLand { base, has_work } => {
                let item = tree.item(if has_work { TreeState::Landed } else { TreeState::Fresh });
                // The daemon that took the first try may have landed it.
                let landed = has_work && call.is_retry;
                let chosen = if has_work { rivals } else { Vec::new() };
                let mut warnings = Vec::from_iter(chosen.first().map(|run| {
                    format!("that completes {}, and discards its other tries", run.epic)
                }));
                warnings.extend(scheduler.until_discarded(&project, chosen).await);
                return Ok(Landed { item, commit: base, landed, warnings });
            }
            Outcome::Failed(failure) => return Err(failure.into()),
            Outcome::Conflict(conflict) => conflict,
        };
        let refusal = conflict_error(&tree, &conflict);
        let hint = match self.send {
            true => scheduler
                .prompt_agent_of(
                    &call,
                    &project,
                    &tree,
                    wording::conflict(&tree.base, &conflict),
                    None,
                )
                .await
                .map(|target| format!("it has been sent to {target}; land again once that is done"))
                .unwrap_or_else(|error| format!("it was not sent: {error}")),
            false => format!("{}, or have its agent do so with --send", refusal.hint),
        };
        Err(refusal.hint(hint))
    }
}

impl Perform<Scheduler> for UpdateWorktree {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<Worktree>> {
        let project = scheduler.select_project_for_work(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let tree = scheduler.tree(&project, &repository, self.name).await?;
        let terminals = scheduler.terminals_in(&tree.path);
        let is_in_turn = |record: &Record| record.is_running() && record.tracker().turn().is_open;
        if let Some(busy) = terminals.iter().find(|terminal| terminal.read(is_in_turn)) {
            return Err(Error::new(
                Code::Conflict,
                format!("{} is in a turn in {}", busy.target(), tree.name),
            )
            .hint(format!("wait for its end, or have it run `git merge {}`", tree.base)));
        }
        let own = tree.clone();
        let conflict = match in_repository(&repository, move |git| git.update(&own)).await? {
            Ok(tree) => {
                return scheduler
                    .worktree_item(&project, &repository, tree)
                    .await
                    .map(super::without_warnings);
            }
            Err(conflict) => conflict,
        };
        let text = wording::conflict(&tree.base, &conflict);
        let hint = match scheduler.prompt_agent_of(&call, &project, &tree, text, None).await {
            Ok(target) => format!("{target} has been asked to resolve it"),
            Err(error) => format!("merge {} into it; no agent was asked to: {error}", tree.base),
        };
        Err(conflict_error(&tree, &conflict).hint(hint))
    }
}

/// Says which files keep a worktree's work from being merged, and what to do.
pub(super) fn conflict_error(
    WorktreeRecord { name, base, .. }: &WorktreeRecord,
    conflict: &Conflict,
) -> Error {
    let files = brief(&conflict.files.join(", "), 1000);
    let (message, hint) = match conflict.is_in_worktree {
        true => (
            format!("{name} has an unfinished merge, with unresolved files: {files}"),
            "resolve them there and `git add` them".to_owned(),
        ),
        false => (
            format!("{name} is in conflict with {base}, in {files}; nothing has changed"),
            format!("merge {base} into it"),
        ),
    };
    Error::new(Code::Conflict, message).hint(hint)
}

impl Perform<Scheduler> for RemoveWorktrees {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Many<Worktree>> {
        if self.names.is_empty() && !self.merged {
            return Err(Error::usage("no worktree is named")
                .hint("name some, or ask for all that are merged"));
        }
        let project = scheduler.project(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let mut named = Vec::<WorktreeRecord>::new();
        let mut items = Vec::new();
        for name in &self.names {
            match scheduler.tree(&project, &repository, name.clone()).await {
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
        scheduler.remember_origin(&project, self.scope.origin);
        let remove = async |trees: Vec<WorktreeRecord>| {
            trees.iter().try_for_each(|tree| scheduler.require_unused(tree))?;
            scheduler
                .remove_worktrees(&project, &repository, trees, self.force, &call.request_id)
                .await
        };
        if !self.merged {
            let removed = remove(named).await?;
            return Ok(Many { items: [items, removed.items].concat(), ..removed });
        }
        if self.names.is_empty() {
            named = in_repository(&repository, |git| Ok(git.trees())).await?;
        }
        let mut warnings = Vec::new();
        for tree in named {
            let (name, own) = (tree.name.clone(), tree.clone());
            let removed = match in_repository(&repository, move |git| git.item(&own)).await {
                Ok(item) if item.state != TreeState::Landed => continue,
                Ok(_) => remove(vec![tree]).await,
                Err(error) => Err(error),
            };
            match removed {
                Ok(removed) => {
                    items.extend(removed.items);
                    warnings.extend(removed.warnings);
                }
                Err(error) => warnings.push(format!("{name} stays: {}", error.with_next_step())),
            }
        }
        Ok(Many { items, warnings })
    }
}

impl Perform<Scheduler> for RestoreWorktree {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<Worktree>> {
        let project = scheduler.select_project(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let branch = scheduler.branch_of(&project, &self.name).await;
        let is_retry = call.is_retry;
        let restore = move |git: &Repository| {
            let new_name = self.new_name.as_deref();
            match (git.restore(&self.name, new_name), branch) {
                (Err(error), Some(branch)) if error.code == Code::NotFound => {
                    git.restore(&branch, new_name)
                }
                // The daemon that took the first try may have restored it.
                (Err(error), _) if error.code == Code::NotFound && is_retry => {
                    git.find(new_name.unwrap_or(&self.name))
                }
                (restored, _) => restored,
            }
        };
        let tree = in_repository(&repository, restore).await?;
        scheduler.forget_missing_work(&project);
        scheduler.change_runs(|runs| runs.note_restored(&project.root, &tree.branch)).await?;
        let set_up =
            scheduler.undo_teardown(&project, &tree, self.scope.origin, &call.request_id).await;
        let warnings = Vec::from_iter(set_up.err().map(|error| error.with_next_step()));
        Ok(One { item: scheduler.worktree_item(&project, &repository, tree).await?, warnings })
    }
}
