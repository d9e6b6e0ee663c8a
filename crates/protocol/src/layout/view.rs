//! The part of the layout that belongs to one window.

use std::collections::{BTreeMap, BTreeSet};

use super::shared::{FIRST_WORKSPACE, SharedLayout, Tab, Workspace};
use super::tree::{Node, Place};

/// What one window shows of a [`SharedLayout`]: its workspace, tabs, focus and zoom.
///
/// A view refers to workspaces by name and to tabs by their terminals, never by position. So it
/// stays valid when the layout is changed through another view. If what it refers to has gone, it
/// shows the first workspace, tab or pane instead.
#[derive(Debug, Clone, PartialEq)]
pub struct View {
    /// The name of the current workspace.
    pub(super) workspace: String,
    /// How each tab is shown, by the terminal that has the focus in that tab.
    pub(super) tabs: BTreeMap<String, TabState>,
    /// The floating terminals that are shown whenever their workspace is.
    pub(super) shown_floats: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct TabState {
    /// Whether this is the tab that its workspace shows.
    pub is_current: bool,
    pub is_zoomed: bool,
}

/// A tab, as one view shows it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ViewedTab<'a> {
    /// The name that the person gave the tab, which may be empty.
    pub name: &'a str,
    /// The tab's panes.
    pub root: &'a Node,
    /// The terminal that has the focus within the tab.
    pub focus: &'a str,
    /// Whether the focused pane fills the tab.
    pub is_zoomed: bool,
}

impl<'a> ViewedTab<'a> {
    /// Returns the panes to draw, with their places. A zoomed tab has only one.
    pub fn shown(self) -> Vec<(&'a str, Place)> {
        if self.is_zoomed { vec![(self.focus, Place::WHOLE)] } else { self.root.places() }
    }
}

impl Default for View {
    fn default() -> Self {
        Self::of_workspace(FIRST_WORKSPACE)
    }
}

impl View {
    /// Returns a view of the first pane of a workspace's first tab.
    pub(super) fn of_workspace(name: &str) -> Self {
        Self { workspace: name.to_owned(), tabs: BTreeMap::new(), shown_floats: BTreeSet::new() }
    }

    /// Returns the current workspace.
    pub fn workspace<'a>(&self, layout: &'a SharedLayout) -> &'a Workspace {
        &layout.workspaces[self.workspace_index(layout)]
    }

    /// Returns the position of a workspace's current tab. It is 0 if there are no tabs.
    pub fn tab_index(&self, workspace: &Workspace) -> usize {
        let mut current = self.tabs.iter().filter(|(_, state)| state.is_current);
        current.find_map(|(focus, _)| workspace.tab_index(focus)).unwrap_or(0)
    }

    /// Returns the current tab, unless the current workspace has none.
    pub fn tab<'a>(&self, layout: &'a SharedLayout) -> Option<ViewedTab<'a>> {
        let workspace = self.workspace(layout);
        workspace.tabs.get(self.tab_index(workspace)).map(|tab| self.viewed(tab))
    }

    /// Returns the tab in which a terminal has its pane.
    pub fn tab_of<'a>(&self, layout: &'a SharedLayout, target: &str) -> Option<ViewedTab<'a>> {
        layout.tab_of(target).map(|tab| self.viewed(tab))
    }

    /// Returns a tab with this view's focus and zoom.
    pub fn viewed<'a>(&self, tab: &'a Tab) -> ViewedTab<'a> {
        let focus = tab.root.find_pane(&|target| self.tabs.contains_key(target));
        ViewedTab {
            name: &tab.name,
            root: &tab.root,
            focus: focus.unwrap_or_else(|| tab.root.first_pane()),
            is_zoomed: focus.is_some_and(|focus| self.tabs[focus].is_zoomed),
        }
    }

    /// Returns the current workspace's floating terminal, if it is shown.
    pub fn shown_float<'a>(&self, layout: &'a SharedLayout) -> Option<&'a str> {
        self.workspace(layout).float.as_deref().filter(|float| self.shown_floats.contains(*float))
    }

    /// Returns the terminal that gets the person's keys.
    pub fn focus<'a>(&self, layout: &'a SharedLayout) -> Option<&'a str> {
        self.shown_float(layout).or_else(|| Some(self.tab(layout)?.focus))
    }

    /// Returns every terminal that the window shows.
    pub fn in_sight<'a>(&self, layout: &'a SharedLayout) -> Vec<&'a str> {
        let panes = self.tab(layout).into_iter().flat_map(ViewedTab::shown);
        panes.map(|(target, _)| target).chain(self.shown_float(layout)).collect()
    }

    pub(super) fn workspace_index(&self, layout: &SharedLayout) -> usize {
        layout.workspace_index(&self.workspace).unwrap_or(0)
    }

    /// Returns a view that shows the same, has one entry for each tab of `layout`, and refers to
    /// nothing else. Two such views are equal if they show the same.
    pub(super) fn fitted_to(&self, layout: &SharedLayout) -> Self {
        let mut fitted = Self::of_workspace(&self.workspace(layout).name);
        for workspace in &layout.workspaces {
            let current = self.tab_index(workspace);
            for (index, tab) in workspace.tabs.iter().enumerate() {
                let ViewedTab { focus, is_zoomed, .. } = self.viewed(tab);
                let state = TabState { is_current: index == current, is_zoomed };
                fitted.tabs.insert(focus.to_owned(), state);
            }
            let float = workspace.float.iter().filter(|float| self.shown_floats.contains(*float));
            fitted.shown_floats.extend(float.cloned());
        }
        fitted
    }

    /// Moves the focus within a tab, and returns that tab's state.
    pub(super) fn move_focus(&mut self, from: &str, to: &str) -> &mut TabState {
        let state = self.tabs.remove(from).unwrap_or_default();
        self.tabs.entry(to.to_owned()).or_insert(state)
    }

    /// Makes the tab at `current` the one that `workspace` shows.
    pub(super) fn select_tab(&mut self, workspace: &Workspace, current: usize) {
        for (index, tab) in workspace.tabs.iter().enumerate() {
            let focus = self.viewed(tab).focus;
            self.tabs.entry(focus.to_owned()).or_default().is_current = index == current;
        }
    }

    pub(super) fn hide_float(&mut self, workspace: &Workspace) {
        if let Some(float) = &workspace.float {
            self.shown_floats.remove(float);
        }
    }
}
