//! Carries out the commands that follow the prefix.

mod arranging;
mod going;
mod retiring;
mod starting;
mod terminals;

use ttypool_protocol::layout::Change;
use ttypool_screen::input;

use crate::commands::{Action, Way};
use crate::overlays::board::Board;
use crate::overlays::copy::CopyMode;
use crate::overlays::{
    choose, forms, help, hints, inbox, new_terminal, numbers, palette, picker, reports, search,
    sidebar, workspaces,
};
use crate::pool::Pool;
use crate::settings::Place;
use crate::state::Workbench;

const NOTHING_COPIED: &str = "nothing has been copied";

impl Workbench {
    pub fn perform(&mut self, action: Action) {
        self.close_overlays();
        self.needs_redraw = true;
        match action {
            Action::Inbox => self.open(inbox::Inbox::default()),
            Action::Board => Board::open(self),
            Action::Picker => self.open(picker::Picker::new(picker::Kind::Picker)),
            Action::Manager => self.open(picker::Picker::new(picker::Kind::Manager)),
            Action::Sidebar => self.open(sidebar::InSidebar::new(self)),
            Action::ToggleSidebar => self.sidebar.is_wanted = Some(!self.canvas.has_sidebar),
            Action::Palette => self.open(palette::Palette::default()),
            Action::Help => self.open(help::Help::default()),
            Action::Search => self.open(search::Search::default()),
            Action::Messages => self.list_messages(),
            Action::Digest => reports::digest(self),
            Action::Usage => reports::usage(self),
            Action::Approvals => reports::approvals(self),
            Action::Redraw => self.painter = Default::default(),
            Action::Detach => self.is_leaving = true,
            Action::Restore => self.restore(),
            Action::DismissAll => self.mark_all_seen(),

            Action::NextInInbox => self.attend(),
            Action::Jump(way) => self.jump(way),
            Action::Jumps => self.list_jumps(),
            Action::Tabs => self.list_tabs(),
            Action::Nth(index) => self.go_to_tab(index),
            Action::NextTab => self.go_to_near_tab(Way::Forward, |_, _| true),
            Action::PreviousTab => self.go_to_near_tab(Way::Backward, |_, _| true),
            Action::FlaggedTab(way) => self.go_to_near_tab(way, Pool::is_flagged),
            Action::LastPane | Action::LastTab | Action::LastWorkspace => self.go_to_last(action),
            Action::Workspace(way) => self.go_to_near_workspace(way),
            Action::Workspaces => self.open(workspaces::Workspaces::default()),
            Action::NameWorkspace => forms::name_workspace(self),

            Action::Create => new_terminal::open(self),
            Action::NewTab => self.start_shell(Place::Tab),
            Action::Split(side) => self.start_shell(Place::Split(side)),
            Action::Run(index) => self.run_own_command(index),
            Action::EditConfig => self.edit_config(),
            Action::OpenLayout => self.open_project_layout(),
            Action::Float if self.view.shown_float(&self.layout).is_some() => {
                self.arrange(Change::Float { target: None });
            }
            Action::Float => match self.view.workspace(&self.layout).float.clone() {
                Some(target) => self.go_to(&target),
                None => self.start_shell(Place::Float),
            },

            Action::Unmark => self.marked = None,
            Action::ForgetCopy if self.copies.is_empty() => self.show_notice(NOTHING_COPIED),
            Action::ForgetCopy => {
                self.copies.remove(0);
                self.show_notice("forgot what was last copied");
            }
            _ => match self.view.focus(&self.layout).map(str::to_owned) {
                Some(target) => self.perform_in_pane(action, target),
                None => self.show_notice("no pane is open"),
            },
        }
    }

    fn perform_in_pane(&mut self, action: Action, target: String) {
        if matches!(action, Action::Hints | Action::Paste | Action::Copies) {
            self.resting.remove(&target);
        }
        match action {
            Action::Copy => CopyMode::open(self, &target),
            Action::CopyAbove => CopyMode::open_above(self, &target),
            Action::Hints => hints::open(self, &target),
            Action::Paste => self.paste(0),
            Action::Copies => self.list_copies(),
            Action::Numbers => self.open(numbers::Numbers),
            Action::NameTab => forms::name_tab(self),
            Action::MoveTab => forms::move_tab(self),
            Action::Mark => self.toggle_mark(target),
            Action::TypeInAll => self.toggle_typing_together(&target),
            Action::ClosePane => self.arrange(Change::Close { target }),
            Action::BreakPane => self.arrange(Change::NewTab { target }),
            Action::Kill => self.kill_panes(&[target]),
            Action::CloseTab | Action::KillTab => self.end_tab(action),
            Action::Join | Action::SwapMarked => self.bring_marked(action, target),
            _ => match self.change_in_tab(action, &target) {
                Some(change) => self.arrange(change),
                None => self.perform_on(action, &target),
            },
        }
    }

    /// Pastes the copy at this position, from the latest.
    fn paste(&mut self, index: usize) {
        let Some(text) = self.copies.get(index).cloned() else {
            return self.show_notice(NOTHING_COPIED);
        };
        for target in self.typed_into() {
            let modes = self.screens.get(&target).map(|screen| screen.modes()).unwrap_or_default();
            self.type_into(&target, input::paste(text.as_bytes(), &modes));
        }
    }

    fn list_copies(&mut self) {
        let row = |text: &String| {
            let start = text.chars().take(200).collect::<String>().replace('\n', " ");
            (start, format!("{} characters", text.chars().count()))
        };
        let rows = self.copies.iter().map(row).collect();
        choose::open(self, "Paste", rows, NOTHING_COPIED, Self::paste);
    }

    fn list_messages(&mut self) {
        let messages = self.attention.messages.clone();
        let age = |at: &std::time::Instant| ttypool_config::duration::format_roughly(at.elapsed());
        let rows = messages.iter().map(|(at, text)| (text.clone(), age(at))).collect();
        choose::open(
            self,
            "Messages · Enter copies one",
            rows,
            "there has been no message",
            move |workbench, index| {
                workbench.copy(messages[index].1.clone());
            },
        );
    }
}
