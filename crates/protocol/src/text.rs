//! Text with colours, and places in a terminal's numbered lines.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A colour packed as it is stored: the kind in the top byte and the value below it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Color(u32);

/// A colour other than the default, unpacked.
pub enum Hue {
    /// It is one of the sixteen colours that have an SGR code of their own.
    Basic(u8),
    /// It is an entry of the palette of 256 colours.
    Indexed(u8),
    /// It has this much red, green and blue.
    Rgb(u8, u8, u8),
}

impl Color {
    /// The terminal's own colour for text or background.
    pub const DEFAULT: Self = Self(0);
    const BASIC: u8 = 1;
    const INDEXED: u8 = 2;
    const RGB: u8 = 3;

    /// One of the sixteen colours that have an SGR code of their own.
    pub fn basic(index: u8) -> Self {
        Self(u32::from_be_bytes([Self::BASIC, 0, 0, index]))
    }

    /// Returns an entry of the palette of 256 colours.
    pub fn indexed(index: u8) -> Self {
        Self(u32::from_be_bytes([Self::INDEXED, 0, 0, index]))
    }

    /// Returns a 24-bit colour.
    pub fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self(u32::from_be_bytes([Self::RGB, red, green, blue]))
    }

    /// Unpacks the colour. The default gives `None`.
    pub fn hue(self) -> Option<Hue> {
        match self.0.to_be_bytes() {
            [Self::BASIC, _, _, index] => Some(Hue::Basic(index)),
            [Self::INDEXED, _, _, index] => Some(Hue::Indexed(index)),
            [Self::RGB, red, green, blue] => Some(Hue::Rgb(red, green, blue)),
            _ => None,
        }
    }

    /// `base` is 30 for text, 40 for the background and 50 for the underline.
    fn write_sgr(self, base: u8, out: &mut String) {
        let _ = match self.0.to_be_bytes() {
            [Self::BASIC, _, _, n @ 0..8] if base != 50 => write!(out, ";{}", base + n),
            [Self::BASIC, _, _, n @ 8..16] if base != 50 => write!(out, ";{}", base + 52 + n),
            [Self::BASIC | Self::INDEXED, _, _, n] => write!(out, ";{};5;{n}", base + 8),
            [Self::RGB, r, g, b] => write!(out, ";{};2;{r};{g};{b}", base + 8),
            _ => Ok(()),
        };
    }
}

/// The colours and attributes of some text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    /// The colour of the text.
    pub fg: Color,
    /// The colour behind the text.
    pub bg: Color,
    /// The colour of its underline.
    pub underline: Color,
    /// A set of bits, such as [`Self::BOLD`].
    pub attrs: u16,
}

impl Style {
    /// The bit for SGR 1.
    pub const BOLD: u16 = 1;
    /// The bit for SGR 2.
    pub const DIM: u16 = 1 << 1;
    /// The bit for SGR 3.
    pub const ITALIC: u16 = 1 << 2;
    /// The bit for SGR 7, which swaps the two colours.
    pub const INVERSE: u16 = 1 << 3;
    /// The bit for SGR 8.
    pub const HIDDEN: u16 = 1 << 4;
    /// The bit for SGR 9.
    pub const STRIKE: u16 = 1 << 5;
    /// The bit for SGR 4.
    pub const UNDERLINE: u16 = 1 << 6;
    /// The bit for SGR 4:2.
    pub const DOUBLE_UNDERLINE: u16 = 1 << 7;
    /// The bit for SGR 4:3.
    pub const CURLY_UNDERLINE: u16 = 1 << 8;
    /// The bit for SGR 4:4.
    pub const DOTTED_UNDERLINE: u16 = 1 << 9;
    /// The bit for SGR 4:5.
    pub const DASHED_UNDERLINE: u16 = 1 << 10;

    /// Writes the sequence that selects this style, whatever was selected before.
    pub fn write_sgr(self, out: &mut String) {
        const CODES_BY_BIT: [&str; 11] =
            [";1", ";2", ";3", ";7", ";8", ";9", ";4", ";4:2", ";4:3", ";4:4", ";4:5"];
        out.push_str("\x1b[0");
        for (bit, code) in CODES_BY_BIT.iter().enumerate() {
            if self.attrs & (1 << bit) != 0 {
                out.push_str(code);
            }
        }
        self.fg.write_sgr(30, out);
        self.bg.write_sgr(40, out);
        self.underline.write_sgr(50, out);
        out.push('m');
    }
}

/// The style of the bytes from the previous run's `end` to this one's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The offset of the first byte after the run.
    pub end: usize,
    /// How those bytes are drawn.
    pub style: Style,
}

/// Text with its colours and attributes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StyledText {
    /// The characters, with no escape sequences.
    pub text: String,
    /// The styles, in order. Text past the last run has the default style, so plain text has no
    /// runs.
    pub runs: Vec<Run>,
}

impl StyledText {
    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.text.clear();
        self.runs.clear();
    }

    /// Keeps only the first `length` bytes.
    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        while let Some(cut) =
            self.runs.pop_if(|run| run.end > length || run.style == Style::default())
        {
            let start = self.runs.last().map_or(0, |run| run.end);
            if start < length && cut.style != Style::default() {
                return self.runs.push(Run { end: length, ..cut });
            }
        }
    }

    /// Gives `style` to `range`, which must lie after every range styled so far.
    #[inline]
    pub fn paint(&mut self, range: Range<usize>, style: Style) {
        if range.is_empty() || style == Style::default() {
            return;
        }
        match self.runs.last_mut() {
            Some(last) if last.end == range.start && last.style == style => {
                last.end = range.end;
                return;
            }
            Some(last) if last.end == range.start => {}
            None if range.start == 0 => {}
            _ => self.runs.push(Run { end: range.start, style: Style::default() }),
        }
        self.runs.push(Run { end: range.end, style });
    }

    /// Appends the part of `other` in `range`, with its styles.
    pub fn push_slice(&mut self, other: &Self, range: Range<usize>) {
        for (text, style) in other.spans(range) {
            let start = self.text.len();
            self.text.push_str(text);
            self.paint(start..self.text.len(), style);
        }
    }

    /// Copies the bytes in `range`, with their styles.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut slice = Self::default();
        slice.push_slice(self, range);
        slice
    }

    /// Returns whether it starts with `prefix`, both in text and in style.
    pub fn starts_with(&self, prefix: &Self) -> bool {
        let range = 0..prefix.text.len();
        self.text.starts_with(&prefix.text) && self.spans(range.clone()).eq(prefix.spans(range))
    }

    /// Appends all of `other`, with its styles.
    #[inline]
    pub fn push(&mut self, other: &Self) {
        let offset = self.text.len();
        self.text += &other.text;
        let mut start = offset;
        for run in &other.runs {
            // A run from elsewhere may end outside its text, or before the one that it follows.
            let end = offset + other.text.floor_char_boundary(run.end);
            self.paint(start..end, run.style);
            start = start.max(end);
        }
    }

    /// The text in `range`, cut wherever its style changes.
    pub fn spans(&self, range: Range<usize>) -> impl Iterator<Item = (&str, Style)> {
        let mut runs = self.runs[self.runs.partition_point(|run| run.end <= range.start)..].iter();
        let mut start = range.start;
        std::iter::from_fn(move || {
            if start >= range.end {
                return None;
            }
            let run = runs.next().unwrap_or(&Run::PLAIN);
            let end = run.end.min(range.end);
            Some((self.text.get(std::mem::replace(&mut start, end)..end)?, run.style))
        })
    }

    /// Writes the text in `range` with SGR sequences, ending in the default style.
    pub fn write_ansi(&self, range: Range<usize>, out: &mut String) {
        let mut current = Style::default();
        for (text, style) in self.spans(range) {
            if style != current {
                style.write_sgr(out);
                current = style;
            }
            out.push_str(text);
        }
        if current != Style::default() {
            out.push_str("\x1b[0m");
        }
    }
}

impl Run {
    const PLAIN: Self = Self {
        end: usize::MAX,
        style: Style { fg: Color(0), bg: Color(0), underline: Color(0), attrs: 0 },
    };
}

/// A byte in a numbered line. Lines count from 1 and are never renumbered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// The line's number.
    pub line: u64,
    /// How many bytes of that line come before it.
    pub offset: u64,
}

impl Position {
    /// The place of the first byte that a terminal prints.
    pub const START: Self = Self::line(1);

    /// Returns the start of the line with this number.
    pub const fn line(line: u64) -> Self {
        Self { line, offset: 0 }
    }

    /// Where `text` ends when it starts here.
    #[must_use]
    pub fn after(self, text: &str) -> Self {
        match memchr::memrchr(b'\n', text.as_bytes()) {
            None => Self { offset: self.offset + text.len() as u64, ..self },
            Some(last) => Self {
                line: self.line + memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64,
                offset: (text.len() - last - 1) as u64,
            },
        }
    }
}

/// The end of a terminal's output at one instant.
///
/// The program may still rewrite the text from the line of its cursor on, so the mark stands
/// before that text and holds a fingerprint of it. While the text stays, it counts as seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Where the text starts that may still be rewritten.
    pub position: Position,
    /// The fingerprint of that text.
    pub seen: Fingerprint,
}

/// Enough of a text to know it again, without holding the text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The text's length in bytes.
    pub len: usize,
    /// The text's CRC-32.
    pub crc: u32,
}

impl Fingerprint {
    /// Takes the fingerprint of `text`.
    pub fn of(text: &str) -> Self {
        Self { len: text.len(), crc: crc32fast::hash(text.as_bytes()) }
    }

    /// Returns whether `text` starts with the text that this was taken of.
    pub fn starts(self, text: &str) -> bool {
        text.get(..self.len).is_some_and(|prefix| Self::of(prefix) == self)
    }
}

/// `text` with nothing left in it that a terminal would obey.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    let mut shown = String::new();
    for character in text.chars() {
        match character {
            '\x1b' => shown.push_str("\\e"),
            _ if is_active(character) => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown.into()
}

/// Like [`visible`], but it keeps the tabs.
pub fn visible_with_tabs(line: &str) -> String {
    Vec::from_iter(line.split('\t').map(visible)).join("\t")
}

/// Writes each byte as two hexadecimal digits in lower case, as `sha256sum` does.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Returns the start of `text` on one line, with an ellipsis if some of it is cut off.
pub fn brief(text: &str, max_chars: usize) -> String {
    let spaced = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut characters = spaced.skip(1);
    let start: String = characters.by_ref().take(max_chars).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

/// Returns a number with its noun, as in `1 file` and `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
