//! Copy mode: all of a terminal's history and conversation, to scroll, search and copy from.

mod fetch;
mod keys;
mod motions;
mod pattern;
mod search;
mod selection;
mod viewport;

use ratatui::layout::{Position, Rect};
use ttypool_protocol::ops::{Match, Page};
use ttypool_protocol::text::StyledText;

use self::fetch::Goal;
use self::motions::Jump;
pub use self::pattern::SearchPattern;
use self::search::Search;
use self::selection::{Anchor, Extent};
use self::viewport::{TextPosition, Viewport};
use super::field::Field;
use super::{Event, Next, Overlay, Pointer};
use crate::canvas::{Canvas, ClickTarget, after, columns, row, span};
use crate::commands::{Action, Copying, KeyContext, Motion, Stop, Way};
use crate::state::Workbench;

const WHEEL_ROWS: i32 = 3;

#[derive(Default)]
pub struct CopyMode {
    target: String,
    contexts: &'static [KeyContext],
    viewport: Viewport,
    area: Rect,
    is_loaded: bool,
    /// How far it scrolls as soon as it has its lines.
    first_scroll: i32,
    anchor: Option<Anchor>,
    mark: Option<TextPosition>,
    pattern: Option<SearchPattern>,
    search_way: Way,
    last_jump: Option<Jump>,
    asking: Option<Asking>,
    /// The count that has been typed for the next motion, or 0.
    count: u32,
    /// A motion that waits for lines, and how many more times it is to be made.
    pending: Option<(Motion, u32)>,
    /// Whether the wheel opened copy mode. Scrolling back to the end then leaves it.
    is_by_wheel: bool,
    /// Whether it holds only the pane's rows, because the mouse opened it to select from them.
    is_screen: bool,
}

/// What the next keys are taken as, in place of commands.
enum Asking {
    Search(Box<Search>),
    Line(Box<Field>),
    Character(Way, Stop),
}

impl CopyMode {
    fn new(workbench: &Workbench, target: &str) -> Self {
        let area =
            workbench.canvas.pane(target).map_or(workbench.canvas.tab_area, |pane| pane.area);
        let contexts = workbench.settings.copy_contexts;
        let mut copy = Self { target: target.to_owned(), contexts, area, ..Self::default() };
        copy.viewport.width = area.width;
        copy.viewport.height = area.height;
        copy
    }

    fn start(self, goal: Goal, workbench: &mut Workbench) {
        workbench.resting.remove(&self.target);
        self.fetch(goal, workbench);
        workbench.open(self);
    }

    pub fn open(workbench: &mut Workbench, target: &str) {
        Self::new(workbench, target).start(Goal::Line(u64::MAX), workbench);
    }

    pub fn open_above(workbench: &mut Workbench, target: &str) {
        let copy = Self::new(workbench, target);
        Self { first_scroll: -i32::from(copy.area.height), ..copy }
            .start(Goal::Line(u64::MAX), workbench);
    }

    pub fn open_by_wheel(workbench: &mut Workbench, target: &str) {
        Self { is_by_wheel: true, first_scroll: -WHEEL_ROWS, ..Self::new(workbench, target) }
            .start(Goal::Line(u64::MAX), workbench);
    }

    /// Opens copy mode at a search's hit. A hit in a conversation has no line number, so it is
    /// found again by its text.
    pub fn open_at(workbench: &mut Workbench, hit: &Match, pattern: SearchPattern) {
        let start = &hit.text[..hit.text.floor_char_boundary(500)];
        let by_text = || Goal::Match {
            pattern: format!("^(> )?{}", regex::escape(start)),
            from: u64::MAX,
            way: Way::Backward,
        };
        Self { pattern: Some(pattern), ..Self::new(workbench, &hit.target) }
            .start(hit.line.map_or_else(by_text, Goal::Line), workbench);
    }

    /// Opens copy mode for a drag that has come as far as `to`, or for a double or triple click.
    pub fn select_on_screen(
        workbench: &mut Workbench,
        target: &str,
        from: Position,
        to: Option<Position>,
    ) {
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
        to.map(|to| copy.point(Pointer::Drag, to, workbench));
        workbench.open(copy);
        workbench.needs_redraw = true;
    }

    /// Copies the selection or else the cursor's line, after `start`.
    fn finish(&mut self, start: String, workbench: &mut Workbench) -> Next {
        let anchor = self.anchor.take().unwrap_or(Anchor::at_cursor(&self.viewport, Extent::Lines));
        self.copy(anchor.selection(&self.viewport), start, workbench);
        Next::Close
    }

    fn select_by_clicks(&mut self, clicks: u8) {
        let TextPosition { line, byte } = self.viewport.cursor;
        self.anchor = (clicks == 3).then(|| Anchor::at_cursor(&self.viewport, Extent::Lines));
        if clicks == 2
            && let Some(word) = motions::clicked_word(self.viewport.text(line), byte)
        {
            self.viewport.put(TextPosition { line, byte: word.start });
            self.anchor = Some(Anchor::at_cursor(&self.viewport, Extent::Characters));
            self.viewport.put(TextPosition { line, byte: word.end - 1 });
        }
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
                self.viewport.put(position);
                self.select_by_clicks(workbench.typing.clicks);
            }
            Pointer::Drag => {
                self.anchor.get_or_insert(Anchor::at_cursor(&self.viewport, Extent::Characters));
                self.viewport.put(position);
            }
            Pointer::Release if self.anchor.is_some() => {
                // In history, copy mode stays open so that the person can read on.
                let next = self.finish(String::new(), workbench);
                return if self.is_screen { next } else { Next::Stay };
            }
            Pointer::Release if self.is_screen => return Next::Close,
            Pointer::Release => {}
        }
        Next::Stay
    }

    fn draw_rows(&self, canvas: &mut Canvas, workbench: &Workbench) {
        let theme = &workbench.settings.theme;
        let selection = self.anchor.map(|anchor| anchor.selection(&self.viewport));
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
            let selection = selection.as_ref().filter(|own| own.lines().contains(&line));
            let selected = selection.map(|selection| selection.bytes_of(line, text));
            let blank = bytes.is_empty().then_some((0..0, 0, 1));
            for (cell, column, width) in columns(&text[bytes.clone()]).chain(blank) {
                let position = TextPosition { line, byte: bytes.start + cell.start };
                let room = after(area, column as u16);
                let cell = Rect { width: room.width.min(width as u16), ..room };
                if selected
                    .as_ref()
                    .is_some_and(|own| text.is_empty() || own.contains(&position.byte))
                {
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
        if self.asking.is_some() { &[KeyContext::Form] } else { self.contexts }
    }

    fn stays_in(&self) -> Option<&str> {
        (self.is_loaded && !self.is_screen && self.asking.is_none()).then_some(&self.target)
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        if self.asking.is_some() {
            return vec![(Action::Accept, "go"), (Action::Cancel, "cancel")];
        }
        let mut hints = vec![(Action::Copying(Copying::Search(Way::Backward)), "search")];
        hints.extend(
            self.pattern.as_ref().map(|_| (Action::Motion(Motion::Match(Way::Forward)), "next")),
        );
        hints.extend([
            (Action::Copying(Copying::Select), "select"),
            (Action::Motion(Motion::Page(Way::Backward)), "up"),
            (Action::Motion(Motion::Prompt(Way::Backward)), "prompt"),
            (Action::Motion(Motion::End(Way::Backward)), "top"),
            (Action::Motion(Motion::End(Way::Forward)), "bottom"),
            (Action::Accept, "copy"),
            (Action::Cancel, "leave"),
        ]);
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
            let count =
                if self.count > 0 { format!("{}× · ", self.count) } else { String::new() };
            let place = span(
                &format!(
                    " {count}copy mode {}/{} ",
                    self.viewport.cursor.line, self.viewport.page.last
                ),
                theme.selected,
            );
            let title = Rect { y: area.y.saturating_sub(1), ..area };
            let room = row(after(title, area.width.saturating_sub(place.width() as u16)), 0);
            canvas.clear(room);
            canvas.text(room, [place]);
        }
        let (field, label, placeholder) = match &mut self.asking {
            Some(Asking::Search(search)) => {
                let label =
                    if self.search_way == Way::Forward { "Search down: " } else { "Search up: " };
                (&mut search.field, label, "text or a regex")
            }
            Some(Asking::Line(field)) => (&mut **field, "Go to line: ", "its number"),
            _ => return,
        };
        // The field must not hide the match that the cursor is on.
        let is_at_bottom = canvas.cursor.is_some_and(|cursor| cursor.y + 1 == area.bottom());
        let line =
            row(area, if is_at_bottom { 0 } else { usize::from(area.height).saturating_sub(1) });
        if let Some(cursor) = canvas.cursor.take() {
            canvas.highlight(Rect::new(cursor.x, cursor.y, 1, 1), theme.selected);
        }
        canvas.cover(line, ClickTarget::Overlay);
        let rest = canvas.text(line, [span(label, theme.accent)]);
        field.draw_focused(canvas, rest, placeholder, theme.faint);
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let next = match (event, self.asking.take()) {
            (event, Some(asking)) => {
                self.answer(asking, &event, workbench);
                Next::Stay
            }
            (Event::Mouse(pointer, at), None) => self.point(pointer, at, workbench),
            (event, None) => self.take_key(&event, workbench),
        };
        if next == Next::Stay && workbench.typing.deadline().is_none() && !self.has_room_to_move() {
            self.fetch(Goal::Position(self.viewport.cursor), workbench);
        }
        next
    }
}
