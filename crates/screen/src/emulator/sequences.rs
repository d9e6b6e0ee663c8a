//! Controls and escape sequences: which are ours to act on or answer, and which go to `term`.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, LineClearMode};
use ttypool_protocol::VERSION;
use ttypool_protocol::screen::CELL_PIXELS;

use super::styles::select_common_style;
use super::{Notice, Screen, Scrollback};
use crate::tokens::Csi;

const MAX_TITLE_STACK: usize = 16;
/// This says that the terminal is a VT220 with colour.
const DEVICE_ATTRIBUTES: &str = "\x1b[?62;22c";

impl<S: Scrollback> Screen<S> {
    pub(super) fn control(&mut self, byte: u8) {
        match byte {
            b'\r' => self.term.carriage_return(),
            b'\n' | 0x0b | 0x0c => {
                self.line_feed();
                if self.has(TermMode::LINE_FEED_NEW_LINE) {
                    self.term.carriage_return();
                }
            }
            b'\t' => self.tab(),
            0x08 => self.backspace(),
            0x07 => self.notices.push(Notice::Bell),
            0x0e | 0x0f => {
                self.charset = if byte == 0x0e { CharsetIndex::G1 } else { CharsetIndex::G0 };
                self.term.set_active_charset(self.charset);
            }
            _ => {}
        }
    }

    pub(super) fn escape(&mut self, sequence: &[u8]) {
        match &sequence[1..] {
            b"D" => self.line_feed(),
            b"E" => {
                self.line_feed();
                self.term.carriage_return();
            }
            b"M" => self.reverse_line_feed(),
            b"Z" => self.reply(DEVICE_ATTRIBUTES),
            b"c" => {
                self.keep_main_screen();
                self.reset();
            }
            b"#8" => {
                self.clear();
                self.term.decaln();
            }
            _ => self.forward(sequence),
        }
    }

    pub(super) fn csi(&mut self, sequence: &[u8]) {
        if let [_, _, parameters @ .., b'm'] = sequence
            && select_common_style(&mut self.term, parameters).is_some()
        {
            return;
        }
        let Some(csi) = Csi::parse(sequence) else { return };
        match (csi.marker, csi.intermediate, csi.action) {
            (0 | b'?', 0, b'J') => self.erase_display(csi.number(0)),
            // A redraw has these two for each row, and the general parser takes longer over them.
            (0, 0, b'H') => {
                let [row, col] = [0, 1].map(|index| csi.number(index).clamp(1, 65_535) - 1);
                self.term.goto(row as i32, col as usize);
            }
            (0, 0, b'K') if csi.number(0) == 0 => self.term.clear_line(LineClearMode::Right),
            (0, 0, b'S') => self.scroll_up(csi.count()),
            (0, 0, b'T') => self.scroll_down(csi.count()),
            (0, 0, b'L') => self.insert_lines(csi.count()),
            (0, 0, b'M') => self.delete_lines(csi.count()),
            (0, 0, b'P') => self.delete_chars(csi.count()),
            (0, 0, b'b') => self.repeat(csi.count()),
            (0, 0, b'r') => self.set_region(csi.number(0) as usize, csi.number(1) as usize),
            (0, 0, b't') => self.window_operation(csi.number(0)),
            (0, b'!', b'p') => self.soft_reset(),
            (0, b' ', b'q') => self.modes.cursor_shape = csi.number(0).min(6) as u8,
            (b'?', 0, b'h' | b'l') => {
                csi.numbers().for_each(|mode| self.set_private_mode(mode, csi.action == b'h'));
            }
            (b'<'..=b'?', 0, b'u') => self.kitty_keyboard(&csi),
            (b'>', 0, b'm') if matches!(csi.number(0), 0 | 4) => {
                self.modes.modify_other_keys = csi.number(1).min(2) as u8;
            }
            (_, _, b'c' | b'n' | b'p' | b'q') | (b'?', 0, b'm') => self.answer(&csi, sequence),
            _ => self.forward(sequence),
        }
    }

    fn answer(&mut self, csi: &Csi<'_>, query: &[u8]) {
        match (csi.marker, csi.intermediate, csi.action, csi.number(0)) {
            (0, 0, b'c', 0) => self.reply(DEVICE_ATTRIBUTES),
            (b'=', 0, b'c', 0) => self.reply("\x1bP!|00000000\x1b\\"),
            (b'>', 0, b'q', 0) => self.reply(format!("\x1bP>|ttypool {VERSION}\x1b\\")),
            (0 | b'?', 0, b'n', 6) => {
                let top = if self.has(TermMode::ORIGIN) { self.region.start } else { 0 };
                let row = self.cursor_row().saturating_sub(top) + 1;
                let col = self.cursor_col() + 1;
                let marker = if csi.marker == 0 { "" } else { "?" };
                self.reply(format!("\x1b[{marker}{row};{col}R"));
            }
            (b'?', 0, b'n', 996) => {
                let brightness: u32 = self.default_colors.background.map(u32::from).iter().sum();
                self.reply(if brightness < 3 * 128 { "\x1b[?997;1n" } else { "\x1b[?997;2n" });
            }
            (b'?', 0, b'm', 4) => self.reply(format!("\x1b[>4;{}m", self.modes.modify_other_keys)),
            (b'?', b'$', b'p', mode) => self.report_private_mode(mode, query),
            _ => self.forward_query(query),
        }
    }

    /// `term` erases to the left of the cursor when asked to delete past the end of the row.
    fn delete_chars(&mut self, count: usize) {
        self.term.delete_chars(count.min(self.cols() - self.cursor_col()));
    }

    fn window_operation(&mut self, operation: u32) {
        let cols = self.cols();
        let rows = self.height();
        let width = usize::from(CELL_PIXELS.0);
        let height = usize::from(CELL_PIXELS.1);
        match operation {
            14 => self.reply(format!("\x1b[4;{};{}t", rows * height, cols * width)),
            16 => self.reply(format!("\x1b[6;{height};{width}t")),
            18 => self.reply(format!("\x1b[8;{rows};{cols}t")),
            22 if self.title_stack.len() < MAX_TITLE_STACK => {
                self.title_stack.push(self.title.clone());
            }
            23 => {
                if let Some(title) = self.title_stack.pop() {
                    self.set_title(&title);
                }
            }
            _ => {}
        }
    }
}
