//! How the workbench is arranged.
//!
//! - A [`SharedLayout`] has what every window has in common: workspaces, tabs and panes.
//! - A [`View`] has what one window shows of it: its workspace, tab, focus and zoom.
//! - A [`Layout`] is one of each. The daemon stores it, and sends it to the windows.
//!
//! A terminal is in at most one pane, so its target also names that pane and that pane's tab.

mod change;
mod json;
mod shared;
mod tree;
mod view;

use serde::{Deserialize, Serialize};

pub use self::change::Change;
pub use self::shared::{SharedLayout, Tab, Workspace};
pub use self::tree::{Axis, Node, Place, Side};
pub use self::view::{View, ViewedTab};
use crate::Result;

/// The shared layout, with the view that the daemon keeps. `ttypool pane` acts on that view.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "json::LayoutJson", into = "json::LayoutJson")]
pub struct Layout {
    /// A number that grows with each change that the daemon accepts.
    pub revision: u64,
    /// The workspaces, tabs and panes.
    pub shared: SharedLayout,
    /// The workspace, tab and pane that were last chosen.
    pub view: View,
}

impl Layout {
    /// Makes a change as seen from the layout's own view. A refused change changes nothing.
    pub fn apply(&mut self, change: &Change) -> Result<()> {
        change.apply(&mut self.shared, &mut self.view)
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
