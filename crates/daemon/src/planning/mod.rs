//! Having agents carry out epics. The project's files say what is wanted, and a stored [`Run`] says
//! how far the pool has got. `docs/architecture.md` gives the life of an epic.

mod admission;
pub mod board;
mod completion;
mod driver;
mod intake;
pub mod job;
pub mod landing;
pub mod owner;
mod pause;
pub mod review;
pub mod run;
mod terms;
pub mod trees;
pub mod trust;
mod turn;
mod verdict;
mod watcher;
mod wording;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::sync::{self, Notify, watch};
use ttypool_plan::Project;
use ttypool_plan::board::Board;
use ttypool_plan::epics::{self, Book, Stamps};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{Caller, Origin};

use self::owner::Owner;
use self::run::Run;
use crate::document::Document;
use crate::ops::{Call, Perform};
use crate::registry::{Registry, locked};
use crate::{Pool, blocking};

/// With its files' stamps, for as long as those vouch for it.
type KnownBook = (Option<Stamps>, Arc<Book>);

pub struct Planner {
    pub runs: Document<Vec<Run>>,
    pub trust: Document<trust::Trust>,
    /// The sessions that have auto-resume.
    pub enlisted: Document<Vec<Owner>>,
    /// Counts the changes to plans and runs.
    pub revision: watch::Sender<u64>,
    /// Held to claim an epic, and to take in a file.
    desk: sync::Mutex<review::Desk>,
    wake: Arc<Notify>,
    books: Mutex<HashMap<PathBuf, KnownBook>>,
    board: Mutex<Board>,
    /// For each project, that of the last caller who set work going. It holds keys, so it is not stored.
    origins: Mutex<HashMap<PathBuf, Origin>>,
}

impl Planner {
    pub async fn open(registry: &Registry) -> Result<Self> {
        Ok(Self {
            runs: Document::open(registry, "epic runs").await?,
            trust: Document::open(registry, "project trust").await?,
            enlisted: Document::open(registry, "auto-resume").await?,
            revision: watch::Sender::new(0),
            desk: sync::Mutex::default(),
            wake: Arc::default(),
            books: Mutex::default(),
            board: Mutex::default(),
            origins: Mutex::default(),
        })
    }

    /// Something has changed that may let an epic go on.
    pub fn stir(&self) {
        self.revision.send_modify(|revision| *revision += 1);
        self.wake.notify_one();
    }

    pub fn remember_origin(&self, project: &Project, origin: Option<Origin>) {
        locked(&self.origins).extend(origin.map(|origin| (project.root.clone(), origin)));
    }
}

/// Who prompts and opens terminals for an epic.
pub fn scheduler() -> Caller {
    Caller { name: "epics".to_owned(), is_person: false }
}

pub async fn or_login(origin: Option<Origin>) -> Result<Origin> {
    let login = || Ok(Origin { context: ttypool_os::login::context()?, ..Origin::default() });
    blocking(move || origin.map_or_else(login, Ok)).await
}

impl Pool {
    /// The epics with their progress. They are read again only if a file has changed.
    pub async fn book(self: &Arc<Self>, project: &Project) -> Result<Arc<Book>> {
        let (pool, project) = (Arc::clone(self), project.clone());
        blocking(move || {
            let (mut books, stamp) = (locked(&pool.planner.books), Some(epics::stamps(&project)));
            let earlier = books.get(&project.root);
            if let Some((_, book)) = earlier.filter(|(old, _)| *old == stamp) {
                return Ok(Arc::clone(book));
            }
            let book = Arc::new(Book::read(&project, earlier.map(|(_, book)| &**book))?);
            books.insert(project.root, (stamp, Arc::clone(&book)));
            Ok(book)
        })
        .await
    }

    pub async fn change_book<T: Send + 'static>(
        self: &Arc<Self>,
        project: &Project,
        change: impl FnOnce(&mut Book) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let (pool, project) = (Arc::clone(self), project.clone());
        blocking(move || {
            let earlier =
                locked(&pool.planner.books).get(&project.root).map(|(_, book)| Arc::clone(book));
            let result = Book::update(&project, earlier.as_deref(), change)?;
            // Two quick writes may leave the same stamp.
            locked(&pool.planner.books).entry(project.root).and_modify(|(stamp, _)| *stamp = None);
            pool.planner.stir();
            Ok(result)
        })
        .await
    }

    /// What the project's agents and checks are started with, if `own` is none.
    pub async fn origin_for(&self, project: &Project, own: Option<Origin>) -> Result<Origin> {
        let known = own.or_else(|| locked(&self.planner.origins).get(&project.root).cloned());
        or_login(known).await
    }

    /// Makes a request as a client would. An earlier daemon may have made it, with that `request_id`.
    pub async fn ask<Op: Perform<Item = ()>>(
        self: &Arc<Self>,
        caller: &Caller,
        request_id: String,
        request: Op,
    ) -> Result<Op::Reply> {
        let work =
            request.perform(Call::without_client(Arc::clone(self), caller.clone(), request_id));
        // The requests that are made here make others, and their futures would nest without end.
        let work: std::pin::Pin<Box<dyn Future<Output = _> + Send>> = Box::pin(work);
        if Op::ENDS_WITH_CLIENT { work.await } else { crate::uninterrupted(work).await }
    }
}
