//! One drawing: its cells, and what a click on each would mean.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Widget};
use ttypool_protocol::EndpointId;
use ttypool_protocol::layout::Side;
use ttypool_protocol::screen::{Link, Size};
use ttypool_protocol::text::{StyledText, visible};
use ttypool_screen::cluster;

use crate::commands::Action;
use crate::settings::Settings;
use crate::styles::style_of;

const TAB_STOP: usize = 8;

/// What a click on a part of the window means.
#[derive(Clone)]
pub enum ClickTarget {
    Action(Action),
    ActionOn(Action, String),
    Show(String),
    Pane(String),
    /// An edge of a pane. The title is the upper edge.
    Edge(String, Side),
    Sidebar,
    SidebarEntry(SidebarEntry),
    /// The top overlay. It also gets the clicks on the next two.
    Overlay,
    Row(usize),
    OverlayAction(Action),
}

/// One item of the sidebar.
#[derive(Clone, PartialEq)]
pub enum SidebarEntry {
    /// The heading above the terminals that are kept at the top, with the number that need the person.
    Waiting(usize),
    Project(String),
    Terminal(String),
    /// The line that stands for a project's finished terminals, with their number.
    Finished(String, usize),
    /// An endpoint that does not answer.
    Silent(EndpointId),
}

#[derive(Clone)]
pub struct ShownPane {
    pub target: String,
    pub area: Rect,
    /// The first row of the terminal's screen that is shown.
    pub top: u16,
    /// Whether nothing lies over it, so that its rows can be redrawn on their own.
    pub is_uncovered: bool,
}

#[derive(Default)]
pub struct Canvas {
    pub buffer: Buffer,
    pub cursor: Option<Position>,
    pub links: HashMap<Position, String>,
    pub click_targets: Vec<(Rect, ClickTarget)>,
    pub panes: Vec<ShownPane>,
    /// The terminals that it shows, each with its pane's size. A preview has no size.
    pub wanted: HashMap<String, Option<Size>>,
    /// The window without its two bars.
    pub body: Rect,
    pub tab_area: Rect,
    pub has_sidebar: bool,
    pub redraw_at: Option<Instant>,
}

/// Returns text from outside as a span in which escape sequences are shown and not obeyed.
pub fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(visible(text).into_owned(), style)
}

/// Returns one row of `area`, or an empty area if there is no such row.
pub fn row(area: Rect, index: usize) -> Rect {
    Rect { y: area.y.saturating_add(index as u16), height: 1, ..area }.intersection(area)
}

/// Returns `area` without its first rows.
pub fn below(area: Rect, rows: usize) -> Rect {
    let rows = rows.min(area.height.into()) as u16;
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// Returns `area` without its first columns.
pub fn after(area: Rect, columns: u16) -> Rect {
    let columns = columns.min(area.width);
    Rect { x: area.x + columns, width: area.width - columns, ..area }
}

/// Returns the bytes, column and width of each cell of one row.
pub fn columns(text: &str) -> impl Iterator<Item = (Range<usize>, usize, usize)> {
    let mut column = 0;
    cluster::cells(text).map(move |(bytes, width)| {
        let width = if text[bytes.clone()].starts_with('\t') {
            TAB_STOP - column % TAB_STOP
        } else {
            width
        };
        column += width;
        (bytes, column - width, width)
    })
}

/// Like [`wrapped`], but a row ends after a space where it can.
pub fn wrapped_at_words(text: &str, width: u16) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    while let Some(end) = end_of_row(&text[start..], width) {
        let end = text[start..start + end].rfind(' ').map_or(end, |space| space + 1);
        rows.push(start..start + end);
        start += end;
    }
    rows.push(start..text.len());
    rows
}

/// Returns the first byte of `text` that does not fit in a row of this width.
fn end_of_row(text: &str, width: u16) -> Option<usize> {
    let overflows = |(bytes, column, cell): &(Range<usize>, usize, usize)| {
        bytes.start > 0 && column + cell > usize::from(width)
    };
    columns(text).find(overflows).map(|(bytes, ..)| bytes.start)
}

/// Returns the bytes of each row that `text` takes at this width. There is always at least one row.
pub fn wrapped(text: &str, width: u16) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    while let Some(end) = end_of_row(&text[start..], width) {
        rows.push(start..start + end);
        start += end;
    }
    rows.push(start..text.len());
    rows
}

impl Canvas {
    pub fn click_target_at(&self, at: Position) -> Option<ClickTarget> {
        self.click_targets.iter().rfind(|(area, _)| area.contains(at)).map(|(_, hit)| hit.clone())
    }

    pub fn pane(&self, target: &str) -> Option<&ShownPane> {
        self.panes.iter().find(|pane| pane.target == target)
    }

    pub fn redraw_by(&mut self, at: Instant) {
        self.redraw_at = Some(self.redraw_at.map_or(at, |other| other.min(at)));
    }

    pub fn widget(&mut self, area: Rect, widget: impl Widget) {
        let area = area.intersection(self.buffer.area);
        if !area.is_empty() {
            widget.render(area, &mut self.buffer);
        }
    }

    pub fn clear(&mut self, area: Rect) {
        self.widget(area, Clear);
        self.links.retain(|at, _| !area.contains(*at));
    }

    /// Clears `area` for something that lies over the panes.
    pub fn cover(&mut self, area: Rect, hit: ClickTarget) {
        self.clear(area);
        self.cursor.take_if(|at| area.contains(*at));
        self.panes.iter_mut().for_each(|pane| pane.is_uncovered &= !pane.area.intersects(area));
        self.click_targets.push((area, hit));
    }

    /// Draws a box in the middle of the body, and returns the area inside it.
    pub fn popup(&mut self, width: u16, height: u16, title: &str, settings: &Settings) -> Rect {
        let width = width.min(self.body.width);
        let height = height.min(self.body.height);
        let x = self.body.x + (self.body.width - width) / 2;
        let y = self.body.y + (self.body.height - height) / 3;
        let area = Rect { x, y, width, height };
        self.cover(area, ClickTarget::Overlay);
        let title = span(&format!(" {title} "), settings.theme.accent);
        let border = Style { add_modifier: Default::default(), ..settings.theme.accent };
        self.widget(
            area,
            Block::bordered().border_set(settings.glyphs.border).border_style(border).title(title),
        );
        area.inner(Margin::new(2, 1))
    }

    /// Draws one line, with an ellipsis if it does not fit. Returns the room that is left after it.
    pub fn text<'a>(&mut self, area: Rect, spans: impl IntoIterator<Item = Span<'a>>) -> Rect {
        let area = row(area, 0);
        let line = Line::from_iter(spans);
        self.widget(area, &line);
        if line.width() > usize::from(area.width) {
            self.widget(after(area, area.width.saturating_sub(1)), "…");
        }
        after(area, line.width().min(area.width.into()) as u16)
    }

    /// Draws `left`, and `right` at the row's end. `right` is left out if it would take most of the
    /// row.
    pub fn text_and<'a>(
        &mut self,
        area: Rect,
        left: impl IntoIterator<Item = Span<'a>>,
        right: Vec<Span<'a>>,
    ) {
        let width = right.iter().map(Span::width).sum::<usize>().min(u16::MAX.into()) as u16;
        let room = area.width.saturating_sub(width);
        if width == 0 || room < area.width / 3 {
            self.text(area, left);
        } else {
            self.text(Rect { width: room.saturating_sub(1), ..area }, left);
            self.text(after(area, room), right);
        }
    }

    pub fn fill(&mut self, area: Rect, symbol: &str, style: Style) {
        for at in area.intersection(self.buffer.area).positions() {
            self.buffer[at].set_symbol(symbol).set_style(style);
        }
    }

    /// Replaces every style in `area` with this one.
    pub fn highlight(&mut self, area: Rect, style: Style) {
        self.buffer.set_style(area, Style::reset().patch(style));
    }

    /// Draws `bytes` of a terminal's own text on the first row of `area`.
    pub fn output(
        &mut self,
        area: Rect,
        content: &StyledText,
        bytes: Range<usize>,
        links: &[Link],
    ) {
        let area = row(area, 0).intersection(self.buffer.area);
        let mut style = (Default::default(), Style::new());
        for (cell, column, width) in columns(&content.text[bytes.clone()]) {
            let cell = bytes.start + cell.start..bytes.start + cell.end;
            let Some((text, own)) = content.spans(cell.clone()).next() else { return };
            if area.is_empty() || column + width > usize::from(area.width) {
                return;
            }
            if own != style.0 {
                style = (own, style_of(own));
            }
            let at = Position::new(area.x + column as u16, area.y);
            if width > 0 {
                self.buffer[at]
                    .set_symbol(if text.starts_with(char::is_control) { " " } else { text })
                    .set_style(style.1);
            }
            self.links.extend(
                links
                    .iter()
                    .find(|link| link.bytes.contains(&cell.start))
                    .map(|link| (at, link.uri.clone())),
            );
        }
    }
}
