//! The evidence of an agent's status that is in no journal: time passing, and processes ending.

use std::sync::Arc;
use std::time::Duration;

use tokio::net::unix::pipe::Receiver;
use tokio::task::JoinSet;
use ttypool_os::process;
use ttypool_protocol::agent::Agent;
use ttypool_protocol::event::EventType;
use ttypool_status::Tracker;

use crate::Pool;
use crate::keeper::Link;
use crate::record::Record;
use crate::registry::Terminal;

/// Applies `change`, and returns whether that calls for an event. A new line of text does not.
pub fn is_news(tracker: &mut Tracker, change: impl FnOnce(&mut Tracker)) -> bool {
    let gist =
        |tracker: &Tracker| tracker.agent().map(|agent| Agent { text: None, ..agent.clone() });
    let before = gist(tracker);
    change(tracker);
    gist(tracker) != before
}

/// Runs until the terminal's current program has ended.
pub async fn watch_agent(pool: Arc<Pool>, terminal: Arc<Terminal>) {
    let program = terminal.until(|record| record.launching.is_none()).await.pid;
    let awaited = |record: &Record| {
        let goes_on = record.is_running() && record.is_visible() && record.pid == program;
        goes_on.then(|| (record.tracker.deadline(), record.tracker.watched_pids()))
    };
    while let Some(current) = terminal.read(awaited) {
        let (deadline, pids) = &current;
        let left = deadline.map(|at| at.duration_since(jiff::Timestamp::now()));
        let left = left.map_or(Duration::MAX, |left| left.try_into().unwrap_or_default());
        let mut exits: JoinSet<_> = pids.iter().copied().map(exit_of).collect();
        let ended = tokio::select! {
            _ = terminal.until(|record| awaited(record).as_ref() != Some(&current)) => continue,
            () = tokio::time::sleep(left) => None,
            Some(Ok(pid)) = exits.join_next() => Some(pid),
        };
        catch_up(&pool, &terminal).await;
        let mut edit = pool.registry.edit().await;
        let mut record = terminal.record();
        if awaited(&record).is_none() {
            return;
        }
        let now = ttypool_protocol::now();
        let change = |tracker: &mut Tracker| match ended {
            Some(pid) => tracker.process_ended(pid, now),
            None => tracker.advance(now),
        };
        if is_news(&mut record.tracker, change) {
            edit.announce(&record, EventType::Status, now);
        }
        edit.put(record);
        edit.commit_fact().await;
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

/// An agent's last words may still be on their way, and must count before its silence does.
async fn catch_up(pool: &Pool, terminal: &Terminal) {
    let snapshot = async { Link::connect(pool, terminal).await?.snapshot(false, false).await };
    let seen = terminal.read(|record| record.journal);
    let journal = snapshot.await.map_or(seen + 1, |snapshot| snapshot.journal);
    terminal.until(|record| record.journal >= journal || !record.is_running()).await;
}
