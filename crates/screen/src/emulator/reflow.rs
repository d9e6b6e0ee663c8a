//! Resizing. The main screen's lines are wrapped anew here: `term` would drop the rows below the
//! cursor, and push rows off the top while there is still room at the bottom.

use alacritty_terminal::Grid;
use alacritty_terminal::grid::{Cursor, Row};
use alacritty_terminal::index::{Column, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use ttypool_protocol::screen::Size;

use super::extract::{drawn_length, is_wrapped, lacks_right_half};
use super::rest::leave_alternate_screen;
use super::{GridSize, KeptRow, Screen, Scrollback, line};

/// Rows being filled at the new width.
struct Layout {
    cols: usize,
    rows: Vec<(Row<Cell>, i64)>,
    open: Vec<Cell>,
    /// This is the row and the column. The column may be one past the last.
    cursor: (usize, usize),
}

impl Layout {
    fn push(&mut self, mut cell: Cell, at: i64, has_cursor: bool) {
        let is_padding = cell.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER);
        let width = if cell.flags.contains(Flags::WIDE_CHAR) { 2 } else { 1 };
        if !is_padding && self.open.len() + width > self.cols {
            let padding = Cell { flags: Flags::LEADING_WIDE_CHAR_SPACER, ..Cell::default() };
            self.open.resize(self.cols, padding);
            self.open[self.cols - 1].flags.insert(Flags::WRAPLINE);
            self.end_row(at);
        }
        if has_cursor {
            self.place_cursor();
        }
        if !is_padding {
            cell.flags.remove(Flags::WRAPLINE);
            self.open.push(cell);
        }
    }

    fn place_cursor(&mut self) {
        self.cursor = (self.rows.len(), self.open.len());
    }

    fn end_row(&mut self, at: i64) {
        let mut cells = std::mem::replace(&mut self.open, Vec::with_capacity(self.cols));
        cells.resize(self.cols, Cell::default());
        self.rows.push((Row::from_vec(cells, self.cols), at));
    }
}

impl<S: Scrollback> Screen<S> {
    /// Changes the size, and wraps the main screen's lines anew. Rows that no longer fit go to the
    /// scrollback.
    pub fn resize(&mut self, size: Size) {
        self.wake();
        self.flush_streamed();
        let size = size.clamped();
        if size == self.size() {
            return;
        }
        let alternate = (!self.on_main_screen()).then(|| self.term.grid().clone());
        self.use_alternate_screen(false);
        self.resize_main(size);
        if let Some(mut grid) = alternate {
            self.use_alternate_screen(true);
            grid.resize(false, size.rows.into(), size.cols.into());
            grid.truncate();
            *self.term.grid_mut() = grid;
        }
    }

    fn resize_main(&mut self, size: Size) {
        let cols = usize::from(size.cols);
        let height = usize::from(size.rows);
        let Layout { mut rows, cursor: (cursor_row, cursor_col), .. } = self.lay_out(cols);
        let overflow = rows.len().saturating_sub(height);
        let mut kept = KeptRow::default();
        for (row, at) in rows.drain(..overflow) {
            kept.read(&row, if at == 0 { self.now } else { at });
            kept = self.hand_over(kept);
        }

        let mut grid = Grid::new(height, cols, 0);
        self.row_times = vec![0; height];
        for (index, (row, at)) in rows.into_iter().enumerate() {
            grid[line(index)] = row;
            self.row_times[index] = at;
        }
        let moved = |old: &Cursor<Cell>, row: usize, col: usize| Cursor {
            point: Point::new(line(row.min(height - 1)), Column(col.min(cols - 1))),
            input_needs_wrap: col == cols,
            ..old.clone()
        };
        let Grid { cursor, saved_cursor: saved, .. } = self.term.grid();
        let cursor_row = cursor_row.saturating_sub(overflow);
        let saved_row = (saved.point.line.0 as usize).saturating_sub(overflow);
        grid.cursor = moved(cursor, cursor_row, cursor_col);
        grid.saved_cursor = moved(saved, saved_row, saved.point.column.0.min(cols - 1));
        self.rows_fed = cursor_row;
        self.region = 0..height;

        *self.term.grid_mut() = Grid::new(self.height(), self.cols(), 0);
        self.term.resize(GridSize(size));
        // A grid that has grown holds a thousand spare rows, so both are replaced.
        self.term.swap_alt();
        leave_alternate_screen(&mut self.term);
        *self.term.grid_mut() = grid;
    }

    fn lay_out(&self, cols: usize) -> Layout {
        let mut layout = Layout { cols, rows: Vec::new(), open: Vec::new(), cursor: (0, 0) };
        let grid = self.term.grid();
        let cursor_col = self.cursor_col() + usize::from(grid.cursor.input_needs_wrap);
        let used = self.rows_used().max(self.cursor_row() + 1);
        for index in 0..used {
            let row = &grid[line(index)];
            let at = self.row_times[index];
            let cursor = (index == self.cursor_row()).then_some(cursor_col);
            let length = if is_wrapped(row) { row.len() } else { drawn_length(&row[..]) };
            let length = length.max(cursor.unwrap_or(0));
            for (col, cell) in row[..].iter().take(length).enumerate() {
                let cell =
                    if lacks_right_half(&row[..], col) { cell.bg.into() } else { cell.clone() };
                layout.push(cell, at, cursor == Some(col));
            }
            if cursor == Some(length) {
                layout.place_cursor();
            }
            if !is_wrapped(row) || index + 1 == used {
                layout.end_row(at);
            }
        }
        layout
    }
}
