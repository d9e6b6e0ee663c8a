//! The state of the keyboard and the mouse between two inputs.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ratatui::layout::Position;
use ttypool_protocol::layout::Side;
use ttypool_protocol::screen::Rgb;
use ttypool_screen::input::Input;
use ttypool_screen::keys::Key;

/// The longest that keys wait for the pane or overlay that they were meant for.
const MAX_HOLD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Typing {
    pub mode: Mode,
    pub drag: Option<Drag>,
    /// Inputs that have been read and not yet acted on.
    pub waiting: VecDeque<Input>,
    pub held_until: Option<Instant>,
    pub awaits_pane: bool,
    /// The first bytes of a UTF-8 character whose rest has not come yet.
    partial: Vec<u8>,
    pub pasted: Vec<u8>,
    /// The window's foreground colour, until its background is reported too.
    pub foreground: Option<Rgb>,
    /// Bytes that are about to be sent to the focused program.
    pub outgoing: Vec<u8>,
    /// Whether the person typed any of those bytes. A focus report, for one, is not typed.
    pub outgoing_was_typed: bool,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Mode {
    #[default]
    Plain,
    /// The prefix has been pressed, so the next key is a command.
    Prefixed,
    /// Until this time, a key that resizes a pane needs no new prefix.
    Repeating(Instant),
}

impl Typing {
    /// Holds back keys until [`Self::release`].
    pub fn hold(&mut self) {
        self.held_until = Some(Instant::now() + MAX_HOLD);
    }

    /// Holds back keys until the daemon has reported the focused pane's terminal.
    pub fn hold_for_pane(&mut self) {
        self.hold();
        self.awaits_pane = true;
    }

    pub fn release(&mut self) {
        self.held_until = None;
        self.awaits_pane = false;
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.held_until
    }

    pub fn key_in(&mut self, input: &Input) -> Option<Key> {
        match input {
            Input::Byte(byte @ 0x80..) => {
                self.partial.retain(|_| *byte < 0xc0);
                self.partial.push(*byte);
                self.partial.truncate(4);
                Some(Key::char(str::from_utf8(&self.partial).ok()?.chars().next()?, 0))
            }
            Input::Other(sequence) => Key::from_sequence(sequence),
            _ => input.pressed_key(),
        }
    }
}

/// What gets the mouse until its button is released.
#[derive(Clone)]
pub enum Drag {
    Edge(String, Side),
    Program(String),
    /// The button is down in a pane. If the mouse moves, a selection begins.
    Pressed(String, Position),
    Overlay,
}
