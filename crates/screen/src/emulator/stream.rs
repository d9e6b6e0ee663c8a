//! A shortcut for lines that scroll by, most of which nobody will see on the screen.
//!
//! They are kept as text and not put into cells. With `n` of them in `streamed`, the screen is the
//! grid's rows from `n` to the last but one, then those, then the grid's last row, where the cursor
//! is. Anything but text, colours and line ends first calls [`Screen::flush_streamed`].

use std::mem;

use alacritty_terminal::grid;
use alacritty_terminal::index::{Column, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use ttypool_protocol::text::StyledText;

use super::styles::{cell_of, style};
use super::{KeptRow, Screen, Scrollback, line};
use crate::cluster;

/// A row of the screen that is not in the grid.
pub(super) enum StreamedRow {
    Text(TextRow),
    /// A row that could not take the shortcut, and when it was printed.
    Cells(grid::Row<Cell>, i64),
}

#[derive(Default)]
pub(super) struct TextRow {
    pub kept: KeptRow,
    /// The blanks at the line's end, if any has a style. History leaves them out.
    pub blanks: StyledText,
}

/// The text of the cursor's row, which is in the grid again by the end of each read.
#[derive(Default)]
pub(super) struct OpenRow {
    content: StyledText,
    /// It takes no more columns than this.
    width: usize,
}

pub(super) enum ShownRow<'a> {
    Text(&'a TextRow),
    Cells(&'a grid::Row<Cell>, i64),
}

impl<S: Scrollback> Screen<S> {
    /// Prints `text` and the CR LF that follows it.
    pub(super) fn print_line(&mut self, text: &str) {
        if self.template() == &Cell::default() && !self.has_open_row() && text.is_ascii() {
            if self.may_stream() {
                return self.stream_plain_line(text);
            }
        } else if self.add_to_open_row(text) {
            return self.end_open_row();
        }
        self.write_open_row();
        if !text.is_empty() {
            self.print(text);
        }
        b"\r\n".iter().for_each(|byte| self.control(*byte));
    }

    pub(super) fn print_part_of_line(&mut self, text: &str) {
        if !self.add_to_open_row(text) {
            self.write_open_row();
            self.print(text);
        }
    }

    fn template(&self) -> &Cell {
        &self.term.grid().cursor.template
    }

    fn has_open_row(&self) -> bool {
        !self.open.content.text.is_empty()
    }

    /// Whether the rest of the cursor's row is blank, and erasing it would leave it so.
    pub(super) fn has_nothing_to_erase(&self) -> bool {
        self.has_open_row() && !self.erases_in_colour()
    }

    fn erases_in_colour(&self) -> bool {
        self.template().bg != Cell::default().bg
    }

    /// Whether the cursor is at the start of a blank last row, from which a line feed scrolls.
    fn may_stream(&self) -> bool {
        let grid = self.term.grid();
        let last = self.height() - 1;
        let is_at_start = grid.cursor.point.column == 0
            && !grid.cursor.input_needs_wrap
            && self.row_times[last] == 0;
        if !is_at_start || !self.streamed.is_empty() {
            return is_at_start;
        }
        last > 0
            && self.cursor_row() == last
            && self.region == (0..last + 1)
            && self.on_main_screen()
            && self.prints_plainly()
            && grid[line(last)][..].iter().all(|cell| *cell == Cell::default())
    }

    fn stream_plain_line(&mut self, mut text: &str) {
        self.last_printed = text.chars().next_back().or(self.last_printed);
        loop {
            let (piece, rest) = text.split_at(text.len().min(self.cols()));
            let mut row = self.make_room();
            row.kept.ends_line = rest.is_empty();
            row.kept.content.text += if rest.is_empty() { piece.trim_ascii_end() } else { piece };
            self.streamed.push_back(StreamedRow::Text(row));
            if rest.is_empty() {
                return;
            }
            text = rest;
        }
    }

    /// Returns false, and adds nothing, unless cells would give the same text back from one row.
    fn add_to_open_row(&mut self, text: &str) -> bool {
        if self.template().extra.is_some() || !(self.has_open_row() || self.may_stream()) {
            return false;
        }
        let width = cluster::most_columns(&self.open.content.text, text);
        let Some(width) = width.filter(|width| self.open.width + width <= self.cols()) else {
            return false;
        };
        let (start, style) = (self.open.content.text.len(), style(self.template()));
        self.open.width += width;
        self.open.content.text += text;
        self.open.content.paint(start..start + text.len(), style);
        self.last_printed = text.chars().next_back().or(self.last_printed);
        true
    }

    fn end_open_row(&mut self) {
        let mut row = self.make_room();
        let content = &mut row.kept.content;
        mem::swap(content, &mut self.open.content);
        self.open.width = 0;
        let end = content.text.trim_ascii_end().len();
        if content.runs.last().is_some_and(|run| run.end > end) {
            row.blanks.push_slice(content, end..content.text.len());
        }
        content.truncate(end);
        self.push_streamed(StreamedRow::Text(row));
    }

    /// Does a line feed while rows are streamed.
    pub(super) fn stream_last_row(&mut self) {
        self.make_room();
        let last = self.height() - 1;
        let blank = grid::Row::new(self.cols());
        let cells = mem::replace(&mut self.term.grid_mut()[line(last)], blank);
        let at = mem::take(&mut self.row_times[last]);
        self.push_streamed(StreamedRow::Cells(cells, at));
    }

    fn push_streamed(&mut self, row: StreamedRow) {
        self.streamed.push_back(row);
        // The new last row takes the background's colour, so it is not blank.
        if self.erases_in_colour() {
            self.flush_streamed();
            let last = line(self.height() - 1);
            self.term.grid_mut().reset_region(last..);
        }
    }

    /// Hands the top row to history, and gives an empty row to fill.
    fn make_room(&mut self) -> TextRow {
        self.rows_fed = self.height() - 1;
        let is_full = self.streamed.len() == self.rows_fed;
        let mut row = TextRow::default();
        match self.streamed.pop_front_if(|_| is_full) {
            Some(StreamedRow::Text(top)) => row = top,
            Some(StreamedRow::Cells(cells, at)) => row.kept.read(&cells, at),
            None => self.read_row(0, &mut row.kept),
        }
        row.kept = self.hand_over(row.kept);
        row.kept.content.clear();
        row.blanks.clear();
        (row.kept.at, row.kept.ends_line) = (self.now, true);
        row
    }

    /// Returns the row at `index` on the screen.
    pub(super) fn shown_row(&self, index: usize) -> ShownRow<'_> {
        let last = self.height() - 1;
        let index = index + self.streamed.len();
        match index.checked_sub(last).and_then(|at| self.streamed.get(at)) {
            Some(StreamedRow::Text(row)) => ShownRow::Text(row),
            Some(StreamedRow::Cells(cells, at)) => ShownRow::Cells(cells, *at),
            None => {
                let index = index.min(last);
                ShownRow::Cells(&self.term.grid()[line(index)], self.row_times[index])
            }
        }
    }

    pub(super) fn write_open_row(&mut self) {
        if self.has_open_row() {
            let mut open = mem::take(&mut self.open.content);
            self.print_styled(&open);
            open.clear();
            self.open = OpenRow { content: open, width: 0 };
        }
    }

    fn print_styled(&mut self, text: &StyledText) {
        let (template, last_printed) = (self.template().clone(), self.last_printed);
        for (span, style) in text.spans(0..text.text.len()) {
            self.term.grid_mut().cursor.template = cell_of(style);
            self.print(span);
        }
        (self.term.grid_mut().cursor.template, self.last_printed) = (template, last_printed);
    }

    /// Writes the streamed rows into the grid, so that the grid is the screen again.
    pub(super) fn flush_streamed(&mut self) {
        self.write_open_row();
        if self.streamed.is_empty() {
            return;
        }
        let (last, count) = (self.height() - 1, self.streamed.len());
        let grid = self.term.grid_mut();
        let cursor = mem::take(&mut grid.cursor);
        grid.cursor.charsets = cursor.charsets;
        grid.scroll_up(&(line(0)..line(last)), count);
        self.row_times.copy_within(count..last, 0);
        for (index, row) in (last - count..).zip(mem::take(&mut self.streamed)) {
            self.row_times[index] = match row {
                StreamedRow::Text(row) => {
                    self.write_row(index, &row);
                    row.kept.at
                }
                StreamedRow::Cells(cells, at) => {
                    self.term.grid_mut()[line(index)] = cells;
                    at
                }
            };
        }
        self.term.grid_mut().cursor = cursor;
    }

    fn write_row(&mut self, index: usize, row: &TextRow) {
        let cursor = &mut self.term.grid_mut().cursor;
        (cursor.point, cursor.input_needs_wrap) = (Point::new(line(index), Column(0)), false);
        self.print_styled(&row.kept.content);
        self.print_styled(&row.blanks);
        if !row.kept.ends_line {
            let last = Column(self.cols() - 1);
            self.term.grid_mut()[line(index)][last].flags.insert(Flags::WRAPLINE);
        }
    }
}
