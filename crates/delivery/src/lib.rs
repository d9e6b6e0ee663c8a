//! Prompts, answers, turns and their outcomes. There is no I/O and no clock here: state and an input
//! go in, and state and effects come out, so a seed can replay any run.
//!
//! | Type | Job | Outlives the daemon |
//! |---|---|---|
//! | [`SessionState`] | What is known of one terminal. [`Input`]s change it, and it gives [`Effect`]s to store | yes |
//! | [`PromptSender`] | Takes the first open prompt to its end, one [`Action`] at a time | no |
//! | [`Answerer`] | Types one answer into one question | no |
//!
//! The last two may be lost at any moment. Each write says in its id which step it was, so the
//! keeper's journal tells the next daemon how far they got.

#![warn(missing_docs)]

mod answer;
mod command;
mod context;
mod conversation;
mod echo;
mod effect;
mod heard;
mod keyboard;
mod number;
mod prompt;
mod queue;
mod rest;
mod sender;
mod session;
mod submit;
#[cfg(test)]
mod tests;
pub mod typing;
mod verdict;
mod view;
mod write;

pub use answer::{AnswerAction, Answered, Answerer, choose};
pub use command::{Lacking, Output, OutputLines, OutputRange};
pub use context::Context;
pub use conversation::{Log, TranscriptPlace};
pub use effect::{Effect, Row, Utterance};
pub use keyboard::{Keyboard, WriteKind};
pub use number::PromptNumber;
pub use prompt::{Ending, Prompt};
pub use queue::{PromptQueue, Selector};
pub use sender::{Action, ActionResult, CLOCK_RECHECK, PromptSender};
pub use session::{Input, SessionState, StoredSession};
pub use submit::{EarlierPrompts, NewPrompt, Start, StoredPrompt, Submission};
pub use verdict::Goal;
pub use view::{Readiness, SessionView};
pub use write::{GuardedWrite, Wait, was_typed};
