//! Getting at a terminal's lines, once or whenever they change.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use ttypool_history::History;
use ttypool_protocol::gap::GapCause;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::terminal::State;
use ttypool_protocol::{Error, Result};

use crate::keeper::{self, KeeperLink, SnapshotParts};
use crate::record::Record;
use crate::registry::Terminal;
use crate::{Pool, blocking};

/// Under a flood, a follower reads in batches this far apart.
const BATCH_INTERVAL: Duration = Duration::from_millis(15);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Returns the error for a history whose files cannot be read.
pub fn unreadable(cause: io::Error) -> Error {
    Error::failed("read the terminal's history", cause)
}

/// Reads a terminal's lines from its keeper if that answers, and otherwise from its files.
pub async fn history(pool: &Pool, terminal: &Terminal) -> Result<History> {
    read_history(pool, terminal, SnapshotParts::NONE).await
}

/// Does what [`history`] does, and also reads the screen's rows as they are drawn.
pub async fn history_with_rows(pool: &Pool, terminal: &Terminal) -> Result<History> {
    read_history(pool, terminal, SnapshotParts::ROWS).await
}

async fn read_history(pool: &Pool, terminal: &Terminal, parts: SnapshotParts) -> Result<History> {
    let directory = pool.places.terminal(&terminal.uid);
    let mut is_keeper_silent = false;
    if terminal.read(|record| record.has_keeper) {
        match keeper::lines(pool, terminal, parts).await {
            Ok(Some(snapshot)) => return History::live(&directory, snapshot).map_err(unreadable),
            Ok(None) => {}
            Err(_) => is_keeper_silent = true,
        }
    }
    // It is read before the files, which are then at least as new as it is.
    let record = terminal.record();
    let mut history = blocking(move || History::saved(&directory).map_err(unreadable)).await?;
    if is_keeper_silent {
        history.note_lost_end(GapCause::KeeperSilent);
    } else if let Some(cause) = cause_of_unsaved_output(&record, &history) {
        history.note_lost_end(cause);
    }
    Ok(history)
}

/// The keeper tells the daemon of the first output after each save. So the record knows of any
/// output that a keeper has taken with it.
fn cause_of_unsaved_output(record: &Record, files: &History) -> Option<GapCause> {
    let saved_output_at = files.snapshot().and_then(|snapshot| snapshot.last_output_at);
    let is_from_this_run = record.last_output_at >= record.started_at;
    if record.last_output_at <= saved_output_at || !is_from_this_run {
        None
    } else if record.recording_error.is_some() {
        Some(GapCause::NotWritten)
    } else {
        // At an exit the screen is saved, and the files themselves tell if that is lost since.
        (record.state != State::Exited).then_some(GapCause::KeeperKilled)
    }
}

/// Fails if the terminal has been removed. A reader that has met a gap must call this: `remove`
/// deletes the files before the record, and what is left of them must not pass for the terminal's
/// history.
pub async fn require_not_removed(terminal: &Terminal) -> Result<()> {
    let _removal_is_over = terminal.lifecycle.lock().await;
    terminal.require_present().map_err(|error| {
        let message = format!("{error} while it was being read, so what was read is incomplete");
        Error { message, ..error }
            .hint("its history is gone; export a terminal before it is removed")
    })
}

/// Reads a terminal again and again, until it has ended.
pub(crate) struct Follower {
    pool: Arc<Pool>,
    terminal: Arc<Terminal>,
    revision: Option<u64>,
    read_at: Instant,
}

/// What a [`Follower`] has read.
pub(crate) struct Reading {
    /// The terminal's lines at that instant.
    pub history: History,
    /// The record, if the terminal had ended before this was read: nothing more will come.
    pub ended: Option<Record>,
}

impl Follower {
    /// Starts to follow a terminal. Nothing is read yet.
    pub fn new(pool: Arc<Pool>, terminal: Arc<Terminal>) -> Self {
        Self { pool, terminal, revision: None, read_at: Instant::now() }
    }

    /// Reads the terminal's lines. It returns `None` while a running terminal's keeper does not
    /// answer, since its files would pass the screen off as final.
    pub async fn read(&mut self) -> Result<Option<Reading>> {
        self.terminal.require_present()?;
        let ended = Some(self.terminal.record()).filter(|record| !record.is_running());
        let history = history(&self.pool, &self.terminal).await?;
        self.read_at = Instant::now();
        let live_snapshot = if history.is_live() { history.snapshot() } else { None };
        self.revision = live_snapshot.map(|snapshot| snapshot.revision);
        Ok((ended.is_some() || history.is_live()).then_some(Reading { history, ended }))
    }

    /// Returns when there may be more to read.
    pub async fn changed(&self) {
        let printed = async {
            let link = KeeperLink::connect(&self.pool, &self.terminal).await;
            if let (Ok(mut link), Some(revision)) = (link, self.revision)
                && link.ask(&Request::Changed { revision }).await.is_ok()
            {
                return sleep_until(self.read_at + BATCH_INTERVAL).await;
            }
            sleep(RETRY_PAUSE).await;
        };
        tokio::select! {
            () = printed => {}
            _ = self.terminal.until(|record| !record.is_running()) => {}
        }
    }
}
