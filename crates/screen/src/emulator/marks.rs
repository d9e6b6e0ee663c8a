//! OSC 133, with which a shell marks its prompt, its input, and each command's start and end.

use percent_encoding::percent_decode_str;
use ttypool_protocol::screen::Modes;
use ttypool_protocol::shell::{MAX_COMMAND_BYTES, ShellMark, Step};
use ttypool_protocol::text::Position;

use super::{KeptRow, Notice, Screen, Scrollback};
use crate::input::{PASTE_END, PASTE_START};

/// This leaves room for a command line and for the screenful that was above it.
const MAX_INPUT_BYTES: usize = 4 * MAX_COMMAND_BYTES;
const MAX_INPUT_LINES: usize = 1024;

#[derive(Default)]
pub(super) struct Marks {
    input: Option<Input>,
    /// The prompt being drawn asks for the rest of a command.
    is_continuation: bool,
    /// The text that went with the user's own mark, which ours may follow for the same command.
    command: Option<String>,
    /// The modes when the latest command started.
    modes_at_start: Option<Modes>,
}

/// A command line that is being typed.
struct Input {
    /// Where the typed text starts, on each line that has a prompt.
    starts: Vec<Position>,
    /// A mark gave the first start. Otherwise it is where the cursor was at the first key.
    is_marked: bool,
    /// The whole input, if it has come as one paste at an empty prompt.
    pasted: Option<String>,
    /// The text that has left the screen since then, and where it starts.
    scrolled: String,
    scrolled_from: Position,
}

impl Marks {
    pub fn note_kept(&mut self, row: &KeptRow) {
        let has_room = |input: &&mut Input| input.scrolled.len() < MAX_INPUT_BYTES;
        let Some(input) = self.input.as_mut().filter(has_room) else { return };
        input.scrolled += &row.content.text;
        input.scrolled.extend(row.ends_line.then_some('\n'));
    }
}

impl<S: Scrollback> Screen<S> {
    pub(super) fn shell_mark(&mut self, body: &str) {
        let option = |name: &str| body.split(';').find_map(|part| part.strip_prefix(name));
        let shell = option("aid=ttypool-").and_then(|pid| pid.parse().ok());
        let mut parts = body.split(';');
        let step = match parts.next() {
            Some("A" | "P") if matches!(option("k="), Some("s" | "c")) => {
                self.marks.is_continuation = true;
                return;
            }
            Some("A") => {
                self.marks.input = None;
                self.marks.command = None;
                Step::Prompt
            }
            Some("B") => return self.mark_input(),
            Some("C") => {
                let told = option("cmdline_url=").map(percent_decode_str);
                let told = told.map(|text| text.decode_utf8_lossy().into_owned());
                let typed = self.marks.input.take().map(|input| self.typed_text(&input));
                let mut command = told.or(typed).and_then(shorten);
                match shell {
                    Some(_) => command = command.or(self.marks.command.take()),
                    None => self.marks.command.clone_from(&command),
                }
                // bash marks each command of a paste, and the first has the text of them all.
                if command.is_some() || self.marks.modes_at_start.is_none() {
                    self.marks.modes_at_start = Some(self.modes());
                }
                Step::Start { command }
            }
            Some("D") => {
                if let Some(before) = self.marks.modes_at_start {
                    // Another's mark may come from a program that draws on the alternate screen.
                    if shell.is_some() && !before.alternate_screen {
                        self.use_alternate_screen(false);
                    }
                    self.end_input_modes(&before);
                }
                Step::Finish { exit_code: parts.next().and_then(|code| code.parse().ok()) }
            }
            _ => return,
        };
        let position = self.cursor_position();
        self.notices.push(Notice::Shell(ShellMark { step, position, shell }));
    }

    fn mark_input(&mut self) {
        let position = self.cursor_position();
        let is_continuation = std::mem::take(&mut self.marks.is_continuation);
        match &mut self.marks.input {
            // The prompt has been drawn again in its place.
            Some(input) if input.starts.last() == Some(&position) => input.is_marked = true,
            Some(input) if is_continuation => {
                input.pasted = None;
                if input.starts.len() < MAX_INPUT_LINES {
                    input.starts.push(position);
                }
            }
            _ => self.begin_input(position).is_marked = true,
        }
    }

    fn begin_input(&mut self, start: Position) -> &mut Input {
        let scrolled_from = self.scrollback.end();
        self.marks.input.insert(Input {
            starts: vec![start],
            is_marked: false,
            pasted: None,
            scrolled: String::new(),
            scrolled_from,
        })
    }

    /// Call this before keys go to a line editor. Where no mark says where the input starts, as at
    /// the first prompt after `exec bash`, the first key on a line does.
    pub fn note_typing(&mut self, keys: &[u8]) {
        let mut is_empty = self.is_input_empty();
        if self.on_main_screen() && !self.has_marked_input() {
            let position = self.cursor_position();
            if self.marks.input.as_ref().is_none_or(|input| input.starts[0].line != position.line) {
                self.begin_input(position);
                is_empty = true;
            }
        }
        if let Some(input) = &mut self.marks.input
            && keys != b"\r"
        {
            input.pasted = if is_empty { whole_paste(keys) } else { None };
        }
    }

    /// Whether a shell has marked where its input starts, and has not begun a command since.
    pub fn has_marked_input(&self) -> bool {
        self.marks.input.as_ref().is_some_and(|input| input.is_marked)
    }

    /// Whether a shell has marked where its input starts, and nothing is typed there.
    pub fn is_input_empty(&self) -> bool {
        let Some(input) = self.marks.input.as_ref().filter(|input| input.is_marked) else {
            return false;
        };
        // A prompt on the right is further off than this, and a draft that starts with a blank not.
        input.starts.iter().all(|start| *start == self.cursor_position()) && self.is_blank_ahead(2)
    }

    fn typed_text(&self, input: &Input) -> String {
        if let Some(pasted) = &input.pasted {
            return pasted.clone();
        }
        let mut text = input.scrolled.clone();
        for row in self.main_text().rows {
            text += &row.content.text;
            text.extend(row.ends_line.then_some('\n'));
        }
        let numbered = (input.scrolled_from.line..).zip(text.lines());
        let typed = numbered.filter(|(number, _)| *number >= input.starts[0].line);
        let without_prompt = typed.map(|(number, line)| {
            let start = input.starts.iter().rfind(|start| start.line == number);
            let is_first = number == input.scrolled_from.line;
            let gone = if is_first { input.scrolled_from.offset } else { 0 };
            let offset = start.map_or(0, |start| start.offset.saturating_sub(gone));
            line.get(offset as usize..).unwrap_or_default()
        });
        let mut lines: Vec<_> = without_prompt.collect();
        // bash does not draw all of a text that is taller than the screen.
        if input.starts.len() == 1 && lines.len() >= self.height() {
            lines.truncate(self.height() - 1);
            lines.push("…");
        }
        lines.join("\n")
    }
}

/// Returns the text of `keys`, if they are one paste and at most an Enter.
fn whole_paste(keys: &[u8]) -> Option<String> {
    let paste = keys.strip_suffix(b"\r").unwrap_or(keys);
    let text = paste.strip_prefix(PASTE_START)?.strip_suffix(PASTE_END)?;
    if text.contains(&0x1b) {
        None
    } else {
        shorten(String::from_utf8_lossy(text).replace('\r', "\n"))
    }
}

fn shorten(command: String) -> Option<String> {
    let command = command.trim();
    let (kept, rest) = command.split_at(command.floor_char_boundary(MAX_COMMAND_BYTES));
    let ellipsis = if rest.is_empty() { "" } else { "…" };
    (!kept.is_empty()).then(|| format!("{kept}{ellipsis}"))
}
