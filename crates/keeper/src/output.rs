//! What the program has printed: the screen, the history behind it, and snapshots of both.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ttypool_history::{Lines, Writer, saved};
use ttypool_protocol::Bytes;
use ttypool_protocol::journal::LineDiscipline;
use ttypool_protocol::keeper::Snapshot;
use ttypool_protocol::screen::{Colors, Modes, Size};
use ttypool_protocol::shell::Reader;
use ttypool_protocol::text::{Fingerprint, Mark, Position};
use ttypool_screen::{KeptRow, Notice, Screen, Scrollback};

pub struct Recorder(Writer);

impl Scrollback for Recorder {
    fn keep(&mut self, row: &KeptRow) {
        self.0.push(&row.content, row.at, row.ends_line);
    }

    fn end(&self) -> Position {
        self.0.end()
    }
}

pub struct Output {
    screen: Screen<Recorder>,
    directory: PathBuf,
    /// This goes up whenever the screen may have changed.
    revision: u64,
    saved_revision: Option<u64>,
    last_output_at: Option<Timestamp>,
    /// This follows `last_output_at` only at a save and at the first output after one, so that a
    /// flood costs the daemon only a few messages a second.
    announced_output_at: Option<Timestamp>,
}

/// Which of the costly parts a snapshot has.
#[derive(Clone, Copy)]
pub struct Parts {
    pub rows: bool,
    pub lines: bool,
}

impl Output {
    pub fn new(directory: &Path, size: Size, history: Writer) -> Self {
        Self {
            screen: Screen::new(size, Recorder(history)),
            directory: directory.to_owned(),
            revision: 0,
            saved_revision: None,
            last_output_at: None,
            announced_output_at: None,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Notice> {
        let now = ttypool_protocol::now();
        self.last_output_at = Some(now);
        if self.is_saved() || self.announced_output_at.is_none() {
            self.announced_output_at = Some(now);
        }
        self.revision += 1;
        // A fault in the emulator must cost the rest of one read, not the program's life.
        let fed =
            panic::catch_unwind(AssertUnwindSafe(|| self.screen.feed(bytes, now.as_second())));
        fed.unwrap_or_else(|_| {
            self.recover();
            Vec::new()
        })
    }

    pub fn screen(&self) -> &Screen<Recorder> {
        &self.screen
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn announced_output_at(&self) -> Option<Timestamp> {
        self.announced_output_at
    }

    /// Starts the emulator afresh after a panic, and keeps what it showed.
    pub fn recover(&mut self) {
        self.screen.recover();
        self.revision += 1;
    }

    pub fn note_typing(&mut self, keys: &[u8]) {
        self.screen.note_typing(keys);
    }

    pub fn end_input_modes(&mut self, kept: &Modes) {
        self.screen.end_input_modes(kept);
        self.revision += 1;
    }

    pub fn resize(&mut self, size: Size) {
        crate::panics::test_point(&self.directory, "resize");
        self.screen.resize(size);
        self.revision += 1;
    }

    pub fn end_redraw(&mut self) {
        if self.screen.modes().synchronized {
            self.screen.end_synchronized_update();
            self.revision += 1;
        }
    }

    pub fn set_default_colors(&mut self, colors: Colors) {
        self.screen.set_default_colors(colors);
    }

    pub fn snapshot(
        &self,
        parts: Parts,
        journal: u64,
        line_discipline: LineDiscipline,
    ) -> Snapshot {
        crate::panics::test_point(&self.directory, "snapshot");
        let history = &self.screen.scrollback().0;
        let main = self.screen.main_text();
        let mut lines = Lines::starting_at(history.end());
        let mut end = history.end();
        let mut cursor_line = None;
        for (index, row) in main.rows.iter().enumerate() {
            if index == main.cursor_line_row {
                cursor_line = Some((end, lines.text().len()));
            }
            lines.push_row(&mut end, &row.content, row.at, row.ends_line);
        }
        let (position, from) = cursor_line.unwrap_or((end, lines.text().len()));
        let seen = Fingerprint::of(lines.text()[from..].trim_end_matches('\n'));
        let state = self.screen.state();
        let with_rows = parts.rows || state.modes.alternate_screen;
        Snapshot {
            state,
            rows: if with_rows { self.screen.rows() } else { Vec::new() },
            revision: self.revision,
            journal,
            line_discipline,
            last_output_at: self.last_output_at,
            screen_start: history.end(),
            mark: Mark { position, seen },
            cursor_at_line_end: main.cursor_at_line_end,
            is_input_empty: self.screen.is_input_empty(),
            reader: Reader::default(),
            lines: parts.lines.then(|| history.unsealed_block(&lines).ok().map(Bytes)).flatten(),
        }
    }

    pub fn directory_is_gone(&self) -> bool {
        matches!(self.directory.try_exists(), Ok(false))
    }

    pub fn is_saved(&self) -> bool {
        self.saved_revision == Some(self.revision)
    }

    /// Returns why this, or the latest block of history, could not be written.
    pub fn save(&mut self, journal: u64, line_discipline: LineDiscipline) -> Option<String> {
        self.announced_output_at = self.last_output_at;
        let snapshot = self.snapshot(Parts { rows: true, lines: true }, journal, line_discipline);
        if let Err(error) = saved::write(&self.directory, &snapshot) {
            return Some(error.to_string());
        }
        self.saved_revision = Some(self.revision);
        self.screen.scrollback().0.failure().map(str::to_owned)
    }

    pub fn rest(&mut self) {
        self.screen.rest();
        self.screen.scrollback_mut().0.rest();
    }
}
