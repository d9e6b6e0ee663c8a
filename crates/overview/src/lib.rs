//! What the inbox and the workbench show: the answers that draw on several features at once.

#![warn(missing_docs)]

mod digest;
mod inbox;
mod inbox_text;
mod layout;
mod moving;
mod repository;
mod scroll;
mod search;
mod watch;
mod worktrees;

use std::sync::Arc;

use ttypool_remote::Endpoints;
use ttypool_review::Reviews;
use ttypool_scheduler::Scheduler;
use ttypool_sessions::Sessions;

/// The features that the views are made from. It has no state of its own.
pub struct Views {
    /// The sessions know what was said in each terminal.
    pub sessions: Arc<Sessions>,
    /// The reviews know what each turn has changed.
    pub reviews: Arc<Reviews>,
    /// The scheduler knows which epics are stuck.
    pub scheduler: Arc<Scheduler>,
    /// The endpoints know the terminals of other machines.
    pub endpoints: Arc<Endpoints>,
}
