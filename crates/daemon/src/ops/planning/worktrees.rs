//! The `worktree` operations, and `session open --worktree`.

use std::path::Path;
use std::sync::Arc;

use ttypool_plan::files::text_of;
use ttypool_plan::worktrees::{Landing, Merge, Repository, Tree};
use ttypool_plan::{Project, brief, epics, slug};
use ttypool_protocol::ops::{
    CreateWorktree, DiffWorktree, Difference, LandWorktree, Landed, ListWorktrees, Many, One,
    OpenSession, Operation, RemoveWorktrees, Scope, SendPrompt,
};
use ttypool_protocol::plan::{Epic, TreeState, Worktree};
use ttypool_protocol::session::Delivery;
use ttypool_protocol::{Code, Error, Result};

use crate::ops::{Call, Perform};
use crate::planning::job::Job;
use crate::planning::owner::Owner;
use crate::planning::trees::{Order, conflict_prompt, in_repository};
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
    /// By its name, or the id of its epic.
    async fn tree(&self, project: &Project, name: String) -> Result<Tree> {
        let book = self.pool.book(project).await.ok();
        let branch = book.and_then(|book| book.find(&name).ok()?.branch.clone());
        let find =
            move |git: Repository| git.find(&name).or_else(|error| git.find(&branch.ok_or(error)?));
        in_repository(project, find).await
    }
}

async fn item(project: &Project, name: &str) -> Result<Worktree> {
    let name = name.to_owned();
    in_repository(project, move |git| git.item(&git.find(&name)?)).await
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
        let (tree, _) = self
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
        let (may_exist, origin, request_id) =
            (call.is_retry, self.scope.origin, call.request_id.clone());
        let (tree, refusal) = call
            .pool
            .make_tree(&project, Order { name: self.name, engine, may_exist, origin, request_id })
            .await?;
        call.pool.review().await;
        let warnings = refusal
            .map(|error| format!("it is not set up: {error}; {}", error.hint))
            .into_iter()
            .collect();
        Ok(One { item: item(&project, &tree.name).await?, warnings })
    }
}

impl Perform for ListWorktrees {
    async fn perform(self, call: Call<Self>) -> Result<Many<Worktree>> {
        let items = in_repository(&call.project(&self.scope).await?, |git| git.list()).await?;
        Ok(Many { items, warnings: Vec::new() })
    }
}

impl Perform for DiffWorktree {
    async fn perform(self, call: Call<Self>) -> Result<Difference> {
        let project = call.project(&self.scope).await?;
        let tree = call.tree(&project, self.name).await?;
        in_repository(&project, move |git| {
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
        let (pool, project) = (&call.pool, call.project_at_work(&self.scope).await?);
        let (tree, book) =
            (call.tree(&project, self.name.clone()).await?, pool.book(&project).await?);
        let epics: Vec<&Epic> =
            book.epics().filter(|epic| epic.branch.as_ref() == Some(&tree.branch)).collect();
        let checks = pool.landing_checks(&project, &tree.branch).await?;
        let subject = brief(epics.last().map_or(&tree.name, |epic| &epic.title), 200);
        let how = Landing { squash: self.squash, commit: self.commit, subject };
        let (own, place, trial) = (tree.clone(), project.clone(), how.clone());
        let try_it =
            move |git: Repository| Ok((git.conflicts(&own, &trial)?, place.within(&own.path)));
        let (mut files, directory) = in_repository(&project, try_it).await?;
        if files.is_empty() {
            for (index, command) in checks.into_iter().enumerate() {
                let (subject, request_id) =
                    (tree.name.clone(), format!("{}-{index}", call.request_id));
                let job = Job {
                    kind: "check",
                    subject,
                    command,
                    directory: directory.clone(),
                    request_id,
                };
                job.run(pool, pool.origin_for(&project, None).await?).await??;
            }
            match pool.land(&project, tree.clone(), how).await? {
                Merge::Clean(commit) => {
                    return Ok(Landed { item: item(&project, &tree.name).await?, commit });
                }
                Merge::Conflict(late) => files = late,
            }
        }
        let hint = match self.send {
            true => call
                .send_conflict(&project, &tree, &files)
                .await
                .unwrap_or_else(|error| format!("it was not sent: {error}")),
            false => format!("merge {} into it, or have its agent do so with --send", tree.base),
        };
        let message = format!(
            "{} is in conflict with {}, in {}; nothing has changed",
            tree.name,
            tree.base,
            brief(&files.join(", "), 1000)
        );
        Err(Error::new(Code::Conflict, message).hint(hint))
    }
}

impl Call<LandWorktree> {
    /// Says where it went.
    async fn send_conflict(
        &self,
        project: &Project,
        tree: &Tree,
        files: &[String],
    ) -> Result<String> {
        let (pool, caller) = (&self.pool, &self.caller);
        let rank = |record: &Record| {
            Owner::of(record)
                .engine
                .map(|_| (record.is_running() && record.tracker.has_agent(), record.created_at))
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
        let (target, text) = (terminal.pinned_target(), conflict_prompt(&tree.base, files));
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

impl Perform for RemoveWorktrees {
    async fn perform(self, call: Call<Self>) -> Result<Many<Worktree>> {
        if self.names.is_empty() && !self.merged {
            return Err(Error::usage("no worktree is named")
                .hint("name some, or ask for all that are merged"));
        }
        let (pool, project) = (Arc::clone(&call.pool), call.project(&self.scope).await?);
        let mut named = Vec::new();
        for name in self.names {
            named.push(call.tree(&project, name).await?);
        }
        in_repository(&project, move |git| {
            let remove = |tree: &Tree| {
                let is_claimed = pool.planner.runs.read(|runs| {
                    runs.iter().any(|run| run.is_active() && run.directory.starts_with(&tree.path))
                });
                let user = terminals_in(&pool, tree)
                    .into_iter()
                    .find(|terminal| terminal.read(Record::is_running));
                match user
                    .map(|terminal| terminal.target())
                    .or(is_claimed.then(|| "an epic".to_owned()))
                {
                    Some(user) => Err(Error::new(
                        Code::Conflict,
                        format!("{user} is running in {}", tree.name),
                    )
                    .hint("end that first")),
                    None => git.remove(tree),
                }
            };
            let mut reply = Many { items: Vec::new(), warnings: Vec::new() };
            if !self.merged {
                reply.items = named.iter().map(remove).collect::<Result<_>>()?;
                return Ok(reply);
            }
            for tree in if named.is_empty() { git.trees() } else { named } {
                match git.item(&tree).and_then(|item| {
                    (item.state == TreeState::Landed).then(|| remove(&tree)).transpose()
                }) {
                    Ok(removed) => reply.items.extend(removed),
                    Err(error) => reply.warnings.push(format!("{} stays: {error}", tree.name)),
                }
            }
            Ok(reply)
        })
        .await
    }
}
