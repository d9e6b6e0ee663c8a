//! What fits through a tty in line mode, which silently drops the end of a long line.

use ttypool_os::pty::MAX_CANONICAL_LINE;

/// Newline and Enter, and the keys that hand a line over or discard it: Ctrl-D, Ctrl-C, Ctrl-U.
fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r' | 0x04 | 0x03 | 0x15)
}

pub struct LineLengths {
    first: usize,
    longest: usize,
}

impl LineLengths {
    pub fn of(input: &[u8]) -> Self {
        let lengths = || input.split(ends_line).map(<[u8]>::len);
        Self { first: lengths().next().unwrap_or(0), longest: lengths().max().unwrap_or(0) }
    }

    /// Whether a line would be cut, when the tty already holds `open` bytes of the first.
    pub fn overflow(&self, open: usize) -> bool {
        self.longest > MAX_CANONICAL_LINE
            || (self.first > 0 && open + self.first > MAX_CANONICAL_LINE)
    }
}

pub fn line_length_after(open: usize, input: &[u8]) -> usize {
    input.iter().rev().position(ends_line).unwrap_or(open + input.len())
}
