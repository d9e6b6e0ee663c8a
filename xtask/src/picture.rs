//! A screen as SVG. Each word has a place of its own, and lines and blocks are shapes, so that the
//! grid holds in any monospaced font.

use std::fmt::Write;

use ttypool_protocol::screen::{Colors, Row, Size};
use ttypool_protocol::text::{Color, Hue, Style};
use ttypool_screen::cluster;

/// In tenths of a pixel, so that every coordinate is whole.
const WIDTH: usize = 84;
const HEIGHT: usize = 180;
const BASELINE: usize = 135;
const MARGIN: usize = 100;
const FONTS: &str = "'DejaVu Sans Mono',Menlo,Consolas,monospace";

/// The lines that go up, down, left and right from a cell's middle.
const ARMS: [&str; 4] = ["│└┘├┤┴┼╰╯", "│┌┐├┤┬┼╭╮", "─┐┘┤┬┴┼╮╯", "─┌└├┬┴┼╭╰"];
/// The blocks that fill each quarter of a cell, in reading order.
const QUARTERS: [&str; 4] = ["█▀▌▘▛▜▙▚", "█▀▐▝▛▜▟▞", "█▄▌▖▛▙▟▞", "█▄▐▗▜▙▟▚"];

type Rgb = [u8; 3];

pub struct Palette {
    foreground: u32,
    background: u32,
    basic: [u32; 16],
}

#[rustfmt::skip]
pub const DARK: Palette = Palette {
    foreground: 0xd8dce4,
    background: 0x16181d,
    basic: [
        0x22252c, 0xe5646e, 0x7fc66b, 0xe2b65c, 0x5c9df0, 0xc57fe0, 0x52bccb, 0xc4c8d0,
        0x6b7280, 0xff8088, 0x9be087, 0xffd37a, 0x7fb6ff, 0xdf9cf7, 0x72d8e6, 0xffffff,
    ],
};

#[rustfmt::skip]
pub const LIGHT: Palette = Palette {
    foreground: 0x22252c,
    background: 0xffffff,
    basic: [
        0x000000, 0xc4262e, 0x1c7d2c, 0x9a7000, 0x1259c4, 0x9236b8, 0x0d7c8c, 0xbbbbbb,
        0x666666, 0xe03a42, 0x26a03a, 0xc29000, 0x2f77e8, 0xb04fd8, 0x169db0, 0xffffff,
    ],
};

fn rgb(hex: u32) -> Rgb {
    let [_, channels @ ..] = hex.to_be_bytes();
    channels
}

fn css([red, green, blue]: Rgb) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

impl Palette {
    /// What a terminal with this palette answers when it is asked.
    pub fn colors(&self) -> Colors {
        Colors { foreground: rgb(self.foreground), background: rgb(self.background) }
    }

    fn resolve(&self, color: Color, default: u32) -> Rgb {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match color.hue() {
            None => rgb(default),
            Some(Hue::Rgb(red, green, blue)) => [red, green, blue],
            Some(Hue::Basic(index) | Hue::Indexed(index)) => match index {
                0..16 => rgb(self.basic[usize::from(index)]),
                16..232 => [36, 6, 1].map(|place| level((index - 16) / place % 6)),
                _ => [8 + 10 * (index - 232); 3],
            },
        }
    }

    /// Of the text, and behind it.
    fn ink_and_paper(&self, style: Style) -> (Rgb, Rgb) {
        let (mut ink, mut paper) =
            (self.resolve(style.fg, self.foreground), self.resolve(style.bg, self.background));
        if style.attrs & Style::INVERSE != 0 {
            (ink, paper) = (paper, ink);
        }
        if style.attrs & Style::DIM != 0 {
            ink =
                [0, 1, 2].map(|at| ((3 * u16::from(ink[at]) + 2 * u16::from(paper[at])) / 5) as u8);
        }
        (ink, paper)
    }
}

pub fn svg(rows: &[Row], size: Size, palette: &Palette) -> String {
    let mut body = String::new();
    for (number, row) in rows.iter().enumerate() {
        let mut column = 0;
        for (text, style) in row.content.spans(0..row.content.text.len()) {
            body += &span(text, style, (column * WIDTH, number * HEIGHT), palette);
            column += cluster::width(text);
        }
        body.push('\n');
    }
    let width = usize::from(size.cols) * WIDTH + 2 * MARGIN;
    let height = usize::from(size.rows) * HEIGHT + 2 * MARGIN;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" viewBox="0 0 {width} {height}">
<rect width="{width}" height="{height}" rx="80" fill="{}"/>
<g transform="translate({MARGIN} {MARGIN})" font-family="{FONTS}" font-size="140" shape-rendering="crispEdges">
{body}</g></svg>
"#,
        width / 10,
        height / 10,
        css(rgb(palette.background)),
    )
}

fn span(text: &str, style: Style, (left, top): (usize, usize), palette: &Palette) -> String {
    let ((ink, paper), mut out) = (palette.ink_and_paper(style), String::new());
    if paper != rgb(palette.background) {
        let area = rectangle(left, top, cluster::width(text) * WIDTH, HEIGHT);
        let _ = write!(out, r#"<path fill="{}" d="{area}"/>"#, css(paper));
    }
    let (mut words, mut shapes, mut x) = (String::new(), String::new(), left);
    for piece in pieces(text) {
        let width = cluster::width(piece) * WIDTH;
        match shape(piece, (x, top), width) {
            Some(outline) => shapes += &outline,
            None if piece.trim().is_empty() => {}
            None => {
                let piece = piece.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                let _ = write!(words, r#"<text x="{x}" y="{}">{piece}</text>"#, top + BASELINE);
            }
        }
        x += width;
    }
    if style.attrs & Style::UNDERLINE != 0 {
        shapes += &rectangle(left, top + BASELINE + 20, x - left, 10);
    }
    if !shapes.is_empty() {
        let _ = write!(words, r#"<path d="{shapes}"/>"#);
    }
    if !words.is_empty() && style.attrs & Style::HIDDEN == 0 {
        let faces =
            [(Style::BOLD, r#" font-weight="bold""#), (Style::ITALIC, r#" font-style="italic""#)];
        let face = faces.map(|(bit, face)| if style.attrs & bit == 0 { "" } else { face }).concat();
        let _ = write!(out, r#"<g fill="{}"{face}>{words}</g>"#, css(ink));
    }
    out
}

/// Words of ASCII, horizontal rules, and every other cell alone.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |cell: &str| cell.bytes().all(|byte| byte.is_ascii_graphic());
    let mut cells = cluster::cells(text).map(|(bytes, _)| bytes).peekable();
    std::iter::from_fn(move || {
        let mut piece = cells.next()?;
        let first = &text[piece.clone()];
        let joins = |next: &str| (is_word(first) && is_word(next)) || [first, next] == ["─"; 2];
        while let Some(next) = cells.next_if(|next| joins(&text[next.clone()])) {
            piece.end = next.end;
        }
        Some(&text[piece])
    })
}

fn rectangle(x: usize, y: usize, width: usize, height: usize) -> String {
    format!("M{x} {y}h{width}v{height}h-{width}z")
}

fn shape(piece: &str, (x, y): (usize, usize), width: usize) -> Option<String> {
    const LINE: usize = 10;
    let (first, half, middle) = (piece.chars().next()?, width / 2, HEIGHT / 2);
    let arms = [
        (x + half, y, LINE, middle + LINE),
        (x + half, y + middle, LINE, middle),
        (x, y + middle, half + LINE, LINE),
        (x + half, y + middle, half, LINE),
    ];
    let quarters = [0, 1, 2, 3].map(|at| (x + at % 2 * half, y + at / 2 * middle, half, middle));
    let parts = ARMS.iter().zip(arms).chain(QUARTERS.iter().zip(quarters));
    let outline: String = (parts.filter(|(characters, _)| characters.contains(first)))
        .map(|(_, (x, y, width, height))| rectangle(x, y, width, height))
        .collect();
    Some(outline).filter(|outline| !outline.is_empty())
}
