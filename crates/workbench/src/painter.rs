//! Writes a drawing to the window. Rows go through the same code as in `attach`, so that a program
//! looks the same in both.

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ttypool_protocol::screen::{Link, Row};
use ttypool_protocol::text;
use ttypool_screen::{cluster, paint};

use crate::canvas::Canvas;
use crate::styles::text_style_of;

fn row_of(buffer: &Buffer, y: u16, links: &HashMap<Position, String>) -> Row {
    let mut row = Row::default();
    let mut x = 0;
    let mut shown_end = 0;
    let mut look = Default::default();
    let mut style = text::Style::default();
    while let Some(cell) = buffer.cell((x, y)) {
        let mut symbol = cell.symbol();
        let mut width = if symbol.len() == 1 { 1 } else { cluster::width(symbol) };
        // A wide character becomes a blank if something was drawn over its second half.
        if width != 1
            && (width != 2 || buffer.cell((x + 1, y)).is_none_or(|next| next.symbol() != " "))
        {
            symbol = " ";
            width = 1;
        }
        if look != (cell.fg, cell.bg, cell.underline_color, cell.modifier) {
            look = (cell.fg, cell.bg, cell.underline_color, cell.modifier);
            style = text_style_of(&look);
        }
        let bytes = row.content.text.len()..row.content.text.len() + symbol.len();
        row.content.text += symbol;
        if symbol != " " || style != text::Style::default() {
            shown_end = bytes.end;
        }
        row.content.paint(bytes.clone(), style);
        row.links.extend(links.get(&Position { x, y }).map(|uri| Link { bytes, uri: uri.clone() }));
        x += width as u16;
    }
    row.content.text.truncate(shown_end);
    row
}

/// Remembers what the window shows, so that only the rows that differ are written.
#[derive(Default)]
pub struct Painter {
    rows: Vec<Option<Row>>,
    cursor: Option<Position>,
}

impl Painter {
    /// Appends to `output` those of `rows` that differ from what is shown. If none does and the
    /// cursor has not moved, it appends nothing.
    pub fn show(&mut self, canvas: &Canvas, rows: impl Iterator<Item = u16>, output: &mut String) {
        self.rows.resize(canvas.buffer.area.height.into(), None);
        let mut drawn = String::new();
        for y in rows {
            let row = row_of(&canvas.buffer, y, &canvas.links);
            let shown = &mut self.rows[usize::from(y)];
            if shown.as_ref() != Some(&row) {
                paint::row(
                    shown.insert(row),
                    y.into(),
                    canvas.buffer.area.width.into(),
                    &mut drawn,
                );
            }
        }
        if std::mem::replace(&mut self.cursor, canvas.cursor) != canvas.cursor || !drawn.is_empty()
        {
            let cursor =
                canvas.cursor.map(|at| format!("\x1b[{};{}H\x1b[?25h", at.y + 1, at.x + 1));
            output.extend([
                "\x1b[?2026h\x1b[?25l",
                &drawn,
                &cursor.unwrap_or_default(),
                "\x1b[?2026l",
            ]);
        }
    }
}
