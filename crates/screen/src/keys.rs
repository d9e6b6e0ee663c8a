//! Keys by name, and their bytes under a program's current modes: xterm's classic encodings,
//! its modifyOtherKeys, and the kitty keyboard protocol.

use std::str::FromStr;

use ttypool_protocol::Error;
use ttypool_protocol::screen::Modes;

pub const SHIFT: u8 = 1;
pub const ALT: u8 = 2;
pub const CTRL: u8 = 4;

pub const ENTER: char = '\r';
pub const ESCAPE: char = '\x1b';
const TAB: char = '\t';
const BACKSPACE: char = '\x7f';

const KITTY_DISAMBIGUATE: u8 = 1;
const KITTY_ALL_KEYS: u8 = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyCode {
    /// Also Enter, Tab, Escape and Backspace. A letter is in lower case.
    Char(char),
    /// Sent as `CSI letter`: the arrows, Home, End and F1 to F4.
    Letter(char),
    /// Sent as `CSI number ~`.
    Numbered(u8),
}

const NAMES: [(&[&str], KeyCode); 27] = [
    (&["enter", "return"], KeyCode::Char(ENTER)),
    (&["tab"], KeyCode::Char(TAB)),
    (&["escape", "esc"], KeyCode::Char(ESCAPE)),
    (&["backspace", "bspace"], KeyCode::Char(BACKSPACE)),
    (&["space"], KeyCode::Char(' ')),
    (&["up"], KeyCode::Letter('A')),
    (&["down"], KeyCode::Letter('B')),
    (&["right"], KeyCode::Letter('C')),
    (&["left"], KeyCode::Letter('D')),
    (&["end"], KeyCode::Letter('F')),
    (&["home"], KeyCode::Letter('H')),
    (&["insert"], KeyCode::Numbered(2)),
    (&["delete", "del"], KeyCode::Numbered(3)),
    (&["pageup", "pgup"], KeyCode::Numbered(5)),
    (&["pagedown", "pgdn"], KeyCode::Numbered(6)),
    (&["f1"], KeyCode::Letter('P')),
    (&["f2"], KeyCode::Letter('Q')),
    (&["f3"], KeyCode::Letter('R')),
    (&["f4"], KeyCode::Letter('S')),
    (&["f5"], KeyCode::Numbered(15)),
    (&["f6"], KeyCode::Numbered(17)),
    (&["f7"], KeyCode::Numbered(18)),
    (&["f8"], KeyCode::Numbered(19)),
    (&["f9"], KeyCode::Numbered(20)),
    (&["f10"], KeyCode::Numbered(21)),
    (&["f11"], KeyCode::Numbered(23)),
    (&["f12"], KeyCode::Numbered(24)),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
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
        let (mut rest, mut modifiers) = (name, 0);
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
        let rest = rest.to_ascii_lowercase();
        let named = NAMES.iter().find(|(names, _)| names.contains(&rest.as_str()));
        named.map(|(_, code)| Self { code: *code, modifiers }).ok_or_else(unknown)
    }
}

impl Key {
    pub const fn char(character: char, modifiers: u8) -> Self {
        Self { code: KeyCode::Char(character), modifiers }
    }

    /// The key that a lone ASCII byte most likely stands for.
    pub fn from_byte(byte: u8) -> Self {
        match char::from(byte) {
            character @ (ENTER | TAB | ESCAPE) => Self::char(character, 0),
            '\x01'..='\x1a' => Self::char((byte | 0x60).into(), CTRL),
            '\0'..='\x1f' => Self::char((byte | 0x40).into(), CTRL),
            letter @ 'A'..='Z' => Self::char(letter.to_ascii_lowercase(), SHIFT),
            character => Self::char(character, 0),
        }
    }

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
