//! Operations that wait for something to happen. Both carry on across a restart of the daemon.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::terminal::State;
use crate::{EndpointId, TerminalUid};

/// Waits until terminals reach a state, or print a line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wait {
    /// Terminals' ids or names, as results gave them.
    pub targets: Vec<String>,
    /// What is waited for in each of them.
    pub until: Until,
    /// Return when the first is done.
    pub any: bool,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
}

/// What a [`Wait`] waits for.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    /// The terminal is in this state. One that is lost also ends a wait for its exit.
    State(State),
    /// The terminal has printed a line that matches.
    Match {
        /// The regular expression to look for.
        pattern: String,
        /// Only lines after this cursor count.
        since: Option<String>,
    },
}

/// How a wait for terminals has ended.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Waited {
    /// The terminal that decides the result: on a time-out the first that is not done, with
    /// `any` the first that is, and otherwise the first that failed, if one did.
    #[serde(flatten)]
    pub decisive: WaitResult,
    /// The time-out passed first, and the programs go on.
    pub timed_out: bool,
    /// There is one for each terminal.
    pub items: Vec<WaitResult>,
}

/// One terminal at the end of a wait.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WaitResult {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// Whether its program still runs.
    pub state: State,
    /// The program's exit code, once it has exited.
    pub exit_code: Option<i32>,
    /// The signal that ended the program, if one did.
    pub signal: Option<i32>,
    /// The line that matched.
    pub line: Option<String>,
    /// What was waited for has happened.
    pub done: bool,
}

/// Streams the changes in the pool, or in one terminal.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Events {
    /// Give only this terminal's events.
    pub target: Option<String>,
    /// Names of event types, or of the states that an event enters. Empty for all.
    #[serde(default)]
    pub types: Vec<String>,
    /// Start after the event with this number. Without it, only new events come.
    pub since: Option<u64>,
    /// End after this many.
    pub count: Option<u64>,
    /// Stop waiting after this long. What was started goes on.
    pub timeout_ms: Option<u64>,
    /// With no target, the machine whose events are wanted, in place of the local one.
    pub endpoint: Option<EndpointId>,
    /// The internal id behind `target`, once known: it outlasts a rename or a removal.
    #[schemars(skip)]
    pub pinned: Option<TerminalUid>,
}

/// What [`Events`] streams.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventsItem {
    /// Comes first, so that a client can resume before it has had any event.
    Subscribed {
        /// The events that follow have higher numbers than this.
        since: u64,
        /// The uid of the terminal that the request names.
        pinned: Option<TerminalUid>,
    },
    /// A terminal has changed.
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
