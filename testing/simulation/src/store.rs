//! A model of the registry: what a daemon leaves to the next one.

use std::collections::BTreeMap;

use ttypool_delivery::{PromptNumber, Row, SessionState, StoredPrompt};
use ttypool_protocol::text::Fingerprint;

#[derive(Default)]
pub struct Store {
    pub committed: Contents,
    /// What a power cut leaves of it.
    pub synced: Contents,
}

#[derive(Clone, Default)]
pub struct Contents {
    pub session: SessionState,
    /// The last journal entry that the session has taken in.
    pub journal: u64,
    pub is_running: bool,
    pub prompts: BTreeMap<PromptNumber, StoredPrompt>,
}

impl Store {
    pub fn sync(&mut self) {
        self.synced.clone_from(&self.committed);
    }
}

impl Contents {
    pub fn with_key(&self, key: &str) -> Option<&StoredPrompt> {
        self.prompts.values().find(|prompt| prompt.key == key)
    }

    pub fn write(&mut self, row: Row) {
        match row {
            Row::Prompt { number, key, text, .. } => {
                self.prompts.retain(|_, earlier| earlier.key != key);
                let digest = Fingerprint::of(&text).crc;
                let prompt = StoredPrompt { number, key, digest, text, reply: None, ending: None };
                self.prompts.insert(number, prompt);
            }
            Row::Key(number, key) => self.change(number, |prompt| prompt.key = key),
            Row::Reply(number, text) => self.change(number, |prompt| prompt.reply = text),
            Row::Ending(number, ending) => self.change(number, |own| own.ending = Some(ending)),
            Row::Said(_) | Row::Unsaid(_) | Row::Command(_) => {}
        }
    }

    fn change(&mut self, number: PromptNumber, change: impl FnOnce(&mut StoredPrompt)) {
        self.prompts.get_mut(&number).map(change);
    }
}
