//! Decodes the terminal's bytes into the key presses that the agent acts on.

use std::time::Duration;

use tokio::sync::mpsc;
use ttypool_screen::input::{Input, InputDecoder};
use ttypool_screen::keys::{self, ALT, CTRL, Key, KeyCode};

use crate::prompt::MAX_PROMPT_BYTES;

/// If nothing follows an escape byte for this long, it was the Escape key.
const ESCAPE_TIMEOUT: Duration = Duration::from_millis(25);
const ESC: &[u8] = b"\x1b";
const KITTY_KEYPAD_ENTER: Key = Key::char('\u{e046}', 0);
const WHEEL_ROWS: isize = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum Press {
    Char(char),
    Control(char),
    Paste(String),
    Enter,
    NewLine,
    Tab,
    Escape,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    WordLeft,
    WordRight,
    /// Scrolls by this many pages, towards the end if the number is positive.
    Page(isize),
    Wheel(isize),
}

pub struct Keyboard {
    reads: mpsc::Receiver<Vec<u8>>,
    decoder: InputDecoder,
    /// The bytes so far of a paste that has not ended.
    pasted: Vec<u8>,
}

impl Keyboard {
    pub fn start() -> Self {
        let (sender, reads) = mpsc::channel(16);
        std::thread::spawn(move || {
            let mut buffer = [0; 16 << 10];
            while let Ok(count @ 1..) = ttypool_os::tty::read_keys(&mut buffer)
                && sender.blocking_send(buffer[..count].to_vec()).is_ok()
            {}
        });
        Self { reads, decoder: InputDecoder::default(), pasted: Vec::new() }
    }

    /// Waits for the next key presses. Returns `None` when the terminal has gone.
    pub async fn next(&mut self) -> Option<Vec<Press>> {
        let mut inputs = Vec::new();
        tokio::select! {
            biased;
            read = self.reads.recv() => self.decoder.feed(&read?, |input| inputs.push(input)),
            () = tokio::time::sleep(ESCAPE_TIMEOUT), if self.decoder.held().starts_with(ESC) => {
                inputs.extend(self.decoder.flush());
            }
        }
        Some(inputs.into_iter().filter_map(|input| self.press(input)).collect())
    }

    fn press(&mut self, input: Input) -> Option<Press> {
        match input {
            Input::Pasted(bytes) if self.pasted.len() <= MAX_PROMPT_BYTES => {
                self.pasted.extend(bytes)
            }
            Input::PasteEnd => {
                return Some(Press::Paste(
                    String::from_utf8_lossy(&std::mem::take(&mut self.pasted)).into_owned(),
                ));
            }
            Input::Byte(0x7f | 0x08) => return Some(Press::Backspace),
            Input::Byte(byte @ 0x20..0x7f) => return Some(Press::Char(byte.into())),
            Input::Other(bytes) if !bytes.starts_with(ESC) => {
                return str::from_utf8(&bytes).ok()?.parse().ok().map(Press::Char);
            }
            Input::Mouse(mouse) if mouse.button & !1 == 64 => {
                return Some(Press::Wheel(if mouse.button == 64 {
                    -WHEEL_ROWS
                } else {
                    WHEEL_ROWS
                }));
            }
            Input::Other(bytes) => return of_sequence(&bytes),
            Input::Key { key: KITTY_KEYPAD_ENTER, .. } => return Some(Press::Enter),
            other => return of_key(other.pressed_key()?),
        }
        None
    }
}

fn of_key(Key { code, modifiers }: Key) -> Option<Press> {
    let KeyCode::Char(character) = code else { return None };
    Some(match (character, modifiers) {
        (keys::ENTER, 0) => Press::Enter,
        (keys::ENTER, _) | ('j', CTRL) => Press::NewLine,
        (keys::ESCAPE, _) => Press::Escape,
        ('\t', _) => Press::Tab,
        ('\x7f', ALT | CTRL) => Press::Control('w'),
        ('\x7f', _) | ('h', CTRL) => Press::Backspace,
        ('b', ALT) => Press::WordLeft,
        ('f', ALT) => Press::WordRight,
        ('b', CTRL) => Press::Left,
        ('f', CTRL) => Press::Right,
        (_, CTRL) => Press::Control(character),
        (_, 0) => Press::Char(character),
        _ => return None,
    })
}

fn of_sequence(bytes: &[u8]) -> Option<Press> {
    Some(match bytes {
        [_, byte] if byte.is_ascii() => {
            return of_key(Key { modifiers: ALT, ..Key::from_byte(*byte) });
        }
        [.., b'A'] => Press::Up,
        [.., b'B'] => Press::Down,
        [.., b';', b'3' | b'5', b'C'] => Press::WordRight,
        [.., b';', b'3' | b'5', b'D'] => Press::WordLeft,
        [.., b'C'] => Press::Right,
        [.., b'D'] => Press::Left,
        [.., b'H'] | b"\x1b[1~" | b"\x1b[7~" => Press::Control('a'),
        [.., b'F'] | b"\x1b[4~" | b"\x1b[8~" => Press::Control('e'),
        b"\x1b[3~" => Press::Delete,
        b"\x1b[5~" => Press::Page(-1),
        b"\x1b[6~" => Press::Page(1),
        _ => return None,
    })
}
