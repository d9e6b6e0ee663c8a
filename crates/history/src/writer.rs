//! Appends a terminal's lines to its segments, within its quota.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use ttypool_protocol::text::{Position, StyledText};
use zstd::bulk::Compressor;

use crate::extent::{self, Losses};
use crate::{History, Lines, block, segment};

const BLOCK_BYTES: usize = 64 << 10;
const MAX_SEGMENT_BYTES: u64 = 8 << 20;
/// A reader walks a segment's headers, so their number bounds the cost of finding a line.
const MAX_SEGMENT_BLOCKS: usize = 256;
/// What a file takes on disk however small it is.
const FILE_SYSTEM_BLOCK: u64 = 4096;

/// The writing end of a terminal's history. It collects rows in memory, and seals them into a
/// compressed block once there are enough.
pub struct Writer {
    directory: PathBuf,
    /// The segments may take this many bytes on disk. Zero means no limit.
    quota: u64,
    pending: Lines,
    end: Position,
    /// The start and size of each segment, oldest first.
    segments: VecDeque<(Position, u64)>,
    /// The last of `segments`, and the number of its blocks.
    open: Option<(File, usize)>,
    compressor: Option<Compressor<'static>>,
    failure: Option<String>,
    losses: Losses,
}

impl Writer {
    /// Carries on after whatever the directory holds, the last screen included. It never appends
    /// to an old segment, whose end may be torn.
    pub fn open(directory: &Path, quota: u64) -> io::Result<Self> {
        let pending = History::saved(directory)?.into_unsealed();
        let size = |start| fs::metadata(segment::path(directory, start)).map_or(0, |m| m.len());
        let segments = segment::list(directory)?.into_iter().map(|start| (start, size(start)));
        let losses = Losses::read(directory, pending.start.line);
        // A program must be able to start on a full disk. A gap's cause is then not known.
        let _ =
            extent::write_end(directory, pending.end().line).and_then(|()| losses.write(directory));
        Ok(Self {
            losses,
            directory: directory.to_owned(),
            quota,
            end: pending.end(),
            pending,
            segments: segments.collect(),
            open: None,
            compressor: None,
            failure: None,
        })
    }

    /// Adds a row that has left the screen. `at` is when it was printed, in seconds after the
    /// epoch.
    pub fn push(&mut self, row: &StyledText, at: i64, ends_line: bool) {
        self.pending.push_row(&mut self.end, row, at, ends_line);
        let limit = if ends_line { BLOCK_BYTES } else { 2 * BLOCK_BYTES };
        if self.pending.text().len() >= limit {
            // A block that cannot be written is dropped, which leaves a gap in the numbers:
            // holding it would let a full disk fill the memory too.
            self.failure = self.seal().err().map(|error| error.to_string());
            if self.failure.is_some() {
                let first = self.pending.start.line;
                self.losses.note_unwritten(first..self.end.line.max(first + 1));
                let _ = self.losses.write(&self.directory);
            }
            self.pending.content.clear();
            self.pending.times.clear();
            self.pending.start = self.end;
        }
    }

    /// Returns the position at which the next row goes.
    pub fn end(&self) -> Position {
        self.end
    }

    /// Returns why the latest block could not be written, or `None` if it was.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// Encodes the lines that are in no segment yet and then `screen`, which starts at
    /// [`Writer::end`], as a block for [`History`].
    pub fn unsealed_block(&self, screen: &Lines) -> io::Result<Vec<u8>> {
        let mut lines = self.pending.clone();
        lines.append(screen);
        block::encode(&lines, None)
    }

    /// Frees what is only needed while output flows.
    pub fn rest(&mut self) {
        self.compressor = None;
        self.pending.content.text.shrink_to_fit();
        self.pending.content.runs.shrink_to_fit();
    }

    fn seal(&mut self) -> io::Result<()> {
        let compressor = match &mut self.compressor {
            Some(compressor) => compressor,
            empty => empty.insert(Compressor::new(1)?),
        };
        let block = block::encode(&self.pending, Some(compressor))?;
        let (file, blocks) = match self.open.take() {
            Some(open) => open,
            None => (self.begin_segment()?, 0),
        };
        let segment_limit = self.segment_limit();
        let Some((start, size)) = self.segments.back_mut() else { return Ok(()) };
        if let Err(error) = file.write_all_at(&block, *size) {
            if *size == 0 {
                let _ = fs::remove_file(segment::path(&self.directory, *start));
                self.segments.pop_back();
            } else {
                let _ = file.set_len(*size);
            }
            return Err(error);
        }
        *size += block.len() as u64;
        if *size < segment_limit && blocks + 1 < MAX_SEGMENT_BLOCKS {
            self.open = Some((file, blocks + 1));
        }
        self.enforce_quota();
        Ok(())
    }

    fn begin_segment(&mut self) -> io::Result<File> {
        let start = self.pending.start;
        let file = File::create(segment::path(&self.directory, start))?;
        // An older segment with this name can only have held a torn block.
        self.segments.retain(|(other, _)| *other != start);
        self.segments.push_back((start, 0));
        Ok(file)
    }

    fn segment_limit(&self) -> u64 {
        if self.quota == 0 { MAX_SEGMENT_BYTES } else { (self.quota / 16).min(MAX_SEGMENT_BYTES) }
    }

    fn enforce_quota(&mut self) {
        let on_disk = |size: u64| size.next_multiple_of(FILE_SYSTEM_BLOCK);
        let mut total: u64 = self.segments.iter().map(|(_, size)| on_disk(*size)).sum();
        while self.quota != 0 && total > self.quota && self.segments.len() > 1 {
            let Some((start, size)) = self.segments.pop_front() else { break };
            // It is noted first, so that no reader takes the missing file for damage.
            if let Some((kept, _)) = self.segments.front() {
                self.losses.note_quota(kept.line + u64::from(kept.offset > 0));
                let _ = self.losses.write(&self.directory);
            }
            let _ = fs::remove_file(segment::path(&self.directory, start));
            total -= on_disk(size);
        }
    }
}
