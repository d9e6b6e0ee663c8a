//! The changes that can be made to a layout.

use serde::{Deserialize, Serialize};

use super::shared::{SharedLayout, Tab, Workspace};
use super::tree::{Axis, Node, Place, Side};
use super::view::{TabState, View};
use crate::{Code, Error, Result};

const MAX_PANES_IN_TAB: usize = 32;
const MAX_NAME_CHARS: usize = 64;

/// One change to a layout. It states the result that is wanted, so making it twice does no harm.
///
/// "Focused" and "current" refer to the view through which the change is made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    /// Goes to a terminal's pane. If it has none, it replaces the terminal in the focused pane.
    Show {
        /// The terminal to show.
        target: String,
    },
    /// Divides a pane, and puts a terminal in the new part.
    Split {
        /// The terminal for the new pane. It leaves any pane that it had.
        target: String,
        /// The terminal whose pane is divided, by default the focused one. If it has no pane, it
        /// first gets a tab in the background.
        beside: Option<String>,
        /// The side on which the new pane goes.
        side: Side,
        /// The new pane's share of the divided one, from 0 to 1.
        share: f64,
        /// Whether the new pane gets the focus.
        takes_focus: bool,
    },
    /// Moves a terminal to a new tab, and goes there.
    NewTab {
        /// The terminal to move.
        target: String,
    },
    /// Shows or hides the current workspace's floating terminal.
    Float {
        /// The terminal to float, or `None` to hide the one that floats.
        target: Option<String>,
    },
    /// Closes a pane. Its terminal keeps running.
    Close {
        /// The terminal whose pane is closed.
        target: String,
    },
    /// Lets a pane fill its tab, or shows the other panes again.
    Zoom {
        /// The terminal that gets the focus within its tab.
        target: String,
        /// Whether its pane fills the tab.
        is_on: bool,
    },
    /// Sets a pane's width or height.
    Size {
        /// The terminal whose pane is resized.
        target: String,
        /// Which of the two is set.
        axis: Axis,
        /// The pane's share of the tab, from 0 to 1.
        share: f64,
    },
    /// Moves the border between a pane and its neighbour.
    MoveEdge {
        /// The terminal whose pane is resized.
        target: String,
        /// The edge of that pane to move.
        side: Side,
        /// The edge's new place, from 0 at the tab's left or top to 1 at its right or bottom.
        to: f64,
    },
    /// Gives the panes of a tab equal room.
    Even {
        /// Any terminal of the tab.
        target: String,
        /// If this is given, only the part of the tab that these terminals fill is changed.
        among: Option<Vec<String>>,
    },
    /// Renames a tab.
    NameTab {
        /// Any terminal of the tab.
        target: String,
        /// The new name. With an empty one, the tab shows its focused terminal's name.
        name: String,
    },
    /// Goes to a workspace, and makes it if need be. An empty workspace is dropped when it is left.
    Workspace {
        /// The workspace's name.
        name: String,
    },
    /// Renames the current workspace.
    NameWorkspace {
        /// The new name, which no other workspace may have.
        name: String,
    },
}

impl Change {
    /// Makes this change to a shared layout, and to the view through which it is made. A refused
    /// change changes nothing.
    pub fn apply(&self, layout: &mut SharedLayout, view: &mut View) -> Result<()> {
        let mut editor = Editor { view: view.fitted_to(layout), layout };
        editor.apply(self)?;
        *view = editor.finish();
        Ok(())
    }

    /// Returns every terminal that this change names, so that names can be resolved to targets.
    pub fn targets_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Split { target, beside, .. } => beside.iter_mut().chain([target]).collect(),
            Self::Float { target } => target.iter_mut().collect(),
            Self::Show { target }
            | Self::NewTab { target }
            | Self::Close { target }
            | Self::Zoom { target, .. }
            | Self::Size { target, .. }
            | Self::MoveEdge { target, .. }
            | Self::Even { target, .. }
            | Self::NameTab { target, .. } => vec![target],
            Self::Workspace { .. } | Self::NameWorkspace { .. } => Vec::new(),
        }
    }
}

fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim();
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Err(Error::usage(format!("a name needs 1 to {MAX_NAME_CHARS} characters"))
            .hint("choose another"));
    }
    Ok(name)
}

/// A layout and a view while one change is made to them.
struct Editor<'a> {
    layout: &'a mut SharedLayout,
    /// This has one entry for each tab, and each method keeps it so.
    view: View,
}

impl Editor<'_> {
    fn apply(&mut self, change: &Change) -> Result<()> {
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
                self.view.hide_float(self.view.workspace(self.layout));
            }
            Change::Float { target: Some(target) } => {
                self.close(target);
                self.workspace_mut().float = Some(target.clone());
                self.view.shown_floats.insert(target.clone());
            }
            Change::Close { target } => self.close(target),
            Change::Zoom { target, is_on } => {
                let tab = self.view.tab_of(self.layout, target).ok_or_else(|| in_no_tab(target))?;
                self.view.move_focus(tab.focus, target).is_zoomed = *is_on;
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
            Change::NameTab { target, name } => {
                let name = if name.trim().is_empty() { "" } else { checked_name(name)? };
                name.clone_into(&mut self.tab_mut(target)?.name);
            }
            Change::Workspace { name } => {
                let name = checked_name(name)?;
                if self.layout.workspace_index(name).is_none() {
                    self.layout.workspaces.push(Workspace::named(name));
                }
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
    fn finish(self) -> View {
        let current = &self.view.workspace;
        self.layout.workspaces.retain(|each| each.name == *current || !each.is_empty());
        self.view.fitted_to(self.layout)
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
        self.view.tabs.insert(target.to_owned(), TabState::default());
    }

    fn show(&mut self, target: &str) {
        for workspace in &self.layout.workspaces {
            if let Some(index) = workspace.tab_index(target) {
                let old_focus = self.view.viewed(&workspace.tabs[index]).focus;
                self.view.move_focus(old_focus, target).is_zoomed &= old_focus == target;
                self.view.select_tab(workspace, index);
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
        self.view.move_focus(&focus, target);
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
        match self.view.tab_of(self.layout, &beside) {
            Some(tab) => self.view.tabs.entry(tab.focus.to_owned()).or_default().is_zoomed = false,
            None => self.move_to_new_tab(&beside),
        }
        if let Some(pane) = self.tab_mut(&beside)?.root.pane_mut(&beside) {
            pane.split(target, side, share);
        }
        Ok(())
    }

    fn close(&mut self, target: &str) {
        self.view.shown_floats.remove(target);
        for workspace in &mut self.layout.workspaces {
            workspace.float.take_if(|float| float == target);
            let Some(index) = workspace.tab_index(target) else { continue };
            let was_current = self.view.tab_index(workspace) == index;
            match workspace.tabs[index].root.remove(target) {
                Some(neighbour) if self.view.tabs.contains_key(target) => {
                    self.view.move_focus(target, &neighbour).is_zoomed = false;
                }
                Some(_) => {}
                None => {
                    workspace.tabs.remove(index);
                    self.view.tabs.remove(target);
                    if was_current {
                        self.view.select_tab(workspace, index.saturating_sub(1));
                    }
                }
            }
        }
    }
}

fn in_no_tab(target: &str) -> Error {
    Error::new(Code::NotFound, format!("{target} is in no tab"))
        .hint("`ttypool pane list` shows the panes")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::layout::Layout;

    fn change((kind, one, other, side, share): (u8, u8, u8, usize, f64)) -> Change {
        let target = format!("t{one}");
        let name = format!("t{other}");
        let side = [Side::Left, Side::Right, Side::Up, Side::Down][side];
        match kind {
            0 => Change::Show { target },
            1 => Change::NewTab { target },
            2 => Change::Float { target: (other > 2).then_some(target) },
            3 => Change::Close { target },
            4 => Change::Zoom { target, is_on: other > 2 },
            5 => Change::Size { target, axis: side.axis(), share },
            6 => Change::MoveEdge { target, side, to: share },
            7 => Change::Even { target, among: (other > 2).then(|| vec![name]) },
            8 => Change::Workspace { name },
            9 => Change::NameWorkspace { name },
            _ => Change::Split {
                target,
                beside: (other > 2).then_some(name),
                side,
                share,
                takes_focus: kind > 12,
            },
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn panes_are_unique_and_fill_their_tab_and_a_refusal_changes_nothing(
            steps in prop::collection::vec((0..16u8, 0..7u8, 0..7u8, 0..4usize, -0.5..1.5), 0..60),
        ) {
            let mut layout = Layout::default();
            for change in steps.into_iter().map(change) {
                let before = layout.clone();
                if layout.apply(&change).is_err() {
                    prop_assert_eq!(&layout, &before);
                } else if let Change::Show { target } | Change::NewTab { target } = &change {
                    prop_assert_eq!(layout.focus(), Some(target.as_str()));
                }
                let unique: std::collections::HashSet<_> = layout.targets().collect();
                prop_assert_eq!(unique.len(), layout.targets().count());
                for tab in layout.workspaces().iter().flat_map(|workspace| &workspace.tabs) {
                    let area: f64 = tab.root.places().iter().map(|(_, p)| p.width * p.height).sum();
                    prop_assert!((area - 1.0).abs() < 1e-9);
                }
                let json = serde_json::to_value(&layout).unwrap();
                prop_assert_eq!(&serde_json::from_value::<Layout>(json).unwrap(), &layout);
            }
        }

        #[test]
        fn a_view_stays_valid_whatever_another_view_changes(
            steps in prop::collection::vec(
                (0..2usize, (0..16u8, 0..7u8, 0..7u8, 0..4usize, -0.5..1.5)),
                0..60,
            ),
        ) {
            let mut layout = SharedLayout::default();
            let mut views = [View::default(), View::default()];
            for (window, step) in steps {
                let change = change(step);
                let _ = change.apply(&mut layout, &mut views[window]);
                if let Change::Show { target } | Change::NewTab { target } = &change {
                    prop_assert_eq!(views[window].focus(&layout), Some(target.as_str()));
                }
                for view in &views {
                    let has_tabs = !view.workspace(&layout).tabs.is_empty();
                    prop_assert_eq!(view.tab(&layout).is_some(), has_tabs);
                    prop_assert!(view.tab(&layout).is_none_or(|tab| tab.root.holds(tab.focus)));
                }
            }
        }
    }

    #[test]
    fn two_views_of_one_layout_have_their_own_tab_focus_and_zoom() {
        let new_tab = |target: &str| Change::NewTab { target: target.to_owned() };
        let mut layout = SharedLayout::default();
        let mut left = View::default();
        let split = Change::Split {
            target: "c".to_owned(),
            beside: None,
            side: Side::Right,
            share: 0.5,
            takes_focus: true,
        };
        for change in [new_tab("a"), new_tab("b"), split] {
            change.apply(&mut layout, &mut left).unwrap();
        }

        let mut right = left.clone();
        let before = layout.clone();
        let zoom = Change::Zoom { target: "b".to_owned(), is_on: true };
        zoom.apply(&mut layout, &mut right).unwrap();
        assert_eq!(layout, before);
        assert_eq!(right.in_sight(&layout), ["b"]);

        // The tab that `left` shows moves to the first position.
        for change in [Change::Close { target: "a".to_owned() }, new_tab("d")] {
            change.apply(&mut layout, &mut right).unwrap();
        }
        assert_eq!(right.in_sight(&layout), ["d"]);
        assert_eq!(left.in_sight(&layout), ["b", "c"]);
        assert_eq!(left.focus(&layout), Some("c"));
    }
}
