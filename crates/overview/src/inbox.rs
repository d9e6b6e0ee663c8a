//! `inbox`: what needs a person.

use std::sync::Arc;

use ttypool_pool::{Call, Perform, require_item};
use ttypool_protocol::ops::{Inbox, InboxItem, InboxItems, Selection};
use ttypool_protocol::{Error, Result};

use crate::Views;

impl Perform<Views> for Inbox {
    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<InboxItems> {
        if let Some(selection) = self.dismiss {
            dismiss(views, &call, selection, self.item_id.as_deref()).await?;
        }
        let mut items = views.scheduler.stuck_without_terminal();
        for terminal in call.pool.registry().visible() {
            let record = terminal.record();
            let Some(mut item) = record.inbox_item() else { continue };
            if let Some(question) = &mut item.question {
                let handle = views.sessions.handle(terminal);
                question.requests = handle.requests(&record).await;
            }
            items.push(item);
        }
        items.sort_by_key(InboxItem::rank);
        Ok(InboxItems { items, unreachable: Vec::new() })
    }
}

async fn dismiss(
    views: &Views,
    call: &Call<Inbox>,
    mut selection: Selection,
    item_id: Option<&str>,
) -> Result<()> {
    if item_id.is_some() && selection.targets.len() != 1 {
        return Err(Error::usage("an item's id goes with exactly one target"));
    }
    for epic in views.scheduler.stuck_without_terminal() {
        if selection.targets.contains(&epic.target) {
            require_item(&epic, item_id)?;
        }
    }
    let has_names = !selection.targets.is_empty();
    views.scheduler.dismiss_stuck(&mut selection.targets).await?;
    // Every name was an epic's, and a selection with no name would mean all.
    if has_names && selection.targets.is_empty() {
        return Ok(());
    }
    for terminal in call.pool.registry().select(&selection, &call.caller)? {
        call.pool.dismiss(&terminal, item_id).await?;
    }
    Ok(())
}
