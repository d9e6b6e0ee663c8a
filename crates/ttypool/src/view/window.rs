//! The outer terminal while a view has it: what is drawn there, and the modes to put back.

use std::fmt::Write;

use ttypool_os::tty::RawMode;
use ttypool_protocol::keeper::Frame;
use ttypool_protocol::screen::{Modes, Row, ScreenState, Size};
use ttypool_screen::input::Mouse;
use ttypool_screen::{cluster, paint};

use crate::output::{Failure, Output, visible};

pub struct Window<'a> {
    out: &'a Output,
    size: Size,
    rows: Vec<Row>,
    state: Option<ScreenState>,
    /// What the outer terminal has been set to.
    mirrored: Modes,
    /// Whether the wheel sends arrow keys now, if it did when the view began.
    wheel_sends_arrows: Option<bool>,
    /// The first row shown, when the window is shorter than the screen.
    top: usize,
    /// This is shown in the corner until it is dismissed.
    notice: String,
    notice_covers_text: bool,
    _raw: RawMode,
}

impl<'a> Window<'a> {
    pub fn open(out: &'a Output, notice: String) -> Result<Self, Failure> {
        let window = Self {
            out,
            size: super::window()?,
            rows: Vec::new(),
            state: None,
            mirrored: Modes::default(),
            wheel_sends_arrows: None,
            top: 0,
            notice,
            notice_covers_text: false,
            _raw: RawMode::enter().map_err(super::failed)?,
        };
        out.write(paint::ENTER)?;
        Ok(window)
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn has_screen(&self) -> bool {
        self.state.is_some()
    }

    /// Returns the modes that the program has set.
    pub fn modes(&self) -> Modes {
        self.state.as_ref().map(|state| state.modes).unwrap_or_default()
    }

    pub fn to_screen(&self, mouse: &mut Mouse) {
        let Some(ScreenState { size, .. }) = &self.state else { return };
        mouse.row = mouse.row.saturating_add(self.top as u32).min(size.rows.into());
        mouse.col = mouse.col.min(size.cols.into());
    }

    /// The window has said that its wheel sends arrow keys on the alternate screen, where a view
    /// always is. A shell would take them for a walk through its history.
    pub fn control_wheel(&mut self) -> Result<(), Failure> {
        self.wheel_sends_arrows.get_or_insert(true);
        self.draw(String::new(), Some(&[]))
    }

    fn set_wheel(&mut self, sends_arrows: bool, page: &mut String) {
        if self.wheel_sends_arrows == Some(!sends_arrows) {
            self.wheel_sends_arrows = Some(sends_arrows);
            page.push_str(if sends_arrows { "\x1b[?1007h" } else { "\x1b[?1007l" });
        }
    }

    pub fn resize(&mut self, size: Size) -> Result<(), Failure> {
        self.size = size;
        self.draw(String::new(), None)
    }

    /// Shows the answer to a key in the corner, even if that covers some of the screen's text.
    pub fn show_notice(&mut self, notice: &str) -> Result<(), Failure> {
        if notice == self.notice {
            return Ok(());
        }
        self.notice = notice.to_owned();
        self.notice_covers_text = true;
        self.draw(String::new(), Some(&[self.top + usize::from(self.size.rows) - 1]))
    }

    /// Input modes and the clipboard are only for a viewer who `can_type`.
    pub fn show(&mut self, frame: Frame, can_type: bool) -> Result<(), Failure> {
        let Frame { state, changed_rows, bell, clipboard, .. } = frame;
        let old = self.state.replace(state.clone());
        let mut page = String::new();
        if can_type {
            // Focus reports stay on, whatever the program wants.
            let modes = Modes { focus_events: false, ..state.modes };
            paint::input_modes(&self.mirrored, &modes, &mut page);
            self.mirrored = modes;
            page.extend(clipboard.map(|body| format!("\x1b]52;{}\x1b\\", visible(&body))));
        }
        if state.title != old.as_ref().map_or("", |old| &old.title) {
            let _ = write!(page, "\x1b]2;{}\x1b\\", visible(&state.title));
        }
        if state.cursor.shape != old.as_ref().map_or(0, |old| old.cursor.shape) {
            let _ = write!(page, "\x1b[{} q", state.cursor.shape);
        }
        page.extend(bell.then_some('\x07'));
        self.rows.resize(state.size.rows.into(), Row::default());
        let mut changed = Vec::new();
        for (index, row) in changed_rows {
            if let Some(slot) = self.rows.get_mut(usize::from(index)) {
                *slot = row;
                changed.push(index.into());
            }
        }
        self.draw(page, old.is_some_and(|old| old.size == state.size).then_some(&changed))
    }

    /// Draws the screen's rows in `only`, or all, after what `page` holds.
    fn draw(&mut self, mut page: String, only: Option<&[usize]>) -> Result<(), Failure> {
        let Some(ScreenState { cursor, modes, .. }) = self.state else { return Ok(()) };
        self.set_wheel(modes.alternate_screen && modes.alternate_scroll, &mut page);
        let cols = usize::from(self.size.cols);
        let height = usize::from(self.size.rows);
        let cursor_row = usize::from(cursor.row);
        let cursor_col = usize::from(cursor.col);
        let highest_top = cursor_row.min(self.rows.len().saturating_sub(height));
        let top = self.top.min(highest_top).max((cursor_row + 1).saturating_sub(height));
        let only = if self.top == top { only } else { None };
        self.top = top;

        page.push_str("\x1b[?2026h\x1b[?25l");
        let blank = Row::default();
        for y in (0..height).filter(|y| only.is_none_or(|only| only.contains(&(top + y)))) {
            let row = self.rows.get(top + y).unwrap_or(&blank);
            paint::row(row, y, cols, &mut page);
            if y + 1 == height && !self.notice.is_empty() {
                let start = cols.saturating_sub(cluster::width(&self.notice) + 2);
                if self.notice_covers_text || cluster::width(&row.content.text) < start {
                    let notice = visible(&self.notice);
                    let _ = write!(page, "\x1b[{}G\x1b[7m {notice} \x1b[0m", start + 1);
                }
            }
        }
        let _ = write!(page, "\x1b[{};{}H", cursor_row - top + 1, cursor_col.min(cols - 1) + 1);
        if cursor.visible && cursor_col < cols {
            page.push_str("\x1b[?25h");
        }
        page.push_str("\x1b[?2026l");
        self.out.write(page)
    }
}

impl Drop for Window<'_> {
    fn drop(&mut self) {
        let mut page = String::new();
        paint::input_modes(&self.mirrored, &Modes::default(), &mut page);
        self.set_wheel(true, &mut page);
        if self.state.as_ref().is_some_and(|state| state.cursor.shape != 0) {
            page.push_str("\x1b[0 q");
        }
        let _ = self.out.write(page + paint::LEAVE);
    }
}
