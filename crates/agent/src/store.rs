//! Saves conversations, and finds and opens the saved ones.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ttypool_config::Places;
use ttypool_protocol::{Code, Error, Result};

use crate::conversation::Conversation;
use crate::json_file::{hold, read, write};

/// Where one conversation is saved.
pub struct Slot {
    pub path: PathBuf,
    held: Option<File>,
}

impl Slot {
    pub fn save(&mut self, conversation: &Conversation) -> Result<()> {
        if self.held.is_none() {
            self.held = Some(hold(&self.path)?);
        }
        write(&self.path, conversation)
    }
}

pub struct Conversations(PathBuf);

impl Conversations {
    pub fn of(places: &Places) -> Self {
        Self(places.conversations())
    }

    pub fn slot(&self, id: &str) -> Slot {
        Slot { path: self.0.join(format!("{id}.json")), held: None }
    }

    /// The latest first.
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

    /// Those that can be read, the latest first.
    pub fn latest(&self) -> impl Iterator<Item = (Conversation, SystemTime)> {
        let load = |(id, time): (String, _)| Some((read(&self.slot(&id).path).ok()??, time));
        self.ids().into_iter().filter_map(load)
    }

    /// The id that starts with `wanted`. `last` is the latest in `directory`.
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

    pub fn open(&self, id: &str) -> Result<(Conversation, Slot)> {
        let mut slot = self.slot(id);
        slot.held = Some(hold(&slot.path)?);
        let mut conversation: Conversation = read(&slot.path)?.ok_or_else(|| missing(id))?;
        id.clone_into(&mut conversation.id);
        conversation.settle_calls();
        Ok((conversation, slot))
    }
}

fn missing(id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no saved conversation {id:?}"))
}
