//! Modes: those that `term` lacks or gets wrong, and the summary that viewers are given.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler};
use ttypool_protocol::screen::Modes;

use super::rest::{enter_alternate_screen, leave_alternate_screen};
use super::{Screen, Scrollback};
use crate::tokens::Csi;

const MAX_KITTY_STACK: usize = 16;
const KITTY_FLAGS: u32 = 0b1_1111;

#[derive(Default)]
pub(super) struct OwnModes {
    /// The main screen and the alternate one have a stack each. `term` panics when its own is full.
    kitty_stacks: [Vec<u8>; 2],
    pub modify_other_keys: u8,
    pub cursor_shape: u8,
    synchronized: bool,
}

impl<S: Scrollback> Screen<S> {
    /// Returns the modes that decide how keys, pastes and the mouse are sent to the program.
    pub fn modes(&self) -> Modes {
        let first_of = |choices: &[(TermMode, u16)]| {
            choices.iter().find(|(mode, _)| self.has(*mode)).map_or(0, |(_, number)| *number)
        };
        Modes {
            alternate_screen: !self.on_main_screen(),
            application_cursor: self.has(TermMode::APP_CURSOR),
            application_keypad: self.has(TermMode::APP_KEYPAD),
            bracketed_paste: self.has(TermMode::BRACKETED_PASTE),
            focus_events: self.has(TermMode::FOCUS_IN_OUT),
            alternate_scroll: self.has(TermMode::ALTERNATE_SCROLL),
            mouse: first_of(&[
                (TermMode::MOUSE_MOTION, 1003),
                (TermMode::MOUSE_DRAG, 1002),
                (TermMode::MOUSE_REPORT_CLICK, 1000),
            ]),
            mouse_encoding: first_of(&[(TermMode::SGR_MOUSE, 1006), (TermMode::UTF8_MOUSE, 1005)]),
            kitty_keys: self.kitty_flags(),
            modify_other_keys: self.modes.modify_other_keys,
            synchronized: self.modes.synchronized,
        }
    }

    /// Ends a redraw that the program began and has not finished in time.
    pub fn end_synchronized_update(&mut self) {
        self.modes.synchronized = false;
    }

    pub(super) fn set_private_mode(&mut self, mode: u32, on: bool) {
        match mode {
            // The column mode only clears: the size is the person's to choose.
            3 => self.clear(),
            47 | 1047 | 1049 => self.use_alternate_screen(on),
            1048 if on => self.term.save_cursor_position(),
            1048 => self.term.restore_cursor_position(),
            // The parser would hold output back until the mode ends. We hold back frames instead.
            2026 => self.modes.synchronized = on,
            1000 | 1002 | 1003 if !on => self.forward(b"\x1b[?1000;1002;1003l"),
            _ => self.forward(format!("\x1b[?{mode}{}", if on { 'h' } else { 'l' }).as_bytes()),
        }
    }

    pub(super) fn report_private_mode(&mut self, mode: u32, query: &[u8]) {
        let on = match mode {
            47 | 1047 => !self.on_main_screen(),
            2026 => self.modes.synchronized,
            _ => return self.forward_query(query),
        };
        self.reply(format!("\x1b[?{mode};{}$y", if on { 1 } else { 2 }));
    }

    pub(super) fn use_alternate_screen(&mut self, on: bool) {
        if on == self.on_main_screen() {
            self.hidden_main = on.then(|| self.main_text());
            let (rows, cols) = (self.height(), self.cols());
            match on {
                true => enter_alternate_screen(&mut self.term, rows, cols),
                false => leave_alternate_screen(&mut self.term),
            }
        }
    }

    fn kitty_flags(&self) -> u8 {
        self.modes.kitty_stacks[usize::from(!self.on_main_screen())].last().copied().unwrap_or(0)
    }

    pub(super) fn kitty_keyboard(&mut self, csi: &Csi<'_>) {
        let current = self.kitty_flags();
        let flags = (csi.number(0) & KITTY_FLAGS) as u8;
        let screen = usize::from(!self.on_main_screen());
        let stack = &mut self.modes.kitty_stacks[screen];
        match csi.marker {
            b'>' => {
                if stack.len() == MAX_KITTY_STACK {
                    stack.remove(0);
                }
                stack.push(flags);
            }
            b'<' => stack.truncate(stack.len().saturating_sub(csi.count())),
            b'=' => {
                stack.pop();
                stack.push(match csi.number(1) {
                    2 => current | flags,
                    3 => current & !flags,
                    _ => flags,
                });
            }
            _ => self.reply(format!("\x1b[?{current}u")),
        }
    }

    /// Ends the modes that change what keys and the mouse send, unless they were on `before`. A
    /// program that is killed leaves them on, and the next one would read junk.
    pub fn end_input_modes(&mut self, before: &Modes) {
        if before.kitty_keys == 0 {
            self.modes.kitty_stacks = Default::default();
        }
        if before.modify_other_keys == 0 {
            self.modes.modify_other_keys = 0;
        }
        if before.mouse == 0 {
            self.forward(b"\x1b[?1000;1002;1003;1005;1006l");
        }
        if !before.focus_events {
            self.forward(b"\x1b[?1004l");
        }
        if !before.bracketed_paste {
            self.forward(b"\x1b[?2004l");
        }
    }

    /// Does a full reset (RIS). The main screen must have been kept first.
    pub(super) fn reset(&mut self) {
        self.term.reset_state();
        self.modes = OwnModes::default();
        self.region = 0..self.height();
        self.charset = CharsetIndex::G0;
        self.title_stack.clear();
    }

    /// Does a soft reset (DECSTR), which leaves the text and the cursor's place as they are.
    pub(super) fn soft_reset(&mut self) {
        let point = self.term.grid().cursor.point;
        self.set_region(1, 0);
        self.forward(b"\x1b[?7;25h\x1b[?1;6l\x1b[4l\x1b>\x1b[m\x1b(B\x0f");
        self.charset = CharsetIndex::G0;
        self.term.grid_mut().cursor.point = point;
    }
}
