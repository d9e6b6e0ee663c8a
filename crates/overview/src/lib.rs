//! What the inbox and the workbench show: the answers that draw on several features at once.

mod gist;
mod inbox;
mod layout;
mod repository;
mod scroll;
mod search;
mod watch;

use std::sync::Arc;

use ttypool_remote::Endpoints;
use ttypool_scheduler::Scheduler;
use ttypool_sessions::Sessions;

/// The features that the views are made from. It has no state of its own.
pub struct Views {
    /// They know what was said in each terminal.
    pub sessions: Arc<Sessions>,
    /// It knows of the epics that are stuck.
    pub scheduler: Arc<Scheduler>,
    /// They know the terminals of other machines.
    pub endpoints: Arc<Endpoints>,
}
