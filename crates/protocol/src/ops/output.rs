//! Operations that read what terminals printed.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Selection;
use crate::EndpointId;
use crate::gap::{self, Gap};
use crate::shell::CommandRecord;
use crate::text::{Position, StyledText};

/// The most lines of context that a search gives on each side of a match.
pub const MAX_CONTEXT_LINES: usize = 1000;

/// Reads a terminal's last lines, from its history and its screen.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Capture {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// Only this many lines, from the end.
    pub lines: Option<u64>,
    /// Give the rows of the screen, as they are drawn.
    #[serde(default)]
    pub live: bool,
    /// Only what came after an earlier result's `cursor`.
    pub since: Option<String>,
    /// Only the output of one of a shell's commands: its number, or `last`.
    pub command: Option<String>,
    /// Keep colours and attributes, as SGR sequences.
    #[serde(default)]
    pub ansi: bool,
}
// The text is streamed in parts, which the client joins.

/// What a captured text covers, and what it lacks.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Captured {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// Whether the text is the history's lines or the screen's rows.
    pub source: Source,
    /// Pass it as `since` to get only what comes after this text.
    pub cursor: String,
    /// The number of the text's first line, unless it has none.
    pub first_line: Option<u64>,
    /// The text starts with the rest of a line that was unfinished at the cursor.
    pub continues: bool,
    /// Lines were left out, by the limit on lines or as `gaps`.
    pub truncated: bool,
    /// How many earlier lines the limit on lines has left out.
    #[serde(default)]
    pub omitted_lines: u64,
    /// Lines in the range asked for that the quota, a full disk or damage took.
    pub missing_lines: u64,
    /// Where lines are missing, and why.
    #[serde(default)]
    pub gaps: Vec<Gap>,
}

impl Captured {
    /// Says how many lines were left out, for a caller who may not know that there is a default
    /// limit.
    pub fn default_limit_note(&self) -> Option<String> {
        let count = self.omitted_lines;
        (count > 0)
            .then(|| format!("these are the last lines only; earlier ones left out: {count}"))
    }

    /// What is missing from the text, and why.
    pub fn omissions(&self) -> Vec<String> {
        gap::describe(&self.gaps, self.missing_lines)
    }
}

/// Where a captured text comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "CaptureSource")]
pub enum Source {
    /// It is the terminal's numbered lines.
    History,
    /// It is the screen's rows, as they are drawn.
    Live,
}

/// Lists the commands that a terminal's shell has run, with their exit codes and lines.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListCommands {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// Only this many commands, from the end.
    pub last: Option<u64>,
}

/// The commands that a terminal's shell has run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Commands {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// The oldest comes first.
    pub items: Vec<CommandRecord>,
    /// How many earlier commands are left out, by `last` or because only 10,000 are kept.
    pub omitted_commands: u64,
}

/// Finds lines in the history of the terminals named, or of all, as grep does.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Search {
    /// The terminals to act on.
    #[schemars(flatten)]
    pub selection: Selection,
    /// A regular expression.
    pub pattern: String,
    /// The pattern is plain text.
    #[serde(default)]
    pub fixed_strings: bool,
    /// Match letters of either case.
    #[serde(default)]
    pub ignore_case: bool,
    /// Lines of context before each match.
    #[serde(default)]
    pub before: usize,
    /// Lines of context after each match.
    #[serde(default)]
    pub after: usize,
    /// Stop after this many matches in each terminal.
    pub max_count: Option<u64>,
}

/// A line that a search has found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Match {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// The line's number. Lines of the alternate screen and of a conversation have none.
    pub line: Option<u64>,
    /// When it was printed.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub at: Option<Timestamp>,
    /// The whole line.
    pub text: String,
    /// The lines of context above it.
    pub before: Vec<String>,
    /// The lines of context below it.
    pub after: Vec<String>,
}

/// What a search could not look at.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Searched {
    /// Lines that could not be searched, because they are no longer on disk.
    pub missing_lines: u64,
    /// Where lines are missing, and why.
    #[serde(default)]
    pub gaps: Vec<TerminalGap>,
    /// The ids of endpoints that did not answer.
    #[serde(default)]
    pub unreachable: Vec<EndpointId>,
    /// Terminals that were not searched, because the user holds them.
    #[serde(default)]
    pub held: Vec<String>,
}

/// Lines that are missing from one terminal's history.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TerminalGap {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// Which lines are missing, and why.
    #[serde(flatten)]
    pub gap: Gap,
}

impl std::fmt::Display for TerminalGap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "in {}, {}", self.target, self.gap)
    }
}

impl Searched {
    /// What was not searched, and why.
    pub fn omissions(&self) -> Vec<String> {
        let held = |target| format!("{target} was not searched, because the user holds it");
        let mut omissions = gap::describe(&self.gaps, self.missing_lines);
        omissions.extend(self.held.iter().map(held));
        omissions
    }
}

/// Streams a terminal's output until it ends, and replies with its last state.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Follow {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The place in the output at which to start.
    pub from: Position,
    /// Keep colours and attributes.
    pub with_styles: bool,
}

impl Follow {
    /// Changes the request so that a second try starts after `item`.
    pub(super) fn continue_after(&mut self, item: &Followed) {
        self.from = item.resume;
    }
}

/// Output that has left the screen, then the screen that follows it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Followed {
    /// Lines that are gone, just before `settled`.
    pub missing_lines: u64,
    /// Why they are gone. The last item also has any gap at the very end.
    #[serde(default)]
    pub gaps: Vec<Gap>,
    /// Final text, which follows that of the previous item.
    pub settled: StyledText,
    /// Where a second try must start, to go on after this item.
    pub resume: Position,
    /// The screen that follows that text. It is absent while more final text is on its way.
    pub screen: Option<LiveText>,
}

/// The main screen's lines, which the program may still rewrite.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LiveText {
    /// The lines have no newlines.
    pub lines: Vec<StyledText>,
    /// The index of the cursor's line. The program is done with those above it, for now.
    pub cursor_line: usize,
    /// The cursor stands after all the text of its line.
    pub cursor_at_line_end: bool,
    /// A full-screen program hides these lines for now.
    pub alternate_screen: bool,
}
