//! Cuts a program's output into text, controls and whole escape sequences, in bounded memory.
//!
//! The emulator's own parser buffers an OSC without limit and shows nothing that it does not
//! know, so it only ever gets sequences that have passed through here.

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CANCEL: [u8; 2] = [0x18, 0x1a];
const MAX_SEQUENCE_BYTES: usize = 256;
/// This leaves room for a large clipboard in OSC 52. A longer string is dropped whole.
pub const MAX_STRING_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    /// This text holds no C0 control and no DEL.
    Text(&'a str),
    /// This is such text, which may be empty, with a CR LF after it.
    Line(&'a str),
    Control(u8),
    /// This runs from the ESC to the final byte, as `Csi` does.
    Escape(&'a [u8]),
    Csi(&'a [u8]),
    Osc {
        body: &'a [u8],
        ends_in_bell: bool,
    },
    Dcs(&'a [u8]),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Ground,
    /// The first bytes of a character.
    Utf8,
    Escape,
    Csi,
    /// An OSC, DCS, APC, PM or SOS, by the byte that began it.
    String(u8),
}

#[derive(Default)]
pub struct Tokenizer {
    state: State,
    partial: Vec<u8>,
    overflowed: bool,
}

impl Tokenizer {
    pub fn feed(&mut self, mut bytes: &[u8], emit: &mut impl FnMut(Token<'_>)) {
        while let Some(&byte) = bytes.first() {
            let used = match self.state {
                State::Ground => self.ground(bytes, emit),
                State::Utf8 => self.continue_character(byte, emit),
                State::Escape | State::Csi => self.continue_sequence(byte, emit),
                State::String(kind) => self.continue_string(kind, bytes, emit),
            };
            bytes = &bytes[used..];
        }
    }

    fn begin(&mut self, state: State, bytes: &[u8]) {
        self.state = state;
        self.overflowed = false;
        self.partial.clear();
        self.partial.shrink_to(MAX_SEQUENCE_BYTES);
        self.partial.extend_from_slice(bytes);
    }

    fn collect(&mut self, bytes: &[u8], limit: usize) {
        self.overflowed |= self.partial.len() + bytes.len() > limit;
        if !self.overflowed {
            self.partial.extend_from_slice(bytes);
        }
    }

    fn ground(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token<'_>)) -> usize {
        match bytes[0] {
            ESC => {
                if let Some(sequence) = whole_csi(bytes) {
                    emit(Token::Csi(sequence));
                    return sequence.len();
                }
                self.begin(State::Escape, &[ESC]);
            }
            b'\r' if bytes.get(1) == Some(&b'\n') => {
                emit(Token::Line(""));
                return 2;
            }
            0x7f => {}
            control @ ..0x20 => emit(Token::Control(control)),
            _ => return self.text(bytes, emit),
        }
        1
    }

    fn text(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token<'_>)) -> usize {
        let is_control = |byte: &u8| *byte < 0x20 || *byte == 0x7f;
        // With no early exit inside a chunk, the compiler looks at all of it at once.
        let is_clear =
            |chunk: &&[u8; 16]| !chunk.iter().fold(false, |found, byte| found | is_control(byte));
        let clear = 16 * bytes.as_chunks().0.iter().take_while(is_clear).count();
        let length =
            bytes[clear..].iter().position(is_control).map_or(bytes.len(), |at| clear + at);
        if let Ok(text) = simdutf8::basic::from_utf8(&bytes[..length]) {
            if bytes[length..].starts_with(b"\r\n") {
                emit(Token::Line(text));
                return length + 2;
            }
            emit(Token::Text(text));
            return length;
        }
        let mut used = 0;
        for chunk in bytes[..length].utf8_chunks() {
            emit(Token::Text(chunk.valid()));
            used += chunk.valid().len() + chunk.invalid().len();
            if used == bytes.len() && is_incomplete(chunk.invalid()) {
                self.begin(State::Utf8, chunk.invalid());
            } else if !chunk.invalid().is_empty() {
                emit(Token::Text("\u{fffd}"));
            }
        }
        length
    }

    fn continue_character(&mut self, byte: u8, emit: &mut impl FnMut(Token<'_>)) -> usize {
        self.partial.push(byte);
        if is_incomplete(&self.partial) {
            return 1;
        }
        self.state = State::Ground;
        let character = str::from_utf8(&self.partial);
        emit(Token::Text(character.unwrap_or("\u{fffd}")));
        // A byte that does not fit belongs to whatever comes next.
        usize::from(character.is_ok())
    }

    fn continue_sequence(&mut self, byte: u8, emit: &mut impl FnMut(Token<'_>)) -> usize {
        let just_escape = self.state == State::Escape && self.partial.len() == 1;
        let first_final = if self.state == State::Csi { 0x40 } else { 0x30 };
        match byte {
            ESC => self.begin(State::Escape, &[ESC]),
            _ if CANCEL.contains(&byte) => self.state = State::Ground,
            ..0x20 => emit(Token::Control(byte)),
            0x7f => {}
            0x80.. => {
                self.state = State::Ground;
                return 0;
            }
            b'[' if just_escape => self.begin(State::Csi, b"\x1b["),
            b']' | b'P' | b'_' | b'^' | b'X' if just_escape => self.begin(State::String(byte), &[]),
            _ => {
                self.collect(&[byte], MAX_SEQUENCE_BYTES);
                if byte >= first_final {
                    match std::mem::take(&mut self.state) {
                        _ if self.overflowed => {}
                        State::Csi => emit(Token::Csi(&self.partial)),
                        _ => emit(Token::Escape(&self.partial)),
                    }
                }
            }
        }
        1
    }

    fn continue_string(
        &mut self,
        kind: u8,
        bytes: &[u8],
        emit: &mut impl FnMut(Token<'_>),
    ) -> usize {
        let ends = |b: &u8| *b == ESC || CANCEL.contains(b) || (*b == BEL && kind == b']');
        let length = bytes.iter().position(ends).unwrap_or(bytes.len());
        self.collect(&bytes[..length], MAX_STRING_BYTES);
        let Some(&end) = bytes.get(length) else { return length };
        match kind {
            _ if self.overflowed || CANCEL.contains(&end) => {}
            b']' => emit(Token::Osc { body: &self.partial, ends_in_bell: end == BEL }),
            b'P' => emit(Token::Dcs(&self.partial)),
            _ => {}
        }
        // The backslash of a string terminator then makes an escape sequence that does nothing.
        self.begin(if end == ESC { State::Escape } else { State::Ground }, &[ESC]);
        length + 1
    }
}

#[inline]
fn whole_csi(bytes: &[u8]) -> Option<&[u8]> {
    let body = bytes.strip_prefix(b"\x1b[")?;
    let length =
        body.iter().take(MAX_SEQUENCE_BYTES - 2).position(|b| !(0x20..0x40).contains(b))?;
    (0x40..0x7f).contains(&body[length]).then(|| &bytes[..length + 3])
}

fn is_incomplete(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none())
}

/// A CSI sequence, taken apart.
pub struct Csi<'a> {
    /// This is one of `<=>?`, or 0.
    pub marker: u8,
    parameters: &'a [u8],
    /// The byte before the final one if it is punctuation, or 0.
    pub intermediate: u8,
    pub action: u8,
}

impl<'a> Csi<'a> {
    #[inline]
    pub fn parse(sequence: &'a [u8]) -> Option<Self> {
        let (&action, body) = sequence.strip_prefix(b"\x1b[")?.split_last()?;
        let (marker, body) = match body {
            [marker @ b'<'..=b'?', rest @ ..] => (*marker, rest),
            _ => (0, body),
        };
        let (intermediate, parameters) = match body {
            [rest @ .., intermediate @ 0x20..0x30] => (*intermediate, rest),
            _ => (0, body),
        };
        Some(Self { marker, parameters, intermediate, action })
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.parameters.split(|b| *b == b';').map(leading_number)
    }

    /// Returns parameter `index`, which is 0 when left out.
    pub fn number(&self, index: usize) -> u32 {
        self.numbers().nth(index).unwrap_or(0)
    }

    /// Returns the number after the first colon of parameter `index`, or 0.
    pub fn subnumber(&self, index: usize) -> u32 {
        self.part(index, 1)
    }

    /// Returns the number after that many colons of parameter `index`, or 0.
    pub fn part(&self, index: usize, colons: usize) -> u32 {
        let parameter = self.parameters.split(|b| *b == b';').nth(index).unwrap_or_default();
        parameter.split(|b| *b == b':').nth(colons).map_or(0, leading_number)
    }

    /// Returns the first parameter as a number of repeats.
    pub fn count(&self) -> usize {
        self.number(0).clamp(1, 65_535) as usize
    }
}

fn leading_number(bytes: &[u8]) -> u32 {
    let digits = bytes.iter().take_while(|b| b.is_ascii_digit());
    digits.fold(0u32, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
}
