//! The entries of a keeper's journal: what happened in a terminal that its screen does not show.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::screen::Size;
use crate::shell::ShellMark;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub at: Timestamp,
    /// How many facts this entry stands for, when repeats or a flood were merged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<u64>,
    #[serde(flatten)]
    pub fact: Fact,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fact {
    Started {
        pid: u32,
        size: Size,
    },
    Hook {
        source: String,
        payload: String,
        /// The sender, then its parent, and so on up to the keeper.
        ancestors: Vec<u32>,
    },
    Title {
        text: String,
    },
    Bell,
    /// An OSC that draws nothing: `OSC code ; body`.
    Osc {
        code: String,
        body: String,
    },
    Shell(ShellMark),
    Size {
        size: Size,
    },
    Foreground(Foreground),
    /// The process that had the foreground has lost it by being stopped, as by Ctrl-Z.
    Suspended,
    Echo(LineDiscipline),
    Write {
        id: Option<String>,
        author: String,
        #[serde(flatten)]
        keys: KeysSent,
    },
    /// Until when a person counts as looking: a minute after the last key in a window that has
    /// the focus.
    Watched {
        until: Option<Timestamp>,
    },
    /// Writing history failed, or works again.
    Recording {
        error: Option<String>,
    },
    Exit {
        code: i32,
        signal: Option<i32>,
    },
    /// The keeper was told to stop while its program ran.
    Lost,
    /// A kind that a newer keeper wrote.
    #[serde(other)]
    Unknown,
}

impl Fact {
    /// The name by which a guard asks about this fact. An OSC is `osc:CODE`.
    pub fn kind(&self) -> String {
        let name = match self {
            Self::Osc { code, .. } => return format!("osc:{code}"),
            Self::Started { .. } => "started",
            Self::Hook { .. } => "hook",
            Self::Title { .. } => "title",
            Self::Bell => "bell",
            Self::Shell(_) => "shell",
            Self::Size { .. } => "size",
            Self::Foreground(_) => "foreground",
            Self::Suspended => "suspended",
            Self::Echo(_) => "echo",
            Self::Write { .. } => "write",
            Self::Watched { .. } => "watched",
            Self::Recording { .. } => "recording",
            Self::Exit { .. } => "exit",
            Self::Lost => "lost",
            Self::Unknown => "unknown",
        };
        name.to_owned()
    }
}

/// The first live process of the group that reads the keyboard. Its arguments may hold secrets, so
/// only one that names a file is kept: that tells a script from its interpreter.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Foreground {
    pub pid: u32,
    pub program: String,
    pub script: Option<String>,
    pub cwd: Option<String>,
}

/// How the tty treats input. A password prompt is `canonical` without `echo`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LineDiscipline {
    pub echo: bool,
    pub canonical: bool,
}

/// Which of the keys that submit or cancel were in a write, outside any paste.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeysSent {
    pub enter: bool,
    pub escape: bool,
    pub interrupt: bool,
}
