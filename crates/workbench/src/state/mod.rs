//! The workbench's state, and the small changes to it that every part needs.

mod attention;
mod live_screen;
mod overlay;
mod sidebar;
mod typing;

use std::any::Any;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use ttypool_client::Client;
use ttypool_protocol::layout::{Change, Layout, SharedLayout, View};
use ttypool_protocol::ops::{Arrange, Operation, Overview, Tile};
use ttypool_protocol::screen::Colors;
use ttypool_protocol::{Error, Result, TerminalUid};

pub use self::attention::{Attention, Tone};
pub use self::live_screen::LiveScreen;
pub use self::overlay::{Event, Next, Overlay, Pointer};
pub use self::sidebar::Sidebar;
pub use self::typing::{Drag, Mode, Typing};
use crate::calls::Calls;
use crate::canvas::Canvas;
use crate::painter::Painter;
use crate::pool::Pool;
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
    pub sidebar: Sidebar,
    pub typing: Typing,
    pub attention: Attention,
    /// The text that was last copied.
    pub clipboard: String,
}

/// The layout that the daemon last sent. The window applies its own changes before the daemon has
/// answered, so that the next key goes to the pane that was just chosen.
#[derive(Default)]
pub struct DaemonLayout {
    layout: Layout,
    /// How many of this window's changes the daemon has not answered yet.
    pub unanswered: usize,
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

    /// Changes this window's layout at once, and sends the change to the daemon.
    pub fn try_arrange(&mut self, change: Change) -> Result<()> {
        change.apply(&mut self.layout, &mut self.view)?;
        if self.host.is_none() {
            self.daemon_layout.unanswered += 1;
            self.calls.arrange(Arrange { changes: vec![change] });
        }
        self.needs_redraw = true;
        Ok(())
    }

    pub fn arrange(&mut self, change: Change) {
        let arranged = self.try_arrange(change);
        self.ok_or_show_error(arranged);
    }

    pub fn show(&mut self, target: &str) {
        self.arrange(Change::Show { target: target.to_owned() });
    }

    /// Takes the daemon's reply to a change of the layout.
    pub fn take_arrangement(&mut self, arranged: Result<Layout>) {
        self.daemon_layout.unanswered -= 1;
        let layout = self.ok_or_show_error(arranged);
        self.take_layout(layout);
    }

    fn take_layout(&mut self, layout: Option<Layout>) {
        if let Some(layout) =
            layout.filter(|new| new.revision >= self.daemon_layout.layout.revision)
        {
            self.daemon_layout.layout = layout;
        }
        if self.daemon_layout.unanswered == 0 && self.host.is_none() {
            self.layout.clone_from(&self.daemon_layout.layout.shared);
            // Every window follows the daemon's view, so all of them show the same tab.
            self.view.clone_from(&self.daemon_layout.layout.view);
        }
    }

    pub fn take_overview(&mut self, overview: Overview, extent: Extent) {
        // What was already waiting when the window opened raises no alert.
        if self.pool.revision > 0 {
            for tile in &overview.changed {
                self.attention.consider(self.pool.tiles.get(&tile.item.target), tile);
            }
        }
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
        self.take_layout(overview.layout);
    }

    pub fn reload_soon(&mut self) {
        self.reload_at = Some(Instant::now() + RELOAD_DELAY);
    }

    /// Reads the config again. If it has a mistake, the settings stay as they were.
    pub fn reload(&mut self) {
        let loaded = Settings::load(&self.calls.client.places.config);
        let directory = self.calls.client.places.config.with_file_name("");
        let brief = |error: &Error| error.message.replace(&*directory.to_string_lossy(), "");
        self.config_problem = loaded.as_ref().err().map(brief);
        if let Ok(settings) = loaded {
            self.settings = settings;
        }
        self.needs_redraw = true;
    }
}
