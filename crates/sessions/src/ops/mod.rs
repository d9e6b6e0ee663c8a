//! The `session` operations.

mod control;
mod open;
mod queue;
mod read;
mod resume;
mod send;
mod wait;

use std::time::Duration;

use ttypool_protocol::Result;
use ttypool_protocol::session::Verdict;

async fn within(
    timeout_ms: Option<u64>,
    wait: impl Future<Output = Result<Verdict>>,
) -> Result<Verdict> {
    let limit = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
    tokio::time::timeout(limit, wait).await.unwrap_or(Ok(Verdict::StillRunning))
}
