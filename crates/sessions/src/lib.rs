//! Carrying out what `ttypool_delivery` decides: looking at screens, typing, reading transcripts and
//! storing the effects. `docs/architecture.md` gives the life of a prompt.

#![warn(missing_docs)]

mod agent_watch;
mod answer;
mod approval_log;
mod approvals;
mod handle;
mod look;
mod mentions;
mod observer;
mod ops;
mod output;
mod prompt_log;
mod rate_limit;
mod report;
mod requests;
mod sender;
mod sleep;
mod transcript;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use jiff::Timestamp;
use ttypool_delivery::Input;
use ttypool_pool::{Call, Pool, PoolEvent, Terminal, locked};
use ttypool_protocol::ops::Operation;
use ttypool_protocol::{Result, TerminalUid};

pub use crate::handle::SessionHandle;
use crate::handle::TypingLocks;
pub use crate::observer::{Observing, TurnObserver};
pub use crate::ops::{Belongings, has_usage, move_id};
pub use crate::report::Expected;

/// Drives the agents and other programs in a pool's terminals.
pub struct Sessions {
    pool: Arc<Pool>,
    /// The locks of the terminals that have a handle.
    locks: Mutex<HashMap<TerminalUid, Weak<TypingLocks>>>,
    /// It holds the sessions in turn, and a cycle would keep the registry open as the daemon ends.
    observer: Arc<OnceLock<Weak<dyn TurnObserver>>>,
    usage: Arc<Mutex<ttypool_usage::Reader>>,
}

impl Sessions {
    /// Watches the agent in each terminal whose keeper the pool follows from now on.
    pub fn open(pool: &Arc<Pool>) -> Arc<Self> {
        let sessions = Arc::new(Self {
            pool: Arc::clone(pool),
            locks: Mutex::default(),
            observer: Arc::default(),
            usage: Arc::default(),
        });
        let mut events = pool.subscribe();
        let own = Arc::clone(&sessions);
        tokio::spawn(async move {
            while let Some(event) = events.recv().await {
                if let PoolEvent::ProgramFollowed(terminal) = event {
                    tokio::spawn(agent_watch::watch_agent(own.handle(terminal)));
                }
            }
        });
        sessions
    }

    /// Has `observer` hear of every turn. Only the first call has an effect.
    pub fn observe(&self, observer: Weak<dyn TurnObserver>) {
        let _ = self.observer.set(observer);
    }

    /// Goes on with the prompts that an earlier daemon has left open.
    pub fn start(&self) {
        for terminal in self.pool.registry().all() {
            sender::start(&self.handle(terminal));
        }
    }

    /// Returns the handle with which the session in `terminal` is read and driven.
    pub fn handle(&self, terminal: Arc<Terminal>) -> SessionHandle {
        let mut all = locked(&self.locks);
        let locks = all.get(&terminal.uid).and_then(Weak::upgrade).unwrap_or_else(|| {
            if all.len() == all.capacity() {
                all.retain(|_, locks| locks.strong_count() > 0);
            }
            let locks = Arc::default();
            all.insert(terminal.uid.clone(), Arc::downgrade(&locks));
            locks
        });
        SessionHandle {
            pool: Arc::clone(&self.pool),
            terminal,
            locks,
            observer: Arc::clone(&self.observer),
        }
    }

    /// Finds a terminal that this caller may drive. It counts as a session from now on.
    async fn find<Op: Operation>(&self, call: &Call<Op>, target: &str) -> Result<SessionHandle> {
        let handle = self.handle(call.find(target)?);
        if !handle.terminal.read(|record| record.tracker().is_session) {
            handle.apply(Input::Driven).await;
        }
        Ok(handle)
    }
}

/// How long ago `at` was. A time in the future is from before the clock was set back, and must not be waited for.
pub fn age(at: Timestamp) -> Duration {
    ttypool_protocol::now().duration_since(at).unsigned_abs()
}
