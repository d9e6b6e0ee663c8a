//! The `worktree` operations, and `session open --worktree`.

use std::path::Path;
use std::sync::Arc;

use ttypool_plan::files::text_of;
use ttypool_plan::worktrees::{Removal, Repository, WorktreeRecord};
use ttypool_plan::{Project, epics, slug};
use ttypool_pool::{Call, Perform, Record, Terminal, blocking};
use ttypool_protocol::ops::{
    Caller, CreateWorktree, DiffWorktree, Difference, LandWorktree, Landed, ListWorktrees, Many,
    One, OpenSession, RemoveWorktrees, RestoreWorktree, Scope, SendPrompt, UpdateWorktree,
};
use ttypool_protocol::plan::{Conflict, TreeState, Worktree};
use ttypool_protocol::session::{Delivery, Session};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, RequestId, Result};
use ttypool_sessions::Expected;

use crate::Scheduler;
use crate::landing::{Outcome, Request};
use crate::owner::owner_in;
use crate::trees::{NewWorktree, WorktreeRequest, in_repository};

const MAX_DIFF_BYTES: usize = 16 << 20;
const SEND_TIMEOUT_MS: u64 = 60_000;

fn terminals_in(scheduler: &Scheduler, tree: &WorktreeRecord) -> Vec<Arc<Terminal>> {
    let is_inside =
        |record: &Record| Path::new(&owner_in(record).directory).starts_with(&tree.path);
    scheduler
        .pool
        .registry()
        .visible()
        .into_iter()
        .filter(|terminal| terminal.read(is_inside))
        .collect()
}

impl Scheduler {
    /// The branch of the epic that has `name` for an id.
    async fn branch_of(self: &Arc<Self>, project: &Project, name: &str) -> Option<String> {
        self.epic_file(project).await.ok()?.find(name).ok()?.branch.clone()
    }

    /// Finds a worktree by its name, or by the id of its epic.
    async fn tree(
        self: &Arc<Self>,
        project: &Project,
        repository: &Repository,
        name: String,
    ) -> Result<WorktreeRecord> {
        let branch = self.branch_of(project, &name).await;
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
            self.cwd = scheduler.worktree_for(&self, name, &call.request_id).await?;
        }
        scheduler.sessions.open_session(self, call).await
    }
}

impl Scheduler {
    /// Makes the worktree if need be, and returns the directory in it where the session starts.
    async fn worktree_for(
        self: &Arc<Self>,
        open: &OpenSession,
        name: &str,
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
                WorktreeRequest { name, engine, base: None, may_exist: true, origin, request_id },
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
        let item = in_repository(&repository, move |git| git.item(&tree)).await?;
        Ok(One { item, warnings: refusal.into_iter().chain(warning).collect() })
    }
}

impl Perform<Scheduler> for ListWorktrees {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Many<Worktree>> {
        let repository = scheduler
            .repository(&scheduler.project(&self.scope).await?, self.scope.origin.clone())
            .await?;
        in_repository(&repository, move |git| {
            Ok(match self.removed {
                true => Many { items: git.list_removed()?, warnings: Vec::new() },
                false => Many {
                    items: git.list()?,
                    warnings: git.trees().iter().filter_map(WorktreeRecord::warning).collect(),
                },
            })
        })
        .await
    }
}

impl Perform<Scheduler> for DiffWorktree {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Difference> {
        let project = scheduler.project(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let tree = scheduler.tree(&project, &repository, self.name).await?;
        in_repository(&repository, move |git| {
            let mut text = git.diff(&tree, self.stat)?;
            let truncated = text.len() > MAX_DIFF_BYTES;
            text.truncate(text.floor_char_boundary(MAX_DIFF_BYTES));
            Ok(Difference { item: git.item(&tree)?, text, truncated })
        })
        .await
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
        let squash = self.squash;
        let commit = self.commit;
        let origin = self.scope.origin;
        let client = if self.ends_with_client { call.notes.clone() } else { None };
        let request = Request { tree: tree.clone(), squash, commit, message, origin, client };
        let conflict = match scheduler.land(&project, request).await? {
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
        let WorktreeRecord { name, base, .. } = &tree;
        let files = brief(&conflict.files.join(", "), 1000);
        let (message, next) = match conflict.is_in_worktree {
            true => (
                format!("{name} has an unfinished merge, with unresolved files: {files}"),
                "resolve them there and `git add` them".to_owned(),
            ),
            false => (in_conflict_with_base(&tree, &conflict), format!("merge {base} into it")),
        };
        let hint = match self.send {
            true => scheduler
                .send_conflict(&call.caller, &call.request_id, &project, &tree, &conflict)
                .await
                .map(|target| format!("it has been sent to {target}; land again once that is done"))
                .unwrap_or_else(|error| format!("it was not sent: {error}")),
            false => format!("{next}, or have its agent do so with --send"),
        };
        Err(Error::new(Code::Conflict, message).hint(hint))
    }
}

impl Perform<Scheduler> for UpdateWorktree {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<Worktree>> {
        let project = scheduler.select_project_for_work(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let tree = scheduler.tree(&project, &repository, self.name).await?;
        let terminals = terminals_in(scheduler, &tree);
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
                return in_repository(&repository, move |git| git.item(&tree))
                    .await
                    .map(super::without_warnings);
            }
            Err(conflict) => conflict,
        };
        let hint = match scheduler
            .send_conflict(&call.caller, &call.request_id, &project, &tree, &conflict)
            .await
        {
            Ok(target) => format!("{target} has been asked to resolve it"),
            Err(error) => format!("merge {} into it; no agent was asked to: {error}", tree.base),
        };
        Err(Error::new(Code::Conflict, in_conflict_with_base(&tree, &conflict)).hint(hint))
    }
}

fn in_conflict_with_base(
    WorktreeRecord { name, base, .. }: &WorktreeRecord,
    conflict: &Conflict,
) -> String {
    let files = brief(&conflict.files.join(", "), 1000);
    format!("{name} is in conflict with {base}, in {files}; nothing has changed")
}

impl Scheduler {
    /// Prompts the worktree's agent to resolve a conflict, and returns the session that got the prompt.
    async fn send_conflict(
        self: &Arc<Self>,
        caller: &Caller,
        request_id: &RequestId,
        project: &Project,
        tree: &WorktreeRecord,
        conflict: &Conflict,
    ) -> Result<String> {
        let scheduler = self;
        let rank = |record: &Record| {
            owner_in(record)
                .engine
                .map(|_| (record.is_running() && record.tracker().has_agent(), record.created_at))
        };
        let ranked = terminals_in(scheduler, tree)
            .into_iter()
            .filter_map(|terminal| Some((terminal.read(rank)?, terminal)));
        let ((is_live, _), terminal) = ranked
            .max_by_key(|(rank, _)| *rank)
            .ok_or_else(|| Error::usage("no agent has run in it"))?;
        if !is_live {
            let origin = scheduler.origin_for(project, None).await?;
            let terminal = scheduler
                .resume_session(&terminal.read(owner_in), origin, caller, request_id.part("resume"))
                .await?;
            let handle = scheduler.sessions.handle(terminal);
            let _ = tokio::time::timeout(
                std::time::Duration::from_millis(SEND_TIMEOUT_MS),
                handle.settle(Expected::Agent, caller),
            )
            .await;
        }
        let target = terminal.pinned_target();
        let text = ttypool_runs::wording::conflict(&tree.base, conflict);
        let sent = scheduler
            .ask(
                caller,
                request_id.clone(),
                SendPrompt {
                    target,
                    text,
                    timeout_ms: Some(SEND_TIMEOUT_MS),
                    ..SendPrompt::default()
                },
            )
            .await?;
        match sent.prompt.as_ref().is_some_and(|prompt| prompt.delivery != Delivery::NotSent) {
            true => Ok(sent.target),
            false => Err(Error::usage(sent.advice())),
        }
    }
}

/// Refuses a worktree in which a terminal or an epic is still at work.
fn require_unused(scheduler: &Scheduler, tree: &WorktreeRecord) -> Result<()> {
    let is_claimed = scheduler.runs.read(|runs| {
        runs.iter().any(|run| run.is_active() && run.directory.starts_with(&tree.path))
    });
    let running = terminals_in(scheduler, tree)
        .into_iter()
        .find(|terminal| terminal.read(Record::is_running));
    match running.map(|terminal| terminal.target()).or(is_claimed.then(|| "an epic".to_owned())) {
        Some(user) => {
            Err(Error::new(Code::Conflict, format!("{user} is running in {}", tree.name))
                .hint("end that first"))
        }
        None => Ok(()),
    }
}

/// Removes the worktrees that have landed. It returns those, and a warning for each that has landed
/// and cannot go.
fn remove_landed(
    scheduler: &Scheduler,
    git: &Repository,
    trees: Vec<WorktreeRecord>,
    force: bool,
) -> (Vec<Removal>, Vec<String>) {
    let mut removed = Vec::new();
    let mut warnings = Vec::new();
    for tree in trees {
        let remove = |item: Worktree| match item.state {
            TreeState::Landed => require_unused(scheduler, &tree)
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
        let for_removal = Arc::clone(scheduler);
        let remove = move |git: &Repository| match self.merged {
            true => Ok(remove_landed(
                &for_removal,
                git,
                if self.names.is_empty() { git.trees() } else { named },
                self.force,
            )),
            false => {
                named.iter().try_for_each(|tree| require_unused(&for_removal, tree))?;
                Ok((git.remove(&named, self.force)?, Vec::new()))
            }
        };
        let (removed, mut warnings) = in_repository(&repository, remove).await?;
        for Removal { item, landed_in, warnings: own } in removed {
            // The user may have merged it with git itself, and its epics are completed all the same.
            if let Some((branch, commit)) = item.branch.as_ref().zip(landed_in) {
                let noted = scheduler.note_landing(&project, branch, &commit, false).await;
                warnings.extend(noted.err().map(|error| error.message));
            }
            warnings.extend(own);
            items.push(item);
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
        scheduler.note_change();
        Ok(super::without_warnings(item))
    }
}
