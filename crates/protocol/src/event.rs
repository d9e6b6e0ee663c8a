//! Changes in the pool, numbered in the order in which they were committed.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::terminal::{Control, State, Tags};

/// What has changed in a terminal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventType {
    /// Its program has started for the first time.
    Created,
    /// It exited, was lost, or runs again.
    State,
    /// Its name, tags, size, control or recording changed, or it fell asleep.
    Metadata,
    /// What its agent is doing changed.
    Status,
    /// It was deleted, with its history.
    Removed,
    /// Someone asks the person to look at it.
    Focus,
}

impl EventType {
    /// Every type, in the order in which a hint lists them.
    pub const ALL: [Self; 6] =
        [Self::Created, Self::State, Self::Metadata, Self::Status, Self::Removed, Self::Focus];

    /// Returns the type as JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::State => "state",
            Self::Metadata => "metadata",
            Self::Status => "status",
            Self::Removed => "removed",
            Self::Focus => "focus",
        }
    }
}

/// A numbered and stored notice that a terminal has changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Its number among all of the pool's events. Pass it as `since` to go on after it.
    pub seq: u64,
    /// The terminal that has changed.
    pub target: String,
    /// What has changed.
    #[serde(rename = "type")]
    pub event_type: EventType,
    /// When it happened.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub timestamp: Timestamp,
    /// The terminal just after the change.
    pub data: EventData,
}

/// The terminal just after the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EventData {
    /// Whether its program still runs.
    pub state: State,
    /// The terminal's name at that time.
    pub name: String,
    /// The terminal's `key=value` labels.
    pub tags: Tags,
    /// The width in characters.
    pub cols: u16,
    /// The height in lines.
    pub rows: u16,
    /// The program's exit code, once it has exited.
    pub exit_code: Option<i32>,
    /// The signal that ended the program, if one did.
    pub signal: Option<i32>,
    /// Why history is not being written, such as a full disk.
    pub recording_error: Option<String>,
    /// Who may drive it.
    #[serde(default)]
    pub control: Control,
    /// Its agent's processes have been ended to save memory.
    #[serde(default)]
    pub asleep: bool,
    /// The agent in it, if there is one.
    pub agent: Option<Agent>,
}

/// Returns the names by which events can be chosen: each type, and each state that one can enter.
pub fn type_names() -> Vec<&'static str> {
    [&EventType::ALL.map(EventType::name)[..], &State::ALL.map(State::name)].concat()
}

impl Event {
    /// Whether `name`, which is one of [`type_names`], chooses it.
    pub fn has_type(&self, name: &str) -> bool {
        let enters_state = matches!(self.event_type, EventType::Created | EventType::State);
        name == self.event_type.name() || (enters_state && name == self.data.state.name())
    }
}
