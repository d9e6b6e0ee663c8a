//! The person's keys, less those that follow the prefix, Ctrl-Q.

use std::time::{Duration, Instant};

use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_screen::input::{Input, InputDecoder};
use ttypool_screen::keys::{CTRL, Key, KeyCode};

const PREFIX: Key = Key::char('q', CTRL);
/// After this long, an ESC with nothing behind it is the Escape key.
const ESCAPE_DELAY: Duration = Duration::from_millis(15);

const ANSWER_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Detach,
    History,
}

#[derive(Default)]
pub struct Keyboard {
    decoder: InputDecoder,
    flush_at: Option<Instant>,
    awaits_command: bool,
    /// Until when the window's answers to our queries may still come.
    answers_due: Option<Instant>,
}

impl Keyboard {
    pub fn expecting_answers() -> Self {
        Self { answers_due: Some(Instant::now() + ANSWER_PATIENCE), ..Self::default() }
    }

    /// Answers left unread would be typed into the person's shell.
    pub fn discard_answers(&mut self) {
        while let Some(due) = self.answers_due.filter(|due| Instant::now() < *due) {
            let stdin = std::io::stdin();
            let mut polled = [PollFd::new(&stdin, PollFlags::IN)];
            let is_readable =
                tty::poll(&mut polled, Some(due)).is_ok() && polled[0].revents() == PollFlags::IN;
            if !is_readable {
                break;
            }
            self.read(true);
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.flush_at
    }

    pub fn awaits_command(&self) -> bool {
        self.awaits_command
    }

    /// Returns what is for the program, and the command that ended it, if any.
    pub fn read(&mut self, is_readable: bool) -> (Vec<Input>, Option<Action>) {
        let mut decoded = Vec::new();
        if is_readable {
            let mut buffer = [0; 16 << 10];
            let Ok(count @ 1..) = tty::read_keys(&mut buffer) else {
                return (decoded, Some(Action::Detach));
            };
            self.decoder.feed(&buffer[..count], |input| decoded.push(input));
            self.flush_at = self.decoder.is_ambiguous().then(|| Instant::now() + ESCAPE_DELAY);
        } else if self.flush_at.take_if(|at| *at <= Instant::now()).is_some() {
            decoded.extend(self.decoder.flush());
        }

        self.answers_due.take_if(|_| decoded.contains(&Input::Attributes));
        let mut passed = Vec::new();
        for input in decoded {
            let key = input.pressed_key();
            let is_a_key = key.is_some() || matches!(input, Input::Other(_));
            match (self.awaits_command && is_a_key, key) {
                (false, Some(PREFIX)) => self.awaits_command = true,
                (false, _) => passed.push(input),
                (true, _) => {
                    self.awaits_command = false;
                    match key.map(|key| key.code) {
                        _ if key == Some(PREFIX) => passed.push(input),
                        Some(KeyCode::Char('d')) => return (passed, Some(Action::Detach)),
                        Some(KeyCode::Char('[')) => return (passed, Some(Action::History)),
                        _ => {}
                    }
                }
            }
        }
        (passed, None)
    }
}
