//! The changes that can be made to a layout.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::editor::Editor;
use super::shape::Shape;
use super::shared::SharedLayout;
use super::tree::{Axis, Side};
use super::view::View;
use crate::Result;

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
        /// The terminal to float, or `None` to hide the popup or else the one that floats.
        target: Option<String>,
    },
    /// Floats a terminal in this view alone, until the focus goes elsewhere.
    Popup {
        /// The terminal to float. It leaves any pane that it had.
        target: String,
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
    /// Gives a tab's panes a standard shape.
    Shape {
        /// Any terminal of the tab.
        target: String,
        /// The shape that is wanted.
        shape: Shape,
    },
    /// Has some terminals trade panes. The panes may be in different tabs.
    Order {
        /// The terminals, in the order in which their panes are to have them.
        targets: Vec<String>,
    },
    /// Moves a tab within its workspace, or to another. The view stays in its workspace.
    MoveTab {
        /// Any terminal of the tab.
        target: String,
        /// The workspace, which is made if need be. The default is the tab's own.
        workspace: Option<String>,
        /// The tab's new position, from 0. The default is the end.
        position: Option<usize>,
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
        let mut changed = layout.clone();
        let mut editor = Editor::new(&mut changed, view);
        editor.apply(self)?;
        *view = editor.finish();
        *layout = changed;
        Ok(())
    }

    /// Returns the change by which two terminals trade panes.
    pub fn swap(layout: &SharedLayout, one: &str, other: &str) -> Self {
        let mut targets = vec![one.to_owned(), other.to_owned()];
        targets.sort_by_key(|target| Reverse(layout.targets().position(|own| own == target)));
        Self::Order { targets }
    }

    /// Returns every terminal that this change names, so that names can be resolved to targets.
    pub fn targets_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Split { target, beside, .. } => beside.iter_mut().chain([target]).collect(),
            Self::Float { target } => target.iter_mut().collect(),
            Self::Order { targets } => targets.iter_mut().collect(),
            Self::Show { target }
            | Self::Popup { target }
            | Self::Shape { target, .. }
            | Self::MoveTab { target, .. }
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
            10 => Change::Popup { target },
            11 => Change::Order { targets: vec![target, name] },
            12 => Change::Shape { target, shape: Shape::ALL[usize::from(other)].0 },
            13 => Change::MoveTab {
                target,
                workspace: (other > 2).then_some(name),
                position: Some(other.into()),
            },
            _ => Change::Split {
                target,
                beside: (other > 2).then_some(name),
                side,
                share,
                takes_focus: kind > 16,
            },
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn panes_are_unique_and_fill_their_tab_and_a_refusal_changes_nothing(
            steps in prop::collection::vec((0..20u8, 0..7u8, 0..7u8, 0..4usize, -0.5..1.5), 0..60),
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
                (0..2usize, (0..20u8, 0..7u8, 0..7u8, 0..4usize, -0.5..1.5)),
                0..60,
            ),
        ) {
            let mut layout = SharedLayout::default();
            let mut views = [View::default(), View::default()];
            for (window, step) in steps {
                let change = change(step);
                let before = layout.clone();
                let others_focus = views[1 - window].focus(&layout).map(str::to_owned);
                let _ = change.apply(&mut layout, &mut views[window]);
                views[1 - window].follow(&before, &mut layout);
                if matches!(change, Change::Workspace { .. } | Change::Zoom { .. } | Change::NameWorkspace { .. }) {
                    prop_assert_eq!(views[1 - window].focus(&layout), others_focus.as_deref());
                }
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

    fn split(target: &str) -> Change {
        let target = target.to_owned();
        Change::Split { target, beside: None, side: Side::Right, share: 0.5, takes_focus: true }
    }

    /// The workspace `main` with the tabs `a` and `b c d`, and `shop` with `e`. The focus is on `d`.
    fn two_workspaces() -> Layout {
        let new_tab = |target: &str| Change::NewTab { target: target.to_owned() };
        let go = |name: &str| Change::Workspace { name: name.to_owned() };
        let mut layout = Layout::default();
        let changes = [go("shop"), new_tab("e"), go("main"), new_tab("a"), new_tab("b")];
        for change in changes.into_iter().chain([split("c"), split("d")]) {
            layout.apply(&change).unwrap();
        }
        layout
    }

    #[test]
    fn the_ways_back_lead_to_what_had_the_focus_last() {
        let mut layout = two_workspaces();
        layout.apply(&Change::Show { target: "b".to_owned() }).unwrap();
        let Layout { shared, view, .. } = &layout;
        let ways = [view.last_pane(shared), view.last_tab(shared), view.last_workspace(shared)];
        assert_eq!(ways, [Some("d"), Some("a"), Some("e")]);
    }

    #[test]
    fn a_view_whose_pane_another_closes_stays_in_its_tab_and_then_goes_to_the_last() {
        let mut other = two_workspaces();
        for target in ["a", "d"] {
            other.apply(&Change::Show { target: target.to_owned() }).unwrap();
        }
        let mut view = other.view.clone();
        for (closed, focus) in [("d", Some("c")), ("c", Some("b")), ("b", Some("a")), ("a", None)] {
            let before = other.shared.clone();
            other.apply(&Change::Close { target: closed.to_owned() }).unwrap();
            view.follow(&before, &mut other.shared);
            assert_eq!([view.focus(&other.shared), other.focus()], [focus; 2]);
        }
    }

    #[test]
    fn a_swap_that_is_made_twice_takes_effect_once() {
        let mut layout = two_workspaces();
        let swap = Change::swap(&layout.shared, "a", "c");
        for _ in 0..2 {
            layout.apply(&swap).unwrap();
            assert_eq!(layout.targets().collect::<String>(), "ecbad");
        }
    }
}
