//! Changes in the pool, numbered in the order in which they were committed.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::terminal::{Control, State, Tags};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventType {
    Created,
    /// It exited, was lost, or runs again.
    State,
    /// Its name, tags, size, control or recording changed.
    Metadata,
    /// What its agent is doing changed.
    Status,
    Removed,
    /// Someone asks the person to look at it.
    Focus,
}

impl EventType {
    pub const ALL: [Self; 6] =
        [Self::Created, Self::State, Self::Metadata, Self::Status, Self::Removed, Self::Focus];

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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub seq: u64,
    pub target: String,
    #[serde(rename = "type")]
    pub event_type: EventType,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub timestamp: Timestamp,
    pub data: EventData,
}

/// The terminal just after the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EventData {
    pub state: State,
    pub name: String,
    pub tags: Tags,
    pub cols: u16,
    pub rows: u16,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub recording_error: Option<String>,
    #[serde(default)]
    pub control: Control,
    pub agent: Option<Agent>,
}
