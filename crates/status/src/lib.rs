//! What the agent in a terminal is doing. Each source of evidence is read into a [`Report`], and
//! one state machine, the [`Tracker`], weighs them. There is no I/O and no clock here.

pub mod agent_event;
mod osc7501;
mod report;
mod tracker;

pub use tracker::Tracker;
