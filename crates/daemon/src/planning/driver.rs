//! Taking one claimed epic through its stages. Every step starts from the stored run, so it does not
//! matter which daemon took the one before.

use std::sync::Arc;

use tokio::time::sleep;
use ttypool_plan::{Project, slug};
use ttypool_protocol::ops::Close;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{Error, Result};

use super::job::Job;
use super::review::ROUND;
use super::run::{Mode, Run, Stage};
use super::trees::{self, in_repository};
use super::verdict::{Ended, another_turn, verdict};
use super::{scheduler, wording};
use crate::session::Handle;
use crate::session::ledger::Ending;
use crate::{Pool, blocking, log, uninterrupted};

#[derive(Clone)]
pub struct Driver {
    pub pool: Arc<Pool>,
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
        self.pool.planner.runs.read(|runs| runs.iter().find(|run| run.id == self.id).cloned())
    }

    /// It lasts as long as the run, which may come back from being stuck.
    pub async fn drive(self) {
        let mut runs = self.pool.planner.runs.subscribe();
        let mut own_is = async |holds: fn(&Run) -> bool| {
            let _ = runs
                .wait_for(|all| all.iter().find(|run| run.id == self.id).is_none_or(holds))
                .await;
        };
        loop {
            own_is(Run::is_active).await;
            let Some(run) = self.run() else { return };
            let next = tokio::select! {
                next = self.step(run.clone()) => next,
                () = own_is(|_| false) => return self.withdraw(&run).await,
            };
            let next = next.or_else(|error| {
                at(Stage::stuck(error.message), self.run().unwrap_or(run.clone()))
            });
            if let Err(error) = self.store(&run, next.ok().flatten()).await {
                log(error);
                sleep(ROUND).await;
            }
        }
    }

    async fn store(&self, old: &Run, next: Next) -> Result<()> {
        let Some(mut new) = next else { return self.pool.end_run(&self.id).await };
        let handle = self.handle(&new);
        if let Stage::Stuck { reason, since, is_listed } = &mut new.stage {
            *is_listed = handle.is_none();
            let (reason, since) = (format!("epic {} was given up: {reason}", new.epic), *since);
            log(&reason);
            if let Some(handle) = handle {
                handle.note(move |record, _| record.put_in_trouble(reason, since)).await;
            }
        }
        let store = |run: &mut Run| {
            // A report has had its effect once it is checked, or a turn has ended on it.
            let is_spent = matches!(old.stage, Stage::Turn { .. } | Stage::Checking)
                && run.report == new.report;
            let (report, mode) = (run.report.take().filter(|_| !is_spent), run.mode.clone());
            *run = Run { step: run.step + 1, report, mode, ..new };
        };
        self.pool.change_run(&self.id, store).await
    }

    pub(super) fn handle(&self, run: &Run) -> Option<Handle> {
        Some(Handle {
            pool: Arc::clone(&self.pool),
            terminal: self.pool.terminal_of(run.session.as_ref()?)?,
        })
    }

    /// A prompt must not land after its epic has been taken away.
    async fn withdraw(&self, run: &Run) {
        let key = run.request("prompt");
        if let Some(handle) = self.handle(run) {
            let refusal = Ending::refused(Error::usage("its epic has been taken away"));
            handle.withdraw(refusal, move |prompt| prompt.key == key).await;
        }
    }

    /// Waits out a file that cannot be read, as in a merge conflict.
    pub(super) async fn epic(&self, run: &Run) -> Epic {
        let mut revision = self.pool.planner.revision.subscribe();
        loop {
            if let Some(epic) = self
                .pool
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
    async fn note(&self, run: &Run, change: impl FnOnce(&mut Epic) + Send + 'static) -> Result<()> {
        self.epic(run).await;
        let run = run.clone();
        let change_own = move |book: &mut ttypool_plan::epics::Book| {
            book.change(&run.epic, |epic| {
                if run.is_wanted_by(epic) {
                    change(epic)
                }
            })
            .map(drop)
        };
        self.pool.change_book(&self.project, change_own).await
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
                    _ if self.run().is_some_and(|now| now.is_reported_done()) => {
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
            let trees = in_repository(&self.project, |git| Ok(git.trees())).await?;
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
            let (tree, refusal) = self.pool.make_tree(&self.project, order).await?;
            refusal.map_or(Ok(()), Err)?;
            self.note(&run, move |epic| epic.branch = Some(tree.branch)).await?;
            let project = self.project.clone();
            run.directory = blocking(move || Ok(project.within(&tree.path))).await?;
        }
        at(Stage::Turn { news: String::new() }, run)
    }

    async fn take_in_results(&self) -> Result<()> {
        let Self { pool, project, .. } = self.clone();
        uninterrupted(async move {
            pool.take_in_results(&project, &mut *pool.planner.desk.lock().await).await
        })
        .await
    }

    async fn judge(&self, ended: Ended, news: String) -> Result<Next> {
        let (Some(mut run), settings) = (self.run(), self.pool.config().await?.epics) else {
            return Ok(None);
        };
        let is_completed = self.epic(&run).await.status == Lane::Completed;
        run.stage = verdict(&mut run, ended, news, &settings);
        match run.report {
            _ if is_completed => {
                at(if run.lands() { Stage::Checking } else { Stage::Closing }, run)
            }
            _ if run.is_reported_done() => at(Stage::Checking, run),
            _ if run.mode == Mode::Reported => Ok(None),
            _ => Ok(Some(run)),
        }
    }

    async fn check(&self, run: Run) -> Result<Next> {
        let (epic, pool) = (self.epic(&run).await, &self.pool);
        pool.require_trust(&self.project, &epic)?;
        let mut commands = Vec::from_iter(epic.check);
        if run.lands() {
            let settings = pool.worktree_settings(&self.project).await?;
            commands.extend(Some(settings.check).filter(|check| !check.is_empty()));
        }
        for (index, command) in commands.into_iter().enumerate() {
            let (subject, directory) = (run.epic.clone(), run.directory.clone());
            let job = Job {
                kind: "check",
                subject,
                command,
                directory,
                request_id: run.request(&format!("check-{index}")),
            };
            if let Err(failure) = job.run(pool, pool.origin_for(&self.project, None).await?).await?
            {
                return self
                    .send_back(run, wording::failed_check(&failure), Error::from(failure).message)
                    .await;
            }
        }
        at(if run.lands() { Stage::Landing } else { Stage::Closing }, run)
    }

    /// Has the agent see to `what`, if it can be reached and has a turn left.
    pub(super) async fn send_back(&self, run: Run, news: String, what: String) -> Result<Next> {
        let is_live = self
            .handle(&run)
            .is_some_and(|h| h.terminal.read(|r| r.is_running() && r.tracker.has_agent()));
        let stage = match run.mode == Mode::Reported && !is_live {
            true => Stage::stuck(what),
            false => another_turn(run.tally, news, &what, &self.pool.config().await?.epics),
        };
        at(stage, run)
    }

    async fn close(&self, run: Run) -> Result<Next> {
        self.note(&run, |epic| epic.status = Lane::Completed).await?;
        // Closing the session would kill what its agent has left running.
        if let Some(handle) = self.handle(&run)
            && run.is_fresh()
            && handle.terminal.read(|r| r.tracker.agent().is_none_or(|a| a.background.is_empty()))
        {
            // One that the user holds stays open.
            let _ = self
                .pool
                .ask(
                    &scheduler(),
                    run.request("close"),
                    Close { target: handle.terminal.pinned_target() },
                )
                .await;
        }
        Ok(None)
    }
}
