//! The evidence of an agent's status that is in no journal: its screen, time passing, and
//! processes ending.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::net::unix::pipe::Receiver;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use ttypool_delivery::Input;
use ttypool_os::process;
use ttypool_pool::keeper::{KeeperLink, SnapshotParts};
use ttypool_pool::{Pool, Record, Terminal};
use ttypool_protocol::keeper::{Request, Snapshot};
use ttypool_protocol::shell::Waiting;
use ttypool_status::{Definition, PAUSE_IN_A_TURN};

use crate::{SessionHandle, age};

/// How long to wait before reading a half-drawn or changing screen again.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// No wait is longer than this. A deadline that is further off was set before the clock went back.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Watches the terminal until its current program has ended.
pub async fn watch_agent(handle: SessionHandle) {
    let SessionHandle { pool, terminal, .. } = handle.clone();
    let program = terminal.until(|record| record.launching.is_none()).await.pid;
    let watch = AgentWatcher { pool, terminal, handle, program };
    let transcript = watch.handle.follow_transcript(|record| watch.goes_on(record));
    tokio::join!(watch.time_and_processes(), watch.screen(), transcript, watch.act_unasked());
}

struct AgentWatcher {
    pool: Arc<Pool>,
    terminal: Arc<Terminal>,
    handle: SessionHandle,
    program: Option<u32>,
}

impl AgentWatcher {
    fn goes_on(&self, record: &Record) -> bool {
        record.is_running() && record.is_visible() && record.pid == self.program
    }

    /// Does what the config asks for an agent. Most terminals never have one, and get no task for it.
    async fn act_unasked(&self) {
        let handle = &self.handle;
        self.terminal.until(|record| !self.goes_on(record) || record.tracker().has_agent()).await;
        Box::pin(async {
            tokio::select! {
                biased;
                _ = self.terminal.until(|record| !self.goes_on(record)) => {}
                () = handle.sleep_when_idle() => {}
                () = handle.continue_at_each_reset() => {}
                () = handle.follow_approvals() => {}
            }
        })
        .await;
    }

    async fn time_and_processes(&self) {
        let awaited = |record: &Record| {
            self.goes_on(record)
                .then(|| (record.tracker().deadline(), record.tracker().watched_pids()))
        };
        while let Some(current) = self.terminal.read(awaited) {
            let (deadline, pids) = &current;
            let left = deadline.map(|at| at.duration_since(Timestamp::now()));
            let left = left.map_or(Duration::MAX, |left| {
                Duration::try_from(left).unwrap_or_default().min(LONGEST_WAIT)
            });
            let mut exits: JoinSet<_> = pids.iter().copied().map(exit_of).collect();
            let ended = tokio::select! {
                _ = self.terminal.until(|record| awaited(record).as_ref() != Some(&current)) => continue,
                () = sleep(left) => None,
                Some(Ok(pid)) = exits.join_next() => Some(pid),
            };
            // The agent's last output and hooks may still be on their way. They must be applied
            // before its exit or its deadline is.
            let parts = if ended.is_some() { SnapshotParts::NONE } else { SnapshotParts::ROWS };
            let Some(snapshot) = self.caught_up(parts).await else { continue };
            match ended {
                Some(pid) => self.handle.apply(Input::ProcessEnded(pid)).await,
                None if snapshot.state.modes.synchronized => sleep(LOOK_INTERVAL).await,
                None => self.handle.show(&snapshot).await,
            }
        }
    }

    /// Shows the session each new screen. A terminal that is no session and has no agent is not
    /// looked at.
    async fn screen(&self) {
        let agents = self.pool.agents();
        let subject = |record: &Record| {
            self.goes_on(record).then(|| record.tracker().rules(agents).map(|rules| &rules.name))
        };
        let mut revision = None;
        while self.goes_on(&self.terminal.until(|record| subject(record) != Some(None)).await) {
            let Some(snapshot) = self.caught_up(SnapshotParts::ROWS).await else { continue };
            let looked_at = self.terminal.read(subject);
            if !snapshot.state.modes.synchronized {
                self.handle.show(&snapshot).await;
            }
            let is_steady =
                |record: &Record| record.tracker().is_working_steadily(Timestamp::now());
            let keeps_changing = revision.replace(snapshot.revision) != Some(snapshot.revision);
            // Such a screen will have changed again after the pause, so the keeper is not asked.
            if keeps_changing && self.terminal.read(is_steady) {
                let unsteady = self.terminal.until(|record| !is_steady(record));
                if timeout(PAUSE_IN_A_TURN + LOOK_INTERVAL, unsteady).await.is_err() {
                    continue;
                }
            }
            let changed = async {
                let request = Request::Changed { revision: snapshot.revision };
                KeeperLink::connect(&self.pool, &self.terminal).await?.ask(&request).await
            };
            let next_look = self.terminal.read(|record| next_look(record, &snapshot));
            tokio::select! {
                () = sleep(next_look) => {}
                _ = async { tokio::join!(changed, sleep(LOOK_INTERVAL)) } => {}
                _ = self.terminal.until(|record| subject(record) != looked_at) => {}
            }
        }
    }

    /// Takes a snapshot, and waits until the record has all of the journal up to it. If the keeper
    /// does not answer, it pauses and returns `None`.
    async fn caught_up(&self, parts: SnapshotParts) -> Option<Snapshot> {
        let ask = async {
            let mut link = KeeperLink::connect(&self.pool, &self.terminal).await?;
            let reader = parts.rows && self.handle.needs_reader();
            link.snapshot(SnapshotParts { reader, ..parts }).await
        };
        let Ok(snapshot) = ask.await else {
            let _ = timeout(RETRY_PAUSE, self.terminal.until(|record| !self.goes_on(record))).await;
            return None;
        };
        self.terminal
            .until(|record| record.journal >= snapshot.journal || !self.goes_on(record))
            .await;
        Some(snapshot)
    }
}

/// A program may print a question well before it reads the answer, which nothing announces. So
/// such a screen is looked at again, less and less often.
fn next_look(record: &Record, snapshot: &Snapshot) -> Duration {
    let shown_for = snapshot.last_output_at.map_or(Duration::MAX, age);
    let is_unread = snapshot.reader.waiting == Waiting::No && !record.tracker().has_agent();
    match is_unread
        && shown_for < LONGEST_WAIT
        && Definition::plain().look(&snapshot.rows).dialog().is_some()
    {
        true => (shown_for / 2).max(LOOK_INTERVAL),
        false => Duration::MAX,
    }
}

async fn exit_of(pid: u32) -> u32 {
    let watch = process::exit_watch(pid).transpose();
    // The descriptor is no pipe, but it is only polled, and tokio's general way to do that is
    // `unsafe`.
    match watch.map(|fd| Receiver::from_owned_fd_unchecked(fd?)) {
        None => {}
        Some(Ok(watch)) => drop(watch.readable().await),
        // A process that cannot be watched is not reported as ended.
        Some(Err(_)) => std::future::pending().await,
    }
    pid
}
