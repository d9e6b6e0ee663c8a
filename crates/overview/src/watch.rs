//! The pool as a stream of changes, for the workbench.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use ttypool_plan::ports::Ports;
use ttypool_pool::{Call, Perform, Pool, Record, blocking};
use ttypool_protocol::layout::WindowId;
use ttypool_protocol::ops::{Overview, Tile, Watch};
use ttypool_protocol::terminal::{Item, LOCAL, State};
use ttypool_protocol::{EndpointId, Result, TerminalUid};

use crate::worktrees::Worktrees;
use crate::{Views, repository};

/// Changes that come within this time are sent together.
const INTERVAL: Duration = Duration::from_millis(20);

impl Perform<Views> for Watch {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<()> {
        let _open = self.window.map(|id| OpenWindow { id, pool: Arc::clone(&call.pool) });
        stream(views, call).await
    }
}

/// Tells the pool when a window has gone, however that happens.
struct OpenWindow {
    id: WindowId,
    pool: Arc<Pool>,
}

impl Drop for OpenWindow {
    fn drop(&mut self) {
        let (id, pool) = (self.id, Arc::clone(&self.pool));
        tokio::spawn(async move { pool.forget_window(id).await });
    }
}

/// The tiles that the watcher has been sent, by each terminal's endpoint and uid.
type SentTiles = HashMap<(EndpointId, TerminalUid), Tile>;

fn key(tile: &Tile) -> (EndpointId, TerminalUid) {
    (tile.item.endpoint_id.clone(), tile.uid.clone())
}

async fn stream(views: &Views, call: Call<Watch>) -> Result<()> {
    let registry = call.pool.registry();
    let endpoints = &views.endpoints;
    let with_endpoints = !call.is_relayed;
    if with_endpoints {
        endpoints.connect_all();
    }
    let mut revision = registry.revision();
    let mut layout = call.pool.watch_layout();
    let mut endpoint_changes = endpoints.subscribe();
    let mut sent_tiles = SentTiles::new();
    let mut seen = 0;
    let mut sent_layout = None;
    let mut sent_endpoints = None;
    let mut plans = views.scheduler.watch_plans();
    let mut worktrees = Worktrees::new(Ports::of(call.pool.places()));
    let mut in_worktrees = HashSet::new();
    let mut sent_given_up = None;
    let mut have_endpoints_changed = with_endpoints;
    loop {
        let arranged = layout.borrow_and_update().clone();
        let wants_ports = !in_worktrees.is_empty() || worktrees.has_ports();
        let is_look_due = wants_ports && worktrees.next_look() <= Instant::now();
        let have_ports_changed = is_look_due && worktrees.look_at_ports().await?;
        plans.mark_unchanged();
        if worktrees.take_pull_requests(views.scheduler.pull_requests()) || have_ports_changed {
            seen = 0;
        }
        let before = std::mem::replace(&mut seen, *revision.borrow_and_update());
        let fresh = |record: &Record| {
            (record.revision > before && record.is_visible()).then(|| tile(record))
        };
        let fresh = registry.all().iter().filter_map(|terminal| terminal.read(fresh)).collect();
        let mut tiles = blocking(|| Ok(with_checkouts(fresh))).await?;
        for tile in &mut tiles {
            worktrees.describe(tile);
            match tile.item.state == State::Running && worktrees.holds(tile) {
                true => in_worktrees.insert(tile.uid.clone()),
                false => in_worktrees.remove(&tile.uid),
            };
        }
        in_worktrees.retain(|uid| registry.by_uid(uid).is_some());
        let mut work_items = views.scheduler.work_items();
        work_items.extend(if with_endpoints { endpoints.work_items() } else { Vec::new() });
        let layout_news =
            (sent_layout.replace(arranged.revision) != Some(arranged.revision)).then_some(arranged);
        let given_up =
            Some(work_items).filter(|now| sent_given_up.replace(now.clone()).as_ref() != Some(now));
        let mut news = Overview { layout: layout_news, given_up, ..Overview::default() };
        let far_tiles = have_endpoints_changed.then(|| endpoints.tiles());
        let far_keys: Option<HashSet<_>> =
            far_tiles.as_ref().map(|tiles| tiles.iter().map(key).collect());
        let is_gone = |own: &(EndpointId, TerminalUid), _: &mut Tile| match own.0 == LOCAL {
            true => registry.by_uid(&own.1).is_none(),
            false => far_keys.as_ref().is_some_and(|keys| !keys.contains(own)),
        };
        news.removed.extend(sent_tiles.extract_if(is_gone).map(|(_, tile)| tile.item.target));
        if let Some(far_tiles) = far_tiles {
            tiles.extend(far_tiles);
            news.endpoints = Some(endpoints.describe())
                .filter(|now| sent_endpoints.replace(now.clone()).as_ref() != Some(now));
        }
        for tile in tiles {
            let old = sent_tiles.insert(key(&tile), tile.clone());
            if old.as_ref() != Some(&tile) {
                news.removed
                    .extend(old.map(|old| old.item.target).filter(|old| *old != tile.item.target));
                news.changed.push(tile);
            }
        }
        if !news.removed.is_empty()
            || !news.changed.is_empty()
            || news.layout.is_some()
            || news.endpoints.is_some()
            || news.given_up.is_some()
        {
            let _ = call.items.send(news).await;
        }
        tokio::time::sleep(INTERVAL).await;
        have_endpoints_changed = tokio::select! {
            _ = endpoint_changes.changed(), if with_endpoints => true,
            _ = revision.changed() => false,
            _ = layout.changed() => false,
            _ = plans.changed() => false,
            () = sleep_until(worktrees.next_look()), if wants_ports || !in_worktrees.is_empty() => false,
        };
    }
}

fn tile(record: &Record) -> Tile {
    let conversation = record.tracker().conversation();
    let agents_directory = conversation.filter(|c| !c.has_left).and_then(|c| c.cwd.as_ref());
    let needed = record.inbox_item();
    let alerted_at = needed.as_ref().filter(|item| item.alert.is_some()).map(|item| item.since);
    Tile {
        item: Item { last_output_at: None, ..record.item() },
        uid: record.uid.clone(),
        need: needed.as_ref().map(|item| item.status),
        item_id: needed.as_ref().map(|item| item.id.clone()),
        outcome: needed.as_ref().and_then(|item| item.outcome),
        alert: needed.as_ref().and_then(|item| item.alert),
        put_off_until: needed.as_ref().and_then(|item| item.put_off_until),
        since: alerted_at.unwrap_or(record.status_since()),
        reason: needed.and_then(|item| item.reason),
        watch: record.output_watch(),
        shell: record.shell_activity(),
        prompts: conversation.map(|own| own.topic.prompts()).unwrap_or_default(),
        is_left: record.is_left(),
        request_count: record.tracker().request_entries().len(),
        is_unseen: record.has_unseen_end(),
        directory: agents_directory.or(record.shell_cwd.as_ref()).unwrap_or(&record.cwd).clone(),
        project: String::new(),
        branch: None,
        pull_request: None,
        listening: Vec::new(),
        notice: record.standing_notice(),
        is_stale: false,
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
