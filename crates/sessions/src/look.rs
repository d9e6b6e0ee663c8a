//! Looking at a terminal, and the writes and waits that follow from a look.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};
use ttypool_delivery::{GuardedWrite, SessionView, Wait};
use ttypool_pool::keeper::{KeeperLink, SnapshotParts};
use ttypool_pool::{Record, keeper};
use ttypool_protocol::keeper::{Reply, Request, Snapshot, Write, WriteOutcome};
use ttypool_protocol::{Bytes, Result};

use super::SessionHandle;

/// How long to wait before reading a half-drawn or changing screen again.
const LOOK_INTERVAL: Duration = Duration::from_millis(5);
/// A write is given up once the program has read nothing of it for this long.
const WRITE_TIMEOUT_MS: u64 = 10_000;

/// One instant of a terminal.
pub struct Look<'a> {
    handle: &'a SessionHandle,
    pub link: KeeperLink,
    snapshot: Snapshot,
    /// The record has taken in the snapshot's screen, and the journal up to it.
    pub record: Record,
    target: String,
    at: Timestamp,
}

impl Look<'_> {
    pub fn view(&self) -> SessionView<'_> {
        let context = self.record.context(self.handle.pool.agents(), &self.target, self.at);
        self.record.session.view(&self.snapshot, &context)
    }

    pub async fn wait(self, wait: Wait) {
        self.handle.wait(wait, &self.record, Some(self.link)).await;
    }
}

impl SessionHandle {
    /// Takes a snapshot of a fully drawn screen, and waits until the record has the journal up to
    /// it.
    pub(super) async fn snapshot(&self) -> Result<(KeeperLink, Snapshot)> {
        let Self { pool, terminal, .. } = self;
        let (link, snapshot) = keeper::while_running(pool, terminal, async |mut link| {
            loop {
                let parts = SnapshotParts { reader: self.needs_reader(), ..SnapshotParts::ROWS };
                match link.snapshot(parts).await? {
                    half_drawn if half_drawn.state.modes.synchronized => sleep(LOOK_INTERVAL).await,
                    snapshot => return Ok((link, snapshot)),
                }
            }
        })
        .await?;
        terminal.until(|record| record.journal >= snapshot.journal || !record.is_running()).await;
        Ok((link, snapshot))
    }

    /// Reads the screen and shows it to the session, so that a write can be decided on it.
    pub(crate) async fn look(&self) -> Result<Look<'_>> {
        let (link, snapshot) = self.snapshot().await?;
        self.show(&snapshot).await;
        self.terminal.require_running()?;
        let record = self.terminal.record();
        let target = record.target();
        Ok(Look { handle: self, link, snapshot, record, target, at: ttypool_protocol::now() })
    }

    /// Types `write`, and returns once the record has its journal entry. `link` must come from the
    /// look that the write was decided on, so that its keeper has just answered.
    pub async fn write(&self, link: &mut KeeperLink, write: GuardedWrite) -> Result<WriteOutcome> {
        let GuardedWrite { kind, author, bytes, guard } = write;
        let id = kind.write_id(&ttypool_protocol::random_id()?);
        let write = Write { id, author, bytes: Bytes(bytes), guard, patience_ms: WRITE_TIMEOUT_MS };
        let Reply::Written(written) = link.ask(&Request::Write(write)).await? else {
            return Err(link.unexpected());
        };
        let has_entry = |record: &Record| Some(record.journal) >= written.journal;
        self.terminal.until(|record| has_entry(record) || !record.is_running()).await;
        Ok(written.outcome)
    }

    /// Returns when `wait` ends. `old` is the record that it was decided on.
    pub(super) async fn wait(&self, wait: Wait, old: &Record, link: Option<KeeperLink>) {
        let screen = link.zip(wait.screen);
        let drawn = async {
            let Some((mut link, revision)) = screen else { return std::future::pending().await };
            let request = Request::Changed { revision };
            let _ = tokio::join!(link.ask(&request), sleep(LOOK_INTERVAL));
        };
        let has_changed = |new: &Record| {
            (new.journal, new.state, new.control) != (old.journal, old.state, old.control)
                || new.session.has_changed_since(&old.session)
        };
        let changed = async {
            tokio::select! {
                () = drawn => {}
                _ = self.terminal.until(has_changed) => {}
            }
        };
        let _ = timeout(wait.timeout.unwrap_or(Duration::MAX), changed).await;
    }
}
