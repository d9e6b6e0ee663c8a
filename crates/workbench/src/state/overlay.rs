//! What an overlay must do. An overlay opens over the panes and takes the keys.

use std::any::Any;

use ratatui::layout::Position;
use ttypool_screen::keys::Key;

use super::Workbench;
use crate::canvas::Canvas;
use crate::commands::{Action, KeyContext};

/// Something that opens over the panes, such as the inbox or a form.
pub trait Overlay: Any {
    /// Returns the contexts whose keys apply. The first that binds a key decides.
    fn contexts(&self) -> &'static [KeyContext];

    /// Returns the actions to list in the bottom bar, each with its label.
    fn hints(&self, workbench: &Workbench) -> Vec<(Action, &'static str)>;

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench);

    /// Handles a key, a paste or the mouse.
    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next;

    /// Returns the terminal in whose pane it stays while the focus is elsewhere, if it does.
    fn stays_in(&self) -> Option<&str> {
        None
    }

    /// Returns whether closing it would lose typed text. A click outside it then does nothing.
    fn has_unsent_text(&self) -> bool {
        false
    }

    /// Returns whether it lists what needs the person, which makes a toast needless.
    fn shows_needs(&self) -> bool {
        false
    }
}

/// Whether an overlay stays open.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    Stay,
    Close,
}

/// An input for an overlay.
pub enum Event {
    Action(Action),
    /// A key that is bound to no action.
    Key(Key),
    Paste(String),
    /// A click on this row of a list.
    Click(usize),
    Mouse(Pointer, Position),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pointer {
    Press,
    Drag,
    Release,
    /// A scroll down by this many lines, or up if it is negative.
    Wheel(i32),
}
