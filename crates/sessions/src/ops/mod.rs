//! The `session` operations.

mod control;
mod conversation;
mod departure;
mod fork;
mod open;
mod policy;
mod queue;
mod read;
mod resume;
mod send;
mod usage;
mod wait;

use std::time::Duration;

use ttypool_protocol::Result;
use ttypool_protocol::session::Verdict;

pub use self::departure::{Belongings, move_id};
pub(crate) use self::resume::resume_command_and_cwd;
pub use self::usage::has_usage;

async fn within(
    timeout_ms: Option<u64>,
    wait: impl Future<Output = Result<Verdict>>,
) -> Result<Verdict> {
    let limit = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
    tokio::time::timeout(limit, wait).await.unwrap_or(Ok(Verdict::StillRunning))
}
