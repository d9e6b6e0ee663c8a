//! Changes to a layout. Each says what is to be, so that one made twice is made once.

use serde::{Deserialize, Serialize};

use super::{Axis, Layout, Node, Place, Side, Tab, Workspace};
use crate::{Code, Error, Result};

const MAX_PANES_IN_TAB: usize = 32;
const MAX_NAME_CHARS: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    /// Goes to its pane or, if it has none, puts it in the focused one.
    Show {
        target: String,
    },
    /// With no `beside`, the focused pane is split. One that has no pane gets a tab in the background.
    Split {
        target: String,
        beside: Option<String>,
        side: Side,
        share: f64,
        takes_focus: bool,
    },
    NewTab {
        target: String,
    },
    /// `None` hides the floating terminal.
    Float {
        target: Option<String>,
    },
    /// The terminal goes on running.
    Close {
        target: String,
    },
    Zoom {
        target: String,
        is_on: bool,
    },
    /// To this share of the tab.
    Size {
        target: String,
        axis: Axis,
        share: f64,
    },
    MoveEdge {
        target: String,
        side: Side,
        to: f64,
    },
    /// Evens out its tab or, with `among`, just the part that those panes fill.
    Even {
        target: String,
        among: Option<Vec<String>>,
    },
    NameTab {
        target: String,
        name: String,
    },
    /// Goes to it, and makes it if need be. One that is left empty is dropped.
    Workspace {
        name: String,
    },
    NameWorkspace {
        name: String,
    },
}

impl Change {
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

fn checked_name(name: &str, may_be_empty: bool) -> Result<&str> {
    let name = name.trim();
    if name.chars().count() > MAX_NAME_CHARS || (name.is_empty() && !may_be_empty) {
        return Err(Error::usage(format!("a name needs 1 to {MAX_NAME_CHARS} characters"))
            .hint("choose another"));
    }
    Ok(name)
}

impl Layout {
    /// A change that is refused changes nothing.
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
                self.close(target);
                self.workspace_mut().tabs.push(Tab::of(target));
                self.show(target);
            }
            Change::Float { target: None } => self.workspace_mut().shows_float = false,
            Change::Float { target: Some(target) } => {
                self.close(target);
                let workspace = self.workspace_mut();
                (workspace.float, workspace.shows_float) = (Some(target.clone()), true);
            }
            Change::Close { target } => self.close(target),
            Change::Zoom { target, is_on } => {
                let tab = self.tab_mut(target)?;
                (tab.focus, tab.is_zoomed) = (target.clone(), *is_on);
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
            Change::Even { target, among } => match (&mut self.tab_mut(target)?.root, among) {
                (root, Some(fellows)) => root.part_mut(target, fellows).even_out(),
                (root, None) => root.even_out(),
            },
            Change::NameTab { target, name } => {
                checked_name(name, true)?.clone_into(&mut self.tab_mut(target)?.name);
            }
            Change::Workspace { name } => {
                let name = checked_name(name, false)?;
                self.active = self.index_of(name).unwrap_or_else(|| {
                    self.workspaces.push(Workspace::named(name));
                    self.workspaces.len() - 1
                });
            }
            Change::NameWorkspace { name } => {
                let name = checked_name(name, false)?;
                if self.index_of(name).is_some_and(|index| index != self.active) {
                    let message = format!("there is a workspace {name:?} already");
                    return Err(Error::new(Code::Conflict, message).hint("choose another name"));
                }
                name.clone_into(&mut self.workspace_mut().name);
            }
        }
        let active = self.workspace().name.clone();
        self.workspaces.retain(|w| w.name == active || !w.tabs.is_empty() || w.float.is_some());
        self.active = self.index_of(&active).unwrap_or(0);
        Ok(())
    }

    fn index_of(&self, workspace: &str) -> Option<usize> {
        self.workspaces.iter().position(|own| own.name == workspace)
    }

    fn workspace_mut(&mut self) -> &mut Workspace {
        &mut self.workspaces[self.active]
    }

    fn tab_mut(&mut self, target: &str) -> Result<&mut Tab> {
        let mut tabs = self.workspaces.iter_mut().flat_map(|workspace| &mut workspace.tabs);
        tabs.find(|tab| tab.root.holds(target)).ok_or_else(|| {
            Error::new(Code::NotFound, format!("{target} is in no tab"))
                .hint("`ttypool pane list` shows the panes")
        })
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

    fn show(&mut self, target: &str) {
        for (index, workspace) in self.workspaces.iter_mut().enumerate() {
            let tab = workspace.tabs.iter().position(|tab| tab.root.holds(target));
            if tab.is_some() || workspace.float.as_deref() == Some(target) {
                (self.active, workspace.shows_float) = (index, tab.is_none());
                let Some(tab) = tab else { return };
                workspace.active = tab;
                let tab = &mut workspace.tabs[tab];
                tab.is_zoomed &= tab.focus == target;
                return target.clone_into(&mut tab.focus);
            }
        }
        let workspace = self.workspace_mut();
        match workspace.tabs.get_mut(workspace.active) {
            Some(tab) => {
                let focus = std::mem::replace(&mut tab.focus, target.to_owned());
                tab.root
                    .pane_mut(&focus)
                    .into_iter()
                    .for_each(|pane| *pane = Node::Pane(target.to_owned()));
            }
            None => workspace.tabs.push(Tab::of(target)),
        }
        workspace.shows_float = false;
    }

    fn split(&mut self, target: &str, beside: Option<&str>, side: Side, share: f64) -> Result<()> {
        let Some(beside) = beside.or(self.tab().map(|tab| &*tab.focus)).map(str::to_owned) else {
            self.close(target);
            self.workspace_mut().tabs.push(Tab::of(target));
            return Ok(());
        };
        if beside == target {
            return Ok(());
        }
        let is_full =
            |tab: &Tab| !tab.root.holds(target) && tab.root.places().len() >= MAX_PANES_IN_TAB;
        if self.tab_of(&beside).is_some_and(is_full) {
            return Err(Error::new(
                Code::Conflict,
                format!("a tab may have {MAX_PANES_IN_TAB} panes"),
            )
            .hint("use another tab"));
        }
        self.close(target);
        if self.tab_of(&beside).is_none() {
            self.close(&beside);
            self.workspace_mut().tabs.push(Tab::of(&beside));
        }
        let tab = self.tab_mut(&beside)?;
        tab.is_zoomed = false;
        tab.root.pane_mut(&beside).into_iter().for_each(|pane| pane.split(target, side, share));
        Ok(())
    }

    fn close(&mut self, target: &str) {
        for workspace in &mut self.workspaces {
            workspace.float.take_if(|float| float == target);
            workspace.shows_float &= workspace.float.is_some();
            let Some(index) = workspace.tabs.iter().position(|tab| tab.root.holds(target)) else {
                continue;
            };
            let tab = &mut workspace.tabs[index];
            match tab.root.remove(target) {
                Some(heir) if tab.focus == target => (tab.focus, tab.is_zoomed) = (heir, false),
                Some(_) => {}
                None => {
                    workspace.tabs.remove(index);
                    workspace.active -=
                        usize::from(index <= workspace.active && workspace.active > 0);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn change((kind, one, other, side, share): (u8, u8, u8, usize, f64)) -> Change {
        let (target, name) = (format!("t{one}"), format!("t{other}"));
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
                prop_assert_eq!(layout.tab().is_none(), layout.workspace().tabs.is_empty());
                for tab in layout.workspaces.iter().flat_map(|workspace| &workspace.tabs) {
                    let area: f64 = tab.root.places().iter().map(|(_, p)| p.width * p.height).sum();
                    prop_assert!(tab.root.holds(&tab.focus) && (area - 1.0).abs() < 1e-9);
                }
            }
        }
    }
}
