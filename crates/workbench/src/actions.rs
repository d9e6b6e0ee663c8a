//! Carries out the commands that follow the prefix.

use std::path::Path;

use ttypool_protocol::EndpointId;
use ttypool_protocol::layout::{Axis, Change, Side};
use ttypool_protocol::ops::{
    Create, Delegate, Kill, PlanRestore, Release, Remove, Restart, Restoring, Resume, Revival,
    Selection, Tile,
};
use ttypool_protocol::terminal::{Control, LOCAL};
use ttypool_screen::input;

use crate::commands::Action;
use crate::draw::describe;
use crate::overlays::board::Board;
use crate::overlays::copy::CopyMode;
use crate::overlays::{
    confirm, forms, help, inbox, palette, picker, queue, search, sidebar, workspaces,
};
use crate::pool::is_running;
use crate::state::Workbench;

impl Workbench {
    pub fn perform(&mut self, action: Action) {
        self.overlays.clear();
        self.needs_redraw = true;
        match action {
            Action::NextInInbox => self.attend(),
            Action::Inbox => self.open(inbox::Inbox::default()),
            Action::Board => Board::open(self),
            Action::Picker => self.open(picker::Picker::new(picker::Kind::Picker)),
            Action::Manager => self.open(picker::Picker::new(picker::Kind::Manager)),
            Action::Sidebar => self.open(sidebar::InSidebar::new(self)),
            Action::ToggleSidebar => self.sidebar.is_wanted = Some(!self.canvas.has_sidebar),
            Action::Palette => self.open(palette::Palette::default()),
            Action::Help => self.open(help::Help::default()),
            Action::Search => self.open(search::Search::default()),
            Action::Workspaces => self.open(workspaces::Workspaces::default()),
            Action::NameWorkspace => forms::name_workspace(self),
            Action::NameTab => forms::name_tab(self),
            Action::Create => forms::create(self),
            Action::Detach => self.is_leaving = true,
            Action::Restore => self.restore(),
            Action::DismissAll => self.mark_all_seen(),
            Action::NewTab | Action::Split(_) => self.start_shell(action),
            Action::Float => match self.view.workspace(&self.layout).float.clone() {
                Some(_) if self.view.shown_float(&self.layout).is_some() => {
                    self.arrange(Change::Float { target: None })
                }
                Some(target) => self.show(&target),
                None => self.start_shell(action),
            },
            Action::NextTab | Action::PreviousTab | Action::Nth(_) => self.go_to_tab(action),
            _ => match self.view.focus(&self.layout).map(str::to_owned) {
                Some(target) => self.perform_in_pane(action, target),
                None => self.show_notice("no pane is open"),
            },
        }
    }

    fn perform_in_pane(&mut self, action: Action, target: String) {
        let tab = self.view.tab_of(&self.layout, &target);
        let change = match action {
            Action::Zoom => tab.map(|tab| Change::Zoom { target, is_on: !tab.is_zoomed }),
            Action::Even => tab.map(|_| Change::Even { target, among: None }),
            Action::ClosePane => Some(Change::Close { target }),
            Action::BreakPane => Some(Change::NewTab { target }),
            Action::Go(side) => tab.and_then(|tab| tab.root.neighbour(&target, side)).map(show),
            Action::NextPane => self.view.tab(&self.layout).and_then(|tab| {
                let panes = tab.root.places();
                let next = panes.iter().position(|(own, _)| *own == target).map_or(0, |at| at + 1);
                Some(show(panes.iter().cycle().nth(next)?.0))
            }),
            Action::Resize(toward) => self.resize_change(target, toward),
            Action::Copy => return CopyMode::open(self, &target),
            Action::Paste => {
                let modes =
                    self.screens.get(&target).map(|screen| screen.modes()).unwrap_or_default();
                return self.type_into(&target, input::paste(self.clipboard.as_bytes(), &modes));
            }
            _ => return self.perform_on(action, &target),
        };
        change.into_iter().for_each(|change| self.arrange(change));
    }

    /// Carries out a command that applies to any terminal, whether or not it has a pane.
    pub fn perform_on(&mut self, action: Action, target: &str) {
        let Some(tile) = self.pool.tiles.get(target).cloned() else { return };
        let name = &tile.item.name;
        let target = target.to_owned();
        // Another terminal may take the name while the person is asked to confirm.
        let lasting = tile.lasting_target();
        let selection = Selection { targets: vec![lasting.clone()], ..Selection::default() };
        let is_held = tile.item.control == Control::User;
        match action {
            Action::Edit => forms::edit(self, &tile),
            Action::Prompt => forms::prompt(self, &tile),
            Action::Queue => self.open(queue::PromptQueue::of(&tile)),
            Action::Kill if is_running(&tile) => {
                let kill =
                    |workbench: &mut Self| workbench.request(Kill { selection, grace_ms: None });
                confirm::ask(self, format!("Kill {name}? Its history is kept."), kill);
            }
            Action::Kill => self.show_notice(&format!("{name} has ended already")),
            Action::Remove if is_running(&tile) => {
                self.show_error(&format!("{name} is still running; kill it first"))
            }
            Action::Remove => {
                let remove = |workbench: &mut Self| workbench.request(Remove { selection });
                confirm::ask(self, format!("Delete {name} and its history, for good?"), remove);
            }
            Action::Restart if is_running(&tile) => {
                let restart =
                    move |workbench: &mut Self| workbench.restart(lasting, Vec::new(), None);
                confirm::ask(
                    self,
                    format!("{name} is running. Kill it and start it again?"),
                    restart,
                );
            }
            Action::Restart => self.restart(target, Vec::new(), None),
            Action::Resume => self.request(Resume {
                target,
                timeout_ms: Some(0),
                origin: ttypool_client::origin(),
            }),
            Action::Release if !is_held => self.request(Release { target }),
            Action::Release => self.show_notice(&format!("{name} is yours already")),
            Action::Delegate if is_held => {
                let delegate =
                    |workbench: &mut Self| workbench.request(Delegate { target: lasting });
                confirm::ask(self, format!("Let agents type into {name} again?"), delegate);
            }
            Action::Delegate => self.show_notice(&format!("agents may drive {name} already")),
            Action::Accept | Action::Split(_) | Action::NewTab | Action::Float => {
                self.place(action, target)
            }
            _ => {}
        }
    }

    /// Puts a terminal in a split, a new tab, the floating pane or the focused one, as `action`
    /// says.
    pub fn place(&mut self, action: Action, target: String) {
        self.arrange(match action {
            Action::Split(side) => {
                Change::Split { target, beside: None, side, share: 0.5, takes_focus: true }
            }
            Action::NewTab => Change::NewTab { target },
            Action::Float => Change::Float { target: Some(target) },
            _ => Change::Show { target },
        });
    }

    /// Returns the endpoint and the directory in which a new terminal starts by default.
    pub fn starting_point(&self) -> (EndpointId, String) {
        let own = || {
            std::env::current_dir().unwrap_or_else(|_| "/".into()).to_string_lossy().into_owned()
        };
        let is_usable = |tile: &&Tile| {
            if tile.item.endpoint_id == LOCAL {
                Path::new(&tile.directory).is_dir()
            } else {
                !tile.is_stale
            }
        };
        let focused = self.focused().filter(is_usable);
        focused.map_or_else(
            || (LOCAL.into(), own()),
            |tile| (tile.item.endpoint_id.clone(), tile.directory.clone()),
        )
    }

    fn start_shell(&mut self, action: Action) {
        let (endpoint, cwd) = self.starting_point();
        let create = Create {
            cwd,
            endpoint: Some(endpoint),
            origin: ttypool_client::origin(),
            ..Create::default()
        };
        self.typing.hold();
        self.calls.call(create, move |workbench, created| {
            match workbench.ok_or_show_error(created) {
                Some(created) => workbench.place_new(action, created.target),
                None => workbench.typing.release(),
            }
        });
    }

    /// Places a terminal that was just created, and holds back keys until the daemon has reported
    /// it.
    pub fn place_new(&mut self, action: Action, target: String) {
        self.place(action, target);
        self.typing.hold_for_pane();
    }

    fn restart(&mut self, target: String, command: Vec<String>, cwd: Option<String>) {
        self.calls.call(
            Restart { target, command, cwd, origin: ttypool_client::origin() },
            |workbench, restarted| {
                if let Some(restarted) =
                    workbench.ok_or_show_error(restarted).filter(|r| !r.missing_env.is_empty())
                {
                    workbench.show_error(&format!(
                        "restarted without {}",
                        restarted.missing_env.join(", ")
                    ));
                }
            },
        );
    }

    fn restore(&mut self) {
        self.calls.call(PlanRestore::default(), |workbench, plan| {
            let Some(plan) = workbench.ok_or_show_error(plan) else { return };
            if plan.items.is_empty() {
                workbench.show_notice("no terminal is lost");
            }
            for Restoring { target, action, command, cwd } in plan.items.into_iter().rev() {
                let question = format!(
                    "Run `{}` again in {}?",
                    describe::command(&command),
                    describe::path(&cwd)
                );
                let restart = |workbench: &mut Self| workbench.restart(target, command, Some(cwd));
                if action == Revival::Rerun {
                    confirm::ask(workbench, question, restart)
                } else {
                    restart(workbench)
                }
            }
        });
    }

    /// Goes to the terminal that the toast is about, or else to the next one that needs the person.
    fn attend(&mut self) {
        let needing_attention = self.pool.needing_attention();
        let next = needing_attention
            .iter()
            .position(|tile| Some(&*tile.item.target) == self.view.focus(&self.layout))
            .map_or(0, |at| at + 1);
        let requested = self.attention.toast.take().and_then(|toast| toast.target);
        match requested
            .or_else(|| Some(needing_attention.iter().cycle().nth(next)?.item.target.clone()))
        {
            Some(target) => self.show(&target),
            None if self.pool.given_up.is_empty() => self.show_notice("nothing needs you"),
            None => self.open(inbox::Inbox::default()),
        }
    }

    fn go_to_tab(&mut self, action: Action) {
        let workspace = self.view.workspace(&self.layout);
        let tabs = &workspace.tabs;
        let active = self.view.tab_index(workspace);
        let index = match action {
            Action::Nth(index) => Some(index),
            Action::NextTab => (active + 1).checked_rem(tabs.len()),
            _ => active.checked_sub(1).or(tabs.len().checked_sub(1)),
        };
        if let Some(tab) = index.and_then(|index| tabs.get(index)) {
            self.arrange(show(self.view.viewed(tab).focus));
        }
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
}

fn show(target: &str) -> Change {
    Change::Show { target: target.to_owned() }
}
