//! Making one change to a layout, and to the view through which it is made.

use std::collections::HashSet;

use super::change::Change;
use super::shared::{SharedLayout, Tab, Workspace};
use super::tree::{Axis, Node, Place, Side};
use super::view::View;
use crate::{Code, Error, Result};

/// The most panes that one tab may have.
pub const MAX_PANES_IN_TAB: usize = 32;
/// The most characters in the name of a tab or a workspace.
pub const MAX_NAME_CHARS: usize = 64;

fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim();
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Err(Error::usage(format!("a name needs 1 to {MAX_NAME_CHARS} characters"))
            .hint("choose another"));
    }
    Ok(name)
}

/// A layout and a view while one change is made to them.
pub(super) struct Editor<'a> {
    layout: &'a mut SharedLayout,
    view: View,
}

impl<'a> Editor<'a> {
    pub fn new(layout: &'a mut SharedLayout, view: &View) -> Self {
        let mut view = view.clone();
        layout.add_workspace(&view.workspace);
        view.fit_to(layout);
        Self { layout, view }
    }

    pub fn apply(&mut self, change: &Change) -> Result<()> {
        match change {
            Change::Show { target } => self.show(target),
            Change::Split { target, beside, side, share, takes_focus } => {
                self.split(target, beside.as_deref(), *side, *share)?;
                if *takes_focus {
                    self.show(target);
                }
            }
            Change::NewTab { target } => {
                self.move_to_new_tab(target);
                self.show(target);
            }
            Change::Float { target: None } => {
                if self.view.popup.take().is_none() {
                    self.view.hide_float(self.view.workspace(self.layout));
                }
            }
            Change::Popup { target } => {
                self.close(target);
                self.view.popup = Some(target.clone());
            }
            Change::Float { target: Some(target) } => {
                self.close(target);
                self.view.popup = None;
                self.workspace_mut().float = Some(target.clone());
                self.view.shown_floats.insert(target.clone());
            }
            Change::Close { target } => self.close(target),
            Change::Zoom { target, is_on } => {
                let tab = self.view.tab_of(self.layout, target).ok_or_else(|| in_no_tab(target))?;
                self.view.put_before(target, tab.focus);
                self.view.zoomed.retain(|zoomed| zoomed != target);
                self.view.zoomed.extend(is_on.then(|| target.clone()));
            }
            Change::Size { target, axis, share } => {
                let decide = |(_, room), is_first| {
                    Some(if is_first { share / room } else { 1.0 - share / room })
                };
                self.adjust(target, *axis, decide)?;
            }
            Change::MoveEdge { target, side, to } => {
                let decide = |(start, room), is_first| {
                    (is_first != side.is_start()).then(|| (to - start) / room)
                };
                self.adjust(target, side.axis(), decide)?;
            }
            Change::Even { target, among } => {
                let root = &mut self.tab_mut(target)?.root;
                match among {
                    Some(among) => root.part_mut(target, among).even_out(),
                    None => root.even_out(),
                }
            }
            Change::Shape { target, shape } => {
                let tab = self.tab_mut(target)?;
                tab.root = shape.of(&tab.root);
                self.end_zoom(target);
            }
            Change::Order { targets } => self.order(targets)?,
            Change::MoveTab { target, workspace, position } => {
                self.move_tab(target, workspace.as_deref(), *position)?;
            }
            Change::NameTab { target, name } => {
                let name = if name.trim().is_empty() { "" } else { checked_name(name)? };
                name.clone_into(&mut self.tab_mut(target)?.name);
            }
            Change::Workspace { name } => {
                let name = checked_name(name)?;
                self.layout.add_workspace(name);
                self.view.popup = None;
                name.clone_into(&mut self.view.workspace);
            }
            Change::NameWorkspace { name } => {
                let name = checked_name(name)?;
                if name != self.view.workspace && self.layout.workspace_index(name).is_some() {
                    let message = format!("there is a workspace {name:?} already");
                    return Err(Error::new(Code::Conflict, message).hint("choose another name"));
                }
                name.clone_into(&mut self.workspace_mut().name);
                name.clone_into(&mut self.view.workspace);
            }
        }
        Ok(())
    }

    /// Drops the empty workspaces other than the current one, and returns the changed view.
    pub fn finish(mut self) -> View {
        let current = &self.view.workspace;
        self.layout.workspaces.retain(|each| each.name == *current || !each.is_empty());
        if let Some(tab) = self.view.tab(self.layout) {
            self.view.put_first(tab.focus);
        }
        self.view.fit_to(self.layout);
        self.view
    }

    fn end_zoom(&mut self, target: &str) {
        if let Some(tab) = self.layout.tab_of(target) {
            self.view.zoomed.retain(|zoomed| !tab.root.holds(zoomed));
        }
    }

    fn order(&mut self, targets: &[String]) -> Result<()> {
        if let Some(target) = targets.iter().find(|target| self.layout.tab_of(target).is_none()) {
            return Err(in_no_tab(target));
        }
        if targets.iter().collect::<HashSet<_>>().len() < targets.len() {
            return Err(Error::usage("a pane cannot trade places with itself").hint("name another"));
        }
        let tabs = self.layout.workspaces.iter_mut().flat_map(|workspace| &mut workspace.tabs);
        let panes = tabs.flat_map(|tab| tab.root.targets_mut());
        for (pane, target) in panes.filter(|pane| targets.contains(pane)).zip(targets) {
            pane.clone_from(target);
        }
        targets.iter().for_each(|target| self.end_zoom(target));
        Ok(())
    }

    fn move_tab(&mut self, target: &str, to: Option<&str>, position: Option<usize>) -> Result<()> {
        let to = to.map(checked_name).transpose()?;
        let mut workspaces = self.layout.workspaces.iter().enumerate();
        let place = workspaces.find_map(|(from, own)| Some((from, own.tab_index(target)?)));
        let (from, index) = place.ok_or_else(|| in_no_tab(target))?;
        let tab = self.layout.workspaces[from].tabs.remove(index);
        let to = to.map_or(from, |name| self.layout.add_workspace(name));
        let tabs = &mut self.layout.workspaces[to].tabs;
        tabs.insert(position.unwrap_or(usize::MAX).min(tabs.len()), tab);
        Ok(())
    }

    fn workspace_mut(&mut self) -> &mut Workspace {
        let index = self.view.workspace_index(self.layout);
        &mut self.layout.workspaces[index]
    }

    fn tab_mut(&mut self, target: &str) -> Result<&mut Tab> {
        let mut tabs = self.layout.workspaces.iter_mut().flat_map(|workspace| &mut workspace.tabs);
        tabs.find(|tab| tab.root.holds(target)).ok_or_else(|| in_no_tab(target))
    }

    fn adjust(
        &mut self,
        target: &str,
        axis: Axis,
        decide: impl Fn((f64, f64), bool) -> Option<f64>,
    ) -> Result<()> {
        if self.tab_mut(target)?.root.adjust(Place::WHOLE, target, axis, &decide) {
            return Ok(());
        }
        Err(Error::new(Code::Conflict, format!("{target} has no pane on that side to make room"))
            .hint("split it first"))
    }

    /// Adds a tab at the end of the current workspace, without going there.
    fn move_to_new_tab(&mut self, target: &str) {
        self.close(target);
        let tab = Tab { name: String::new(), root: Node::Pane(target.to_owned()) };
        self.workspace_mut().tabs.push(tab);
    }

    fn show(&mut self, target: &str) {
        if self.view.popup() == Some(target) {
            return;
        }
        self.view.popup = None;
        for workspace in &self.layout.workspaces {
            if workspace.tab_index(target).is_some() {
                self.view.put_first(target);
                self.view.hide_float(workspace);
            } else if workspace.float.as_deref() == Some(target) {
                self.view.shown_floats.insert(target.to_owned());
            } else {
                continue;
            }
            self.view.workspace.clone_from(&workspace.name);
            return;
        }
        self.replace_focused_pane(target);
    }

    fn replace_focused_pane(&mut self, target: &str) {
        self.view.hide_float(self.view.workspace(self.layout));
        let Some(focus) = self.view.tab(self.layout).map(|tab| tab.focus.to_owned()) else {
            return self.move_to_new_tab(target);
        };
        if let Some(pane) = self.tab_mut(&focus).ok().and_then(|tab| tab.root.pane_mut(&focus)) {
            *pane = Node::Pane(target.to_owned());
        }
        self.view.put_first(target);
        if self.view.zoomed.remove(&focus) {
            self.view.zoomed.insert(target.to_owned());
        }
    }

    fn split(&mut self, target: &str, beside: Option<&str>, side: Side, share: f64) -> Result<()> {
        let focus = self.view.tab(self.layout).map(|tab| tab.focus);
        let Some(beside) = beside.or(focus).map(str::to_owned) else {
            self.move_to_new_tab(target);
            return Ok(());
        };
        if beside == target {
            return Ok(());
        }
        let is_full =
            |tab: &Tab| !tab.root.holds(target) && tab.root.places().len() >= MAX_PANES_IN_TAB;
        if self.layout.tab_of(&beside).is_some_and(is_full) {
            let message = format!("a tab may have at most {MAX_PANES_IN_TAB} panes");
            return Err(Error::new(Code::Conflict, message).hint("use another tab"));
        }
        self.close(target);
        if self.layout.tab_of(&beside).is_none() {
            self.move_to_new_tab(&beside);
            self.view.recent.push(beside.clone());
        }
        self.end_zoom(&beside);
        if let Some(pane) = self.tab_mut(&beside)?.root.pane_mut(&beside) {
            pane.split(target, side, share);
        }
        Ok(())
    }

    fn close(&mut self, target: &str) {
        self.view.shown_floats.remove(target);
        self.view.zoomed.remove(target);
        self.view.popup.take_if(|popup| popup == target);
        for workspace in &mut self.layout.workspaces {
            workspace.float.take_if(|float| float == target);
            let Some(index) = workspace.tab_index(target) else { continue };
            self.view.pass_focus_on(&workspace.tabs[index], target);
            if !workspace.tabs[index].root.remove(target) {
                workspace.tabs.remove(index);
            }
        }
        self.view.recent.retain(|other| other != target);
    }
}

fn in_no_tab(target: &str) -> Error {
    Error::new(Code::NotFound, format!("{target} is in no tab"))
        .hint("`ttypool pane list` shows the panes")
}
