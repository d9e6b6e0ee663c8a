//! Copy mode: all of a terminal's history and conversation, to scroll, search and copy from.

mod fetch;
mod needle;
mod sheet;

use ratatui::layout::{Position, Rect};
use ttypool_protocol::ops::{Match, Page};
use ttypool_protocol::text::StyledText;

use self::fetch::Goal;
pub use self::needle::Needle;
pub use self::sheet::wrapped;
use self::sheet::{Sheet, Spot};
use super::field::Field;
use super::{Event, Next, Overlay, Pointer};
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::{Canvas, Hit, after, below, columns, row, span};

#[derive(Default)]
pub struct CopyMode {
    target: String,
    sheet: Sheet,
    area: Rect,
    is_loaded: bool,
    /// The selection's other end, and whether it takes whole lines.
    anchor: Option<(Spot, bool)>,
    needle: Option<Needle>,
    searches_backward: bool,
    /// While a search is being typed.
    query: Option<Field>,
    /// Scrolling back to the end leaves it.
    is_by_wheel: bool,
    /// It holds just the pane's rows, for a drag across them.
    is_screen: bool,
}

impl CopyMode {
    fn new(bench: &Bench, target: &str) -> Self {
        let area = bench.canvas.pane(target).map_or(bench.canvas.tab_area, |pane| pane.area);
        let mut copy = Self { target: target.to_owned(), area, ..Self::default() };
        (copy.sheet.width, copy.sheet.height) = (area.width, area.height);
        copy
    }

    fn start(self, goal: Goal, bench: &mut Bench) {
        self.fetch(goal, bench);
        bench.open(self);
    }

    pub fn open(bench: &mut Bench, target: &str) {
        Self::new(bench, target).start(Goal::Line(u64::MAX), bench);
    }

    pub fn open_by_wheel(bench: &mut Bench, target: &str) {
        Self { is_by_wheel: true, ..Self::new(bench, target) }.start(Goal::Line(u64::MAX), bench);
    }

    /// A hit in a conversation has no number, so it is found again by its text.
    pub fn open_at(bench: &mut Bench, hit: &Match, needle: Needle) {
        let start = &hit.text[..hit.text.floor_char_boundary(500)];
        let by_text = || Goal::Match {
            pattern: format!("^(> )?{}", regex::escape(start)),
            from: u64::MAX,
            backward: true,
        };
        Self { needle: Some(needle), ..Self::new(bench, &hit.target) }
            .start(hit.line.map_or_else(by_text, Goal::Line), bench);
    }

    pub fn select_on_screen(bench: &mut Bench, target: &str, from: Position, to: Position) {
        let (Some(pane), Some(feed)) = (bench.canvas.pane(target), bench.feeds.get(target)) else {
            return;
        };
        let mut lines = vec![StyledText::default()];
        for shown in feed.rows.iter().skip(pane.top.into()).take(pane.area.height.into()) {
            lines.last_mut().into_iter().for_each(|line| line.push(&shown.content));
            lines.extend((!shown.wrapped).then(StyledText::default));
        }
        let mut copy = Self { is_loaded: true, is_screen: true, ..Self::new(bench, target) };
        (copy.sheet.top, copy.sheet.cursor) = (Spot::line(1), Spot::line(1));
        copy.sheet.page =
            Page { from: 1, first: 1, screen_from: 1, last: lines.len() as u64, lines };
        copy.point(Pointer::Press, from, bench);
        copy.point(Pointer::Drag, to, bench);
        bench.open(copy);
        bench.is_stale = true;
    }

    /// The end is past the last byte.
    fn selection(&self) -> Option<(Spot, Spot)> {
        let (anchor, is_lines) = self.anchor?;
        let (start, end) = (anchor.min(self.sheet.cursor), anchor.max(self.sheet.cursor));
        Some(match is_lines {
            true => (Spot::line(start.line), Spot { byte: usize::MAX, ..end }),
            // The far end's line may no longer be at hand, and then one byte stands for its cell.
            false => (start, Spot { byte: self.sheet.past(end).max(end.byte + 1), ..end }),
        })
    }

    fn finish(&mut self, bench: &mut Bench) -> Next {
        self.anchor.get_or_insert((self.sheet.cursor, true));
        self.selection().inspect(|(start, end)| self.copy(*start, *end, bench));
        Next::Close
    }

    fn point(&mut self, pointer: Pointer, at: Position, bench: &mut Bench) -> Next {
        let down = i32::from(at.y) - i32::from(self.area.y);
        let spot = self
            .sheet
            .spot_at(down.clamp(-1, self.area.height.into()), at.x.saturating_sub(self.area.x));
        match pointer {
            Pointer::Wheel(1..)
                if self.is_by_wheel && self.anchor.is_none() && self.sheet.is_at_bottom() =>
            {
                return Next::Close;
            }
            Pointer::Wheel(lines) => self.sheet.scroll(lines),
            Pointer::Press => {
                self.anchor = None;
                self.sheet.put(spot);
            }
            Pointer::Drag => {
                self.anchor.get_or_insert((self.sheet.cursor, false));
                self.sheet.put(spot);
            }
            Pointer::Release if self.anchor.is_some() => {
                // In history, the person may well want to read on from here.
                let next = self.finish(bench);
                self.anchor = None;
                return if self.is_screen { next } else { Next::Stay };
            }
            Pointer::Release => {}
        }
        Next::Stay
    }

    fn act(&mut self, action: Action, bench: &mut Bench) -> Next {
        match action {
            Action::Cancel if self.anchor.take().is_none() => return Next::Close,
            Action::Accept => return self.finish(bench),
            Action::Select | Action::SelectLines => {
                self.anchor = Some((self.sheet.cursor, action == Action::SelectLines))
            }
            Action::First => self.fetch(Goal::Line(1), bench),
            Action::Last => self.fetch(Goal::Line(u64::MAX), bench),
            Action::Find { backward } => {
                (self.query, self.searches_backward) = (Some(Field::default()), backward)
            }
            Action::FindAgain { reversed } => {
                self.needle.clone().inspect(|needle| {
                    self.find_next(needle, self.searches_backward != reversed, bench)
                });
            }
            motion => self.sheet.go(motion),
        }
        Next::Stay
    }

    fn draw_rows(&self, canvas: &mut Canvas, bench: &Bench) {
        let (theme, selection) = (&bench.settings.theme, self.selection());
        for (index, (line, bytes)) in self.sheet.shown().into_iter().enumerate() {
            let (area, text) = (row(self.area, index), self.sheet.text(line));
            canvas.output(area, self.sheet.content(line), bytes.clone(), &[]);
            let found: Vec<_> = self
                .needle
                .iter()
                .flat_map(|needle| needle.matches(text))
                .filter(|found| found.end > bytes.start)
                .take(1000)
                .collect();
            let blank = bytes.is_empty().then_some((0..0, 0, 1));
            for (cell, column, width) in columns(&text[bytes.clone()]).chain(blank) {
                let (spot, room) =
                    (Spot { line, byte: bytes.start + cell.start }, after(area, column as u16));
                let cell = Rect { width: room.width.min(width as u16), ..room };
                if selection.is_some_and(|(start, end)| (start..end).contains(&spot)) {
                    canvas.highlight(cell, theme.selected);
                } else if found.iter().any(|found| found.contains(&spot.byte)) {
                    canvas.highlight(cell, theme.waiting);
                }
                canvas.cursor =
                    canvas
                        .cursor
                        .or((spot == self.sheet.cursor && !cell.is_empty())
                            .then(|| cell.as_position()));
            }
        }
    }
}

impl Overlay for CopyMode {
    fn scenes(&self) -> &'static [Scene] {
        if self.query.is_some() { &[Scene::Form] } else { &[Scene::Copy] }
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
        if self.query.is_some() {
            return vec![(Action::Accept, "search"), (Action::Cancel, "cancel")];
        }
        let mut hints = vec![(Action::Find { backward: true }, "search")];
        hints.extend(self.needle.as_ref().map(|_| (Action::FindAgain { reversed: false }, "next")));
        hints.extend([
            (Action::Select, "select"),
            (Action::PageUp, "up"),
            (Action::First, "top"),
            (Action::Last, "bottom"),
        ]);
        hints.extend([(Action::Accept, "copy"), (Action::Cancel, "leave")]);
        hints
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        let Some(area) = canvas.pane(&self.target).map(|pane| pane.area).filter(|_| self.is_loaded)
        else {
            return;
        };
        (self.area, self.sheet.width, self.sheet.height) = (area, area.width, area.height);
        self.sheet.reveal();
        canvas.cover(area, Hit::Overlay);
        self.draw_rows(canvas, bench);
        let theme = &bench.settings.theme;
        if !self.is_screen {
            let place = span(
                &format!(" copy mode {}/{} ", self.sheet.cursor.line, self.sheet.page.last),
                theme.selected,
            );
            let title = Rect { y: area.y.saturating_sub(1), ..area };
            let room = row(after(title, area.width.saturating_sub(place.width() as u16)), 0);
            canvas.clear(room);
            canvas.text(room, [place]);
        }
        if let Some(query) = &mut self.query {
            let line = below(area, usize::from(area.height).saturating_sub(1));
            canvas.cover(line, Hit::Overlay);
            canvas.cursor = None;
            let rest = canvas.text(
                line,
                [span(
                    if self.searches_backward { "Search up: " } else { "Search down: " },
                    theme.accent,
                )],
            );
            query.draw(canvas, rest, true, "text or a regex", theme.faint);
        }
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        let next = match (event, &mut self.query) {
            (Event::Action(Action::Accept), Some(query)) => {
                self.needle = Needle::new(&query.text()).or(self.needle.take());
                self.query = None;
                self.act(Action::FindAgain { reversed: false }, bench)
            }
            (Event::Action(Action::Cancel), query @ Some(_)) => {
                *query = None;
                Next::Stay
            }
            (event, Some(query)) => {
                query.take(&event);
                Next::Stay
            }
            (Event::Action(action), None) => self.act(action, bench),
            (Event::Mouse(pointer, at), None) => self.point(pointer, at, bench),
            _ => Next::Stay,
        };
        if next == Next::Stay
            && bench.typing.deadline().is_none()
            && !self.sheet.has_lines_around(self.sheet.cursor.line)
        {
            self.fetch(Goal::Refill, bench);
        }
        next
    }
}
