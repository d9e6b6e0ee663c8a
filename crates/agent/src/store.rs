//! Saves conversations, and finds and opens the saved ones.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ttypool_config::Places;
use ttypool_protocol::{Code, Error, Result};

use crate::conversation::Conversation;
use crate::json_file::{lock_file, read, write};

/// The file in which one conversation is saved. It is locked from its first use until it is
/// dropped.
pub struct ConversationFile {
    pub path: PathBuf,
    lock: Option<File>,
}

impl ConversationFile {
    pub fn save(&mut self, conversation: &Conversation) -> Result<()> {
        if self.lock.is_none() {
            self.lock = Some(lock_file(&self.path)?);
        }
        write(&self.path, conversation)
    }
}

/// The directory of saved conversations.
pub struct SavedConversations(PathBuf);

impl SavedConversations {
    pub fn of(places: &Places) -> Self {
        Self(places.conversations())
    }

    pub fn file(&self, id: &str) -> ConversationFile {
        ConversationFile { path: self.0.join(format!("{id}.json")), lock: None }
    }

    /// Lists each conversation's id and the time of its last save, the latest first.
    fn ids(&self) -> Vec<(String, SystemTime)> {
        let id_and_time = |entry: std::fs::DirEntry| {
            let id = entry.file_name().to_str()?.strip_suffix(".json")?.to_owned();
            Some((id, entry.metadata().ok()?.modified().ok()?))
        };
        let entries = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut ids: Vec<_> = entries.filter_map(id_and_time).collect();
        ids.sort_by_key(|(_, time)| Reverse(*time));
        ids
    }

    /// Loads the conversations that can be read, the latest first.
    pub fn latest(&self) -> impl Iterator<Item = (Conversation, SystemTime)> {
        let load = |(id, time): (String, _)| Some((read(&self.file(&id).path).ok()??, time));
        self.ids().into_iter().filter_map(load)
    }

    /// Finds the one id that starts with `wanted`. The word `last` finds the latest conversation in
    /// `directory`, other than `but_not`.
    pub fn find(&self, wanted: &str, directory: &Path, but_not: &str) -> Result<String> {
        let wanted = wanted.trim().to_lowercase();
        let hint = "`/session list` in the agent shows the saved conversations";
        if wanted == "last" {
            let mut all = self.latest().map(|(saved, _)| saved);
            let here = all.find(|saved| saved.id != but_not && saved.directory == directory);
            return here.map(|saved| saved.id).ok_or_else(|| {
                let message = format!("there is no saved conversation in {}", directory.display());
                Error::new(Code::NotFound, message).hint(hint)
            });
        }
        let found: Vec<_> =
            self.ids().into_iter().map(|(id, _)| id).filter(|id| id.starts_with(&wanted)).collect();
        match found.as_slice() {
            [only] if !wanted.is_empty() => Ok(only.clone()),
            [_, _, ..] => {
                Err(Error::usage(format!("several ids start with {wanted:?}")).hint(hint))
            }
            _ => Err(missing(&wanted).hint(hint)),
        }
    }

    pub fn open(&self, id: &str) -> Result<(Conversation, ConversationFile)> {
        let mut file = self.file(id);
        file.lock = Some(lock_file(&file.path)?);
        let mut conversation: Conversation = read(&file.path)?.ok_or_else(|| missing(id))?;
        id.clone_into(&mut conversation.id);
        conversation.close_unfinished_calls();
        Ok((conversation, file))
    }
}

fn missing(id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no saved conversation {id:?}"))
}
