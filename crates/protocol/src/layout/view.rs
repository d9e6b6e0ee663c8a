//! The part of the layout that belongs to one window.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::shared::{FIRST_WORKSPACE, SharedLayout, Tab, Workspace};
use super::tree::{Node, Place};

/// What one window shows of a [`SharedLayout`]: its workspace, tabs, focus and zoom.
///
/// A view refers to workspaces by name and to tabs by their terminals, never by position. So it
/// stays valid when the layout is changed through another view.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The name of the current workspace.
    pub(super) workspace: String,
    /// The terminals of all tabs, starting with the one that had the focus last. A tab's focus is its
    /// first terminal here, and a workspace shows the tab of its first.
    pub(super) recent: Vec<String>,
    /// The terminals that fill their tabs.
    pub(super) zoomed: BTreeSet<String>,
    /// The floating terminals that are shown whenever their workspace is.
    pub(super) shown_floats: BTreeSet<String>,
    /// A terminal that floats in this window alone, until the focus goes elsewhere.
    pub(super) popup: Option<String>,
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
        Self {
            workspace: name.to_owned(),
            recent: Vec::new(),
            zoomed: BTreeSet::new(),
            shown_floats: BTreeSet::new(),
            popup: None,
        }
    }

    /// Returns the current workspace.
    pub fn workspace<'a>(&self, layout: &'a SharedLayout) -> &'a Workspace {
        &layout.workspaces[self.workspace_index(layout)]
    }

    /// Returns the position of a workspace's current tab. It is 0 if there are no tabs.
    pub fn tab_index(&self, workspace: &Workspace) -> usize {
        self.recent.iter().find_map(|target| workspace.tab_index(target)).unwrap_or(0)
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
        let focus = match &tab.root {
            Node::Pane(only) => only,
            root => (self.recent.iter().find_map(|target| root.find(target)))
                .unwrap_or_else(|| root.first_pane()),
        };
        ViewedTab {
            name: &tab.name,
            root: &tab.root,
            focus,
            is_zoomed: self.zoomed.contains(focus),
        }
    }

    /// Returns the terminal that floats in this window alone, if one does.
    pub fn popup(&self) -> Option<&str> {
        self.popup.as_deref()
    }

    /// Returns the popup, or else the current workspace's floating terminal if that is shown.
    pub fn shown_float<'a>(&'a self, layout: &'a SharedLayout) -> Option<&'a str> {
        let float = self.workspace(layout).float.as_deref();
        self.popup().or(float.filter(|float| self.shown_floats.contains(*float)))
    }

    /// Returns the terminal that gets the person's keys.
    pub fn focus<'a>(&'a self, layout: &'a SharedLayout) -> Option<&'a str> {
        self.shown_float(layout).or_else(|| Some(self.tab(layout)?.focus))
    }

    /// Returns every terminal that the window shows.
    pub fn in_sight<'a>(&'a self, layout: &'a SharedLayout) -> Vec<&'a str> {
        let panes = self.tab(layout).into_iter().flat_map(ViewedTab::shown);
        panes.map(|(target, _)| target).chain(self.shown_float(layout)).collect()
    }

    /// Returns the pane of the current tab that had the focus before the present one.
    pub fn last_pane(&self, layout: &SharedLayout) -> Option<&str> {
        let tab = self.tab(layout)?;
        self.latest(|target| target != tab.focus && tab.root.holds(target))
    }

    /// Returns the focus of the tab that this workspace showed before the present one.
    pub fn last_tab(&self, layout: &SharedLayout) -> Option<&str> {
        let (workspace, tab) = (self.workspace(layout), self.tab(layout)?);
        self.latest(|target| !tab.root.holds(target) && workspace.holds(target))
    }

    /// Returns the focus of the workspace that was shown before the present one.
    pub fn last_workspace(&self, layout: &SharedLayout) -> Option<&str> {
        self.latest(|target| !self.workspace(layout).holds(target))
    }

    fn latest(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&str> {
        self.recent.iter().map(String::as_str).find(|target| is_wanted(target))
    }

    /// Keeps this view where it was, now that someone else has changed `old` to `new`. Only its own
    /// window keeps an empty workspace, so that may have to be added to `new`.
    pub fn follow(&mut self, old: &SharedLayout, new: &mut SharedLayout) {
        let own = self.workspace(old);
        let is_renamed = |other: &&Workspace| {
            old.workspace_index(&other.name).is_none() && own.targets().any(|t| other.holds(t))
        };
        if new.workspace_index(&own.name).is_none()
            && let Some(renamed) = new.workspaces.iter().find(is_renamed)
        {
            self.workspace.clone_from(&renamed.name);
        }
        let index = new.add_workspace(&self.workspace);
        if let Some(tab) = self.tab(old).filter(|tab| !new.holds(tab.focus)) {
            let in_its_place = new.workspaces[index].tabs.get(self.tab_index(own));
            let newcomer = in_its_place.map(|tab| tab.root.first_pane()).filter(|t| !old.holds(t));
            let sibling = self.latest(|target| tab.root.holds(target) && new.holds(target));
            if let Some(heir) = sibling.or(newcomer).map(str::to_owned) {
                self.put_before(&heir, tab.focus);
            }
        }
        self.popup.take_if(|popup| new.holds(popup));
        self.fit_to(new);
    }

    pub(super) fn workspace_index(&self, layout: &SharedLayout) -> usize {
        layout.workspace_index(&self.workspace).unwrap_or(0)
    }

    /// Makes it list each terminal in the tabs of `layout` once, and refer to nothing else. Two such
    /// views are equal if they show the same, and have the same ways back.
    pub(super) fn fit_to(&mut self, layout: &SharedLayout) {
        let tabs = layout.workspaces.iter().flat_map(|workspace| &workspace.tabs);
        let all: Vec<_> = tabs.flat_map(|tab| tab.root.targets()).collect();
        let mut unlisted: HashSet<_> = all.iter().copied().collect();
        self.recent.retain(|target| unlisted.remove(target.as_str()));
        self.recent.extend(all.into_iter().filter(|own| unlisted.contains(own)).map(str::to_owned));
        let mut zoomed = std::mem::take(&mut self.zoomed);
        zoomed.retain(|target| self.tab_of(layout, target).is_some_and(|tab| tab.focus == target));
        self.zoomed = zoomed;
        let floats = || layout.workspaces.iter().filter_map(|workspace| workspace.float.as_ref());
        self.shown_floats.retain(|shown| floats().any(|float| float == shown));
    }

    /// Makes `target` the terminal that had the focus last.
    pub(super) fn put_first(&mut self, target: &str) {
        self.recent.retain(|other| other != target);
        self.recent.insert(0, target.to_owned());
    }

    /// Gives `target` the focus that `holder` has in a tab, without going to that tab.
    pub(super) fn put_before(&mut self, target: &str, holder: &str) {
        if target != holder {
            self.recent.retain(|other| other != target);
            let index = self.recent.iter().position(|other| other == holder);
            self.recent.insert(index.unwrap_or(self.recent.len()), target.to_owned());
        }
    }

    /// Before a pane is closed, gives its place in this view to the latest other pane of its tab.
    pub(super) fn pass_focus_on(&mut self, tab: &Tab, target: &str) {
        let heir = self.latest(|other| other != target && tab.root.holds(other)).map(str::to_owned);
        if let Some(heir) = heir.filter(|_| self.viewed(tab).focus == target) {
            self.put_before(&heir, target);
        }
    }

    pub(super) fn hide_float(&mut self, workspace: &Workspace) {
        if let Some(float) = &workspace.float {
            self.shown_floats.remove(float);
        }
    }
}
