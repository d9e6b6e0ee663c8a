//! Carries out the board's commands on an epic.

use ttypool_protocol::ops::{
    AssignEpic, CancelEpic, CreateEpic, EditEpic, ListTemplates, RemoveEpic, ReopenEpic, RunEpics,
    SetEpicStatus,
};
use ttypool_protocol::plan::{Card, Epic, EpicItem, Lane};
use ttypool_protocol::text::brief;
use ttypool_protocol::{EpicId, Error};

use super::Board;
use super::actions::open_card;
use super::requests::{self, ask, choices, submit};
use super::worktrees::Tree;
use crate::commands::{Action, Plan};
use crate::overlays::form::{Form, Input};
use crate::overlays::{Next, confirm, review};
use crate::project::Project;
use crate::state::Workbench;

pub fn act(
    workbench: &mut Workbench,
    action: Action,
    project: Project,
    EpicItem { epic, target, tries, .. }: &EpicItem,
    cards: &[Card],
) {
    let scope = project.scope();
    let id = epic.id.to_string();
    let on_worktree =
        [Plan::Land, Plan::PullRequest, Plan::SendFeedback, Plan::Update].map(Action::Plan);
    match (action, &epic.owner) {
        _ if !tries.is_empty()
            && ([Action::Accept, Action::Review].contains(&action)
                || on_worktree.contains(&action)) =>
        {
            review::compare(workbench, project, id);
        }
        (Action::Review, _)
            if let Some(target) = target
                && (epic.branch.is_none() || epic.landed_commit.is_some()) =>
        {
            workbench.perform_on(action, target);
        }
        _ if action == Action::Review || on_worktree.contains(&action) => match epic.branch.clone()
        {
            Some(name) => Tree { project, name }.act(action, workbench),
            None => workbench.show_notice("it has no worktree"),
        },
        (Action::Plan(Plan::Cancel), _) => {
            confirm::ask(
                workbench,
                format!("Stop the work on {id}? Its worktree stays."),
                |workbench| {
                    ask(workbench, CancelEpic { scope, id }, |workbench, cancelled| {
                        cancelled
                            .warnings
                            .last()
                            .into_iter()
                            .for_each(|warning| workbench.show_error(warning));
                    })
                },
            );
        }
        (Action::Remove, _) => {
            let question = format!("Delete {:?} from the plan?", brief(&epic.title, 60));
            let request = RemoveEpic { scope, id, force: false };
            requests::remove(
                workbench,
                question,
                request.clone(),
                RemoveEpic { force: true, ..request },
            );
        }
        (Action::Accept, Some(owner)) => open_card(workbench, &project, owner.clone()),
        (Action::Accept | Action::Edit, _) => edit_epic(workbench, project, Some(epic.clone())),
        (Action::Plan(Plan::Run), _) => run_epics(workbench, project, id),
        (Action::Plan(Plan::Assign), _) if cards.is_empty() => workbench
            .show_notice("no agent has worked in this project yet; open one, or run the epic"),
        (Action::Plan(Plan::Assign), _) => {
            let session =
                |card: &Card| (card.target.clone().unwrap_or(card.id.clone()), card.title.clone());
            let inputs = vec![
                Input::choice("Session", cards.iter().map(session).collect()),
                Input::choice(
                    "Auto-resume",
                    choices([("on", "It takes the epic up by itself"), ("as it is", "")]),
                ),
            ];
            workbench.open(Form::new(&format!("Assign {id}"), inputs, move |values, workbench| {
                submit(
                    workbench,
                    AssignEpic {
                        scope: scope.clone(),
                        id: id.clone(),
                        // The project's machine knows its terminals by their bare ids.
                        owner: values[0].rsplit(':').next().unwrap_or_default().to_owned(),
                        auto_resume: values[1] == "on",
                    },
                )
            }));
        }
        (Action::Plan(Plan::Complete), _) => {
            epic.check
                .iter()
                .for_each(|check| workbench.show_notice(&format!("checking: {check}")));
            ask(
                workbench,
                SetEpicStatus { scope, id, status: Lane::Completed, skip_check: false },
                |_, _| {},
            );
        }
        (Action::Plan(Plan::Reopen), _) => {
            confirm::ask(workbench, format!("Reopen {id}, with no owner?"), |workbench| {
                ask(workbench, ReopenEpic { scope, id }, |_, _| {})
            });
        }
        _ => {}
    }
}

pub fn edit_epic(workbench: &mut Workbench, project: Project, old: Option<Epic>) {
    let heading = old.as_ref().map_or("New epic".to_owned(), |epic| format!("Edit {}", epic.id));
    let Epic { id, title, body, after, check, budget_usd, .. } = old.unwrap_or_default();
    let inputs = vec![
        Input::text("Title", &title, ""),
        Input::text("Body", &body, "its scope, and notes for the agent"),
        Input::text("After", &after.join(", "), "the ids of epics that come first"),
        Input::text("Check", &check.unwrap_or_default(), "cargo test"),
        Input::text(
            "Budget",
            &budget_usd.map(|own| own.to_string()).unwrap_or_default(),
            "in US dollars",
        ),
    ];
    workbench.open(Form::new(&heading, inputs, move |values, workbench| {
        let [title, body, after, check] = [0, 1, 2, 3].map(|at| values[at].clone());
        let scope = project.scope();
        let after = after.split([',', ' ']).map(EpicId::from).collect();
        let check = Some(check);
        let budget = Some(values[4].trim()).filter(|own| !own.is_empty());
        let budget_usd = Some(
            budget
                .map_or(Ok(0.0), ttypool_protocol::plan::dollars)
                .map_err(ttypool_protocol::Error::usage)?,
        );
        if !id.is_empty() {
            return submit(
                workbench,
                EditEpic {
                    scope,
                    id: id.to_string(),
                    title: Some(title),
                    body: Some(body),
                    after: Some(after),
                    check,
                    budget_usd,
                },
            );
        }
        let create = CreateEpic { scope, title, body, after, check, budget_usd };
        Form::send(
            workbench,
            |client| client.call(create),
            |workbench, created| {
                workbench.with_overlay(|board: &mut Board, workbench| {
                    board.contents = None;
                    board.lanes.choose(created.item.epic.id);
                    board.follow(workbench, None);
                    Next::Stay
                });
            },
        )
    }));
}

fn run_epics(workbench: &mut Workbench, project: Project, id: String) {
    let endpoint = Some(project.endpoint.clone());
    workbench.work_before_keys(
        |client| client.call(ListTemplates { endpoint }),
        move |workbench, templates| {
            let Some(templates) = workbench.ok_or_show_error(templates) else { return };
            let agents = templates
                .items
                .into_iter()
                .filter(|own| !own.command.is_empty())
                .map(|own| (own.name, own.description));
            let inputs = vec![
                Input::choice(
                    "Epics",
                    choices([
                        (&id, "Only this one"),
                        ("all", "Every open epic, each when it is ready"),
                    ]),
                ),
                Input::choice(
                    "Agent",
                    choices([("default", "epics.template in the config")])
                        .into_iter()
                        .chain(agents)
                        .collect(),
                ),
                Input::text("Arguments", "", "extra ones for the agent"),
                Input::choice(
                    "Land",
                    choices([
                        ("by hand", "You look at its worktree first"),
                        ("at once", "As soon as its check passes"),
                    ]),
                ),
                Input::text("Tries", "", "or several agents to compare: claude-code codex"),
            ];
            workbench.open(Form::new("Run in worktrees", inputs, move |values, workbench| {
                let arguments = shlex::split(&values[2])
                    .ok_or_else(|| Error::usage("a quote in the arguments is not closed"))?;
                let ids = Vec::from_iter((values[0] == id).then(|| id.clone()));
                let template = Some(values[1].clone()).filter(|name| name != "default");
                let tries = values[4].split([',', ' ']).filter(|name| !name.is_empty());
                submit(
                    workbench,
                    RunEpics {
                        scope: project.scope(),
                        ids,
                        template,
                        arguments,
                        land: values[3] == "at once",
                        tries: tries.map(str::to_owned).collect(),
                    },
                )
            }));
        },
    );
}
