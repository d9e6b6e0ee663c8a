//! Carries out the board's commands.

use ttypool_client::Client;
use ttypool_protocol::ops::{
    AssignEpic, Create, CreateEpic, CreateWorktree, DiffWorktree, EditEpic, ImportSkill,
    LandWorktree, ListProjects, ListTemplates, OpenCard, Operation, RemoveWorktrees, ReopenEpic,
    RestoreWorktree, RunEpics, SetAutoResume, SetEpicStatus, SyncProject,
};
use ttypool_protocol::plan::{Card, Epic, GuideKind, Lane, Worktree};
use ttypool_protocol::{EpicId, Error, Result};

use super::diff::DiffReader;
use super::{Board, Page, scope};
use crate::commands::{Action, Plan};
use crate::overlays::form::{Form, Input};
use crate::overlays::{Next, confirm};
use crate::settings::Place;
use crate::state::Workbench;

fn choices<const N: usize>(all: [(&str, &str); N]) -> Vec<(String, String)> {
    all.map(|(name, about)| (name.to_owned(), about.to_owned())).into()
}

fn refresh(workbench: &mut Workbench) {
    workbench.with_overlay(|board: &mut Board, workbench| {
        board.follow(workbench, None);
        Next::Stay
    });
}

/// Sends a request, gives the reply to `on_reply`, and reloads the board.
fn ask<Op: Operation>(workbench: &Workbench, request: Op, on_reply: fn(&mut Workbench, Op::Reply)) {
    workbench.calls.call(request, move |workbench, reply| {
        match reply {
            Ok(reply) => on_reply(workbench, reply),
            Err(error) => workbench.show_error(&format!("{error}; {}", error.hint)),
        }
        refresh(workbench);
    });
}

fn submit<Op: Operation>(workbench: &mut Workbench, request: Op) -> Result<Next> {
    let explain = |error: Error| Error { message: format!("{error}; {}", error.hint), ..error };
    Form::send(
        workbench,
        move |client: &Client| client.call(request).map_err(explain),
        |workbench, _| refresh(workbench),
    )
}

fn run_in_tab(workbench: &mut Workbench, command: Vec<String>, cwd: String) -> Next {
    let create = Create { command, cwd, origin: ttypool_client::origin(), ..Create::default() };
    workbench.calls.call(create, |workbench, created| {
        if let Some(created) = workbench.ok_or_show_error(created) {
            workbench.overlays.clear();
            workbench.place_new(Place::Tab, created.target);
        }
    });
    Next::Close
}

/// Opens the editor through the `ttypool` command, which mirrors the file when the editor exits.
fn edit_guide(workbench: &mut Workbench, kind: &str, name: &str, root: &str) -> Next {
    let binary = ttypool_client::origin()
        .cli_bin
        .map(|path| path.as_os_str().to_string_lossy().into_owned());
    let words = match kind {
        "skill" => ["skill", "edit", "--"]
            .map(str::to_owned)
            .into_iter()
            .chain([name.to_owned()])
            .collect(),
        "agent" => vec!["project".to_owned(), "agents".to_owned(), format!("--edit={name}")],
        _ => vec!["project".to_owned(), "instructions".to_owned(), format!("--edit={name}")],
    };
    run_in_tab(
        workbench,
        [vec![binary.unwrap_or("ttypool".to_owned())], words].concat(),
        root.to_owned(),
    )
}

fn open_card(workbench: &Workbench, root: &str, id: String) {
    ask(workbench, OpenCard { scope: scope(root), id }, |workbench, card| {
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
        let root = contents.project.path.clone();
        let at = self.list.selected;
        match (self.page, action) {
            (Page::Epics, Action::Plan(Plan::New)) => edit_epic(workbench, root, None),
            (Page::Epics, _) => {
                if let Some(item) = self.lanes.chosen(&contents.epics) {
                    match (action, &item.target) {
                        (Action::Accept, Some(target)) => {
                            workbench.show(target);
                            return Next::Close;
                        }
                        (Action::Review, Some(target)) => workbench.perform_on(action, target),
                        _ => act_on_epic(workbench, action, root, &item.epic, &contents.cards),
                    }
                }
            }
            (Page::Sessions, Action::Accept) => self
                .card()
                .into_iter()
                .for_each(|card| open_card(workbench, &root, card.id.clone())),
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
                            scope: scope(&root),
                            id: id.clone(),
                            enabled: !auto_resume,
                        },
                        |_, _| {},
                    );
                }
            }
            (Page::Worktrees, Action::Plan(Plan::New)) => new_worktree(workbench, root),
            (Page::Worktrees, _) => contents
                .trees
                .get(at)
                .into_iter()
                .for_each(|tree| act_on_worktree(workbench, action, root.clone(), tree)),
            (Page::Files, Action::Accept | Action::Edit) => {
                if let Some(file) =
                    contents.activity.files.get(at).filter(|path| !path.ends_with('/'))
                {
                    let root = contents.activity.worktree.clone().unwrap_or(root);
                    return run_in_tab(
                        workbench,
                        ttypool_client::editor(&format!("{root}/{file}")).into(),
                        root,
                    );
                }
            }
            (Page::Guides, Action::Accept | Action::Edit) => {
                return contents.guides.get(at).map_or(Next::Stay, |guide| {
                    edit_guide(workbench, guide.kind.name(), &guide.name, &root)
                });
            }
            (Page::Guides, Action::Plan(Plan::New)) => new_guide(workbench, root),
            (Page::Guides, Action::Plan(Plan::Sync)) => ask(
                workbench,
                SyncProject { scope: scope(&root) },
                |workbench, synced| match synced.clashes.first() {
                    Some(clash) => workbench.show_error(clash),
                    None => workbench.show_notice(&format!(
                        "mirrored: {} written, {} removed",
                        synced.written.len(),
                        synced.removed.len()
                    )),
                },
            ),
            _ => {}
        }
        Next::Stay
    }
}

fn choose_project(workbench: &mut Workbench) {
    workbench.work_before_keys(
        |client| client.call(ListProjects {}),
        |workbench, listed| {
            let Some(projects) = workbench.ok_or_show_error(listed).map(|listed| listed.items)
            else {
                return;
            };
            if projects.is_empty() {
                return workbench
                    .show_notice("no project is registered; `ttypool project add` does that");
            }
            let inputs = vec![Input::choice(
                "Project",
                projects.into_iter().map(|own| (own.name, own.path)).collect(),
            )];
            workbench.open(Form::new("Go to a project", inputs, |values, workbench| {
                workbench.with_overlay(|board: &mut Board, workbench| {
                    board.place.clone_from(&values[0]);
                    board.turn_to(0, workbench);
                    Next::Stay
                });
                Ok(Next::Close)
            }));
        },
    );
}

fn act_on_epic(
    workbench: &mut Workbench,
    action: Action,
    root: String,
    epic: &Epic,
    cards: &[Card],
) {
    let scope = scope(&root);
    let id = epic.id.to_string();
    match (action, &epic.owner) {
        (Action::Accept, Some(owner)) => open_card(workbench, &root, owner.clone()),
        (Action::Accept | Action::Edit, _) => edit_epic(workbench, root, Some(epic.clone())),
        (Action::Plan(Plan::Run), _) => run_epics(workbench, root, id),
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
                        owner: values[0].clone(),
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

fn edit_epic(workbench: &mut Workbench, root: String, old: Option<Epic>) {
    let heading = old.as_ref().map_or("New epic".to_owned(), |epic| format!("Edit {}", epic.id));
    let Epic { id, title, body, after, check, .. } = old.unwrap_or_default();
    let inputs = vec![
        Input::text("Title", &title, ""),
        Input::text("Body", &body, "its scope, and notes for the agent"),
        Input::text("After", &after.join(", "), "the ids of epics that come first"),
        Input::text("Check", &check.unwrap_or_default(), "cargo test"),
    ];
    workbench.open(Form::new(&heading, inputs, move |values, workbench| {
        let [title, body, after, check] = [0, 1, 2, 3].map(|at| values[at].clone());
        let scope = scope(&root);
        let after = after.split([',', ' ']).map(EpicId::from).collect();
        let check = Some(check);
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
                },
            );
        }
        let create = CreateEpic { scope, title, body, after, check };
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

fn run_epics(workbench: &mut Workbench, root: String, id: String) {
    workbench.work_before_keys(
        |client| client.call(ListTemplates::default()),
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
            ];
            workbench.open(Form::new("Run in worktrees", inputs, move |values, workbench| {
                let arguments = shlex::split(&values[2])
                    .ok_or_else(|| Error::usage("a quote in the arguments is not closed"))?;
                let ids = Vec::from_iter((values[0] == id).then(|| id.clone()));
                let template = Some(values[1].clone()).filter(|name| name != "default");
                submit(
                    workbench,
                    RunEpics {
                        scope: scope(&root),
                        ids,
                        template,
                        arguments,
                        land: values[3] == "at once",
                    },
                )
            }));
        },
    );
}

fn new_worktree(workbench: &mut Workbench, root: String) {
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
                scope: scope(&root),
                name: values[0].trim().to_owned(),
                engine: Some(values[1].clone()),
                base: None,
            },
        )
    }));
}

/// Removes a worktree. If that would lose something, it says what, and asks again.
fn remove_worktree(workbench: &Workbench, request: RemoveWorktrees) {
    let forced = RemoveWorktrees { force: true, ..request.clone() };
    workbench.calls.call(request, move |workbench, reply| {
        match reply {
            Err(error) if error.hint.contains("--force") => {
                let question =
                    format!("{error}. Remove it anyway? It can be restored for 30 days.");
                confirm::ask(workbench, question, |workbench| ask(workbench, forced, |_, _| {}));
            }
            Err(error) => workbench.show_error(&format!("{error}; {}", error.hint)),
            Ok(_) => {}
        }
        refresh(workbench);
    });
}

fn act_on_worktree(workbench: &mut Workbench, action: Action, root: String, tree: &Worktree) {
    let scope = scope(&root);
    let name = tree.name.clone();
    match (action, &tree.kept) {
        (Action::Accept, Some(kept)) => {
            let restore = RestoreWorktree { scope, name: kept.reference.clone(), new_name: None };
            confirm::ask(workbench, format!("Restore {name}?"), |workbench| {
                ask(workbench, restore, |_, _| {})
            });
        }
        (_, Some(_)) => {}
        (Action::Accept, _) => {
            ask(workbench, DiffWorktree { scope, name, stat: false }, |workbench, difference| {
                match difference.text.as_str() {
                    "" => workbench.show_notice("it has nothing that its base lacks"),
                    text => workbench
                        .open(DiffReader::new(format!("Diff · {}", difference.item.name), text)),
                }
            })
        }
        (Action::Remove, _) => {
            confirm::ask(workbench, format!("Remove {name} and its branch?"), |workbench| {
                remove_worktree(
                    workbench,
                    RemoveWorktrees { scope, names: vec![name], merged: false, force: false },
                );
            })
        }
        (Action::Plan(Plan::Land), _) => {
            let inputs = vec![
                Input::choice(
                    "Commits",
                    choices([("merge", "Keep them"), ("squash", "Make one of them")]),
                ),
                Input::choice("Uncommitted", choices([("refuse", ""), ("commit", "It lands too")])),
                Input::choice(
                    "At a conflict",
                    choices([("stop", ""), ("send", "Ask its agent to resolve it")]),
                ),
            ];
            workbench.open(Form::new(
                &format!("Check and land {name}"),
                inputs,
                move |values, workbench| {
                    let squash = values[0] == "squash";
                    let commit = values[1] == "commit";
                    let send = values[2] == "send";
                    ask(
                        workbench,
                        LandWorktree {
                            scope: scope.clone(),
                            name: name.clone(),
                            squash,
                            commit,
                            send,
                            message: None,
                            ends_with_client: false,
                        },
                        |workbench, landed| match landed.warnings.first() {
                            Some(warning) => {
                                workbench.show_error(&format!("landed, but {warning}"))
                            }
                            None => workbench.show_notice(&landed.summary()),
                        },
                    );
                    Ok(Next::Close)
                },
            ));
        }
        _ => {}
    }
}

fn new_guide(workbench: &mut Workbench, root: String) {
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
                return Ok(edit_guide(workbench, &values[0], values[1].trim(), &root));
            }
            let scope = scope(&root);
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
