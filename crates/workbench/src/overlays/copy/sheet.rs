//! A cursor over a terminal's scroll, of which one page is at hand.

use std::ops::Range;

use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::Page;
use ttypool_protocol::text::StyledText;
use ttypool_screen::cluster;

use crate::commands::Action;
use crate::draw::columns;

static BLANK: StyledText = StyledText { text: String::new(), runs: Vec::new() };

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub line: u64,
    pub byte: usize,
}

impl Spot {
    pub fn line(line: u64) -> Self {
        Self { line, byte: 0 }
    }
}

#[derive(Default)]
pub struct Sheet {
    pub page: Page,
    pub width: u16,
    pub height: u16,
    /// The start of the first row shown.
    pub top: Spot,
    pub cursor: Spot,
    /// That the cursor keeps to, from row to row.
    column: usize,
}

/// The bytes of each row that `text` takes at this width. There is always one.
pub fn wrapped(text: &str, width: u16) -> Vec<Range<usize>> {
    let (mut rows, mut start) = (Vec::new(), 0);
    let overflows = |(bytes, column, cell): &(Range<usize>, usize, usize)| {
        bytes.start > 0 && column + cell > usize::from(width)
    };
    while let Some((bytes, ..)) = columns(&text[start..]).find(overflows) {
        rows.push(start..start + bytes.start);
        start += bytes.start;
    }
    rows.push(start..text.len());
    rows
}

impl Sheet {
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

    /// The rows from that of `from` on, or back.
    fn rows_from(
        &self,
        from: Spot,
        back: bool,
    ) -> Box<dyn Iterator<Item = (u64, Range<usize>)> + '_> {
        let mut own: Vec<_> = self.rows_of(from.line).collect();
        let index = own.iter().rposition(|(_, bytes)| bytes.start <= from.byte).unwrap_or(0);
        if back {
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

    /// The row so many below that of `from`, or the nearest that there is.
    fn row_at(&self, from: Spot, down: i32) -> (u64, Range<usize>) {
        self.rows_from(from, down < 0)
            .take(down.unsigned_abs() as usize + 1)
            .last()
            .unwrap_or((from.line, 0..0))
    }

    fn start_of_row_at(&self, from: Spot, down: i32) -> Spot {
        let (line, bytes) = self.row_at(from, down);
        Spot { line, byte: bytes.start }
    }

    pub fn shown(&self) -> Vec<(u64, Range<usize>)> {
        self.rows_from(self.top, false).take(self.height.into()).collect()
    }

    fn in_row(&self, (line, bytes): (u64, Range<usize>), column: usize) -> Spot {
        let cell = columns(&self.text(line)[bytes.clone()])
            .take_while(|(_, start, _)| *start <= column)
            .last();
        Spot { line, byte: bytes.start + cell.map_or(0, |(cell, ..)| cell.start) }
    }

    /// What is shown in that row and column.
    pub fn spot_at(&self, down: i32, column: u16) -> Spot {
        self.in_row(self.row_at(self.top, down), column.into())
    }

    /// The end of the cell at `spot`.
    pub fn past(&self, spot: Spot) -> usize {
        let rest = self.text(spot.line).get(spot.byte..).unwrap_or_default();
        spot.byte + cluster::cells(rest).next().map_or(0, |(bytes, _)| bytes.end)
    }

    pub fn put(&mut self, spot: Spot) {
        let line = spot.line.min(self.page.last).max(self.page.first);
        let cell = cluster::cells(self.text(line))
            .take_while(|(bytes, _)| bytes.start <= spot.byte)
            .last();
        self.cursor = Spot { line, byte: cell.map_or(0, |(bytes, _)| bytes.start) };
        let start = self.start_of_row_at(self.cursor, 0).byte;
        self.column = columns(&self.text(line)[start..self.cursor.byte])
            .last()
            .map_or(0, |(_, at, width)| at + width);
        self.reveal();
    }

    pub fn reveal(&mut self) {
        let highest = self.start_of_row_at(self.cursor, 1 - i32::from(self.height.max(1)));
        self.top = self.top.max(highest).min(self.start_of_row_at(self.cursor, 0));
    }

    fn lowest_top(&self) -> Spot {
        self.start_of_row_at(
            Spot { line: self.page.last, byte: usize::MAX },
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

    fn step(&mut self, down: i32) {
        self.cursor = self.in_row(self.row_at(self.cursor, down), self.column);
        self.reveal();
    }

    /// The cursor goes along.
    pub fn scroll(&mut self, down: i32) {
        self.top = self.start_of_row_at(self.top, down).min(self.lowest_top().max(self.top));
        self.step(down);
    }

    /// The starts of words, or their last cells, from the cursor's line on or back.
    fn word_edge(&self, back: bool, is_end: bool) -> Option<Spot> {
        let class = |cell: &str| {
            cell.chars().next().map_or(0, |c| {
                if c.is_whitespace() { 0 } else { 1 + u8::from(c.is_alphanumeric() || c == '_') }
            })
        };
        let edges = |line: u64| {
            let cells: Vec<_> = cluster::cells(self.text(line))
                .map(|(bytes, _)| (bytes.start, class(&self.text(line)[bytes])))
                .collect();
            let words = cells.chunk_by(|one, next| one.1 == next.1).filter(|word| word[0].1 > 0);
            words
                .map(|word| Spot { line, byte: word[if is_end { word.len() - 1 } else { 0 }].0 })
                .collect::<Vec<_>>()
        };
        match back {
            true => (self.page.from..=self.cursor.line)
                .rev()
                .flat_map(|line| edges(line).into_iter().rev())
                .find(|spot| *spot < self.cursor),
            false => (self.cursor.line..self.page.from + self.page.lines.len() as u64)
                .flat_map(edges)
                .find(|spot| *spot > self.cursor),
        }
    }

    /// For the motions that stay near the cursor.
    pub fn go(&mut self, motion: Action) {
        let (Spot { line, byte }, page) = (self.cursor, i32::from(self.height));
        let spot = match motion {
            Action::Go(Side::Up) => return self.step(-1),
            Action::Go(Side::Down) => return self.step(1),
            Action::PageUp => return self.scroll(-page),
            Action::PageDown => return self.scroll(page),
            Action::HalfUp => return self.scroll(-page / 2),
            Action::HalfDown => return self.scroll(page / 2),
            Action::Go(Side::Left) => Some(Spot { line, byte: byte.saturating_sub(1) }),
            Action::Go(Side::Right) => Some(Spot { line, byte: self.past(self.cursor) }),
            Action::LineStart => Some(Spot::line(line)),
            Action::LineEnd => Some(Spot { line, byte: usize::MAX }),
            Action::NextWord => self.word_edge(false, false),
            Action::PreviousWord => self.word_edge(true, false),
            Action::WordEnd => self.word_edge(false, true),
            _ => None,
        };
        self.put(spot.unwrap_or(self.cursor));
    }

    /// Enough for any one motion and the view after it.
    pub fn margin(&self) -> u64 {
        2 * u64::from(self.height) + 10
    }

    pub fn has_lines_around(&self, line: u64) -> bool {
        let Page { from, lines, first, last, .. } = &self.page;
        *from <= line.saturating_sub(self.margin()).max(*first)
            && from + lines.len() as u64 > line.saturating_add(self.margin()).min(*last)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::commands::Scene;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn after_any_motions_the_cursor_is_on_a_cell_in_sight(
            texts in prop::collection::vec("[a.日\t \u{301}]{0,20}", 1..30),
            (width, height) in (0..12u16, 1..6u16),
            motions in prop::collection::vec(0..15usize, 0..40),
        ) {
            let lines: Vec<_> = texts.iter().map(|text| StyledText { text: text.clone(), runs: Vec::new() }).collect();
            let page = Page { from: 5, first: 5, last: 4 + lines.len() as u64, lines, ..Page::default() };
            let mut sheet = Sheet { page, width, height, ..Sheet::default() };
            sheet.put(Spot::line(15));
            for motion in motions {
                sheet.go(Scene::Copy.commands().nth(motion).unwrap().action);
                let Spot { line, byte } = sheet.cursor;
                prop_assert!(sheet.text(line).is_char_boundary(byte));
                prop_assert!(sheet.shown().iter().any(|(own, bytes)| *own == line && (bytes.contains(&byte) || bytes.is_empty())));
            }
        }
    }
}
