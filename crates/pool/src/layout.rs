//! The stored layout of the workbench.

use tokio::sync::watch;
use ttypool_protocol::Result;
use ttypool_protocol::layout::{Change, Layout};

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

    /// Makes all of these changes to the layout, or none.
    pub async fn arrange(&self, changes: &[Change]) -> Result<Layout> {
        let arrange = |layout: &mut Layout| {
            let before = layout.clone();
            changes.iter().try_for_each(|change| layout.apply(change))?;
            layout.revision += u64::from(*layout != before);
            Ok(layout.clone())
        };
        self.layout.change(arrange).await
    }
}
