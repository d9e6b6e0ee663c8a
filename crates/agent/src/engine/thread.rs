//! A conversation that is going on, and is saved at each step.

use ttypool_protocol::Result;

use crate::conversation::{Conversation, Message, Said};
use crate::store::{Conversations, Slot};

pub struct Thread {
    pub conversation: Conversation,
    /// A subagent's is not saved.
    slot: Option<Slot>,
    /// The answer that is arriving.
    pub(super) partial: String,
}

impl Thread {
    pub fn unsaved(conversation: Conversation) -> Self {
        Self { conversation, slot: None, partial: String::new() }
    }

    pub fn saved((conversation, slot): (Conversation, Slot)) -> Self {
        Self { slot: Some(slot), ..Self::unsaved(conversation) }
    }

    pub fn fresh(all: &Conversations, conversation: Conversation) -> Self {
        let slot = all.slot(&conversation.id);
        Self::saved((conversation, slot))
    }

    pub fn save(&mut self) -> Result<()> {
        self.slot.as_mut().map_or(Ok(()), |slot| slot.save(&self.conversation))
    }

    pub fn add(&mut self, message: Message) -> Result<()> {
        self.conversation.push(message);
        self.save()
    }

    /// After a turn, however it ended.
    pub fn settle(&mut self) -> Result<()> {
        let partial = std::mem::take(&mut self.partial);
        if !partial.trim().is_empty() {
            let text = format!("{}\n\n(This answer was cut short.)", partial.trim_end());
            self.conversation.push(Message::Assistant(Said { text, ..Said::default() }));
        }
        self.conversation.settle_calls();
        self.save()
    }
}
