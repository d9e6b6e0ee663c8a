//! The journal on disk: one entry a line, in two files of which the older is dropped when the
//! newer is full.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use ttypool_protocol::journal::Entry;

const NEWER: &str = "journal";
const OLDER: &str = "journal.1";
const HEADER: &[u8] = b"{\"format\":1}\n";
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Reads the entries after number `after`. Lines that are torn or damaged are skipped.
pub fn read_after(directory: &Path, after: u64) -> Vec<Entry> {
    let read = |name: &str| -> Vec<Entry> {
        let bytes = fs::read(directory.join(name)).unwrap_or_default();
        let lines = bytes.split(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    };
    let mut entries = read(NEWER);
    if entries.first().is_none_or(|first| first.seq > after.saturating_add(1)) {
        entries.splice(..0, read(OLDER));
    }
    entries.retain(|entry| entry.seq > after);
    entries
}

/// Returns the journal's two files, the older first. Either may be missing.
pub fn paths(directory: &Path) -> [PathBuf; 2] {
    [OLDER, NEWER].map(|name| directory.join(name))
}

/// The writing end of a terminal's journal, which only its keeper has.
pub struct JournalFile {
    directory: PathBuf,
    open: Option<(File, u64)>,
}

impl JournalFile {
    /// No file is opened until the first append, so this cannot fail on a full disk.
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.to_owned(), open: None }
    }

    /// Appends all of `lines` or none.
    pub fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        let (file, length) = match self.open.take() {
            Some(open) => open,
            None => self.open_newer()?,
        };
        file.write_all_at(lines, length).inspect_err(|_| {
            let _ = file.set_len(length);
        })?;
        let length = length + lines.len() as u64;
        let is_full = length >= MAX_FILE_BYTES;
        if !is_full || fs::rename(self.directory.join(NEWER), self.directory.join(OLDER)).is_err() {
            self.open = Some((file, length));
        }
        Ok(())
    }

    fn open_newer(&self) -> io::Result<(File, u64)> {
        let path = self.directory.join(NEWER);
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let mut length = file.metadata()?.len();
        let mut last = [0];
        let start: &[u8] = if length < HEADER.len() as u64 {
            length = 0;
            HEADER
        } else {
            file.read_exact_at(&mut last, length - 1)?;
            if last == *b"\n" { b"" } else { b"\n" }
        };
        file.write_all_at(start, length)?;
        Ok((file, length + start.len() as u64))
    }
}
