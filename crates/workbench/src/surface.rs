//! From a ratatui buffer to the window, and from a terminal's styles to a buffer's. Rows go out
//! through the painter that `attach` uses, so that a program looks the same in both.

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier, Style};
use ttypool_protocol::screen::{Link, Row};
use ttypool_protocol::text::{self, Hue};
use ttypool_screen::{cluster, paint};

use crate::draw::Canvas;

#[rustfmt::skip]
const BASIC: [Color; 16] = [
    Color::Black, Color::Red, Color::Green, Color::Yellow, Color::Blue, Color::Magenta, Color::Cyan, Color::Gray,
    Color::DarkGray, Color::LightRed, Color::LightGreen, Color::LightYellow, Color::LightBlue, Color::LightMagenta,
    Color::LightCyan, Color::White,
];

/// In the order of [`text::Style`]'s bits. ratatui has one kind of underline, so the other four
/// ride in bits that it leaves alone.
#[rustfmt::skip]
const ATTRIBUTES: [Modifier; 11] = [
    Modifier::BOLD, Modifier::DIM, Modifier::ITALIC, Modifier::REVERSED, Modifier::HIDDEN, Modifier::CROSSED_OUT,
    Modifier::UNDERLINED, Modifier::from_bits_retain(1 << 12), Modifier::from_bits_retain(1 << 13),
    Modifier::from_bits_retain(1 << 14), Modifier::from_bits_retain(1 << 15),
];

pub fn style_of(style: text::Style) -> Style {
    let color = |color: text::Color| match color.hue() {
        Some(Hue::Basic(index)) => BASIC[usize::from(index % 16)],
        Some(Hue::Indexed(index)) => Color::Indexed(index),
        Some(Hue::Rgb(red, green, blue)) => Color::Rgb(red, green, blue),
        None => Color::Reset,
    };
    let set = ATTRIBUTES.iter().enumerate().filter(|(bit, _)| style.attrs & (1 << bit) != 0);
    let modifier = set.fold(Modifier::empty(), |all, (_, one)| all | *one);
    Style::new()
        .fg(color(style.fg))
        .bg(color(style.bg))
        .underline_color(color(style.underline))
        .add_modifier(modifier)
}

fn stored(&(fg, bg, underline, modifier): &(Color, Color, Color, Modifier)) -> text::Style {
    let color = |color| match color {
        Color::Reset => text::Color::DEFAULT,
        Color::Indexed(index) => text::Color::indexed(index),
        Color::Rgb(red, green, blue) => text::Color::rgb(red, green, blue),
        basic => text::Color::basic(BASIC.iter().position(|own| *own == basic).unwrap_or(0) as u8),
    };
    let set = ATTRIBUTES.iter().enumerate().filter(|(_, one)| modifier.contains(**one));
    let attrs = set.map(|(bit, _)| 1 << bit).sum();
    text::Style { fg: color(fg), bg: color(bg), underline: color(underline), attrs }
}

fn row_of(buffer: &Buffer, y: u16, links: &HashMap<Position, String>) -> Row {
    let (mut row, mut x, mut shown_end) = (Row::default(), 0, 0);
    let (mut look, mut style) = (Default::default(), text::Style::default());
    while let Some(cell) = buffer.cell((x, y)) {
        let mut symbol = cell.symbol();
        let mut width = if symbol.len() == 1 { 1 } else { cluster::width(symbol) };
        // Something has been drawn over its other half.
        if width != 1
            && (width != 2 || buffer.cell((x + 1, y)).is_none_or(|next| next.symbol() != " "))
        {
            (symbol, width) = (" ", 1);
        }
        if look != (cell.fg, cell.bg, cell.underline_color, cell.modifier) {
            look = (cell.fg, cell.bg, cell.underline_color, cell.modifier);
            style = stored(&look);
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

/// What the window shows.
#[derive(Default)]
pub struct Surface {
    rows: Vec<Option<Row>>,
    cursor: Option<Position>,
}

impl Surface {
    /// Writes those of `rows` that differ from what is shown. With none, and the cursor in its
    /// place, it writes nothing.
    pub fn show(&mut self, canvas: &Canvas, rows: impl Iterator<Item = u16>, page: &mut String) {
        self.rows.resize(canvas.buffer.area.height.into(), None);
        let mut drawn = String::new();
        for y in rows {
            let (row, shown) =
                (row_of(&canvas.buffer, y, &canvas.links), &mut self.rows[usize::from(y)]);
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
            page.extend([
                "\x1b[?2026h\x1b[?25l",
                &drawn,
                &cursor.unwrap_or_default(),
                "\x1b[?2026l",
            ]);
        }
    }
}
