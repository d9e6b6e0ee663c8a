//! Removing worktrees, each after its teardown.

use std::path::Path;
use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::worktrees::{Removal, Repository, WorktreeRecord};
use ttypool_pool::{Record, Terminal, blocking};
use ttypool_protocol::ops::{Caller, Close, Many, Origin};
use ttypool_protocol::plan::Worktree;
use ttypool_protocol::pull_request::PullRequest;
use ttypool_protocol::{Code, Error, RequestId, Result};

use crate::Scheduler;
use crate::job::Job;
use crate::trees::in_repository;

fn in_use(user: &str, tree: &WorktreeRecord) -> Error {
    Error::new(Code::Conflict, format!("{user} is running in {}", tree.name)).hint("end that first")
}

impl Scheduler {
    pub(crate) fn require_no_terminal(&self, tree: &WorktreeRecord) -> Result<()> {
        let running =
            self.terminals_in(&tree.path).into_iter().find(|own| own.read(Record::is_running));
        running.map_or(Ok(()), |terminal| Err(in_use(&terminal.target(), tree)))
    }

    /// Refuses a worktree in which a terminal or an epic is still at work.
    pub(crate) fn require_unused(&self, tree: &WorktreeRecord) -> Result<()> {
        self.require_no_terminal(tree)?;
        let is_claimed = self.runs.read(|runs| {
            runs.iter().any(|run| run.is_active() && run.directory.starts_with(&tree.path))
        });
        if is_claimed { Err(in_use("an epic", tree)) } else { Ok(()) }
    }

    /// Closes those that are running, and returns a warning for each that stays open.
    pub(crate) async fn close_all(
        self: &Arc<Self>,
        terminals: Vec<Arc<Terminal>>,
        caller: &Caller,
        request_id: &RequestId,
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        for terminal in terminals.iter().filter(|own| own.read(Record::is_running)) {
            let close = Close { target: terminal.pinned_target() };
            let closed = self.ask(caller, request_id.part(&terminal.uid), close).await;
            warnings.extend(
                closed.err().map(|error| format!("{} stays open: {error}", terminal.target())),
            );
        }
        warnings
    }

    /// Runs the project's teardown in a worktree. It returns a warning if that needs trust.
    async fn tear_down(
        self: &Arc<Self>,
        project: &Project,
        tree: &WorktreeRecord,
        request_id: &RequestId,
    ) -> Result<Option<String>> {
        let (settings, refusal) = self.allowed_settings(project).await?;
        let (own, path) = (project.clone(), tree.path.clone());
        let (directory, is_projects) = blocking(move || {
            let directory = Some(own.within(&path)).filter(|directory| directory.is_dir());
            Ok((directory, !own.worktree_settings()?.teardown.is_empty()))
        })
        .await?;
        if let Some(refusal) = refusal.filter(|_| is_projects) {
            return Ok(Some(format!("{} had no teardown: {refusal}", tree.name)));
        }
        if let Some(directory) = directory.filter(|_| !settings.teardown.is_empty()) {
            let (subject, command) = (tree.name.clone(), settings.teardown);
            let request_id = request_id.part(&format!("teardown-{subject}"));
            let job = Job { kind: "teardown", subject, command, directory, request_id };
            job.run(self, self.origin_for(project, None).await?).await??;
        }
        Ok(None)
    }

    /// Runs the setup in a worktree that has been restored, if the project has a teardown.
    pub(crate) async fn undo_teardown(
        self: &Arc<Self>,
        project: &Project,
        tree: &WorktreeRecord,
        origin: Option<Origin>,
        request_id: &RequestId,
    ) -> Result<()> {
        let (settings, refusal) = self.allowed_settings(project).await?;
        if settings.teardown.is_empty() || settings.setup.is_empty() || refusal.is_some() {
            return Ok(());
        }
        let (own, path) = (project.clone(), tree.path.clone());
        let directory = blocking(move || Ok(own.within(&path))).await?;
        let (subject, request_id) = (tree.name.clone(), request_id.part("setup"));
        let job = Job { kind: "setup", subject, command: settings.setup, directory, request_id };
        Ok(job.run(self, self.origin_for(project, origin).await?).await??)
    }

    /// Removes worktrees in which nothing runs. Unless `force`, none goes if any would lose
    /// something, or fails its teardown.
    pub(crate) async fn remove_worktrees(
        self: &Arc<Self>,
        project: &Project,
        repository: &Repository,
        trees: Vec<WorktreeRecord>,
        force: bool,
        request_id: &RequestId,
    ) -> Result<Many<Worktree>> {
        let mut warnings = Vec::new();
        let settings = self.allowed_settings(project).await;
        if !settings.is_ok_and(|(own, refusal)| own.teardown.is_empty() && refusal.is_none()) {
            // A worktree that stays must keep what its teardown would take.
            let own = trees.clone();
            in_repository(repository, move |git| git.require_removable(&own, force)).await?;
            for tree in &trees {
                match self.tear_down(project, tree, request_id).await {
                    Ok(warning) => warnings.extend(warning),
                    Err(error) if force => {
                        warnings.push(format!("in {}, {}", tree.name, error.with_next_step()))
                    }
                    Err(error) => {
                        let hint =
                            format!("{}; --force removes {} all the same", error.hint, tree.name);
                        return Err(error.hint(hint));
                    }
                }
            }
        }
        // A teardown may have taken long.
        trees.iter().try_for_each(|tree| self.require_no_terminal(tree))?;
        // Once a worktree is gone, the next look at the pull requests may forget its own at any time.
        let mut pull_requests = self.pull_requests();
        let removed = in_repository(repository, move |git| git.remove(&trees, force)).await;
        self.forget_missing_work(project);
        let mut items = Vec::new();
        for Removal { item, landed_in, warnings: own } in removed? {
            let branch = item.branch.as_deref().unwrap_or_default();
            let noted = match landed_in {
                // The user may have merged it with git itself, and its epics are completed all the same.
                Some(commit) => self.note_landing(project, branch, &commit, false).await,
                None if self.try_on(project, branch).is_some() => {
                    self.give_up_try(project, branch).await
                }
                None => Ok(()),
            };
            let open = pull_requests.remove(Path::new(&item.path)).filter(PullRequest::is_open);
            warnings.extend(
                open.map(|own| format!("{} is still open, and is no longer followed", own.url)),
            );
            let forgotten = self.forget_pull_request(project, branch).await;
            warnings.extend(noted.and(forgotten).err().map(|error| error.message));
            warnings.extend(own);
            items.push(item);
        }
        Ok(Many { items, warnings })
    }
}
