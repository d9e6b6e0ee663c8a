//! Converts between the styles of a terminal's text and ratatui's.

use ratatui::style::{Color, Modifier, Style};
use ttypool_protocol::text::{self, Hue};

#[rustfmt::skip]
const BASIC: [Color; 16] = [
    Color::Black, Color::Red, Color::Green, Color::Yellow, Color::Blue, Color::Magenta, Color::Cyan, Color::Gray,
    Color::DarkGray, Color::LightRed, Color::LightGreen, Color::LightYellow, Color::LightBlue, Color::LightMagenta,
    Color::LightCyan, Color::White,
];

/// These are in the order of [`text::Style`]'s bits. ratatui has one kind of underline, so the
/// other four use bits that it ignores.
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

pub fn text_style_of(
    &(fg, bg, underline, modifier): &(Color, Color, Color, Modifier),
) -> text::Style {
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
