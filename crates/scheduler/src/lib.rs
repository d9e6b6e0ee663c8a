//! Having agents carry out epics. The project's files say what is wanted, and a stored run says
//! how far the pool has got. `docs/architecture.md` gives the life of an epic.

#![warn(missing_docs)]

mod admission;
mod board;
mod budget;
mod completion;
mod driver;
mod intake;
mod job;
mod landing;
mod ops;
mod owner;
mod pause;
mod protected_fields;
mod pull_requests;
mod removal;
mod review;
mod runs;
mod trees;
mod tries;
mod trust;
mod turn;
mod unlanded;
mod watcher;
mod work_inbox;
mod worktree_agent;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{self, Notify, watch};
use ttypool_plan::Project;
use ttypool_plan::board::CardReader;
use ttypool_plan::epics::{self, EpicFile, EpicFileStamps};
use ttypool_pool::{Call, Document, Feature, Perform, Pool, Provides, blocking, locked};
use ttypool_protocol::ops::{Caller, Origin};
use ttypool_protocol::{RequestId, Result};
use ttypool_runs::{Owner, Runs, WorkInbox};
use ttypool_sessions::Sessions;

/// How often the scheduler looks for what no event announces, such as a merge with git itself.
const REVIEW_INTERVAL: Duration = Duration::from_secs(30);

/// A plan as it was last read, and the stamps that its files had then. The stamps are `None` after
/// a write, so that it is read again.
type KnownEpicFile = (Option<EpicFileStamps>, Arc<EpicFile>);

/// Gives epics to agents, checks their work, and lands it.
pub struct Scheduler {
    pool: Arc<Pool>,
    sessions: Arc<Sessions>,
    runs: Document<Runs>,
    trust: Document<trust::Trust>,
    /// The sessions that have auto-resume.
    auto_resumed: Document<Vec<Owner>>,
    pull_requests: Document<Vec<pull_requests::Followed>>,
    /// This tells that a branch has been pushed, so that its checks are about to begin.
    pushed: Notify,
    work_inbox: Document<WorkInbox>,
    missing_work: Mutex<HashMap<PathBuf, unlanded::MissingWork>>,
    /// This counts the changes to plans and runs.
    revision: watch::Sender<u64>,
    /// This lock is held to claim an epic, and to take in a file.
    state: sync::Mutex<review::ReviewState>,
    /// This lock is held for each step of a move that decides which machine has a session.
    moving: sync::Mutex<()>,
    /// An edit holds this lock until its text is trusted, or a run would refuse that text.
    editing: sync::RwLock<()>,
    wake: Arc<Notify>,
    epic_files: Mutex<HashMap<PathBuf, KnownEpicFile>>,
    board: Mutex<CardReader>,
    /// For each project, the environment of the last caller who started work in it. It holds keys,
    /// so it is not stored.
    origins: Mutex<HashMap<PathBuf, Origin>>,
}

impl Scheduler {
    /// Reads the stored runs. None goes on until [`Self::run`].
    pub async fn open(pool: &Arc<Pool>, sessions: &Arc<Sessions>) -> Result<Arc<Self>> {
        let registry = pool.registry();
        Ok(Arc::new(Self {
            pool: Arc::clone(pool),
            sessions: Arc::clone(sessions),
            runs: Document::open(registry, "epic runs").await?,
            trust: Document::open(registry, "project trust").await?,
            auto_resumed: Document::open(registry, "auto-resume").await?,
            pull_requests: Document::open(registry, "pull requests").await?,
            pushed: Notify::new(),
            work_inbox: Document::open(registry, "work inbox").await?,
            missing_work: Mutex::default(),
            revision: watch::Sender::new(0),
            state: sync::Mutex::default(),
            wake: Arc::default(),
            epic_files: Mutex::default(),
            board: Mutex::default(),
            origins: Mutex::default(),
            moving: sync::Mutex::default(),
            editing: sync::RwLock::default(),
        }))
    }

    /// Keeps the epics going and follows the pull requests, for as long as it is awaited.
    pub async fn run(self: &Arc<Self>) {
        tokio::join!(review::keep_reviewing(self), self.keep_following());
    }

    /// Tells of each change to a plan, a run or a pull request.
    pub fn watch_plans(&self) -> watch::Receiver<u64> {
        self.revision.subscribe()
    }

    /// Wakes the scheduler, because something has changed that may let an epic go on.
    pub(crate) fn note_change(&self) {
        self.revision.send_modify(|revision| *revision += 1);
        self.wake.notify_one();
    }

    pub(crate) fn remember_origin(&self, project: &Project, origin: Option<Origin>) {
        locked(&self.origins).extend(origin.map(|origin| (project.root.clone(), origin)));
    }
}

/// Returns the caller under whose name the scheduler prompts and opens terminals.
fn scheduler_as_caller() -> Caller {
    Caller { name: "epics".to_owned(), is_person: false }
}

async fn origin_or_login(origin: Option<Origin>) -> Result<Origin> {
    let login = || Ok(Origin { context: ttypool_os::login::context()?, ..Origin::default() });
    blocking(move || origin.map_or_else(login, Ok)).await
}

impl Scheduler {
    /// The epics with their progress. They are read again only if a file has changed.
    pub(crate) async fn epic_file(self: &Arc<Self>, project: &Project) -> Result<Arc<EpicFile>> {
        let _no_edit = self.editing.read().await;
        let scheduler = Arc::clone(self);
        let project = project.clone();
        blocking(move || {
            let mut epic_files = locked(&scheduler.epic_files);
            let stamp = Some(epics::stamps(&project));
            let earlier = epic_files.get(&project.root);
            if let Some((_, epic_file)) = earlier.filter(|(old, _)| *old == stamp) {
                return Ok(Arc::clone(epic_file));
            }
            let epic_file =
                Arc::new(EpicFile::read(&project, earlier.map(|(_, epic_file)| &**epic_file))?);
            epic_files.insert(project.root, (stamp, Arc::clone(&epic_file)));
            Ok(epic_file)
        })
        .await
    }

    pub(crate) async fn change_epic_file<T: Send + 'static>(
        self: &Arc<Self>,
        project: &Project,
        change: impl FnOnce(&mut EpicFile) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let scheduler = Arc::clone(self);
        let project = project.clone();
        blocking(move || {
            let earlier = locked(&scheduler.epic_files)
                .get(&project.root)
                .map(|(_, epic_file)| Arc::clone(epic_file));
            let result = EpicFile::update(&project, earlier.as_deref(), change)?;
            // Two quick writes may leave the same stamp.
            locked(&scheduler.epic_files)
                .entry(project.root)
                .and_modify(|(stamp, _)| *stamp = None);
            scheduler.note_change();
            Ok(result)
        })
        .await
    }

    /// Returns the environment for a project's agents and checks: `own`, or else the one that is
    /// remembered, or else a login shell's.
    pub(crate) async fn origin_for(
        &self,
        project: &Project,
        own: Option<Origin>,
    ) -> Result<Origin> {
        let known = own.or_else(|| locked(&self.origins).get(&project.root).cloned());
        origin_or_login(known).await
    }

    /// Makes a request as a client would. An earlier daemon may have made it, with that `request_id`.
    pub(crate) async fn ask<Op: Perform<F, Item = ()>, F: Feature>(
        self: &Arc<Self>,
        caller: &Caller,
        request_id: RequestId,
        request: Op,
    ) -> Result<Op::Reply>
    where
        Self: Provides<F>,
    {
        let feature = Arc::clone(self.feature());
        let call = Call::without_client(Arc::clone(&self.pool), caller.clone(), request_id);
        let work = async move { request.perform(&feature, call).await };
        // The requests that are made here make others, and their futures would nest without end.
        let work: ttypool_pool::Boxed<'static, _> = Box::pin(work);
        if Op::ENDS_WITH_CLIENT { work.await } else { ttypool_pool::uninterrupted(work).await }
    }
}

impl Provides<Pool> for Scheduler {
    fn feature(self: &Arc<Self>) -> &Arc<Pool> {
        &self.pool
    }
}

impl Provides<Sessions> for Scheduler {
    fn feature(self: &Arc<Self>) -> &Arc<Sessions> {
        &self.sessions
    }
}

impl Provides<Scheduler> for Scheduler {
    fn feature(self: &Arc<Self>) -> &Arc<Scheduler> {
        self
    }
}
