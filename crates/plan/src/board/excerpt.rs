//! The two ends of a transcript. What a card shows is near one of them, so the middle is not read.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use serde_json::Value;

/// An end is read again, eight times as far, until it has what is wanted.
const FIRST_REACH: u64 = 16 << 10;
const MAX_REACH: u64 = 8 << 20;

pub struct Excerpt {
    file: File,
    len: u64,
    /// What has been read of each end, and how much that is.
    head: (Vec<u8>, u64),
    tail: (Vec<u8>, u64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Head,
    Tail,
}

/// Returns what `pick` makes of the first line, from that end, that holds `marker` and that it
/// accepts.
fn search<T>(
    lines: &[u8],
    end: End,
    marker: &str,
    pick: &impl Fn(&Value) -> Option<T>,
) -> Option<T> {
    let mut from = 0;
    let mut candidates = std::iter::from_fn(|| {
        let at = from + memmem::find(&lines[from..], marker.as_bytes())?;
        let start = memchr::memrchr(b'\n', &lines[..at]).map_or(0, |before| before + 1);
        from = memchr::memchr(b'\n', &lines[at..]).map_or(lines.len(), |length| at + length);
        Some(crate::files::without_bom(&lines[start..from]))
    });
    let picked = |line| pick(&serde_json::from_slice(line).ok()?);
    match end {
        End::Head => candidates.find_map(picked),
        // Only the search forward is vectorised.
        End::Tail => candidates.collect::<Vec<_>>().into_iter().rev().find_map(picked),
    }
}

impl Excerpt {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut excerpt = Self {
            len: file.metadata()?.len(),
            file,
            head: (Vec::new(), 0),
            tail: (Vec::new(), 0),
        };
        excerpt.widen(End::Head)?;
        excerpt.widen(End::Tail)?;
        Ok(excerpt)
    }

    /// Reads more of one end. Returns false if it can go no further.
    fn widen(&mut self, end: End) -> io::Result<bool> {
        let (lines, reach) = if end == End::Head { &mut self.head } else { &mut self.tail };
        let wider = (*reach * 8).clamp(FIRST_REACH, MAX_REACH).min(self.len);
        if wider == std::mem::replace(reach, wider) {
            return Ok(false);
        }
        // A line that is cut is not valid JSON, and so is skipped.
        *lines = vec![0; wider as usize];
        self.file
            .read_exact_at(lines, if end == End::Head { 0 } else { self.len - wider })
            .map(|()| true)
    }

    /// Searches only what has been read so far.
    pub fn near<T>(&self, end: End, marker: &str, pick: impl Fn(&Value) -> Option<T>) -> Option<T> {
        search(if end == End::Head { &self.head.0 } else { &self.tail.0 }, end, marker, &pick)
    }

    /// Searches as far from that end as it takes.
    pub fn find<T>(
        &mut self,
        end: End,
        marker: &str,
        pick: impl Fn(&Value) -> Option<T>,
    ) -> Option<T> {
        loop {
            let found = self.near(end, marker, &pick);
            if found.is_some() || !self.widen(end).unwrap_or(false) {
                return found;
            }
        }
    }

    /// This is true of a transcript that its agent has only just created.
    pub fn has_no_whole_line(&self) -> bool {
        self.len == self.head.1 && !self.head.0.contains(&b'\n')
    }
}
