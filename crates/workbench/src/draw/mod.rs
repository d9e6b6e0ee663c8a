//! Draws the whole window, or only the changed rows of one pane.

mod bars;
pub mod describe;
pub mod panes;
mod sidebar;
mod welcome;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ttypool_os::tty;
use ttypool_protocol::screen::{Modes, Size};

use crate::canvas::{Canvas, ClickTarget, ShownPane, after, below, row};
use crate::state::{Arrival, LiveScreen, Mode, Workbench};

/// A window with fewer rows gives them all to the panes.
const MIN_ROWS_FOR_BARS: u16 = 5;
/// A narrower tab has no sidebar beside it, unless the person asks.
const MIN_TAB_COLUMNS: u16 = 64;
const BUTTON_REPORTS: u16 = 1002;

impl Workbench {
    pub fn draw_if_needed(&mut self) {
        if !std::mem::take(&mut self.needs_redraw) || self.pool.revision == 0 {
            return;
        }
        if let Some(focus) = self.view.focus(&self.layout).filter(|_| self.view.popup().is_none()) {
            self.jumps.note(focus, Arrival::Plain);
        }
        self.follow_focus_with_overlays();
        let size = tty::window_size().unwrap_or(Size { cols: 80, rows: 24 });
        let area =
            Rect::new(0, 0, size.cols.min(*Size::COLS.end()), size.rows.min(*Size::ROWS.end()));
        if area != self.canvas.buffer.area {
            self.painter = Default::default();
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
        panes::draw_tab(&mut canvas, self);
        self.draw_resting(&mut canvas);
        panes::draw_float(&mut canvas, self);
        if has_sidebar {
            self.draw_sidebar(&mut canvas, None);
        }
        let mut overlays = std::mem::take(&mut self.overlays);
        for overlay in &mut overlays {
            canvas.cursor = None;
            canvas
                .click_targets
                .retain(|(_, hit)| !matches!(hit, ClickTarget::Overlay | ClickTarget::Row(_)));
            overlay.draw(&mut canvas, self);
        }
        self.overlays = overlays;
        if has_bars {
            bars::tabs(&mut canvas, row(area, 0), self);
            bars::hints(&mut canvas, below(area, usize::from(area.height) - 1), self);
        }
        bars::toast(&mut canvas, self);

        self.canvas = canvas;
        self.painter.show(&self.canvas, 0..area.height, &mut self.window.pending);
        self.connect_shown_screens();
        self.mirror_modes();
        self.note_what_is_seen();
    }

    /// Draws the overlays that wait in their panes. They take neither the cursor nor a click.
    fn draw_resting(&mut self, canvas: &mut Canvas) {
        let cursor = canvas.cursor;
        let mut resting = std::mem::take(&mut self.resting);
        resting.values_mut().for_each(|overlay| overlay.draw(canvas, self));
        self.resting = resting;
        canvas.click_targets.retain(|(_, hit)| !matches!(hit, ClickTarget::Overlay));
        canvas.cursor = cursor;
    }

    /// Returns the sidebar's width, including its border.
    pub fn sidebar_width(&self, columns: u16) -> u16 {
        let own = Some(self.settings.sidebar_width).filter(|width| *width > 0);
        (own.unwrap_or(32) + 1).min(columns)
    }

    /// Draws the changed rows of one pane. A key's echo goes through here, so it does as little as
    /// it can.
    pub fn redraw_rows(&mut self, target: &str, rows: &[u16]) {
        let pane = self.canvas.pane(target).cloned();
        let screen = self.screens.get(target);
        let is_enough = |(pane, screen): &(ShownPane, &LiveScreen)| {
            pane.is_uncovered
                && self.overlays.is_empty()
                && !self.needs_redraw
                && pane.top == panes::top_row(screen, pane.area)
        };
        let Some((pane, screen)) = pane.zip(screen).filter(is_enough) else {
            self.needs_redraw = true;
            return;
        };
        let shown = rows.iter().filter_map(|index| {
            Some((index.checked_sub(pane.top)?, &screen.rows[usize::from(*index)]))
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
            self.canvas.cursor = panes::cursor(screen, pane.area, pane.top);
        }
        self.painter.show(&self.canvas, drawn.into_iter(), &mut self.window.pending);
    }

    /// Has the window encode keys and the mouse as the focused program wants them.
    fn mirror_modes(&mut self) {
        let screen = self.view.focus(&self.layout).and_then(|target| self.screens.get(target));
        let screen = if self.overlays.is_empty() { screen } else { None };
        let wanted = screen.map(|screen| screen.modes()).unwrap_or_default();
        let keys = if self.typing.mode == Mode::Prefixed {
            Modes { kitty_keys: 0, modify_other_keys: 0, ..wanted }
        } else {
            wanted
        };
        let mouse = wanted.mouse.max(if self.settings.takes_mouse { BUTTON_REPORTS } else { 0 });
        let shape =
            screen.and_then(|screen| screen.state.as_ref()).map_or(0, |state| state.cursor.shape);
        // Focus reports stay on, whatever the program wants.
        self.window.set_modes(Modes { mouse, focus_events: false, ..keys }, shape);
    }
}
