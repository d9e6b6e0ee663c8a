//! The scheduler's one pass, which brings the runs in line with the files. It is safe at any time.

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

use super::driver::Driver;
use super::run::{Mode, Run};
use super::watcher::Watcher;
use crate::Scheduler;

/// For what no event announces, such as a merge with git itself.
pub const ROUND: Duration = Duration::from_secs(30);
/// Changes that come faster are looked at together.
const PAUSE: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Desk {
    watcher: Watcher,
    /// What `state.json` was made from.
    published: Vec<(Project, Stamps)>,
    drivers: HashMap<String, JoinHandle<()>>,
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
    let (planner, mut events) = (&scheduler, scheduler.pool.registry().last_seq());
    loop {
        events.mark_unchanged();
        scheduler.review().await;
        let is_enabled = planner.enlisted.read(|all| !all.is_empty())
            || planner
                .runs
                .read(|runs| runs.iter().any(|run| run.is_queued() || run.pause.is_some()));
        let soon = planner
            .desk
            .lock()
            .await
            .look_again
            .into_iter()
            .chain(is_enabled.then_some(ROUND))
            .min();
        tokio::select! {
            () = planner.wake.notified() => {}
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
        self.change_runs(|runs| {
            runs.retain(|run| projects.iter().any(|project| project.root == run.root))
        })
        .await?;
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
        for run in
            self.runs.get().into_iter().filter(|run| run.root == project.root && run.is_active())
        {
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
        let is_kept = |run: &mut Run| {
            if run.root != project.root {
                return true;
            }
            // A stash, a switch or an editor may have taken the line away for a while. A claimed
            // epic outlasts that, so one that is gone has been reopened.
            let Some(epic) = book.get(&run.epic) else {
                return run.is_queued() || book.has_unread_lines();
            };
            let owner = run.session.clone().or_else(|| self.owner(run.owner.as_ref()?));
            if run.mode == Mode::Resumed && !owner.is_some_and(|owner| self.is_enlisted(&owner)) {
                run.mode = Mode::Reported;
                if run.is_queued() && !run.has_final_report() {
                    return false;
                }
            }
            run.is_wanted_by(epic)
        };
        self.change_runs(|runs| runs.retain_mut(is_kept)).await
    }

    async fn queue_assigned(&self, project: &Project, book: &Book) -> Result<()> {
        if self.enlisted.read(Vec::is_empty) {
            return Ok(());
        }
        let (runs, mut opted_in, mut new) = (self.runs.get(), HashMap::new(), Vec::new());
        let known: HashSet<_> =
            runs.iter().filter(|run| run.root == project.root).map(|run| &run.epic).collect();
        for epic in
            book.epics().filter(|epic| epic.status == Lane::Assigned && !known.contains(&epic.id))
        {
            let Some(name) = &epic.owner else { continue };
            if *opted_in
                .entry(name)
                .or_insert_with(|| self.owner(name).is_some_and(|owner| self.is_enlisted(&owner)))
            {
                new.push(Run::new(project, epic, Mode::Resumed)?);
            }
        }
        self.change_runs(|runs| runs.extend(new)).await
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
