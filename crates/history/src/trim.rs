//! Dropping a terminal's oldest lines from outside its keeper, when the whole pool is too large.
//! A keeper only ever appends to its newest segment, so that one is never offered.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use crate::{extent, segment};

/// A file of history that its keeper no longer writes to.
pub struct OldSegment {
    path: PathBuf,
    /// This is the first whole line after the segment.
    next_line: u64,
    /// Deleting the segment frees about this much.
    pub bytes: u64,
    /// The segment's last block was written at this time.
    pub modified: SystemTime,
}

/// Lists the segments that can be dropped, oldest first.
pub fn old_segments(directory: &Path) -> Vec<OldSegment> {
    let starts = segment::list(directory).unwrap_or_default();
    let describe = |pair: &[_]| {
        let path = segment::path(directory, pair[0]);
        let next = pair[1];
        let metadata = fs::metadata(&path).ok()?;
        let next_line = next.line + u64::from(next.offset > 0);
        Some(OldSegment {
            path,
            next_line,
            bytes: metadata.len(),
            modified: metadata.modified().ok()?,
        })
    };
    starts.windows(2).filter_map(describe).collect()
}

impl OldSegment {
    /// Deletes the file, and notes that its lines were dropped on purpose. Any older segments must
    /// have been deleted first.
    pub fn delete(&self) -> io::Result<()> {
        let note = || extent::write_trimmed(&self.path.with_file_name(""), self.next_line);
        // It is noted first, so that no reader takes the missing file for damage. On a full disk
        // there is room for that only afterwards.
        let noted = note();
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => noted.or_else(|_| note()),
        }
    }
}
