//! The agent's files of JSON, and its saved conversations among them.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ttypool_config::Places;
use ttypool_os::{files, lock};
use ttypool_protocol::{Code, Error, Result};

use crate::conversation::Conversation;

const FORMAT: u32 = 1;
const MAX_FILE_MIB: u64 = 512;
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Version {
    version: Option<u32>,
}

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = ttypool_config::read_text_up_to(path, MAX_FILE_MIB)? else { return Ok(None) };
    let text = text.trim_start_matches('\u{feff}');
    let refuse = |cause: String| {
        Error::new(Code::Config, format!("cannot read {}: {cause}", path.display()))
            .hint("correct the file, or move it away")
    };
    if let Ok(Version { version: Some(newer @ 2..) }) = serde_json::from_str(text) {
        return Err(refuse(format!("format {newer} needs a newer ttypool")).hint("upgrade ttypool"));
    }
    serde_json::from_str(text).map(Some).map_err(|error| refuse(error.to_string()))
}

pub fn write(path: &Path, content: impl Serialize) -> Result<()> {
    let write = || {
        let text = serde_json::to_string_pretty(&Versioned { version: FORMAT, content })?;
        ttypool_config::replace(path, &(text + "\n"))
    };
    write().map_err(|error| cannot_write(path, error))
}

pub fn cannot_write(path: &Path, error: std::io::Error) -> Error {
    Error::failed(format_args!("write {}", path.display()), error)
        .hint("free some disk space, or correct the directory's permissions")
}

/// Makes its directory too. The file is this process's until the lock is dropped.
fn hold(path: &Path) -> Result<File> {
    let acquire = || {
        path.parent().map_or(Ok(()), files::ensure_private_directory)?;
        lock::acquire(&path.with_extension("lock"), LOCK_PATIENCE)
    };
    acquire().map_err(|error| cannot_write(path, error))?.ok_or_else(|| {
        Error::new(Code::Conflict, format!("another agent has {} open", path.display()))
            .hint("end that agent, or wait for it")
    })
}

/// For a file that every running agent may change.
pub fn update<T>(path: &Path, change: impl FnOnce(&mut T)) -> Result<()>
where
    T: Default + Serialize + DeserializeOwned,
{
    let _held = hold(path)?;
    let mut content = read(path)?.unwrap_or_default();
    change(&mut content);
    write(path, content)
}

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
