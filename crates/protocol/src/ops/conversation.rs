//! Reading what was said in a session, a page at a time.

use serde::{Deserialize, Serialize};

use crate::plan::Todo;

/// Reads one page of a session's conversation.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ReadConversation {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The page ends before the message with this `start`. By default it is the last page.
    pub before: Option<u64>,
    /// If this is still the conversation's `version`, the reply is `None`.
    pub unless: Option<String>,
}

/// Consecutive messages of a conversation, the oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConversationPage {
    /// It differs whenever the messages or the todos do.
    pub version: String,
    /// The messages.
    pub messages: Vec<Message>,
    /// Messages before the first of these are kept too.
    pub has_earlier: bool,
    /// The agent's own list, as its hooks have last told it.
    pub todos: Vec<Todo>,
}

/// One prompt, reply, or call or output of a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// How many bytes were said before it.
    pub start: u64,
    /// Which of the three it is.
    pub kind: MessageKind,
    /// Its text, or the start of that.
    pub text: String,
    /// How many bytes of its end are left out.
    pub omitted_bytes: usize,
}

/// Where a message comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageKind {
    /// It was sent to the agent.
    Prompt,
    /// The agent has written it.
    Reply,
    /// It is a tool's call or its output.
    Tool,
}
