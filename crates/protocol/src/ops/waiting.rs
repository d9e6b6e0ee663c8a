//! Operations that wait for something to happen. Both carry on across a restart of the daemon.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::terminal::State;
use crate::{EndpointId, TerminalUid};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wait {
    pub targets: Vec<String>,
    pub until: Until,
    pub any: bool,
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    State(State),
    Match { pattern: String, since: Option<String> },
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Waited {
    /// The terminal that decides the result: on a time-out the first that is not done, with
    /// `any` the first that is, and otherwise the first that failed, if one did.
    #[serde(flatten)]
    pub decisive: WaitResult,
    pub timed_out: bool,
    pub items: Vec<WaitResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WaitResult {
    pub target: String,
    pub state: State,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// The line that matched.
    pub line: Option<String>,
    /// What was waited for has happened.
    pub done: bool,
}

/// Streams the changes in the pool, or in one terminal.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Events {
    pub target: Option<String>,
    /// Names of event types, or of the states that an event enters. Empty for all.
    #[serde(default)]
    pub types: Vec<String>,
    /// Start after the event with this number. Without it, only new events come.
    pub since: Option<u64>,
    /// End after this many.
    pub count: Option<u64>,
    pub timeout_ms: Option<u64>,
    /// With no target, the machine whose events are wanted, in place of the local one.
    pub endpoint: Option<EndpointId>,
    /// The internal id behind `target`, once known: it outlasts a rename or a removal.
    #[schemars(skip)]
    pub pinned: Option<TerminalUid>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventsItem {
    /// Comes first, so that a client can resume before it has had any event.
    Subscribed {
        since: u64,
        pinned: Option<TerminalUid>,
    },
    Event(Box<Event>),
}

impl Events {
    /// Changes the request so that a second try starts after `item`.
    pub(super) fn continue_after(&mut self, item: &EventsItem) {
        match item {
            EventsItem::Subscribed { since, pinned } => {
                self.since = Some(*since);
                self.pinned.clone_from(pinned);
            }
            EventsItem::Event(event) => {
                self.since = Some(event.seq);
                self.count = self.count.map(|count| count.saturating_sub(1));
            }
        }
    }
}
