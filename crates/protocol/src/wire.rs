//! Framing: one JSON value a line.

use std::io::{self, Read};

use serde::Serialize;
use serde_json::value::RawValue;

/// The longest request that a daemon or keeper takes. It holds the largest input in base64.
pub const MAX_REQUEST_BYTES: usize = 32 << 20;

/// Appends `message` and its newline to `out`.
pub fn encode_into(out: &mut Vec<u8>, message: &impl Serialize) {
    serde_json::to_writer(&mut *out, message).expect("messages have string keys and UTF-8 text");
    out.push(b'\n');
}

/// Returns `message` as one line of JSON, with its newline.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::new();
    encode_into(&mut out, message);
    out
}

/// Returns `part` as JSON, for a message that is then compiled once for all types of parts.
pub fn raw(part: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(part).expect("messages have string keys and UTF-8 text")
}

/// Splits a byte stream into lines, whatever the sizes of its reads.
#[derive(Default)]
pub struct LineBuffer {
    bytes: Vec<u8>,
    consumed: usize,
    /// No newline lies between `consumed` and here, so a long line is scanned once.
    scanned: usize,
}

impl LineBuffer {
    /// Does one read, and returns its size: 0 at the end of the stream.
    pub fn fill(&mut self, source: &mut impl Read) -> io::Result<usize> {
        self.compact();
        // Most lines are short, and a larger buffer costs each key's echo the time to clear it.
        let start = self.bytes.len();
        self.bytes.resize(start + if start == 0 { 4 << 10 } else { 64 << 10 }, 0);
        let count = source.read(&mut self.bytes[start..]);
        self.bytes.truncate(start + count.as_ref().unwrap_or(&0));
        count
    }

    /// Takes the next line, without its newline, if all of it has been read.
    pub fn next_line(&mut self) -> Option<&[u8]> {
        let Some(offset) = memchr::memchr(b'\n', &self.bytes[self.scanned..]) else {
            self.scanned = self.bytes.len();
            return None;
        };
        let line = self.consumed..self.scanned + offset;
        self.consumed = line.end + 1;
        self.scanned = self.consumed;
        Some(&self.bytes[line])
    }

    /// Bytes read and not yet returned as a line.
    pub fn buffered(&self) -> usize {
        self.bytes.len() - self.consumed
    }

    /// Gives back the memory of the lines already returned.
    pub fn compact(&mut self) {
        if self.consumed > 0 {
            self.bytes = self.bytes.split_off(self.consumed);
            self.scanned -= self.consumed;
            self.consumed = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn messages_survive_any_split(messages: Vec<String>, size in 1..40usize) {
            let stream: Vec<u8> = messages.iter().flat_map(encode).collect();
            let mut buffer = LineBuffer::default();
            let mut seen = Vec::<String>::new();
            for mut chunk in stream.chunks(size) {
                buffer.fill(&mut chunk).unwrap();
                while let Some(line) = buffer.next_line() {
                    seen.push(serde_json::from_slice(line).unwrap());
                }
            }
            prop_assert_eq!(seen, messages);
            prop_assert_eq!(buffer.buffered(), 0);
        }
    }
}
