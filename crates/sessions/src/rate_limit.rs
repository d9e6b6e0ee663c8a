//! Telling an agent to go on when its rate limit ends, with `sessions.resume_at_reset`.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::sleep;
use ttypool_delivery::{CLOCK_RECHECK, NewPrompt};
use ttypool_pool::{Record, log, uninterrupted};
use ttypool_protocol::ops::Caller;
use ttypool_protocol::terminal::Control;
use ttypool_protocol::{PromptId, Result};

use crate::SessionHandle;

const PROMPT: &str = "The rate limit has ended. Go on from where you stopped.";
/// An agent that meets a limit again at once is not told more often than this.
const MIN_GAP: SignedDuration = SignedDuration::from_mins(5);

/// The turn that a limit has stopped, and when that limit ends. A queued prompt continues it anyway.
fn stopped_turn(record: &Record) -> Option<(u64, Timestamp)> {
    let is_free = record.control != Control::User && record.prompts().open().is_empty();
    Some((record.tracker().turn().number, record.ready_at().filter(|_| is_free)?))
}

impl SessionHandle {
    pub(crate) async fn continue_at_each_reset(&self) {
        let mut config = self.pool.config_changes();
        let mut last_told: Option<(u64, Timestamp)> = None;
        loop {
            let is_wanted = config.borrow_and_update().resumes_at_reset;
            let stopped = self.terminal.read(stopped_turn);
            let is_new = |(turn, _): &(u64, _)| last_told.is_none_or(|(told, _)| told != *turn);
            let mut pause = Duration::MAX;
            if let Some((turn, end)) = stopped.filter(is_new).filter(|_| is_wanted) {
                let now = ttypool_protocol::now();
                let due = last_told.and_then(|(_, at)| at.checked_add(MIN_GAP).ok()).unwrap_or(end);
                if let Ok(left) = due.max(end).duration_since(now).try_into() {
                    pause = CLOCK_RECHECK.min(left);
                } else {
                    self.continue_once(turn).await.unwrap_or_else(log);
                    last_told = Some((turn, now));
                }
            }
            tokio::select! {
                () = sleep(pause) => {}
                _ = config.changed() => {}
                _ = self.terminal.until(|record| is_wanted && stopped_turn(record) != stopped) => {}
            }
        }
    }

    async fn continue_once(&self, turn: u64) -> Result<()> {
        // The key outlasts the daemon, also for a prompt that was cancelled or refused.
        let key = PromptId::from(format!("reset-after-turn-{turn}"));
        if self.pool.registry().prompt_with_key(&self.terminal.uid, &key).await?.is_some() {
            return Ok(());
        }
        let author = Caller { name: "resume_at_reset".to_owned(), is_person: false };
        let (handle, new) = (self.clone(), NewPrompt::new(key, author, PROMPT.to_owned()));
        uninterrupted(async move { handle.submit(new).await }).await.map(drop)
    }
}
