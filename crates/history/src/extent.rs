//! The file that says which lines a terminal's history should have. With it, a reader can count the
//! lines of a file that is gone, and tell damage from the quota and from a full disk.
//!
//! It holds two lines of JSON, each padded to a fixed length. It is made when the terminal starts
//! and then only overwritten in place, so that it can still be written when the disk is full.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ttypool_protocol::gap::{Gap, GapCause};

const NAME: &str = "extent";
/// The daemon's own note of the lines that it has dropped, since the keeper overwrites `NAME`.
const TRIMMED: &str = "trimmed";
const FORMAT: u32 = 1;
const END_BYTES: Range<usize> = 0..64;
const LOSSES_BYTES: Range<usize> = 64..4096;
/// This many ranges fit in `LOSSES_BYTES`, however large their numbers are.
const MAX_UNWRITTEN: usize = 50;
/// No terminal gets this far, and counting on from here cannot overflow.
const MAX_LINE: u64 = 1 << 60;

#[derive(Serialize, Deserialize)]
struct End {
    format: u32,
    /// The number that follows the last line, when the screen was last saved.
    end_line: u64,
}

#[derive(Serialize, Deserialize)]
struct Trimmed {
    format: u32,
    kept_from: u64,
}

/// The lines that the keeper itself has dropped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    /// Nothing was noted of the lines before this one.
    noted_from: u64,
    /// The quota has taken the lines before this one.
    kept_from: u64,
    /// The lines that could not be written, in order.
    unwritten: Vec<Range<u64>>,
}

fn read_part<T: DeserializeOwned>(directory: &Path, part: Range<usize>) -> Option<T> {
    serde_json::from_slice(fs::read(directory.join(NAME)).ok()?.get(part)?).ok()
}

fn write_part(directory: &Path, part: Range<usize>, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.resize(part.len() - 1, b' ');
    line.push(b'\n');
    let file =
        File::options().write(true).create(true).truncate(false).open(directory.join(NAME))?;
    file.write_all_at(&line, part.start as u64)
}

pub fn read_end(directory: &Path) -> Option<u64> {
    let end: End = read_part(directory, END_BYTES)?;
    (end.format == FORMAT && (1..MAX_LINE).contains(&end.end_line)).then_some(end.end_line)
}

pub fn write_end(directory: &Path, end_line: u64) -> io::Result<()> {
    write_part(directory, END_BYTES, &End { format: FORMAT, end_line })
}

/// Notes that the pool's bound has taken the lines before `kept_from`.
pub fn write_trimmed(directory: &Path, kept_from: u64) -> io::Result<()> {
    let staged = directory.join(TRIMMED).with_extension("new");
    fs::write(&staged, serde_json::to_vec(&Trimmed { format: FORMAT, kept_from })?)?;
    fs::rename(staged, directory.join(TRIMMED))
}

fn read_trimmed(directory: &Path) -> Option<u64> {
    let trimmed: Trimmed = serde_json::from_slice(&fs::read(directory.join(TRIMMED)).ok()?).ok()?;
    (trimmed.format == FORMAT).then_some(trimmed.kept_from)
}

impl Losses {
    /// With no file, as from an earlier version, nothing is known of the lines before `noted_from`.
    pub fn read(directory: &Path, noted_from: u64) -> Self {
        let unknown = Self { noted_from, kept_from: 0, unwritten: Vec::new() };
        let noted = read_end(directory).and_then(|_| read_part(directory, LOSSES_BYTES));
        let losses = noted.unwrap_or(unknown);
        Self { kept_from: losses.kept_from.max(read_trimmed(directory).unwrap_or(0)), ..losses }
    }

    pub fn write(&self, directory: &Path) -> io::Result<()> {
        write_part(directory, LOSSES_BYTES, self)
    }

    pub fn note_quota(&mut self, kept_from: u64) {
        self.kept_from = kept_from;
    }

    pub fn note_unwritten(&mut self, lines: Range<u64>) {
        match self.unwritten.last_mut() {
            Some(last) if last.end >= lines.start => last.end = lines.end,
            _ => self.unwritten.push(lines),
        }
        if self.unwritten.len() > MAX_UNWRITTEN {
            let oldest = self.unwritten.remove(0);
            self.unwritten[0].start = oldest.start;
        }
    }

    fn cause(&self, line: u64) -> GapCause {
        if line < self.kept_from {
            GapCause::Quota
        } else if self.unwritten.iter().any(|lines| lines.contains(&line)) {
            GapCause::NotWritten
        } else if line < self.noted_from {
            GapCause::Unknown
        } else {
            GapCause::Damaged
        }
    }

    /// Splits the `missing` lines by their causes.
    pub fn explain(&self, missing: Range<u64>) -> Vec<Gap> {
        let unwritten = self.unwritten.iter().flat_map(|lines| [lines.start, lines.end]);
        let mut starts: Vec<u64> = unwritten.chain([self.noted_from, self.kept_from]).collect();
        starts.retain(|line| missing.contains(line));
        starts.push(missing.start);
        starts.sort_unstable();
        starts.dedup_by_key(|line| self.cause(*line));
        let ends = starts.iter().skip(1).chain([&missing.end]);
        let gap = |(&first_line, end): (&u64, &u64)| Gap {
            first_line,
            lines: Some(end - first_line),
            cause: self.cause(first_line),
        };
        starts.iter().zip(ends).map(gap).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_split_by_its_causes() {
        let mut losses = Losses { noted_from: 20, kept_from: 10, unwritten: Vec::new() };
        losses.note_unwritten(30..35);
        losses.note_unwritten(35..40);
        let parts = |missing| -> Vec<_> {
            losses.explain(missing).iter().map(|gap| (gap.lines.unwrap(), gap.cause)).collect()
        };
        use GapCause::{Damaged, NotWritten, Quota, Unknown};
        assert_eq!(
            parts(1..45),
            [(9, Quota), (10, Unknown), (10, Damaged), (10, NotWritten), (5, Damaged)]
        );
        assert_eq!(parts(30..40), [(10, NotWritten)]);
    }

    #[test]
    fn a_note_of_trimmed_lines_in_format_1_is_read() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("trimmed"), r#"{"format":1,"kept_from":40}"#).unwrap();
        let losses = Losses::read(directory.path(), 1);
        assert_eq!([39, 40].map(|line| losses.cause(line)), [GapCause::Quota, GapCause::Damaged]);
    }

    #[test]
    fn any_number_of_failures_fits_in_the_file() {
        let directory = tempfile::tempdir().unwrap();
        let mut losses = Losses::read(directory.path(), MAX_LINE);
        for line in (MAX_LINE - 1000..MAX_LINE).step_by(2) {
            losses.note_unwritten(line..line + 1);
        }
        write_end(directory.path(), MAX_LINE - 1).unwrap();
        losses.write(directory.path()).unwrap();
        assert_eq!(Losses::read(directory.path(), 1), losses);
        assert_eq!(losses.cause(MAX_LINE - 1000), GapCause::NotWritten);
    }
}
