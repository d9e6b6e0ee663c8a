//! tmux's command lines, targets, formats, options and key names, with no I/O. A failure is the
//! line that tmux would print.

pub mod command;
pub mod format;
pub mod keys;
pub mod options;
pub mod script;
pub mod secrets;
pub mod server;

/// The release whose behaviour this follows.
pub const VERSION: &str = "3.3a";

pub type Result<T> = std::result::Result<T, String>;
