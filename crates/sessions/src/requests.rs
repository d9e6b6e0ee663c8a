//! Fetching what an agent asks leave for. It may be large, so only the keeper's journal holds it.

use std::sync::Arc;
use std::time::Duration;

use ttypool_pool::keeper::KeeperLink;
use ttypool_pool::{Record, blocking};
use ttypool_protocol::agent::AgentRequest;
use ttypool_protocol::keeper::{Reply, Request};
use ttypool_status::request;

use super::SessionHandle;

/// A keeper that has been stopped must not hold up the whole inbox.
const KEEPER_TIMEOUT: Duration = Duration::from_secs(2);

impl SessionHandle {
    /// The requests that the question in `record` may be about. It is empty if the agent has
    /// reported none, or if any cannot be read, since a part must not pass for the whole.
    pub async fn requests(&self, record: &Record) -> Vec<AgentRequest> {
        let entries = record.tracker().request_entries();
        let mut requests = self.read_requests(entries.clone()).await.unwrap_or_default();
        for (request, entry) in requests.iter_mut().zip(entries) {
            if !record.tracker().is_form_untouched(entry) {
                request.form.clear();
            }
        }
        requests
    }

    async fn read_requests(&self, numbers: Vec<u64>) -> Option<Vec<AgentRequest>> {
        let journal = Request::Journal { after: numbers.first()?.saturating_sub(1), wait: false };
        let mut link = KeeperLink::connect(&self.pool, &self.terminal).await.ok()?;
        let Reply::Journal(page) = link.ask_within(KEEPER_TIMEOUT, &journal).await.ok()? else {
            return None;
        };
        let pool = Arc::clone(&self.pool);
        let read = move |number: &u64| {
            let entry = page.entries.iter().find(|entry| entry.seq == *number)?;
            request::read(pool.agents(), &entry.fact)
        };
        blocking(move || Ok(numbers.iter().map(read).collect())).await.ok()?
    }
}
