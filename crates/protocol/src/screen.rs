//! What a terminal shows, and the modes that decide how its input is encoded.

use std::ops::{Range, RangeInclusive};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::StyledText;
use crate::{Error, Result};

/// The size in pixels that a cell is said to have, for programs that ask.
pub const CELL_PIXELS: (u16, u16) = (8, 16);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    /// A wide character needs two columns.
    pub const COLS: RangeInclusive<u16> = 2..=1000;
    pub const ROWS: RangeInclusive<u16> = 1..=1000;

    /// The nearest size that a terminal can have.
    #[must_use]
    pub fn clamped(self) -> Self {
        Self {
            cols: self.cols.clamp(*Self::COLS.start(), *Self::COLS.end()),
            rows: self.rows.clamp(*Self::ROWS.start(), *Self::ROWS.end()),
        }
    }

    pub fn checked(self) -> Result<Self> {
        if self.clamped() == self {
            return Ok(self);
        }
        let (cols, rows) = (Self::COLS, Self::ROWS);
        Err(Error::usage(format!("{self} is not a valid size")).hint(format!(
            "cols go from {} to {}, and rows from {} to {}",
            cols.start(),
            cols.end(),
            rows.start(),
            rows.end()
        )))
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}", self.cols, self.rows)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    /// Ends at the last cell that shows anything, which may be a coloured blank.
    pub content: StyledText,
    /// The text goes on in the next row.
    pub wrapped: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
}

impl Row {
    pub fn text(&self) -> &str {
        self.content.text.trim_end_matches(' ')
    }
}

/// An OSC 8 hyperlink over some bytes of a row's text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub bytes: Range<usize>,
    pub uri: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub row: u16,
    pub col: u16,
    pub visible: bool,
    /// As in DECSCUSR: 0 is the viewer's own.
    pub shape: u8,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Modes {
    pub alternate_screen: bool,
    pub application_cursor: bool,
    pub application_keypad: bool,
    pub bracketed_paste: bool,
    pub focus_events: bool,
    /// The wheel sends arrow keys on the alternate screen.
    pub alternate_scroll: bool,
    /// The private mode that turned mouse reports on (1000, 1002 or 1003), or 0.
    pub mouse: u16,
    /// The private mode that chose their encoding (1005 or 1006), or 0.
    pub mouse_encoding: u16,
    pub kitty_keys: u8,
    pub modify_other_keys: u8,
    /// The program is in the middle of a redraw (mode 2026).
    pub synchronized: bool,
}

/// Everything about a screen but its rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScreenState {
    pub size: Size,
    pub cursor: Cursor,
    pub modes: Modes,
    pub title: String,
}

pub type Rgb = [u8; 3];

/// What a program is told when it asks for default colours that it has not set itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Colors {
    pub foreground: Rgb,
    pub background: Rgb,
}

impl Default for Colors {
    fn default() -> Self {
        Self { foreground: [0xd8; 3], background: [0x18; 3] }
    }
}
