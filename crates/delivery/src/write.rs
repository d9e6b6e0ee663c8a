//! The two things that both prompts and answers ask of the daemon: to type, and to wait.

use std::time::Duration;

use ttypool_protocol::Result;
use ttypool_protocol::keeper::{Guard, WriteOutcome};

use crate::context::Context;
use crate::keyboard::WriteKind;

/// Bytes that the keeper types only if its guard still holds.
#[derive(Debug, Clone)]
pub struct GuardedWrite {
    /// Which step this is. It goes into the write's id, and so into the journal.
    pub kind: WriteKind,
    /// The name of the caller for whom it is typed.
    pub author: String,
    /// What to type.
    pub bytes: Vec<u8>,
    /// What the screen and the journal must still say.
    pub guard: Guard,
}

/// A wait that ends as soon as the journal, the status or the queue changes, and no later than its
/// other conditions say.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Wait {
    /// What is being waited for, in words for the daemon's log.
    pub reason: &'static str,
    /// It ends after this long, if that is given.
    pub timeout: Option<Duration>,
    /// It ends when the screen's revision is another than this, if that is given.
    pub screen: Option<u64>,
}

impl Wait {
    pub(crate) fn for_event(reason: &'static str) -> Self {
        Self { reason, timeout: None, screen: None }
    }

    pub(crate) fn up_to(timeout: Duration, reason: &'static str) -> Self {
        Self { reason, timeout: Some(timeout), screen: None }
    }
}

/// Whether the keeper has typed all of a write. It has typed nothing if its guard has failed.
pub fn was_typed(outcome: WriteOutcome, context: &Context<'_>) -> Result<bool> {
    let refuse =
        |is_so| Err(context.conflict(is_so).hint("`ttypool session read` shows what it is doing"));
    match outcome {
        WriteOutcome::Complete => Ok(true),
        WriteOutcome::Stalled => refuse("has stopped reading its input"),
        WriteOutcome::LineTooLong => refuse("reads whole lines, and one is too long for that"),
        WriteOutcome::RowsChanged | WriteOutcome::JournalChanged | WriteOutcome::Ended => Ok(false),
    }
}
