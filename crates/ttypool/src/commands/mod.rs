//! One module for each command: its arguments, its help, and how its result is shown.

pub mod agent;
pub mod completions;
pub mod config;
pub mod daemon;
pub mod digest;
pub mod doctor;
pub mod endpoint;
mod endpoint_install;
pub mod history;
pub mod hooks;
pub mod inbox;
mod install;
pub mod ipc;
pub mod man;
pub mod mcp;
pub mod pair;
pub mod pane;
pub mod planning;
pub mod policy;
pub mod restore;
pub mod review;
pub mod session;
pub mod setup;
pub mod skill;
pub mod terminal;
pub mod usage;
pub mod workbench;
