//! A stretch of a terminal's logical lines, with their colours and times.

use std::ops::Range;

use ttypool_protocol::text::{Position, StyledText};

/// A stretch of history in which each line is followed by a newline. The first may be the rest of a
/// longer line, and the last lacks its newline if it goes on in the next stretch.
#[derive(Debug, Clone, PartialEq)]
pub struct Lines {
    /// The first byte has this place in the terminal's history.
    pub start: Position,
    /// This is the text with its colours. A reader may have left the colours out.
    pub content: StyledText,
    /// The lines at which the time changes, and the new time in seconds after the epoch.
    pub times: Vec<(u64, i64)>,
}

impl Lines {
    /// Makes an empty stretch, whose first row will be at `start`.
    pub fn starting_at(start: Position) -> Self {
        Self { start, content: StyledText::default(), times: Vec::new() }
    }

    /// Returns the lines without their colours.
    pub fn text(&self) -> &str {
        &self.content.text
    }

    /// Returns the position after the last byte. This counts the lines each time.
    pub fn end(&self) -> Position {
        self.start.after(self.text())
    }

    /// Whether the last line goes on in the next stretch.
    pub fn is_open(&self) -> bool {
        !self.text().is_empty() && !self.text().ends_with('\n')
    }

    /// Adds one row. `end` is where these lines end, which the caller keeps so as not to count.
    pub fn push_row(&mut self, end: &mut Position, row: &StyledText, at: i64, ends_line: bool) {
        let starts_line = end.offset == 0;
        if self.times.last().is_none_or(|(_, last)| starts_line && *last != at) {
            self.times.push((end.line, at));
        }
        self.content.push(row);
        end.offset += row.text.len() as u64;
        if ends_line {
            self.content.text.push('\n');
            *end = Position::line(end.line + 1);
        }
    }

    /// Adds `next`, which must start where these lines end.
    pub fn append(&mut self, next: &Self) {
        self.content.push(&next.content);
        self.times.extend(&next.times);
    }

    /// Returns when a line was printed, in seconds after the epoch, if that is known.
    pub fn time_of(&self, line: u64) -> Option<i64> {
        let after = self.times.partition_point(|(first, _)| *first <= line);
        Some(self.times[after.checked_sub(1)?].1)
    }

    /// Returns the number and the byte range of each line, without its newline.
    pub fn numbered(&self) -> impl Iterator<Item = (u64, Range<usize>)> {
        let text = self.text().as_bytes();
        let ends = memchr::memchr_iter(b'\n', text).chain(self.is_open().then_some(text.len()));
        let mut start = 0;
        (self.start.line..).zip(ends.map(move |end| std::mem::replace(&mut start, end + 1)..end))
    }

    /// Returns the index of the byte at `position`, or of the nearest one that these lines hold.
    pub fn index_of(&self, position: Position) -> usize {
        if position <= self.start {
            return 0;
        }
        let Some((line, bytes)) = self.numbered().find(|(line, _)| *line == position.line) else {
            return self.text().len();
        };
        let before = if line == self.start.line { self.start.offset } else { 0 };
        let into_line = usize::try_from(position.offset - before).unwrap_or(usize::MAX);
        self.text().floor_char_boundary(bytes.start + into_line.min(bytes.len()))
    }

    /// Takes away the text from byte `index` on, and returns it.
    pub fn split_off(&mut self, index: usize) -> Self {
        let mut rest = Self::starting_at(self.start.after(&self.text()[..index]));
        rest.content = self.content.slice(index..self.text().len());
        rest.times.clone_from(&self.times);
        self.content = self.content.slice(0..index);
        rest
    }

    /// Removes the text before `position`, so that these lines start there.
    pub fn drop_before(&mut self, position: Position) {
        match self.index_of(position) {
            0 => {}
            index => *self = self.split_off(index),
        }
    }
}
