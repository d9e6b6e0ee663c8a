//! What a program that is no agent is doing, such as a shell or a REPL. A shell's marks say so.
//! Without them the kernel says whether anything reads the terminal, and the screen says only
//! whether what reads it is a prompt or a question.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::Status;
use ttypool_protocol::journal::Foreground;
use ttypool_protocol::keeper::Snapshot;
use ttypool_protocol::screen::Row;
use ttypool_protocol::shell::{Reader, Waiting, is_shell};
use unicode_width::UnicodeWidthStr;

use crate::ProgramQuestion;
use crate::shell::{Phase, Shell};

/// A program such as ssh always takes input, so its prompt must also stand for this long.
pub const QUIET_AT_PROMPT: Duration = Duration::from_millis(120);
/// A program may read the terminal's answer to a query, which is no question to anyone.
const QUIET_AT_QUESTION: Duration = Duration::from_millis(300);
/// How long a screen must stand still where the evidence is weakest.
const QUIET: Duration = Duration::from_secs(1);
const PROMPT_ENDS: [char; 9] = ['$', '#', '%', '>', '❯', '›', '»', 'λ', '➜'];
const KNOWN_READERS: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub enum Activity {
    /// A shell is at its prompt, so nothing on the screen is a question.
    AtPrompt,
    /// A REPL, or the terminal's own program, waits for its next line.
    Reading,
    /// A command has not ended, and waits for input, as a pager does. This says what it wants.
    Asking(String),
    Running,
    /// The terminal's own program is quiet, and has never been seen to read.
    NeverReads,
}

impl Activity {
    pub fn is_ready(&self) -> bool {
        matches!(self, Self::AtPrompt | Self::Reading)
    }

    pub fn status(&self) -> Status {
        match self {
            Self::AtPrompt | Self::Reading => Status::Idle,
            Self::Asking(_) | Self::Running => Status::Running,
            Self::NeverReads => Status::Unknown,
        }
    }
}

/// The processes that have been given prompts, latest first, and how each looked when it was ready.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownReaders(Vec<KnownReader>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownReader {
    pid: u32,
    prompt: String,
    takes_pastes: bool,
    is_full_screen: bool,
}

impl KnownReaders {
    fn find(&self, pid: u32) -> Option<&KnownReader> {
        self.0.iter().find(|known| known.pid == pid)
    }

    pub fn learn(&mut self, mut reader: KnownReader) {
        // Output with no final newline stands before the prompt, and is no part of it.
        if let Some(earlier) = self.find(reader.pid)
            && !earlier.prompt.is_empty()
            && reader.prompt.ends_with(&earlier.prompt)
        {
            reader.prompt.clone_from(&earlier.prompt);
        }
        self.0.retain(|known| known.pid != reader.pid);
        self.0.insert(0, reader);
        self.0.truncate(KNOWN_READERS);
    }
}

/// What is known of a terminal, apart from its screen.
pub struct ProgramFacts<'a> {
    /// The command that the terminal was started with.
    pub command: &'a [String],
    /// The process of that command.
    pub pid: Option<u32>,
    /// The process that has the keyboard.
    pub foreground: &'a Foreground,
    /// What the shell's marks say.
    pub shell: &'a Shell,
    /// The processes that have been given prompts before.
    pub readers: &'a KnownReaders,
    /// When the program started or, since then, a line was last submitted.
    pub entered_at: Timestamp,
    /// When anything was last typed.
    pub written_at: Option<Timestamp>,
    /// The prompt that has been submitted to the program and has not ended, if there is one.
    pub prompt: Option<OpenPrompt>,
}

/// A prompt that a program is still dealing with.
#[derive(Clone, Copy)]
pub struct OpenPrompt {
    /// The number of the line on which it was typed.
    pub line: Option<u64>,
    /// Someone has pressed Ctrl-C since.
    pub is_interrupted: bool,
}

/// All that is known about a program that is no agent, at one instant.
pub struct ProgramView<'a> {
    shell: &'a Shell,
    readers: &'a KnownReaders,
    snapshot: &'a Snapshot,
    reader: Reader,
    program: &'a str,
    /// The terminal's own program has the keyboard, and is no shell.
    is_own_program: bool,
    /// A prompt has been submitted, and has not ended. At a shell, Ctrl-C counts as its end.
    is_in_turn: bool,
    /// Where the output of the command that is running starts, if that is known.
    first_output_line: Option<u64>,
    /// Something has been printed since the latest Enter.
    has_answered: bool,
    has_recent_key: bool,
    /// The time since the latest output or Enter.
    pub quiet: Duration,
}

impl<'a> ProgramView<'a> {
    /// Puts `facts` together with a snapshot that was taken at `now`.
    pub fn of(facts: &ProgramFacts<'a>, snapshot: &'a Snapshot, now: Timestamp) -> Self {
        let ProgramFacts { foreground, entered_at, prompt, .. } = *facts;
        // A time in the future is from before the clock was set back, and must not be waited for.
        let age = |at: Timestamp| now.duration_since(at).unsigned_abs();
        let typed_at = prompt.and_then(|prompt| prompt.line);
        let mut reader = snapshot.reader;
        // A keeper of an earlier release does not say.
        if reader.pid == 0 {
            reader.pid = foreground.pid;
            reader.is_shell = Some(reader.pid) == facts.pid && is_shell(facts.command);
        }
        Self {
            shell: facts.shell,
            readers: facts.readers,
            snapshot,
            reader,
            program: foreground.program.rsplit('/').next().unwrap_or_default(),
            is_own_program: !is_shell(facts.command)
                && [Some(0), facts.pid].contains(&Some(foreground.pid)),
            is_in_turn: prompt.is_some_and(|own| !(own.is_interrupted && reader.is_shell)),
            first_output_line: facts.shell.first_output_line().max(typed_at.map(|line| line + 1)),
            has_recent_key: facts.written_at.is_some_and(|at| age(at) < QUIET),
            has_answered: snapshot.last_output_at >= Some(entered_at),
            quiet: age(snapshot.last_output_at.map_or(entered_at, |at| at.max(entered_at))),
        }
    }

    pub fn activity(&self) -> Activity {
        if self.reader.waiting == Waiting::No {
            let has_never_read = self.is_own_program && self.readers.0.is_empty();
            return self.after(QUIET, has_never_read, Activity::NeverReads);
        }
        self.by_marks().unwrap_or_else(|| match self.reader.waiting {
            _ if self.reader.is_shell => self.of_unmarked_shell(),
            Waiting::OnlyForInput => self.of_blocked_program(),
            _ => self.of_listening_program(),
        })
    }

    /// The kernel does not announce that a program has begun to read, so it must be asked again.
    /// That mostly follows output or a key closely.
    pub fn next_look(&self) -> Duration {
        (self.quiet / 2).clamp(Duration::from_millis(2), Duration::from_millis(250))
    }

    /// What a command that the session was given asks, if it waits for input. A pager or an editor
    /// that has asked before still does while it deals with a key.
    pub fn question_in_turn(&self, before: Option<&ProgramQuestion>) -> Option<ProgramQuestion> {
        let is_redrawing =
            (self.quiet < QUIET || self.has_recent_key) && !self.snapshot.line_discipline.canonical;
        let for_keys = self.waiting_for_keys();
        let text = match self.activity() {
            _ if !self.is_in_turn => return None,
            Activity::Asking(text) => text,
            // A line editor wakes now and then, and its marks say that it has run nothing.
            Activity::Running if self.shell.has_entered && self.quiet >= QUIET => {
                return before.cloned();
            }
            Activity::Running if is_redrawing && before?.text == for_keys => for_keys.clone(),
            _ => return None,
        };
        Some(ProgramQuestion { takes_keys: text == for_keys, text })
    }

    fn waiting_for_keys(&self) -> String {
        format!("{} is waiting for keys", self.program)
    }

    /// The rows that may hold a question. Text that looks like one is none unless something reads
    /// the answer, and unless the command that is running has printed it.
    pub fn dialog_rows(&self) -> &'a [Row] {
        let rows = self.snapshot.rows.as_slice();
        if self.reader.waiting == Waiting::No
            || self.waits_for_more()
            || self.activity() == Activity::AtPrompt
        {
            return &[];
        }
        let is_scrolling = !self.is_own_program && !self.snapshot.state.modes.alternate_screen;
        let Some(first_line) = self.first_output_line.filter(|_| is_scrolling) else { return rows };
        let lines_above = self.snapshot.mark.position.line.saturating_sub(first_line);
        let above = 0..usize::from(self.snapshot.state.cursor.row).min(rows.len());
        let mut line_ends = above.rev().filter(|row| !rows[*row].wrapped);
        &rows[line_ends.nth(lines_above as usize).map_or(0, |end| end + 1)..]
    }

    /// Whether the next of a prompt's lines would go to what the lines before it were meant for.
    pub fn takes_next_line(&self) -> bool {
        let is_meant = self.known().is_some() || self.snapshot.line_discipline.canonical;
        match self.reader.waiting {
            Waiting::No => self.activity() == Activity::NeverReads,
            Waiting::OnlyForInput if is_meant => true,
            Waiting::Unknown if self.has_answered && self.waits_for_more() => true,
            _ => self.activity().is_ready(),
        }
    }

    /// Whether a shell or a REPL shows that it wants the rest of a command.
    pub fn waits_for_more(&self) -> bool {
        self.row() == if self.reader.is_shell { ">" } else { "..." }
    }

    /// Some full-screen programs take an Enter that comes with a paste as part of it.
    pub fn takes_enter_at_once(&self) -> bool {
        self.snapshot.line_discipline.canonical || self.activity() == Activity::AtPrompt
    }

    /// Whether the prompt is all that its line holds.
    pub fn is_input_empty(&self) -> bool {
        let row = self.row().trim_matches([' ', '│', '┃']);
        self.snapshot.is_input_empty
            || self.known().is_some_and(|known| !known.prompt.is_empty() && known.prompt == row)
            || (row.ends_with(PROMPT_ENDS) || row.ends_with([':', '?'])) && !row.contains(' ')
    }

    pub fn as_known_reader(&self) -> KnownReader {
        let modes = self.snapshot.state.modes;
        KnownReader {
            pid: self.reader.pid,
            prompt: self.row().to_owned(),
            takes_pastes: modes.bracketed_paste,
            is_full_screen: modes.alternate_screen,
        }
    }

    /// The prompt that the reader showed when it was last given one.
    pub fn known_prompt(&self) -> Option<&'a str> {
        Some(self.readers.find(self.reader.pid)?.prompt.as_str())
    }

    fn known(&self) -> Option<&KnownReader> {
        self.readers.find(self.reader.pid)
    }

    /// `activity` if its `condition` holds and the terminal has been quiet for that long.
    fn after(&self, quiet: Duration, condition: bool, activity: Activity) -> Activity {
        if condition && self.quiet >= quiet { activity } else { Activity::Running }
    }

    /// `None` if no mark says that the reader is at a prompt.
    fn by_marks(&self) -> Option<Activity> {
        let Shell { phase, pid, has_entered, .. } = self.shell;
        let is_local = self.reader.is_shell || self.reader.waiting == Waiting::OnlyForInput;
        let is_its_mark = match pid {
            Some(pid) => *pid == self.reader.pid,
            None => (self.reader.is_shell || !is_local) && !has_entered,
        };
        if *phase != Phase::Prompt || !is_its_mark {
            return None;
        }
        let is_empty = self.snapshot.is_input_empty;
        if *has_entered && !is_empty {
            let text = format!("{} has not run the command, and waits for more", self.program);
            return Some(self.after(QUIET, true, Activity::Asking(text)));
        }
        let is_drawn = is_empty
            || self.snapshot.state.modes.bracketed_paste
            || self.reader.waiting == Waiting::OnlyForInput;
        let quiet = match (has_entered, is_drawn) {
            (true, _) => QUIET,
            (_, true) => Duration::ZERO,
            _ => QUIET_AT_PROMPT,
        };
        Some(self.after(quiet, true, Activity::AtPrompt))
    }

    /// The shell itself reads: at its prompt, for the rest of a command, or in its `read`.
    fn of_unmarked_shell(&self) -> Activity {
        let is_sure = self.reader.waiting == Waiting::OnlyForInput;
        let has_settled = self.has_answered && self.quiet >= QUIET_AT_PROMPT;
        if !is_sure && !has_settled {
            return Activity::Running;
        }
        let is_same = self.known().map(|known| self.ends_like(known));
        let is_continuation = is_same == Some(false) && self.row().ends_with('>');
        let has_editor = self.snapshot.state.modes.bracketed_paste;
        let is_prompt = is_same == Some(true) || self.looks_like_prompt() || has_editor;
        if is_prompt && !(is_continuation && self.is_in_turn) {
            return Activity::AtPrompt;
        }
        if !self.is_in_turn && !self.shell.is_running_a_command_in(self.reader.pid) {
            return if is_sure {
                Activity::Reading
            } else {
                self.after(QUIET, true, Activity::Reading)
            };
        }
        if is_sure { self.question_when_quiet() } else { Activity::Running }
    }

    /// A program that can do nothing until input comes.
    fn of_blocked_program(&self) -> Activity {
        let is_full_screen = self.snapshot.state.modes.alternate_screen;
        let looks_like_pager = is_full_screen || !(self.row().is_empty() || self.ends_in_blank());
        let is_own = self.is_own_program && (self.readers.0.is_empty() || !looks_like_pager);
        // A REPL shows something else while what it runs reads, as with Python's `input()`.
        let lacks_its_prompt = self.is_in_turn
            && self.known().is_some_and(|known| {
                known.prompt.ends_with(PROMPT_ENDS) && !self.row().contains(&known.prompt)
            });
        if self.looks_like_prompt() || !lacks_its_prompt && (self.known().is_some() || is_own) {
            return Activity::Reading;
        }
        self.question_when_quiet()
    }

    /// A program that takes input at any time, as ssh does while a command runs behind it.
    fn of_listening_program(&self) -> Activity {
        let modes = self.snapshot.state.modes;
        // A line editor asks for pastes while it reads, and stops to run what it has read.
        let has_editor =
            modes.bracketed_paste && (modes.alternate_screen || !self.row().is_empty());
        let is_raw = !self.snapshot.line_discipline.canonical;
        let is_marked_as_running = self.shell.phase == Phase::Running && self.shell.pid.is_none();
        let is_ready = match self.known() {
            Some(known) if modes.alternate_screen && !known.is_full_screen => false,
            _ if is_marked_as_running => has_editor && !modes.alternate_screen,
            Some(known) if known.takes_pastes => has_editor,
            Some(known) if known.prompt.is_empty() => {
                return self.after(QUIET, true, Activity::Reading);
            }
            Some(known) => self.ends_like(known) || self.looks_like_prompt() || has_editor,
            None if self.is_own_program && self.readers.0.is_empty() => {
                let shows_prompt = self.looks_like_prompt() || has_editor;
                let quiet = if shows_prompt { QUIET_AT_PROMPT } else { QUIET };
                return self.after(quiet, true, Activity::Reading);
            }
            None if modes.alternate_screen => false,
            None => has_editor || self.looks_like_prompt() && is_raw,
        };
        match is_ready {
            true => self.after(QUIET_AT_PROMPT, self.has_answered, Activity::Reading),
            false => self.after(QUIET, modes.alternate_screen, self.question()),
        }
    }

    fn question_when_quiet(&self) -> Activity {
        let has_asked = self.snapshot.state.modes.alternate_screen || !self.row().is_empty();
        self.after(if has_asked { QUIET_AT_QUESTION } else { QUIET }, true, self.question())
    }

    fn question(&self) -> Activity {
        Activity::Asking(match self.row() {
            ">" | "..." => format!("{} has not run the command, and waits for more", self.program),
            "" if self.snapshot.line_discipline.canonical => {
                format!("{} is waiting for input", self.program)
            }
            text if self.ends_in_blank() && !self.snapshot.state.modes.alternate_screen => {
                text.trim().to_owned()
            }
            _ => self.waiting_for_keys(),
        })
    }

    fn row(&self) -> &str {
        let row = self.snapshot.rows.get(usize::from(self.snapshot.state.cursor.row));
        row.map_or("", |row| row.text())
    }

    /// A prompt leaves a blank before the cursor, and a pager's `:` or `(END)` does not.
    fn ends_in_blank(&self) -> bool {
        usize::from(self.snapshot.state.cursor.col) > self.row().width() && !self.row().is_empty()
    }

    fn ends_like(&self, known: &KnownReader) -> bool {
        self.row().chars().next_back() == known.prompt.chars().next_back()
    }

    /// Such as `$ `, `>>> `, `(gdb) ` or `In [1]: `, and unlike `Name: `, `Sure? (y/n) ` or `40% `.
    fn looks_like_prompt(&self) -> bool {
        let row = self.row();
        let is_debuggers = row.starts_with('(') && row.ends_with(')') && !row.contains([' ', '/']);
        let has_sign = row.ends_with(PROMPT_ENDS) || is_debuggers || row.starts_with("In [");
        let last_word = row.rsplit([' ', '(', '[']).next().unwrap_or_default();
        let is_progress = last_word.strip_suffix('%').is_some_and(|n| n.parse::<f32>().is_ok());
        has_sign
            && !is_progress
            && self.ends_in_blank()
            && !self.snapshot.state.modes.alternate_screen
    }
}
