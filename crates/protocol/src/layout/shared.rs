//! The part of the layout that is the same in every window.

use super::tree::Node;

/// The name of the workspace that a new pool has.
pub(super) const FIRST_WORKSPACE: &str = "main";

/// Every workspace, with its tabs and panes. It does not say which of them a window shows.
#[derive(Debug, Clone, PartialEq)]
pub struct SharedLayout {
    /// There is always at least one, and no two have the same name.
    pub(super) workspaces: Vec<Workspace>,
}

/// A named set of tabs.
#[derive(Debug, Clone, PartialEq)]
pub struct Workspace {
    /// The name that the tab bar shows.
    pub name: String,
    /// The tabs, from left to right.
    pub tabs: Vec<Tab>,
    /// The terminal that can float above the tabs. A view says whether it is shown.
    pub float: Option<String>,
}

/// Panes that are shown together.
#[derive(Debug, Clone, PartialEq)]
pub struct Tab {
    /// The name that the person gave it. If it is empty, the focused terminal's name is shown.
    pub name: String,
    /// The panes, and how they divide the tab.
    pub root: Node,
}

impl Default for SharedLayout {
    fn default() -> Self {
        Self { workspaces: vec![Workspace::named(FIRST_WORKSPACE)] }
    }
}

impl SharedLayout {
    /// Returns every workspace, in the order in which they were made.
    pub fn workspaces(&self) -> &[Workspace] {
        &self.workspaces
    }

    /// Returns the tab in which a terminal has its pane.
    pub fn tab_of(&self, target: &str) -> Option<&Tab> {
        let mut tabs = self.workspaces.iter().flat_map(|workspace| &workspace.tabs);
        tabs.find(|tab| tab.root.holds(target))
    }

    /// Returns every terminal that has a pane, including the floating ones.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.workspaces.iter().flat_map(Workspace::targets)
    }

    /// Returns whether a terminal has a pane, or floats.
    pub fn holds(&self, target: &str) -> bool {
        self.workspaces.iter().any(|workspace| workspace.holds(target))
    }

    /// Returns the position of a workspace, which is added if there is none of that name.
    pub(super) fn add_workspace(&mut self, name: &str) -> usize {
        self.workspace_index(name).unwrap_or_else(|| {
            self.workspaces.push(Workspace::named(name));
            self.workspaces.len() - 1
        })
    }

    pub(super) fn workspace_index(&self, name: &str) -> Option<usize> {
        self.workspaces.iter().position(|workspace| workspace.name == name)
    }
}

impl Workspace {
    pub(super) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), tabs: Vec::new(), float: None }
    }

    /// Returns the terminals of its tabs, and then the one that floats.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.tabs.iter().flat_map(|tab| tab.root.targets()).chain(self.float.as_deref())
    }

    pub(super) fn holds(&self, target: &str) -> bool {
        self.tab_index(target).is_some() || self.float.as_deref() == Some(target)
    }

    pub(super) fn tab_index(&self, target: &str) -> Option<usize> {
        self.tabs.iter().position(|tab| tab.root.holds(target))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tabs.is_empty() && self.float.is_none()
    }
}
