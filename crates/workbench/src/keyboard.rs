//! Reads what the person's terminal sends. The workbench and `attach` both use it.

use std::time::{Duration, Instant};

use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_screen::input::{Input, InputDecoder};

/// After this long, an ESC with nothing behind it is the Escape key.
const ESCAPE_DELAY: Duration = Duration::from_millis(15);
/// How long the window may take to answer the queries that are sent at the start.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(500);

/// Reads standard input, and decodes it into keys, pastes and reports.
pub struct Keyboard {
    decoder: InputDecoder,
    flush_at: Option<Instant>,
    /// The time until which the window may still answer our queries.
    answers_due: Option<Instant>,
}

impl Keyboard {
    /// Returns a keyboard for a window that has just been asked for its attributes.
    pub fn expecting_answers() -> Self {
        let answers_due = Some(Instant::now() + ANSWER_TIMEOUT);
        Self { decoder: InputDecoder::default(), flush_at: None, answers_due }
    }

    /// Returns when [`Self::read`] must be called even without input, to report a lone Escape.
    pub fn deadline(&self) -> Option<Instant> {
        self.flush_at
    }

    /// Returns the inputs that are complete, or `None` once the window has gone. `is_readable` says
    /// whether a poll found anything on standard input.
    pub fn read(&mut self, is_readable: bool) -> Option<Vec<Input>> {
        let mut decoded = Vec::new();
        if is_readable {
            let mut buffer = [0; 16 << 10];
            let count = tty::read_keys(&mut buffer).ok().filter(|count| *count > 0)?;
            self.decoder.feed(&buffer[..count], |input| decoded.push(input));
            self.flush_at = self.decoder.is_ambiguous().then(|| Instant::now() + ESCAPE_DELAY);
        } else if self.flush_at.take_if(|at| *at <= Instant::now()).is_some() {
            decoded.extend(self.decoder.flush());
        }
        if decoded.contains(&Input::Attributes) {
            self.answers_due = None;
        }
        Some(decoded)
    }

    /// Waits for the window's outstanding answers and drops them. Otherwise they would be typed
    /// into the person's shell after we exit.
    pub fn discard_answers(&mut self) {
        while let Some(due) = self.answers_due.filter(|due| Instant::now() < *due) {
            let stdin = std::io::stdin();
            let mut polled = [PollFd::new(&stdin, PollFlags::IN)];
            let is_readable =
                tty::poll(&mut polled, Some(due)).is_ok() && polled[0].revents() == PollFlags::IN;
            if !is_readable || self.read(true).is_none() {
                break;
            }
        }
    }
}
