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
use ttypool_pool::keeper::Link;
use ttypool_pool::{Pool, Record, Terminal};
use ttypool_protocol::keeper::{Request, Snapshot};
use ttypool_protocol::shell::Waiting;
use ttypool_status::Definition;

use crate::{SessionHandle, age};

/// For a screen that keeps changing.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// A deadline further off is from before the clock was set back.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Runs until the terminal's current program has ended.
pub async fn watch_agent(handle: SessionHandle) {
    let SessionHandle { pool, terminal, .. } = handle.clone();
    let program = terminal.until(|record| record.launching.is_none()).await.pid;
    let watch = Watch { pool, terminal, handle, program };
    let transcript = watch.handle.follow_transcript(|record| watch.goes_on(record));
    tokio::join!(watch.time_and_processes(), watch.screen(), transcript);
}

struct Watch {
    pool: Arc<Pool>,
    terminal: Arc<Terminal>,
    handle: SessionHandle,
    program: Option<u32>,
}

impl Watch {
    fn goes_on(&self, record: &Record) -> bool {
        record.is_running() && record.is_visible() && record.pid == self.program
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
            // An agent's last words may still be on their way, and must count before its silence.
            let Some(snapshot) = self.caught_up(ended.is_none()).await else { continue };
            match ended {
                Some(pid) => self.handle.apply(Input::ProcessEnded(pid)).await,
                None if snapshot.state.modes.synchronized => sleep(LOOK_INTERVAL).await,
                None => self.handle.show(&snapshot).await,
            }
        }
    }

    /// Only a session, or a terminal with an agent in it, is looked at.
    async fn screen(&self) {
        let agents = self.pool.agents();
        let subject = |record: &Record| {
            self.goes_on(record).then(|| record.tracker().rules(agents).map(|rules| &rules.name))
        };
        while self.goes_on(&self.terminal.until(|record| subject(record) != Some(None)).await) {
            let Some(snapshot) = self.caught_up(true).await else { continue };
            let looked_at = self.terminal.read(subject);
            if !snapshot.state.modes.synchronized {
                self.handle.show(&snapshot).await;
            }
            let changed = async {
                let request = Request::Changed { revision: snapshot.revision };
                Link::connect(&self.pool, &self.terminal).await?.ask(&request).await
            };
            let next_look = self.terminal.read(|record| next_look(record, &snapshot));
            tokio::select! {
                () = sleep(next_look) => {}
                _ = async { tokio::join!(changed, sleep(LOOK_INTERVAL)) } => {}
                _ = self.terminal.until(|record| subject(record) != looked_at) => {}
            }
        }
    }

    /// A snapshot, once the record has all of the journal up to it. `None`, after a pause, if the
    /// keeper does not answer.
    async fn caught_up(&self, with_rows: bool) -> Option<Snapshot> {
        let ask = async {
            let mut link = Link::connect(&self.pool, &self.terminal).await?;
            match with_rows {
                true => link.look(self.handle.needs_reader()).await,
                false => link.snapshot(false, false).await,
            }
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
    // It is no pipe, but it is only polled, and the general way to do that is `unsafe`.
    match watch.map(|fd| Receiver::from_owned_fd_unchecked(fd?)) {
        None => {}
        Some(Ok(watch)) => drop(watch.readable().await),
        // Nothing is declared dead on doubt.
        Some(Err(_)) => std::future::pending().await,
    }
    pid
}
