//! Workspaces, tabs and panes. A terminal is in at most one pane, so its target names that pane.

mod change;
mod tree;

use serde::{Deserialize, Serialize};

pub use self::change::Change;
pub use self::tree::{Axis, Node, Place, Side};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Grows with each change that the daemon takes.
    pub revision: u64,
    /// Never empty.
    workspaces: Vec<Workspace>,
    active: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub name: String,
    pub tabs: Vec<Tab>,
    pub active: usize,
    pub float: Option<String>,
    pub shows_float: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    /// Empty to go by its focused terminal.
    pub name: String,
    pub root: Node,
    pub focus: String,
    pub is_zoomed: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self { revision: 0, workspaces: vec![Workspace::named("main")], active: 0 }
    }
}

impl Layout {
    pub fn workspaces(&self) -> &[Workspace] {
        &self.workspaces
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspaces[self.active]
    }

    pub fn tab(&self) -> Option<&Tab> {
        self.workspace().tabs.get(self.workspace().active)
    }

    /// The terminal that gets the person's keys.
    pub fn focus(&self) -> Option<&str> {
        self.workspace().shown_float().or(self.tab().map(|tab| &*tab.focus))
    }

    pub fn tab_of(&self, target: &str) -> Option<&Tab> {
        let mut tabs = self.workspaces.iter().flat_map(|workspace| &workspace.tabs);
        tabs.find(|tab| tab.root.holds(target))
    }

    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.workspaces.iter().flat_map(|workspace| {
            let panes = workspace.tabs.iter().flat_map(|tab| tab.root.places());
            panes.map(|(target, _)| target).chain(workspace.float.as_deref())
        })
    }

    pub fn is_in_sight(&self, target: &str) -> bool {
        let shows = |tab: &Tab| tab.shown().iter().any(|(shown, _)| *shown == target);
        self.focus() == Some(target) || self.tab().is_some_and(shows)
    }
}

impl Workspace {
    fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn shown_float(&self) -> Option<&str> {
        self.float.as_deref().filter(|_| self.shows_float)
    }
}

impl Tab {
    fn of(target: &str) -> Self {
        let (root, focus) = (Node::Pane(target.to_owned()), target.to_owned());
        Self { name: String::new(), root, focus, is_zoomed: false }
    }

    pub fn shown(&self) -> Vec<(&str, Place)> {
        if self.is_zoomed { vec![(&self.focus, Place::WHOLE)] } else { self.root.places() }
    }
}
