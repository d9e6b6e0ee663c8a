//! What the person's terminal sends, for the workbench and for `attach`.

use std::time::{Duration, Instant};

use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_screen::input::{Input, InputDecoder};

/// After this long, an ESC with nothing behind it is the Escape key.
const ESCAPE_DELAY: Duration = Duration::from_millis(15);
const ANSWER_PATIENCE: Duration = Duration::from_millis(500);

pub struct Keyboard {
    decoder: InputDecoder,
    flush_at: Option<Instant>,
    /// Until when the window's answers to our queries may still come.
    answers_due: Option<Instant>,
}

impl Keyboard {
    /// For a window that has just been asked for its attributes.
    pub fn expecting_answers() -> Self {
        let answers_due = Some(Instant::now() + ANSWER_PATIENCE);
        Self { decoder: InputDecoder::default(), flush_at: None, answers_due }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.flush_at
    }

    /// `None` once the window has gone.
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
        self.answers_due.take_if(|_| decoded.contains(&Input::Attributes));
        Some(decoded)
    }

    /// Answers left unread would be typed into the person's shell.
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
