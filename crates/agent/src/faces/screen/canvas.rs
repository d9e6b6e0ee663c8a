//! Wraps styled lines into rows. All text passes through here, and loses its escape sequences.

use std::ops::Range;

use ttypool_protocol::screen::{Link, Row};
use ttypool_protocol::text::{Color, Style, visible};
use ttypool_screen::cluster;

pub const RED: u8 = 1;
pub const GREEN: u8 = 2;
pub const YELLOW: u8 = 3;
pub const CYAN: u8 = 6;

pub fn colored(color: u8) -> Style {
    Style { fg: Color::basic(color), ..Style::default() }
}

pub fn with(attrs: u16) -> Style {
    Style { attrs, ..Style::default() }
}

/// Adds `text`, which must have no line feed, and returns the bytes of the line that it fills.
pub fn append(line: &mut Row, text: &str, style: Style) -> Range<usize> {
    let start = line.content.text.len();
    line.content.text += &visible(&text.replace('\t', "    "));
    let added = start..line.content.text.len();
    line.content.paint(added.clone(), style);
    added
}

pub fn line(text: &str, style: Style) -> Row {
    let mut line = Row::default();
    append(&mut line, text, style);
    line
}

/// Adds the `part` of `other`, with its styles and links.
pub fn append_part(line: &mut Row, other: &Row, part: Range<usize>) {
    let at = line.content.text.len();
    line.content.push_slice(&other.content, part.clone());
    for Link { bytes, uri } in
        other.links.iter().filter(|link| link.bytes.start < part.end && part.start < link.bytes.end)
    {
        let moved = |byte: usize| at + byte.clamp(part.start, part.end) - part.start;
        line.links.push(Link { bytes: moved(bytes.start)..moved(bytes.end), uri: uri.clone() });
    }
}

pub struct Canvas {
    pub width: usize,
    pub rows: Vec<Row>,
}

impl Canvas {
    pub fn new(width: usize) -> Self {
        Self { width, rows: Vec::new() }
    }

    /// Wraps a line into rows. `margin` goes before the first row, and `indent`, which must be as
    /// wide, before the others.
    pub fn wrap(&mut self, margin: &Row, indent: &Row, line: &Row) {
        let room = self.width.saturating_sub(cluster::width(&margin.content.text)).max(2);
        for (index, part) in breaks(&line.content.text, room).into_iter().enumerate() {
            let mut row = if index == 0 { margin } else { indent }.clone();
            append_part(&mut row, line, part);
            self.rows.push(row);
        }
    }

    pub fn write<'a>(&mut self, margin: &Row, lines: impl IntoIterator<Item = (&'a str, Style)>) {
        let indent = line(&" ".repeat(cluster::width(&margin.content.text)), Style::default());
        for (index, (text, style)) in lines.into_iter().enumerate() {
            self.wrap(if index == 0 { margin } else { &indent }, &indent, &line(text, style));
        }
    }
}

/// Splits `text` into rows of `room` columns, breaking after a space where there is one.
fn breaks(text: &str, room: usize) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut used = 0;
    // This holds the byte at which the last word began, and the number of columns before it.
    let mut word = None;
    for (cell, width) in cluster::cells(text) {
        while used + width > room {
            let (end, columns) = word.take().unwrap_or((cell.start, used));
            parts.push(start..end);
            start = end;
            used -= columns;
        }
        used += width;
        if &text[cell.clone()] == " " {
            word = Some((cell.end, used));
        }
    }
    parts.push(start..text.len());
    parts
}
