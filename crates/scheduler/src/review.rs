//! The scheduler's one pass, which brings the runs in line with the files. It is safe at any time.

use ttypool_protocol::RunId;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::sleep;
use ttypool_plan::epics::{self, Book, Stamps};
use ttypool_plan::projects::Projects;
use ttypool_plan::{Project, snapshot};
use ttypool_pool::{blocking, log, uninterrupted};
use ttypool_protocol::plan::Lane;
use ttypool_protocol::{Error, Result};
use ttypool_runs::{Mode, Run};

use super::driver::Driver;
use super::watcher::Watcher;
use crate::runs::new_run;
use crate::{ROUND, Scheduler};

/// Changes that come faster are looked at together.
const PAUSE: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Desk {
    watcher: Watcher,
    /// What `state.json` was made from.
    published: Vec<(Project, Stamps)>,
    drivers: HashMap<RunId, JoinHandle<()>>,
    /// Of the last pass, so that each is logged once.
    failures: Vec<Error>,
    look_again: Option<Duration>,
}

impl Desk {
    pub(crate) fn look_again_in(&mut self, wait: Option<Duration>) {
        self.look_again = self.look_again.into_iter().chain(wait).min();
    }
}

pub async fn keep_reviewing(scheduler: &Arc<Scheduler>) {
    let mut events = scheduler.pool.registry().last_seq();
    loop {
        events.mark_unchanged();
        scheduler.review().await;
        let is_enabled = scheduler.enlisted.read(|all| !all.is_empty())
            || scheduler
                .runs
                .read(|runs| runs.iter().any(|run| run.is_queued() || run.pause.is_some()));
        let soon = scheduler
            .desk
            .lock()
            .await
            .look_again
            .into_iter()
            .chain(is_enabled.then_some(ROUND))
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
            let mut desk = scheduler.desk.lock().await;
            desk.look_again = None;
            let mut failures = Vec::new();
            let ended = scheduler.review_all(&mut desk, &mut failures).await;
            failures.extend(ended.err());
            failures.iter().filter(|failure| !desk.failures.contains(failure)).for_each(log);
            desk.look_again_in((!failures.is_empty()).then_some(ROUND));
            desk.failures = failures;
            Ok(())
        };
        let _ = uninterrupted(pass).await;
    }

    async fn review_all(
        self: &Arc<Self>,
        desk: &mut Desk,
        failures: &mut Vec<Error>,
    ) -> Result<()> {
        let (scheduler, mut watcher) = (Arc::clone(self), std::mem::take(&mut desk.watcher));
        let (projects, watched);
        (projects, watched, desk.watcher) = blocking(move || {
            let projects: Vec<_> = Projects::read(scheduler.pool.places())?.all().collect();
            let watched = watcher.follow(scheduler.pool.places(), &projects, &scheduler.wake);
            Ok((projects, watched, watcher))
        })
        .await?;
        failures.extend(watched.err().map(|error| Error::failed("watch the plans' files", error)));
        failures.extend(self.take_in_inbox(desk).await.err());
        self.refresh_enlisted().await?;
        self.change_runs(|runs| runs.keep_only(&projects)).await?;
        for project in &projects {
            failures.extend(self.review_project(project, desk).await.err());
        }
        failures.extend(self.publish(projects, desk).await.err());
        Ok(())
    }

    async fn review_project(self: &Arc<Self>, project: &Project, desk: &mut Desk) -> Result<()> {
        let book = self.book(project).await?;
        self.upgrade_trust(project, &book).await?;
        self.drop_unwanted(project).await?;
        self.queue_assigned(project, &book).await?;
        self.take_in_results(project, desk).await?;
        let admitted = self.admit(project).await;
        self.review_terms(project).await?;
        self.end_pauses(project).await?;
        desk.drivers.retain(|_, driver| !driver.is_finished());
        for run in self.runs_in(project).into_iter().filter(Run::is_active) {
            let driver = Driver {
                scheduler: Arc::clone(self),
                project: project.clone(),
                id: run.id.clone(),
            };
            desk.drivers.entry(run.id).or_insert_with(|| tokio::spawn(driver.drive()));
        }
        admitted
    }

    async fn drop_unwanted(self: &Arc<Self>, project: &Project) -> Result<()> {
        let book = self.book(project).await?;
        let has_auto_resume = |run: &Run| {
            let owner = run.session.clone().or_else(|| self.owner(run.owner.as_ref()?));
            owner.is_some_and(|owner| self.is_enlisted(&owner))
        };
        self.change_runs(|runs| {
            runs.drop_unwanted(
                project,
                |id| book.get(id),
                book.has_unread_lines(),
                has_auto_resume,
            );
        })
        .await
    }

    async fn queue_assigned(&self, project: &Project, book: &Book) -> Result<()> {
        if self.enlisted.read(Vec::is_empty) {
            return Ok(());
        }
        let (runs, mut opted_in, mut new) = (self.runs.get(), HashMap::new(), Vec::new());
        let known: HashSet<_> = runs.in_project(project).map(|run| &run.epic).collect();
        for epic in
            book.epics().filter(|epic| epic.status == Lane::Assigned && !known.contains(&epic.id))
        {
            let Some(name) = &epic.owner else { continue };
            if *opted_in
                .entry(name)
                .or_insert_with(|| self.owner(name).is_some_and(|owner| self.is_enlisted(&owner)))
            {
                new.push(new_run(project, epic, Mode::Resumed)?);
            }
        }
        self.change_runs(|runs| runs.queue(new)).await
    }

    async fn publish(self: &Arc<Self>, projects: Vec<Project>, desk: &mut Desk) -> Result<()> {
        let stamped = |project: Project| (project.clone(), epics::stamps(&project));
        let stamps: Vec<_> =
            blocking(move || Ok(projects.into_iter().map(stamped).collect())).await?;
        if stamps == desk.published {
            return Ok(());
        }
        self.revision.send_modify(|revision| *revision += 1);
        let (path, mut plans) = (self.pool.places().epic_snapshot(), Vec::new());
        for (project, _) in &stamps {
            plans.push((project.clone(), self.book(project).await));
        }
        blocking(move || {
            snapshot::write(
                &path,
                plans
                    .iter()
                    .map(|(project, book)| (project, book.as_deref().map_err(Error::clone))),
            )
        })
        .await?;
        desk.published = stamps;
        Ok(())
    }
}
