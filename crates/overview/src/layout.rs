//! The `pane` commands, and the workbench's changes to its layout.

use std::sync::Arc;

use ttypool_pool::{Call, Perform, hold};
use ttypool_protocol::Result;
use ttypool_protocol::layout::{Change, Layout};
use ttypool_protocol::ops::{Arrange, Tile};
use ttypool_protocol::terminal::Control;

use crate::Views;

impl Perform<Views> for Arrange {
    const SYNCS: bool = false;

    async fn perform(mut self, views: &Arc<Views>, call: Call<Self>) -> Result<Layout> {
        let layout = call.pool.layout();
        let known = views.endpoints.tiles();
        for target in self.changes.iter_mut().flat_map(Change::targets_mut).collect::<Vec<_>>() {
            // A machine that does not answer must not hold up the layout.
            if layout
                .targets()
                .chain(known.iter().map(|tile| &*tile.item.target))
                .all(|known| known != target)
            {
                *target = views.endpoints.resolve(target, &call).await?;
            }
            // Changing its pane would change its size, or take it from before the person's eyes.
            let is_held_elsewhere =
                |tile: &Tile| tile.item.target == *target && tile.item.control == Control::User;
            if !call.caller.is_person
                && (hold::is_held(target, call.pool.registry())
                    || known.iter().any(is_held_elsewhere))
            {
                return Err(ttypool_pool::held_error(target));
            }
        }
        call.pool.arrange_in(self.window, &self.changes).await
    }
}
