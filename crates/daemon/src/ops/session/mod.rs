//! The `session` operations.

mod control;
mod open;
mod queue;
mod read;
mod resume;
mod send;
mod wait;

use std::sync::Arc;
use std::time::Duration;

use ttypool_delivery::Input;
use ttypool_protocol::Result;
use ttypool_protocol::ops::Operation;
use ttypool_protocol::session::Verdict;

use super::Call;
use crate::session::Handle;

impl<Op: Operation> Call<Op> {
    /// The terminal, if this caller may drive it. It counts as a session from now on.
    async fn session(&self, target: &str) -> Result<Handle> {
        let handle = Handle { pool: Arc::clone(&self.pool), terminal: self.find(target)? };
        if !handle.terminal.read(|record| record.tracker().is_session) {
            handle.apply(Input::Driven).await;
        }
        Ok(handle)
    }
}

async fn within(
    timeout_ms: Option<u64>,
    wait: impl Future<Output = Result<Verdict>>,
) -> Result<Verdict> {
    let limit = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
    tokio::time::timeout(limit, wait).await.unwrap_or(Ok(Verdict::StillRunning))
}
