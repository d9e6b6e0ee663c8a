//! From cells to text: rows as they are drawn, and rows as parts of logical lines.

use alacritty_terminal::grid;
use alacritty_terminal::term::cell::{Cell, Flags};
use ttypool_protocol::screen::{Link, Row};
use ttypool_protocol::text::{Color, Position, Style, StyledText};

use super::stream::{ShownRow, TextRow};
use super::styles::{color, style};
use super::{Screen, Scrollback, line};

const TAB_WIDTH: usize = 8;
const SPACERS: Flags = Flags::WIDE_CHAR_SPACER.union(Flags::LEADING_WIDE_CHAR_SPACER);
const LAYOUT: Flags = SPACERS.union(Flags::WIDE_CHAR).union(Flags::WRAPLINE);

/// A row as part of a logical line: it keeps its tabs, and has no blanks after the line's end.
#[derive(Debug, Clone, Default)]
pub struct KeptRow {
    /// This is the row's text with its colours, and with no line break.
    pub content: StyledText,
    /// When it was last printed on, in seconds after the epoch.
    pub at: i64,
    /// This is false if the line wraps, and goes on in the next row.
    pub ends_line: bool,
}

/// The lines of the main screen.
#[derive(Debug, Clone)]
pub struct MainText {
    /// The last of these always ends its line.
    pub rows: Vec<KeptRow>,
    /// The first row of the cursor's line. It is `rows.len()` when the cursor is below them all.
    pub cursor_line_row: usize,
    /// No text follows the cursor on its line, as when a program waits at a prompt.
    pub cursor_at_line_end: bool,
}

impl<S: Scrollback> Screen<S> {
    /// Returns the main screen's lines, even while the alternate screen hides them.
    pub fn main_text(&self) -> MainText {
        if let Some(hidden) = &self.hidden_main {
            return hidden.clone();
        }
        let mut rows = vec![KeptRow::default(); self.rows_used()];
        for (index, row) in rows.iter_mut().enumerate() {
            self.read_row(index, row);
        }
        if let Some(last) = rows.last_mut() {
            last.ends_line = true;
        }
        let above = &rows[..self.cursor_row().min(rows.len())];
        let cursor_line_row = above.iter().rposition(|row| row.ends_line).map_or(0, |i| i + 1);
        let cells = &self.term.grid()[line(self.cursor_row())];
        let col = self.cursor_col() + usize::from(self.term.grid().cursor.input_needs_wrap);
        let cursor_at_line_end = !is_wrapped(cells) && col >= text_length(&cells[..]);
        MainText { rows, cursor_line_row, cursor_at_line_end }
    }

    /// Returns the place of the cursor in the numbered lines.
    pub(super) fn cursor_position(&self) -> Position {
        let mut position = self.scrollback.end();
        if let Some(hidden) = &self.hidden_main {
            let above = hidden.rows[..hidden.cursor_line_row].iter().filter(|row| row.ends_line);
            return Position::line(position.line + above.count() as u64);
        }
        let ends_line = |row: &usize| match self.shown_row(*row) {
            ShownRow::Text(text) => text.kept.ends_line,
            ShownRow::Cells(cells, _) => !is_wrapped(cells),
        };
        let above = 0..self.cursor_row();
        let first_row = above.clone().rfind(ends_line).map_or(0, |row| row + 1);
        if first_row > 0 {
            position = Position::line(position.line + above.filter(ends_line).count() as u64);
        }
        let mut row = KeptRow::default();
        for index in first_row..self.cursor_row() {
            self.read_row(index, &mut row);
            position.offset += row.content.text.len() as u64;
        }
        let cursor = &self.term.grid().cursor;
        let col = self.cursor_col() + usize::from(cursor.input_needs_wrap);
        let mut before = StyledText::default();
        append_cells(
            &self.term.grid()[cursor.point.line][..],
            col,
            Tabs::Keep,
            &mut before,
            |_, _| {},
        );
        position.after(&before.text)
    }

    /// Whether the `count` cells from the cursor on are blank.
    pub(super) fn is_blank_ahead(&self, count: usize) -> bool {
        let cells = &self.term.grid()[line(self.cursor_row())][..];
        cells[self.cursor_col()..].iter().take(count).all(is_blank)
    }

    /// Returns how many rows from the top belong to lines.
    pub(super) fn rows_used(&self) -> usize {
        let end_of_row = |row: usize| match self.shown_row(row) {
            ShownRow::Text(text) => Some(row + 1 + usize::from(!text.kept.ends_line)),
            ShownRow::Cells(cells, _) if is_wrapped(cells) => Some(row + 2),
            ShownRow::Cells(cells, _) => (text_length(&cells[..]) > 0).then_some(row + 1),
        };
        let with_text = (0..self.height()).rev().find_map(end_of_row).unwrap_or(0);
        with_text.max(self.rows_fed).max(self.line_is_open.into()).min(self.height())
    }

    pub(super) fn read_row(&self, index: usize, out: &mut KeptRow) {
        match self.shown_row(index) {
            ShownRow::Text(text) => out.clone_from(&text.kept),
            ShownRow::Cells(cells, 0) => out.read(cells, self.now),
            ShownRow::Cells(cells, at) => out.read(cells, at),
        }
    }
}

impl TextRow {
    pub(super) fn drawn(&self) -> Row {
        let mut content = self.kept.content.clone();
        content.push(&self.blanks);
        let (mut end, mut shown_end) = (0, 0);
        for (span, style) in content.spans(0..content.text.len()) {
            let unseen = Style::BOLD | Style::DIM | Style::ITALIC | Style::HIDDEN;
            let shows_blanks = style.bg != Color::DEFAULT || style.attrs & !unseen != 0;
            let shown = if shows_blanks { span } else { span.trim_ascii_end() };
            if !shown.is_empty() {
                shown_end = end + shown.len();
            }
            end += span.len();
        }
        content.truncate(shown_end);
        Row { content, wrapped: !self.kept.ends_line, links: Vec::new() }
    }
}

impl KeptRow {
    pub(super) fn read(&mut self, row: &grid::Row<Cell>, at: i64) {
        self.at = at;
        self.ends_line = !is_wrapped(row);
        let length = if self.ends_line { text_length(&row[..]) } else { row.len() };
        self.content.clear();
        append_cells(&row[..], length, Tabs::Keep, &mut self.content, |_, _| {});
    }
}

pub(super) fn drawn_row(row: &grid::Row<Cell>) -> Row {
    let mut content = StyledText::default();
    let mut links = Vec::<Link>::new();
    append_cells(&row[..], drawn_length(&row[..]), Tabs::AsSpaces, &mut content, |cell, bytes| {
        let Some(hyperlink) = cell.hyperlink() else { return };
        match links.last_mut() {
            Some(last) if last.bytes.end == bytes.start && last.uri == hyperlink.uri() => {
                last.bytes.end = bytes.end;
            }
            _ => links.push(Link { bytes, uri: hyperlink.uri().to_owned() }),
        }
    });
    Row { content, wrapped: is_wrapped(row), links }
}

pub(super) fn is_wrapped(row: &grid::Row<Cell>) -> bool {
    row.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
}

fn is_blank(cell: &Cell) -> bool {
    matches!(cell.c, ' ' | '\t') && cell.zerowidth().is_none_or(<[char]>::is_empty)
}

fn text_length(cells: &[Cell]) -> usize {
    cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1)
}

/// Works like `text_length`, but counts blanks that can be seen.
pub(super) fn drawn_length(cells: &[Cell]) -> usize {
    let seen = Flags::INVERSE | Flags::ALL_UNDERLINES | Flags::STRIKEOUT | Flags::WIDE_CHAR_SPACER;
    let shows = |cell: &Cell| {
        !is_blank(cell) || color(cell.bg) != Color::DEFAULT || cell.flags.intersects(seen)
    };
    cells.iter().rposition(shows).map_or(0, |last| last + 1)
}

/// What becomes of the cells that a tab has skipped.
#[derive(Clone, Copy, PartialEq)]
enum Tabs {
    Keep,
    AsSpaces,
}

/// `on_extra` sees each cell that has more than a character and colours, with its bytes.
fn append_cells(
    row: &[Cell],
    length: usize,
    tabs: Tabs,
    out: &mut StyledText,
    mut on_extra: impl FnMut(&Cell, std::ops::Range<usize>),
) {
    let cells = &row[..length];
    let Some(mut styled_like) = cells.first() else { return };
    let mut run_start = out.text.len();
    let mut skip_to = 0;
    out.text.reserve(cells.len());
    for (col, cell) in cells.iter().enumerate() {
        if col < skip_to {
            continue;
        }
        // Most cells are a plain character in the style of the one before.
        if cell.extra.is_none() && cell.c != '\t' && same_style(cell, styled_like) {
            let layout = cell.flags & LAYOUT;
            let is_wide = layout == Flags::WIDE_CHAR && !lacks_right_half(row, col);
            if layout.is_empty() || is_wide {
                out.text.push(cell.c);
                skip_to = col + 1 + usize::from(is_wide);
                continue;
            }
        }
        if cell.flags.intersects(SPACERS) && is_spacer(row, col) {
            continue;
        }
        let start = out.text.len();
        if !same_style(cell, styled_like) {
            out.paint(run_start..start, style(styled_like));
            styled_like = cell;
            run_start = start;
        }
        if cell.c == '\t' {
            // The cell only records that a tab passed. It is one still if nothing has been
            // printed between here and the stop.
            let stop = (col / TAB_WIDTH + 1) * TAB_WIDTH;
            let is_tab =
                tabs == Tabs::Keep && cells.get(col..stop).is_some_and(|c| c.iter().all(is_blank));
            out.text.push(if is_tab { '\t' } else { ' ' });
            skip_to = if is_tab { stop } else { 0 };
        } else if lacks_right_half(row, col) {
            out.text.push(' ');
            continue;
        } else {
            out.text.push(cell.c);
        }
        if cell.extra.is_some() {
            out.text.extend(cell.zerowidth().unwrap_or_default());
            on_extra(cell, start..out.text.len());
        }
    }
    out.paint(run_start..out.text.len(), style(styled_like));
}

/// Erasing either half of a wide character takes all of it, which `term` does not see to.
pub(super) fn lacks_right_half(row: &[Cell], col: usize) -> bool {
    row[col].flags.contains(Flags::WIDE_CHAR)
        && !row.get(col + 1).is_some_and(|next| next.flags.contains(Flags::WIDE_CHAR_SPACER))
}

/// A spacer whose wide character was erased, or which was moved, is a plain blank.
fn is_spacer(cells: &[Cell], col: usize) -> bool {
    if cells[col].flags.contains(Flags::WIDE_CHAR_SPACER) {
        col > 0 && cells[col - 1].flags.contains(Flags::WIDE_CHAR)
    } else {
        col + 1 == cells.len()
    }
}

#[inline(always)]
fn same_style(a: &Cell, b: &Cell) -> bool {
    a.fg == b.fg
        && a.bg == b.bg
        && (a.flags ^ b.flags).difference(LAYOUT).is_empty()
        && ((a.extra.is_none() && b.extra.is_none()) || a.underline_color() == b.underline_color())
}
