//! `inbox`: what needs a person.

use ttypool_protocol::ops::{Inbox, InboxItem, InboxItems, Selection};
use ttypool_protocol::{Code, Error, Result};

use super::{Call, Perform};
use crate::record::Record;
use crate::registry::{Registry, Terminal};
use crate::session::Handle;

impl Perform for Inbox {
    async fn perform(self, call: Call<Self>) -> Result<InboxItems> {
        if let Some(selection) = self.dismiss {
            dismiss(&call, selection, self.item_id.as_deref()).await?;
        }
        let mut items = call.pool.stuck_without_terminal();
        for terminal in call.pool.registry.visible() {
            let record = terminal.record();
            let Some(mut item) = record.inbox_item() else { continue };
            if let Some(question) = &mut item.question {
                let handle = Handle { pool: call.pool.clone(), terminal };
                question.requests = handle.requests(&record).await;
            }
            items.push(item);
        }
        items.sort_by_key(InboxItem::rank);
        Ok(InboxItems { items, unreachable: Vec::new() })
    }
}

async fn dismiss(
    call: &Call<Inbox>,
    mut selection: Selection,
    item_id: Option<&str>,
) -> Result<()> {
    if item_id.is_some() && selection.targets.len() != 1 {
        return Err(Error::usage("an item's id goes with exactly one target"));
    }
    for epic in call.pool.stuck_without_terminal() {
        if selection.targets.contains(&epic.target) {
            require_item(&epic, item_id)?;
        }
    }
    let has_names = !selection.targets.is_empty();
    call.pool.dismiss_stuck(&mut selection.targets).await?;
    // Every name was an epic's, and a selection with no name would mean all.
    if has_names && selection.targets.is_empty() {
        return Ok(());
    }
    for terminal in call.pool.registry.select(&selection, &call.caller)? {
        mark_seen_if(&call.pool.registry, &terminal, item_id).await?;
    }
    Ok(())
}

/// Refuses a request that was meant for an earlier item of the same target.
pub fn require_item(item: &InboxItem, meant: Option<&str>) -> Result<()> {
    if meant.is_some_and(|id| id != item.id) {
        let message = format!("{} has a newer question or result", item.target);
        return Err(Error::new(Code::Conflict, message).hint("`ttypool inbox` shows it"));
    }
    Ok(())
}

/// Takes the terminal out of the inbox, unless a question stands in it.
pub async fn mark_seen(registry: &Registry, terminal: &Terminal) {
    // With no item named, there is nothing to refuse.
    let _ = mark_seen_if(registry, terminal, None).await;
}

async fn mark_seen_if(
    registry: &Registry,
    terminal: &Terminal,
    item_id: Option<&str>,
) -> Result<()> {
    let mut edit = registry.edit().await;
    let record = terminal.record();
    if let Some(item) = record.inbox_item() {
        require_item(&item, item_id)?;
    }
    if record.is_visible() && (record.is_unseen || record.is_end_unseen) {
        edit.put(Record { is_unseen: false, is_end_unseen: false, ..record });
        edit.commit_fact().await;
    }
    Ok(())
}
