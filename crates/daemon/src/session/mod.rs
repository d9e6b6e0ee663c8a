//! Carrying out what `ttypool_delivery` decides: looking at screens, typing, reading transcripts and
//! storing the effects. `docs/architecture.md` gives the life of a prompt.

mod answer;
mod handle;
mod look;
mod mentions;
mod output;
mod prompt_log;
mod report;
mod requests;
pub mod sender;
pub mod transcript;

use std::time::Duration;

use jiff::Timestamp;

pub use self::handle::Handle;

/// A time in the future is from before the clock was set back, and must not be waited for.
pub fn age(at: Timestamp) -> Duration {
    ttypool_protocol::now().duration_since(at).unsigned_abs()
}
