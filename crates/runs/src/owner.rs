//! The session that an epic's owner names: a terminal, an agent's own session, or both.

use serde::{Deserialize, Serialize};
use ttypool_protocol::TerminalUid;
use ttypool_protocol::plan::Card;

/// Enough to find the session, and to bring it back once its terminal has been removed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Owner {
    /// The uid of its terminal.
    pub uid: Option<TerminalUid>,
    /// The id of its first terminal, by which an epic may name it.
    pub terminal_id: Option<String>,
    /// The name of its agent.
    pub engine: Option<String>,
    /// The agent's own id for the conversation.
    pub session_id: Option<String>,
    /// Where its agent works.
    pub directory: String,
}

impl Owner {
    /// The session that a card of the board shows.
    pub fn on(card: &Card) -> Self {
        Self {
            engine: Some(card.engine.clone()),
            session_id: Some(card.id.clone()),
            directory: card.directory.clone(),
            ..Self::default()
        }
    }

    /// Whether both have the same terminal or the same conversation.
    pub fn is(&self, other: &Self) -> bool {
        (self.uid.is_some() && self.uid == other.uid)
            || (self.session_id.is_some() && self.session_id == other.session_id)
    }

    /// The names by which an epic may give it as its owner.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.terminal_id.iter().chain(&self.session_id)
    }
}
