//! The keeper's protocol. A running keeper cannot be upgraded, so this may only grow: fields that
//! a side does not know are ignored, and a request that a keeper does not know is refused by name.
//!
//! A connection may have several requests open at once. Those that wait are answered when there
//! is news, so a slow reader gets fewer answers and holds nothing up.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::journal::{Entry, LineDiscipline};
use crate::screen::{Colors, Row, ScreenState, Size};
use crate::shell::Reader;
use crate::text::{Mark, Position};
use crate::{Bytes, Error};

pub const PROTOCOL: u32 = 1;
pub const MAX_HOOK_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Hello,
    /// The entries after number `after`. With `wait`, the answer comes when there is one, or
    /// when the time of the last output has moved.
    Journal {
        after: u64,
        #[serde(default)]
        wait: bool,
    },
    /// The screen as it is once pending output has been read.
    Snapshot {
        #[serde(default)]
        rows: bool,
        #[serde(default)]
        lines: bool,
        /// Also ask the kernel who is reading the terminal.
        #[serde(default)]
        reader: bool,
    },
    /// Waits until the screen's revision is another than this.
    Changed {
        revision: u64,
    },
    Write(Write),
    /// A part of the program's piped input, from byte `offset` on. The answer comes once the pipe
    /// has taken it. Bytes that have come before are not written again.
    Stdin {
        offset: u64,
        bytes: Bytes,
        is_end: bool,
    },
    Resize {
        size: Size,
    },
    /// Signals the foreground process group.
    Signal {
        signal: i32,
    },
    /// Ends the program and its descendants: HUP, then TERM, and KILL after `grace_ms`.
    Kill {
        grace_ms: u64,
    },
    Hook {
        token: String,
        source: String,
        payload: String,
    },
    /// Makes this connection a viewer, or tells of its new size. It has no answer.
    View(Viewer),
    /// Waits for the changes since this connection's last frame.
    Frame,
    /// A viewer's input. It has no answer. `typed` is false for what a person did not do on
    /// purpose, such as a focus report.
    Input {
        bytes: Bytes,
        typed: bool,
    },
    /// A viewer's window has gained or lost the focus, or had a key that was not for the program.
    /// It has no answer.
    Presence {
        has_focus: bool,
        pressed_key: bool,
    },
    /// The colours of a viewer's own terminal, for programs that ask. It has no answer.
    Colors(Colors),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
pub enum Reply {
    Hello {
        protocol: u32,
        version: String,
        pid: u32,
    },
    Journal(JournalPage),
    Snapshot(Box<Snapshot>),
    Changed,
    Written(Written),
    Killed {
        survivors: Vec<Survivor>,
    },
    Frame(Frame),
    /// `journal` is the number of the last entry, once the request has had its effect.
    Done {
        journal: u64,
    },
    Refused {
        error: Error,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JournalPage {
    pub entries: Vec<Entry>,
    pub last_output_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub state: ScreenState,
    /// Empty unless asked for, or the alternate screen is up.
    pub rows: Vec<Row>,
    pub revision: u64,
    /// The number of the last journal entry.
    pub journal: u64,
    pub line_discipline: LineDiscipline,
    pub last_output_at: Option<Timestamp>,
    /// Where the main screen starts. Everything before this is final.
    pub screen_start: Position,
    pub mark: Mark,
    /// The program's cursor stands after all the text of its line.
    pub cursor_at_line_end: bool,
    /// A shell has marked where its input starts, and nothing is typed there.
    #[serde(default)]
    pub is_input_empty: bool,
    /// If asked for, who is reading the terminal.
    #[serde(default)]
    pub reader: Reader,
    /// If asked for, a history block with the lines not yet on disk and then the main screen's.
    pub lines: Option<Bytes>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Write {
    /// A write with an id seen before is not done again, and gets the first one's result.
    pub id: String,
    pub author: String,
    pub bytes: Bytes,
    #[serde(default)]
    pub guard: Guard,
    /// Give up when the program has taken nothing for this long.
    pub patience_ms: u64,
}

/// What must hold for a write to be done. The default holds always.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Guard {
    /// Row numbers, from 0, and their text without trailing blanks.
    pub rows: Vec<(u16, String)>,
    /// No entry of these kinds may follow entry `since`. `osc` stands for every `osc:CODE`.
    pub quiet_kinds: Vec<String>,
    pub since: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub outcome: WriteOutcome,
    pub bytes: usize,
    /// The end of the output, just before the write.
    pub mark: Mark,
    /// The write's own journal entry, if it was begun.
    pub journal: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WriteOutcome {
    Complete,
    RowsChanged,
    JournalChanged,
    /// The program stopped reading.
    Stalled,
    /// The tty stayed in line mode, where the kernel would have cut a line of the input.
    LineTooLong,
    Ended,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Viewer {
    pub author: String,
    /// The viewer's window. One that gives none only watches: its input is dropped.
    pub size: Option<Size>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Frame {
    pub state: ScreenState,
    pub changed_rows: Vec<(u16, Row)>,
    pub bell: bool,
    /// The body of the latest OSC 52 since the last frame.
    pub clipboard: Option<String>,
    /// This is the last frame.
    pub ended: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Survivor {
    pub pid: u32,
    pub name: String,
}
