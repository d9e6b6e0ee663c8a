//! The terminals of a pool: their records, journals, events and waits, and the store that keeps
//! them. The pool holds no PTY, so its daemon may die at any moment. The next one learns the rest
//! from the keepers' journals.
//!
//! A feature reads terminals through [`Pool::registry`], and changes one through [`Pool::edit`] or
//! an operation. It keeps its own state in a [`Document`], and hears of changes as [`PoolEvent`]s.

#![warn(missing_docs)]

mod alerts;
mod call;
pub mod cursor;
mod document;
mod echo;
pub mod environment;
mod event_commands;
pub mod hold;
mod inbox;
mod journal;
pub mod keeper;
mod labels;
mod launch;
mod layout;
pub mod log_file;
mod markers;
mod notify;
pub mod open_files;
mod ops;
pub mod output;
mod person;
mod record;
mod registry;
mod reminders;
mod retention;
mod seen;
mod seen_lines;
mod shell;
mod store;
mod tasks;
mod terminal_edit;

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio::sync::{Notify, mpsc, watch};
use ttypool_config::{Config, Places};
use ttypool_protocol::layout::Layout;
use ttypool_protocol::ops::Tile;
use ttypool_protocol::{Error, Result, TerminalUid};
use ttypool_status::Agents;

pub use crate::call::{Call, Feature, Perform, Provides};
pub use crate::document::Document;
pub use crate::labels::Names;
pub use crate::launch::{SPAWNER_ARGUMENT, wrapped};
pub use crate::ops::end::kill_all;
pub use crate::ops::wait::conclude_wait;
pub use crate::record::{FAILED_TO_WAKE, LastWrite, Record, Trouble, held_error};
pub use crate::registry::{Registry, Selected, Terminal, label_of};
pub use crate::seen::require_item;
pub use crate::store::repair;
pub use crate::tasks::{Boxed, blocking, locked, log, uninterrupted};
pub use crate::terminal_edit::TerminalEdit;

/// The terminals of one machine, for one user.
pub struct Pool {
    places: Places,
    agents: Agents,
    registry: Registry,
    layout: Document<Layout>,
    retention: retention::Retention,
    spawner: launch::Spawner,
    notifications: notify::Notifications,
    reminders: reminders::Reminders,
    subscribers: Mutex<Vec<mpsc::UnboundedSender<PoolEvent>>>,
    latest_config: watch::Sender<Arc<Config>>,
    started_at: Timestamp,
    stop: Notify,
}

/// What the pool tells the features that have subscribed.
#[derive(Clone)]
pub enum PoolEvent {
    /// The pool follows a program of this terminal from now on. It has just asked for a keeper, has
    /// found one that an earlier daemon left, or has seen one wake.
    ProgramFollowed(Arc<Terminal>),
    /// The terminal's program is not running. This may be told more than once.
    Ended(Arc<Terminal>),
    /// The terminal with this uid has been deleted, with its history.
    Removed(TerminalUid),
}

impl Pool {
    /// Reads the stored pool. It follows no keeper until [`Self::start`].
    pub async fn open(places: Places) -> Result<Arc<Self>> {
        let registry = Registry::open(places.registry()).await?;
        let (agents, problems) = ttypool_integration::load_agents(&places);
        problems.into_iter().for_each(log);
        Ok(Arc::new(Self {
            layout: Document::open(&registry, "layout").await?.without_syncing(),
            retention: retention::Retention::open(&registry).await?,
            spawner: launch::Spawner::default(),
            notifications: notify::Notifications::default(),
            reminders: reminders::Reminders::default(),
            subscribers: Mutex::default(),
            latest_config: watch::Sender::default(),
            started_at: ttypool_protocol::now(),
            stop: Notify::new(),
            places,
            agents,
            registry,
        }))
    }

    /// Returns once the records say what happened while there was no daemon.
    pub async fn start(self: &Arc<Self>) {
        // It may have closed while there was no daemon. If it has not, it soon says so.
        if let Some(id) = self.layout.read(|layout| layout.window) {
            self.forget_window(id).await;
        }
        // A mistake in it is told to whoever needs a setting.
        let _ = self.config().await;
        tokio::spawn(event_commands::follow(Arc::clone(self), *self.registry.last_seq().borrow()));
        journal::adopt_keepers(self).await;
        for terminal in self.registry.all() {
            notify::notify_if_needed(self, &terminal);
        }
    }

    /// Keeps the store saved and within its bound, until [`Self::stop`] is called.
    pub async fn run(self: &Arc<Self>) {
        tokio::select! {
            () = self.registry.keep_saving() => {}
            () = self.registry.storage.durability.keep_syncing() => {}
            () = retention::keep_within_bound(self) => {}
            () = self.stop.notified() => {}
        }
    }

    /// Makes [`Self::run`] return. The terminals keep running.
    pub fn stop(&self) {
        self.stop.notify_one();
    }

    /// Where the pool's files are.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// The definitions of the agents that it knows.
    pub fn agents(&self) -> &Agents {
        &self.agents
    }

    /// Returns the terminals, to read. [`Self::edit`] changes one.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// The config. It is read at each use, so that an edit needs no restart.
    pub async fn config(&self) -> Result<Config> {
        let path = self.places.config.clone();
        let config = blocking(move || ttypool_config::load(&path)).await?;
        if **self.latest_config.borrow() != config {
            self.latest_config.send_replace(Arc::new(config.clone()));
        }
        Ok(config)
    }

    /// Tells of each use of the config that has found it changed. Nothing watches the file itself.
    pub fn config_changes(&self) -> watch::Receiver<Arc<Config>> {
        self.latest_config.subscribe()
    }

    /// Returns a receiver of every event from now on, in order.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<PoolEvent> {
        let (subscriber, events) = mpsc::unbounded_channel();
        locked(&self.subscribers).push(subscriber);
        events
    }

    fn publish(&self, event: &PoolEvent) {
        locked(&self.subscribers).retain(|subscriber| subscriber.send(event.clone()).is_ok());
    }

    /// Returns once all that has been stored would outlast a power cut.
    pub async fn sync_all(&self) -> Result<()> {
        self.registry.storage.durability.sync_all().await
    }

    /// Returns once every outcome and document that has been stored would outlast a power cut. A
    /// failure is only logged.
    pub async fn sync_urgent(&self) {
        self.registry.storage.durability.sync_urgent().await;
    }

    /// Why there is no terminal `target`, if it was removed to keep the pool within its bound.
    pub fn explain_missing(&self, target: &str) -> Option<Error> {
        self.retention.explain_missing(target)
    }

    /// Tells the person of the notice in a tile that another machine has sent.
    pub fn pass_on_notice(self: &Arc<Self>, tile: Tile) {
        notify::pass_on(self, tile);
    }

    /// Tells the person of an inbox item that is about work, and has no terminal.
    pub fn notify_of_work(self: &Arc<Self>, item: ttypool_protocol::ops::InboxItem) {
        notify::tell_of_work(self, item);
    }
}
