//! The session in one terminal, and the inputs that it is given.

use std::sync::{Arc, OnceLock, Weak};

use tokio::sync::Mutex;
use ttypool_delivery::{Ending, Input, Selector};
use ttypool_pool::{Pool, Terminal, TerminalEdit};
use ttypool_protocol::keeper::Snapshot;

use crate::TurnObserver;

/// The session in one terminal. [`Sessions::handle`](crate::Sessions::handle) makes it.
#[derive(Clone)]
pub struct SessionHandle {
    /// The pool that the terminal is in.
    pub pool: Arc<Pool>,
    /// The terminal whose program is driven.
    pub terminal: Arc<Terminal>,
    pub(crate) locks: Arc<TypingLocks>,
    pub(crate) observer: Arc<OnceLock<Weak<dyn TurnObserver>>>,
}

/// All handles of one terminal share these.
#[derive(Default)]
pub struct TypingLocks {
    /// The task that types prompts holds this.
    pub prompts: Mutex<()>,
    /// A request that types an answer holds this.
    pub answer: Mutex<()>,
}

impl SessionHandle {
    /// Records something that has happened in the terminal, even if the caller stops waiting.
    pub async fn record_fact(&self, change: impl FnOnce(&mut TerminalEdit<'_>) + Send + 'static) {
        self.pool.record_fact(&self.terminal, change).await;
    }

    pub(crate) fn observer(&self) -> Option<Arc<dyn TurnObserver>> {
        self.observer.get()?.upgrade()
    }

    pub(crate) async fn apply(&self, input: Input<'static>) {
        self.record_fact(|edit| edit.apply(input)).await;
    }

    /// Shows the session a screen, unless the terminal is restarted meanwhile.
    pub(crate) async fn show(&self, snapshot: &Snapshot) {
        let snapshot = snapshot.clone();
        let program = self.terminal.read(|record| record.pid);
        self.record_fact(move |edit| {
            if edit.record().pid == program {
                edit.apply(Input::Screen(&snapshot));
            }
        })
        .await;
    }

    /// Ends the prompts that `which` selects, unless they have been typed.
    pub async fn withdraw(&self, which: Selector, ending: Ending) {
        self.apply(Input::Withdraw(which, ending)).await;
    }

    pub(crate) fn needs_reader(&self) -> bool {
        self.terminal.read(|record| record.session.needs_reader())
    }
}
