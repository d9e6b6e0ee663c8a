//! What a decision needs to know of the world around a session.

use std::time::Duration;

use jiff::Timestamp;
use ttypool_protocol::{Code, Error, TerminalUid};
use ttypool_status::Agents;

/// The terminal that a session lives in, and the time of the step that is being taken.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The definitions of all agents.
    pub agents: &'a Agents,
    /// The terminal's id that is never used again.
    pub uid: &'a TerminalUid,
    /// The terminal's name in messages.
    pub target: &'a str,
    /// The command that the terminal was started with.
    pub command: &'a [String],
    /// The directory that it was started in.
    pub cwd: &'a str,
    /// The process of that command.
    pub pid: Option<u32>,
    /// Whether that process has not ended yet.
    pub is_running: bool,
    /// When the rate limit that has stopped its agent ends, if the agent has said so.
    pub ready_at: Option<Timestamp>,
    /// The time of day. It is comparable with the journal's times, and may jump.
    pub now: Timestamp,
    /// The time since the daemon started, which never jumps.
    pub uptime: Duration,
}

impl Context<'_> {
    /// How long ago `at` was. A time in the future is from before the clock was set back, and
    /// counts as past so that nothing waits for it.
    pub fn age(&self, at: Timestamp) -> Duration {
        self.now.duration_since(at).unsigned_abs()
    }

    /// An error that says of this terminal that it `is_so`.
    pub(crate) fn conflict(&self, is_so: &str) -> Error {
        Error::new(Code::Conflict, format!("{} {is_so}", self.target))
    }
}
