//! All that has been shown. A frame costs what is in view, however much there is before it.

use ttypool_protocol::screen::Row;

use super::blocks::{Block, Blocks};
use super::entries::{self, Look};
use crate::event::Entry;
use crate::slash_commands::is_command;

struct Item {
    entry: Entry,
    is_joined: bool,
    drawn: Option<(Look, Vec<Row>)>,
}

/// An item, and a row of it.
type Place = (usize, usize);

#[derive(Default)]
pub struct Transcript {
    items: Vec<Item>,
    /// The answer that is arriving. Its last block is the last item.
    streaming: Option<Blocks>,
    /// The items that are in the terminal's own scrollback.
    printed: usize,
    /// The top of the view, unless that follows the end.
    top: Option<Place>,
}

impl Item {
    fn of_block(Block { markdown, is_joined }: Block) -> Self {
        Self { entry: Entry::Reply(markdown), is_joined, drawn: None }
    }

    fn rows(&mut self, look: Look) -> &[Row] {
        self.drawn.take_if(|(drawn_as, _)| *drawn_as != look);
        let draw = || {
            let mut rows = entries::render(&self.entry, look);
            if !self.is_joined && !rows.is_empty() {
                rows.insert(0, Row::default());
            }
            (look, rows)
        };
        &self.drawn.get_or_insert_with(draw).1
    }
}

impl Transcript {
    pub fn push(&mut self, entry: Entry) {
        self.end_answer();
        self.items.push(Item { is_joined: entries::is_attached(&entry), entry, drawn: None });
    }

    pub fn stream(&mut self, more: &str) {
        if self.streaming.is_some() {
            self.items.pop();
        }
        let blocks = self.streaming.get_or_insert_default();
        self.items.extend(blocks.feed(more).into_iter().chain([blocks.last()]).map(Item::of_block));
    }

    pub fn end_answer(&mut self) {
        self.streaming = None;
    }

    /// Takes back what has not been finished.
    pub fn retract(&mut self) {
        if self.streaming.take().is_some() {
            self.items.pop();
        }
    }

    /// The rows that are new for the scrollback, and those that may still change.
    pub fn advance(&mut self, look: Look) -> (Vec<Row>, Vec<Row>) {
        let (settled, mut rows) =
            (self.items.len() - usize::from(self.streaming.is_some()), Vec::new());
        for item in &mut self.items[std::mem::replace(&mut self.printed, settled)..settled] {
            rows.extend_from_slice(item.rows(look));
            item.drawn = None;
        }
        (rows, self.items.get_mut(settled).map(|item| item.rows(look).to_vec()).unwrap_or_default())
    }

    fn back_from(&mut self, (mut item, mut row): Place, mut count: usize, look: Look) -> Place {
        while count > row && item > 0 {
            (count, item) = (count - row, item - 1);
            row = self.items[item].rows(look).len();
        }
        (item, row.saturating_sub(count))
    }

    fn last_page(&mut self, height: usize, look: Look) -> Place {
        self.back_from((self.items.len(), 0), height, look)
    }

    pub fn page(&mut self, height: usize, look: Look) -> Vec<Row> {
        let last = self.last_page(height, look);
        self.top.take_if(|top| *top >= last);
        let (first, skipped) = self.top.unwrap_or(last);
        let rows = self.items[first..].iter_mut().enumerate().flat_map(|(index, item)| {
            item.rows(look).iter().skip(if index == 0 { skipped } else { 0 })
        });
        rows.take(height).cloned().collect()
    }

    /// Towards the end, if `rows` is positive.
    pub fn scroll(&mut self, rows: isize, height: usize, look: Look) {
        let last = self.last_page(height, look);
        let (mut item, mut row) =
            self.back_from(self.top.unwrap_or(last), rows.min(0).unsigned_abs(), look);
        row += rows.max(0).unsigned_abs();
        while let Some(past) =
            self.items.get_mut(item).and_then(|own| row.checked_sub(own.rows(look).len()))
        {
            (item, row) = (item + 1, past);
        }
        self.top = Some((item, row)).filter(|top| *top < last);
    }

    pub fn is_scrolled(&self) -> bool {
        self.top.is_some()
    }

    pub fn follow(&mut self) {
        self.top = None;
    }

    /// With no colours and no wrapping, for a search in the terminal.
    pub fn text(&mut self, only_last_turn: bool) -> String {
        let is_turn = |item: &Item| matches!(&item.entry, Entry::Prompt(text) if !is_command(text));
        let first = if only_last_turn {
            self.items.iter().rposition(is_turn).unwrap_or(self.items.len())
        } else {
            0
        };
        let look = Look { width: usize::MAX, has_links: false, is_folded: true };
        let rows = self.items[first..].iter_mut().flat_map(|item| item.rows(look));
        rows.map(|row| format!("{}\n", row.text())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOK: Look = Look { width: 40, has_links: false, is_folded: true };

    #[test]
    fn a_frame_draws_only_what_is_in_view() {
        let mut transcript = Transcript::default();
        (0..10_000).for_each(|number| transcript.stream(&format!("Paragraph {number}\n\n")));
        let last = |transcript: &mut Transcript| {
            transcript.page(10, LOOK).pop().unwrap().text().to_owned()
        };
        assert_eq!(last(&mut transcript), "  Paragraph 9999");
        transcript.scroll(-10, 10, LOOK);
        transcript.stream("More\n");
        assert_eq!(last(&mut transcript), "  Paragraph 9994");
        transcript.scroll(12, 10, LOOK);
        assert_eq!((last(&mut transcript), transcript.is_scrolled()), ("  More".to_owned(), false));
        assert_eq!(transcript.items.iter().filter(|item| item.drawn.is_some()).count(), 11);
    }
}
