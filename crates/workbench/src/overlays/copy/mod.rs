//! Copy mode: all of a terminal's history and conversation, to scroll, search and copy from.

mod fetch;
mod pattern;
mod viewport;

use ratatui::layout::{Position, Rect};
use ttypool_protocol::ops::{Match, Page};
use ttypool_protocol::text::StyledText;

use self::fetch::Goal;
pub use self::pattern::SearchPattern;
pub use self::viewport::wrapped;
use self::viewport::{TextPosition, Viewport};
use super::field::Field;
use super::{Event, Next, Overlay, Pointer};
use crate::canvas::{Canvas, ClickTarget, after, below, columns, row, span};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

#[derive(Default)]
pub struct CopyMode {
    target: String,
    viewport: Viewport,
    area: Rect,
    is_loaded: bool,
    /// The end of the selection that is not at the cursor, and whether whole lines are selected.
    anchor: Option<(TextPosition, bool)>,
    pattern: Option<SearchPattern>,
    searches_backward: bool,
    /// The search field, while a search is being typed.
    query: Option<Field>,
    /// Whether the wheel opened copy mode. Scrolling back to the end then leaves it.
    is_by_wheel: bool,
    /// Whether it holds only the pane's rows, because a drag across them opened it.
    is_screen: bool,
}

impl CopyMode {
    fn new(workbench: &Workbench, target: &str) -> Self {
        let area =
            workbench.canvas.pane(target).map_or(workbench.canvas.tab_area, |pane| pane.area);
        let mut copy = Self { target: target.to_owned(), area, ..Self::default() };
        copy.viewport.width = area.width;
        copy.viewport.height = area.height;
        copy
    }

    fn start(self, goal: Goal, workbench: &mut Workbench) {
        self.fetch(goal, workbench);
        workbench.open(self);
    }

    pub fn open(workbench: &mut Workbench, target: &str) {
        Self::new(workbench, target).start(Goal::Line(u64::MAX), workbench);
    }

    pub fn open_by_wheel(workbench: &mut Workbench, target: &str) {
        Self { is_by_wheel: true, ..Self::new(workbench, target) }
            .start(Goal::Line(u64::MAX), workbench);
    }

    /// Opens copy mode at a search's hit. A hit in a conversation has no line number, so it is
    /// found again by its text.
    pub fn open_at(workbench: &mut Workbench, hit: &Match, pattern: SearchPattern) {
        let start = &hit.text[..hit.text.floor_char_boundary(500)];
        let by_text = || Goal::Match {
            pattern: format!("^(> )?{}", regex::escape(start)),
            from: u64::MAX,
            backward: true,
        };
        Self { pattern: Some(pattern), ..Self::new(workbench, &hit.target) }
            .start(hit.line.map_or_else(by_text, Goal::Line), workbench);
    }

    pub fn select_on_screen(workbench: &mut Workbench, target: &str, from: Position, to: Position) {
        let Some(pane) = workbench.canvas.pane(target) else { return };
        let Some(screen) = workbench.screens.get(target) else { return };
        let mut lines = vec![StyledText::default()];
        for shown in screen.rows.iter().skip(pane.top.into()).take(pane.area.height.into()) {
            lines.last_mut().into_iter().for_each(|line| line.push(&shown.content));
            lines.extend((!shown.wrapped).then(StyledText::default));
        }
        let mut copy = Self { is_loaded: true, is_screen: true, ..Self::new(workbench, target) };
        copy.viewport.top = TextPosition::line(1);
        copy.viewport.cursor = TextPosition::line(1);
        copy.viewport.page =
            Page { from: 1, first: 1, screen_from: 1, last: lines.len() as u64, lines };
        copy.point(Pointer::Press, from, workbench);
        copy.point(Pointer::Drag, to, workbench);
        workbench.open(copy);
        workbench.needs_redraw = true;
    }

    /// Returns the selection's start, and the position after its last byte.
    fn selection(&self) -> Option<(TextPosition, TextPosition)> {
        let (anchor, is_lines) = self.anchor?;
        let start = anchor.min(self.viewport.cursor);
        let end = anchor.max(self.viewport.cursor);
        Some(match is_lines {
            true => (TextPosition::line(start.line), TextPosition { byte: usize::MAX, ..end }),
            // If the end's line is no longer loaded, its cell is taken to be one byte long.
            false => {
                (start, TextPosition { byte: self.viewport.past(end).max(end.byte + 1), ..end })
            }
        })
    }

    fn finish(&mut self, workbench: &mut Workbench) -> Next {
        self.anchor.get_or_insert((self.viewport.cursor, true));
        self.selection().inspect(|(start, end)| self.copy(*start, *end, workbench));
        Next::Close
    }

    fn point(&mut self, pointer: Pointer, at: Position, workbench: &mut Workbench) -> Next {
        let down = i32::from(at.y) - i32::from(self.area.y);
        let position = self
            .viewport
            .position_at(down.clamp(-1, self.area.height.into()), at.x.saturating_sub(self.area.x));
        match pointer {
            Pointer::Wheel(1..)
                if self.is_by_wheel && self.anchor.is_none() && self.viewport.is_at_bottom() =>
            {
                return Next::Close;
            }
            Pointer::Wheel(lines) => self.viewport.scroll(lines),
            Pointer::Press => {
                self.anchor = None;
                self.viewport.put(position);
            }
            Pointer::Drag => {
                self.anchor.get_or_insert((self.viewport.cursor, false));
                self.viewport.put(position);
            }
            Pointer::Release if self.anchor.is_some() => {
                // In history, copy mode stays open so that the person can read on.
                let next = self.finish(workbench);
                self.anchor = None;
                return if self.is_screen { next } else { Next::Stay };
            }
            Pointer::Release => {}
        }
        Next::Stay
    }

    fn act(&mut self, action: Action, workbench: &mut Workbench) -> Next {
        match action {
            Action::Cancel if self.anchor.take().is_none() => return Next::Close,
            Action::Accept => return self.finish(workbench),
            Action::Select | Action::SelectLines => {
                self.anchor = Some((self.viewport.cursor, action == Action::SelectLines))
            }
            Action::First => self.fetch(Goal::Line(1), workbench),
            Action::Last => self.fetch(Goal::Line(u64::MAX), workbench),
            Action::Find { backward } => {
                self.query = Some(Field::default());
                self.searches_backward = backward;
            }
            Action::FindAgain { reversed } => {
                self.pattern.clone().inspect(|pattern| {
                    self.find_next(pattern, self.searches_backward != reversed, workbench)
                });
            }
            motion => self.viewport.go(motion),
        }
        Next::Stay
    }

    fn draw_rows(&self, canvas: &mut Canvas, workbench: &Workbench) {
        let theme = &workbench.settings.theme;
        let selection = self.selection();
        for (index, (line, bytes)) in self.viewport.shown().into_iter().enumerate() {
            let area = row(self.area, index);
            let text = self.viewport.text(line);
            canvas.output(area, self.viewport.content(line), bytes.clone(), &[]);
            let found: Vec<_> = self
                .pattern
                .iter()
                .flat_map(|pattern| pattern.matches(text))
                .filter(|found| found.end > bytes.start)
                .take(1000)
                .collect();
            let blank = bytes.is_empty().then_some((0..0, 0, 1));
            for (cell, column, width) in columns(&text[bytes.clone()]).chain(blank) {
                let position = TextPosition { line, byte: bytes.start + cell.start };
                let room = after(area, column as u16);
                let cell = Rect { width: room.width.min(width as u16), ..room };
                if selection.is_some_and(|(start, end)| (start..end).contains(&position)) {
                    canvas.highlight(cell, theme.selected);
                } else if found.iter().any(|found| found.contains(&position.byte)) {
                    canvas.highlight(cell, theme.waiting);
                }
                canvas.cursor =
                    canvas.cursor.or((position == self.viewport.cursor && !cell.is_empty())
                        .then(|| cell.as_position()));
            }
        }
    }
}

impl Overlay for CopyMode {
    fn contexts(&self) -> &'static [KeyContext] {
        if self.query.is_some() { &[KeyContext::Form] } else { &[KeyContext::Copy] }
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        if self.query.is_some() {
            return vec![(Action::Accept, "search"), (Action::Cancel, "cancel")];
        }
        let mut hints = vec![(Action::Find { backward: true }, "search")];
        hints
            .extend(self.pattern.as_ref().map(|_| (Action::FindAgain { reversed: false }, "next")));
        hints.extend([
            (Action::Select, "select"),
            (Action::PageUp, "up"),
            (Action::First, "top"),
            (Action::Last, "bottom"),
        ]);
        hints.extend([(Action::Accept, "copy"), (Action::Cancel, "leave")]);
        hints
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let Some(area) = canvas.pane(&self.target).map(|pane| pane.area) else {
            return;
        };
        if !self.is_loaded {
            return;
        }
        self.area = area;
        self.viewport.width = area.width;
        self.viewport.height = area.height;
        self.viewport.reveal();
        canvas.cover(area, ClickTarget::Overlay);
        self.draw_rows(canvas, workbench);
        let theme = &workbench.settings.theme;
        if !self.is_screen {
            let place = span(
                &format!(" copy mode {}/{} ", self.viewport.cursor.line, self.viewport.page.last),
                theme.selected,
            );
            let title = Rect { y: area.y.saturating_sub(1), ..area };
            let room = row(after(title, area.width.saturating_sub(place.width() as u16)), 0);
            canvas.clear(room);
            canvas.text(room, [place]);
        }
        if let Some(query) = &mut self.query {
            let line = below(area, usize::from(area.height).saturating_sub(1));
            canvas.cover(line, ClickTarget::Overlay);
            canvas.cursor = None;
            let rest = canvas.text(
                line,
                [span(
                    if self.searches_backward { "Search up: " } else { "Search down: " },
                    theme.accent,
                )],
            );
            query.draw_focused(canvas, rest, "text or a regex", theme.faint);
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let next = match (event, &mut self.query) {
            (Event::Action(Action::Accept), Some(query)) => {
                self.pattern = SearchPattern::new(&query.text()).or(self.pattern.take());
                self.query = None;
                self.act(Action::FindAgain { reversed: false }, workbench)
            }
            (Event::Action(Action::Cancel), query @ Some(_)) => {
                *query = None;
                Next::Stay
            }
            (event, Some(query)) => {
                query.take(&event);
                Next::Stay
            }
            (Event::Action(action), None) => self.act(action, workbench),
            (Event::Mouse(pointer, at), None) => self.point(pointer, at, workbench),
            _ => Next::Stay,
        };
        if next == Next::Stay
            && workbench.typing.deadline().is_none()
            && !self.viewport.has_lines_around(self.viewport.cursor.line)
        {
            self.fetch(Goal::Refill, workbench);
        }
        next
    }
}
