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

/// The version of this protocol, which a keeper gives in [`Reply::Hello`].
pub const PROTOCOL: u32 = 1;
/// The largest payload of a hook that a keeper takes.
pub const MAX_HOOK_BYTES: usize = 1 << 20;

/// What a daemon, a viewer or a hook asks of a keeper.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    /// Asks for the keeper's versions, which also shows that it answers.
    Hello,
    /// Reads entries of the journal.
    Journal {
        /// Only entries with a higher number are given.
        after: u64,
        /// The answer comes only when there is an entry, or the time of the last output has moved.
        #[serde(default)]
        wait: bool,
    },
    /// Reads the screen, once pending output has been taken in.
    Snapshot {
        /// Fill in [`Snapshot::rows`].
        #[serde(default)]
        rows: bool,
        /// Fill in [`Snapshot::lines`].
        #[serde(default)]
        lines: bool,
        /// Also ask the kernel who is reading the terminal.
        #[serde(default)]
        reader: bool,
    },
    /// Waits until the screen has changed.
    Changed {
        /// The [`Snapshot::revision`] that the caller has seen.
        revision: u64,
    },
    /// Types into the terminal, if the write's guard holds.
    Write(Write),
    /// Passes on a part of the program's piped input. The answer comes once the pipe has taken it.
    Stdin {
        /// Where the part starts in the whole input. Bytes that have come before are not written
        /// again.
        offset: u64,
        /// The part, which may be empty.
        bytes: Bytes,
        /// The pipe is closed after this part.
        is_end: bool,
    },
    /// Resizes the terminal and its PTY.
    Resize {
        /// The size from now on.
        size: Size,
    },
    /// Signals the foreground process group.
    Signal {
        /// The signal's number.
        signal: i32,
    },
    /// Ends the program and its descendants with HUP, then TERM, and at last KILL.
    Kill {
        /// How long they have before KILL.
        grace_ms: u64,
    },
    /// Ends the program and its descendants, but keeps its screen and its environment. The answer
    /// comes once they have gone.
    Sleep {
        /// Nothing is done unless this holds.
        guard: Guard,
        /// How long they have before KILL.
        grace_ms: u64,
        /// What to run at [`Request::Wake`], or when a viewer types.
        command: Vec<String>,
        /// Where to run that.
        cwd: String,
    },
    /// Starts the command of the last [`Request::Sleep`], unless the terminal is awake.
    Wake,
    /// Adds an agent's hook to the journal.
    Hook {
        /// The terminal's token, which shows that the hook runs inside it.
        token: String,
        /// The name under which the hook reports.
        source: String,
        /// What the hook was told.
        payload: String,
    },
    /// Makes this connection a viewer, or tells of its new size. It has no answer.
    View(Viewer),
    /// Waits for the changes since this connection's last frame.
    Frame,
    /// Passes on a viewer's input. It has no answer.
    Input {
        /// The input, encoded for the program.
        bytes: Bytes,
        /// It is false for what a person did not do on purpose, such as a focus report.
        typed: bool,
    },
    /// A viewer's window has gained or lost the focus, or had a key that was not for the program.
    /// It has no answer.
    Presence {
        /// The window has the focus now.
        has_focus: bool,
        /// The person has pressed a key in it.
        pressed_key: bool,
    },
    /// The colours of a viewer's own terminal, for programs that ask. It has no answer.
    Colors(Colors),
}

/// A keeper's answer to a [`Request`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
pub enum Reply {
    /// Answers [`Request::Hello`].
    Hello {
        /// The keeper's [`PROTOCOL`].
        protocol: u32,
        /// The version of ttypool that it runs, which may be older than the daemon's.
        version: String,
        /// The id of the keeper's own process.
        pid: u32,
    },
    /// Answers [`Request::Journal`].
    Journal(JournalPage),
    /// Answers [`Request::Snapshot`].
    Snapshot(Box<Snapshot>),
    /// Answers [`Request::Changed`].
    Changed,
    /// Answers [`Request::Write`].
    Written(Written),
    /// Answers [`Request::Kill`].
    Killed {
        /// The processes that could not be ended.
        survivors: Vec<Survivor>,
    },
    /// Answers [`Request::Frame`].
    Frame(Frame),
    /// Answers a request that has no other result.
    Done {
        /// The number of the last entry, once the request has had its effect.
        journal: u64,
    },
    /// The request was not carried out.
    Refused {
        /// Why the keeper refused it.
        error: Error,
    },
}

/// Consecutive entries of a journal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JournalPage {
    /// The oldest comes first.
    pub entries: Vec<Entry>,
    /// When the program last printed anything.
    pub last_output_at: Option<Timestamp>,
}

/// A terminal's screen at one instant.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    /// Its size, cursor, modes and title.
    pub state: ScreenState,
    /// The screen's rows. It is empty unless they were asked for, or the alternate screen is up.
    pub rows: Vec<Row>,
    /// A number that changes whenever the screen does.
    pub revision: u64,
    /// The number of the last journal entry.
    pub journal: u64,
    /// How the tty treats input now.
    pub line_discipline: LineDiscipline,
    /// When the program last printed anything.
    pub last_output_at: Option<Timestamp>,
    /// Where the main screen starts. Everything before this is final.
    pub screen_start: Position,
    /// Where the output ends now.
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

/// Input for a terminal, and the condition under which it is typed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Write {
    /// A write with an id seen before is not done again, and gets the first one's result.
    pub id: String,
    /// The name of the caller, for the journal.
    pub author: String,
    /// The input, encoded for the program.
    pub bytes: Bytes,
    /// Nothing is typed unless this holds.
    #[serde(default)]
    pub guard: Guard,
    /// Give up when the program has taken nothing for this long.
    pub patience_ms: u64,
}

/// What must hold for a write to be done. The default holds always.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Guard {
    /// Each of these rows, numbered from 0, must still have this text, without trailing blanks.
    pub rows: Vec<(u16, String)>,
    /// No entry of these kinds may follow entry `since`. `osc` stands for every `osc:CODE`.
    pub quiet_kinds: Vec<String>,
    /// The last journal entry that the writer has seen.
    pub since: u64,
}

/// The result of a [`Write`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Written {
    /// Whether all of it was typed, or why not.
    pub outcome: WriteOutcome,
    /// How many bytes were typed.
    pub bytes: usize,
    /// The end of the output, just before the write.
    pub mark: Mark,
    /// The write's own journal entry, if it was begun.
    pub journal: Option<u64>,
}

/// Whether all of an input was typed, or why not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WriteOutcome {
    /// All of it was typed.
    Complete,
    /// Nothing was typed, because the screen had changed.
    RowsChanged,
    /// Nothing was typed, because something else had happened in the terminal.
    JournalChanged,
    /// The program stopped reading.
    Stalled,
    /// The tty stayed in line mode, where the kernel would have cut a line of the input.
    LineTooLong,
    /// The program ended first.
    Ended,
}

/// A window that shows a terminal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Viewer {
    /// The name under which its input is recorded.
    pub author: String,
    /// The viewer's window. One that gives none only watches: its input is dropped.
    pub size: Option<Size>,
}

/// What has changed on a screen since a viewer's last frame.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Frame {
    /// The screen's size, cursor, modes and title.
    pub state: ScreenState,
    /// Each row comes with its number, from 0.
    pub changed_rows: Vec<(u16, Row)>,
    /// The bell has rung since the last frame.
    pub bell: bool,
    /// The body of the latest OSC 52 since the last frame.
    pub clipboard: Option<String>,
    /// This is the last frame.
    pub ended: bool,
}

/// A process that a kill could not end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Survivor {
    /// Its process id.
    pub pid: u32,
    /// The name of its program.
    pub name: String,
}
