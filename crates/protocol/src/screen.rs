//! What a terminal shows, and the modes that decide how its input is encoded.

use std::ops::{Range, RangeInclusive};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::StyledText;
use crate::{Error, Result};

/// The size in pixels that a cell is said to have, for programs that ask.
pub const CELL_PIXELS: (u16, u16) = (8, 16);

/// A terminal's size in character cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    /// The width in characters.
    pub cols: u16,
    /// The height in lines.
    pub rows: u16,
}

impl Size {
    /// The widths that a terminal can have. A wide character needs two columns.
    pub const COLS: RangeInclusive<u16> = 2..=1000;
    /// The heights that a terminal can have.
    pub const ROWS: RangeInclusive<u16> = 1..=1000;

    /// The nearest size that a terminal can have.
    #[must_use]
    pub fn clamped(self) -> Self {
        Self {
            cols: self.cols.clamp(*Self::COLS.start(), *Self::COLS.end()),
            rows: self.rows.clamp(*Self::ROWS.start(), *Self::ROWS.end()),
        }
    }

    /// Refuses a size that no terminal can have.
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

/// One row of a screen.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    /// Ends at the last cell that shows anything, which may be a coloured blank.
    pub content: StyledText,
    /// The text goes on in the next row.
    pub wrapped: bool,
    /// The hyperlinks in its text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
}

impl Row {
    /// Returns its text without trailing blanks.
    pub fn text(&self) -> &str {
        self.content.text.trim_end_matches(' ')
    }
}

/// An OSC 8 hyperlink over some bytes of a row's text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// The part of the row's text that is linked.
    pub bytes: Range<usize>,
    /// Where the link leads.
    pub uri: String,
}

/// A program's cursor on its screen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// It counts from 0 at the top.
    pub row: u16,
    /// It counts from 0 at the left.
    pub col: u16,
    /// It is false while the program hides it.
    pub visible: bool,
    /// The shape's number in DECSCUSR. With 0, the viewer uses its own.
    pub shape: u8,
}

/// The settings with which a program changes how its terminal behaves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Modes {
    /// The program draws on the alternate screen, whose lines do not go into the history.
    pub alternate_screen: bool,
    /// Arrow keys are sent as SS3 sequences (mode 1).
    pub application_cursor: bool,
    /// The keypad sends its application sequences.
    pub application_keypad: bool,
    /// A paste is sent between two marks (mode 2004).
    pub bracketed_paste: bool,
    /// The program is told when the window gains or loses the focus (mode 1004).
    pub focus_events: bool,
    /// The wheel sends arrow keys on the alternate screen.
    pub alternate_scroll: bool,
    /// The private mode that turned mouse reports on (1000, 1002 or 1003), or 0.
    pub mouse: u16,
    /// The private mode that chose their encoding (1005 or 1006), or 0.
    pub mouse_encoding: u16,
    /// The flags of the kitty keyboard protocol, or 0 if it is off.
    pub kitty_keys: u8,
    /// The level of xterm's `modifyOtherKeys`, or 0 if it is off.
    pub modify_other_keys: u8,
    /// The program is in the middle of a redraw (mode 2026).
    pub synchronized: bool,
}

/// Everything about a screen but its rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScreenState {
    /// How many columns and rows it has.
    pub size: Size,
    /// Where the cursor is, and how it looks.
    pub cursor: Cursor,
    /// The modes that the program has set.
    pub modes: Modes,
    /// The title that the program has set, which may be empty.
    pub title: String,
}

/// A colour's red, green and blue, in that order.
pub type Rgb = [u8; 3];

/// What a program is told when it asks for default colours that it has not set itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Colors {
    /// The colour of plain text.
    pub foreground: Rgb,
    /// The colour behind it.
    pub background: Rgb,
}

impl Default for Colors {
    fn default() -> Self {
        Self { foreground: [0xd8; 3], background: [0x18; 3] }
    }
}
