//! The transcript holds all that has been shown. The cost of a frame depends only on what is in
//! view.

use ttypool_protocol::screen::Row;

use super::blocks::{Block, Blocks};
use super::entries::{self, RenderOptions};
use crate::event::Entry;
use crate::slash_commands::is_command;

struct Item {
    entry: Entry,
    is_joined: bool,
    drawn: Option<(RenderOptions, Vec<Row>)>,
}

/// The index of an item, and of a row within it.
type Position = (usize, usize);

#[derive(Default)]
pub struct Transcript {
    items: Vec<Item>,
    /// The answer that is arriving. Its last block is the last item.
    streaming: Option<Blocks>,
    /// How many items are already in the terminal's own scrollback.
    printed: usize,
    /// The top of the view, or `None` while the view follows the end.
    top: Option<Position>,
}

impl Item {
    fn of_block(Block { markdown, is_joined }: Block) -> Self {
        Self { entry: Entry::Reply(markdown), is_joined, drawn: None }
    }

    fn rows(&mut self, render_options: RenderOptions) -> &[Row] {
        self.drawn.take_if(|(drawn_as, _)| *drawn_as != render_options);
        let draw = || {
            let mut rows = entries::render(&self.entry, render_options);
            if !self.is_joined && !rows.is_empty() {
                rows.insert(0, Row::default());
            }
            (render_options, rows)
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

    /// Removes the unfinished block of an answer that has broken off.
    pub fn retract(&mut self) {
        if self.streaming.take().is_some() {
            self.items.pop();
        }
    }

    /// Returns the rows that are new for the scrollback, and then those that may still change.
    pub fn advance(&mut self, render_options: RenderOptions) -> (Vec<Row>, Vec<Row>) {
        let settled = self.items.len() - usize::from(self.streaming.is_some());
        let mut rows = Vec::new();
        for item in &mut self.items[std::mem::replace(&mut self.printed, settled)..settled] {
            rows.extend_from_slice(item.rows(render_options));
            item.drawn = None;
        }
        (
            rows,
            self.items
                .get_mut(settled)
                .map(|item| item.rows(render_options).to_vec())
                .unwrap_or_default(),
        )
    }

    fn back_from(
        &mut self,
        (mut item, mut row): Position,
        mut count: usize,
        render_options: RenderOptions,
    ) -> Position {
        while count > row && item > 0 {
            count -= row;
            item -= 1;
            row = self.items[item].rows(render_options).len();
        }
        (item, row.saturating_sub(count))
    }

    fn last_page(&mut self, height: usize, render_options: RenderOptions) -> Position {
        self.back_from((self.items.len(), 0), height, render_options)
    }

    pub fn page(&mut self, height: usize, render_options: RenderOptions) -> Vec<Row> {
        let last = self.last_page(height, render_options);
        self.top.take_if(|top| *top >= last);
        let (first, skipped) = self.top.unwrap_or(last);
        let rows = self.items[first..].iter_mut().enumerate().flat_map(|(index, item)| {
            item.rows(render_options).iter().skip(if index == 0 { skipped } else { 0 })
        });
        rows.take(height).cloned().collect()
    }

    /// Scrolls by `rows`, towards the end if that is positive.
    pub fn scroll(&mut self, rows: isize, height: usize, render_options: RenderOptions) {
        let last = self.last_page(height, render_options);
        let (mut item, mut row) =
            self.back_from(self.top.unwrap_or(last), rows.min(0).unsigned_abs(), render_options);
        row += rows.max(0).unsigned_abs();
        while let Some(past) =
            self.items.get_mut(item).and_then(|own| row.checked_sub(own.rows(render_options).len()))
        {
            item += 1;
            row = past;
        }
        self.top = Some((item, row)).filter(|top| *top < last);
    }

    pub fn is_scrolled(&self) -> bool {
        self.top.is_some()
    }

    pub fn follow(&mut self) {
        self.top = None;
    }

    pub fn whole_text(&mut self) -> String {
        self.text_from(0)
    }

    pub fn last_turn_text(&mut self) -> String {
        let begins_turn =
            |item: &Item| matches!(&item.entry, Entry::Prompt(text) if !is_command(text));
        self.text_from(self.items.iter().rposition(begins_turn).unwrap_or(self.items.len()))
    }

    /// Returns text with no colours and no wrapping, which the user can search in the terminal.
    fn text_from(&mut self, first: usize) -> String {
        let render_options = RenderOptions { width: usize::MAX, has_links: false, is_folded: true };
        let rows = self.items[first..].iter_mut().flat_map(|item| item.rows(render_options));
        rows.map(|row| format!("{}\n", row.text())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPTIONS: RenderOptions = RenderOptions { width: 40, has_links: false, is_folded: true };

    #[test]
    fn a_frame_draws_only_what_is_in_view() {
        let mut transcript = Transcript::default();
        (0..10_000).for_each(|number| transcript.stream(&format!("Paragraph {number}\n\n")));
        let last = |transcript: &mut Transcript| {
            transcript.page(10, OPTIONS).pop().unwrap().text().to_owned()
        };
        assert_eq!(last(&mut transcript), "  Paragraph 9999");
        transcript.scroll(-10, 10, OPTIONS);
        transcript.stream("More\n");
        assert_eq!(last(&mut transcript), "  Paragraph 9994");
        transcript.scroll(12, 10, OPTIONS);
        assert_eq!((last(&mut transcript), transcript.is_scrolled()), ("  More".to_owned(), false));
        assert_eq!(transcript.items.iter().filter(|item| item.drawn.is_some()).count(), 11);
    }
}
