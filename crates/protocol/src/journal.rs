//! The entries of a keeper's journal: what happened in a terminal that its screen does not show.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::screen::Size;
use crate::shell::ShellMark;

/// One line of a keeper's journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its number, which goes on rising when the terminal is restarted.
    pub seq: u64,
    /// When the keeper recorded it.
    pub at: Timestamp,
    /// How many facts this entry stands for, when repeats or a flood were merged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<u64>,
    /// What happened.
    #[serde(flatten)]
    pub fact: Fact,
}

/// Something that has happened in a terminal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fact {
    /// The program has started.
    Started {
        /// The id of its process.
        pid: u32,
        /// The size that the terminal starts with.
        size: Size,
    },
    /// An agent's hook has run.
    Hook {
        /// The name under which the hook reports.
        source: String,
        /// What the hook was told, as it passed it on.
        payload: String,
        /// The pids of the sender, its parent, and so on up to the keeper.
        ancestors: Vec<u32>,
    },
    /// The program has set the terminal's title.
    Title {
        /// The new title, which may be empty.
        text: String,
    },
    /// The program has rung the bell.
    Bell,
    /// An OSC that draws nothing: `OSC code ; body`.
    Osc {
        /// The part before the first semicolon.
        code: String,
        /// The rest of the sequence.
        body: String,
    },
    /// A shell has marked its prompt, or the start or end of a command.
    Shell(ShellMark),
    /// The terminal has been resized.
    Size {
        /// The size from now on.
        size: Size,
    },
    /// Another process reads the keyboard now.
    Foreground(Foreground),
    /// The process that had the foreground has lost it by being stopped, as by Ctrl-Z.
    Suspended,
    /// The program is being ended to save memory. The next `Started` is the one that wakes it.
    Asleep,
    /// The tty's echo or line mode has changed.
    Echo(LineDiscipline),
    /// Someone has typed into the terminal.
    Write {
        /// The id of the write. A viewer's input has none.
        id: Option<String>,
        /// The name of the caller who typed.
        author: String,
        /// Which keys that submit or cancel it had. The text is never recorded.
        #[serde(flatten)]
        keys: KeysSent,
    },
    /// A person has started or stopped looking at the terminal.
    Watched {
        /// They count as looking until a minute after their last key in a window that has the
        /// focus. It is `None` once they have looked away.
        until: Option<Timestamp>,
    },
    /// Writing history failed, or works again.
    Recording {
        /// Why it failed, or `None` if it works again.
        error: Option<String>,
    },
    /// The program has ended.
    Exit {
        /// Its exit code, as a shell would give it.
        code: i32,
        /// The signal that ended it, if one did.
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
            Self::Asleep => "asleep",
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
    /// The id of the process.
    pub pid: u32,
    /// The program that it runs.
    pub program: String,
    /// The argument that names a file, such as an interpreter's script.
    pub script: Option<String>,
    /// Its working directory, if the kernel tells it.
    pub cwd: Option<String>,
}

impl Foreground {
    /// Whether it is a shell that runs no script.
    pub fn is_shell(&self) -> bool {
        self.script.is_none() && crate::shell::is_shell(std::slice::from_ref(&self.program))
    }
}

/// How the tty treats input. A password prompt is `canonical` without `echo`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LineDiscipline {
    /// The tty shows what is typed.
    pub echo: bool,
    /// The tty is in line mode, so the program gets nothing before Enter.
    pub canonical: bool,
}

/// Which of the keys that submit or cancel were in a write, outside any paste.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeysSent {
    /// The write had an Enter.
    pub enter: bool,
    /// The write had an Escape.
    pub escape: bool,
    /// The write had a Ctrl-C.
    pub interrupt: bool,
}
