//! What each turn has changed, and the person's comments on that.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Outcome;

/// One turn of an agent, or one undo.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Turn {
    /// Counts a session's turns and undos together, from 1.
    pub number: u64,
    /// The number of the turn that this reverses, if it is an undo.
    pub undoes: Option<u64>,
    /// The number of the undo that has reversed it, while that holds.
    pub undone_by: Option<u64>,
    /// What the agent was asked. Null if it does not tell.
    pub prompt: Option<String>,
    /// What the agent answered. Null if it does not tell, or the turn did not complete.
    pub reply: Option<String>,
    /// How it ended. Null while it is under way, or if that is not known.
    pub outcome: Option<Outcome>,
    /// When it began.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started_at: Timestamp,
    /// When it ended. Null while it is under way.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub ended_at: Option<Timestamp>,
    /// What it has changed. It is empty until the turn has ended.
    pub files: Vec<ChangedFile>,
    /// Why it has no snapshot, and so neither a diff nor an undo.
    pub no_snapshot: Option<String>,
    /// The other sessions that worked in its checkout meanwhile. Its files may have their edits.
    pub shared_with: Vec<String>,
    /// A snapshot was taken late, and a file had changed again by then. That file's edits may be in
    /// the next turn.
    pub is_approximate: bool,
}

/// A file that differs between two snapshots.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChangedFile {
    /// Its path from the checkout's root.
    pub path: String,
    /// How many lines were added.
    pub added: u64,
    /// How many lines were removed.
    pub removed: u64,
    /// What has happened to it.
    pub change: FileChange,
    /// What it is.
    pub content: Content,
    /// Its earlier path, if it was renamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    /// Its earlier and its new mode, such as `100644` and `100755`, if those differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modes: Option<[String; 2]>,
    /// Git's id for its new content.
    pub version: String,
}

/// What has happened to a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FileChange {
    /// It is new.
    Added,
    /// Its content or its mode is different.
    #[default]
    Modified,
    /// It has gone.
    Removed,
    /// It has another path.
    Renamed,
    /// A file has become a link or a submodule, or the other way round.
    Replaced,
}

/// What a changed file is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    /// It has lines.
    #[default]
    Text,
    /// Git takes it for binary.
    Binary,
    /// It is a symbolic link.
    Symlink,
    /// It is a submodule's commit. An undo leaves it as it is.
    Submodule,
    /// It is too large for a snapshot. It is in no diff, and an undo leaves it as it is.
    TooLarge,
}

impl Turn {
    /// Returns its prompt or, for an undo, what it undoes.
    pub fn cause(&self) -> String {
        match self.undoes {
            Some(number) => format!("(undoes turn {number})"),
            None => self.prompt.clone().unwrap_or_default(),
        }
    }

    /// Says how much it has changed, such as `2 files +10 -3`.
    pub fn changes_in_words(&self) -> String {
        match self.no_snapshot {
            Some(_) => "no snapshot".to_owned(),
            None => changes_in_words(&self.files),
        }
    }
}

/// Says how much these files have changed, such as `2 files +10 -3`.
pub fn changes_in_words(files: &[ChangedFile]) -> String {
    let sum = |count: fn(&ChangedFile) -> u64| files.iter().map(count).sum::<u64>();
    let lines = format!("+{} -{}", sum(|file| file.added), sum(|file| file.removed));
    match files.len() {
        0 => "-".to_owned(),
        1 => format!("1 file {lines}"),
        count => format!("{count} files {lines}"),
    }
}

impl ChangedFile {
    /// Says what is particular about it, such as `renamed from a.png, binary`.
    pub fn remarks(&self) -> String {
        let change = match (self.change, &self.old_path) {
            (FileChange::Added, _) => Some("new".to_owned()),
            (FileChange::Removed, _) => Some("removed".to_owned()),
            (FileChange::Replaced, _) => Some("replaced".to_owned()),
            (_, old_path) => old_path.as_ref().map(|path| format!("renamed from {path}")),
        };
        let content = match self.content {
            Content::Text => None,
            Content::Binary => Some("binary"),
            Content::Symlink => Some("link"),
            Content::Submodule => Some("submodule"),
            Content::TooLarge => Some("too large to keep"),
        };
        let modes = self.modes.as_ref().map(|[old, new]| format!("mode {old} to {new}"));
        Vec::from_iter([change, content.map(str::to_owned), modes].into_iter().flatten()).join(", ")
    }
}

/// A comment on some lines of a file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Comment {
    /// Counts a session's comments from 1.
    pub id: u64,
    /// The file's path from the checkout's root.
    pub path: String,
    /// Where its first line is now, from 1.
    pub line: usize,
    /// Where its last line is now.
    pub end_line: usize,
    /// What it says.
    pub text: String,
    /// The lines as they were when it was written.
    pub quote: String,
    /// The file no longer has those lines, so `line` is only where they were.
    pub is_outdated: bool,
    /// The name of the caller who wrote it.
    pub author: String,
    /// It has gone to the agent.
    pub is_sent: bool,
}

impl Comment {
    /// Returns its place, as `PATH:LINE` or `PATH:LINE-END`.
    pub fn place(&self) -> String {
        let Self { path, line, end_line, .. } = self;
        if line == end_line {
            format!("{path}:{line}")
        } else {
            format!("{path}:{line}-{end_line}")
        }
    }
}
