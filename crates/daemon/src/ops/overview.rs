//! The pool as a stream of changes, for the workbench.

use std::collections::HashMap;
use std::time::Duration;

use ttypool_protocol::Result;
use ttypool_protocol::ops::{Overview, Tile, Watch};
use ttypool_protocol::terminal::Item;

use super::{Call, Perform};
use crate::record::Record;
use crate::{blocking, repository};

/// Changes that come faster are told together.
const INTERVAL: Duration = Duration::from_millis(20);

impl Perform for Watch {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<()> {
        let registry = &call.pool.registry;
        let (mut revision, mut layout) = (registry.revision(), call.pool.layout.subscribe());
        let (mut told, mut seen, mut layout_told) = (HashMap::<String, Tile>::new(), 0, None);
        loop {
            let arranged = layout.borrow_and_update().clone();
            let before = std::mem::replace(&mut seen, *revision.borrow_and_update());
            let fresh = |record: &Record| {
                (record.revision > before && record.is_visible()).then(|| tile(record))
            };
            let fresh = registry.all().iter().filter_map(|terminal| terminal.read(fresh)).collect();
            let gone = told.extract_if(|uid, _| registry.by_uid(uid).is_none());
            let mut news = Overview {
                removed: gone.map(|(_, tile)| tile.item.target).collect(),
                changed: Vec::new(),
                layout: (layout_told.replace(arranged.revision) != Some(arranged.revision))
                    .then_some(arranged),
            };
            for tile in blocking(|| Ok(with_checkouts(fresh))).await? {
                let old = told.insert(tile.uid.clone(), tile.clone());
                if old.as_ref() != Some(&tile) {
                    news.removed.extend(
                        old.map(|old| old.item.target).filter(|old| *old != tile.item.target),
                    );
                    news.changed.push(tile);
                }
            }
            if !news.removed.is_empty() || !news.changed.is_empty() || news.layout.is_some() {
                let _ = call.items.send(news).await;
            }
            tokio::time::sleep(INTERVAL).await;
            tokio::select! {
                _ = revision.changed() => {}
                _ = layout.changed() => {}
            }
        }
    }
}

fn tile(record: &Record) -> Tile {
    let conversation = record.tracker.conversation();
    let agents_directory = conversation.filter(|c| !c.has_left).and_then(|c| c.cwd.as_ref());
    let status_since = record.tracker.agent().map(|agent| agent.since);
    Tile {
        item: Item { last_output_at: None, ..record.item() },
        uid: record.uid.clone(),
        need: record.inbox_item().map(|item| item.status),
        is_unseen: record.is_unseen || record.is_end_unseen,
        since: record.exited_at.or(status_since).or(record.started_at).unwrap_or(record.created_at),
        directory: agents_directory.or(record.shell_cwd.as_ref()).unwrap_or(&record.cwd).clone(),
        project: String::new(),
        branch: None,
        can_resume: conversation
            .is_some_and(|c| c.session_id.is_some() && (c.has_left || !record.is_running())),
    }
}

fn with_checkouts(mut tiles: Vec<Tile>) -> Vec<Tile> {
    let mut known = HashMap::new();
    for tile in &mut tiles {
        let find = |directory: &String| repository::checkout_around(directory.as_ref());
        let checkout = known.entry(tile.directory.clone()).or_insert_with_key(find);
        tile.project.clone_from(tile.item.tags.get("project").unwrap_or(&checkout.project));
        tile.branch.clone_from(&checkout.branch);
    }
    tiles
}
