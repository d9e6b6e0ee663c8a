//! Draws one frame: the transcript, with the dock below it.

use std::io;

use super::app::App;
use super::dock;
use super::terminal::Terminal;

impl App {
    pub fn draw(&mut self, terminal: &mut Terminal) -> io::Result<()> {
        let (width, height) = terminal.size();
        let (dock, cursor) = dock::render(self, width, height);
        self.render_options.width = width;
        self.page_height = height.saturating_sub(dock.len() + 1);
        if std::mem::take(&mut self.needs_repaint) {
            terminal.resize();
        }
        let (finished, mut rows) = if self.options.is_full_screen {
            let mut page = self.transcript.page(self.page_height, self.render_options);
            page.resize(self.page_height, Default::default());
            (Vec::new(), page)
        } else {
            let (finished, mut open) = self.transcript.advance(self.render_options);
            open.drain(..open.len().saturating_sub(self.page_height));
            (finished, open)
        };
        rows.extend((dock.len() < height).then(Default::default));
        let cursor = cursor.map(|(row, column)| (rows.len() + row, column));
        rows.extend(dock);
        terminal.draw(&finished, rows, cursor)
    }
}
