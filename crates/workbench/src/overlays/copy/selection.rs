//! What is selected, between the cursor and the place where the selection began.

use std::ops::{Range, RangeInclusive};

use super::viewport::{TextPosition, Viewport};
use crate::canvas::columns;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Characters,
    Lines,
    Rectangle,
}

/// The end of a selection that is not at the cursor.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub position: TextPosition,
    /// Its column is kept, since its line may no longer be loaded when the selection ends.
    column: usize,
    pub extent: Extent,
}

pub struct Selection {
    start: TextPosition,
    /// The start of its last cell.
    end: TextPosition,
    columns: RangeInclusive<usize>,
    extent: Extent,
}

impl Anchor {
    pub fn at_cursor(viewport: &Viewport, extent: Extent) -> Self {
        Self { position: viewport.cursor, column: viewport.unwrapped_column(), extent }
    }

    pub fn selection(self, viewport: &Viewport) -> Selection {
        let column = viewport.unwrapped_column();
        let last = if viewport.keeps_to_line_end() { usize::MAX } else { self.column.max(column) };
        Selection {
            start: self.position.min(viewport.cursor),
            end: self.position.max(viewport.cursor),
            columns: self.column.min(column)..=last,
            extent: self.extent,
        }
    }
}

impl Selection {
    pub fn lines(&self) -> RangeInclusive<u64> {
        self.start.line..=self.end.line
    }

    /// Returns the selected bytes of one of its lines.
    pub fn bytes_of(&self, line: u64, text: &str) -> Range<usize> {
        let is_selected = |(bytes, column, width): &(Range<usize>, usize, usize)| match self.extent
        {
            Extent::Characters => {
                (self.start..=self.end).contains(&TextPosition { line, byte: bytes.start })
            }
            Extent::Lines => true,
            Extent::Rectangle => {
                column <= self.columns.end() && column + width > *self.columns.start()
            }
        };
        let cells = columns(text).filter(is_selected).map(|(bytes, ..)| bytes);
        cells.reduce(|first, last| first.start..last.end).unwrap_or_default()
    }
}
