//! What opens over the panes and takes the keys.

pub mod board;
mod chooser;
pub mod confirm;
pub mod copy;
mod field;
mod form;
pub mod forms;
pub mod help;
pub mod inbox;
pub mod palette;
pub mod picker;
pub mod queue;
pub mod search;
pub mod sidebar;
mod tags;
pub mod workspaces;

use std::any::Any;

use ratatui::layout::Position;
use ttypool_screen::keys::Key;

use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::Canvas;

pub trait Overlay: Any {
    /// Whose keys apply, in order.
    fn scenes(&self) -> &'static [Scene];

    fn hints(&self, bench: &Bench) -> Vec<(Action, &'static str)>;

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench);

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next;

    fn holds_typing(&self) -> bool {
        false
    }

    /// It lists what needs the person, so a toast would only be in the way.
    fn shows_needs(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    Stay,
    Close,
}

pub enum Event {
    Action(Action),
    /// One that is bound to nothing.
    Key(Key),
    Paste(String),
    /// On that row of a list.
    Click(usize),
    Mouse(Pointer, Position),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pointer {
    Press,
    Drag,
    Release,
    /// Down by so many lines.
    Wheel(i32),
}
