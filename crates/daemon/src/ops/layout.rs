//! The `pane` commands, and the workbench's changes to its layout.

use ttypool_protocol::Result;
use ttypool_protocol::layout::{Change, Layout};
use ttypool_protocol::ops::Arrange;

use super::{Call, Perform};
use crate::Pool;

impl Perform for Arrange {
    async fn perform(mut self, call: Call<Self>) -> Result<Layout> {
        let layout = call.pool.layout.get();
        for target in self.changes.iter_mut().flat_map(Change::targets_mut) {
            if layout.targets().all(|placed| placed != target) {
                *target = call.find(target)?.target();
            }
        }
        call.pool.arrange(&self.changes).await
    }
}

impl Pool {
    pub async fn arrange(&self, changes: &[Change]) -> Result<Layout> {
        let arrange = |layout: &mut Layout| {
            let before = layout.clone();
            changes.iter().try_for_each(|change| layout.apply(change))?;
            layout.revision += u64::from(*layout != before);
            Ok(layout.clone())
        };
        self.layout.change(&self.registry, arrange).await
    }
}
