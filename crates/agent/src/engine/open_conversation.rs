//! A conversation that is going on, and is saved at each step.

use ttypool_protocol::Result;

use crate::conversation::{AssistantMessage, Conversation, Message};
use crate::store::{ConversationFile, SavedConversations};

pub struct OpenConversation {
    pub conversation: Conversation,
    /// This is `None` for a subagent, whose conversation is not saved.
    file: Option<ConversationFile>,
    /// The text so far of the answer that is arriving.
    pub(super) partial: String,
}

impl OpenConversation {
    pub fn unsaved(conversation: Conversation) -> Self {
        Self { conversation, file: None, partial: String::new() }
    }

    pub fn saved((conversation, file): (Conversation, ConversationFile)) -> Self {
        Self { file: Some(file), ..Self::unsaved(conversation) }
    }

    pub fn fresh(all: &SavedConversations, conversation: Conversation) -> Self {
        let file = all.file(&conversation.id);
        Self::saved((conversation, file))
    }

    pub fn save(&mut self) -> Result<()> {
        self.file.as_mut().map_or(Ok(()), |file| file.save(&self.conversation))
    }

    pub fn add(&mut self, message: Message) -> Result<()> {
        self.conversation.push(message);
        self.save()
    }

    /// Saves the conversation after a turn, however it ended. A partial answer is kept, and each
    /// unfinished call gets a result.
    pub fn save_after_turn(&mut self) -> Result<()> {
        let partial = std::mem::take(&mut self.partial);
        if !partial.trim().is_empty() {
            let text = format!("{}\n\n(This answer was cut short.)", partial.trim_end());
            self.conversation
                .push(Message::Assistant(AssistantMessage { text, ..AssistantMessage::default() }));
        }
        self.conversation.close_unfinished_calls();
        self.save()
    }
}
