//! Everything that moves rows or takes them off the screen.

use std::ops::Range;

use alacritty_terminal::vte::ansi::{ClearMode, Handler};

use super::{KeptRow, Screen, Scrollback, line};

impl<S: Scrollback> Screen<S> {
    pub(super) fn line_feed(&mut self) {
        if self.row_times[self.cursor_row()] == 0 {
            self.note_row_time();
        }
        if !self.streamed.is_empty() {
            self.stream_last_row();
        } else if self.cursor_row() + 1 == self.region.end {
            self.scroll_up(1);
        } else {
            self.term.linefeed();
        }
        self.term.grid_mut().cursor.input_needs_wrap = false;
        if self.on_main_screen() {
            self.rows_fed = self.rows_fed.max(self.cursor_row());
        }
    }

    pub(super) fn reverse_line_feed(&mut self) {
        if self.cursor_row() == self.region.start {
            self.scroll_down(1);
        } else {
            self.term.reverse_index();
        }
    }

    /// Rows that leave a scrolling region are kept wherever it starts: under a fixed heading
    /// they are still the program's output.
    pub(super) fn scroll_up(&mut self, count: usize) {
        let count = count.min(self.region.len());
        if self.on_main_screen() {
            for row in self.region.start..self.region.start + count {
                self.keep_row(row, false);
            }
            if self.rows_fed <= self.region.end {
                self.rows_fed = self.rows_fed.saturating_sub(count);
            }
        }
        self.shift_times_up(self.region.clone(), count);
        self.term.scroll_up(count);
    }

    pub(super) fn scroll_down(&mut self, count: usize) {
        self.shift_times_down(self.region.clone(), count);
        self.term.scroll_down(count);
    }

    pub(super) fn insert_lines(&mut self, count: usize) {
        let row = self.cursor_row();
        if self.region.contains(&row) {
            self.shift_times_down(row..self.region.end, count);
            self.term.insert_blank_lines(count);
        }
    }

    pub(super) fn delete_lines(&mut self, count: usize) {
        let row = self.cursor_row();
        if row == 0 && self.region.start == 0 {
            // This is how curses scrolls the whole screen.
            self.scroll_up(count);
        } else if self.region.contains(&row) {
            let count = count.min(self.region.end - row);
            self.shift_times_up(row..self.region.end, count);
            self.term.delete_lines(count);
        }
    }

    pub(super) fn set_region(&mut self, top: usize, bottom: usize) {
        let top = top.max(1);
        let bottom = if bottom == 0 { self.height() } else { bottom.min(self.height()) };
        if top < bottom {
            self.region = top - 1..bottom;
            self.term.set_scrolling_region(top, Some(bottom));
        }
    }

    /// Erases some or all of the screen (ED). Mode 3 asks to forget the scrollback, which is never
    /// done.
    pub(super) fn erase_display(&mut self, mode: u32) {
        let row = self.cursor_row();
        match mode {
            0 if (row, self.cursor_col()) == (0, 0) => self.clear(),
            0 => {
                if self.on_main_screen() {
                    self.rows_fed = self.rows_fed.min(row);
                }
                self.term.clear_screen(ClearMode::Below);
            }
            1 => {
                // `term` misses the top row when the cursor is in the second.
                self.term.grid_mut().reset_region(..line(row));
                self.term.clear_screen(ClearMode::Above);
            }
            2 => self.clear(),
            _ => {}
        }
    }

    pub(super) fn clear(&mut self) {
        if self.on_main_screen() {
            self.keep_main_screen();
        }
        self.term.grid_mut().reset_region(..);
    }

    /// Hands over every line of the main screen. The caller then blanks it.
    pub(super) fn keep_main_screen(&mut self) {
        if let Some(hidden) = self.hidden_main.take() {
            hidden.rows.iter().for_each(|row| self.scrollback.keep(row));
        } else {
            let used = self.rows_used();
            (0..used).for_each(|row| self.keep_row(row, row + 1 == used));
        }
        self.line_is_open = false;
        self.rows_fed = 0;
        self.row_times.fill(0);
    }

    fn keep_row(&mut self, index: usize, must_end_line: bool) {
        let mut row = std::mem::take(&mut self.scratch);
        self.read_row(index, &mut row);
        row.ends_line |= must_end_line;
        self.scratch = self.hand_over(row);
    }

    pub(super) fn hand_over(&mut self, row: KeptRow) -> KeptRow {
        self.line_is_open = !row.ends_line;
        self.marks.note_kept(&row);
        self.scrollback.keep(&row);
        row
    }

    fn shift_times_up(&mut self, rows: Range<usize>, count: usize) {
        if self.on_main_screen() {
            self.row_times.copy_within(rows.start + count..rows.end, rows.start);
            self.row_times[rows.end - count..rows.end].fill(0);
        }
    }

    fn shift_times_down(&mut self, rows: Range<usize>, count: usize) {
        if self.on_main_screen() {
            let count = count.min(rows.len());
            self.row_times.copy_within(rows.start..rows.end - count, rows.start + count);
            self.row_times[rows.start..rows.start + count].fill(0);
        }
    }
}
