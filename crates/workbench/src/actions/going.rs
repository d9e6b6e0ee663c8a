//! The commands that take the focus to another pane, tab or workspace.

use ttypool_protocol::layout::{Change, Tab};

use crate::commands::{Action, Way};
use crate::draw::describe;
use crate::overlays::{choose, inbox};
use crate::pool::{Pool, is_running};
use crate::state::Workbench;

impl Workbench {
    /// Goes to the terminal that the toast is about, or else to the next one that needs the person.
    pub(super) fn attend(&mut self) {
        let needing_attention = self.pool.needing_attention();
        let next = needing_attention
            .iter()
            .position(|tile| Some(&*tile.item.target) == self.view.focus(&self.layout))
            .map_or(0, |at| at + 1);
        let requested = self.attention.toast.take().and_then(|toast| toast.target);
        match requested
            .or_else(|| Some(needing_attention.iter().cycle().nth(next)?.item.target.clone()))
        {
            Some(target) => self.attend_to(&target),
            None if self.pool.given_up.is_empty() => self.show_notice("nothing needs you"),
            None => self.open(inbox::Inbox::default()),
        }
    }

    pub(super) fn jump(&mut self, way: Way) {
        let (pool, layout) = (&self.pool, &self.layout);
        let is_there =
            |target: &str| layout.holds(target) || pool.tiles.get(target).is_some_and(is_running);
        match self.jumps.go(way, is_there) {
            Some((target, true)) => self.arrange(Change::Show { target }),
            Some((target, false)) => self.go_to(&target),
            None if way == Way::Backward => self.show_notice("there is nowhere to go back to"),
            None => self.show_notice("there is nowhere to go forward to"),
        }
    }

    pub(super) fn list_jumps(&mut self) {
        let tiles: Vec<_> =
            self.jumps.others().filter_map(|own| self.pool.tiles.get(own)).collect();
        let rows = (tiles.iter())
            .map(|tile| (describe::full_name(tile), describe::doing(tile).unwrap_or_default()))
            .collect();
        let targets: Vec<_> = tiles.iter().map(|tile| tile.item.target.clone()).collect();
        choose::open(
            self,
            "Where you have been",
            rows,
            "you have been nowhere else",
            move |workbench, index| {
                workbench.go_to(&targets[index]);
            },
        );
    }

    pub(super) fn list_tabs(&mut self) {
        let tabs = self.view.workspace(&self.layout).tabs.iter().map(|tab| self.view.viewed(tab));
        let (rows, targets): (_, Vec<_>) = (self.settings.first_tab_number()..)
            .zip(tabs)
            .map(|(number, tab)| {
                let label = format!("{number} {}", describe::tab(tab, &self.pool));
                ((label, self.pool.name(tab.focus).to_owned()), tab.focus.to_owned())
            })
            .unzip();
        choose::open(self, "Tabs", rows, "no tab is open", move |workbench, index| {
            workbench.go_to(&targets[index]);
        });
    }

    pub(super) fn go_to_tab(&mut self, index: usize) {
        if let Some(tab) = self.view.workspace(&self.layout).tabs.get(index) {
            self.arrange(Change::Show { target: self.view.viewed(tab).focus.to_owned() });
        }
    }

    /// Goes to the nearest tab that `is_wanted`, going round at the end.
    pub(super) fn go_to_near_tab(&mut self, way: Way, is_wanted: impl Fn(&Pool, &Tab) -> bool) {
        let workspace = self.view.workspace(&self.layout);
        let mut others = way.around(self.view.tab_index(workspace), workspace.tabs.len());
        match others.find(|index| is_wanted(&self.pool, &workspace.tabs[*index])) {
            Some(index) => self.go_to_tab(index),
            None => self.show_notice("there is no such other tab"),
        }
    }

    pub(super) fn go_to_near_workspace(&mut self, way: Way) {
        let all = self.layout.workspaces();
        let current = &self.view.workspace(&self.layout).name;
        let at = all.iter().position(|workspace| workspace.name == *current).unwrap_or(0);
        match way.around(at, all.len()).next() {
            Some(index) => self.arrange(Change::Workspace { name: all[index].name.clone() }),
            None => self.show_notice("there is no other workspace"),
        }
    }

    pub(super) fn go_to_last(&mut self, action: Action) {
        let (last, what) = match action {
            Action::LastPane => (self.view.last_pane(&self.layout), "pane"),
            Action::LastTab => (self.view.last_tab(&self.layout), "tab"),
            _ => (self.view.last_workspace(&self.layout), "workspace"),
        };
        match last.map(str::to_owned) {
            Some(target) => self.arrange(Change::Show { target }),
            None => self.show_notice(&format!("there is no other {what}")),
        }
    }
}
