//! A list with a selection, and the line that filters it.

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::Rect;
use ttypool_protocol::layout::Side;

use super::field::Field;
use super::{Event, Pointer};
use crate::canvas::{Canvas, ClickTarget, below, row, span};
use crate::commands::Action;
use crate::settings::Theme;

#[derive(Default)]
pub struct SelectList {
    pub query: Field,
    pub selected: usize,
    offset: usize,
    /// The number of items at the last drawing.
    count: usize,
    /// The number of rows in sight at the last drawing.
    page: usize,
}

impl SelectList {
    /// Handles the events that move the selection, and returns any other. A click selects its row
    /// and becomes an `Accept`.
    pub fn navigate(&mut self, event: Event) -> Option<Event> {
        let step = match event {
            Event::Action(Action::Go(Side::Up)) => -1,
            Event::Action(Action::Go(Side::Down)) => 1,
            Event::Action(Action::PageUp) => -self.page.cast_signed(),
            Event::Action(Action::PageDown) => self.page.cast_signed(),
            Event::Mouse(Pointer::Wheel(lines), _) => lines.signum() as isize,
            Event::Click(index) => {
                self.selected = index;
                return Some(Event::Action(Action::Accept));
            }
            other => return Some(other),
        };
        self.selected = self.selected.saturating_add_signed(step).min(self.count.saturating_sub(1));
        None
    }

    /// Like [`Self::navigate`], but typed text goes to the query.
    pub fn take(&mut self, event: Event) -> Option<Action> {
        if self.query.take(&event) {
            self.selected = 0;
        }
        match self.navigate(event)? {
            Event::Action(action) => Some(action),
            _ => None,
        }
    }

    /// Draws the query, and returns the room below it.
    pub fn draw_query(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        placeholder: &str,
        theme: &Theme,
    ) -> Rect {
        let rest = canvas.text(area, [span("> ", theme.accent)]);
        self.query.draw_focused(canvas, rest, placeholder, theme.faint);
        below(area, 1 + usize::from(area.height > 8))
    }

    /// Says so if the query has left no row.
    pub fn draw_no_match(&self, canvas: &mut Canvas, area: Rect, theme: &Theme) {
        if self.count == 0 {
            canvas.text(area, [span("Nothing matches.", theme.faint)]);
        }
    }

    pub fn draw_rows(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        count: usize,
        theme: &Theme,
        mut draw: impl FnMut(&mut Canvas, Rect, usize),
    ) {
        self.count = count;
        self.page = usize::from(area.height);
        self.selected = self.selected.min(count.saturating_sub(1));
        self.offset =
            self.offset.max((self.selected + 1).saturating_sub(self.page)).min(self.selected);
        for index in (self.offset..count).take(self.page) {
            let line = row(area, index - self.offset);
            draw(canvas, line, index);
            canvas.click_targets.push((line, ClickTarget::Row(index)));
            if index == self.selected {
                canvas.highlight(line, theme.selected);
            }
        }
    }
}

/// A fuzzy query. Each of its words must match within one of an item's texts.
pub struct Fuzzy {
    /// Each word, to match fuzzily and to match as it is.
    words: Vec<[Atom; 2]>,
    matcher: Matcher,
    scratch: Vec<char>,
}

impl Fuzzy {
    pub fn new<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let atom = |word| {
            [AtomKind::Fuzzy, AtomKind::Substring].map(|kind| {
                Atom::new(word, CaseMatching::Ignore, Normalization::Smart, kind, false)
            })
        };
        Self {
            words: words.into_iter().map(atom).collect(),
            matcher: Matcher::default(),
            scratch: Vec::new(),
        }
    }

    /// Returns a higher score for a better match, and `None` for no match.
    pub fn score(&mut self, texts: &[&str]) -> Option<u32> {
        self.score_with(texts, &[])
    }

    /// Like [`Self::score`], but a word may also be found whole in one of `long_texts`.
    pub fn score_with(&mut self, texts: &[&str], long_texts: &[&str]) -> Option<u32> {
        let Self { words, matcher, scratch } = self;
        let best = |[fuzzy, whole]: &[Atom; 2]| {
            let pairs = texts.iter().map(|text| (fuzzy, text));
            let pairs = pairs.chain(long_texts.iter().map(|text| (whole, text)));
            pairs.filter_map(|(word, text)| word.score(Utf32Str::new(text, scratch), matcher)).max()
        };
        words.iter().map(best).map(|score| score.map(u32::from)).sum()
    }
}

/// Returns the items that have a score, the best first. Equal ones keep their order.
pub fn ranked<T>(
    things: impl IntoIterator<Item = T>,
    mut score: impl FnMut(&T) -> Option<u32>,
) -> Vec<T> {
    let mut scored: Vec<_> =
        things.into_iter().filter_map(|thing| Some((score(&thing)?, thing))).collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, thing)| thing).collect()
}
