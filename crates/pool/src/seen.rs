//! Marking what the person has looked at, which takes it out of the inbox.

use ttypool_protocol::ops::InboxItem;
use ttypool_protocol::{Code, Error, Result};

use crate::Pool;
use crate::record::Record;
use crate::registry::Terminal;

/// Refuses a request that was meant for an earlier item of the same target.
pub fn require_item(item: &InboxItem, meant: Option<&str>) -> Result<()> {
    if meant.is_some_and(|id| id != item.id) {
        let message = format!("{} has a newer question or result", item.target);
        return Err(Error::new(Code::Conflict, message).hint("`ttypool inbox` shows it"));
    }
    Ok(())
}

impl Pool {
    /// Takes the terminal out of the inbox, unless a question stands in it.
    pub async fn mark_seen(&self, terminal: &Terminal) {
        // With no item named, there is nothing to refuse.
        let _ = self.dismiss(terminal, None).await;
    }

    /// Does what [`Self::mark_seen`] does, but refuses if the terminal's item is no longer the one
    /// with `item_id`.
    pub async fn dismiss(&self, terminal: &Terminal, item_id: Option<&str>) -> Result<()> {
        let mut edit = self.registry.edit().await;
        let mut record = terminal.record();
        if let Some(item) = record.inbox_item() {
            require_item(&item, item_id)?;
        }
        if record.is_visible() && record.has_unseen_end() {
            record.clear_alert(ttypool_protocol::now());
            edit.put(Record { is_unseen: false, is_end_unseen: false, ..record });
            edit.commit_fact().await;
        }
        Ok(())
    }
}
