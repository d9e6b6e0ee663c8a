//! Reads what the person's terminal sends. The workbench and `attach` both use it.
//!
//! A slow link may split a key or a mouse report anywhere, and the part before the split may look
//! like the Escape key. So after a lone ESC the terminal is asked for its attributes. The answer
//! comes behind whatever was on its way, and if nothing was, the ESC was the key.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_screen::input::{Input, InputDecoder};

const ESC: u8 = 0x1b;
const ASK_FOR_ATTRIBUTES: &[u8] = b"\x1b[c";
/// After this long, the terminal is asked about an ESC with nothing behind it.
const ESCAPE_DELAY: Duration = Duration::from_millis(15);
/// How long the window may take to answer a query.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(500);
/// A window that has never answered may never do so, and its Escape key must not be slow.
const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_millis(150);
/// How long to wait for more after two bytes that could be a key, such as Alt-[.
const PAIR_DELAY: Duration = Duration::from_millis(500);
/// How long to wait for the rest of what can only be a longer sequence.
const SEQUENCE_DELAY: Duration = Duration::from_secs(3);

/// Reads standard input, and decodes it into keys, pastes and reports.
pub struct Keyboard {
    decoder: InputDecoder,
    flush_at: Option<Instant>,
    /// The window has been asked about the ESC that the decoder holds.
    has_asked: bool,
    /// When a lone ESC was taken for the key, if nothing has come since.
    escaped_at: Option<Instant>,
    has_ever_answered: bool,
    /// The time until which the window may still answer our queries.
    answers_due: Option<Instant>,
}

impl Keyboard {
    /// Returns a keyboard for a window that has just been asked for its attributes.
    pub fn expecting_answers() -> Self {
        Self {
            decoder: InputDecoder::default(),
            flush_at: None,
            has_asked: false,
            escaped_at: None,
            has_ever_answered: false,
            answers_due: Some(Instant::now() + ANSWER_TIMEOUT),
        }
    }

    /// Returns when [`Self::read`] must be called even without input, to report a lone Escape.
    pub fn deadline(&self) -> Option<Instant> {
        self.flush_at
    }

    /// Returns the inputs that are complete, or `None` once the window has gone. `is_readable` says
    /// whether a poll found anything on standard input.
    pub fn read(&mut self, is_readable: bool) -> Option<Vec<Input>> {
        if is_readable {
            let mut buffer = [0; 16 << 10];
            let count = tty::read_keys(&mut buffer).ok().filter(|count| *count > 0)?;
            return Some(self.take(&buffer[..count], Instant::now()));
        }
        let ask = || {
            let mut stdout = io::stdout().lock();
            if stdout.is_terminal() {
                // A window that has gone shows at the next read.
                let _ = stdout.write_all(ASK_FOR_ATTRIBUTES).and_then(|()| stdout.flush());
            }
        };
        Some(Vec::from_iter(self.pause(Instant::now(), ask)))
    }

    fn take(&mut self, bytes: &[u8], now: Instant) -> Vec<Input> {
        let mut decoded = Vec::new();
        let was_key =
            std::mem::take(&mut self.has_asked) && !matches!(bytes, [b'[', ..] | [b'O', _, ..]);
        if was_key {
            decoded.extend(self.decoder.flush());
        }
        // The link was slower than our patience. At least the rest of a mouse report is not typed.
        let is_recent = |at: Instant| now < at + SEQUENCE_DELAY;
        if self.escaped_at.take().is_some_and(is_recent) && bytes.starts_with(b"[<") {
            self.decoder.feed(&[ESC], |input| decoded.push(input));
        }
        self.decoder.feed(bytes, |input| decoded.push(input));
        self.flush_at = match self.decoder.held() {
            [] => None,
            [ESC] => Some(now + ESCAPE_DELAY),
            [_] | [_, _] => Some(now + PAIR_DELAY),
            _ => Some(now + SEQUENCE_DELAY),
        };
        if decoded.last() == Some(&Input::Attributes) {
            self.escaped_at = was_key.then_some(now);
        }
        if decoded.contains(&Input::Attributes) {
            self.answers_due = None;
            self.has_ever_answered = true;
        }
        decoded
    }

    /// Returns what was held, if it has waited long enough.
    fn pause(&mut self, now: Instant, ask: impl FnOnce()) -> Option<Input> {
        self.flush_at.take_if(|at| *at <= now)?;
        if self.decoder.held() == [ESC] && !self.has_asked {
            let patience =
                if self.has_ever_answered { ANSWER_TIMEOUT } else { FIRST_ANSWER_TIMEOUT };
            self.has_asked = true;
            self.flush_at = Some(now + patience);
            self.answers_due = Some(now + ANSWER_TIMEOUT);
            ask();
            return None;
        }
        self.escaped_at = std::mem::take(&mut self.has_asked).then_some(now);
        self.decoder.flush()
    }

    /// Waits for the window's outstanding answers and drops them. Otherwise they would be typed
    /// into the person's shell after we exit.
    pub fn discard_answers(&mut self) {
        while let Some(due) = self.answers_due.filter(|due| Instant::now() < *due) {
            let stdin = io::stdin();
            let mut polled = [PollFd::new(&stdin, PollFlags::IN)];
            let is_readable =
                tty::poll(&mut polled, Some(due)).is_ok() && polled[0].revents() == PollFlags::IN;
            if !is_readable || self.read(true).is_none() {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: &[u8] = b"\x1b[?62c";

    /// Gives the keyboard each piece after `gap_ms`, and returns the keys and reports among them.
    fn read(pieces: &[&[u8]], gap_ms: u64) -> Vec<Input> {
        let mut keyboard = Keyboard::expecting_answers();
        let mut now = Instant::now();
        let mut inputs = keyboard.take(ANSWER, now);
        for piece in pieces {
            inputs.extend(keyboard.take(piece, now));
            now += Duration::from_millis(gap_ms);
            while let Some(due) = keyboard.deadline().filter(|due| *due <= now) {
                inputs.extend(keyboard.pause(due, || {}));
            }
        }
        inputs.retain(|input| *input != Input::Attributes);
        inputs
    }

    #[test]
    fn a_sequence_is_the_same_wherever_a_slow_link_splits_it() {
        for sequence in ["\x1b[<0;70;10M", "\x1b[1;5C", "\x1bOP", "\x1b[113;5u", "日"] {
            let whole = read(&[sequence.as_bytes()], 0);
            assert_eq!(whole.len(), 1);
            for at in 1..sequence.len() {
                let (first, rest) = sequence.as_bytes().split_at(at);
                assert_eq!(read(&[first, rest], 400), whole, "{sequence:?} at {at}");
            }
        }
    }

    #[test]
    fn escape_is_the_key_once_the_answer_or_another_key_has_come() {
        assert_eq!(read(&[&[ESC], ANSWER], 20), [Input::Byte(ESC)]);
        assert_eq!(read(&[&[ESC], b"k"], 20), [Input::Byte(ESC), Input::Byte(b'k')]);
        assert_eq!(read(&[&[ESC]], 600), [Input::Byte(ESC)]);
    }

    #[test]
    fn the_rest_of_a_mouse_report_that_comes_too_late_is_not_typed() {
        let inputs = read(&[&[ESC], b"[<0;70;10M"], 1000);
        assert!(matches!(inputs[..], [Input::Byte(ESC), Input::Mouse(_)]), "{inputs:?}");
    }
}
