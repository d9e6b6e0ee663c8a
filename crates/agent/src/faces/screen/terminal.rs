//! Controls the terminal while the agent draws in it. Only rows that have changed are sent.

use std::fmt::Write;
use std::io;

use ttypool_os::tty::{self, RawMode};
use ttypool_protocol::screen::Row;
use ttypool_protocol::text::Color;
use ttypool_screen::{cluster, paint};

use crate::faces::print;

/// These turn on and off bracketed paste and the kitty protocol, in which Shift-Enter is a key.
const KEYS: [&str; 2] = ["\x1b[?2004h\x1b[>1u", "\x1b[<u\x1b[?2004l"];
/// These turn on and off the alternate screen and the reports of the mouse wheel.
const FULL_SCREEN: [&str; 2] =
    ["\x1b[?1049h\x1b[H\x1b[?1000h\x1b[?1006h", "\x1b[?1006l\x1b[?1000l\x1b[?1049l"];

pub struct Terminal {
    is_full_screen: bool,
    has_color: bool,
    size: (usize, usize),
    /// The rows that may still change, and the cursor's place in them.
    shown: Vec<Row>,
    cursor: (usize, usize),
    is_stale: bool,
    _raw: RawMode,
}

fn window() -> (usize, usize) {
    tty::window_size().map_or((80, 24), |size| (size.cols.into(), size.rows.into()))
}

impl Terminal {
    pub fn open(is_full_screen: bool) -> io::Result<Self> {
        let has_color = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let size = window();
        let shown = Vec::new();
        let _raw = RawMode::enter()?;
        let terminal =
            Self { is_full_screen, has_color, size, shown, cursor: (0, 0), is_stale: false, _raw };
        print(&format!("{}{}", if is_full_screen { FULL_SCREEN[0] } else { "" }, KEYS[0]))?;
        Ok(terminal)
    }

    /// Returns the number of columns and of rows.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    pub fn resize(&mut self) {
        self.size = window();
        self.is_stale = true;
    }

    /// Moves the cursor to the first row of `shown`. It allows for rows that a narrower window has
    /// wrapped.
    fn go_to_top(&self, page: &mut String) {
        let (row, column) = self.cursor;
        let width = self.size.0;
        let height = |row: &Row| cluster::width(row.text()).div_ceil(width).max(1);
        match self.shown.iter().take(row).map(height).sum::<usize>() + column / width {
            _ if self.is_full_screen => page.push_str("\x1b[H"),
            0 => page.push('\r'),
            above => drop(write!(page, "\r\x1b[{above}A")),
        }
    }

    /// Draws a frame. `finished` goes above `rows`, and is never drawn again.
    pub fn draw(
        &mut self,
        finished: &[Row],
        rows: Vec<Row>,
        cursor: Option<(usize, usize)>,
    ) -> io::Result<()> {
        let width = self.size.0;
        let last = rows.len().saturating_sub(1);
        let place =
            cursor.map_or((last, 0), |(row, column)| (row.min(last), column.min(width - 1)));
        if finished.is_empty() && !self.is_stale && (&rows, place) == (&self.shown, self.cursor) {
            return Ok(());
        }
        let mut page = String::from("\x1b[?2026h\x1b[?25l\x1b[?7l");
        self.go_to_top(&mut page);
        let reusable: &[Row] = if self.is_stale { &[] } else { &self.shown };
        let mut old = reusable.iter();
        for (index, row) in finished.iter().chain(&rows).enumerate() {
            page.push_str(if index > 0 { "\r\n" } else { "" });
            if old.next() != Some(row) {
                let mut row = row.clone();
                if !self.has_color {
                    row.content.runs.iter_mut().for_each(|run| run.style.fg = Color::DEFAULT);
                }
                paint::line(&row, width, &mut page);
            }
        }
        if !self.is_full_screen && (self.is_stale || old.next().is_some()) {
            let end = rows.last().map_or(0, |row| cluster::width(&row.content.text));
            let _ = write!(page, "\x1b[{}G\x1b[J", end + 1);
        }
        if last > place.0 {
            let _ = write!(page, "\x1b[{}A", last - place.0);
        }
        let _ = write!(
            page,
            "\x1b[{}G\x1b[?7h{}\x1b[?2026l",
            place.1 + 1,
            if cursor.is_some() { "\x1b[?25h" } else { "" }
        );
        self.shown = rows;
        self.cursor = place;
        self.is_stale = false;
        print(&page)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let mut page = format!("{}\x1b[?25h", KEYS[1]);
        if self.is_full_screen {
            page.push_str(FULL_SCREEN[1]);
        } else {
            self.go_to_top(&mut page);
            page.push_str("\x1b[J");
        }
        let _ = print(&page);
    }
}
