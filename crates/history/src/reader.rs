//! Reads a terminal's lines as they were at one instant: its segments, then the lines that its
//! keeper had not sealed, which end with the main screen's.

use std::io;
use std::path::{Path, PathBuf};

use ttypool_protocol::gap::{Gap, GapCause};
use ttypool_protocol::keeper::Snapshot;
use ttypool_protocol::screen::Row;
use ttypool_protocol::text::{Fingerprint, Mark, Position};

use crate::block::Decoder;
use crate::extent::{self, Losses};
use crate::segment::{self, Segment};
use crate::{Lines, saved};

/// A longer line comes in several chunks, under one number.
const MAX_JOINED_BYTES: usize = 8 << 20;

/// One terminal's lines and screen, fixed at one instant. Output that comes later is not read.
pub struct History {
    directory: PathBuf,
    /// These lines were in no segment yet. Blocks that start here or later were sealed after the
    /// instant, and are not read.
    unsealed: Lines,
    snapshot: Option<Snapshot>,
    is_live: bool,
    /// Why lines that nothing has counted may be missing from the end.
    lost_end: Option<GapCause>,
}

/// Some lines in a row. They are whole, unless one is longer than 8 MiB or the reading began inside
/// one.
#[derive(Debug)]
pub struct Chunk {
    /// How many lines before these were taken by the quota, a full disk or damage.
    pub missing: u64,
    /// These may be empty, if the chunk is only there to report missing lines.
    pub lines: Lines,
}

impl History {
    /// Opens the history of a running terminal, from a snapshot with lines that its keeper has
    /// sent.
    pub fn live(directory: &Path, mut snapshot: Snapshot) -> io::Result<Self> {
        let unsealed = take_lines(&mut snapshot).ok_or(io::ErrorKind::InvalidData)?;
        let directory = directory.to_owned();
        Ok(Self { directory, unsealed, snapshot: Some(snapshot), is_live: true, lost_end: None })
    }

    /// Opens the history of a terminal whose keeper has gone, from its files alone.
    pub fn saved(directory: &Path) -> io::Result<Self> {
        // A damaged screen file must not hide the segments. Its lines are a gap.
        let mut snapshot = saved::read(directory).unwrap_or(None);
        let saved_lines = snapshot.as_mut().and_then(take_lines);
        let only_end =
            || extent::read_end(directory).map(|end| Lines::starting_at(Position::line(end)));
        let unsealed = saved_lines.or_else(only_end);
        let lost_end = unsealed.is_none().then_some(GapCause::Damaged);
        let mut unsealed = unsealed.unwrap_or(Lines::starting_at(Position::START));
        let mut sealed_end = Position::START;
        find_backwards(directory, |lines| {
            sealed_end = lines.end();
            true
        })?;
        // A keeper that was killed may have sealed blocks since it saved its screen.
        if sealed_end >= unsealed.end() {
            unsealed = Lines::starting_at(sealed_end);
            unsealed.content.text.extend((sealed_end.offset > 0).then_some('\n'));
        }
        unsealed.drop_before(sealed_end);
        Ok(Self { directory: directory.to_owned(), unsealed, snapshot, is_live: false, lost_end })
    }

    /// Adds a gap at the end, for a caller that knows that the files lack the latest output.
    pub fn note_lost_end(&mut self, cause: GapCause) {
        self.lost_end = Some(cause);
    }

    /// Returns the lines that are missing just before `chunk`, split by their causes.
    pub fn gaps_before(&self, chunk: &Chunk) -> Vec<Gap> {
        if chunk.missing == 0 {
            return Vec::new();
        }
        let first = chunk.lines.start.line.saturating_sub(chunk.missing).max(1);
        Losses::read(&self.directory, u64::MAX).explain(first..first + chunk.missing)
    }

    /// Returns the gap after the last chunk, if lines may be missing there. Its length is not
    /// known.
    pub fn gap_at_end(&self) -> Option<Gap> {
        self.lost_end.map(|cause| Gap { first_line: self.end().line, lines: None, cause })
    }

    /// Reads all of the history, and returns every gap in it.
    pub fn gaps(&self) -> io::Result<Vec<Gap>> {
        let mut gaps = Vec::new();
        self.read(Position::START, false, |chunk| {
            gaps.extend(self.gaps_before(&chunk));
            true
        })?;
        gaps.extend(self.gap_at_end());
        Ok(gaps)
    }

    /// Returns the screen and its modes, or `None` if the saved screen is missing or damaged.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }

    /// Whether this came from a keeper, so that more output may follow.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// Returns the position after the last line of the main screen.
    pub fn end(&self) -> Position {
        self.unsealed.end()
    }

    /// Returns where the lines that can no longer change end. Those from here on are the screen's,
    /// which the program may yet rewrite.
    pub fn final_lines_end(&self) -> Position {
        match &self.snapshot {
            Some(snapshot) if self.is_live => snapshot.screen_start,
            _ => self.unsealed.end(),
        }
    }

    /// Returns the cursor from which a later capture gives only what is new.
    pub fn mark(&self) -> Mark {
        match &self.snapshot {
            Some(snapshot) if self.is_live => snapshot.mark,
            _ => Mark { position: self.unsealed.end(), seen: Fingerprint::default() },
        }
    }

    /// Works like [`History::mark`], but goes past the alternate screen's rows, which a new keeper
    /// numbers.
    pub fn mark_for_next_run(&self) -> Mark {
        match self.is_live {
            true => self.mark(),
            false => {
                Mark { position: self.end().after(self.alternate_lines().text()), ..self.mark() }
            }
        }
    }

    /// Whether a full-screen program was showing, whose rows are not among the numbered lines.
    pub fn on_alternate_screen(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|snapshot| snapshot.state.modes.alternate_screen)
    }

    /// Returns the screen's rows, down to the last that holds text.
    pub fn rows(&self) -> &[Row] {
        let rows = self.snapshot.as_ref().map_or(&[][..], |snapshot| &snapshot.rows);
        &rows[..rows.iter().rposition(|row| !row.text().is_empty()).map_or(0, |last| last + 1)]
    }

    /// Returns the alternate screen's text, if that is showing. Its line numbers mean nothing.
    pub fn alternate_lines(&self) -> Lines {
        let mut lines = Lines::starting_at(Position::START);
        let rows = if self.on_alternate_screen() { self.rows() } else { &[] };
        for (index, row) in rows.iter().enumerate() {
            let goes_on = row.wrapped && index + 1 < rows.len();
            let length = if goes_on { row.content.text.len() } else { row.text().len() };
            lines.content.push_slice(&row.content, 0..length);
            lines.content.text.extend((!goes_on).then_some('\n'));
        }
        lines
    }

    /// Returns the number of the last line that holds text, or 0 if there is none.
    pub fn last_text_line(&self) -> io::Result<u64> {
        let last_in = |lines: &Lines| {
            let text = lines.text().trim_end_matches(['\n', ' ', '\t']);
            (!text.is_empty()).then(|| lines.start.after(text).line)
        };
        let mut last = last_in(&self.unsealed);
        if last.is_none() {
            find_backwards(&self.directory, |lines| {
                if lines.start < self.unsealed.start {
                    last = last_in(lines);
                }
                last.is_some()
            })?;
        }
        Ok(last.unwrap_or(0))
    }

    /// Gives `visit` everything from `from` on, until it returns false.
    pub fn read(
        &self,
        from: Position,
        with_styles: bool,
        mut visit: impl FnMut(Chunk) -> bool,
    ) -> io::Result<()> {
        let new_decoder = if with_styles { Decoder::with_styles } else { Decoder::text_only };
        let mut joiner = Joiner { expected: from, open: None };
        let is_sealed = |start: Position| start < self.unsealed.start;
        let starts = if is_sealed(from) { segment::list(&self.directory)? } else { Vec::new() };
        let first = starts.partition_point(|start| *start <= from).saturating_sub(1);
        for start in starts[first..].iter().take_while(|start| is_sealed(**start)) {
            let Some(segment) = Segment::open(&self.directory, *start)? else { continue };
            let blocks = &segment.blocks;
            let first = blocks.partition_point(|(header, _)| header.start <= from);
            let end = blocks.partition_point(|(header, _)| is_sealed(header.start));
            if !segment.read_each(first.saturating_sub(1)..end, new_decoder, |lines| {
                joiner.add(lines, &mut visit)
            }) {
                return Ok(());
            }
        }
        let mut unsealed = self.unsealed.clone();
        if !with_styles {
            unsealed.content.runs.clear();
        }
        if joiner.add(unsealed, &mut visit) {
            joiner.open.map(visit);
        }
        Ok(())
    }

    /// Returns what a new keeper must put before its own lines. The alternate screen's rows get
    /// numbers here, since they would otherwise be lost.
    pub(crate) fn into_unsealed(self) -> Lines {
        let alternate = self.alternate_lines();
        let mut lines = self.unsealed;
        lines.content.push(&alternate.content);
        lines
    }
}

fn take_lines(snapshot: &mut Snapshot) -> Option<Lines> {
    Decoder::with_styles().decode_whole(&snapshot.lines.take()?.0)
}

/// Shows `is_found` each undamaged block, newest first, until it returns true.
fn find_backwards(directory: &Path, mut is_found: impl FnMut(&Lines) -> bool) -> io::Result<()> {
    let mut decoder = Decoder::text_only();
    for start in segment::list(directory)?.into_iter().rev() {
        let Some(segment) = Segment::open(directory, start)? else { continue };
        let indices = (0..segment.blocks.len()).rev();
        if indices.filter_map(|index| segment.read(index, &mut decoder)).any(|l| is_found(&l)) {
            break;
        }
    }
    Ok(())
}

/// Puts the pieces of long lines together, and notices gaps.
struct Joiner {
    expected: Position,
    /// A chunk whose last line is not complete.
    open: Option<Chunk>,
}

impl Joiner {
    fn add(&mut self, mut lines: Lines, visit: &mut impl FnMut(Chunk) -> bool) -> bool {
        lines.drop_before(self.expected);
        let missing = match lines.start > self.expected {
            true => (lines.start.line - self.expected.line).max(1),
            false => 0,
        };
        self.expected = self.expected.max(lines.end());
        let mut chunk = Chunk { missing, lines };
        if let Some(mut open) = self.open.take() {
            if missing == 0 {
                open.lines.append(&chunk.lines);
                chunk = open;
            } else {
                open.lines.content.text.push('\n');
                if !visit(open) {
                    return false;
                }
            }
        }
        if chunk.lines.is_open() && chunk.lines.text().len() < MAX_JOINED_BYTES {
            self.open = Some(chunk);
            return true;
        }
        // Only the overlong line itself may be cut, not the one that follows it.
        if chunk.lines.is_open()
            && let Some(newline) = chunk.lines.text().rfind('\n')
        {
            self.open = Some(Chunk { missing: 0, lines: chunk.lines.split_off(newline + 1) });
        }
        (chunk.missing == 0 && chunk.lines.text().is_empty()) || visit(chunk)
    }
}
