//! `inbox`: what needs a person.

use ttypool_protocol::Result;
use ttypool_protocol::ops::{Inbox, InboxItem, InboxItems};

use super::{Call, Perform};
use crate::record::Record;
use crate::registry::{Registry, Terminal};

impl Perform for Inbox {
    async fn perform(self, call: Call<Self>) -> Result<InboxItems> {
        let registry = &call.pool.registry;
        let mut dismiss = self.dismiss;
        if let Some(selection) = &mut dismiss {
            let named = selection.targets.len();
            call.pool.dismiss_stuck(&mut selection.targets).await?;
            // No name would mean all.
            dismiss.take_if(|rest| named > 0 && rest.targets.is_empty());
        }
        let dismissed = dismiss.map(|selection| registry.select(&selection, &call.caller));
        for terminal in dismissed.transpose()?.unwrap_or_default() {
            mark_seen(registry, &terminal).await;
        }
        let mut items: Vec<_> =
            registry.visible().iter().filter_map(|t| t.read(Record::inbox_item)).collect();
        items.extend(call.pool.stuck_without_terminal());
        items.sort_by_key(InboxItem::rank);
        Ok(InboxItems { items, unreachable: Vec::new() })
    }
}

/// Takes the terminal out of the inbox, unless a question stands in it.
pub async fn mark_seen(registry: &Registry, terminal: &Terminal) {
    let mut edit = registry.edit().await;
    let record = terminal.record();
    if record.is_visible() && (record.is_unseen || record.is_end_unseen) {
        edit.put(Record { is_unseen: false, is_end_unseen: false, ..record });
        edit.commit_fact().await;
    }
}
