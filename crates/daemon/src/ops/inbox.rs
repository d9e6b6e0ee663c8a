//! `inbox`: what needs a person.

use std::cmp::Reverse;

use ttypool_protocol::Result;
use ttypool_protocol::ops::{Inbox, InboxItems};

use super::{Call, Perform};
use crate::record::Record;
use crate::registry::{Registry, Terminal};

impl Perform for Inbox {
    async fn perform(self, call: Call<Self>) -> Result<InboxItems> {
        let registry = &call.pool.registry;
        let dismissed = self.dismiss.map(|selection| registry.select(&selection, &call.caller));
        for terminal in dismissed.transpose()?.unwrap_or_default() {
            mark_seen(registry, &terminal).await;
        }
        let mut items: Vec<_> =
            registry.visible().iter().filter_map(|t| t.read(Record::inbox_item)).collect();
        items.sort_by_key(|item| {
            (Reverse(item.status), item.question.as_ref().map(|question| question.kind), item.since)
        });
        Ok(InboxItems { items })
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
