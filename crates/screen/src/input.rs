//! What a person's terminal sends, taken apart and put together again for a program.
//!
//! Decoding every key loses some, so only what may need changing is decoded, and even that keeps
//! its raw bytes for a program whose modes agree with them.

use ttypool_protocol::journal::KeysSent;
use ttypool_protocol::screen::{Modes, Rgb};

use crate::keys::{self, CTRL, Key, KeyCode};
use crate::tokens::Csi;

/// A terminal sends this before pasted text, if the program has asked for bracketed paste.
pub const PASTE_START: &[u8] = b"\x1b[200~";
/// A terminal sends this after such text.
pub const PASTE_END: &[u8] = b"\x1b[201~";
const ESC: u8 = 0x1b;
const MAX_SEQUENCE_BYTES: usize = 64;
/// Caps Lock and Num Lock, as the kitty protocol reports them.
const LOCKS: u32 = 0b1100_0000;

/// One thing that a person's terminal has sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// One byte that is not part of a sequence.
    Byte(u8),
    /// A key in the kitty or the modifyOtherKeys encoding.
    Key {
        /// Caps Lock and Num Lock are left out of its modifiers.
        key: Key,
        /// The key has gone up, which only the kitty protocol reports.
        released: bool,
        /// These bytes are passed on to a program that has asked for the same encoding.
        raw: Vec<u8>,
    },
    /// Bytes that need no changing, such as an arrow key or a character beyond ASCII.
    Other(Vec<u8>),
    /// A button, the wheel or the pointer has moved.
    Mouse(Mouse),
    /// The terminal's window has gained or lost the keyboard.
    Focus {
        /// This is false if it has lost it.
        gained: bool,
    },
    /// A bracketed paste begins.
    PasteStart,
    /// This is some of a paste's text. A long paste comes in several parts.
    Pasted(Vec<u8>),
    /// The paste is complete.
    PasteEnd,
    /// The terminal's answer to DA1, which every terminal gives.
    Attributes,
    /// The terminal's answer to DECRQM, which asks whether a mode is on.
    Mode {
        /// This is the number of the private mode that was asked about.
        mode: u32,
        /// This is false also if the terminal does not know the mode.
        is_set: bool,
    },
    /// The terminal's answer to OSC 10 or 11, which ask for its default colours.
    Color {
        /// This is false for the colour of text.
        is_background: bool,
        /// Each channel is cut to its first eight bits.
        color: Rgb,
    },
}

/// One mouse report, whichever encoding it came in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mouse {
    /// This is xterm's code, which adds up the button, the modifiers, and 32 for motion.
    pub button: u32,
    /// The leftmost column is 1.
    pub col: u32,
    /// The top row is 1.
    pub row: u32,
    /// The button has gone up.
    pub released: bool,
}

/// Splits a terminal's bytes into [`Input`]s. A sequence may be cut anywhere between two reads.
#[derive(Default)]
pub struct InputDecoder {
    unfinished: Vec<u8>,
    in_paste: bool,
}

impl InputDecoder {
    /// Gives `emit` each input that is complete, and holds the rest for the next call.
    pub fn feed(&mut self, bytes: &[u8], mut emit: impl FnMut(Input)) {
        let mut data = std::mem::take(&mut self.unfinished);
        data.extend_from_slice(bytes);
        let mut rest = data.as_slice();
        while let Some((input, used)) = if self.in_paste { pasted(rest) } else { typed(rest) } {
            self.in_paste = matches!(input, Input::PasteStart | Input::Pasted(_));
            rest = &rest[used..];
            emit(input);
        }
        self.unfinished = rest.to_vec();
    }

    /// Whether a paste has begun and not ended.
    pub fn in_paste(&self) -> bool {
        self.in_paste
    }

    /// Whether bytes are held that only a pause can tell from the start of a sequence.
    pub fn is_ambiguous(&self) -> bool {
        !self.in_paste && !self.unfinished.is_empty()
    }

    /// Returns the bytes that are held, if [`Self::is_ambiguous`].
    pub fn held(&self) -> &[u8] {
        if self.in_paste { &[] } else { &self.unfinished }
    }

    /// Returns what was held, once such a pause has passed.
    pub fn flush(&mut self) -> Option<Input> {
        self.is_ambiguous().then(|| match std::mem::take(&mut self.unfinished) {
            held if held == [ESC] => Input::Byte(ESC),
            held => Input::Other(held),
        })
    }

    /// Decodes a whole write, and says which keys of note it holds.
    pub fn keys_in(&mut self, bytes: &[u8]) -> KeysSent {
        let mut sent = KeysSent::default();
        let mut note = |input: Input| {
            let Some(key) = input.pressed_key() else { return };
            sent.enter |= key == Key::char(keys::ENTER, 0) || key == Key::char('j', CTRL);
            sent.escape |= key == Key::char(keys::ESCAPE, 0);
            sent.interrupt |= key == Key::char('c', CTRL);
        };
        self.feed(bytes, &mut note);
        self.flush().map(note);
        sent
    }
}

fn pasted(bytes: &[u8]) -> Option<(Input, usize)> {
    if bytes.starts_with(PASTE_END) {
        return Some((Input::PasteEnd, PASTE_END.len()));
    }
    let may_end = |at: &usize| bytes[*at..].iter().zip(PASTE_END).all(|(a, b)| a == b);
    let length = (0..bytes.len()).find(may_end).unwrap_or(bytes.len());
    (length > 0).then(|| (Input::Pasted(bytes[..length].to_vec()), length))
}

/// Returns the first input in `bytes` and its length, or `None` if it is not all there yet.
fn typed(bytes: &[u8]) -> Option<(Input, usize)> {
    let other = |length: usize| Some((Input::Other(bytes.get(..length)?.to_vec()), length));
    let window = &bytes[..bytes.len().min(MAX_SEQUENCE_BYTES)];
    let overlong = || if bytes.len() > window.len() { other(2) } else { None };
    match window {
        [] | [ESC] | [ESC, b']'] => None,
        [ESC, b'[', b'M', rest @ ..] => {
            let [button, col, row] = rest.first_chunk()?.map(|b| b.saturating_sub(32).into());
            Some((Input::Mouse(Mouse { button, col, row, released: button & 0x63 == 3 }), 6))
        }
        [ESC, b'[', rest @ ..] => match rest.iter().position(|b| !(0x20..0x40).contains(b)) {
            Some(at) if (0x40..0x7f).contains(&rest[at]) => Some((csi(&bytes[..at + 3]), at + 3)),
            Some(at) => other(at + 2),
            None => overlong(),
        },
        [ESC, b']', b'1', rest @ ..] => {
            let Some(at) = rest.iter().position(|b| *b < 0x20) else { return overlong() };
            let length = 3 + at + if rest[at] == ESC { 2 } else { 1 };
            bytes.get(..length)?;
            color_report(&rest[..at]).map(|input| (input, length)).or_else(|| other(2))
        }
        [ESC, ESC, ..] => Some((Input::Byte(ESC), 1)),
        [ESC, b'O', ..] => other(3),
        [ESC, 0xc2..=0xf4, ..] => other(1 + character_length(&bytes[1..])?),
        [ESC, ..] => other(2),
        [0xc2..=0xf4, ..] => other(character_length(bytes)?),
        [byte, ..] => Some((Input::Byte(*byte), 1)),
    }
}

/// Returns how many bytes belong to the UTF-8 character that `bytes` starts with, or `None` if more
/// may come.
fn character_length(bytes: &[u8]) -> Option<usize> {
    let wanted = bytes[0].leading_ones() as usize;
    let present = 1 + bytes[1..].iter().take(wanted - 1).take_while(|b| *b & 0xc0 == 0x80).count();
    (present == wanted || present < bytes.len()).then_some(present)
}

fn csi(raw: &[u8]) -> Input {
    let other = || Input::Other(raw.to_vec());
    let Some(csi) = Csi::parse(raw) else { return other() };
    let key = |code: u32| {
        let Some(character) = char::from_u32(code) else { return other() };
        let modifiers = (csi.number(1).saturating_sub(1) & !LOCKS) as u8;
        let key = Key::char(character.to_ascii_lowercase(), modifiers);
        Input::Key { key, released: csi.subnumber(1) == 3, raw: raw.to_vec() }
    };
    match (csi.marker, csi.action, csi.number(0)) {
        (0, b'u', code) => key(code),
        (0, b'~', 27) => key(csi.number(2)),
        (b'?', b'c', _) => Input::Attributes,
        (b'?', b'y', mode) => Input::Mode { mode, is_set: csi.number(1) == 1 },
        (0, b'~', 200) => Input::PasteStart,
        (0, b'I' | b'O', 0) => Input::Focus { gained: csi.action == b'I' },
        (b'<', b'M' | b'm', button) => {
            let released = csi.action == b'm';
            Input::Mouse(Mouse { button, col: csi.number(1), row: csi.number(2), released })
        }
        _ => other(),
    }
}

/// Reads what follows `OSC 1`: `0;rgb:RRRR/GGGG/BBBB`, or the same with `1;`.
fn color_report(body: &[u8]) -> Option<Input> {
    let (digit, channels) = str::from_utf8(body).ok()?.split_once(";rgb:")?;
    let mut channels = channels.split('/').map(|hex| u8::from_str_radix(hex.get(..2)?, 16).ok());
    let color = [channels.next()??, channels.next()??, channels.next()??];
    Some(Input::Color { is_background: digit == "1", color })
}

impl Input {
    /// Returns the key if this is a single byte or an encoded key press. For an arrow key and the
    /// like, see [`Self::key`].
    pub fn pressed_key(&self) -> Option<Key> {
        match self {
            Self::Byte(byte) if byte.is_ascii() => Some(Key::from_byte(*byte)),
            Self::Key { key, released: false, .. } if !is_textless(*key) => Some(*key),
            _ => None,
        }
    }

    /// This is false for what a terminal sends while a person only looks.
    pub fn is_deliberate(&self) -> bool {
        match self {
            Self::Focus { .. } | Self::Attributes | Self::Mode { .. } | Self::Color { .. } => false,
            Self::Mouse(mouse) => !mouse.is_hover(),
            Self::Key { .. } => self.pressed_key().is_some(),
            _ => true,
        }
    }

    /// Appends the bytes that a program in `modes` expects, if it expects any.
    pub fn encode(&self, modes: &Modes, out: &mut Vec<u8>) {
        match self {
            Self::Byte(byte) => out.push(*byte),
            Self::Other(bytes) | Self::Pasted(bytes) => out.extend_from_slice(bytes),
            Self::Key { raw, .. } if modes.kitty_keys != 0 && raw.ends_with(b"u") => {
                out.extend_from_slice(raw);
            }
            Self::Key { raw, .. } if modes.modify_other_keys != 0 && raw.ends_with(b"~") => {
                out.extend_from_slice(raw);
            }
            Self::Key { .. } => {
                out.extend(
                    self.pressed_key().map(|key| key.encode(modes)).unwrap_or_default().bytes(),
                );
            }
            Self::Mouse(mouse) => mouse.encode(modes, out),
            Self::Focus { gained } if modes.focus_events => {
                out.extend_from_slice(if *gained { b"\x1b[I" } else { b"\x1b[O" });
            }
            Self::PasteStart if modes.bracketed_paste => out.extend_from_slice(PASTE_START),
            Self::PasteEnd if modes.bracketed_paste => out.extend_from_slice(PASTE_END),
            Self::Focus { .. } | Self::PasteStart | Self::PasteEnd => {}
            Self::Attributes | Self::Mode { .. } | Self::Color { .. } => {}
        }
    }
}

/// The kitty protocol numbers keys such as Shift itself in Unicode's private use area.
fn is_textless(key: Key) -> bool {
    matches!(key.code, KeyCode::Char('\u{e000}'..='\u{f8ff}'))
}

impl Mouse {
    const MOTION: u32 = 32;

    fn is_hover(self) -> bool {
        self.button & 0x63 == Self::MOTION | 3
    }

    fn encode(self, modes: &Modes, out: &mut Vec<u8>) {
        let wanted = match modes.mouse {
            0 => false,
            1000 => self.button & Self::MOTION == 0,
            1002 => !self.is_hover(),
            _ => true,
        };
        let Self { button, col, row, released } = self;
        let old_style = [if released { button | 3 } else { button }, col, row];
        let old_style = old_style.map(|value| value.saturating_add(32));
        match modes.mouse_encoding {
            _ if !wanted => {}
            1006 => {
                let action = if released { 'm' } else { 'M' };
                out.extend(format!("\x1b[<{button};{col};{row}{action}").bytes());
            }
            1005 => {
                let text: String = old_style.into_iter().filter_map(char::from_u32).collect();
                out.extend(format!("\x1b[M{text}").bytes());
            }
            _ if old_style.iter().all(|value| *value < 256) => {
                out.extend_from_slice(b"\x1b[M");
                out.extend(old_style.map(|value| value as u8));
            }
            _ => {}
        }
    }
}

/// Wraps `text` as one paste. Brackets inside it are taken out, so that it cannot end early.
pub fn paste(text: &[u8], modes: &Modes) -> Vec<u8> {
    if !modes.bracketed_paste {
        return text.to_vec();
    }
    let mut inside = Vec::with_capacity(text.len());
    for byte in text {
        inside.push(*byte);
        // Checked at each byte, since taking one bracket out can join the halves of another.
        if *byte == b'~' && (inside.ends_with(PASTE_END) || inside.ends_with(PASTE_START)) {
            inside.truncate(inside.len() - PASTE_END.len());
        }
    }
    [PASTE_START, &inside, PASTE_END].concat()
}
