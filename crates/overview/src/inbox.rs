//! `inbox`: what needs a person.

use std::sync::Arc;

use ttypool_pool::{Call, Perform, label_of, require_item};
use ttypool_protocol::ops::{Inbox, InboxItem, InboxItems, Selection};
use ttypool_protocol::{Error, Result};

use crate::Views;

impl Perform<Views> for Inbox {
    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<InboxItems> {
        if let Some(selection) = self.dismiss {
            dismiss(views, &call, selection, self.item_id.as_deref()).await?;
        }
        let mut items = views.scheduler.work_items();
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
    for item in views.scheduler.work_items() {
        if selection.targets.iter().any(|target| label_of(target) == item.target) {
            require_item(&item, item_id)?;
        }
    }
    let has_names = !selection.targets.is_empty();
    views.scheduler.dismiss_work(&mut selection.targets).await?;
    // Every name was such an item's, and a selection with no name would mean all.
    if has_names && selection.targets.is_empty() {
        return Ok(());
    }
    for terminal in call.pool.registry().select(&selection, &call.caller)? {
        call.pool.dismiss(&terminal, item_id).await?;
    }
    Ok(())
}
