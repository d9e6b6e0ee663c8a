//! Keys by name, and their bytes under a program's current modes: xterm's classic encodings,
//! its modifyOtherKeys, and the kitty keyboard protocol.

use std::str::FromStr;

use ttypool_protocol::Error;
use ttypool_protocol::screen::Modes;

use crate::tokens::Csi;

/// This is Shift's bit in [`Key::modifiers`]. The three bits are those that xterm uses.
pub const SHIFT: u8 = 1;
/// This is the bit of Alt, which some keyboards call Meta or Option.
pub const ALT: u8 = 2;
/// This is the bit of Control.
pub const CTRL: u8 = 4;

/// The Enter key sends a carriage return, and not a line feed.
pub const ENTER: char = '\r';
/// The Escape key sends the byte that also starts every sequence.
pub const ESCAPE: char = '\x1b';
/// The Tab key sends the same byte as Ctrl-I.
pub const TAB: char = '\t';
/// The Backspace key sends DEL, and not Ctrl-H.
pub const BACKSPACE: char = '\x7f';

const KITTY_DISAMBIGUATE: u8 = 1;
const KITTY_ALL_KEYS: u8 = 8;

/// A key without its modifiers, grouped by how a terminal encodes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyCode {
    /// The key sends a character, as Enter, Tab, Escape and Backspace do too. A letter is in lower
    /// case.
    Char(char),
    /// The key is sent as `CSI letter`, as the arrows, Home, End and F1 to F4 are.
    Letter(char),
    /// The key is sent as `CSI number ~`, as Delete and F5 are.
    Numbered(u8),
}

const NAMES: [(&[&str], KeyCode); 27] = [
    (&["Enter", "return"], KeyCode::Char(ENTER)),
    (&["Tab"], KeyCode::Char(TAB)),
    (&["Esc", "escape"], KeyCode::Char(ESCAPE)),
    (&["Backspace", "bspace"], KeyCode::Char(BACKSPACE)),
    (&["Space"], KeyCode::Char(' ')),
    (&["Up"], KeyCode::Letter('A')),
    (&["Down"], KeyCode::Letter('B')),
    (&["Right"], KeyCode::Letter('C')),
    (&["Left"], KeyCode::Letter('D')),
    (&["End"], KeyCode::Letter('F')),
    (&["Home"], KeyCode::Letter('H')),
    (&["Insert"], KeyCode::Numbered(2)),
    (&["Delete", "del"], KeyCode::Numbered(3)),
    (&["PageUp", "pgup"], KeyCode::Numbered(5)),
    (&["PageDown", "pgdn"], KeyCode::Numbered(6)),
    (&["F1"], KeyCode::Letter('P')),
    (&["F2"], KeyCode::Letter('Q')),
    (&["F3"], KeyCode::Letter('R')),
    (&["F4"], KeyCode::Letter('S')),
    (&["F5"], KeyCode::Numbered(15)),
    (&["F6"], KeyCode::Numbered(17)),
    (&["F7"], KeyCode::Numbered(18)),
    (&["F8"], KeyCode::Numbered(19)),
    (&["F9"], KeyCode::Numbered(20)),
    (&["F10"], KeyCode::Numbered(21)),
    (&["F11"], KeyCode::Numbered(23)),
    (&["F12"], KeyCode::Numbered(24)),
];

/// One key press. It parses from and prints as a name such as `Ctrl-C`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    /// This is the same with or without Shift.
    pub code: KeyCode,
    /// This combines the bits [`SHIFT`], [`ALT`] and [`CTRL`].
    pub modifiers: u8,
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let unknown = || {
            Error::usage(format!("unknown key name {name:?}")).hint(
                "keys are Enter, Tab, Escape, Backspace, Space, Up, Down, Left, Right, Home, End, \
                 Insert, Delete, PageUp, PageDown, F1 to F12 or one character, after any of \
                 Ctrl-, Alt- and Shift-",
            )
        };
        let mut rest = name;
        let mut modifiers = 0;
        while let Some((prefix, after)) = rest.split_once(['-', '+']).filter(|s| !s.1.is_empty()) {
            modifiers |= match prefix.to_ascii_lowercase().as_str() {
                "ctrl" | "control" | "c" => CTRL,
                "alt" | "meta" | "m" => ALT,
                "shift" | "s" => SHIFT,
                _ => return Err(unknown()),
            };
            rest = after;
        }
        if let Ok(character) = rest.parse::<char>() {
            // People write Ctrl-C for the key with no shift.
            if character.is_ascii_uppercase() && modifiers & CTRL == 0 {
                modifiers |= SHIFT;
            }
            return Ok(Self::char(character.to_ascii_lowercase(), modifiers));
        }
        let named = NAMES
            .iter()
            .find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(rest)));
        named.map(|(_, code)| Self { code: *code, modifiers }).ok_or_else(unknown)
    }
}

/// Writes the key as people do, and as [`Key::from_str`] reads it.
impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(character) = self.text().filter(|character| *character != ' ') {
            return write!(f, "{character}");
        }
        for (bit, name) in [(CTRL, "Ctrl-"), (ALT, "Alt-"), (SHIFT, "Shift-")] {
            f.write_str(if self.modifiers & bit == 0 { "" } else { name })?;
        }
        match (NAMES.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((names, _)), _) => f.write_str(names[0]),
            (_, KeyCode::Char(c)) if self.modifiers & CTRL != 0 => {
                write!(f, "{}", c.to_ascii_uppercase())
            }
            (_, KeyCode::Char(c) | KeyCode::Letter(c)) => write!(f, "{c}"),
            (_, KeyCode::Numbered(number)) => write!(f, "{number}"),
        }
    }
}

impl Key {
    /// Returns the character that the key types, if it types one.
    pub fn text(self) -> Option<char> {
        match (self.code, self.modifiers) {
            (KeyCode::Char(character), _) if character.is_control() => None,
            (KeyCode::Char(character), 0) => Some(character),
            (KeyCode::Char(character), SHIFT) => Some(character.to_ascii_uppercase()),
            _ => None,
        }
    }

    /// Returns the key that a classic escape sequence stands for.
    pub fn from_sequence(bytes: &[u8]) -> Option<Self> {
        let (number, modifiers, action) = match *bytes {
            [0x1b, byte @ ..0x80] => {
                let key = Self::from_byte(byte);
                return Some(Self { modifiers: key.modifiers | ALT, ..key });
            }
            [0x1b, b'O', action] => (0, 0, action),
            [0x1b, b'[', ..] => {
                let csi =
                    Csi::parse(bytes).filter(|csi| csi.marker == 0 && csi.subnumber(1) != 3)?;
                (csi.number(0), (csi.number(1).saturating_sub(1) & 7) as u8, csi.action)
            }
            _ => return None,
        };
        let code = match (action, number) {
            (b'Z', _) => return Some(Self::char(TAB, SHIFT)),
            (b'M', 0) => KeyCode::Char(ENTER),
            (b'~', 1 | 7) => KeyCode::Letter('H'),
            (b'~', 4 | 8) => KeyCode::Letter('F'),
            (b'~', 11..=14) => KeyCode::Letter(char::from(b'P' + number as u8 - 11)),
            (b'~', _) => KeyCode::Numbered(number.try_into().ok()?),
            _ => KeyCode::Letter(action.into()),
        };
        NAMES.iter().any(|(_, known)| *known == code).then_some(Self { code, modifiers })
    }

    /// Makes the key of a character, which must be in lower case if it is a letter.
    pub const fn char(character: char, modifiers: u8) -> Self {
        Self { code: KeyCode::Char(character), modifiers }
    }

    /// Returns the key that a lone ASCII byte most likely stands for.
    pub fn from_byte(byte: u8) -> Self {
        match char::from(byte) {
            character @ (ENTER | TAB | ESCAPE) => Self::char(character, 0),
            '\0' => Self::char(' ', CTRL),
            '\x01'..='\x1a' => Self::char((byte | 0x60).into(), CTRL),
            '\x1c'..='\x1f' => Self::char((byte | 0x40).into(), CTRL),
            letter @ 'A'..='Z' => Self::char(letter.to_ascii_lowercase(), SHIFT),
            character => Self::char(character, 0),
        }
    }

    /// Returns what a terminal would send for this key to a program that has set `modes`.
    pub fn encode(self, modes: &Modes) -> String {
        let kitty = modes.kitty_keys & (KITTY_DISAMBIGUATE | KITTY_ALL_KEYS) != 0;
        let parameter = u16::from(self.modifiers) + 1;
        let suffix = if self.modifiers == 0 { String::new() } else { format!(";{parameter}") };
        match self.code {
            KeyCode::Numbered(number) => format!("\x1b[{number}{suffix}~"),
            // `CSI R` is also the cursor report, so kitty moved F3.
            KeyCode::Letter('R') if kitty => format!("\x1b[13{suffix}~"),
            KeyCode::Letter(letter) if self.modifiers != 0 => format!("\x1b[1{suffix}{letter}"),
            KeyCode::Letter(letter) if !kitty && (modes.application_cursor || letter >= 'P') => {
                format!("\x1bO{letter}")
            }
            KeyCode::Letter(letter) => format!("\x1b[{letter}"),
            KeyCode::Char(character) => {
                let is_text = !character.is_control() && self.modifiers & !SHIFT == 0;
                let is_plain = is_text || self.modifiers == 0;
                let back_tab = (character, self.modifiers) == (TAB, SHIFT);
                let code = u32::from(character);
                if modes.kitty_keys & KITTY_ALL_KEYS != 0
                    || (kitty && (!is_plain || character == ESCAPE))
                {
                    format!("\x1b[{code}{suffix}u")
                } else if modes.modify_other_keys == 2 && !is_plain && !back_tab {
                    format!("\x1b[27{suffix};{code}~")
                } else {
                    classic(character, self.modifiers)
                }
            }
        }
    }
}

/// Modifiers that this encoding cannot express are left out.
fn classic(character: char, modifiers: u8) -> String {
    let prefix = if modifiers & ALT == 0 { "" } else { "\x1b" };
    let sent = match character {
        TAB if modifiers & SHIFT != 0 => return format!("{prefix}\x1b[Z"),
        _ if modifiers & CTRL == 0 && modifiers & SHIFT != 0 => character.to_ascii_uppercase(),
        _ if modifiers & CTRL == 0 => character,
        'a'..='z' | '@'..='_' => char::from(character as u8 & 0x1f),
        ' ' | '2' => '\0',
        '/' | '-' => '\x1f',
        '?' => BACKSPACE,
        BACKSPACE => '\x08',
        _ => character,
    };
    format!("{prefix}{sent}")
}
