//! Copy mode's cursor and scroll position. Only one page of the terminal's lines is loaded at a
//! time.

use std::ops::Range;

use ttypool_protocol::ops::Page;
use ttypool_protocol::text::StyledText;
use ttypool_screen::cluster;

use crate::canvas::{columns, wrapped};
use crate::commands::Way;

static BLANK: StyledText = StyledText { text: String::new(), runs: Vec::new() };

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TextPosition {
    pub line: u64,
    pub byte: usize,
}

impl TextPosition {
    pub fn line(line: u64) -> Self {
        Self { line, byte: 0 }
    }
}

#[derive(Clone, Default)]
pub struct Viewport {
    pub page: Page,
    pub width: u16,
    pub height: u16,
    /// The start of the first row shown.
    pub top: TextPosition,
    pub cursor: TextPosition,
    /// The column that the cursor keeps to when it moves up or down.
    column: usize,
}

impl Viewport {
    pub fn content(&self, line: u64) -> &StyledText {
        line.checked_sub(self.page.from)
            .and_then(|index| self.page.lines.get(index as usize))
            .unwrap_or(&BLANK)
    }

    pub fn text(&self, line: u64) -> &str {
        self.content(line).text.trim_end_matches(' ')
    }

    fn rows_of(&self, line: u64) -> impl DoubleEndedIterator<Item = (u64, Range<usize>)> + use<> {
        wrapped(self.text(line), self.width).into_iter().map(move |bytes| (line, bytes))
    }

    /// Returns the rows in one direction, starting with the row that holds `from`.
    fn rows_from(
        &self,
        from: TextPosition,
        direction: Way,
    ) -> Box<dyn Iterator<Item = (u64, Range<usize>)> + '_> {
        let mut own: Vec<_> = self.rows_of(from.line).collect();
        let index = own.iter().rposition(|(_, bytes)| bytes.start <= from.byte).unwrap_or(0);
        if direction == Way::Backward {
            own.truncate(index + 1);
            Box::new(own.into_iter().rev().chain(
                (self.page.first..from.line).rev().flat_map(|line| self.rows_of(line).rev()),
            ))
        } else {
            Box::new(
                own.into_iter()
                    .skip(index)
                    .chain((from.line + 1..=self.page.last).flat_map(|line| self.rows_of(line))),
            )
        }
    }

    /// Returns the row that is `down` rows below that of `from`, or the nearest one that exists.
    fn row_at(&self, from: TextPosition, down: i32) -> (u64, Range<usize>) {
        self.rows_from(from, if down < 0 { Way::Backward } else { Way::Forward })
            .take(down.unsigned_abs() as usize + 1)
            .last()
            .unwrap_or((from.line, 0..0))
    }

    fn start_of_row_at(&self, from: TextPosition, down: i32) -> TextPosition {
        let (line, bytes) = self.row_at(from, down);
        TextPosition { line, byte: bytes.start }
    }

    pub fn shown(&self) -> Vec<(u64, Range<usize>)> {
        self.rows_from(self.top, Way::Forward).take(self.height.into()).collect()
    }

    fn in_row(&self, (line, bytes): (u64, Range<usize>), column: usize) -> TextPosition {
        let cell = columns(&self.text(line)[bytes.clone()])
            .take_while(|(_, start, _)| *start <= column)
            .last();
        TextPosition { line, byte: bytes.start + cell.map_or(0, |(cell, ..)| cell.start) }
    }

    /// Returns the position of the text that is shown at a row and column of the pane.
    pub fn position_at(&self, down: i32, column: u16) -> TextPosition {
        self.in_row(self.row_at(self.top, down), column.into())
    }

    /// Returns the column at which the cursor would be if its line were not wrapped.
    pub fn unwrapped_column(&self) -> usize {
        let before = self.text(self.cursor.line).get(..self.cursor.byte).unwrap_or_default();
        columns(before).last().map_or(0, |(_, at, width)| at + width)
    }

    /// Returns the byte after the cell at `position`.
    pub fn past(&self, position: TextPosition) -> usize {
        let rest = self.text(position.line).get(position.byte..).unwrap_or_default();
        position.byte + cluster::cells(rest).next().map_or(0, |(bytes, _)| bytes.end)
    }

    /// Moves the cursor to the cell at or nearest to `position`.
    pub fn put(&mut self, position: TextPosition) {
        let line = position.line.min(self.page.last).max(self.page.first);
        let cell = cluster::cells(self.text(line))
            .take_while(|(bytes, _)| bytes.start <= position.byte)
            .last();
        self.cursor = TextPosition { line, byte: cell.map_or(0, |(bytes, _)| bytes.start) };
        let start = self.start_of_row_at(self.cursor, 0).byte;
        self.column = columns(&self.text(line)[start..self.cursor.byte])
            .last()
            .map_or(0, |(_, at, width)| at + width);
        self.reveal();
    }

    /// Moves the cursor to the end of its line, and keeps it at the end as it moves up or down.
    pub fn keep_to_line_end(&mut self) {
        self.put(TextPosition { byte: usize::MAX, ..self.cursor });
        self.column = usize::MAX;
    }

    pub fn keeps_to_line_end(&self) -> bool {
        self.column == usize::MAX
    }

    /// Scrolls just far enough to show the cursor.
    pub fn reveal(&mut self) {
        let highest = self.start_of_row_at(self.cursor, 1 - i32::from(self.height.max(1)));
        self.top = self.top.max(highest).min(self.start_of_row_at(self.cursor, 0));
    }

    fn lowest_top(&self) -> TextPosition {
        self.start_of_row_at(
            TextPosition { line: self.page.last, byte: usize::MAX },
            1 - i32::from(self.height.max(1)),
        )
    }

    pub fn centre(&mut self) {
        self.top =
            self.start_of_row_at(self.cursor, -i32::from(self.height / 2)).min(self.lowest_top());
    }

    pub fn is_at_bottom(&self) -> bool {
        self.top >= self.lowest_top()
    }

    pub fn step(&mut self, down: i32) {
        self.cursor = self.in_row(self.row_at(self.cursor, down), self.column);
        self.reveal();
    }

    /// Scrolls, and moves the cursor only as far as keeps it in sight.
    pub fn scroll_past_cursor(&mut self, down: i32) {
        self.top = self.start_of_row_at(self.top, down).min(self.lowest_top().max(self.top));
        let bottom = self.start_of_row_at(self.top, i32::from(self.height.max(1)) - 1);
        if !(self.top..=bottom).contains(&self.start_of_row_at(self.cursor, 0)) {
            self.step(down);
        }
    }

    /// Scrolls, and moves the cursor by as many rows.
    pub fn scroll(&mut self, down: i32) {
        self.top = self.start_of_row_at(self.top, down).min(self.lowest_top().max(self.top));
        self.step(down);
    }

    /// Returns how many lines must be loaded on each side of the cursor for any one motion.
    pub fn margin(&self) -> u64 {
        2 * u64::from(self.height) + 10
    }

    pub fn has_lines_around(&self, line: u64) -> bool {
        let Page { from, lines, first, last, .. } = &self.page;
        *from <= line.saturating_sub(self.margin()).max(*first)
            && from + lines.len() as u64 > line.saturating_add(self.margin()).min(*last)
    }
}
