//! A long text, wrapped, that scrolls by pages.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::canvas::{Canvas, row, span, wrapped_at_words};
use crate::commands::Action;
use crate::settings::Theme;

#[derive(Default)]
pub struct Reader {
    top: usize,
    /// The number of rows in sight at the last drawing.
    page: usize,
}

impl Reader {
    /// Scrolls if that is what `action` means, and returns whether it is.
    pub fn scroll(&mut self, action: Action) -> bool {
        match action {
            Action::PageDown => self.top += self.page,
            Action::PageUp => self.top = self.top.saturating_sub(self.page),
            _ => return false,
        }
        true
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, text: &str, theme: &Theme) {
        let wrap =
            |line| wrapped_at_words(line, area.width).into_iter().map(move |bytes| &line[bytes]);
        let rows: Vec<&str> = text.lines().flat_map(wrap).collect();
        let height = usize::from(area.height);
        // The last row then says how much is out of sight.
        self.page = if rows.len() > height { height.saturating_sub(1) } else { height };
        self.top = self.top.min(rows.len().saturating_sub(self.page));
        for (index, text) in rows.iter().skip(self.top).take(self.page).enumerate() {
            canvas.text(row(area, index), [span(text, Style::new())]);
        }
        if let below @ 1.. = rows.len().saturating_sub(self.top + self.page) {
            canvas.text(
                row(area, self.page),
                [span(&format!("{below} more rows below"), theme.waiting)],
            );
        }
    }
}
