//! The workbench: every terminal of a pool in one window.
//!
//! It is a client of the daemon, and gets screens straight from the keepers. It stores nothing
//! itself, so killing it loses nothing.
//!
//! Each module imports only from its own line and the lines below it:
//!
//! | Modules | Job |
//! |---|---|
//! | `event_loop`, `subscriptions` | Wait for keys, frames and the daemon. |
//! | `input`, `mouse`, `actions` | Turn keys and clicks into commands, and carry them out. |
//! | `overlays` | The inbox, the picker, forms and all else that opens over the panes. |
//! | `draw`, `screens`, `alerts`, `clipboard` | Draw the window, follow the screens, and reach the person. |
//! | `state` | The `Workbench` that all of the above work on, and the `Overlay` trait. |
//! | the rest | Parts that know nothing of the `Workbench`. |

#![warn(missing_docs)]

mod actions;
mod alerts;
mod calls;
mod canvas;
mod clipboard;
mod commands;
mod draw;
mod event_loop;
mod images;
mod input;
pub mod keyboard;
mod mouse;
mod overlays;
mod painter;
mod pool;
mod project;
pub mod project_layout;
mod screens;
pub mod settings;
mod state;
mod styles;
mod subscriptions;
mod window;

pub use crate::event_loop::run;
