//! A short digest of the screen's lines above the program's cursor. A display of several progress
//! lines goes back and rewrites those, and a reader of what is new must be given them again.

use serde::{Deserialize, Serialize};
use ttypool_history::{History, Lines};
use ttypool_protocol::keeper::Snapshot;
use ttypool_protocol::text::Position;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeenLines {
    start: Position,
    /// Two bytes of each line's checksum. A cursor is copied by people and models, so it is short.
    lines: Vec<[u8; 2]>,
    /// A checksum of all the lines' checksums, which catches a change that those two bytes miss.
    whole: u32,
}

/// Blanks do not count, since a row of the screen has spaces where a line has a tab.
fn checksum<'a>(pieces: impl IntoIterator<Item = &'a str>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    let words = pieces.into_iter().flat_map(str::split_ascii_whitespace);
    words.for_each(|word| hasher.update(word.as_bytes()));
    hasher.finalize()
}

fn shortened(checksum: u32) -> [u8; 2] {
    (checksum as u16).to_le_bytes()
}

/// Up to `count` lines from `start` on, each on its own. It stops at a gap.
fn read_lines(history: &History, start: Position, count: usize) -> Vec<Lines> {
    let mut found = Vec::new();
    // A failure shows again when the caller reads what is new.
    let _ = history.read(start, false, |chunk| {
        if chunk.missing > 0 {
            return false;
        }
        for (number, bytes) in chunk.lines.numbered().take(count - found.len()) {
            let mut line = Lines::starting_at(Position::line(number).max(start));
            line.content.text = format!("{}\n", &chunk.lines.text()[bytes]);
            found.push(line);
        }
        found.len() < count
    });
    found
}

impl SeenLines {
    fn of_checksums(start: Position, checksums: &[u32]) -> Self {
        let bytes: Vec<u8> = checksums.iter().flat_map(|checksum| checksum.to_le_bytes()).collect();
        let lines = checksums.iter().copied().map(shortened).collect();
        Self { start, lines, whole: crc32fast::hash(&bytes) }
    }

    fn of_lines(start: Position, lines: &[Lines]) -> Self {
        let checksums: Vec<_> = lines.iter().map(|line| checksum([line.text()])).collect();
        Self::of_checksums(start, &checksums)
    }

    /// Digests the screen's lines before line `end`. It returns `None` if none of them could still
    /// change.
    pub fn of_history(history: &History, end: u64) -> Option<Self> {
        let start = history.final_lines_end();
        let count =
            usize::try_from(end.checked_sub(start.line)?).ok().filter(|count| *count > 0)?;
        Some(Self::of_lines(start, &read_lines(history, start, count)))
    }

    /// Does what [`Self::of_history`] does, from a snapshot that has rows and no lines.
    pub fn of_rows(snapshot: &Snapshot) -> Option<Self> {
        let start = snapshot.screen_start;
        let count = usize::try_from(snapshot.mark.position.line.checked_sub(start.line)?).ok()?;
        // On the alternate screen the rows are not those of the numbered lines.
        if count == 0 || snapshot.state.modes.alternate_screen {
            return None;
        }
        let lines = snapshot.rows.split_inclusive(|row| !row.wrapped).take(count);
        let checksums: Vec<_> =
            lines.map(|rows| checksum(rows.iter().map(|row| row.text()))).collect();
        Some(Self::of_checksums(start, &checksums))
    }

    /// Returns the start of the first of these lines that has been rewritten or erased since.
    pub fn first_change(&self, history: &History) -> Option<Position> {
        let now = Self::of_lines(self.start, &read_lines(history, self.start, self.lines.len()));
        if now == *self {
            return None;
        }
        let differs = |index: &usize| now.lines.get(*index) != Some(&self.lines[*index]);
        let index = (0..self.lines.len()).find(differs).unwrap_or(0);
        Some(Position::line(self.start.line + index as u64).max(self.start))
    }

    /// Returns the lines that now hold text which none of them held. A line that has only moved is
    /// not new.
    pub fn new_lines(&self, history: &History) -> Vec<Lines> {
        let mut lines = read_lines(history, self.start, self.lines.len());
        lines.retain(|line| !self.lines.contains(&shortened(checksum([line.text()]))));
        lines
    }

    /// The number of the line that follows them.
    pub fn end_line(&self) -> u64 {
        self.start.line.saturating_add(self.lines.len() as u64)
    }
}
