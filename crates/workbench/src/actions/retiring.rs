//! Retiring a terminal: it is closed, its worktree is landed or discarded, and that is removed.

use std::path::Path;

use ttypool_client::Client;
use ttypool_protocol::ops::{Close, LandWorktree, RemoveWorktrees, Tile};
use ttypool_protocol::plan::{TreeState, Worktree};
use ttypool_protocol::{Code, EndpointId, Error, Result};

use super::arranging::closing;
use crate::overlays::{choose, confirm};
use crate::pool::is_running;
use crate::project::Project;
use crate::state::Workbench;

/// A longer list of names would not fit beside its choice in a small window.
const MAX_NAMES_BYTES: usize = 24;

/// What becomes of the work in a worktree.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Land,
    Discard,
    /// It has none that would be lost, so the worktree is only removed.
    Remove,
}

/// Closes the terminals, and then deals with the worktree. It returns what to tell the person.
fn carry_out(
    client: &Client,
    targets: Vec<String>,
    endpoint: EndpointId,
    tree: Option<(Worktree, Fate)>,
) -> Result<String> {
    for target in targets {
        client.call(Close { target })?;
    }
    let Some((Worktree { name, path, .. }, fate)) = tree else {
        return Ok("closed; its history is kept".to_owned());
    };
    let project = Project { endpoint, path };
    let scope = || project.scope();
    let report = match fate {
        Fate::Land => {
            let landed = client.call(LandWorktree {
                scope: scope(),
                name: name.clone(),
                squash: false,
                commit: true,
                send: false,
                message: None,
                ends_with_client: false,
            })?;
            [landed.summary()].into_iter().chain(landed.warnings).collect::<Vec<_>>().join("; ")
        }
        Fate::Discard => format!("{name} is discarded; `ttypool worktree restore` brings it back"),
        Fate::Remove => format!("{name} is removed"),
    };
    let force = fate == Fate::Discard;
    match client.call(RemoveWorktrees { scope: scope(), names: vec![name], merged: false, force }) {
        Ok(_) => Ok(report),
        Err(error) if force => Err(error),
        Err(error) => {
            let landed = if fate == Fate::Land { format!("{report}. ") } else { String::new() };
            let message = format!("{landed}It is not removed: {error}");
            Err(Error::new(error.code, message).hint("retire it again, and discard it"))
        }
    }
}

impl Workbench {
    pub(super) fn retire(&mut self, tile: Tile) {
        let project =
            Project { endpoint: tile.item.endpoint_id.clone(), path: tile.directory.clone() };
        let find = move |client: &Client| project.worktree_around(client);
        self.work_before_keys(find, |workbench, found| match found {
            Ok(Some(tree)) => workbench.ask_for_fate(tile, tree),
            // A directory that is in no project or repository has no worktree.
            Err(error) if !matches!(error.code, Code::NotFound | Code::Usage) => {
                workbench.show_error(&error.message);
            }
            _ => {
                let question = format!("Close {}? Its history is kept.", tile.item.name);
                confirm::ask(workbench, question, |workbench| workbench.close_all(&[tile], None));
            }
        });
    }

    fn ask_for_fate(&mut self, tile: Tile, tree: Worktree) {
        // A worktree cannot be removed while anything runs in it.
        let is_there = |other: &&Tile| {
            let is_inside = Path::new(&other.directory).starts_with(&tree.path);
            other.uid == tile.uid
                || (other.item.endpoint_id == tile.item.endpoint_id
                    && is_running(other)
                    && is_inside)
        };
        let all: Vec<_> = self.pool.tiles.values().filter(is_there).cloned().collect();
        let names: Vec<_> = all.iter().map(|tile| tile.item.name.as_str()).collect();
        let (count, names) = (names.len(), names.join(", "));
        let are_named = names.len() <= MAX_NAMES_BYTES || count == 1;
        let closes =
            if are_named { format!("closes {names}") } else { format!("closes {count} terminals") };
        let base = tree.base.as_deref().unwrap_or_default();
        let (fate, words) = match tree.state {
            TreeState::Uncommitted | TreeState::Unmerged => {
                (Fate::Land, format!("Land all its work on {base}"))
            }
            _ => (Fate::Remove, "Remove it: there is nothing to land".to_owned()),
        };
        let mut choices = vec![
            (Some(fate), words, closes.clone()),
            (Some(Fate::Discard), "Discard it, restorable for 30 days".to_owned(), closes),
        ];
        choices.push((None, "Keep the worktree".to_owned(), format!("closes {}", tile.item.name)));
        let (fates, rows): (Vec<_>, _) =
            choices.into_iter().map(|(fate, words, closes)| (fate, (words, closes))).unzip();
        let title = format!("Retire the worktree {}", tree.name);
        choose::open(self, &title, rows, "", move |workbench, index| match fates[index] {
            Some(fate) if are_named => workbench.close_all(&all, Some((tree, fate))),
            Some(fate) => confirm::ask(workbench, format!("Close {names}?"), move |workbench| {
                workbench.close_all(&all, Some((tree, fate)));
            }),
            None => workbench.close_all(&[tile], None),
        });
    }

    /// The panes stay until all has gone well, so that a failure leaves the agent one key from resumed.
    fn close_all(&mut self, tiles: &[Tile], tree: Option<(Worktree, Fate)>) {
        let lasting = tiles.iter().map(Tile::lasting_target).collect();
        let endpoint = tiles.first().map(|tile| tile.item.endpoint_id.clone()).unwrap_or_default();
        let panes: Vec<_> = tiles.iter().map(|tile| tile.item.target.clone()).collect();
        if let Some((tree, Fate::Land)) = &tree {
            self.show_notice(&format!("checking and landing {}", tree.name));
        }
        self.calls.work(
            |client| carry_out(client, lasting, endpoint, tree),
            move |workbench, report| match report {
                Ok(report) => {
                    workbench.arrange_all(closing(&panes));
                    workbench.show_notice(&report);
                }
                Err(error) => workbench.show_error(&error.with_next_step()),
            },
        );
    }
}
