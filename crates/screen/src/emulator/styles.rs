//! A cell's colours and attributes as a [`Style`] and back, and the sequences that set them.

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{self, Attr, Handler, NamedColor};
use ttypool_protocol::text::{Color, Hue, Style};

const ATTRIBUTES: [(Flags, u16); 11] = [
    (Flags::BOLD, Style::BOLD),
    (Flags::DIM, Style::DIM),
    (Flags::ITALIC, Style::ITALIC),
    (Flags::INVERSE, Style::INVERSE),
    (Flags::HIDDEN, Style::HIDDEN),
    (Flags::STRIKEOUT, Style::STRIKE),
    (Flags::UNDERLINE, Style::UNDERLINE),
    (Flags::DOUBLE_UNDERLINE, Style::DOUBLE_UNDERLINE),
    (Flags::UNDERCURL, Style::CURLY_UNDERLINE),
    (Flags::DOTTED_UNDERLINE, Style::DOTTED_UNDERLINE),
    (Flags::DASHED_UNDERLINE, Style::DASHED_UNDERLINE),
];
const BASIC_COLORS: [NamedColor; 16] = {
    use NamedColor::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        White,
        BrightBlack,
        BrightRed,
        BrightGreen,
        BrightYellow,
        BrightBlue,
        BrightMagenta,
        BrightCyan,
        BrightWhite,
    ]
};

#[inline]
pub(super) fn style(cell: &Cell) -> Style {
    let all = if cell.flags.is_empty() { &[] } else { &ATTRIBUTES[..] };
    let set = all.iter().filter(|(flag, _)| cell.flags.contains(*flag));
    Style {
        fg: color(cell.fg),
        bg: color(cell.bg),
        underline: cell.underline_color().map_or(Color::DEFAULT, color),
        attrs: set.fold(0, |attrs, (_, bit)| attrs | bit),
    }
}

#[inline]
pub(super) fn color(color: ansi::Color) -> Color {
    match color {
        ansi::Color::Named(name) if (name as usize) < 16 => Color::basic(name as u8),
        ansi::Color::Named(_) => Color::DEFAULT,
        ansi::Color::Indexed(index) => Color::indexed(index),
        ansi::Color::Spec(rgb) => Color::rgb(rgb.r, rgb.g, rgb.b),
    }
}

/// Returns a blank cell in this style, but for the underline's colour.
pub(super) fn cell_of(style: Style) -> Cell {
    let color = |color: Color, default| match color.hue() {
        None => default,
        Some(Hue::Basic(index)) => basic_color(index.into()),
        Some(Hue::Indexed(index)) => ansi::Color::Indexed(index),
        Some(Hue::Rgb(r, g, b)) => ansi::Color::Spec(ansi::Rgb { r, g, b }),
    };
    let set = ATTRIBUTES.iter().filter(|(_, bit)| style.attrs & bit != 0);
    let blank = Cell::default();
    Cell {
        fg: color(style.fg, blank.fg),
        bg: color(style.bg, blank.bg),
        flags: set.map(|(flag, _)| *flag).collect(),
        ..blank
    }
}

fn basic_color(index: usize) -> ansi::Color {
    ansi::Color::Named(BASIC_COLORS[index % BASIC_COLORS.len()])
}

/// Acts on the parameters of an SGR, in a third of the general parser's time. At one that is rare it
/// returns `None`, and the sequence can then be given to that parser, since no step adds up.
pub(super) fn select_common_style(term: &mut impl Handler, parameters: &[u8]) -> Option<()> {
    let (mut numbers, mut count) = ([0u8; 12], 1);
    for byte in parameters {
        let number = numbers.get_mut(count - 1)?;
        match byte {
            b'0'..=b'9' => *number = number.checked_mul(10)?.checked_add(byte - b'0')?,
            b';' => count += 1,
            _ => return None,
        }
    }
    let mut rest = numbers.get(..count)?;
    while let Some(first) = rest.first() {
        let colored = |color| match first {
            40..=49 => Attr::Background(color),
            _ => Attr::Foreground(color),
        };
        let (attribute, used) = match *rest {
            [0, ..] => (Attr::Reset, 1),
            [1, ..] => (Attr::Bold, 1),
            [2, ..] => (Attr::Dim, 1),
            [7, ..] => (Attr::Reverse, 1),
            [22, ..] => (Attr::CancelBoldDim, 1),
            [code @ (30..=37 | 40..=47), ..] => (colored(basic_color(usize::from(code % 10))), 1),
            [code @ 90..=97, ..] => (colored(basic_color(usize::from(code % 10) + 8)), 1),
            [38 | 48, 5, index, ..] => (colored(ansi::Color::Indexed(index)), 3),
            [38 | 48, 2, r, g, b, ..] => (colored(ansi::Color::Spec(ansi::Rgb { r, g, b })), 5),
            [39, ..] => (colored(ansi::Color::Named(NamedColor::Foreground)), 1),
            [49, ..] => (colored(ansi::Color::Named(NamedColor::Background)), 1),
            _ => return None,
        };
        term.terminal_attribute(attribute);
        rest = &rest[used..];
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ttypool_protocol::screen::Size;

    use crate::Screen;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_style_is_read_as_the_general_parser_reads_it(
            sequences in prop::collection::vec("\x1b\\[(([34]8;[25]|[349][0-9]|[0-2]?[0-9]|2[56][0-9]|4:3|);){0,9}[0-9]{0,2}m", 1..4),
        ) {
            let [mut quick, mut general] = [(); 2].map(|()| Screen::new(Size { cols: 2, rows: 1 }, ()));
            for sequence in sequences {
                quick.csi(sequence.as_bytes());
                general.forward(sequence.as_bytes());
                prop_assert_eq!(&quick.term.grid().cursor.template, &general.term.grid().cursor.template);
            }
        }
    }
}
