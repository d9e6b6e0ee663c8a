//! What the board's keys ask of the pool.

use ttypool_client::Client;
use ttypool_protocol::ops::{
    AssignEpic, Create, CreateEpic, CreateWorktree, DiffWorktree, EditEpic, ImportSkill,
    LandWorktree, ListProjects, ListTemplates, OpenCard, Operation, RemoveWorktrees, ReopenEpic,
    RestoreWorktree, RunEpics, SetAutoResume, SetEpicStatus, SyncProject,
};
use ttypool_protocol::plan::{Card, Epic, GuideKind, Lane, Worktree};
use ttypool_protocol::{Error, Result};

use super::reader::Reader;
use super::{Board, Page, scope};
use crate::bench::Bench;
use crate::commands::{Action, Plan};
use crate::overlays::form::{Form, Input};
use crate::overlays::{Next, confirm};

fn choices<const N: usize>(all: [(&str, &str); N]) -> Vec<(String, String)> {
    all.map(|(name, about)| (name.to_owned(), about.to_owned())).into()
}

fn refresh(bench: &mut Bench) {
    bench.with_overlay(|board: &mut Board, bench| {
        board.follow(bench, None);
        Next::Stay
    });
}

/// Asks, and shows what `say` makes of the reply.
fn ask<Op: Operation>(bench: &Bench, request: Op, say: fn(&mut Bench, Op::Reply)) {
    bench.calls.call(request, move |bench, reply| {
        match reply {
            Ok(reply) => say(bench, reply),
            Err(error) => bench.complain(&format!("{error}; {}", error.hint)),
        }
        refresh(bench);
    });
}

fn submit<Op: Operation>(bench: &mut Bench, request: Op) -> Result<Next> {
    let explain = |error: Error| Error { message: format!("{error}; {}", error.hint), ..error };
    Form::send(
        bench,
        move |client: &Client| client.call(request).map_err(explain),
        |bench, _| refresh(bench),
    )
}

fn run_in_tab(bench: &mut Bench, command: Vec<String>, cwd: String) -> Next {
    let create = Create { command, cwd, origin: ttypool_client::origin(), ..Create::default() };
    bench.calls.call(create, |bench, created| {
        if let Some(created) = bench.or_complain(created) {
            bench.overlays.clear();
            bench.place_new(Action::NewTab, created.target);
        }
    });
    Next::Close
}

/// By the command, which mirrors it when the editor ends.
fn edit_guide(bench: &mut Bench, kind: &str, name: &str, root: &str) -> Next {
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
        bench,
        [vec![binary.unwrap_or("ttypool".to_owned())], words].concat(),
        root.to_owned(),
    )
}

fn open_card(bench: &Bench, root: &str, id: String) {
    ask(bench, OpenCard { scope: scope(root), id }, |bench, card| {
        bench.overlays.clear();
        card.item.target.into_iter().for_each(|target| bench.place_new(Action::Accept, target));
    });
}

impl Board {
    pub(super) fn act(&mut self, action: Action, bench: &mut Bench) -> Next {
        if action == Action::Plan(Plan::Project) {
            choose_project(bench);
        }
        let Some(contents) = self.loaded() else { return Next::Stay };
        let (root, at) = (contents.project.path.clone(), self.chooser.selected);
        match (self.page, action) {
            (Page::Epics, Action::Plan(Plan::New)) => edit_epic(bench, root, None),
            (Page::Epics, _) => {
                if let Some(item) = self.lanes.chosen(&contents.epics) {
                    match (action, &item.target) {
                        (Action::Accept, Some(target)) => {
                            bench.show(target);
                            return Next::Close;
                        }
                        _ => act_on_epic(bench, action, root, &item.epic, &contents.cards),
                    }
                }
            }
            (Page::Sessions, Action::Accept) => {
                self.card().into_iter().for_each(|card| open_card(bench, &root, card.id.clone()))
            }
            (Page::Sessions, Action::Plan(Plan::AutoResume)) => {
                if let Some(Card { id, auto_resume, .. }) = self.card() {
                    ask(
                        bench,
                        SetAutoResume {
                            scope: scope(&root),
                            id: id.clone(),
                            enabled: !auto_resume,
                        },
                        |_, _| {},
                    );
                }
            }
            (Page::Worktrees, Action::Plan(Plan::New)) => new_worktree(bench, root),
            (Page::Worktrees, _) => contents
                .trees
                .get(at)
                .into_iter()
                .for_each(|tree| act_on_tree(bench, action, root.clone(), tree)),
            (Page::Files, Action::Accept | Action::Edit) => {
                if let Some(file) =
                    contents.activity.files.get(at).filter(|path| !path.ends_with('/'))
                {
                    let root = contents.activity.worktree.clone().unwrap_or(root);
                    return run_in_tab(
                        bench,
                        ttypool_client::editor(&format!("{root}/{file}")).into(),
                        root,
                    );
                }
            }
            (Page::Guides, Action::Accept | Action::Edit) => {
                return contents.guides.get(at).map_or(Next::Stay, |guide| {
                    edit_guide(bench, guide.kind.name(), &guide.name, &root)
                });
            }
            (Page::Guides, Action::Plan(Plan::New)) => new_guide(bench, root),
            (Page::Guides, Action::Plan(Plan::Sync)) => {
                ask(bench, SyncProject { scope: scope(&root) }, |bench, synced| {
                    match synced.clashes.first() {
                        Some(clash) => bench.complain(clash),
                        None => bench.tell(&format!(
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

fn choose_project(bench: &mut Bench) {
    bench.work_before_keys(
        |client| client.call(ListProjects {}),
        |bench, listed| {
            let Some(projects) = bench.or_complain(listed).map(|listed| listed.items) else {
                return;
            };
            if projects.is_empty() {
                return bench.tell("no project is registered; `ttypool project add` does that");
            }
            let inputs = vec![Input::choice(
                "Project",
                projects.into_iter().map(|own| (own.name, own.path)).collect(),
            )];
            bench.open(Form::new("Go to a project", inputs, |values, bench| {
                bench.with_overlay(|board: &mut Board, bench| {
                    board.place.clone_from(&values[0]);
                    board.turn_to(0, bench);
                    Next::Stay
                });
                Ok(Next::Close)
            }));
        },
    );
}

fn act_on_epic(bench: &mut Bench, action: Action, root: String, epic: &Epic, cards: &[Card]) {
    let (scope, id) = (scope(&root), epic.id.clone());
    match (action, &epic.owner) {
        (Action::Accept, Some(owner)) => open_card(bench, &root, owner.clone()),
        (Action::Accept | Action::Edit, _) => edit_epic(bench, root, Some(epic.clone())),
        (Action::Plan(Plan::Run), _) => run_epics(bench, root, id),
        (Action::Plan(Plan::Assign), _) if cards.is_empty() => {
            bench.tell("no agent has worked in this project yet; open one, or run the epic")
        }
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
            bench.open(Form::new(&format!("Assign {id}"), inputs, move |values, bench| {
                submit(
                    bench,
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
            epic.check.iter().for_each(|check| bench.tell(&format!("checking: {check}")));
            ask(
                bench,
                SetEpicStatus { scope, id, status: Lane::Completed, skip_check: false },
                |_, _| {},
            );
        }
        (Action::Plan(Plan::Reopen), _) => {
            confirm::ask(bench, format!("Reopen {id}, with no owner?"), |bench| {
                ask(bench, ReopenEpic { scope, id }, |_, _| {})
            });
        }
        _ => {}
    }
}

fn edit_epic(bench: &mut Bench, root: String, old: Option<Epic>) {
    let heading = old.as_ref().map_or("New epic".to_owned(), |epic| format!("Edit {}", epic.id));
    let Epic { id, title, body, after, check, .. } = old.unwrap_or_default();
    let inputs = vec![
        Input::text("Title", &title, ""),
        Input::text("Body", &body, "its scope, and notes for the agent"),
        Input::text("After", &after.join(", "), "the ids of epics that come first"),
        Input::text("Check", &check.unwrap_or_default(), "cargo test"),
    ];
    bench.open(Form::new(&heading, inputs, move |values, bench| {
        let ([title, body, after, check], scope) =
            ([0, 1, 2, 3].map(|at| values[at].clone()), scope(&root));
        let (after, check) = (after.split([',', ' ']).map(str::to_owned).collect(), Some(check));
        if !id.is_empty() {
            return submit(
                bench,
                EditEpic {
                    scope,
                    id: id.clone(),
                    title: Some(title),
                    body: Some(body),
                    after: Some(after),
                    check,
                },
            );
        }
        let create = CreateEpic { scope, title, body, after, check };
        Form::send(
            bench,
            |client| client.call(create),
            |bench, created| {
                bench.with_overlay(|board: &mut Board, bench| {
                    board.contents = None;
                    board.lanes.choose(created.item.epic.id);
                    board.follow(bench, None);
                    Next::Stay
                });
            },
        )
    }));
}

fn run_epics(bench: &mut Bench, root: String, id: String) {
    bench.work_before_keys(
        |client| client.call(ListTemplates::default()),
        move |bench, templates| {
            let Some(templates) = bench.or_complain(templates) else { return };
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
            bench.open(Form::new("Run in worktrees", inputs, move |values, bench| {
                let arguments = shlex::split(&values[2])
                    .ok_or_else(|| Error::usage("a quote in the arguments is not closed"))?;
                let (ids, template) = (
                    Vec::from_iter((values[0] == id).then(|| id.clone())),
                    Some(values[1].clone()).filter(|name| name != "default"),
                );
                submit(
                    bench,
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

fn new_worktree(bench: &mut Bench, root: String) {
    let engines = choices([
        ("claude", "On the branch cc/NAME"),
        ("codex", "On cx/NAME"),
        ("agent", "On tp/NAME"),
    ]);
    let inputs = vec![Input::text("Name", "", "fix-login"), Input::choice("Engine", engines)];
    bench.open(Form::new("New worktree", inputs, move |values, bench| {
        submit(
            bench,
            CreateWorktree {
                scope: scope(&root),
                name: values[0].trim().to_owned(),
                engine: Some(values[1].clone()),
            },
        )
    }));
}

/// If something would be lost, it asks again, and names that.
fn remove_tree(bench: &Bench, request: RemoveWorktrees) {
    let forced = RemoveWorktrees { force: true, ..request.clone() };
    bench.calls.call(request, move |bench, reply| {
        match reply {
            Err(error) if error.hint.contains("--force") => {
                let question =
                    format!("{error}. Remove it anyway? It can be restored for 30 days.");
                confirm::ask(bench, question, |bench| ask(bench, forced, |_, _| {}));
            }
            Err(error) => bench.complain(&format!("{error}; {}", error.hint)),
            Ok(_) => {}
        }
        refresh(bench);
    });
}

fn act_on_tree(bench: &mut Bench, action: Action, root: String, tree: &Worktree) {
    let (scope, name) = (scope(&root), tree.name.clone());
    match (action, &tree.kept) {
        (Action::Accept, Some(kept)) => {
            let restore = RestoreWorktree { scope, name: kept.reference.clone(), new_name: None };
            confirm::ask(bench, format!("Restore {name}?"), |bench| ask(bench, restore, |_, _| {}));
        }
        (_, Some(_)) => {}
        (Action::Accept, _) => {
            ask(bench, DiffWorktree { scope, name, stat: false }, |bench, difference| {
                match difference.text.as_str() {
                    "" => bench.tell("it has nothing that its base lacks"),
                    text => {
                        bench.open(Reader::new(format!("Diff · {}", difference.item.name), text))
                    }
                }
            })
        }
        (Action::Remove, _) => {
            confirm::ask(bench, format!("Remove {name} and its branch?"), |bench| {
                remove_tree(
                    bench,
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
            bench.open(Form::new(
                &format!("Check and land {name}"),
                inputs,
                move |values, bench| {
                    let (squash, commit, send) =
                        (values[0] == "squash", values[1] == "commit", values[2] == "send");
                    ask(
                        bench,
                        LandWorktree {
                            scope: scope.clone(),
                            name: name.clone(),
                            squash,
                            commit,
                            send,
                            message: None,
                            ends_with_client: false,
                        },
                        |bench, landed| match landed.warnings.first() {
                            Some(warning) => bench.complain(&format!("landed, but {warning}")),
                            None => bench.tell(&landed.summary()),
                        },
                    );
                    Ok(Next::Close)
                },
            ));
        }
        _ => {}
    }
}

fn new_guide(bench: &mut Bench, root: String) {
    let kinds = GuideKind::ALL.map(|kind| (kind.name(), "Write one in your editor"));
    let inputs = vec![
        Input::choice(
            "Kind",
            [choices(kinds), choices([("import", "Copy a skill's folder")])].concat(),
        ),
        Input::text("Name", "", "or for an import, the folder's path"),
    ];
    bench.open(Form::new("New skill, agent or instructions", inputs, move |values, bench| {
        if values[0] != "import" {
            return Ok(edit_guide(bench, &values[0], values[1].trim(), &root));
        }
        let (scope, path) = (scope(&root), values[1].trim().to_owned());
        let import = |client: &Client| {
            client
                .call(ImportSkill { scope: scope.clone(), path, name: None })
                .and_then(|_| client.call(SyncProject { scope }))
        };
        Form::send(bench, import, |bench, synced| {
            synced.clashes.first().into_iter().for_each(|clash| bench.complain(clash));
            refresh(bench);
        })
    }));
}
