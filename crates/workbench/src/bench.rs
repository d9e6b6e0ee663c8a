//! The workbench's state, and what every part does with it.

use std::any::Any;
use std::time::{Duration, Instant};

use ttypool_client::Client;
use ttypool_protocol::layout::{Change, Layout, SharedLayout, View};
use ttypool_protocol::ops::{Arrange, Overview, Tile};
use ttypool_protocol::screen::Colors;
use ttypool_protocol::{Error, Result};

use crate::attention::Attention;
use crate::calls::Calls;
use crate::draw::{Canvas, Sidebar};
use crate::feeds::Feeds;
use crate::input::Typing;
use crate::overlays::{Next, Overlay};
use crate::pool::Pool;
use crate::settings::Settings;
use crate::surface::Surface;
use crate::window::Window;

/// An editor may save in several steps.
const RELOAD_DELAY: Duration = Duration::from_millis(80);

pub struct Bench {
    pub window: Window,
    pub surface: Surface,
    pub canvas: Canvas,
    /// All must be drawn anew.
    pub is_stale: bool,
    pub is_leaving: bool,
    pub settings: Settings,
    pub config_problem: Option<String>,
    pub reload_at: Option<Instant>,
    pub calls: Calls,
    pub pool: Pool,
    /// The workspaces, tabs and panes, which every window shares.
    pub layout: SharedLayout,
    /// The workspace, tab and pane that this window shows.
    pub view: View,
    pub kept: Kept,
    /// The uid of the pool terminal that this runs in. Such a workbench keeps a layout of its own.
    pub host: Option<String>,
    pub feeds: Feeds,
    pub colors: Option<Colors>,
    /// The last is on top, and gets the keys.
    pub overlays: Vec<Box<dyn Overlay>>,
    pub sidebar: Sidebar,
    pub typing: Typing,
    pub attention: Attention,
    pub clipboard: String,
}

/// The daemon's layout. Ours runs ahead of it, so that a key goes to the pane just chosen.
#[derive(Default)]
pub struct Kept {
    layout: Layout,
    pub unanswered: usize,
}

impl Bench {
    pub fn focused(&self) -> Option<&Tile> {
        self.pool.tiles.get(self.view.focus(&self.layout)?)
    }

    pub fn open(&mut self, overlay: impl Overlay) {
        self.overlays.push(Box::new(overlay));
    }

    /// An overlay is out of the stack while it works, and any that it opens go above it.
    pub fn with_overlay_at(
        &mut self,
        index: usize,
        work: impl FnOnce(&mut dyn Overlay, &mut Self) -> Next,
    ) {
        let mut overlay = self.overlays.remove(index);
        if work(&mut *overlay, self) == Next::Stay {
            self.overlays.insert(index.min(self.overlays.len()), overlay);
        }
        self.is_stale = true;
    }

    /// Returns false if no such overlay is open any more.
    pub fn with_overlay<V: Overlay>(
        &mut self,
        work: impl FnOnce(&mut V, &mut Self) -> Next,
    ) -> bool {
        let index = self.overlays.iter().rposition(|overlay| (&**overlay as &dyn Any).is::<V>());
        let work = |overlay: &mut dyn Overlay, bench: &mut Self| {
            (overlay as &mut dyn Any)
                .downcast_mut()
                .map_or(Next::Stay, |overlay| work(overlay, bench))
        };
        index.map(|index| self.with_overlay_at(index, work)).is_some()
    }

    /// Keys that are typed meanwhile are kept for what `then` brings up.
    pub fn work_before_keys<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Client) -> T + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.typing.hold();
        self.calls.work(work, |bench, result| {
            bench.typing.release();
            then(bench, result);
        });
    }

    pub fn or_complain<T>(&mut self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.complain(&error.message)).ok()
    }

    pub fn try_arrange(&mut self, change: Change) -> Result<()> {
        change.apply(&mut self.layout, &mut self.view)?;
        if self.host.is_none() {
            self.kept.unanswered += 1;
            self.calls.arrange(Arrange { changes: vec![change] });
        }
        self.is_stale = true;
        Ok(())
    }

    pub fn arrange(&mut self, change: Change) {
        let arranged = self.try_arrange(change);
        self.or_complain(arranged);
    }

    pub fn show(&mut self, target: &str) {
        self.arrange(Change::Show { target: target.to_owned() });
    }

    pub fn take_arrangement(&mut self, arranged: Result<Layout>) {
        self.kept.unanswered -= 1;
        let layout = self.or_complain(arranged);
        self.take_layout(layout);
    }

    fn take_layout(&mut self, layout: Option<Layout>) {
        if let Some(layout) = layout.filter(|new| new.revision >= self.kept.layout.revision) {
            self.kept.layout = layout;
        }
        if self.kept.unanswered == 0 && self.host.is_none() {
            self.layout.clone_from(&self.kept.layout.shared);
            // Every window follows the daemon's view, so all of them show the same tab.
            self.view.clone_from(&self.kept.layout.view);
        }
    }

    pub fn take_news(&mut self, news: Overview, is_whole: bool) {
        let is_first = self.pool.revision == 0;
        for tile in news.changed.iter().filter(|_| !is_first) {
            self.attention.consider(self.pool.tiles.get(&tile.item.target), tile);
        }
        if is_whole {
            self.pool.tiles.clear();
            self.kept.layout.revision = 0;
        }
        self.pool.tiles.retain(|target, _| !news.removed.contains(target));
        self.pool
            .tiles
            .extend(news.changed.into_iter().map(|tile| (tile.item.target.clone(), tile)));
        (self.pool.outage, self.pool.revision) = (None, self.pool.revision + 1);
        self.pool.endpoints = news.endpoints.unwrap_or(std::mem::take(&mut self.pool.endpoints));
        self.pool.given_up = news.given_up.unwrap_or(std::mem::take(&mut self.pool.given_up));
        self.take_layout(news.layout);
    }

    pub fn reload_soon(&mut self) {
        self.reload_at = Some(Instant::now() + RELOAD_DELAY);
    }

    /// With a mistake in the file, the settings stay as they were.
    pub fn reload(&mut self) {
        let loaded = Settings::load(&self.calls.client.places.config);
        let directory = self.calls.client.places.config.with_file_name("");
        let brief = |error: &Error| error.message.replace(&*directory.to_string_lossy(), "");
        self.config_problem = loaded.as_ref().err().map(brief);
        if let Ok(settings) = loaded {
            self.settings = settings;
        }
        self.is_stale = true;
    }
}
