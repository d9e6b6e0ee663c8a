//! How the workbench is arranged.
//!
//! - A [`SharedLayout`] has what every window has in common: workspaces, tabs and panes.
//! - A [`View`] has what one window shows of it: its workspace, tab, focus and zoom.
//! - A [`Layout`] is the shared layout, with the view of the window that was used last. The daemon
//!   stores it, and sends it to the windows.
//!
//! A terminal is in at most one pane, so its target also names that pane and that pane's tab.

mod change;
mod editor;
mod json;
mod shape;
mod shared;
mod tree;
mod view;

use serde::{Deserialize, Serialize};

pub use self::change::Change;
pub use self::editor::{MAX_NAME_CHARS, MAX_PANES_IN_TAB};
pub use self::shape::Shape;
pub use self::shared::{SharedLayout, Tab, Workspace};
pub use self::tree::{Axis, Node, Place, Side};
pub use self::view::{View, ViewedTab};
use crate::Result;

/// Tells one open window from the others. It is the id of the window's process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct WindowId(pub u32);

/// The shared layout, with the view of the window that was used last. `ttypool pane` acts on that
/// view, and a new window starts from it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "json::LayoutJson", into = "json::LayoutJson")]
pub struct Layout {
    /// A number that grows with each change that the daemon accepts.
    pub revision: u64,
    /// The workspaces, tabs and panes.
    pub shared: SharedLayout,
    /// The workspace, tab and pane that were last chosen.
    pub view: View,
    /// The window whose view that is, while it is open.
    pub window: Option<WindowId>,
}

impl Layout {
    /// Makes a change as seen from the layout's own view. A refused change changes nothing.
    pub fn apply(&mut self, change: &Change) -> Result<()> {
        change.apply(&mut self.shared, &mut self.view)
    }

    /// Takes a window as the one that was used last.
    pub fn use_window(&mut self, id: WindowId, view: View) {
        self.window = Some(id);
        self.view = editor::Editor::new(&mut self.shared, &view).finish();
    }

    /// Returns every workspace, in the order in which they were made.
    pub fn workspaces(&self) -> &[Workspace] {
        self.shared.workspaces()
    }

    /// Returns every terminal that has a pane, including the floating ones.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.shared.targets()
    }

    /// Returns the terminal that gets the person's keys.
    pub fn focus(&self) -> Option<&str> {
        self.view.focus(&self.shared)
    }

    /// Returns the tab in which a terminal has its pane.
    pub fn tab_of(&self, target: &str) -> Option<ViewedTab<'_>> {
        self.view.tab_of(&self.shared, target)
    }

    /// Returns whether the layout's own view shows a terminal.
    pub fn is_in_sight(&self, target: &str) -> bool {
        self.view.in_sight(&self.shared).contains(&target)
    }
}
