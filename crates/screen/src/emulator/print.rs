//! Putting text into cells. Wrapping is done here, since a wrap can scroll.

use alacritty_terminal::index::Column;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Handler, StandardCharset};
use unicode_width::UnicodeWidthChar;

use super::{Screen, Scrollback, line};
use crate::cluster;

const WIDE_PARTS: Flags = Flags::WIDE_CHAR.union(Flags::WIDE_CHAR_SPACER);

impl<S: Scrollback> Screen<S> {
    pub(super) fn prints_plainly(&self) -> bool {
        self.has(TermMode::LINE_WRAP)
            && !self.has(TermMode::INSERT)
            && self.term.grid().cursor.charsets[self.charset] == StandardCharset::Ascii
    }

    pub(super) fn print(&mut self, mut text: &str) {
        let is_plain = self.prints_plainly();
        self.skipped_backspaces = 0;
        self.last_printed = text.chars().next_back().or(self.last_printed);
        while let Some(first) = text.chars().next() {
            let copied = match (is_plain, first.is_ascii()) {
                (true, true) => self.copy_ascii(text),
                (true, false) if cluster::is_wide_letter(first) => self.copy_wide(text),
                _ => 0,
            };
            if copied == 0 {
                self.print_char(first);
            }
            text = &text[copied.max(first.len_utf8())..];
        }
        self.note_row_time();
    }

    /// Repeats the last character (REP). One screenful is the most that could be seen.
    pub(super) fn repeat(&mut self, count: usize) {
        if let Some(character) = self.last_printed {
            let count = count.min(self.cols() * self.height());
            self.print(&character.to_string().repeat(count));
        }
    }

    /// A shell counts two columns for each picture in an emoji, such as its skin tone, where one cell
    /// holds them all. Its backspaces for those must not move over the text before.
    pub(super) fn backspace(&mut self) {
        let before = self.cursor_col().checked_sub(2).map(Column);
        let cell = before.map(|column| &self.term.grid()[line(self.cursor_row())][column]);
        let joined =
            cell.filter(|cell| cell.flags.contains(Flags::WIDE_CHAR)).and_then(Cell::zerowidth);
        let counted: usize = joined.into_iter().flatten().filter_map(|own| own.width()).sum();
        if self.skipped_backspaces < counted {
            self.skipped_backspaces += 1;
        } else {
            self.skipped_backspaces = 0;
            self.term.backspace();
        }
    }

    pub(super) fn tab(&mut self) {
        if self.term.grid().cursor.input_needs_wrap && self.has(TermMode::LINE_WRAP) {
            self.wrap();
        }
        self.term.put_tab(1);
    }

    /// Writes the leading ASCII of `text` straight into the cursor's row, and returns how much.
    /// It stops short of wide characters, which `term` knows how to overwrite.
    fn copy_ascii(&mut self, text: &str) -> usize {
        if self.term.grid().cursor.input_needs_wrap {
            self.wrap();
        }
        let row = self.cursor_row();
        let col = self.cursor_col();
        let cols = self.cols();
        let fitting = &text.as_bytes()[..text.len().min(cols - col)];
        let length = match fitting.is_ascii() {
            true => fitting.len(),
            false => fitting.iter().take_while(|byte| byte.is_ascii()).count(),
        };
        let grid = self.term.grid_mut();
        let template = grid.cursor.template.clone();
        let mut copied = 0;
        for (cell, byte) in
            grid[line(row)][Column(col)..Column(col + length)].iter_mut().zip(text.bytes())
        {
            if cell.flags.intersects(WIDE_PARTS) {
                break;
            }
            (cell.c, cell.fg, cell.bg) = (byte.into(), template.fg, template.bg);
            cell.flags = template.flags;
            if cell.extra.is_some() || template.extra.is_some() {
                cell.extra.clone_from(&template.extra);
            }
            copied += 1;
        }
        self.advance_to(col + copied);
        copied
    }

    /// Does the same for leading wide letters, as far as they fit in the row.
    fn copy_wide(&mut self, text: &str) -> usize {
        let row = self.cursor_row();
        let mut col = self.cursor_col();
        let cols = self.cols();
        let grid = self.term.grid_mut();
        if grid.cursor.input_needs_wrap {
            return 0;
        }
        let template = grid.cursor.template.clone();
        let half = |c, flag| Cell { c, flags: template.flags | flag, ..template.clone() };
        let cells = &mut grid[line(row)];
        let mut copied = 0;
        for letter in
            text.chars().take((cols - col) / 2).take_while(|c| cluster::is_wide_letter(*c))
        {
            let pair = &mut cells[Column(col)..Column(col + 2)];
            if (pair[0].flags | pair[1].flags).intersects(WIDE_PARTS) {
                break;
            }
            pair[0] = half(letter, Flags::WIDE_CHAR);
            pair[1] = half(' ', Flags::WIDE_CHAR_SPACER);
            col += 2;
            copied += letter.len_utf8();
        }
        self.advance_to(col);
        copied
    }

    /// At the row's end the cursor stays on the last cell, and the next character wraps.
    fn advance_to(&mut self, col: usize) {
        let cols = self.cols();
        let cursor = &mut self.term.grid_mut().cursor;
        cursor.input_needs_wrap = col == cols;
        cursor.point.column = Column(col.min(cols - 1));
    }

    fn print_char(&mut self, character: char) {
        let Some(width) = character.width() else { return };
        let joined = cluster::may_join(character, width) && self.join_previous_cell(character);
        if !joined && width > 0 {
            self.put(character, width);
        }
    }

    /// Returns false if a wide character has no room and no wrapping to make some.
    fn put(&mut self, character: char, width: usize) -> bool {
        let wraps = self.has(TermMode::LINE_WRAP);
        if wraps && self.term.grid().cursor.input_needs_wrap {
            self.wrap();
        }
        if width > 1 && self.cursor_col() + 1 >= self.cols() {
            if !wraps {
                return false;
            }
            self.term.input(' ');
            self.term.grid_mut().cursor_cell().flags.insert(Flags::LEADING_WIDE_CHAR_SPACER);
            self.wrap();
        }
        self.term.input(character);
        true
    }

    fn previous_cell(&mut self) -> Option<(usize, &mut Cell)> {
        let row = self.cursor_row();
        let col = self.cursor_col();
        let grid = self.term.grid_mut();
        let mut col = if grid.cursor.input_needs_wrap { col } else { col.checked_sub(1)? };
        if grid[line(row)][Column(col)].flags.contains(Flags::WIDE_CHAR_SPACER) {
            col = col.checked_sub(1)?;
        }
        Some((col, &mut grid[line(row)][Column(col)]))
    }

    fn join_previous_cell(&mut self, character: char) -> bool {
        let Some((col, cell)) = self.previous_cell() else { return false };
        let base = cell.c;
        let marks = cell.zerowidth().unwrap_or_default();
        if !cluster::joins(base, marks.last().copied().unwrap_or(base), character) {
            return false;
        }
        if marks.is_empty() && cluster::widens(base, character) {
            self.widen(col, base, character);
        } else if marks.len() < cluster::MAX_MARKS {
            cell.push_zerowidth(character);
        }
        true
    }

    /// `term` takes a cell's width from its first character, so a wide blank makes the room.
    fn widen(&mut self, col: usize, base: char, selector: char) {
        let cursor = &mut self.term.grid_mut().cursor;
        cursor.point.column = Column(col);
        cursor.input_needs_wrap = false;
        if self.put('\u{3000}', 2)
            && let Some((_, cell)) = self.previous_cell()
        {
            cell.c = base;
            cell.push_zerowidth(selector);
        }
    }

    fn wrap(&mut self) {
        let row = self.cursor_row();
        let last = self.cols() - 1;
        self.term.grid_mut()[line(row)][Column(last)].flags.insert(Flags::WRAPLINE);
        self.note_row_time();
        self.line_feed();
        self.term.carriage_return();
    }

    pub(super) fn note_row_time(&mut self) {
        if self.on_main_screen() {
            let row = self.cursor_row();
            self.row_times[row] = self.now;
        }
    }
}
