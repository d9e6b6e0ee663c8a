//! What comes to the inbox with time alone: a silence that is watched for, and an item that was put
//! off.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::timeout;
use ttypool_protocol::{TerminalUid, now};

use crate::registry::Terminal;
use crate::{Pool, Record, locked};

/// The terminals for which a task is waiting.
#[derive(Default)]
pub struct Reminders(Mutex<HashSet<TerminalUid>>);

/// Starts a task that waits for the terminal's next reminder, unless it has one or needs none.
pub fn start_if_needed(pool: &Arc<Pool>, terminal: &Arc<Terminal>) {
    if terminal.read(Record::next_reminder).is_some()
        && locked(&pool.reminders.0).insert(terminal.uid.clone())
    {
        tokio::spawn(remind(Arc::clone(pool), Arc::clone(terminal)));
    }
}

async fn remind(pool: Arc<Pool>, terminal: Arc<Terminal>) {
    while let Some(due) = terminal.read(Record::next_reminder) {
        let wait = Duration::try_from(due.duration_since(now())).unwrap_or_default();
        let has_changed = terminal.until(|record| record.next_reminder() != Some(due));
        if timeout(wait, has_changed).await.is_err()
            && let Ok(mut edit) = pool.edit(&terminal).await
        {
            edit.change_record(|record| record.remind(now()));
            edit.commit_fact().await;
        }
    }
    locked(&pool.reminders.0).remove(&terminal.uid);
    // A reminder may have been set just before this task gave up its place.
    start_if_needed(&pool, &terminal);
}
