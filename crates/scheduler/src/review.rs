//! The scheduler's one pass, which brings the runs in line with the files. It is safe at any time.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::sleep;
use ttypool_plan::epics::{self, EpicFile, EpicFileStamps};
use ttypool_plan::projects::Projects;
use ttypool_plan::{Project, snapshot};
use ttypool_pool::{blocking, log, uninterrupted};
use ttypool_protocol::plan::Lane;
use ttypool_protocol::{Error, Result, RunId};
use ttypool_runs::{Mode, Run};

use super::driver::Driver;
use super::watcher::Watcher;
use crate::runs::new_run;
use crate::{REVIEW_INTERVAL, Scheduler};

/// Changes that come within this time are looked at together.
const PAUSE: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct ReviewState {
    watcher: Watcher,
    /// What `state.json` was made from.
    published: Vec<(Project, EpicFileStamps)>,
    drivers: HashMap<RunId, JoinHandle<()>>,
    /// The failures of the last pass, which are kept so that each is logged once.
    failures: Vec<Error>,
    look_again: Option<Duration>,
}

impl ReviewState {
    pub(crate) fn look_again_in(&mut self, wait: Option<Duration>) {
        self.look_again = self.look_again.into_iter().chain(wait).min();
    }
}

pub async fn keep_reviewing(scheduler: &Arc<Scheduler>) {
    let mut events = scheduler.pool.registry().last_seq();
    loop {
        events.mark_unchanged();
        scheduler.review().await;
        let is_enabled = scheduler.auto_resumed.read(|all| !all.is_empty())
            || scheduler
                .runs
                .read(|runs| runs.iter().any(|run| run.is_queued() || run.pause.is_some()));
        let soon = scheduler
            .state
            .lock()
            .await
            .look_again
            .into_iter()
            .chain(is_enabled.then_some(REVIEW_INTERVAL))
            .min();
        tokio::select! {
            () = scheduler.wake.notified() => {}
            _ = events.changed(), if is_enabled => {}
            () = sleep(soon.unwrap_or_default()), if soon.is_some() => {}
        }
        sleep(PAUSE).await;
    }
}

impl Scheduler {
    pub(crate) async fn review(self: &Arc<Self>) {
        let scheduler = Arc::clone(self);
        let pass = async move {
            let mut state = scheduler.state.lock().await;
            state.look_again = None;
            let mut failures = Vec::new();
            let ended = scheduler.review_all(&mut state, &mut failures).await;
            failures.extend(ended.err());
            failures.iter().filter(|failure| !state.failures.contains(failure)).for_each(log);
            state.look_again_in((!failures.is_empty()).then_some(REVIEW_INTERVAL));
            state.failures = failures;
            Ok(())
        };
        let _ = uninterrupted(pass).await;
    }

    async fn review_all(
        self: &Arc<Self>,
        state: &mut ReviewState,
        failures: &mut Vec<Error>,
    ) -> Result<()> {
        let scheduler = Arc::clone(self);
        let mut watcher = std::mem::take(&mut state.watcher);
        let (projects, watched);
        (projects, watched, state.watcher) = blocking(move || {
            let projects: Vec<_> = Projects::read(scheduler.pool.places())?.all().collect();
            let watched = watcher.follow(scheduler.pool.places(), &projects, &scheduler.wake);
            Ok((projects, watched, watcher))
        })
        .await?;
        failures.extend(watched.err().map(|error| Error::failed("watch the plans' files", error)));
        failures.extend(self.take_in_inbox(state).await.err());
        self.refresh_auto_resumed().await?;
        let roots: Vec<_> = projects.iter().map(|project| project.root.as_path()).collect();
        self.change_runs(|runs| runs.keep_only(&roots)).await?;
        self.work_inbox
            .change(|inbox| {
                inbox.keep_only(&roots);
                Ok(())
            })
            .await?;
        for project in &projects {
            failures.extend(self.review_project(project, state).await.err());
        }
        failures.extend(self.publish(projects, state).await.err());
        Ok(())
    }

    async fn review_project(
        self: &Arc<Self>,
        project: &Project,
        state: &mut ReviewState,
    ) -> Result<()> {
        let epic_file = self.epic_file(project).await?;
        self.upgrade_trust(project, &epic_file).await?;
        self.drop_unwanted(project).await?;
        self.queue_assigned(project, &epic_file).await?;
        self.take_in_results(project, state).await?;
        let admitted = self.admit_queued(project).await;
        self.review_protected_fields(project).await?;
        self.end_pauses(project).await?;
        state.drivers.retain(|_, driver| !driver.is_finished());
        for run in self.runs_in(project).into_iter().filter(Run::is_active) {
            let driver = Driver {
                scheduler: Arc::clone(self),
                project: project.clone(),
                id: run.id.clone(),
            };
            state.drivers.entry(run.id).or_insert_with(|| tokio::spawn(driver.drive()));
        }
        self.review_waiting_work(project, state).await.and(admitted)
    }

    async fn drop_unwanted(self: &Arc<Self>, project: &Project) -> Result<()> {
        let epic_file = self.epic_file(project).await?;
        let has_auto_resume = |run: &Run| {
            let owner = run.session.clone().or_else(|| self.owner(run.owner.as_ref()?));
            owner.is_some_and(|owner| self.has_auto_resume(&owner))
        };
        self.change_runs(|runs| {
            runs.drop_unwanted(
                &project.root,
                |id| epic_file.get(id),
                epic_file.has_unread_lines(),
                has_auto_resume,
            );
        })
        .await
    }

    async fn queue_assigned(&self, project: &Project, epic_file: &EpicFile) -> Result<()> {
        if self.auto_resumed.read(Vec::is_empty) {
            return Ok(());
        }
        let runs = self.runs.get();
        let mut opted_in = HashMap::new();
        let mut new = Vec::new();
        let known: HashSet<_> = runs.in_project(&project.root).map(|run| &run.epic).collect();
        for epic in epic_file
            .epics()
            .filter(|epic| epic.status == Lane::Assigned && !known.contains(&epic.id))
        {
            let Some(name) = &epic.owner else { continue };
            if *opted_in.entry(name).or_insert_with(|| {
                self.owner(name).is_some_and(|owner| self.has_auto_resume(&owner))
            }) {
                new.push(new_run(project, epic, Mode::Resumed)?);
            }
        }
        self.change_runs(|runs| runs.queue(new)).await
    }

    async fn publish(
        self: &Arc<Self>,
        projects: Vec<Project>,
        state: &mut ReviewState,
    ) -> Result<()> {
        let stamped = |project: Project| (project.clone(), epics::stamps(&project));
        let stamps: Vec<_> =
            blocking(move || Ok(projects.into_iter().map(stamped).collect())).await?;
        if stamps == state.published {
            return Ok(());
        }
        self.revision.send_modify(|revision| *revision += 1);
        let path = self.pool.places().epic_snapshot();
        let mut plans = Vec::new();
        for (project, _) in &stamps {
            plans.push((project.clone(), self.epic_file(project).await));
        }
        blocking(move || {
            snapshot::write(
                &path,
                plans.iter().map(|(project, epic_file)| {
                    (project, epic_file.as_deref().map_err(Error::clone))
                }),
            )
        })
        .await?;
        state.published = stamps;
        Ok(())
    }
}
