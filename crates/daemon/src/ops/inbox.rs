//! `inbox`: what needs a person.

use std::cmp::Reverse;

use jiff::Timestamp;
use ttypool_protocol::Result;
use ttypool_protocol::agent::Status;
use ttypool_protocol::ops::{Inbox, InboxItem, InboxItems, Need};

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
        let mut items: Vec<_> = registry.visible().iter().filter_map(|t| t.read(item)).collect();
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
    if record.is_visible() && record.is_unseen {
        edit.put(Record { is_unseen: false, ..record });
        edit.commit_fact().await;
    }
}

fn item(record: &Record) -> Option<InboxItem> {
    let agent = record.tracker.agent();
    let (status, since): (Need, Timestamp) = match agent.map(|agent| (agent.status, agent.since)) {
        Some((Status::NeedsInput, since)) => (Need::NeedsInput, since),
        _ if !record.is_unseen => return None,
        Some((Status::UnresolvedStop, since)) => (Need::UnresolvedStop, since),
        _ if record.is_failed_task() => (Need::Failed, record.exited_at?),
        Some((Status::Idle, since)) => (Need::Idle, since),
        _ => return None,
    };
    let question = agent.and_then(|agent| agent.question.clone());
    Some(InboxItem { target: record.target(), status, question, since })
}
