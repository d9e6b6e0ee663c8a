//! A shortcut for plain lines that scroll by, most of which nobody will see on the screen.
//!
//! They are kept as text and not put into cells. With `n` of them in `streamed`, the screen is the
//! grid's rows from `n` to the last but one, then those, then the grid's last row, where the cursor
//! is. Anything but plain text and line ends first calls [`Screen::flush_streamed`].

use alacritty_terminal::index::Column;
use alacritty_terminal::term::cell::{Cell, Flags};

use super::{KeptRow, Screen, Scrollback, line};

impl<S: Scrollback> Screen<S> {
    /// Prints `text`, which is ASCII, and the CR LF that follows it.
    pub(super) fn print_line(&mut self, mut text: &str) {
        if !self.may_stream() {
            self.print(text);
            return b"\r\n".iter().for_each(|byte| self.control(*byte));
        }
        self.last_printed = text.chars().next_back();
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.len().min(self.cols()));
            let mut row = self.make_room();
            row.at = self.now;
            row.ends_line = rest.is_empty();
            text = rest;
            row.content.clear();
            row.content.text += if row.ends_line { piece.trim_ascii_end() } else { piece };
            self.streamed.push_back(row);
        }
    }

    fn may_stream(&self) -> bool {
        let grid = self.term.grid();
        let last = self.height() - 1;
        let is_at_start = grid.cursor.point.column == 0 && !grid.cursor.input_needs_wrap;
        if !self.streamed.is_empty() {
            // Text and then a CR may have left something in the row.
            return is_at_start && self.row_times[last] == 0;
        }
        is_at_start
            && last > 0
            && self.cursor_row() == last
            && self.region == (0..last + 1)
            && self.on_main_screen()
            && self.prints_plainly()
            && grid.cursor.template == Cell::default()
            && self.row_times[last] == 0
            && grid[line(last)][..].iter().all(|cell| *cell == Cell::default())
    }

    /// Hands the top row to history, and gives a row to fill.
    fn make_room(&mut self) -> KeptRow {
        self.rows_fed = self.height() - 1;
        let is_full = self.streamed.len() == self.rows_fed;
        if is_full && let Some(row) = self.streamed.pop_front() {
            return self.hand_over(row);
        }
        let mut row = KeptRow::default();
        self.read_grid_row(self.streamed.len(), &mut row);
        self.hand_over(row)
    }

    /// Does a line feed while rows are streamed.
    pub(super) fn stream_last_row(&mut self) {
        let mut row = self.make_room();
        let last = self.height() - 1;
        self.read_grid_row(last, &mut row);
        self.streamed.push_back(row);
        self.row_times[last] = 0;
        self.term.grid_mut()[line(last)].reset(&Cell::default());
    }

    /// Returns the row at `index` on the screen if it is streamed, or else its index in the grid.
    pub(super) fn find_row(&self, index: usize) -> Result<&KeptRow, usize> {
        let last = self.height() - 1;
        let count = self.streamed.len();
        match (index + count).checked_sub(last) {
            None => Err(index + count),
            Some(at) => self.streamed.get(at).ok_or(last),
        }
    }

    /// Writes the streamed rows into the grid, so that the grid is the screen again.
    pub(super) fn flush_streamed(&mut self) {
        if self.streamed.is_empty() {
            return;
        }
        let last = self.height() - 1;
        let count = self.streamed.len();
        let cols = self.cols();
        let grid = self.term.grid_mut();
        grid.scroll_up(&(line(0)..line(last)), count);
        self.row_times.copy_within(count..last, 0);
        for (index, row) in (last - count..).zip(self.streamed.drain(..)) {
            let cells = &mut grid[line(index)];
            let text = row.content.text.as_bytes();
            cells[..Column(text.len())]
                .iter_mut()
                .zip(text)
                .for_each(|(cell, byte)| cell.c = (*byte).into());
            if !row.ends_line {
                cells[Column(cols - 1)].flags.insert(Flags::WRAPLINE);
            }
            self.row_times[index] = row.at;
        }
    }
}
