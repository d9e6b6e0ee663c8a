//! Carries out the board's commands.

use ttypool_client::Client;
use ttypool_protocol::ops::{
    Create, ImportSkill, ListProjects, OpenCard, SetAutoResume, SyncProject,
};
use ttypool_protocol::plan::{Card, GuideKind};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{EndpointId, Result};

use super::requests::{ask, choices, refresh};
use super::{Board, Page, epics, worktrees};
use crate::commands::{Action, Plan};
use crate::overlays::form::{Form, Input};
use crate::overlays::{Next, choose};
use crate::project::Project;
use crate::settings::Place;
use crate::state::Workbench;

fn run_in_tab(
    workbench: &mut Workbench,
    command: Vec<String>,
    Project { endpoint, path: cwd }: Project,
) -> Next {
    let create = Create {
        command,
        cwd,
        endpoint: Some(endpoint),
        origin: ttypool_client::origin(),
        ..Create::default()
    };
    workbench.calls.call(create, |workbench, created| {
        if let Some(created) = workbench.ok_or_show_error(created) {
            workbench.overlays.clear();
            workbench.place_new(Place::Tab, created.target);
        }
    });
    Next::Close
}

/// Opens the editor through the `ttypool` command, which mirrors the file when the editor exits.
fn edit_guide(workbench: &mut Workbench, kind: &str, name: &str, project: &Project) -> Next {
    let binary = ["sh", "-c", r#"exec "$TTYPOOL_CLI_BIN" "$@""#, "ttypool"].map(str::to_owned);
    let words = match kind {
        "skill" => ["skill", "edit", "--"]
            .map(str::to_owned)
            .into_iter()
            .chain([name.to_owned()])
            .collect(),
        "agent" => vec!["project".to_owned(), "agents".to_owned(), format!("--edit={name}")],
        _ => vec!["project".to_owned(), "instructions".to_owned(), format!("--edit={name}")],
    };
    run_in_tab(workbench, [binary.into(), words].concat(), project.clone())
}

pub fn open_card(workbench: &Workbench, project: &Project, id: String) {
    ask(workbench, OpenCard { scope: project.scope(), id }, |workbench, card| {
        workbench.overlays.clear();
        if let Some(target) = card.item.target {
            workbench.go_to(&target);
            workbench.typing.hold_for_pane();
        }
    });
}

impl Board {
    pub(super) fn act(&mut self, action: Action, workbench: &mut Workbench) -> Next {
        if action == Action::Plan(Plan::Project) {
            choose_project(workbench);
        }
        let Some(contents) = self.loaded() else { return Next::Stay };
        let project = super::root_of(&contents.project);
        let at = self.list.selected;
        match (self.page, action) {
            (Page::Epics, Action::Plan(Plan::New)) => epics::edit_epic(workbench, project, None),
            (Page::Epics, _) => {
                if let Some(item) = self.lanes.chosen(&contents.epics) {
                    match (action, &item.target) {
                        (Action::Accept, Some(target)) => {
                            workbench.show(target);
                            return Next::Close;
                        }
                        _ => epics::act(workbench, action, project, item, &contents.cards),
                    }
                }
            }
            (Page::Sessions, Action::Accept) => self
                .card()
                .into_iter()
                .for_each(|card| open_card(workbench, &project, card.id.clone())),
            (Page::Sessions, Action::Review) => {
                match self.card().and_then(|card| card.target.as_ref()) {
                    Some(target) => workbench.perform_on(action, target),
                    None => workbench.show_notice("only a session in the pool has turns to review"),
                }
            }
            (Page::Sessions, Action::Plan(Plan::AutoResume)) => {
                if let Some(Card { id, auto_resume, .. }) = self.card() {
                    ask(
                        workbench,
                        SetAutoResume {
                            scope: project.scope(),
                            id: id.clone(),
                            enabled: !auto_resume,
                        },
                        |_, _| {},
                    );
                }
            }
            (Page::Worktrees, Action::Plan(Plan::New)) => {
                worktrees::new_worktree(workbench, project)
            }
            (Page::Worktrees, _) => contents
                .trees
                .get(at)
                .into_iter()
                .for_each(|tree| worktrees::act(workbench, action, project.clone(), tree)),
            (Page::Files, Action::Accept | Action::Edit) => {
                if let Some(file) =
                    contents.activity.files.get(at).filter(|path| !path.ends_with('/'))
                {
                    let path = contents.activity.worktree.clone().unwrap_or(project.path);
                    return run_in_tab(
                        workbench,
                        ttypool_client::editor(&format!("{path}/{file}")).into(),
                        Project { path, ..project },
                    );
                }
            }
            (Page::Guides, Action::Accept | Action::Edit) => {
                return contents.guides.get(at).map_or(Next::Stay, |guide| {
                    edit_guide(workbench, guide.kind.name(), &guide.name, &project)
                });
            }
            (Page::Guides, Action::Plan(Plan::New)) => new_guide(workbench, project),
            (Page::Guides, Action::Plan(Plan::Sync)) => {
                ask(workbench, SyncProject { scope: project.scope() }, |workbench, synced| {
                    match synced.clashes.first() {
                        Some(clash) => workbench.show_error(clash),
                        None => workbench.show_notice(&format!(
                            "mirrored: {} written, {} removed",
                            synced.written.len(),
                            synced.removed.len()
                        )),
                    }
                })
            }
            _ => {}
        }
        Next::Stay
    }
}

/// Offers the projects of this machine, and of each endpoint that answers.
fn choose_project(workbench: &mut Workbench) {
    let answering = workbench.pool.endpoints.iter().filter(|own| own.problem.is_none());
    let machines =
        Vec::from_iter([LOCAL.into()].into_iter().chain(answering.map(|own| own.id.clone())));
    let list = |client: &Client| {
        let of =
            |id: EndpointId| client.call(ListProjects { endpoint: Some(id) }).map(|own| own.items);
        Vec::from_iter(machines.into_iter().map(of))
    };
    workbench.work_before_keys(list, |workbench, lists: Vec<Result<_>>| {
        let projects = Vec::from_iter(
            lists.into_iter().filter_map(|own| workbench.ok_or_show_error(own)).flatten(),
        );
        if projects.is_empty() {
            return workbench
                .show_notice("no project is registered; `ttypool project add` does that");
        }
        let rows =
            projects.iter().map(|own| (super::project_name(own), own.path.clone())).collect();
        choose::open(workbench, "Go to a project", rows, "", move |workbench, index| {
            workbench.with_overlay(|board: &mut Board, workbench| {
                board.project = super::root_of(&projects[index]);
                board.turn_to(0, workbench);
                Next::Stay
            });
        });
    });
}

fn new_guide(workbench: &mut Workbench, project: Project) {
    let kinds = GuideKind::ALL.map(|kind| (kind.name(), "Write one in your editor"));
    let inputs = vec![
        Input::choice(
            "Kind",
            [choices(kinds), choices([("import", "Copy a skill's folder")])].concat(),
        ),
        Input::text("Name", "", "or for an import, the folder's path"),
    ];
    workbench.open(Form::new(
        "New skill, agent or instructions",
        inputs,
        move |values, workbench| {
            if values[0] != "import" {
                return Ok(edit_guide(workbench, &values[0], values[1].trim(), &project));
            }
            let scope = project.scope();
            let path = values[1].trim().to_owned();
            let import = |client: &Client| {
                client
                    .call(ImportSkill { scope: scope.clone(), path, name: None })
                    .and_then(|_| client.call(SyncProject { scope }))
            };
            Form::send(workbench, import, |workbench, synced| {
                synced.clashes.first().into_iter().for_each(|clash| workbench.show_error(clash));
                refresh(workbench);
            })
        },
    ));
}
