//! This crate reads tmux's command lines, targets, formats, options and key names for the shim. It
//! does no I/O.

#![warn(missing_docs)]

pub mod command;
pub mod format;
pub mod keys;
pub mod options;
pub mod script;
pub mod secrets;
pub mod server;

/// The shim behaves like this release of tmux, and reports it for `tmux -V`.
pub const VERSION: &str = "3.3a";

/// A failure is the line that tmux would print.
pub type Result<T> = std::result::Result<T, String>;
