//! The commands that move, resize and close panes.

use ttypool_protocol::layout::{Axis, Change, Shape, Side};
use ttypool_protocol::ops::{Kill, Selection};

use crate::commands::{Action, Way};
use crate::overlays::confirm;
use crate::pool::is_running;
use crate::settings::Place;
use crate::state::Workbench;

pub fn closing(targets: &[String]) -> Vec<Change> {
    targets.iter().map(|target| Change::Close { target: target.clone() }).collect()
}

impl Workbench {
    /// Returns the change that a command makes within the tab of `target`, if it makes one.
    pub(super) fn change_in_tab(&self, action: Action, target: &str) -> Option<Change> {
        let tab = self.view.tab(&self.layout)?;
        let mut panes = tab.root.targets();
        let show = |target: &str| Change::Show { target: target.to_owned() };
        let Some(at) = panes.iter().position(|own| *own == target) else {
            // From a floating terminal, the next pane is the tab's first.
            return (action == Action::NextPane).then(|| show(panes[0]));
        };
        let near = |way: Way| way.around(at, panes.len()).next().map(|index| panes[index]);
        let own = target.to_owned();
        Some(match action {
            Action::Go(side) => show(tab.root.neighbour(target, side)?),
            Action::NextPane => show(near(Way::Forward)?),
            Action::Zoom => Change::Zoom { target: own, is_on: !tab.is_zoomed },
            Action::Even => Change::Even { target: own, among: None },
            Action::Shape(shape) => Change::Shape { target: own, shape },
            Action::NextShape => Change::Shape { target: own, shape: Shape::after(tab.root)? },
            Action::Resize(toward) => self.resize_change(own, toward)?,
            Action::Swap(way) => Change::swap(&self.layout, target, near(way)?),
            Action::Rotate(way) => {
                if way == Way::Backward {
                    panes.rotate_left(1)
                } else {
                    panes.rotate_right(1)
                }
                Change::Order { targets: panes.into_iter().map(str::to_owned).collect() }
            }
            _ => return None,
        })
    }

    /// Returns the change that moves a pane's right or lower edge one step. If that is the tab's
    /// own edge, the opposite one moves.
    fn resize_change(&self, target: String, toward: Side) -> Option<Change> {
        let root = &self.layout.tab_of(&target)?.root;
        let area = self.canvas.tab_area;
        let (far, step) = match toward.axis() {
            Axis::Width => (Side::Right, 4.0 / f64::from(area.width.max(1))),
            Axis::Height => (Side::Down, 2.0 / f64::from(area.height.max(1))),
        };
        let side = [far, far.opposite()]
            .into_iter()
            .find(|side| root.neighbour(&target, *side).is_some())?;
        let to = root.place_of(&target)?.edge(side) + if toward.is_start() { -step } else { step };
        Some(Change::MoveEdge { target, side, to })
    }

    pub(super) fn toggle_mark(&mut self, target: String) {
        if self.marked.take_if(|marked| *marked == target).is_none() {
            self.marked = Some(target);
        }
    }

    /// Joins the marked pane to that of `target`, or swaps the two.
    pub(super) fn bring_marked(&mut self, action: Action, target: String) {
        let is_usable = |marked: &mut String| *marked != target && self.layout.holds(marked);
        let Some(marked) = self.marked.take_if(is_usable) else {
            return self.show_notice("mark another pane first");
        };
        if action == Action::Join {
            return self.place(Place::Split(Side::Right), marked);
        }
        self.arrange_all([
            Change::swap(&self.layout, &target, &marked),
            Change::Show { target: marked },
        ]);
    }

    fn panes_of_tab(&self) -> Vec<String> {
        let targets = self.view.tab(&self.layout).map(|tab| tab.root.targets()).unwrap_or_default();
        targets.into_iter().map(str::to_owned).collect()
    }

    pub(super) fn toggle_typing_together(&mut self, focus: &str) {
        let was_on = self.typing.together.contains(focus);
        self.typing.together = self.panes_of_tab().into_iter().filter(|_| !was_on).collect();
    }

    pub(super) fn end_tab(&mut self, action: Action) {
        let targets = self.panes_of_tab();
        match action {
            Action::KillTab => self.kill_panes(&targets),
            _ => self.arrange_all(closing(&targets)),
        }
    }

    /// Asks, and then kills these terminals' programs and closes their panes.
    pub(super) fn kill_panes(&mut self, targets: &[String]) {
        let tiles = targets.iter().filter_map(|target| self.pool.tiles.get(target));
        // Another terminal may take a name while the person is asked to confirm.
        let (names, lasting): (Vec<_>, Vec<_>) = (tiles.filter(|tile| is_running(tile)))
            .map(|tile| (tile.item.name.as_str(), tile.lasting_target()))
            .unzip();
        let changes = closing(targets);
        let question = match names[..] {
            [] => return self.arrange_all(changes),
            [name] => format!("Kill {name}? Its history is kept."),
            _ => format!("Kill {}? Their history is kept.", names.join(", ")),
        };
        confirm::ask(self, question, |workbench| {
            let selection = Selection { targets: lasting, ..Selection::default() };
            workbench.request(Kill { selection, grace_ms: None });
            workbench.arrange_all(changes);
        });
    }
}
