//! What ttypool's processes say to each other: operations on the daemon, requests to a keeper,
//! and the records and errors that both carry. Every message is one line of JSON.

#![warn(missing_docs)]

pub mod agent;
mod bytes;
pub mod diff;
pub mod digest;
pub mod endpoint;
mod error;
pub mod event;
pub mod form;
pub mod gap;
mod ids;
pub mod journal;
pub mod keeper;
pub mod launch;
pub mod layout;
pub mod ops;
pub mod patch;
pub mod plan;
pub mod policy;
pub mod pull_request;
pub mod review;
pub mod screen;
pub mod session;
pub mod shell;
pub mod terminal;
pub mod text;
pub mod usage;
pub mod wire;

pub use bytes::Bytes;
pub use error::{Code, Error, Result};
pub use ids::{EndpointId, EpicId, PromptId, QuestionId, RequestId, RunId, TerminalUid};

/// The version of the product, as the daemon and keepers report it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The current time to the millisecond, which is all that any record keeps.
pub fn now() -> jiff::Timestamp {
    let now = jiff::Timestamp::now();
    jiff::Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

/// Sixteen hex digits that nobody can guess.
pub fn random_id() -> Result<String> {
    let value = getrandom::u64().map_err(|cause| {
        Error::new(Code::Failed, format!("the system gave no random bytes: {cause}"))
    })?;
    Ok(format!("{value:016x}"))
}

/// Writes a line to the daemon's log. A full disk must not end the daemon, so a failure is ignored.
pub fn log(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("{} {message}\n", now()).as_bytes());
}
