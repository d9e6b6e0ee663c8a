//! Opens the tabs and commands of a project's layout file. `ttypool pane open` uses it too.

use std::path::Path;

use ttypool_client::Client;
use ttypool_config::project_layout::{FILE, Pane, ProjectLayout};
use ttypool_config::typed;
use ttypool_protocol::layout::{Change, MAX_NAME_CHARS, SharedLayout};
use ttypool_protocol::ops::{Create, Kill, Scope, Selection, Show, TrustProject};
use ttypool_protocol::plan::ProjectItem;
use ttypool_protocol::terminal::State;
use ttypool_protocol::{Code, Error, Result};

/// A terminal of a layout has this tag, with its project's root. That tells it from another
/// terminal that has its name.
const TAG: &str = "layout";

/// A project's layout whose terminals are running.
pub struct Opening {
    /// The first pane's terminal, which gets the focus.
    pub focus: String,
    workspace: String,
    layout: ProjectLayout,
    /// The terminal of each pane, in the order of the file.
    targets: Vec<String>,
}

enum Step {
    Reuse(String),
    Start(Box<Create>),
}

/// Starts each terminal of a project's layout that is not running already.
pub fn start(client: &Client, scope: Scope) -> Result<Opening> {
    let project = client.call(TrustProject { scope, trusted: None })?.item;
    let layout = ProjectLayout::load(Path::new(&project.path))?.ok_or_else(|| {
        Error::new(Code::NotFound, format!("{} has no {FILE}", project.name))
            .hint("write one with a [[tab]] for each tab")
    })?;
    if !project.trusted {
        let message =
            format!("the layout came with the files of {}, which is not trusted", project.name);
        return Err(Error::new(Code::Conflict, message)
            .hint("the user can allow it with `ttypool project trust`"));
    }
    let by_default = || project.name.chars().take(MAX_NAME_CHARS).collect();
    let workspace = layout.workspace.clone().unwrap_or_else(by_default);
    let of_pane = |pane: &Pane, error: Error| Error {
        message: format!("{}: {}", pane.origin, error.message),
        ..error
    };
    // Nothing starts unless every pane has its directory and its name.
    let steps = (layout.panes())
        .map(|pane| plan(client, &project, &workspace, pane).map_err(|error| of_pane(pane, error)))
        .collect::<Result<Vec<_>>>()?;
    let (mut targets, mut started) = (Vec::new(), Vec::new());
    for (pane, step) in layout.panes().zip(steps) {
        match step {
            Step::Reuse(target) => targets.push(target),
            Step::Start(create) => {
                let new = client.call(*create).map_err(|error| of_pane(pane, error));
                let new = new.inspect_err(|_| kill(client, &started))?;
                started.push(new.target.clone());
                targets.push(new.target);
            }
        }
    }
    Ok(Opening { focus: targets[0].clone(), workspace, layout, targets })
}

/// Ends the terminals of a layout that could not be started whole, since they would have no panes.
fn kill(client: &Client, targets: &[String]) {
    for target in targets {
        let selection = Selection { targets: vec![target.clone()], ..Selection::default() };
        // The error that the person needs is the layout's.
        let _ = client.call(Kill { selection, grace_ms: None });
    }
}

fn plan(client: &Client, project: &ProjectItem, workspace: &str, pane: &Pane) -> Result<Step> {
    // A colon would be read as the end of an endpoint's name.
    let name = format!("{workspace}-{}", pane.name).replace(':', "-");
    match client.call(Show { target: name.clone() }).map(|shown| shown.item) {
        Ok(item) if item.state != State::Running => {}
        Ok(item) if item.tags.get(TAG) == Some(&project.path) => {
            return Ok(Step::Reuse(item.target));
        }
        Ok(_) => {
            return Err(Error::new(Code::Conflict, format!("another terminal is named {name:?}"))
                .hint("rename that one, or give the layout another workspace"));
        }
        Err(error) if error.code == Code::NotFound => {}
        Err(error) => return Err(error),
    }
    Ok(Step::Start(Box::new(Create {
        command: pane.command.clone(),
        name: Some(name),
        replace: true,
        cwd: typed::start_directory(Path::new(&project.path).join(&pane.directory))?,
        tags: [(TAG.to_owned(), project.path.clone())].into(),
        origin: ttypool_client::origin(),
        ..Create::default()
    })))
}

impl Opening {
    /// Returns the changes that put the terminals in their tabs. A tab whose terminals all have
    /// panes in `present` stays as the person has arranged it.
    pub fn changes(&self, present: &SharedLayout) -> Vec<Change> {
        let mut changes = vec![Change::Workspace { name: self.workspace.clone() }];
        let mut rest = self.targets.as_slice();
        for (position, tab) in self.layout.tabs.iter().enumerate() {
            let targets;
            (targets, rest) = rest.split_at(tab.panes.len());
            if targets.iter().all(|target| present.holds(target)) {
                continue;
            }
            let first = || targets[0].clone();
            changes.extend([
                Change::NewTab { target: first() },
                Change::NameTab { target: first(), name: tab.name.clone() },
            ]);
            changes.extend(targets.windows(2).zip(&tab.panes[1..]).map(|(pair, pane)| {
                Change::Split {
                    target: pair[1].clone(),
                    beside: Some(pair[0].clone()),
                    side: pane.side,
                    share: pane.share,
                    takes_focus: false,
                }
            }));
            changes.extend(tab.shape.map(|shape| Change::Shape { target: first(), shape }));
            changes.push(Change::MoveTab {
                target: first(),
                workspace: None,
                position: Some(position),
            });
        }
        changes.push(Change::Show { target: self.focus.clone() });
        changes
    }
}
