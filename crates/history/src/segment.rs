//! Segment files: blocks end to end, in a file named after where the first one starts.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ttypool_protocol::text::Position;

use crate::Lines;
use crate::block::{Decoder, HEADER_BYTES, Header, MAGIC};

const READ_AHEAD: usize = 4;

pub fn path(directory: &Path, start: Position) -> PathBuf {
    directory.join(format!("{:012}-{}.lines", start.line, start.offset))
}

/// Returns where each segment in `directory` starts, oldest first.
pub fn list(directory: &Path) -> io::Result<Vec<Position>> {
    let start = |name: &str| {
        let (line, offset) = name.strip_suffix(".lines")?.split_once('-')?;
        Some(Position { line: line.parse().ok()?, offset: offset.parse().ok()? })
    };
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?.flatten(),
    };
    let mut starts: Vec<_> =
        entries.filter_map(|entry| start(entry.file_name().to_str()?)).collect();
    starts.sort_unstable();
    Ok(starts)
}

pub struct Segment {
    file: File,
    /// These are the header and the offset of each block whose header is valid.
    pub blocks: Vec<(Header, u64)>,
}

impl Segment {
    /// Returns `None` if the quota has taken the file since it was listed.
    pub fn open(directory: &Path, start: Position) -> io::Result<Option<Self>> {
        let file = match File::open(path(directory, start)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let length = file.metadata()?.len();
        let mut blocks = Vec::new();
        let mut offset = 0;
        let mut bytes = [0; HEADER_BYTES];
        while file.read_exact_at(&mut bytes, offset).is_ok() {
            let Some(header) = Header::parse(&bytes) else {
                blocks.extend(blocks_after_damage(&file, offset, length)?);
                break;
            };
            blocks.push((header, offset));
            offset += (HEADER_BYTES + header.body_bytes()) as u64;
        }
        Ok(Some(Self { file, blocks }))
    }

    /// Gives `visit` each undamaged block in order, and returns false once that does. In a long
    /// stretch another thread unpacks every second block.
    pub fn read_each(
        &self,
        indices: Range<usize>,
        new_decoder: fn() -> Decoder,
        mut visit: impl FnMut(Lines) -> bool,
    ) -> bool {
        std::thread::scope(|scope| {
            let (sender, unpacked) = mpsc::sync_channel(READ_AHEAD);
            let mut theirs = indices.clone().filter(|index| index % 2 == 1);
            let help = move || {
                let mut decoder = new_decoder();
                theirs.all(|index| sender.send(self.read(index, &mut decoder)).is_ok())
            };
            let has_help = indices.len() > 4 * READ_AHEAD
                && std::thread::Builder::new().spawn_scoped(scope, help).is_ok();
            let mut decoder = new_decoder();
            let read = |index: usize| match has_help && index % 2 == 1 {
                true => unpacked.recv().ok()?,
                false => self.read(index, &mut decoder),
            };
            indices.filter_map(read).all(&mut visit)
        })
    }

    /// Returns `None` for a block that is torn or damaged.
    pub fn read(&self, index: usize, decoder: &mut Decoder) -> Option<Lines> {
        let (header, offset) = &self.blocks[index];
        let mut body = vec![0; header.body_bytes()];
        self.file.read_exact_at(&mut body, offset + HEADER_BYTES as u64).ok()?;
        decoder.decode(header, &body)
    }
}

/// Finds the blocks that follow a damaged header.
fn blocks_after_damage(file: &File, from: u64, length: u64) -> io::Result<Vec<(Header, u64)>> {
    let mut rest = vec![0; length.saturating_sub(from) as usize];
    file.read_exact_at(&mut rest, from)?;
    let block_at = |at: usize| Some((Header::parse(&rest[at..])?, from + at as u64));
    Ok(memchr::memmem::find_iter(&rest, MAGIC).filter_map(block_at).collect())
}

/// Counts the blocks that fail their checksum. One that a crash has cut short at a file's end does
/// not count.
pub fn count_damaged(directory: &Path) -> io::Result<usize> {
    let mut count = 0;
    for start in list(directory)? {
        let Some(Segment { file, blocks }) = Segment::open(directory, start)? else { continue };
        let mut expected = 0;
        for (header, offset) in blocks {
            let mut body = vec![0; header.body_bytes()];
            let is_whole = file.read_exact_at(&mut body, offset + HEADER_BYTES as u64).is_ok();
            count += usize::from(offset != expected)
                + usize::from(is_whole && !header.matches_body(&body));
            expected = offset + (HEADER_BYTES + body.len()) as u64;
        }
    }
    Ok(count)
}
