//! `ttypool pane`.

use std::num::NonZeroUsize;

use serde::Serialize;
use serde_json::json;
use ttypool_client::Client;
use ttypool_config::typed::share;
use ttypool_protocol::layout::{Axis, Change, Layout, Place, Shape, Side};
use ttypool_protocol::ops::{Arrange, Show};
use ttypool_protocol::{Code, Error};
use ttypool_workbench::project_layout;

use super::planning::ProjectFlag;
use super::terminal::create;
use crate::output::{Outcome, Output, Tint, lines};
use crate::table::Table;

/// Arrange the workbench, whether or not it is open
///
/// A terminal is in at most one pane, so its id or name names that pane too. The focus is that of
/// the window that was used last.
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  ttypool pane split --down -- npm run dev")]
pub enum Command {
    /// Split a pane, with a new terminal or one from the pool
    #[command(after_help = "\
Examples:
  ttypool pane split --name logs --size 30% -- tail -f server.log
  ttypool pane split editor --down --terminal tests --no-focus")]
    Split(Split),
    /// Go to a terminal's pane or, if it has none, show it in the focused one
    #[command(after_help = "Example:\n  ttypool pane focus server")]
    Focus {
        /// A terminal's id or name
        target: String,
        /// Open it in a new tab
        #[arg(long, conflicts_with = "float")]
        tab: bool,
        /// Open it as the floating terminal
        #[arg(long)]
        float: bool,
        /// Go to this workspace first, and make it if need be
        #[arg(long, value_name = "NAME")]
        workspace: Option<String>,
    },
    /// Set a pane's share of its tab
    #[command(
        visible_alias = "size",
        after_help = "Example:\n  ttypool pane resize editor --width 62%"
    )]
    #[command(group = clap::ArgGroup::new("how").required(true).multiple(true))]
    Resize {
        /// The pane's terminal [default: the focused pane]
        target: Option<String>,
        /// The pane's share of the width, such as 60% or 0.6
        #[arg(long, value_name = "SHARE", value_parser = share, group = "how")]
        width: Option<f64>,
        /// The pane's share of the height, such as 60% or 0.6
        #[arg(long, value_name = "SHARE", value_parser = share, group = "how")]
        height: Option<f64>,
        /// Even out all the panes of its tab
        #[arg(long, group = "how")]
        even: bool,
    },
    /// Give a pane the whole tab
    #[command(after_help = "Example:\n  ttypool pane zoom editor")]
    Zoom {
        /// The pane's terminal [default: the focused pane]
        target: Option<String>,
        /// Show the other panes again
        #[arg(long)]
        off: bool,
    },
    /// Close a pane. Its terminal keeps running
    #[command(after_help = "Example:\n  ttypool pane close logs")]
    Close {
        /// The pane's terminal [default: the focused pane]
        target: Option<String>,
        /// Close every pane of its tab
        #[arg(long)]
        tab: bool,
    },
    /// Have two terminals trade panes, also across tabs
    #[command(after_help = "Example:\n  ttypool pane swap logs editor")]
    Swap {
        /// A terminal that has a pane
        target: String,
        /// The other one [default: the focused pane]
        other: Option<String>,
    },
    /// Give the panes of a tab a standard shape
    #[command(after_help = "Example:\n  ttypool pane shape main-left")]
    Shape {
        /// columns, rows, main-top, main-left, tiled, main-bottom or main-right
        shape: Shape,
        /// Any terminal of the tab [default: the focused pane]
        target: Option<String>,
    },
    /// Move a pane's tab to another position or workspace
    #[command(after_help = "Example:\n  ttypool pane move-tab logs --workspace shop --to 1")]
    #[command(group = clap::ArgGroup::new("where").required(true).multiple(true))]
    MoveTab {
        /// Any terminal of the tab [default: the focused pane]
        target: Option<String>,
        /// The tab's new number, from 1 [default: the last]
        #[arg(long, value_name = "N", group = "where")]
        to: Option<NonZeroUsize>,
        /// The workspace, which is made if need be
        #[arg(long, value_name = "NAME", group = "where")]
        workspace: Option<String>,
    },
    /// Open the tabs and commands of a project's .ttypool/layout.toml
    ///
    /// Its commands need `ttypool project trust`. What is running already is not started again.
    #[command(after_help = "Example:\n  ttypool pane open --project shop")]
    Open(ProjectFlag),
    /// List the panes of every workspace
    #[command(after_help = "Example:\n  ttypool pane list --json")]
    List,
}

#[derive(clap::Args)]
pub struct Split {
    /// The pane to split [default: the focused one]
    #[arg(value_name = "PANE")]
    beside: Option<String>,
    /// Put the new pane below, and not to the right
    #[arg(long)]
    down: bool,
    /// The new pane's share of the room, such as 30% or 0.3
    #[arg(long, value_name = "SHARE", value_parser = share, default_value = "50%")]
    size: f64,
    /// Leave the focus where it is
    #[arg(long)]
    no_focus: bool,
    /// Show this terminal, and start none
    #[arg(long, value_name = "TARGET", conflicts_with_all = ["command", "name", "cwd"])]
    terminal: Option<String>,
    #[command(flatten)]
    options: create::Options,
    /// The program and its arguments [default: your shell]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

#[derive(Serialize)]
struct Pane<'a> {
    target: &'a str,
    workspace: &'a str,
    /// The tab's number, from 1. The floating terminal is in no tab, and has no place.
    tab: Option<usize>,
    #[serde(flatten)]
    place: Option<Place>,
    focused: bool,
    visible: bool,
    zoomed: bool,
}

fn panes(layout: &Layout) -> Vec<Pane<'_>> {
    let mut panes = Vec::new();
    for workspace in layout.workspaces() {
        let pane = |target, tab, place| Pane {
            target,
            workspace: &workspace.name,
            tab,
            place,
            focused: layout.focus() == Some(target),
            visible: layout.is_in_sight(target),
            zoomed: layout.tab_of(target).is_some_and(|tab| tab.is_zoomed && tab.focus == target),
        };
        for (number, tab) in (1..).zip(&workspace.tabs) {
            panes.extend(
                tab.root
                    .places()
                    .into_iter()
                    .map(|(target, place)| pane(target, Some(number), Some(place))),
            );
        }
        panes.extend(workspace.float.as_deref().map(|target| pane(target, None, None)));
    }
    panes
}

fn table(panes: &[Pane<'_>], out: &Output) -> String {
    let mut table = Table::default();
    table.heading(["WORKSPACE", "TAB", "TARGET", "WIDTH", "HEIGHT", ""]);
    for pane in panes {
        let tab = pane.tab.map_or("float".to_owned(), |tab| tab.to_string());
        let shares = [pane.place.map(|place| place.width), pane.place.map(|place| place.height)];
        let [width, height] = shares
            .map(|share| share.map_or(String::new(), |share| format!("{:.0}%", share * 100.0)));
        let notes = [(pane.focused, "focused"), (pane.zoomed, "zoomed")]
            .map(|(holds, note)| if holds { note } else { "" });
        table.push(
            [pane.workspace, &tab, pane.target, &width, &height, notes.join(" ").trim()]
                .map(|cell| (cell, Tint::Plain)),
        );
    }
    table.render(out)
}

impl Command {
    pub fn run(self, out: &Output) -> Outcome {
        let client = Client::from_env()?;
        let resolve = |target: Option<String>| match target {
            Some(target) => client.call(Show { target }).map(|shown| shown.item.target),
            None => client.call(Arrange::default())?.focus().map(str::to_owned).ok_or_else(|| {
                Error::new(Code::NotFound, "no pane is open")
                    .hint("`ttypool pane focus TARGET` opens one")
            }),
        };
        let (subject, mut changes);
        match self {
            Self::List => {
                let layout = client.call(Arrange::default())?;
                return out.result("pane_list", json!({"items": panes(&layout)}), || {
                    table(&panes(&layout), out)
                });
            }
            Self::Split(Split { beside, down, size, no_focus, terminal, options, command }) => {
                let beside = beside.map(|beside| resolve(Some(beside))).transpose()?;
                subject = match terminal {
                    None => client.call(options.request(command)?)?.target,
                    named => resolve(named)?,
                };
                let side = if down { Side::Down } else { Side::Right };
                changes = vec![Change::Split {
                    target: subject.clone(),
                    beside,
                    side,
                    share: size,
                    takes_focus: !no_focus,
                }];
            }
            Self::Focus { target, tab, float, workspace } => {
                subject = resolve(Some(target))?;
                let target = subject.clone();
                changes = Vec::from_iter(workspace.map(|name| Change::Workspace { name }));
                changes.push(match (tab, float) {
                    (true, _) => Change::NewTab { target },
                    (_, true) => Change::Float { target: Some(target) },
                    _ => Change::Show { target },
                });
            }
            Self::Resize { target, width, height, even } => {
                subject = resolve(target)?;
                changes = Vec::from_iter(
                    even.then(|| Change::Even { target: subject.clone(), among: None }),
                );
                for (axis, share) in [(Axis::Width, width), (Axis::Height, height)] {
                    changes.extend(share.map(|share| Change::Size {
                        target: subject.clone(),
                        axis,
                        share,
                    }));
                }
            }
            Self::Zoom { target, off } => {
                subject = resolve(target)?;
                changes = vec![Change::Zoom { target: subject.clone(), is_on: !off }];
            }
            Self::Close { target, tab } => {
                subject = resolve(target)?;
                let layout = tab.then(|| client.call(Arrange::default())).transpose()?;
                let tab = layout.as_ref().and_then(|layout| layout.tab_of(&subject));
                let targets = tab.map_or(vec![subject.as_str()], |tab| tab.root.targets());
                let close = |target: &str| Change::Close { target: target.to_owned() };
                changes = targets.into_iter().map(close).collect();
            }
            Self::Swap { target, other } => {
                subject = resolve(Some(target))?;
                let layout = client.call(Arrange::default())?;
                changes = vec![Change::swap(&layout.shared, &subject, &resolve(other)?)];
            }
            Self::Shape { shape, target } => {
                subject = resolve(target)?;
                changes = vec![Change::Shape { target: subject.clone(), shape }];
            }
            Self::MoveTab { target, to, workspace } => {
                subject = resolve(target)?;
                let position = to.map(|number| number.get() - 1);
                changes = vec![Change::MoveTab { target: subject.clone(), workspace, position }];
            }
            Self::Open(project) => {
                let opening = project_layout::start(&client, project.scope())?;
                changes = opening.changes(&client.call(Arrange::default())?.shared);
                subject = opening.focus;
            }
        }
        let layout = client.call(Arrange { changes, window: None })?;
        out.result("pane", json!({"target": subject, "items": panes(&layout)}), || {
            lines([&subject])
        })
    }
}
