//! Drawing the whole window, or just the rows of a pane that have changed.

mod bars;
mod canvas;
pub mod describe;
pub mod panes;
pub mod sidebar;
mod welcome;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ttypool_os::tty;
use ttypool_protocol::screen::{Modes, Size};

pub use self::canvas::{Canvas, Hit, after, below, columns, row, span};
pub use self::sidebar::Sidebar;
use crate::bench::Bench;
use crate::feeds::Feed;
use crate::input::Mode;

/// A window with fewer rows gives them all to the panes.
const MIN_ROWS_FOR_BARS: u16 = 5;
/// A narrower tab has no sidebar beside it, unless the person asks.
const MIN_TAB_COLUMNS: u16 = 64;
const BUTTON_REPORTS: u16 = 1002;

impl Bench {
    pub fn draw_if_stale(&mut self) {
        if !std::mem::take(&mut self.is_stale) || self.pool.revision == 0 {
            return;
        }
        let size = tty::window_size().unwrap_or(Size { cols: 80, rows: 24 });
        let area =
            Rect::new(0, 0, size.cols.min(*Size::COLS.end()), size.rows.min(*Size::ROWS.end()));
        if area != self.canvas.buffer.area {
            self.surface = Default::default();
        }
        let has_bars = area.height >= MIN_ROWS_FOR_BARS;
        let body = if has_bars { Rect { y: 1, height: area.height - 2, ..area } } else { area };
        let width = self.sidebar_width(area.width);
        let has_room = self.settings.sidebar_width > 0 && area.width >= width + MIN_TAB_COLUMNS;
        let has_sidebar = self.sidebar.is_wanted.unwrap_or(has_room);
        let tab_area = after(body, if has_sidebar { width } else { 0 });
        let mut canvas = Canvas {
            buffer: Buffer::empty(area),
            body,
            tab_area,
            has_sidebar,
            ..Canvas::default()
        };

        if self.view.tab(&self.layout).is_none() {
            welcome::draw(&mut canvas, self);
        }
        panes::draw(&mut canvas, self);
        if has_sidebar {
            self.draw_sidebar(&mut canvas, None);
        }
        let mut overlays = std::mem::take(&mut self.overlays);
        for overlay in &mut overlays {
            canvas.cursor = None;
            canvas.hits.retain(|(_, hit)| !matches!(hit, Hit::Overlay | Hit::Row(_)));
            overlay.draw(&mut canvas, self);
        }
        self.overlays = overlays;
        if has_bars {
            bars::tabs(&mut canvas, row(area, 0), self);
            bars::hints(&mut canvas, below(area, usize::from(area.height) - 1), self);
        }
        bars::toast(&mut canvas, self);

        self.canvas = canvas;
        self.surface.show(&self.canvas, 0..area.height, &mut self.window.page);
        self.follow_drawing();
        self.mirror_modes();
        self.note_sight();
    }

    /// With its border.
    pub fn sidebar_width(&self, columns: u16) -> u16 {
        let own = Some(self.settings.sidebar_width).filter(|width| *width > 0);
        (own.unwrap_or(32) + 1).min(columns)
    }

    /// The way of a key's echo, so it does no more than it must.
    pub fn redraw_rows(&mut self, target: &str, rows: &[u16]) {
        let (pane, feed) = (self.canvas.pane(target).cloned(), self.feeds.get(target));
        let is_enough = |(pane, feed): &(canvas::ShownPane, &Feed)| {
            pane.is_bare
                && self.overlays.is_empty()
                && !self.is_stale
                && pane.top == panes::top_row(feed, pane.area)
        };
        let Some((pane, feed)) = pane.zip(feed).filter(is_enough) else {
            self.is_stale = true;
            return;
        };
        let shown = rows.iter().filter_map(|index| {
            Some((index.checked_sub(pane.top)?, &feed.rows[usize::from(*index)]))
        });
        let mut drawn = Vec::new();
        for (index, content) in shown.filter(|(index, _)| *index < pane.area.height) {
            let area = row(pane.area, index.into());
            self.canvas.clear(area);
            self.canvas.output(
                area,
                &content.content,
                0..content.content.text.len(),
                &content.links,
            );
            drawn.push(area.y);
        }
        if self.view.focus(&self.layout) == Some(target) {
            self.canvas.cursor = panes::cursor(feed, pane.area, pane.top);
        }
        self.surface.show(&self.canvas, drawn.into_iter(), &mut self.window.page);
    }

    /// The window encodes keys as the program that will get them wants.
    fn mirror_modes(&mut self) {
        let feed = self
            .view
            .focus(&self.layout)
            .and_then(|target| self.feeds.get(target))
            .filter(|_| self.overlays.is_empty());
        let wanted = feed.map(|feed| feed.modes()).unwrap_or_default();
        let keys = if self.typing.mode == Mode::Prefixed {
            Modes { kitty_keys: 0, modify_other_keys: 0, ..wanted }
        } else {
            wanted
        };
        let mouse = wanted.mouse.max(if self.settings.takes_mouse { BUTTON_REPORTS } else { 0 });
        let shape = feed.and_then(|feed| feed.state.as_ref()).map_or(0, |state| state.cursor.shape);
        // Focus reports stay on, whatever the program wants.
        self.window.set_modes(Modes { mouse, focus_events: false, ..keys }, shape);
    }
}
