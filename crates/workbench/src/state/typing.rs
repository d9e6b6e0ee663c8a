//! The state of the keyboard and the mouse between two inputs.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use ratatui::layout::Position;
use ttypool_protocol::layout::Side;
use ttypool_protocol::screen::Rgb;
use ttypool_screen::input::Input;

/// The longest that keys wait for the pane or overlay that they were meant for.
const MAX_HOLD: Duration = Duration::from_secs(5);
const CLICK_GAP: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Typing {
    pub mode: Mode,
    pub drag: Option<Drag>,
    /// Inputs that have been read and not yet acted on.
    pub waiting: VecDeque<Input>,
    pub held_until: Option<Instant>,
    pub awaits_pane: bool,
    last_click: Option<(Position, Instant)>,
    /// This is 2 after a double click, and 3 after a triple one.
    pub clicks: u8,
    /// What is typed into one of these terminals also goes to the others that are in sight.
    pub together: HashSet<String>,
    pub pasted: Vec<u8>,
    /// The start of a paste for an agent on another machine, while that may be the path of an image.
    pub maybe_paths: Option<Vec<u8>>,
    /// Keys wait while an image is on its way, however long that takes.
    pub is_sending_image: bool,
    /// The window's foreground colour, until its background is reported too.
    pub foreground: Option<Rgb>,
    /// Bytes that are about to be sent, by the terminal that gets them.
    pub outgoing: HashMap<String, Vec<u8>>,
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

    /// Counts a press of the button, as the next of a double or triple click or as a first one.
    pub fn count_click(&mut self, at: Position) {
        let now = Instant::now();
        let earlier = self.last_click.replace((at, now));
        let follows = earlier.is_some_and(|(place, time)| place == at && now < time + CLICK_GAP);
        self.clicks = if follows { self.clicks % 3 + 1 } else { 1 };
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
