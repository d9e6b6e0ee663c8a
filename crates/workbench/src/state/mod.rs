//! The workbench's state, and the small changes to it that every part needs.

mod attention;
mod jumps;
mod layout;
mod live_screen;
mod overlay;
mod sidebar;
mod typing;

use std::any::Any;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use ttypool_client::Client;
use ttypool_protocol::layout::{Change, SharedLayout, View};
use ttypool_protocol::ops::{Operation, Overview, Tile};
use ttypool_protocol::screen::Colors;
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Result, TerminalUid};

pub use self::attention::{Attention, Tone};
pub use self::jumps::{Arrival, Jumps};
pub use self::layout::{DaemonLayout, window_id};
pub use self::live_screen::LiveScreen;
pub use self::overlay::{Event, Next, Overlay, Pointer};
pub use self::sidebar::Sidebar;
pub use self::typing::{Drag, Mode, Typing};
use crate::calls::Calls;
use crate::canvas::Canvas;
use crate::painter::Painter;
use crate::pool::{Pool, is_running};
use crate::settings::Settings;
use crate::window::Window;

/// How long to wait before reading a changed config, since an editor may save in several steps.
const RELOAD_DELAY: Duration = Duration::from_millis(80);

/// Everything that one window knows. Only the main thread touches it.
pub struct Workbench {
    pub window: Window,
    pub painter: Painter,
    /// The latest drawing.
    pub canvas: Canvas,
    /// Whether the whole window must be drawn again.
    pub needs_redraw: bool,
    pub is_leaving: bool,
    pub settings: Settings,
    /// Why the config could not be read, if it could not.
    pub config_problem: Option<String>,
    pub reload_at: Option<Instant>,
    pub calls: Calls<Self>,
    pub pool: Pool,
    /// The workspaces, tabs and panes, which every window shares.
    pub layout: SharedLayout,
    /// The workspace, tab and pane that this window shows.
    pub view: View,
    pub daemon_layout: DaemonLayout,
    /// The uid of the pool terminal in which this workbench runs, if it runs in one. It then keeps
    /// its layout to itself.
    pub host: Option<TerminalUid>,
    /// The screens of the terminals in sight, by target.
    pub screens: HashMap<String, LiveScreen>,
    /// The window's own foreground and background, once it has reported them.
    pub colors: Option<Colors>,
    /// The open overlays. The last is on top, and gets the keys.
    pub overlays: Vec<Box<dyn Overlay>>,
    /// The overlays that wait in their panes for the focus to return, by target.
    pub resting: HashMap<String, Box<dyn Overlay>>,
    pub sidebar: Sidebar,
    pub typing: Typing,
    pub attention: Attention,
    pub jumps: Jumps,
    /// The terminal whose pane is to be joined or swapped.
    pub marked: Option<String>,
    /// The texts that were copied, the latest first.
    pub copies: Vec<String>,
}

/// How much of the pool an [`Overview`] describes.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// It is the first of a connection, and replaces all that was known.
    WholePool,
    Changes,
}

impl Workbench {
    pub fn focused(&self) -> Option<&Tile> {
        self.pool.tiles.get(self.view.focus(&self.layout)?)
    }

    pub fn open(&mut self, overlay: impl Overlay) {
        self.overlays.push(Box::new(overlay));
    }

    /// Closes the overlays, apart from one that stays in its pane.
    pub fn close_overlays(&mut self) {
        let staying =
            self.overlays.drain(..).filter_map(|own| Some((own.stays_in()?.to_owned(), own)));
        self.resting.extend(staying);
    }

    /// Lets an overlay that stays in a pane have the keys only while that pane has the focus.
    pub fn follow_focus_with_overlays(&mut self) {
        self.resting.retain(|target, _| self.layout.holds(target));
        let focus = self.view.focus(&self.layout).map(str::to_owned);
        if matches!(&self.overlays[..], [only] if only.stays_in().is_some_and(|own| Some(own) != focus.as_deref()))
        {
            self.close_overlays();
        }
        if self.overlays.is_empty() {
            self.overlays.extend(focus.and_then(|focus| self.resting.remove(&focus)));
        }
    }

    /// Runs `work` on an overlay, which is off the stack meanwhile. Any overlay that it opens goes
    /// above it.
    pub fn with_overlay_at(
        &mut self,
        index: usize,
        work: impl FnOnce(&mut dyn Overlay, &mut Self) -> Next,
    ) {
        let mut overlay = self.overlays.remove(index);
        if work(&mut *overlay, self) == Next::Stay {
            self.overlays.insert(index.min(self.overlays.len()), overlay);
        }
        self.needs_redraw = true;
    }

    /// Runs `work` on the topmost overlay of type `V`. Returns false if none is open.
    pub fn with_overlay<V: Overlay>(
        &mut self,
        work: impl FnOnce(&mut V, &mut Self) -> Next,
    ) -> bool {
        let index = self.overlays.iter().rposition(|overlay| (&**overlay as &dyn Any).is::<V>());
        let work = |overlay: &mut dyn Overlay, workbench: &mut Self| {
            (overlay as &mut dyn Any)
                .downcast_mut()
                .map_or(Next::Stay, |overlay| work(overlay, workbench))
        };
        index.map(|index| self.with_overlay_at(index, work)).is_some()
    }

    /// Runs `work` on another thread, and holds back the keys typed meanwhile. They go to whatever
    /// `then` opens.
    pub fn work_before_keys<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Client) -> T + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.typing.hold();
        self.calls.work(work, |workbench, result| {
            workbench.typing.release();
            then(workbench, result);
        });
    }

    /// Sends a request whose success the person will see anyway, and shows only an error.
    pub fn request<Op: Operation>(&self, request: Op) {
        self.calls.call(request, |workbench, reply| drop(workbench.ok_or_show_error(reply)));
    }

    pub fn ok_or_show_error<T>(&mut self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.show_error(&error.message)).ok()
    }

    pub fn take_overview(&mut self, overview: Overview, extent: Extent) {
        // What was already waiting when the window opened raises no alert.
        if self.pool.revision > 0 {
            for tile in &overview.changed {
                self.attention.consider(self.pool.tiles.get(&tile.item.target), tile);
            }
        }
        let left: Vec<_> = (overview.changed.iter().filter(|tile| self.must_close_pane_of(tile)))
            .map(|tile| Change::Close { target: tile.item.target.clone() })
            .collect();
        if extent == Extent::WholePool {
            self.pool.tiles.clear();
            self.daemon_layout.layout.revision = 0;
        }
        self.pool.tiles.retain(|target, _| !overview.removed.contains(target));
        self.pool
            .tiles
            .extend(overview.changed.into_iter().map(|tile| (tile.item.target.clone(), tile)));
        self.pool.outage = None;
        self.pool.revision += 1;
        self.pool.endpoints =
            overview.endpoints.unwrap_or(std::mem::take(&mut self.pool.endpoints));
        self.pool.given_up = overview.given_up.unwrap_or(std::mem::take(&mut self.pool.given_up));
        let has_no_window = overview.layout.as_ref().is_some_and(|news| news.window.is_none());
        self.take_layout(overview.layout);
        if !left.is_empty() {
            self.arrange_all(left);
        } else if has_no_window {
            self.claim_last_use();
        }
    }

    /// Whether someone has just left a terminal whose pane the daemon does not close by itself. It
    /// closes only those of its own terminals, in the shared layout.
    fn must_close_pane_of(&self, new: &Tile) -> bool {
        let target = &new.item.target;
        let is_daemons = new.item.endpoint_id == LOCAL && self.host.is_none();
        let is_ours_to_close = self.view.popup() == Some(target)
            || (!is_daemons && self.is_last_used() && self.layout.holds(target));
        new.is_left && is_ours_to_close && self.pool.tiles.get(target).is_some_and(is_running)
    }

    pub fn reload_soon(&mut self) {
        self.reload_at = Some(Instant::now() + RELOAD_DELAY);
    }

    /// Reads the config again. If it has a mistake, the settings stay as they were.
    pub fn reload(&mut self) {
        let loaded = Settings::load(&self.calls.client.places.config);
        let directory = self.calls.client.places.config.with_file_name("");
        let brief = |message: &str| message.replace(&*directory.to_string_lossy(), "");
        self.config_problem = loaded.as_ref().err().map(|error| brief(&error.message));
        if let Ok(settings) = loaded {
            if let Some(new) =
                settings.warnings.iter().find(|w| !self.settings.warnings.contains(w))
            {
                self.show_error(&brief(new));
            }
            self.settings = settings;
        }
        self.needs_redraw = true;
    }
}
