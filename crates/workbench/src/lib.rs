//! The workbench: every terminal of a pool in one window. It is a client of the daemon and a viewer
//! of the keepers, and holds nothing that would be missed if it were killed.

mod actions;
mod attention;
mod bench;
mod calls;
mod commands;
mod draw;
mod event_loop;
mod feeds;
mod input;
pub mod keyboard;
mod mouse;
mod overlays;
mod pool;
pub mod settings;
mod surface;
mod window;

pub use crate::event_loop::run;
