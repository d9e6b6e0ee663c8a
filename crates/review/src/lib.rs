//! What each turn of a session has changed: its snapshots, its diff and its undo, and the comments
//! that go back to the agent. `docs/review.md` describes it for users.

#![warn(missing_docs)]

mod comments;
mod diff;
mod following;
mod review_file;
mod spoken;
mod turns;
mod undo;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use ttypool_delivery::PromptNumber;
use ttypool_integration::undo_notes::UndoNotes;
use ttypool_plan::git::Git;
use ttypool_plan::turn_snapshots::{Place, Snapshots};
use ttypool_pool::{Pool, PoolEvent, Terminal, blocking, locked, log};
use ttypool_protocol::{Result, TerminalUid};
use ttypool_sessions::{Observing, Sessions, TurnObserver};

use crate::review_file::ReviewFile;

/// A git command that takes longer is ended, and its turn has no snapshot.
const GIT_LIMIT: Duration = Duration::from_secs(30);
/// A prompt or a result waits no longer than this for a snapshot.
const PATIENCE: Duration = Duration::from_millis(500);

/// Follows the turns of every session in a pool.
pub struct Reviews {
    pool: Arc<Pool>,
    sessions: Arc<Sessions>,
    open: Mutex<HashMap<TerminalUid, Arc<Review>>>,
}

/// One session's file, with the locks that keep its changes in order.
struct Review {
    file: Arc<tokio::sync::Mutex<ReviewFile>>,
    /// The request that sends the comments holds this. It cannot hold `file`, which the prompt needs.
    sending: tokio::sync::Mutex<()>,
}

fn snapshots(place: &Place) -> Snapshots {
    Snapshots::new(Git::new(ttypool_os::limits::current_context(), GIT_LIMIT), place.clone())
}

impl Reviews {
    /// Follows the turns in each terminal whose keeper the pool follows from now on.
    pub fn open(pool: &Arc<Pool>, sessions: &Arc<Sessions>) -> Arc<Self> {
        let mut events = pool.subscribe();
        let reviews = Arc::new(Self {
            pool: Arc::clone(pool),
            sessions: Arc::clone(sessions),
            open: Mutex::default(),
        });
        sessions.observe(Arc::<Self>::downgrade(&reviews));
        let own = Arc::clone(&reviews);
        tokio::spawn(async move {
            while let Some(event) = events.recv().await {
                match event {
                    PoolEvent::ProgramFollowed(terminal) => {
                        drop(tokio::spawn(Arc::clone(&own).follow(terminal)))
                    }
                    PoolEvent::Removed(uid) => drop(tokio::spawn(Arc::clone(&own).forget(uid))),
                    PoolEvent::Ended(_) => {}
                }
            }
        });
        reviews
    }

    /// Drops the snapshots of the sessions that were removed just before a daemon died.
    pub fn start(self: &Arc<Self>) {
        let reviews = Arc::clone(self);
        tokio::spawn(async move {
            let directory = reviews.pool.places().reviews();
            let uids = blocking(move || Ok(review_file::uids_in(&directory))).await;
            for uid in uids.unwrap_or_default() {
                if reviews.pool.registry().by_uid(&uid).is_none() {
                    Arc::clone(&reviews).forget(uid).await;
                }
            }
        });
    }

    fn review(&self, uid: &TerminalUid) -> Arc<Review> {
        let new = || {
            let file = ReviewFile::unread(&self.pool.places().reviews(), uid);
            Arc::new(Review { file: Arc::new(file.into()), sending: Default::default() })
        };
        Arc::clone(locked(&self.open).entry(uid.clone()).or_insert_with(new))
    }

    async fn lock(&self, uid: &TerminalUid) -> OwnedMutexGuard<ReviewFile> {
        Arc::clone(&self.review(uid).file).lock_owned().await
    }

    /// Lets `work`, which may block, have a session's file. It ends even if its caller does not wait.
    async fn with_file<T: Send + 'static>(
        &self,
        uid: &TerminalUid,
        work: impl FnOnce(&mut ReviewFile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut file = self.lock(uid).await;
        blocking(move || file.load().and_then(|()| work(&mut file))).await
    }

    async fn forget(self: Arc<Self>, uid: TerminalUid) {
        let notes = UndoNotes::of(self.pool.places(), &uid);
        let forgotten = self.with_file(&uid, move |file| {
            notes.delete();
            let mut seen = HashSet::new();
            let places = file.turns.iter().filter_map(|turn| turn.place.as_ref());
            for place in places.filter(|place| seen.insert(&place.root)) {
                snapshots(place).forget(&file.uid)?;
            }
            file.delete()
        });
        forgotten.await.unwrap_or_else(log);
        locked(&self.open).remove(&uid);
    }
}

/// Starts `work`, and waits for it no longer than [`PATIENCE`].
fn briefly(work: impl Future<Output = Result<()>> + Send + 'static) -> Observing<()> {
    let task = tokio::spawn(async { work.await.unwrap_or_else(log) });
    Box::pin(async { drop(tokio::time::timeout(PATIENCE, task).await) })
}

impl TurnObserver for Reviews {
    fn preface(
        self: Arc<Self>,
        terminal: Arc<Terminal>,
        prompt: PromptNumber,
    ) -> Observing<String> {
        Box::pin(async move {
            self.news_of_undos(&terminal, prompt).await.inspect_err(|e| log(e)).unwrap_or_default()
        })
    }

    fn before_prompt(self: Arc<Self>, terminal: Arc<Terminal>) -> Observing<()> {
        briefly(async move { self.prepare(&terminal, turns::Preparation::ForOurPrompt).await })
    }

    fn before_result(self: Arc<Self>, terminal: Arc<Terminal>) -> Observing<()> {
        let has_ended = terminal
            .read(|record| record.tracker().turn().number > 0 && !record.tracker().turn().is_open);
        if !has_ended {
            return Box::pin(async {});
        }
        briefly(async move { self.catch_up(&terminal, |_| Ok(())).await })
    }
}
