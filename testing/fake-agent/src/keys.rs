//! What the fake agent reads from its terminal.

use std::io::stdin;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

#[derive(Debug, Clone, PartialEq)]
pub enum Key {
    Paste(String),
    Byte(u8),
    Up,
    Down,
    /// The terminal's answer to `CSI 5 n`.
    Report,
}

#[derive(Default)]
pub struct Keys(Vec<u8>);

impl Keys {
    /// `None` if nothing comes within `patience`.
    pub fn next(&mut self, patience: Option<Duration>) -> Option<Key> {
        loop {
            if let Some((key, length)) = self.first() {
                self.0.drain(..length);
                return Some(key);
            }
            let is_escape = self.0 == b"\x1b";
            let patience = if is_escape { Some(Duration::from_millis(20)) } else { patience };
            let timeout = patience.map(|patience| Timespec::try_from(patience).unwrap());
            if poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], timeout.as_ref()) == Ok(0) {
                return is_escape.then(|| Key::Byte(self.0.remove(0)));
            }
            let mut buffer = [0; 4096];
            match rustix::io::read(stdin(), &mut buffer) {
                Ok(count @ 1..) => self.0.extend(&buffer[..count]),
                _ => std::process::exit(1),
            }
        }
    }

    fn first(&self) -> Option<(Key, usize)> {
        if let Some(pasted) = self.0.strip_prefix(b"\x1b[200~") {
            let end = pasted.windows(6).position(|bytes| bytes == b"\x1b[201~")?;
            return Some((Key::Paste(String::from_utf8_lossy(&pasted[..end]).into()), end + 12));
        }
        match self.0.as_slice() {
            [0x1b, b'[', b'A', ..] => Some((Key::Up, 3)),
            [0x1b, b'[', b'B', ..] => Some((Key::Down, 3)),
            [0x1b, b'[', b'0', b'n', ..] => Some((Key::Report, 4)),
            [] | [0x1b] | [0x1b, b'[', ..] => None,
            [byte, ..] => Some((Key::Byte(*byte), 1)),
        }
    }
}
