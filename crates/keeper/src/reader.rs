//! Who is reading the terminal, which tells what a shell with no marks or a REPL is doing.

use ttypool_os::pty::Pty;
use ttypool_protocol::screen::Modes;
use ttypool_protocol::shell::{Reader, Waiting};

use crate::Keeper;

impl Keeper {
    /// Catches up, and returns who is reading. The kernel is asked first, so that the screen then
    /// has all that the reader printed before it began to wait.
    pub fn catch_up_with_reader(&mut self) -> Reader {
        let nobody = Reader { waiting: Waiting::No, ..Reader::default() };
        let mut reader = self.pty.as_ref().and_then(Pty::reader).unwrap_or(nobody);
        self.catch_up();
        // It may be waiting for the answer to a query, which is about to be written.
        if !self.writes.is_empty() {
            reader.waiting = Waiting::No;
        }
        reader
    }

    /// A program that is killed leaves its modes on. With no mark to tell of the shell's next
    /// prompt, they end when the shell reads again.
    pub fn end_modes_at_unmarked_prompt(&mut self, has_new_foreground: bool) {
        let screen = self.output.screen();
        let modes = screen.modes();
        // A shell that stays in line mode has no line editor, and so wants none of the modes. One
        // that has an editor turns on pastes itself, and fish 4, which asks for more, has marks.
        let is_in_line_mode = self.line_discipline.canonical;
        let has_modes = modes.kitty_keys > 0
            || modes.modify_other_keys > 0
            || modes.mouse > 0
            || modes.focus_events
            || (modes.bracketed_paste && is_in_line_mode);
        if !has_modes || !(is_in_line_mode || has_new_foreground) || screen.has_marked_input() {
            return;
        }
        let reader = self.pty.as_ref().and_then(Pty::reader);
        if reader.is_some_and(|reader| reader.is_shell && reader.waiting != Waiting::No) {
            let kept = Modes { bracketed_paste: !is_in_line_mode, ..Modes::default() };
            self.output.end_input_modes(&kept);
        }
    }
}
