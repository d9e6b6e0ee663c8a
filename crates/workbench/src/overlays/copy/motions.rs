//! The motions that stay within the lines that are loaded.

use std::ops::Range;

use ttypool_protocol::layout::Side;
use ttypool_screen::cluster;

use super::viewport::{TextPosition, Viewport};
use crate::commands::{Motion, Stop, Way, WordKind};

const BRACKETS: [[char; 2]; 3] = [['(', ')'], ['[', ']'], ['{', '}']];

/// A jump to a character of the cursor's line.
#[derive(Clone, Copy)]
pub struct Jump {
    pub character: char,
    pub way: Way,
    pub stop: Stop,
}

/// Returns the bytes of each run of cells that `class` gives the same number, unless that is 0.
fn runs(text: &str, class: impl Fn(char) -> u8) -> Vec<Range<usize>> {
    let classed = |(bytes, _): (Range<usize>, usize)| {
        let own = text[bytes.clone()].chars().next().map_or(0, &class);
        (bytes, own)
    };
    let cells: Vec<_> = cluster::cells(text).map(classed).collect();
    let runs = cells.chunk_by(|one, next| one.1 == next.1).filter(|run| run[0].1 > 0);
    runs.map(|run| run[0].0.start..run[run.len() - 1].0.end).collect()
}

pub fn words(text: &str, kind: WordKind) -> Vec<Range<usize>> {
    runs(text, |character| match character {
        _ if character.is_whitespace() => 0,
        _ => {
            1 + u8::from(
                kind == WordKind::Word && (character.is_alphanumeric() || character == '_'),
            )
        }
    })
}

/// Returns what a double click on this byte selects. A path or a URL is one word here.
pub fn clicked_word(text: &str, byte: usize) -> Option<Range<usize>> {
    let is_inside =
        |character: char| !character.is_whitespace() && !"\"'`()[]{}<>,;|│".contains(character);
    runs(text, |character| is_inside(character).into())
        .into_iter()
        .find(|word| word.contains(&byte))
}

impl Viewport {
    /// Returns what `marks` finds in the loaded lines, from the cursor outward and without the
    /// cursor's own place.
    fn outward(
        &self,
        way: Way,
        marks: impl Fn(&str) -> Vec<usize>,
    ) -> impl Iterator<Item = TextPosition> {
        let cursor = self.cursor;
        let lines: Box<dyn Iterator<Item = u64>> = match way {
            Way::Backward => Box::new((self.page.from..=cursor.line).rev()),
            Way::Forward => Box::new(cursor.line..self.page.from + self.page.lines.len() as u64),
        };
        let in_line = move |line| {
            let mut bytes = marks(self.text(line));
            if way == Way::Backward {
                bytes.reverse();
            }
            bytes.into_iter().map(move |byte| TextPosition { line, byte })
        };
        lines
            .flat_map(in_line)
            .filter(move |at| if way == Way::Forward { *at > cursor } else { *at < cursor })
    }

    fn character_at(&self, at: TextPosition) -> Option<char> {
        self.text(at.line).get(at.byte..)?.chars().next()
    }

    /// Finds the partner of the first bracket that is at or after the cursor in its line.
    fn matching_bracket(&self) -> Option<TextPosition> {
        let TextPosition { line, byte } = self.cursor;
        let byte = byte + self.text(line).get(byte..)?.find(BRACKETS.as_flattened())?;
        let start = TextPosition { line, byte };
        let own = self.character_at(start)?;
        let pair = BRACKETS.into_iter().find(|pair| pair.contains(&own))?;
        let way = if own == pair[0] { Way::Forward } else { Way::Backward };
        let brackets =
            self.outward(way, |text| text.match_indices(pair).map(|(at, _)| at).collect());
        let mut depth = 1;
        brackets.filter(|at| *at != start).find(|at| {
            depth += if self.character_at(*at) == Some(own) { 1 } else { -1 };
            depth == 0
        })
    }

    pub fn jump(&mut self, Jump { character, way, stop }: Jump) {
        let stops = |text: &str| {
            let cells: Vec<_> = cluster::cells(text).map(|(bytes, _)| bytes.start).collect();
            let back = if stop == Stop::Before { way.sign() as isize } else { 0 };
            let hits =
                (0..cells.len()).filter(|index| text[cells[*index]..].starts_with(character));
            hits.filter_map(|index| cells.get(index.checked_add_signed(-back)?).copied()).collect()
        };
        let found = self.outward(way, stops).next().filter(|at| at.line == self.cursor.line);
        self.put(found.unwrap_or(self.cursor));
    }

    /// Carries out a motion, unless it is one that may lead beyond the loaded lines.
    pub fn go(&mut self, motion: Motion) {
        let TextPosition { line, byte } = self.cursor;
        let height = i32::from(self.height);
        let last_row = self.shown().len().saturating_sub(1) as i32;
        let position = match motion {
            Motion::Step(Side::Up) => return self.step(-1),
            Motion::Step(Side::Down) => return self.step(1),
            Motion::Page(way) => return self.scroll(way.sign() * height),
            Motion::HalfPage(way) => return self.scroll(way.sign() * height / 2),
            Motion::Scroll(way) => return self.scroll_past_cursor(way.sign()),
            Motion::Centre => return self.centre(),
            Motion::TopRow => Some(self.position_at(0, 0)),
            Motion::MiddleRow => Some(self.position_at(last_row / 2, 0)),
            Motion::BottomRow => Some(self.position_at(last_row, 0)),
            Motion::Step(Side::Left) => Some(TextPosition { line, byte: byte.saturating_sub(1) }),
            Motion::Step(Side::Right) => Some(TextPosition { line, byte: self.past(self.cursor) }),
            Motion::LineStart => Some(TextPosition::line(line)),
            Motion::TextStart => {
                let byte = self.text(line).find(|c: char| !c.is_whitespace());
                byte.map(|byte| TextPosition { line, byte })
            }
            Motion::LineEnd => return self.keep_to_line_end(),
            Motion::WordStart(way, kind) => self
                .outward(way, |text| words(text, kind).iter().map(|word| word.start).collect())
                .next(),
            Motion::WordEnd(kind) => {
                let last_cell = |text: &str, word: &Range<usize>| {
                    word.start
                        + cluster::cells(&text[word.clone()])
                            .last()
                            .map_or(0, |(cell, _)| cell.start)
                };
                let ends = |text: &str| {
                    words(text, kind).iter().map(|word| last_cell(text, word)).collect()
                };
                self.outward(Way::Forward, ends).next()
            }
            Motion::Bracket => self.matching_bracket(),
            _ => None,
        };
        self.put(position.unwrap_or(self.cursor));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ttypool_protocol::ops::Page;
    use ttypool_protocol::text::StyledText;

    use super::*;
    use crate::commands::{Action, KeyContext};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn after_any_motions_the_cursor_is_on_a_cell_in_sight(
            texts in prop::collection::vec("[a.()日\t \u{301}]{0,20}", 1..30),
            (width, height) in (0..12u16, 1..6u16),
            motions in prop::collection::vec(0..35usize, 0..40),
        ) {
            let lines: Vec<_> = texts.iter().map(|text| StyledText { text: text.clone(), runs: Vec::new() }).collect();
            let page = Page { from: 5, first: 5, last: 4 + lines.len() as u64, lines, ..Page::default() };
            let mut viewport = Viewport::default();
            (viewport.page, viewport.width, viewport.height) = (page, width, height);
            viewport.put(TextPosition::line(15));
            for motion in motions {
                match KeyContext::Copy.commands().nth(motion).unwrap().action {
                    Action::Motion(motion) => viewport.go(motion),
                    _ => viewport.jump(Jump { character: '日', way: Way::Backward, stop: Stop::Before }),
                }
                let TextPosition { line, byte } = viewport.cursor;
                prop_assert!(viewport.text(line).is_char_boundary(byte));
                prop_assert!(viewport.shown().iter().any(|(own, bytes)| *own == line && (bytes.contains(&byte) || bytes.is_empty())));
            }
        }
    }
}
