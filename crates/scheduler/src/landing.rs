//! Landing a worktree on its base, for a command or for an epic's run. One landing at a time builds
//! its merge apart from the user's checkout, checks that, and moves the base to it.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::mpsc;
use ttypool_plan::Project;
use ttypool_plan::worktrees::{
    LandingOptions, Merge, PendingMerge, Repository, Work, WorktreeRecord,
};
use ttypool_pool::Record;
use ttypool_protocol::ops::{Note, Origin};
use ttypool_protocol::plan::{Conflict, Epic, TreeState, Worktree};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, RequestId, Result};
use ttypool_runs::{Failure, Input, Problem, Run};

use super::driver::Driver;
use super::job::Job;
use super::trees::in_repository;
use crate::{Scheduler, scheduler_as_caller};

/// How often a merge is built and checked, if the user keeps moving the base meanwhile.
const MAX_TRIES: usize = 3;

pub struct Request {
    pub tree: WorktreeRecord,
    pub squash: bool,
    /// Land what is uncommitted too.
    pub commit: bool,
    pub message: Option<String>,
    pub origin: Option<Origin>,
    /// If this is closed before the base has moved, nothing lands.
    pub client: Option<mpsc::Sender<Note>>,
}

pub enum Outcome {
    Landed {
        item: Box<Worktree>,
        commit: String,
        warnings: Vec<String>,
    },
    /// The base has all of the work. `base` is its last commit, and `has_work` says whether the
    /// worktree has had any.
    NothingToLand {
        base: String,
        has_work: bool,
    },
    /// A forge has made this commit of all the work.
    MergedOnForge(String),
    Conflict(Conflict),
    /// A check has failed on the merge, or the setup has.
    Failed(Failure),
}

fn interrupted() -> Error {
    Error::new(Code::Failed, "the landing's command was interrupted")
        .hint("nothing has landed; land it again")
}

/// One landing, while it holds the repository's landing lock.
struct Landing<'a> {
    scheduler: &'a Arc<Scheduler>,
    project: &'a Project,
    repository: Repository,
    tree: WorktreeRecord,
    checks: Vec<String>,
    origin: Origin,
    client: Option<mpsc::Sender<Note>>,
}

impl Scheduler {
    pub(crate) async fn land(
        self: &Arc<Self>,
        project: &Project,
        request: Request,
    ) -> Result<Outcome> {
        let Request { tree, squash, commit, message, origin, client } = request;
        let origin = self.origin_for(project, origin).await?;
        let repository = self.repository(project, Some(origin.clone())).await?;
        let wait = move |git: &Repository| Ok((git.wait_for_turn()?, git.find(&tree.name)?));
        let (repository, tree) = in_repository(&repository, wait).await?;
        let branch = tree.branch.clone();
        let epic_file = self.epic_file(project).await?;
        let epic = self.epics_on(project, &epic_file, &branch).pop();
        let subject = brief(epic.as_ref().map_or(&tree.name, |epic| &epic.title), 200);
        let completes = self.completed_by_landing(project, &branch).await?;
        let how = LandingOptions { squash, commit, subject, message, completes };
        let checks = self.landing_checks(project, &branch).await?;
        let landing =
            Landing { scheduler: self, project, repository, tree, checks, origin, client };
        landing.require_client()?;
        let own = how.clone();
        let work = match landing.with(move |git, tree| git.work(tree, &own)).await? {
            Ok(work) => work,
            Err(conflict) => return Ok(Outcome::Conflict(conflict)),
        };
        let own = work.clone();
        if let Some(commit) =
            landing.with(move |git, tree| Ok(git.forges_commit(tree, &own))).await?
        {
            return Ok(Outcome::MergedOnForge(commit));
        }
        for _ in 0..MAX_TRIES {
            if let Some(outcome) = landing.try_once(work.clone(), how.clone()).await? {
                return Ok(outcome);
            }
        }
        let WorktreeRecord { name, base, .. } = &landing.tree;
        Err(Error::new(
            Code::Conflict,
            format!("{base} has moved each time that {name} was checked"),
        )
        .hint("nothing has landed; land it again when nobody is committing there"))
    }
}

impl Landing<'_> {
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository, &WorktreeRecord) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let tree = self.tree.clone();
        in_repository(&self.repository, move |git| work(git, &tree)).await
    }

    fn require_client(&self) -> Result<()> {
        match self.client.as_ref().is_some_and(mpsc::Sender::is_closed) {
            true => Err(interrupted()),
            false => Ok(()),
        }
    }

    async fn interruption(&self) -> Error {
        match &self.client {
            Some(client) => client.closed().await,
            None => std::future::pending().await,
        }
        interrupted()
    }

    /// Merges, checks and lands. It returns `None` if the base has moved meanwhile, so that what
    /// was checked is out of date.
    async fn try_once(&self, work: Work, how: LandingOptions) -> Result<Option<Outcome>> {
        let scheduler = self.scheduler;
        let project = self.project;
        let branch = &self.tree.branch;
        let has_epics_to_complete = !how.completes.is_empty();
        let merge = match self.with(move |git, tree| git.merge(tree, &work, &how)).await? {
            Merge::Clean(merge) => *merge,
            Merge::Conflict(conflict) => return Ok(Some(Outcome::Conflict(conflict))),
            Merge::NothingToLand { base, has_work } => {
                // A try with no work has passed no check, and is no choice among the others.
                if has_work
                    || (has_epics_to_complete && scheduler.try_on(project, branch).is_none())
                {
                    scheduler.note_landing(project, branch, &base, false).await?;
                }
                return Ok(Some(Outcome::NothingToLand { base, has_work }));
            }
        };
        let is_quick = self.checks.is_empty() && !merge.has_hooks();
        let (merge, changed) = match is_quick {
            true => (self.with(|git, _| git.commit_merge(merge, false)).await?, Vec::new()),
            false => match self.check(merge).await? {
                Ok(checked) => checked,
                Err(failure) => return Ok(Some(Outcome::Failed(failure))),
            },
        };
        let commit = merge.commit.clone();
        let has_plan = merge.has_plan;
        self.require_client()?;
        // This comes first, so that no epic starts on the edited plan.
        let held = scheduler.hold_landed_edits(project, branch, merge.landed_edits.clone()).await?;
        let Some(tree) = self.with(move |git, tree| git.land(tree, &merge, changed)).await? else {
            return Ok(None);
        };
        scheduler.note_landing(project, branch, &commit, has_plan).await?;
        let warnings = tree.warning().into_iter().chain(held).collect();
        let landed = tree.item(TreeState::Landed);
        // Its agent may have gone on while the checks ran.
        let now = if is_quick { None } else { self.with(move |git, _| git.item(&tree)).await.ok() };
        Ok(Some(Outcome::Landed { item: Box::new(now.unwrap_or(landed)), commit, warnings }))
    }

    /// Commits the merge in the landing checkout, and runs the checks on that commit. It also
    /// returns the files that the checks run and that the merge changes.
    async fn check(
        &self,
        merge: PendingMerge,
    ) -> Result<Result<(PendingMerge, Vec<String>), Failure>> {
        self.end_earlier_jobs().await?;
        let settings = self.scheduler.worktree_settings(self.project).await?;
        let own = merge.clone();
        let has_setup = !settings.setup.is_empty();
        let check_out = move |git: &Repository, tree: &WorktreeRecord| {
            let directory = git.check_out_merge(tree, &own, &settings.copy)?;
            if !has_setup {
                git.share_packages(tree)?;
            }
            Ok(directory)
        };
        let directory = self.with(check_out).await?;
        if has_setup && let Err(failure) = self.run("setup", &settings.setup, &directory).await? {
            return Ok(Err(failure));
        }
        let checks = self.checks.clone();
        let commit = move |git: &Repository, _: &WorktreeRecord| {
            let merge = git.commit_merge(merge, true)?;
            git.changed_check_files(&merge, &checks).map(|changed| (merge, changed))
        };
        let committed = self.with(commit).await?;
        for command in &self.checks {
            if let Err(failure) = self.run("check", command, &directory).await? {
                return Ok(Err(failure));
            }
        }
        Ok(Ok(committed))
    }

    async fn run(
        &self,
        kind: &'static str,
        command: &str,
        directory: &Path,
    ) -> Result<Result<(), Failure>> {
        self.require_client()?;
        // Each job gets a new id, since the result of an earlier try is for another commit.
        let request_id = RequestId::random()?;
        let subject = self.tree.name.clone();
        let command = command.to_owned();
        let job = Job { kind, subject, command, directory: directory.to_owned(), request_id };
        let ended = job.run_until(self.scheduler, self.origin.clone(), self.interruption()).await?;
        let place = format!("on the merge of {} with {}", self.tree.name, self.tree.base);
        Ok(ended
            .map_err(|failure| Failure { what: format!("{place}, {}", failure.what), ..failure }))
    }

    /// Kills the jobs that still run in the landing checkout. A check outlives the daemon that
    /// started it, and would go on writing under the next one.
    async fn end_earlier_jobs(&self) -> Result<()> {
        let root = self.repository.landing_checkout();
        let is_job = |record: &Record| {
            record.is_running()
                && record.tags.contains_key("kind")
                && Path::new(&record.cwd).starts_with(&root)
        };
        let mut jobs = self.scheduler.pool.registry().visible();
        jobs.retain(|terminal| terminal.read(is_job));
        jobs.iter().try_for_each(|terminal| terminal.admit(&scheduler_as_caller()))?;
        if !jobs.is_empty() {
            ttypool_pool::kill_all(&self.scheduler.pool, jobs, None).await?;
        }
        Ok(())
    }
}

impl Driver {
    pub(super) async fn land(&self, run: &Run) -> Result<Input> {
        let Epic { branch, .. } = self.epic(run).await;
        let find = move |git: &Repository| git.find(&branch.unwrap_or_default());
        let tree = self.scheduler.in_project(&self.project, find).await?;
        let base = tree.base.clone();
        let request = Request {
            tree,
            squash: false,
            commit: true,
            message: None,
            origin: None,
            client: None,
        };
        match self.scheduler.land(&self.project, request).await? {
            Outcome::Landed { warnings, .. } => {
                // Nobody has seen this landing, so the epic tells of it.
                for warning in warnings {
                    let id = run.epic.clone();
                    let add = move |epic: &mut Epic| {
                        let said =
                            epic.summary.take().map(|summary| summary + "\n").unwrap_or_default();
                        epic.summary = Some(format!("{said}Warning: {warning}"));
                    };
                    self.scheduler
                        .change_epic_file(&self.project, move |epic_file| {
                            epic_file.record(&id, add)
                        })
                        .await?;
                }
                Ok(Input::Landed)
            }
            Outcome::NothingToLand { .. } | Outcome::MergedOnForge(_) => Ok(Input::Landed),
            Outcome::Failed(failure) => self.reject(run, Problem::Check(failure)).await,
            Outcome::Conflict(conflict) => {
                self.reject(run, Problem::Conflict { base, conflict }).await
            }
        }
    }
}
