//! The daemon: the registry of a pool's terminals, its events and its waits. It holds no PTY and
//! may die at any moment; the next one learns the rest from the keepers' journals.

mod agent_watch;
mod cursor;
mod document;
mod echo;
mod environment;
mod hold;
mod inbox;
mod keeper;
mod labels;
mod launch;
mod logging;
mod markers;
mod notify;
mod open_files;
mod ops;
mod output;
mod person;
mod planning;
mod record;
mod registry;
mod remote;
mod repository;
mod request;
mod retention;
mod seen_lines;
mod server;
mod session;
mod startup;
mod store;
mod watch;

use jiff::Timestamp;
use tokio::sync::Notify;
use ttypool_config::{Config, Places};
use ttypool_protocol::layout::Layout;
use ttypool_protocol::{Error, Result};

pub use crate::launch::SPAWNER_ARGUMENT;
pub use crate::startup::{run_detached, run_in_foreground};
pub use crate::store::repair;

struct Pool {
    places: Places,
    registry: registry::Registry,
    layout: document::Document<Layout>,
    endpoints: remote::Endpoints,
    devices: document::Document<ops::devices::Devices>,
    planner: planning::Planner,
    retention: retention::Retention,
    teams: ops::team::Teams,
    agents: ttypool_status::Agents,
    spawner: launch::Spawner,
    notifications: notify::Notifications,
    started_at: Timestamp,
    stop: Notify,
}

impl Pool {
    /// Read at each use, so that an edit needs no restart.
    async fn config(&self) -> Result<Config> {
        let path = self.places.config.clone();
        blocking(move || ttypool_config::load(&path)).await
    }
}

/// Writes a line to the daemon's log, with the terminal and the prompt that the task is working for.
fn log(message: impl std::fmt::Display) {
    tracing::info!("{message}");
}

/// Runs work that may block away from the runtime's thread.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::failed("finish a task", error))?
}

/// Runs `work` to its end even if the caller is dropped, as it is when its client goes.
async fn uninterrupted<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work).await.map_err(|error| Error::failed("finish a task", error))?
}
