//! Taking one claimed epic through its stages. Every step starts from the stored run, so it does not
//! matter which daemon took the one before.

use std::sync::Arc;

use tokio::time::sleep;
use ttypool_delivery::{Ending, Selector};
use ttypool_plan::epics::Book;
use ttypool_plan::{Project, slug};
use ttypool_pool::{blocking, log, uninterrupted};
use ttypool_protocol::ops::Close;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{Code, Error, Result};
use ttypool_sessions::Handle;

use super::job::{Failure, Job};
use super::review::ROUND;
use super::run::{Mode, Run, Stage};
use super::trees::{self, Made};
use super::verdict::{Ended, another_turn, verdict};
use super::{scheduler_as_caller, wording};
use crate::Scheduler;

#[derive(Clone)]
pub struct Driver {
    pub scheduler: Arc<Scheduler>,
    pub project: Project,
    /// That of the run.
    pub id: String,
}

/// The run as it is to be stored, or `None` at its end.
pub(super) type Next = Option<Run>;

pub(super) fn at(stage: Stage, run: Run) -> Result<Next> {
    Ok(Some(Run { stage, ..run }))
}

impl Driver {
    pub(super) fn run(&self) -> Option<Run> {
        self.scheduler.runs.read(|runs| runs.iter().find(|run| run.id == self.id).cloned())
    }

    /// It lasts as long as the run, which may come back from being stuck.
    pub async fn drive(self) {
        let mut runs = self.scheduler.runs.subscribe();
        let mut own_is = async |holds: fn(&Run) -> bool| {
            let _ = runs
                .wait_for(|all| all.iter().find(|run| run.id == self.id).is_none_or(holds))
                .await;
        };
        let mut is_second_try = false;
        loop {
            own_is(|run| run.is_active() && run.pause.is_none()).await;
            let Some(run) = self.run() else { return };
            let next = tokio::select! {
                next = self.step(run.clone()) => next,
                () = own_is(|_| false) => return self.withdraw(&run).await,
            };
            let was_second_try = std::mem::take(&mut is_second_try);
            let stored = match next {
                Ok(next) => self.store(&run, next).await,
                Err(error) => match self.scheduler.pause_for(&self.project, &run, &error).await {
                    Some(pause) => {
                        self.scheduler.change_run(&self.id, |run| run.pause = Some(pause)).await
                    }
                    // The file may have been mended since the step read it.
                    None if error.code == Code::Config && !was_second_try => {
                        is_second_try = true;
                        continue;
                    }
                    None => {
                        let now = self.run().unwrap_or(run.clone());
                        self.store(&run, Some(Run { stage: Stage::stuck(error.message), ..now }))
                            .await
                    }
                },
            };
            if let Err(error) = stored {
                log(error);
                sleep(ROUND).await;
            }
        }
    }

    async fn store(&self, old: &Run, next: Next) -> Result<()> {
        let Some(mut new) = next else { return self.scheduler.end_run(&self.id).await };
        let handle = self.handle(&new);
        if let Stage::Stuck { reason, since, is_listed } = &mut new.stage {
            *is_listed = handle.is_none();
            let (reason, since) = (format!("epic {} was given up: {reason}", new.epic), *since);
            log(&reason);
            if let Some(handle) = handle {
                handle.record_fact(move |edit| edit.report_trouble(reason, since)).await;
            }
        }
        let store = |run: &mut Run| {
            // A report has had its effect once it is checked, or a turn has ended on it.
            let is_spent = matches!(old.stage, Stage::Turn { .. } | Stage::Checking)
                && run.report == new.report;
            let (report, mode) = (run.report.take().filter(|_| !is_spent), run.mode.clone());
            *run = Run { step: run.step + 1, report, mode, ..new };
        };
        self.scheduler.change_run(&self.id, store).await
    }

    pub(super) fn handle(&self, run: &Run) -> Option<Handle> {
        let terminal = self.scheduler.terminal_of(run.session.as_ref()?)?;
        Some(self.scheduler.sessions.handle(terminal))
    }

    /// A prompt must not land after its epic has been taken away.
    async fn withdraw(&self, run: &Run) {
        let key = run.request("prompt");
        if let Some(handle) = self.handle(run) {
            let refusal = Ending::refused(Error::usage("its epic has been taken away"));
            handle.withdraw(Selector::Key(key), refusal).await;
        }
    }

    /// Waits out a file that cannot be read, as in a merge conflict.
    pub(super) async fn epic(&self, run: &Run) -> Epic {
        let mut revision = self.scheduler.revision.subscribe();
        loop {
            if let Some(epic) = self
                .scheduler
                .book(&self.project)
                .await
                .ok()
                .and_then(|book| book.get(&run.epic).cloned())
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
        change: impl FnOnce(&mut Book, Epic) -> Result<Epic> + Clone + Send + 'static,
    ) -> Result<()> {
        self.epic(run).await;
        let run = run.clone();
        let change_own = move |book: &mut Book| {
            let own = book.get(&run.epic).filter(|epic| run.is_wanted_by(epic)).cloned();
            own.map(|epic| change(book, epic)).transpose().map(drop)
        };
        self.scheduler.change_book(&self.project, change_own).await
    }

    async fn step(&self, run: Run) -> Result<Next> {
        match run.stage.clone() {
            Stage::Preparing => self.prepare(run).await,
            Stage::Turn { news } => {
                let ended = self.turn(&run, &news).await;
                // If it were read later, what the agent has written would pass for a new report.
                self.take_in_results().await?;
                self.judge(ended?, news).await
            }
            Stage::Resting { until, news, .. } => {
                sleep(until.duration_since(ttypool_protocol::now()).try_into().unwrap_or_default())
                    .await;
                match self.epic(&run).await.status {
                    Lane::Completed => at(Stage::Closing, run),
                    _ if self.run().is_some_and(|now| now.has_final_report()) => {
                        at(Stage::Checking, run)
                    }
                    _ => at(Stage::Turn { news }, run),
                }
            }
            Stage::Checking => self.check(run).await,
            Stage::Landing => self.land(run).await,
            Stage::Closing => self.close(run).await,
            Stage::Queued(_) | Stage::Stuck { .. } => Ok(Some(run)),
        }
    }

    async fn prepare(&self, mut run: Run) -> Result<Next> {
        if let Mode::Fresh { template, .. } = &run.mode {
            let epic = self.epic(&run).await;
            // It keeps the worktree of an earlier try, whatever its title is by now.
            let trees = self.scheduler.in_project(&self.project, |git| Ok(git.trees())).await?;
            let earlier = trees.into_iter().find(|tree| epic.branch.as_ref() == Some(&tree.branch));
            let name = earlier.map_or_else(
                || slug(&format!("epic {} {}", epic.id, epic.title)),
                |tree| tree.name,
            );
            let order = trees::Order {
                name,
                engine: template.clone(),
                may_exist: true,
                origin: None,
                request_id: run.request("setup"),
            };
            let Made { tree, refusal, .. } = self.scheduler.make_tree(&self.project, order).await?;
            refusal.map_or(Ok(()), Err)?;
            let branch = Some(tree.branch);
            self.note(&run, |book, own| book.record(&own.id, |epic| epic.branch = branch)).await?;
            let project = self.project.clone();
            run.directory = blocking(move || Ok(project.within(&tree.path))).await?;
        }
        at(Stage::Turn { news: String::new() }, run)
    }

    async fn take_in_results(&self) -> Result<()> {
        let Self { scheduler, project, .. } = self.clone();
        uninterrupted(async move {
            scheduler.take_in_results(&project, &mut *scheduler.desk.lock().await).await
        })
        .await
    }

    async fn judge(&self, ended: Ended, news: String) -> Result<Next> {
        let (Some(mut run), settings) = (self.run(), self.scheduler.pool.config().await?.epics)
        else {
            return Ok(None);
        };
        let is_completed = self.epic(&run).await.status == Lane::Completed;
        run.stage = verdict(&mut run, ended, news, &settings);
        match run.report {
            _ if is_completed => {
                at(if run.lands() { Stage::Checking } else { Stage::Closing }, run)
            }
            _ if run.has_final_report() => at(run.blocked().unwrap_or(Stage::Checking), run),
            _ if run.mode == Mode::Reported => Ok(None),
            _ => Ok(Some(run)),
        }
    }

    /// Judges the agent's final report. The project's own check is the landing's to run.
    async fn check(&self, run: Run) -> Result<Next> {
        let (epic, scheduler) = (self.epic(&run).await, &self.scheduler);
        if let Some(stuck) = run.blocked().filter(|_| epic.status != Lane::Completed) {
            return at(stuck, run);
        }
        scheduler.require_trusted_check(&self.project, &epic)?;
        if let Some(command) = epic.check {
            let (subject, directory) = (run.epic.clone(), run.directory.clone());
            let request_id = run.request("check-0");
            let job = Job { kind: "check", subject, command, directory, request_id };
            if let Err(failure) =
                job.run(scheduler, scheduler.origin_for(&self.project, None).await?).await?
            {
                return self.after_failed_check(run, failure).await;
            }
        }
        at(if run.lands() { Stage::Landing } else { Stage::Closing }, run)
    }

    pub(super) async fn after_failed_check(&self, run: Run, failure: Failure) -> Result<Next> {
        if let Some(reason) = wording::unusable_check(&failure) {
            return at(Stage::stuck(reason), run);
        }
        self.send_back(run, wording::failed_check(&failure), Error::from(failure).message).await
    }

    /// Has the agent see to `what`, if it can be reached and has a turn left.
    pub(super) async fn send_back(&self, run: Run, news: String, what: String) -> Result<Next> {
        let is_live = self
            .handle(&run)
            .is_some_and(|h| h.terminal.read(|r| r.is_running() && r.tracker().has_agent()));
        let stage = match run.mode == Mode::Reported && !is_live {
            true => Stage::stuck(what),
            false => {
                another_turn(run.tally, news, &what, &self.scheduler.pool.config().await?.epics)
            }
        };
        at(stage, run)
    }

    async fn close(&self, run: Run) -> Result<Next> {
        let has_landed = run.lands();
        self.note(&run, move |book, epic| {
            // A landing has seen to the plan. Other work brings `completed` with it when it lands.
            let is_unlanded = epic.branch.is_some() && epic.landed_commit.is_none();
            book.complete(&epic.id, has_landed || is_unlanded)
        })
        .await?;
        // Closing the session would kill what its agent has left running.
        if let Some(handle) = self.handle(&run)
            && run.is_fresh()
            && handle.terminal.read(|r| r.tracker().agent().is_none_or(|a| a.background.is_empty()))
        {
            // One that the user holds stays open.
            let _ = self
                .scheduler
                .ask(
                    &scheduler_as_caller(),
                    run.request("close"),
                    Close { target: handle.terminal.pinned_target() },
                )
                .await;
        }
        Ok(None)
    }
}
