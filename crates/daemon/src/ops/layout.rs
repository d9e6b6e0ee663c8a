//! The `pane` commands, and the workbench's changes to its layout.

use ttypool_protocol::Result;
use ttypool_protocol::layout::{Change, Layout};
use ttypool_protocol::ops::{Arrange, Tile};
use ttypool_protocol::terminal::Control;

use super::{Call, Perform};
use crate::{Pool, hold};

impl Perform for Arrange {
    const SYNCS: bool = false;

    async fn perform(mut self, call: Call<Self>) -> Result<Layout> {
        let layout = call.pool.layout.get();
        let known = call.pool.endpoints.tiles();
        for target in self.changes.iter_mut().flat_map(Change::targets_mut).collect::<Vec<_>>() {
            // A machine that does not answer must not hold up the layout.
            if layout
                .targets()
                .chain(known.iter().map(|tile| &*tile.item.target))
                .all(|known| known != target)
            {
                *target = call.resolve(target).await?;
            }
            // Changing its pane would change its size, or take it from before the person's eyes.
            let is_held_elsewhere =
                |tile: &Tile| tile.item.target == *target && tile.item.control == Control::User;
            if !call.caller.is_person
                && (hold::is_held(target, &call.pool.registry)
                    || known.iter().any(is_held_elsewhere))
            {
                return Err(hold::refusal(target));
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
