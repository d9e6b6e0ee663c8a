//! The commands on a worktree. The board, the inbox and a review all have them.

use ttypool_client::Client;
use ttypool_protocol::ops::{
    CreateWorktree, LandWorktree, OpenPullRequest, RemoveWorktrees, RestoreWorktree, SendFeedback,
    UpdateWorktree,
};
use ttypool_protocol::plan::Worktree;

use super::requests::{self, ask, choices, refresh, submit};
use crate::commands::{Action, Plan};
use crate::overlays::form::{Form, Input};
use crate::overlays::{Next, confirm, feedback, review};
use crate::project::Project;
use crate::state::Workbench;

/// A worktree on any machine.
#[derive(Clone)]
pub struct Tree {
    pub project: Project,
    /// Its name, its branch, or the id of its epic.
    pub name: String,
}

pub fn new_worktree(workbench: &mut Workbench, project: Project) {
    let engines = choices([
        ("claude", "On the branch cc/NAME"),
        ("codex", "On cx/NAME"),
        ("agent", "On tp/NAME"),
    ]);
    let inputs = vec![Input::text("Name", "", "fix-login"), Input::choice("Engine", engines)];
    workbench.open(Form::new("New worktree", inputs, move |values, workbench| {
        submit(
            workbench,
            CreateWorktree {
                scope: project.scope(),
                name: values[0].trim().to_owned(),
                engine: Some(values[1].clone()),
                base: None,
            },
        )
    }));
}

pub fn act(workbench: &mut Workbench, action: Action, project: Project, tree: &Worktree) {
    match (action, &tree.kept) {
        (Action::Accept, Some(kept)) => {
            let restore = RestoreWorktree {
                scope: project.scope(),
                name: kept.reference.clone(),
                new_name: None,
            };
            confirm::ask(workbench, format!("Restore {}?", tree.name), |workbench| {
                ask(workbench, restore, |_, _| {})
            });
        }
        (_, Some(_)) => {}
        _ => Tree { project, name: tree.name.clone() }.act(action, workbench),
    }
}

impl Tree {
    pub fn act(self, action: Action, workbench: &mut Workbench) {
        let (scope, name) = (self.project.scope(), self.name.clone());
        match action {
            Action::Accept | Action::Review => review::open_worktree(workbench, self),
            Action::Remove | Action::Retire => {
                let question =
                    format!("Remove {name} and its branch? It can be restored for 30 days.");
                let request =
                    RemoveWorktrees { scope, names: vec![name], merged: false, force: false };
                requests::remove(
                    workbench,
                    question,
                    request.clone(),
                    RemoveWorktrees { force: true, ..request },
                );
            }
            Action::Plan(Plan::Land) => self.land(workbench),
            Action::Plan(Plan::PullRequest) => self.open_pull_request(workbench),
            Action::Plan(Plan::SendFeedback) => feedback::open(workbench, self),
            Action::Plan(Plan::Update) => {
                ask(workbench, UpdateWorktree { scope, name }, |workbench, updated| {
                    let Worktree { name, base, .. } = updated.item;
                    workbench
                        .show_notice(&format!("{name} has all of {}", base.unwrap_or_default()));
                })
            }
            _ => {}
        }
    }

    /// Sends the feedback that the person has read in that inbox item, or else all that is unsent.
    pub fn send_feedback(self, item_id: Option<String>, workbench: &mut Workbench) {
        workbench.show_notice("sending the feedback");
        ask(
            workbench,
            SendFeedback { scope: self.project.scope(), name: self.name, item_id },
            |workbench, sent| {
                let target = sent.item.target.unwrap_or_default();
                workbench.show_notice(&format!(
                    "the feedback is sent to {}",
                    workbench.pool.name(&target)
                ));
            },
        );
    }

    fn land(self, workbench: &mut Workbench) {
        let inputs = vec![
            Input::choice(
                "Commits",
                choices([("merge", "Keep them"), ("squash", "Make one of them")]),
            ),
            Input::choice("Uncommitted", choices([("commit", "It lands too"), ("refuse", "")])),
            Input::choice(
                "At a conflict",
                choices([("stop", ""), ("send", "Ask its agent to resolve it")]),
            ),
            Input::text("Message", "", "of each commit that the landing makes"),
        ];
        let title = format!("Check and land {}", self.name);
        workbench.open(Form::new(&title, inputs, move |values, workbench| {
            let land = LandWorktree {
                scope: self.project.scope(),
                name: self.name.clone(),
                squash: values[0] == "squash",
                commit: values[1] == "commit",
                send: values[2] == "send",
                message: Some(values[3].clone()).filter(|text| !text.trim().is_empty()),
                ends_with_client: false,
            };
            workbench.show_notice(&format!("checking and landing {}", self.name));
            ask(workbench, land, |workbench, landed| {
                match landed.warnings.first() {
                    Some(warning) => {
                        workbench.show_error(&format!("{}; but {warning}", landed.summary()))
                    }
                    None => workbench.show_notice(&landed.summary()),
                }
                if landed.landed {
                    review::close_after_landing(workbench, &landed.item);
                }
            });
            Ok(Next::Close)
        }));
    }

    fn open_pull_request(self, workbench: &mut Workbench) {
        let inputs = vec![
            Input::text("Title", "", "that of its epic, or of its commit"),
            Input::lines("Body", "its epic's summary, and its commits"),
            Input::choice("State", choices([("ready", ""), ("draft", "")])),
            Input::choice("Uncommitted", choices([("commit", "It is pushed too"), ("refuse", "")])),
        ];
        let title = format!("Push {} for a pull request", self.name);
        workbench.open(Form::new(&title, inputs, move |values, workbench| {
            let [title, body] =
                [0, 1].map(|at| Some(values[at].clone()).filter(|text| !text.trim().is_empty()));
            let (draft, commit) = (values[2] == "draft", values[3] == "commit");
            let open = OpenPullRequest {
                scope: self.project.scope(),
                name: self.name.clone(),
                title,
                body,
                draft,
                commit,
            };
            let work = move |client: &Client| client.call(open).map_err(requests::explained);
            Form::send(workbench, work, |workbench, opened| {
                let url = opened.item.pull_request.map(|own| format!("pushed to {}", own.url));
                workbench.show_notice(
                    &Vec::from_iter(url.into_iter().chain(opened.warnings)).join("; "),
                );
                refresh(workbench);
            })
        }));
    }
}
