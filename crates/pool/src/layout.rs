//! The stored layout of the workbench.

use tokio::sync::watch;
use ttypool_protocol::Result;
use ttypool_protocol::layout::{Change, Layout, View, WindowId};

use crate::Pool;

impl Pool {
    /// The workbench's tabs and panes, which all of its windows share.
    pub fn layout(&self) -> Layout {
        self.layout.get()
    }

    /// Tells of each change to the layout.
    pub fn watch_layout(&self) -> watch::Receiver<Layout> {
        self.layout.subscribe()
    }

    /// Makes all of these changes to the layout, or none, in the window that was used last.
    pub async fn arrange(&self, changes: &[Change]) -> Result<Layout> {
        self.arrange_in(None, changes).await
    }

    /// Does what [`Self::arrange`] does, but first takes `window` as the one that was used last.
    pub async fn arrange_in(
        &self,
        window: Option<(WindowId, View)>,
        changes: &[Change],
    ) -> Result<Layout> {
        self.change_layout(|layout| {
            if let Some((id, view)) = window {
                layout.use_window(id, view);
            }
            changes.iter().try_for_each(|change| layout.apply(change))
        })
        .await
    }

    /// Notes that a window has closed. If it was used last, another may take its place.
    pub async fn forget_window(&self, id: WindowId) {
        let forget = |layout: &mut Layout| {
            layout.window.take_if(|last| *last == id);
            Ok(())
        };
        // On a full disk, the next key in another window has the same effect.
        let _ = self.change_layout(forget).await;
    }

    pub(crate) fn has_pane(&self, target: &str) -> bool {
        self.layout.read(|layout| layout.targets().any(|own| own == target))
    }

    async fn change_layout(
        &self,
        change: impl FnOnce(&mut Layout) -> Result<()>,
    ) -> Result<Layout> {
        let with_revision = |layout: &mut Layout| {
            let before = layout.clone();
            change(layout)?;
            layout.revision += u64::from(*layout != before);
            Ok(layout.clone())
        };
        self.layout.change(with_revision).await
    }
}
