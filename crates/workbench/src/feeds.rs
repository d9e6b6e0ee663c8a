//! The screens of the terminals that are in sight, straight from their keepers.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use ttypool_client::{Client, KeeperConnection};
use ttypool_protocol::keeper::{Frame, Reply, Request, Viewer};
use ttypool_protocol::ops::{Caller, LastFrame, Located, Tile};
use ttypool_protocol::screen::{Modes, Row, ScreenState, Size};
use ttypool_protocol::terminal::LOCAL;

use crate::bench::Bench;
use crate::pool::is_running;

const RECONNECT_PAUSE: Duration = Duration::from_millis(400);

pub type Feeds = HashMap<String, Feed>;

pub struct Feed {
    /// The terminal and the run of it that this shows.
    run: (String, Option<u32>),
    pub keeper: Option<KeeperConnection>,
    /// That of its pane. A preview has none, and cannot type.
    size: Option<Size>,
    /// When to connect again, to a terminal of another machine whose link has dropped.
    reconnect_at: Option<Instant>,
    pub state: Option<ScreenState>,
    pub rows: Vec<Row>,
}

impl Feed {
    pub fn modes(&self) -> Modes {
        self.state
            .as_ref()
            .filter(|_| self.keeper.is_some())
            .map(|state| state.modes)
            .unwrap_or_default()
    }

    pub fn can_type(&self) -> bool {
        self.size.is_some() && self.keeper.is_some()
    }

    pub fn post(&mut self, request: &Request) -> bool {
        self.keeper.as_mut().is_some_and(|keeper| keeper.post(request))
    }

    fn declare(&mut self, size: Option<Size>) {
        self.size = size;
        self.post(&Request::View(Viewer { author: Caller::person().name, size }));
    }

    /// Returns the rows that changed.
    fn take(&mut self, frame: Frame) -> Vec<u16> {
        self.rows.resize(frame.state.size.rows.into(), Row::default());
        self.state = Some(frame.state);
        let put = |(index, row): (u16, Row)| {
            self.rows.get_mut(usize::from(index)).map(|slot| *slot = row).map(|()| index)
        };
        frame.changed_rows.into_iter().filter_map(put).collect()
    }
}

fn connect(client: &Client, tile: &Tile, can_type: bool) -> Option<KeeperConnection> {
    let located = Located { target: tile.item.target.clone(), uid: tile.uid.clone() };
    let agent = std::env::var_os("SSH_AUTH_SOCK").filter(|agent| !agent.is_empty());
    if let Some(agent) = agent.filter(|_| can_type && located.far_endpoint().is_none()) {
        // On a full disk the person should still get in.
        let _ = client.places.link_ssh_agent(&tile.uid, Path::new(&agent));
    }
    KeeperConnection::view(client, &located).and_then(KeeperConnection::without_blocking).ok()
}

impl Bench {
    /// Connects to just those terminals that the last drawing has shown.
    pub fn follow_drawing(&mut self) {
        let wanted = std::mem::take(&mut self.canvas.wanted);
        self.feeds.retain(|target, _| wanted.contains_key(target));
        for (target, size) in wanted {
            let Some(tile) = self.pool.tiles.get(&target) else { continue };
            let run = (tile.uid.clone(), tile.item.pid);
            let is_same =
                |feed: &&mut Feed| feed.run == run && feed.size.is_some() == size.is_some();
            let (mut state, mut rows) = (None, Vec::new());
            if let Some(feed) = self.feeds.get_mut(&target).filter(is_same) {
                if tile.is_stale {
                    // Keys typed now would land who knows when.
                    (feed.keeper, feed.reconnect_at) = (None, Some(Instant::now()));
                } else if feed.size != size {
                    feed.declare(size);
                }
                let due = feed.reconnect_at.filter(|_| !tile.is_stale);
                if due.is_none_or(|at| at > Instant::now()) {
                    due.inspect(|at| self.canvas.redraw_by(*at));
                    continue;
                }
                (state, rows) = (feed.state.take(), std::mem::take(&mut feed.rows));
            }
            let keeper = is_running(tile)
                .then(|| connect(&self.calls.client, tile, size.is_some()))
                .flatten();
            let is_cut = keeper.is_none() && is_running(tile) && tile.item.endpoint_id != LOCAL;
            let reconnect_at = is_cut.then(|| Instant::now() + RECONNECT_PAUSE);
            reconnect_at.inspect(|at| self.canvas.redraw_by(*at));
            let mut feed = Feed { run, keeper, size, reconnect_at, state, rows };
            feed.declare(size);
            self.colors.inspect(|colors| _ = feed.post(&Request::Colors(*colors)));
            if !feed.post(&Request::Frame) {
                self.fetch_last_frame(target.clone());
            }
            self.feeds.insert(target, feed);
        }
    }

    fn fetch_last_frame(&self, target: String) {
        self.calls.call(LastFrame { target: target.clone() }, move |bench, frame| {
            let feed = bench.feeds.get_mut(&target).filter(|feed| feed.keeper.is_none());
            if let (Some(feed), Ok(Some(frame))) = (feed, frame) {
                feed.take(frame);
            }
        });
    }

    pub fn read_feed(&mut self, target: &str) {
        let Some(feed) = self.feeds.get_mut(target) else { return };
        let Some(keeper) = &mut feed.keeper else { return };
        let is_open = keeper.receive();
        let replies: Vec<_> = std::iter::from_fn(|| keeper.take()).collect();
        // Only queued, since waking the keeper would hold up the drawing of this frame.
        if replies.iter().any(|reply| matches!(reply, Reply::Frame(_))) {
            keeper.queue(&Request::Frame);
        }
        let (mut changed, mut has_ended) = (None, false);
        for reply in replies {
            let Reply::Frame(mut frame) = reply else { continue };
            if feed.size.is_some() {
                frame.clipboard.take().inspect(|body| self.window.pass_clipboard(body));
                self.window.page.extend(frame.bell.then_some('\x07'));
            }
            let outline = |state: &ScreenState| {
                (state.size, state.modes, state.cursor.shape, state.title.clone())
            };
            self.is_stale |= feed.state.as_ref().map(outline) != Some(outline(&frame.state));
            has_ended |= frame.ended;
            changed.get_or_insert_with(Vec::new).extend(feed.take(frame));
        }
        if has_ended || !is_open {
            (feed.keeper, self.is_stale) = (None, true);
        }
        if !is_open
            && !has_ended
            && self.pool.tiles.get(target).is_some_and(|tile| tile.item.endpoint_id != LOCAL)
        {
            feed.reconnect_at = Some(Instant::now() + RECONNECT_PAUSE);
        } else if !is_open && !has_ended {
            self.fetch_last_frame(target.to_owned());
        }
        changed.inspect(|rows| self.redraw_rows(target, rows));
    }
}
