//! What the agent, shell or other program in a terminal is doing. Each source of evidence is read into a report, and
//! one state machine, the [`Tracker`], weighs them. There is no I/O and no clock here.

pub mod adapter;
pub mod agent_event;
mod claim;
pub mod definition;
mod form;
pub mod launch_event;
mod menu;
mod osc7501;
mod payload;
pub mod program;
pub mod rate_limit;
pub mod recording;
mod report;
pub mod request;
pub mod shell;
mod sighting;
pub mod speech;
mod tracker;

pub use definition::{Agents, Definition, FormKeys, Install, Rule};
pub use sighting::{Selection, Sighting};
pub use tracker::{
    Conversation, Observation, PAUSE_IN_A_TURN, ProgramQuestion, Tracker, Turn, TurnEnd, TurnEvent,
    Update,
};
