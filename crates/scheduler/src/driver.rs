//! Taking one claimed epic through its stages. Every step starts from the stored run, so it does not
//! matter which daemon took the one before.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::sleep;
use ttypool_delivery::{Ending, Selector};
use ttypool_plan::epics::EpicFile;
use ttypool_plan::{Project, slug};
use ttypool_pool::{blocking, log, uninterrupted};
use ttypool_protocol::ops::Close;
use ttypool_protocol::plan::Epic;
use ttypool_protocol::{Code, Error, Result, RunId};
use ttypool_runs::{Context, Effect, Input, Limits, Mode, Problem, Run, Runs, Stage};
use ttypool_sessions::SessionHandle;

use super::job::Job;
use super::trees::{self, NewWorktree};
use crate::{REVIEW_INTERVAL, Scheduler, scheduler_as_caller};

/// The task that takes one run through its stages.
#[derive(Clone)]
pub struct Driver {
    pub scheduler: Arc<Scheduler>,
    pub project: Project,
    /// The id of the run that it drives.
    pub id: RunId,
}

impl Driver {
    pub(super) fn run(&self) -> Option<Run> {
        self.scheduler.runs.read(|runs| runs.get(&self.id).cloned())
    }

    /// Takes one step after another for as long as the run exists. It also outlasts a stuck run,
    /// which may be started again.
    pub async fn drive(self) {
        let mut runs = self.scheduler.runs.subscribe();
        let mut is_second_try = false;
        loop {
            self.until(&mut runs, |run| run.is_active() && run.pause.is_none()).await;
            let Some(run) = self.run() else { return };
            let next = tokio::select! {
                next = self.step(&run) => next,
                // Its epic has been taken away, or another try has landed.
                () = self.until(&mut runs, |now| now.step != run.step) => {
                    self.withdraw(&run).await;
                    continue;
                }
            };
            let was_second_try = std::mem::take(&mut is_second_try);
            let input = match next {
                Ok(input) => input,
                Err(error) => {
                    match self.scheduler.obstacle_behind(&self.project, &run, &error).await {
                        Some(cause) => Input::Obstructed(cause),
                        // The file may have been mended since the step read it.
                        None if error.code == Code::Config && !was_second_try => {
                            is_second_try = true;
                            continue;
                        }
                        None => Input::Failed(error),
                    }
                }
            };
            if let Err(error) = self.store(&run, input).await {
                log(error);
                sleep(REVIEW_INTERVAL).await;
            }
        }
    }

    /// Waits until the run has gone, or `holds` for it.
    async fn until(&self, runs: &mut watch::Receiver<Runs>, holds: impl Fn(&Run) -> bool) {
        let _ = runs.wait_for(|all| all.get(&self.id).is_none_or(&holds)).await;
    }

    /// Stores what follows from the step that began with the run `began`.
    async fn store(&self, began: &Run, input: Input) -> Result<()> {
        loop {
            let handle = self.run().and_then(|run| self.handle(&run));
            let context = Context { now: ttypool_protocol::now(), has_terminal: handle.is_some() };
            let decided =
                self.scheduler.runs.read(|runs| runs.decide(began, input.clone(), context));
            let Some(mut change) = decided else { return Ok(()) };
            if let Some(Effect::TellGivenUp { reason, since }) = change.effect.take() {
                log(&reason);
                if let Some(handle) = handle {
                    handle.record_fact(move |edit| edit.report_trouble(reason, since)).await;
                }
            }
            if self.scheduler.change_runs(|runs| runs.commit(change)).await? {
                return Ok(());
            }
        }
    }

    pub(super) fn handle(&self, run: &Run) -> Option<SessionHandle> {
        let terminal = self.scheduler.terminal_of(run.session.as_ref()?)?;
        Some(self.scheduler.sessions.handle(terminal))
    }

    /// Takes back the run's prompt, which must not land after its epic has been taken away.
    async fn withdraw(&self, run: &Run) {
        let key = run.prompt_id();
        if let Some(handle) = self.handle(run) {
            let refusal = Ending::refused(Error::usage("its epic has been taken away"));
            handle.withdraw(Selector::Key(key), refusal).await;
        }
    }

    /// Returns the run's epic. It waits for as long as the plan cannot be read, as in a merge
    /// conflict.
    pub(super) async fn epic(&self, run: &Run) -> Epic {
        let mut revision = self.scheduler.revision.subscribe();
        loop {
            if let Some(epic) = self
                .scheduler
                .epic_file(&self.project)
                .await
                .ok()
                .and_then(|epic_file| epic_file.get(&run.epic).cloned())
            {
                return epic;
            }
            let _ = revision.changed().await;
        }
    }

    /// Changes the epic, if it is still this run's.
    async fn note(
        &self,
        run: &Run,
        change: impl FnOnce(&mut EpicFile, Epic) -> Result<Epic> + Clone + Send + 'static,
    ) -> Result<()> {
        self.epic(run).await;
        let run = run.clone();
        let change_own = move |epic_file: &mut EpicFile| {
            let own = epic_file.get(&run.epic).filter(|epic| run.is_wanted_by(epic)).cloned();
            own.map(|epic| change(epic_file, epic)).transpose().map(drop)
        };
        self.scheduler.change_epic_file(&self.project, change_own).await
    }

    async fn step(&self, run: &Run) -> Result<Input> {
        match &run.stage {
            Stage::Preparing => self.prepare(run).await.map(Input::Prepared),
            Stage::Turn { news } => {
                let end = self.turn(run, news).await;
                // The results are read now. Later, what the agent has written in this turn would
                // pass for a new report.
                self.take_in_results().await?;
                let end = end?;
                let limits = self.limits().await?;
                Ok(Input::TurnEnded { end, limits, epic_status: self.epic(run).await.status })
            }
            Stage::Resting { until, .. } => {
                let left = until.duration_since(ttypool_protocol::now());
                sleep(left.try_into().unwrap_or_default()).await;
                Ok(Input::Rested(self.epic(run).await.status))
            }
            Stage::Checking => self.check(run).await,
            Stage::Landing => self.land(run).await,
            Stage::Closing => self.close(run).await.map(|()| Input::Closed),
            Stage::Discarding => {
                self.discard(run).await.unwrap_or_else(log);
                Ok(Input::Closed)
            }
            // Only an active run is given a step.
            Stage::Queued(_) | Stage::Tried | Stage::Stuck { .. } => std::future::pending().await,
        }
    }

    /// Makes the worktree if the run needs one, and returns the directory in which the work is
    /// done.
    async fn prepare(&self, run: &Run) -> Result<PathBuf> {
        let Mode::Fresh { template, .. } = &run.mode else { return Ok(run.directory.clone()) };
        let epic = self.epic(run).await;
        // It keeps the worktree of an earlier run, whatever its title is by now.
        let trees = self.scheduler.in_project(&self.project, |git| Ok(git.trees())).await?;
        let earlier = trees.into_iter().find(|tree| epic.branch.as_ref() == Some(&tree.branch));
        let name =
            run.as_try.as_ref().map(|own| own.worktree.clone()).or(earlier.map(|tree| tree.name));
        let name = name.unwrap_or_else(|| slug(&format!("epic {} {}", epic.id, epic.title)));
        let request = trees::WorktreeRequest {
            name,
            engine: template.clone(),
            base: None,
            may_exist: true,
            origin: None,
            request_id: run.request("setup"),
        };
        let NewWorktree { tree, refusal, .. } =
            self.scheduler.make_worktree(&self.project, request).await?;
        refusal.map_or(Ok(()), Err)?;
        if run.as_try.is_some() {
            self.scheduler.change_runs(|runs| runs.note_branch(&run.id, tree.branch)).await?;
        } else {
            let branch = Some(tree.branch);
            self.note(run, |epic_file, own| epic_file.record(&own.id, |epic| epic.branch = branch))
                .await?;
        }
        let project = self.project.clone();
        blocking(move || Ok(project.within(&tree.path))).await
    }

    async fn take_in_results(&self) -> Result<()> {
        let Self { scheduler, project, .. } = self.clone();
        uninterrupted(async move {
            scheduler.take_in_results(&project, &mut *scheduler.state.lock().await).await
        })
        .await
    }

    async fn limits(&self) -> Result<Limits> {
        let settings = self.scheduler.pool.config().await?.epics;
        Ok(Limits { max_turns: settings.max_turns, rate_limit_wait: settings.rate_limit_wait })
    }

    /// Runs the epic's check. The project's own check is the landing's to run.
    async fn check(&self, run: &Run) -> Result<Input> {
        let scheduler = &self.scheduler;
        let epic = self.epic(run).await;
        if !run.needs_check(epic.status) {
            return Ok(Input::Checked(epic.status));
        }
        scheduler.require_trusted_check(&self.project, &epic)?;
        if let Some(command) = epic.check {
            let job = Job {
                kind: "check",
                subject: run
                    .as_try
                    .as_ref()
                    .map_or(run.epic.to_string(), |own| own.worktree.clone()),
                command,
                directory: run.directory.clone(),
                request_id: run.request("check-0"),
            };
            let origin = scheduler.origin_for(&self.project, None).await?;
            if let Err(failure) = job.run(scheduler, origin).await? {
                return self.reject(run, Problem::Check(failure)).await;
            }
        }
        Ok(Input::Checked(epic.status))
    }

    pub(super) async fn reject(&self, run: &Run, problem: Problem) -> Result<Input> {
        let has_agent = self.handle(run).is_some_and(|handle| {
            handle.terminal.read(|record| record.is_running() && record.tracker().has_agent())
        });
        Ok(Input::Rejected { problem, has_agent, limits: self.limits().await? })
    }

    async fn close(&self, run: &Run) -> Result<()> {
        let has_landed = run.lands();
        self.note(run, move |epic_file, epic| {
            // A landing has marked the epic in the plan already. Work that has not landed brings
            // `completed` with it when it does.
            let is_unlanded = epic.branch.is_some() && epic.landed_commit.is_none();
            epic_file.complete(&epic.id, has_landed || is_unlanded)
        })
        .await?;
        // Closing the session would kill what its agent has left running.
        if let Some(handle) = self.handle(run)
            && run.is_fresh()
            && handle.terminal.read(|r| r.tracker().agent().is_none_or(|a| a.background.is_empty()))
        {
            // A session that the user holds stays open.
            let _ = self
                .scheduler
                .ask(
                    &scheduler_as_caller(),
                    run.request("close"),
                    Close { target: handle.terminal.pinned_target() },
                )
                .await;
        }
        Ok(())
    }
}
