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
pub enum Fate {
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
    fate: Fate,
    is_stopped: bool,
}

/// One action, through all of its tries.
#[derive(Default)]
pub struct Order(watch::Sender<Progress>);

impl Order {
    /// Its fate, once no try is running.
    pub async fn settled(&self) -> Fate {
        let mut progress = self.0.subscribe();
        let settled = progress.wait_for(|progress| progress.fate != Fate::Running).await;
        settled.map_or(Fate::Unknown, |progress| progress.fate.clone())
    }

    /// Returns whether a try may run now. If so, [`Self::finish`] must follow.
    pub fn begin(&self) -> bool {
        self.0.send_if_modified(|progress| {
            let is_taken = matches!(progress.fate, Fate::Running | Fate::Done { .. });
            let may_run = !progress.is_stopped && !is_taken;
            if may_run {
                progress.fate = Fate::Running;
            }
            may_run
        })
    }

    pub fn finish(&self, fate: Fate) {
        self.0.send_modify(|progress| progress.fate = fate);
    }

    /// No try begins after this.
    pub fn stop(&self) {
        self.0.send_modify(|progress| progress.is_stopped = true);
    }
}

pub struct Orders(Mutex<Memory>);

struct Memory {
    by_id: HashMap<String, Arc<Order>>,
    /// The ids, oldest first, each with when it was first seen.
    arrivals: VecDeque<(String, Timestamp)>,
    /// An order from before this may have been forgotten, or have gone to an earlier daemon.
    complete_since: Timestamp,
}

impl Orders {
    pub fn new() -> Self {
        let complete_since = ttypool_protocol::now();
        Self(Mutex::new(Memory {
            by_id: HashMap::new(),
            arrivals: VecDeque::new(),
            complete_since,
        }))
    }

    /// `first_tried_at` is when the page first sent it, if the page says.
    pub fn find_or_add(&self, id: &str, first_tried_at: Option<Timestamp>) -> Arc<Order> {
        let mut memory = locked(&self.0);
        if let Some(order) = memory.by_id.get(id) {
            return Arc::clone(order);
        }
        let order = Arc::new(Order::default());
        if first_tried_at.is_some_and(|at| at < memory.complete_since) {
            order.finish(Fate::Unknown);
        }
        memory.by_id.insert(id.to_owned(), Arc::clone(&order));
        memory.arrivals.push_back((id.to_owned(), ttypool_protocol::now()));
        if memory.arrivals.len() > MAX_REMEMBERED
            && let Some((oldest, arrived_at)) = memory.arrivals.pop_front()
        {
            memory.by_id.remove(&oldest);
            memory.complete_since = arrived_at;
        }
        order
    }
}
