//! The screens of the terminals that are in sight, straight from their keepers.

use std::collections::HashMap;
use std::path::Path;

use ttypool_client::{Client, KeeperConnection};
use ttypool_protocol::keeper::{Frame, Reply, Request, Viewer};
use ttypool_protocol::ops::{Caller, LastFrame, Tile};
use ttypool_protocol::screen::{Modes, Row, ScreenState, Size};

use crate::bench::Bench;
use crate::pool::is_running;

pub type Feeds = HashMap<String, Feed>;

pub struct Feed {
    /// The terminal and the run of it that this shows.
    run: (String, Option<u32>),
    pub keeper: Option<KeeperConnection>,
    /// That of its pane. A preview has none, and cannot type.
    size: Option<Size>,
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
    if let Some(agent) =
        std::env::var_os("SSH_AUTH_SOCK").filter(|agent| !agent.is_empty() && can_type)
    {
        // On a full disk the person should still get in.
        let _ = client.places.link_ssh_agent(&tile.uid, Path::new(&agent));
    }
    let socket = client.places.keeper_socket(&tile.uid).ok()?;
    KeeperConnection::connect(&socket).and_then(KeeperConnection::without_blocking).ok()
}

impl Bench {
    /// Views just those terminals that the last drawing has shown.
    pub fn follow_drawing(&mut self) {
        let wanted = std::mem::take(&mut self.canvas.wanted);
        self.feeds.retain(|target, _| wanted.contains_key(target));
        for (target, size) in wanted {
            let Some(tile) = self.pool.tiles.get(&target) else { continue };
            let run = (tile.uid.clone(), tile.item.pid);
            let is_same =
                |feed: &&mut Feed| feed.run == run && feed.size.is_some() == size.is_some();
            if let Some(feed) = self.feeds.get_mut(&target).filter(is_same) {
                if feed.size != size {
                    feed.declare(size);
                }
                continue;
            }
            let keeper = is_running(tile)
                .then(|| connect(&self.calls.client, tile, size.is_some()))
                .flatten();
            let mut feed = Feed { run, keeper, size, state: None, rows: Vec::new() };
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
            feed.post(&Request::Frame);
        }
        if has_ended || !is_open {
            (feed.keeper, self.is_stale) = (None, true);
        }
        if !is_open && !has_ended {
            self.fetch_last_frame(target.to_owned());
        }
        changed.inspect(|rows| self.redraw_rows(target, rows));
    }
}
