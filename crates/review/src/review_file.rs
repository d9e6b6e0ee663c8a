//! One session's turns and comments, as a file that only grows. Each line is JSON, and a later line
//! about a turn or a comment replaces an earlier one.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_plan::files::cannot;
use ttypool_plan::turn_snapshots::{Place, Snapshot, Span};
use ttypool_protocol::review::{Comment, Turn};
use ttypool_protocol::{PromptId, RequestId, Result, TerminalUid};

use crate::diff::MAX_PATCH_BYTES;
use crate::following::Surroundings;

const VERSION: u32 = 1;
const EXTENSION: &str = "jsonl";

/// A turn or an undo. The prompt and the reply are not here, but in the session's conversation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredTurn {
    pub turn: Turn,
    /// The number that the session's status gives this turn. An undo has that of the turn before it.
    pub status_number: u64,
    pub place: Option<Place>,
    /// Its first snapshot, while it is under way.
    pub start: Option<Snapshot>,
    pub span: Option<Span>,
    /// The request that has made this undo.
    pub request_id: Option<RequestId>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredComment {
    pub comment: Comment,
    /// The checkout that its path starts from.
    pub root: PathBuf,
    /// It has none if it is on lines that were removed.
    pub surroundings: Option<Surroundings>,
    pub request_id: RequestId,
}

/// The prompt that has some comments. It is stored first, so that a second try sends the same one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub key: PromptId,
    pub text: String,
    pub comments: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Version(u32),
    Turn(Box<StoredTurn>),
    /// The latest turn is an undo that could not be made.
    FailedUndo(u64),
    Comment(Box<StoredComment>),
    RemovedComment(u64),
    Batch(Batch),
    /// The latest batch has been taken as a prompt, or has been refused.
    BatchEnded {
        was_sent: bool,
    },
    Seen(String, Option<String>),
    ReviewedUpTo(u64),
}

/// A snapshot that was taken before a turn, in case one begins.
pub struct Prepared {
    pub place: Place,
    pub snapshot: Snapshot,
    /// When our own prompt was about to be typed, if that is what it is for.
    pub for_prompt_at: Option<Timestamp>,
}

#[derive(Default)]
pub struct ReviewFile {
    pub uid: TerminalUid,
    path: PathBuf,
    is_loaded: bool,
    is_deleted: bool,
    /// Each is at the position before its number.
    pub turns: Vec<StoredTurn>,
    pub comments: BTreeMap<u64, StoredComment>,
    pub last_comment: u64,
    /// The latest batch, and whether it is still open.
    pub batch: Option<(Batch, bool)>,
    /// The version in which the person has seen each of these paths.
    pub seen: BTreeMap<String, String>,
    pub reviewed_up_to: u64,
    /// This is not stored.
    pub prepared: Option<Prepared>,
}

/// Returns the sessions that have a file in `directory`.
pub fn uids_in(directory: &Path) -> Vec<TerminalUid> {
    let names =
        std::fs::read_dir(directory).into_iter().flatten().flatten().map(|own| own.file_name());
    names
        .filter_map(|name| Some(name.to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?.into()))
        .collect()
}

impl ReviewFile {
    pub fn unread(directory: &Path, uid: &TerminalUid) -> Self {
        Self {
            uid: uid.clone(),
            path: directory.join(format!("{uid}.{EXTENSION}")),
            ..Self::default()
        }
    }

    /// Reads the file, unless it has been read.
    pub fn load(&mut self) -> Result<()> {
        if self.is_loaded {
            return Ok(());
        }
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| cannot("read", &self.path, error))?,
        };
        // A line that a full disk or a power cut has cut short is no JSON.
        for line in bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice) {
            if let Line::Version(newer @ 2..) = line {
                return Err(cannot(
                    "read",
                    &self.path,
                    format!("its format {newer} needs a newer ttypool"),
                ));
            }
            self.take(line);
        }
        self.is_loaded = true;
        Ok(())
    }

    fn take(&mut self, line: Line) {
        match line {
            Line::Version(_) => {}
            Line::Turn(stored) => {
                match usize::try_from(stored.turn.number).unwrap_or(0).checked_sub(1) {
                    Some(index) if index < self.turns.len() => self.turns[index] = *stored,
                    Some(index) if index == self.turns.len() => self.turns.push(*stored),
                    _ => {}
                }
            }
            Line::FailedUndo(number) => drop(self.turns.pop_if(|last| last.turn.number == number)),
            Line::Comment(stored) => {
                self.last_comment = self.last_comment.max(stored.comment.id);
                self.comments.insert(stored.comment.id, *stored);
            }
            Line::RemovedComment(id) => drop(self.comments.remove(&id)),
            Line::Batch(batch) => self.batch = Some((batch, true)),
            Line::BatchEnded { was_sent: false } => self.batch = None,
            Line::BatchEnded { was_sent: true } => {
                let Some((batch, is_open)) = &mut self.batch else { return };
                *is_open = false;
                let sent = self
                    .comments
                    .values_mut()
                    .filter(|own| batch.comments.contains(&own.comment.id));
                sent.for_each(|stored| stored.comment.is_sent = true);
            }
            Line::Seen(path, Some(version)) => drop(self.seen.insert(path, version)),
            Line::Seen(path, None) => drop(self.seen.remove(&path)),
            Line::ReviewedUpTo(number) => self.reviewed_up_to = self.reviewed_up_to.max(number),
        }
    }

    /// Adds a line. If it cannot be stored, nothing has changed.
    pub fn add(&mut self, line: Line) -> Result<()> {
        if self.is_deleted {
            return Err(cannot("write", &self.path, "its session has been removed"));
        }
        let append = || -> std::io::Result<()> {
            self.path.parent().map(std::fs::create_dir_all).transpose()?;
            let mut file = OpenOptions::new().create(true).append(true).open(&self.path)?;
            let is_new = file.metadata()?.len() == 0;
            let mut text = if is_new {
                serde_json::to_string(&Line::Version(VERSION))?
            } else {
                String::new()
            };
            // The break comes first, so that this line does not join one that was cut short.
            text += &format!("\n{}", serde_json::to_string(&line)?);
            file.write_all(text.as_bytes())?;
            // What a caller has asked for must outlast a power cut. A turn is not worth the wait.
            let is_turn = matches!(&line, Line::Turn(stored) if stored.turn.undoes.is_none());
            if is_turn { Ok(()) } else { file.sync_data() }
        };
        append().map_err(|error| cannot("write", &self.path, error))?;
        self.take(line);
        Ok(())
    }

    pub fn put_turn(&mut self, stored: StoredTurn) -> Result<()> {
        self.add(Line::Turn(Box::new(stored)))
    }

    fn patch_path(&self) -> PathBuf {
        self.path.with_extension("patch")
    }

    /// Keeps the latest turn's patch, which is the one that is read most, so that git need not work
    /// it out again. Its id comes last, so a file that was cut short is not used.
    pub fn keep_patch(&self, id: &str, patch: Vec<u8>) {
        if (1..=MAX_PATCH_BYTES).contains(&patch.len()) && !self.is_deleted {
            let _ = std::fs::write(self.patch_path(), [&patch, id.as_bytes()].concat());
        }
    }

    pub fn kept_patch(&self, id: &str) -> Option<Vec<u8>> {
        let mut patch = std::fs::read(self.patch_path()).ok()?;
        patch.truncate(patch.strip_suffix(id.as_bytes())?.len());
        Some(patch)
    }

    pub fn next_number(&self) -> u64 {
        self.turns.len() as u64 + 1
    }

    pub fn delete(&mut self) -> Result<()> {
        self.is_deleted = true;
        let _ = std::fs::remove_file(self.patch_path());
        match std::fs::remove_file(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(cannot("delete", &self.path, error))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_format_1_opens_whole() {
        let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../ttypool/tests/fixtures");
        let mut file = ReviewFile::unread(Path::new(fixtures), &"review-1".into());
        file.load().unwrap();
        let turn = |own: &StoredTurn| (own.turn.files.len(), own.turn.undoes, own.span.is_some());
        let turns = [(5, None, true), (2, None, true), (2, Some(2), true), (2, Some(3), true)];
        assert_eq!(Vec::from_iter(file.turns.iter().map(turn)), turns);
        let StoredComment { comment, surroundings, .. } = &file.comments[&1];
        assert_eq!((comment.place(), surroundings.is_some()), ("src/diff.rs:17-18".into(), true));
        assert_eq!(file.reviewed_up_to, 4);
    }
}
