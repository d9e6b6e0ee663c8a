//! One block of history as bytes: a header, the text, and then colours and times, which a search
//! need not unpack.

use std::borrow::Cow;
use std::io;

use ttypool_protocol::text::{Color, Position, Run, Style, StyledText};
use zstd::bulk::{Compressor, Decompressor};

use crate::Lines;

pub const MAGIC: &[u8; 4] = b"TTPH";
const FORMAT: u8 = 1;
pub const HEADER_BYTES: usize = 48;
/// No terminal gets this far, and counting on from here cannot overflow.
const MAX_POSITION: u64 = 1 << 60;
const MAX_PART_BYTES: usize = 256 << 20;

type StoredRun = (usize, Color, Color, Color, u16);

#[derive(Debug, Clone, Copy)]
pub struct Header {
    pub start: Position,
    compressed: bool,
    /// These are the unpacked sizes of the text and of the rest.
    sizes: [usize; 2],
    /// These are the sizes of the same two parts in the file.
    stored_sizes: [usize; 2],
    body_crc: u32,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes: &[u8; HEADER_BYTES] = bytes.first_chunk()?;
        let (words, _) = bytes.as_chunks::<4>();
        let word = |index: usize| u32::from_le_bytes(words[index]);
        let long = |index: usize| u64::from(word(index)) | u64::from(word(index + 1)) << 32;
        let size = |index: usize| word(index) as usize;
        let is_valid = bytes.starts_with(MAGIC)
            && bytes[4] == FORMAT
            && word(11) == crc32fast::hash(&bytes[..44])
            && (1..MAX_POSITION).contains(&long(2))
            && long(4) < MAX_POSITION
            && (6..10).all(|index| size(index) <= MAX_PART_BYTES);
        is_valid.then(|| Self {
            start: Position { line: long(2), offset: long(4) },
            compressed: bytes[5] == 1,
            sizes: [size(6), size(7)],
            stored_sizes: [size(8), size(9)],
            body_crc: word(10),
        })
    }

    pub fn matches_body(&self, body: &[u8]) -> bool {
        body.len() == self.body_bytes() && crc32fast::hash(body) == self.body_crc
    }

    pub fn body_bytes(&self) -> usize {
        self.stored_sizes.iter().sum()
    }
}

pub fn encode(lines: &Lines, compressor: Option<&mut Compressor<'_>>) -> io::Result<Vec<u8>> {
    let mut start = 0;
    let stored_run = |&Run { end, style }: &Run| -> StoredRun {
        let length = end - std::mem::replace(&mut start, end);
        (length, style.fg, style.bg, style.underline, style.attrs)
    };
    let runs: Vec<StoredRun> = lines.content.runs.iter().map(stored_run).collect();
    let details = postcard::to_stdvec(&(&lines.times, runs)).map_err(io::Error::other)?;
    let parts = [lines.text().as_bytes(), &details];
    let compressed = compressor.is_some();
    let stored: [Cow<'_, [u8]>; 2] = match compressor {
        Some(zstd) => [zstd.compress(parts[0])?.into(), zstd.compress(parts[1])?.into()],
        None => parts.map(Cow::from),
    };
    let mut body_crc = crc32fast::Hasher::new();
    stored.iter().for_each(|part| body_crc.update(part));

    let mut block = Vec::with_capacity(HEADER_BYTES + stored[0].len() + stored[1].len());
    block.extend(MAGIC);
    block.extend([FORMAT, compressed.into(), 0, 0]);
    block.extend(lines.start.line.to_le_bytes());
    block.extend(lines.start.offset.to_le_bytes());
    for size in [parts[0].len(), parts[1].len(), stored[0].len(), stored[1].len()] {
        block.extend((size as u32).to_le_bytes());
    }
    block.extend(body_crc.finalize().to_le_bytes());
    block.extend(crc32fast::hash(&block).to_le_bytes());
    stored.iter().for_each(|part| block.extend_from_slice(part));
    Ok(block)
}

pub struct Decoder {
    with_styles: bool,
    zstd: Option<Decompressor<'static>>,
}

impl Decoder {
    pub fn with_styles() -> Self {
        Self { with_styles: true, zstd: None }
    }

    pub fn text_only() -> Self {
        Self { with_styles: false, zstd: None }
    }

    pub fn decode_whole(&mut self, block: &[u8]) -> Option<Lines> {
        self.decode(&Header::parse(block)?, &block[HEADER_BYTES..])
    }

    /// Returns `None` for a block that is torn or damaged.
    pub fn decode(&mut self, header: &Header, body: &[u8]) -> Option<Lines> {
        if !header.matches_body(body) {
            return None;
        }
        let (text, details) = body.split_at(header.stored_sizes[0]);
        let text = String::from_utf8(self.unpack(header, text, header.sizes[0])?).ok()?;
        let details = self.unpack(header, details, header.sizes[1])?;
        let (times, styles) = postcard::take_from_bytes(&details).ok()?;
        let mut content = StyledText { text, runs: Vec::new() };
        if self.with_styles {
            let mut end = 0usize;
            for (length, fg, bg, underline, attrs) in
                postcard::from_bytes::<Vec<StoredRun>>(styles).ok()?
            {
                end = end.checked_add(length).filter(|end| content.text.is_char_boundary(*end))?;
                content.runs.push(Run { end, style: Style { fg, bg, underline, attrs } });
            }
        }
        Some(Lines { start: header.start, content, times })
    }

    fn unpack(&mut self, header: &Header, stored: &[u8], size: usize) -> Option<Vec<u8>> {
        if !header.compressed {
            return Some(stored.to_vec());
        }
        self.zstd.get_or_insert_default().decompress(stored, size).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_that_starts_where_no_terminal_gets_is_damaged() {
        let starts = [
            Position::START,
            Position::line(0),
            Position::line(u64::MAX),
            Position { line: 1, offset: u64::MAX },
        ];
        let is_valid =
            |start| Header::parse(&encode(&Lines::starting_at(start), None).unwrap()).is_some();
        assert_eq!(starts.map(is_valid), [true, false, false, false]);
    }
}
