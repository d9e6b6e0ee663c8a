//! What the daemon must do about a change to a session.

use jiff::Timestamp;
use ttypool_protocol::PromptId;
use ttypool_status::TurnEvent;
use ttypool_status::shell::Command;

use crate::number::PromptNumber;
use crate::prompt::Ending;

/// All the effects of one step are stored in one transaction, together with the session's state.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// The state has changed in a way that the journal cannot tell the next daemon.
    Save,
    /// A row must be written.
    Store(Row),
    /// The agent's status has changed, which clients are told of.
    StatusChanged,
    /// Something has happened to a turn. The session has dealt with it already.
    Turn(TurnEvent),
}

/// A change to what is kept of a session beside its state.
#[derive(Debug, Clone, PartialEq)]
pub enum Row {
    /// A new prompt.
    Prompt {
        /// Its place among the terminal's prompts.
        number: PromptNumber,
        /// The id by which its sender finds it again.
        key: PromptId,
        /// The name of its sender.
        author: String,
        /// What is to be typed.
        text: String,
    },
    /// An earlier prompt goes by this id from now on.
    Key(PromptNumber, PromptId),
    /// The text that is now a prompt's reply. With none, what was taken for it was another's.
    Reply(PromptNumber, Option<String>),
    /// How a prompt has ended. Nothing changes that later.
    Ending(PromptNumber, Ending),
    /// One more part of the conversation.
    Said(Utterance),
    /// Takes back all of the conversation from this byte on.
    Unsaid(u64),
    /// A shell's command that has started or ended.
    Command(Command),
}

/// One prompt, reply or tool output in a conversation.
#[derive(Debug, Clone, PartialEq)]
pub struct Utterance {
    /// How many bytes were said before it.
    pub start: u64,
    /// When it was said.
    pub at: Timestamp,
    /// Whether it is a prompt.
    pub is_prompt: bool,
    /// Whether it is a tool's call or output.
    pub is_tool: bool,
    /// What was said.
    pub text: String,
}
