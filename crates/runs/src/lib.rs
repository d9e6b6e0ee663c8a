//! Every decision about an epic's run. There is no I/O and no clock here: the runs and an input go
//! in, and the runs and effects come out.
//!
//! The scheduler stores [`Runs`], which alone can change a [`Run`]. For each active run it does
//! what the run's [`Stage`] says, and reports the result as an [`Input`].

#![warn(missing_docs)]

mod admission;
mod failure;
mod owner;
mod report;
mod run;
mod runs;
mod step;
#[cfg(test)]
mod tests;
mod tries;
mod verdict;
pub mod wording;
mod work_inbox;

pub use admission::{Admission, Circumstances, NeededTrust, Occupation};
pub use failure::Failure;
pub use owner::Owner;
pub use report::ReportEffect;
pub use run::{Mode, Pause, QueueReason, Run, Stage, Tally};
pub use runs::{Claim, Runs};
pub use step::{Change, Context, Effect, Input, Problem};
pub use tries::Try;
pub use verdict::{Limits, TurnEnd};
pub use work_inbox::{Waiting, WorkInbox};
