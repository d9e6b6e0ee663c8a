//! What has become of each action that a page has sent.
//!
//! A request can lie in a stalled link and arrive long after the person has given up on it. So each
//! try says when it expires, and the page can stop an action and learn whether it had already run.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::watch;
use ttypool_client::Attempt;

use crate::locked;

const MAX_REMEMBERED: usize = 10_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(tag = "fate", rename_all = "snake_case")]
pub enum ActionState {
    #[default]
    NotRun,
    Running,
    Done(Done),
    Refused {
        message: String,
    },
    /// It was passed on, and no answer came.
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Done {
    /// What the person should know, if anything.
    pub remark: Option<String>,
    /// The lasting target of the terminal that the action has opened.
    pub opened: Option<String>,
}

impl Done {
    pub fn with_remark(remark: &str) -> Self {
        Self::with_remarks([remark.to_owned()])
    }

    pub fn with_remarks(remarks: impl IntoIterator<Item = String>) -> Self {
        let remark = Vec::from_iter(remarks).join("; ");
        Self { remark: Some(remark).filter(|own| !own.is_empty()), opened: None }
    }
}

#[derive(Default)]
struct Progress {
    state: ActionState,
    is_stopped: bool,
}

/// One action, through all of its tries.
#[derive(Default)]
pub struct TrackedAction(watch::Sender<Progress>);

impl TrackedAction {
    /// Returns the action's state, once no try is running.
    pub async fn settled(&self) -> ActionState {
        let mut progress = self.0.subscribe();
        let settled = progress.wait_for(|progress| progress.state != ActionState::Running).await;
        settled.map_or(ActionState::Unknown, |progress| progress.state.clone())
    }

    pub fn state(&self) -> ActionState {
        self.0.borrow().state.clone()
    }

    /// Returns `None` if no try may run now. Otherwise [`Self::finish`] must follow.
    pub fn begin(&self) -> Option<Attempt> {
        let mut attempt = None;
        self.0.send_if_modified(|progress| {
            attempt = match progress.state {
                _ if progress.is_stopped => return false,
                ActionState::NotRun => Some(Attempt::First),
                ActionState::Unknown => Some(Attempt::Retry),
                _ => return false,
            };
            progress.state = ActionState::Running;
            true
        });
        attempt
    }

    pub fn finish(&self, state: ActionState) {
        self.0.send_modify(|progress| progress.state = state);
    }

    /// No try begins after this.
    pub fn stop(&self) {
        self.0.send_modify(|progress| progress.is_stopped = true);
    }
}

pub struct ActionLog(Mutex<RecentActions>);

struct RecentActions {
    by_id: HashMap<String, Arc<TrackedAction>>,
    /// The ids, oldest first, each with when it was first seen.
    arrivals: VecDeque<(String, Timestamp)>,
    /// An action from before this time may have been forgotten, or have gone to an earlier daemon.
    complete_since: Timestamp,
}

impl ActionLog {
    pub fn new() -> Self {
        let complete_since = ttypool_protocol::now();
        Self(Mutex::new(RecentActions {
            by_id: HashMap::new(),
            arrivals: VecDeque::new(),
            complete_since,
        }))
    }

    /// Returns the record of the action with this id. `first_tried_at` is when the page first sent
    /// it, if the page says.
    pub fn find_or_add(&self, id: &str, first_tried_at: Option<Timestamp>) -> Arc<TrackedAction> {
        let mut memory = locked(&self.0);
        if let Some(tracked) = memory.by_id.get(id) {
            return Arc::clone(tracked);
        }
        let tracked = Arc::new(TrackedAction::default());
        if first_tried_at.is_some_and(|at| at < memory.complete_since) {
            tracked.finish(ActionState::Unknown);
        }
        memory.by_id.insert(id.to_owned(), Arc::clone(&tracked));
        memory.arrivals.push_back((id.to_owned(), ttypool_protocol::now()));
        if memory.arrivals.len() > MAX_REMEMBERED
            && let Some((oldest, arrived_at)) = memory.arrivals.pop_front()
        {
            memory.by_id.remove(&oldest);
            memory.complete_since = arrived_at;
        }
        tracked
    }
}
