//! Driving the program in a terminal: prompts as transactions, answers, and the conversation.
//! `docs/architecture.md` gives the life of a prompt.

pub mod answer;
pub mod conversation;
pub mod courier;
mod handle;
pub mod keyboard;
pub mod ledger;
mod mentions;
mod plain;
mod program;
mod queue;
mod reply;
pub mod report;
mod requests;
pub mod scene;
pub mod transcript;
pub mod typing;

use std::time::Duration;

use jiff::Timestamp;

pub use self::handle::Handle;

/// A time in the future is from before the clock was set back, and must not be waited for.
pub fn age(at: Timestamp) -> Duration {
    ttypool_protocol::now().duration_since(at).unsigned_abs()
}
