//! Everything that opens over the panes and takes the keys. Each implements [`Overlay`].

pub mod board;
pub mod choose;
pub mod confirm;
pub mod copy;
mod directories;
mod feedback;
mod field;
mod form;
pub mod forms;
pub mod help;
pub mod hints;
pub mod inbox;
mod list;
pub mod new_terminal;
pub mod numbers;
pub mod palette;
pub mod picker;
pub mod queue;
mod reader;
pub mod reports;
pub mod review;
pub mod search;
pub mod sidebar;
mod tags;
pub mod workspaces;

use crate::state::{Event, Next, Overlay, Pointer};
