//! What has become of each action that a page has sent.
//!
//! A request can lie in a stalled link and arrive long after the person has given up on it. So each
//! try says when it expires, and the page can stop an action and learn whether it had already run.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::watch;

use crate::locked;

const MAX_REMEMBERED: usize = 10_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(tag = "fate", rename_all = "snake_case")]
pub enum ActionState {
    #[default]
    NotRun,
    Running,
    Done {
        /// What the person should know, if anything.
        remark: Option<&'static str>,
    },
    Refused {
        message: String,
    },
    /// It was passed on, and no answer came.
    Unknown,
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

    /// Returns whether a try may run now. If so, [`Self::finish`] must follow.
    pub fn begin(&self) -> bool {
        self.0.send_if_modified(|progress| {
            let is_taken =
                matches!(progress.state, ActionState::Running | ActionState::Done { .. });
            let may_run = !progress.is_stopped && !is_taken;
            if may_run {
                progress.state = ActionState::Running;
            }
            may_run
        })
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
