//! Cursors: opaque tokens for "what comes after this".

use std::io;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use ttypool_history::History;
use ttypool_protocol::text::{Mark, Position};
use ttypool_protocol::{Code, Error, Result, TerminalUid};

use crate::echo::SentLine;
use crate::seen_lines::SeenLines;

/// The format's version. It also keeps a cursor from looking like a flag.
const PREFIX: &str = "c1";
const MAX_LINE: u64 = 1 << 62;

/// A place in one terminal's history, from which a later read goes on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    uid: TerminalUid,
    mark: Mark,
    /// The lines that a `send` has typed. A wait from this cursor skips their echoes.
    pub sent: Vec<SentLine>,
    /// The lines above `mark` that the program could still rewrite. If there are any, they follow
    /// the other fields in the encoding, so a cursor from an earlier version is one without them.
    #[serde(skip)]
    pub above: Option<SeenLines>,
}

impl Cursor {
    /// Makes a cursor that stands at `mark`.
    pub fn new(uid: &TerminalUid, mark: Mark) -> Self {
        Self { uid: uid.to_owned(), mark, sent: Vec::new(), above: None }
    }

    /// Makes the cursor for a reader that has been given `history` as far as `mark`.
    pub fn after_reading(uid: &TerminalUid, history: &History, mark: Mark) -> Self {
        Self { above: SeenLines::of_history(history, mark.position.line), ..Self::new(uid, mark) }
    }

    /// Returns the token that callers get, with a checksum against mistakes in copying it.
    pub fn encode(&self) -> String {
        let mut bytes = postcard::to_stdvec(self).expect("a cursor is integers and text");
        if let Some(above) = &self.above {
            bytes.extend(postcard::to_stdvec(above).expect("a digest is integers"));
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes))
    }

    /// Returns the token for a session whose conversation has reached byte `end`.
    pub fn encode_with_conversation(&self, end: u64) -> String {
        format!("{}.{end}", self.encode())
    }

    /// Returns the byte of the conversation that a token stands at, or 0 if it names none.
    pub fn conversation_of(text: &str) -> u64 {
        text.trim().split_once('.').and_then(|(_, end)| end.parse().ok()).unwrap_or(0)
    }

    /// Reads a token. It refuses one that is damaged, or that is another terminal's.
    pub fn decode(text: &str, uid: &TerminalUid) -> Result<Self> {
        let decode = || {
            let bytes = URL_SAFE_NO_PAD
                .decode(text.trim().split('.').next()?.strip_prefix(PREFIX)?)
                .ok()?;
            let (body, crc) = bytes.split_last_chunk()?;
            let (mut cursor, rest) = postcard::take_from_bytes::<Self>(body).ok()?;
            if !rest.is_empty() {
                let above: SeenLines = postcard::from_bytes(rest).ok()?;
                cursor.above = Some(above).filter(|above| above.end_line() < MAX_LINE);
            }
            let Position { line, offset } = cursor.mark.position;
            let is_sound = crc32fast::hash(body) == u32::from_le_bytes(*crc);
            (is_sound && (1..MAX_LINE).contains(&line) && offset < MAX_LINE).then_some(cursor)
        };
        let hint =
            "pass the `cursor` that `capture --json` or `send --json` gave for this terminal";
        match decode() {
            Some(cursor) if cursor.uid == *uid => Ok(cursor),
            Some(_) => Err(Error::new(Code::Usage, "the cursor is another terminal's").hint(hint)),
            None => Err(Error::usage(format!("{text:?} is not a cursor")).hint(hint)),
        }
    }

    /// Where a reader must start, to be given all that is new or has been rewritten.
    pub(crate) fn first_change(&self, history: &History) -> io::Result<Position> {
        let rewritten = self.above.as_ref().and_then(|above| above.first_change(history));
        rewritten.map_or_else(|| self.unseen_start(history), Ok)
    }

    /// Where the output that follows this cursor begins.
    pub(crate) fn unseen_start(&self, history: &History) -> io::Result<Position> {
        let Mark { position, seen } = self.mark;
        if seen.len == 0 {
            return Ok(position);
        }
        let mut text = String::new();
        history.read(position, false, |chunk| {
            if chunk.missing == 0 {
                text.push_str(chunk.lines.text());
            }
            chunk.missing == 0 && text.len() <= seen.len
        })?;
        if !seen.starts(&text) {
            return Ok(position);
        }
        // A line that was ended with nothing added is not a new, blank line.
        let ended = usize::from(text[seen.len..].starts_with('\n'));
        Ok(position.after(&text[..seen.len + ended]))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ttypool_protocol::text::Fingerprint;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_the_exact_text_decodes(line in 1..MAX_LINE, seen: String, cut in 0..30usize) {
            let mark = Mark { position: Position::line(line), seen: Fingerprint::of(&seen) };
            let cursor = Cursor::new(&"0123456789abcdef".into(), mark);
            let mut text = cursor.encode();
            prop_assert_eq!(Cursor::decode(&text, &"0123456789abcdef".into()), Ok(cursor));
            prop_assert!(Cursor::decode(&text, &"another".into()).is_err());
            text.remove(cut);
            prop_assert!(Cursor::decode(&text, &"0123456789abcdef".into()).is_err());
        }
    }
}
