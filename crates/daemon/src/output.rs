//! Getting at a terminal's lines, once or whenever they change.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use ttypool_history::History;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::{Error, Result};

use crate::keeper::Link;
use crate::record::Record;
use crate::registry::Terminal;
use crate::{Pool, blocking};

/// Under a flood, a follower reads in batches this far apart.
const BATCH_INTERVAL: Duration = Duration::from_millis(15);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub fn unreadable(cause: io::Error) -> Error {
    Error::failed("read the terminal's history", cause)
}

/// From the keeper if it answers, and otherwise from its files.
pub async fn history(pool: &Pool, terminal: &Terminal, with_rows: bool) -> Result<History> {
    let directory = pool.places.terminal(&terminal.uid);
    if terminal.read(|record| record.has_keeper)
        && let Ok(mut link) = Link::connect(pool, terminal).await
        && let Ok(snapshot) = link.snapshot(with_rows, true).await
    {
        return History::live(&directory, snapshot).map_err(unreadable);
    }
    blocking(move || History::saved(&directory).map_err(unreadable)).await
}

/// Reads a terminal again and again, until it has ended.
pub struct Follower {
    pool: Arc<Pool>,
    terminal: Arc<Terminal>,
    revision: Option<u64>,
    read_at: Instant,
}

pub struct Reading {
    pub history: History,
    /// The record, if the terminal had ended before this was read: nothing more will come.
    pub ended: Option<Record>,
}

impl Follower {
    pub fn new(pool: Arc<Pool>, terminal: Arc<Terminal>) -> Self {
        Self { pool, terminal, revision: None, read_at: Instant::now() }
    }

    /// `None` while a running terminal's keeper does not answer. Its files would pass the screen
    /// off as final.
    pub async fn read(&mut self) -> Result<Option<Reading>> {
        self.terminal.require_present()?;
        let ended = Some(self.terminal.record()).filter(|record| !record.is_running());
        let history = history(&self.pool, &self.terminal, false).await?;
        self.read_at = Instant::now();
        self.revision = history.snapshot().filter(|_| history.is_live()).map(|s| s.revision);
        Ok((ended.is_some() || history.is_live()).then_some(Reading { history, ended }))
    }

    /// Returns when there may be more to read.
    pub async fn changed(&self) {
        let printed = async {
            let link = Link::connect(&self.pool, &self.terminal).await;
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
