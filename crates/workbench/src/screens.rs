//! Follows the screens of the terminals in sight. They come straight from the keepers.

use std::path::Path;
use std::time::{Duration, Instant};

use ttypool_client::{Client, KeeperConnection};
use ttypool_protocol::keeper::{Reply, Request};
use ttypool_protocol::ops::{LastFrame, Located, Tile};
use ttypool_protocol::screen::{ScreenState, Size};
use ttypool_protocol::terminal::LOCAL;

use crate::pool::is_running;
use crate::state::{LiveScreen, Workbench};

const RECONNECT_PAUSE: Duration = Duration::from_millis(400);

/// Connects to a terminal's keeper, for a pane of this size or, with no size, for a preview.
fn connect(client: &Client, tile: &Tile, pane_size: Option<Size>) -> Option<KeeperConnection> {
    let located = Located { target: tile.item.target.clone(), uid: tile.uid.clone() };
    let agent = std::env::var_os("SSH_AUTH_SOCK").filter(|agent| !agent.is_empty());
    if pane_size.is_some()
        && located.far_endpoint().is_none()
        && let Some(agent) = agent
    {
        // The link fails on a full disk, and the person must still be able to type.
        let _ = client.places.link_ssh_agent(&tile.uid, Path::new(&agent));
    }
    KeeperConnection::view(client, &located).and_then(KeeperConnection::without_blocking).ok()
}

impl Workbench {
    /// Connects to the terminals that the last drawing showed, and disconnects from all others.
    pub fn connect_shown_screens(&mut self) {
        let wanted = std::mem::take(&mut self.canvas.wanted);
        self.screens.retain(|target, _| wanted.contains_key(target));
        for (target, size) in wanted {
            let Some(tile) = self.pool.tiles.get(&target) else { continue };
            let run = (tile.uid.clone(), tile.item.pid);
            let is_same = |screen: &&mut LiveScreen| {
                screen.run == run && screen.size.is_some() == size.is_some()
            };
            let mut state = None;
            let mut rows = Vec::new();
            if let Some(screen) = self.screens.get_mut(&target).filter(is_same) {
                if tile.is_stale {
                    // The endpoint does not answer, so keys typed now could arrive at any later
                    // time.
                    screen.keeper = None;
                    screen.reconnect_at = Some(Instant::now());
                } else if screen.size != size {
                    screen.declare(size);
                }
                let due = if tile.is_stale { None } else { screen.reconnect_at };
                if due.is_none_or(|at| at > Instant::now()) {
                    due.inspect(|at| self.canvas.redraw_by(*at));
                    continue;
                }
                state = screen.state.take();
                rows = std::mem::take(&mut screen.rows);
            }
            let keeper =
                is_running(tile).then(|| connect(&self.calls.client, tile, size)).flatten();
            let has_lost_link =
                keeper.is_none() && is_running(tile) && tile.item.endpoint_id != LOCAL;
            let reconnect_at = has_lost_link.then(|| Instant::now() + RECONNECT_PAUSE);
            reconnect_at.inspect(|at| self.canvas.redraw_by(*at));
            let mut screen = LiveScreen { run, keeper, size, reconnect_at, state, rows };
            screen.declare(size);
            self.colors.inspect(|colors| _ = screen.post(&Request::Colors(*colors)));
            if !screen.post(&Request::Frame) {
                self.fetch_last_frame(target.clone());
            }
            self.screens.insert(target, screen);
        }
    }

    fn fetch_last_frame(&self, target: String) {
        self.calls.call(LastFrame { target: target.clone() }, move |workbench, frame| {
            let screen =
                workbench.screens.get_mut(&target).filter(|screen| screen.keeper.is_none());
            if let (Some(screen), Ok(Some(frame))) = (screen, frame) {
                screen.take(frame);
            }
        });
    }

    pub fn read_screen(&mut self, target: &str) {
        let Some(screen) = self.screens.get_mut(target) else { return };
        let Some(keeper) = &mut screen.keeper else { return };
        let is_open = keeper.receive();
        let replies: Vec<_> = std::iter::from_fn(|| keeper.take()).collect();
        // The request is queued and not sent yet, since waking the keeper would delay this frame's
        // drawing.
        if replies.iter().any(|reply| matches!(reply, Reply::Frame(_))) {
            keeper.queue(&Request::Frame);
        }
        let mut changed = None;
        let mut has_ended = false;
        for reply in replies {
            let Reply::Frame(mut frame) = reply else { continue };
            if screen.size.is_some() {
                frame.clipboard.take().inspect(|body| self.window.pass_clipboard(body));
                self.window.pending.extend(frame.bell.then_some('\x07'));
            }
            let outline = |state: &ScreenState| {
                (state.size, state.modes, state.cursor.shape, state.title.clone())
            };
            self.needs_redraw |= screen.state.as_ref().map(outline) != Some(outline(&frame.state));
            has_ended |= frame.ended;
            changed.get_or_insert_with(Vec::new).extend(screen.take(frame));
        }
        if has_ended || !is_open {
            screen.keeper = None;
            self.needs_redraw = true;
        }
        if !is_open
            && !has_ended
            && self.pool.tiles.get(target).is_some_and(|tile| tile.item.endpoint_id != LOCAL)
        {
            screen.reconnect_at = Some(Instant::now() + RECONNECT_PAUSE);
        } else if !is_open && !has_ended {
            self.fetch_last_frame(target.to_owned());
        }
        changed.inspect(|rows| self.redraw_rows(target, rows));
    }
}
