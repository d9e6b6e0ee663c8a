//! The commands that apply to any terminal, whether or not it has a pane.

use ttypool_protocol::ops::{
    Delegate, Fork, Kill, Move, OutputWatch, PlanRestore, PutOff, Release, Remove, Restart,
    Restoring, Resume, Revival, Selection, Sleep, Tile, WatchOutput,
};
use ttypool_protocol::terminal::{Control, LOCAL};

use crate::commands::{Action, Way};
use crate::draw::describe;
use crate::overlays::{choose, confirm, forms, queue, review};
use crate::pool::is_running;
use crate::settings::Place;
use crate::state::Workbench;

const PUT_OFF_MINUTES: u64 = 15;

impl Workbench {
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
            Action::Sleep => self.request(Sleep { target: lasting }),
            Action::Fork => self.choose_fork(&tile),
            Action::MoveSession => self.choose_machine(&tile),
            Action::Release if !is_held => self.request(Release { target }),
            Action::Release => self.show_notice(&format!("{name} is yours already")),
            Action::Delegate if is_held => {
                let delegate =
                    |workbench: &mut Self| workbench.request(Delegate { target: lasting });
                confirm::ask(self, format!("Let agents type into {name} again?"), delegate);
            }
            Action::Delegate => self.show_notice(&format!("agents may drive {name} already")),
            Action::Review => review::open(self, &target),
            Action::Retire => self.retire(tile.clone()),
            Action::Watch => self.choose_watch(&tile),
            Action::PutOff if tile.need.is_none() => {
                self.show_notice(&format!("{name} does not need you"));
            }
            Action::PutOff => {
                self.put_off(lasting, tile.item_id.clone());
                if self.jumps.was_called() {
                    self.jump(Way::Backward);
                }
            }
            Action::Accept => self.show(&target),
            Action::Split(side) if self.check_room(Place::Split(side)) => {
                self.place(Place::Split(side), target)
            }
            Action::NewTab => self.place(Place::Tab, target),
            Action::Float => self.place(Place::Float, target),
            _ => {}
        }
    }

    pub fn put_off(&self, target: String, item_id: Option<String>) {
        let for_ms = PUT_OFF_MINUTES * 60_000;
        self.calls.call(PutOff { target, item_id, for_ms }, |workbench, item| {
            if let Some(item) = workbench.ok_or_show_error(item) {
                let name = workbench.pool.name(&item.target);
                workbench.show_notice(&format!("{name} is put off for {PUT_OFF_MINUTES} minutes"));
            }
        });
    }

    fn choose_fork(&mut self, tile: &Tile) {
        let rows =
            [("In the same directory", ""), ("In a new worktree", "with a copy of the work")];
        let rows = rows.map(|(words, note)| (words.to_owned(), note.to_owned()));
        let target = tile.lasting_target();
        choose::open(
            self,
            &format!("Fork {}", tile.item.name),
            rows.into(),
            "",
            move |workbench, index| {
                let (worktree, origin) = ((index == 1).then(String::new), ttypool_client::origin());
                let fork = Fork { target, name: None, worktree, timeout_ms: Some(0), origin };
                workbench.calls.call(fork, |workbench, forked| {
                    if let Some(forked) = workbench.ok_or_show_error(forked) {
                        workbench.place_new(Place::Tab, forked.target);
                    }
                });
            },
        );
    }

    fn choose_machine(&mut self, tile: &Tile) {
        let all =
            [LOCAL.into()].into_iter().chain(self.pool.endpoints.iter().map(|own| own.id.clone()));
        let machines = Vec::from_iter(all.filter(|id| *id != tile.item.endpoint_id));
        let rows = machines.iter().map(|id| (id.to_string(), String::new())).collect();
        let (target, title) = (tile.lasting_target(), format!("Move {} to", tile.item.name));
        let none = "there is no other machine; `ttypool endpoint add` adds one";
        choose::open(self, &title, rows, none, move |workbench, index| {
            let (to, origin) = (machines[index].clone(), ttypool_client::origin());
            workbench.show_notice(&format!("moving it to {to}"));
            let request = Move { target, to, cwd: None, timeout_ms: Some(0), origin };
            workbench.calls.call(request, |workbench, moved| {
                if let Some(moved) = workbench.ok_or_show_error(moved) {
                    moved.warnings.iter().for_each(|warning| workbench.show_notice(warning));
                    workbench.place_new(Place::Tab, moved.session.target);
                }
            });
        });
    }

    fn choose_watch(&mut self, tile: &Tile) {
        let silence =
            |seconds: u64| OutputWatch { silence_ms: Some(seconds * 1000), activity: false };
        let choices = [
            ("Activity: it prints something", OutputWatch { silence_ms: None, activity: true }),
            ("Silence: it prints nothing for 10 seconds", silence(10)),
            ("Silence for a minute", silence(60)),
            ("Silence for 10 minutes", silence(600)),
            ("Nothing", OutputWatch::default()),
        ];
        let rows = choices.map(|(words, watch)| {
            (words.to_owned(), if watch == tile.watch { "now" } else { "" }.to_owned())
        });
        let target = tile.lasting_target();
        let title = format!("Watch {} for", tile.item.name);
        choose::open(self, &title, rows.into(), "", move |workbench, index| {
            workbench.request(WatchOutput { target, watch: choices[index].1 });
        });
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

    pub(super) fn restore(&mut self) {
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
}
