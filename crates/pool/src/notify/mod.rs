//! Telling the person what has come into the inbox, when nobody is looking at it.

mod desktop;
mod message;

use std::collections::HashSet;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use ttypool_protocol::ops::{InboxItem, Notice, Tile};
use ttypool_protocol::{TerminalUid, wire};

use self::message::Message;
use crate::record::Record;
use crate::registry::Terminal;
use crate::{Pool, locked, log, reminders};

/// An item must stay in the inbox this long before the person is notified. One that goes sooner,
/// such as a question that a hook answers, is not worth it.
const MIN_TIME_IN_INBOX: Duration = Duration::from_millis(500);
/// A key counts as looking for this long, whatever the clock does meanwhile.
const MAX_WATCHED: Duration = Duration::from_secs(60);
const PAUSE_FOR_ONE_TERMINAL: Duration = Duration::from_secs(1);
/// This many notifications are sent in one window. Any more are summed up in one, at its end.
const MAX_IN_WINDOW: u32 = 10;
const WINDOW: Duration = Duration::from_secs(15);
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Notifications(Mutex<State>);

#[derive(Default)]
struct State {
    /// The terminals for which a task is waiting to notify the person.
    with_task: HashSet<TerminalUid>,
    window_ends: Option<Instant>,
    in_window: u32,
    last_failure: String,
}

impl Notifications {
    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.0)
    }
}

fn is_shared(one: &[String], other: &[String]) -> bool {
    one.iter().any(|name| other.contains(name))
}

fn unnotified_keys(record: &Record) -> Option<Vec<String>> {
    Some(record.inbox_keys()).filter(|new| !new.is_empty() && !is_shared(new, &record.notified))
}

/// Starts a task that notifies the person, if the terminal has something new in the inbox. Call it
/// after each change of status.
pub fn notify_if_needed(pool: &Arc<Pool>, terminal: &Arc<Terminal>) {
    reminders::start_if_needed(pool, terminal);
    let is_new = || pool.notifications.state().with_task.insert(terminal.uid.clone());
    if terminal.read(unnotified_keys).is_some() && is_new() {
        tokio::spawn(notify_when_unwatched(Arc::clone(pool), Arc::clone(terminal)));
    }
}

async fn notify_when_unwatched(pool: Arc<Pool>, terminal: Arc<Terminal>) {
    while let Some(inbox_keys) = terminal.read(unnotified_keys) {
        let watched_until = terminal.read(|record| record.watched_until);
        let watched_for = watched_until.map(|at| at.duration_since(ttypool_protocol::now()));
        let watched_for = watched_for.and_then(|left| left.try_into().ok()).unwrap_or_default();
        let has_changed = terminal.until(|record| {
            !is_shared(&record.inbox_keys(), &inbox_keys) || record.watched_until != watched_until
        });
        if timeout(Duration::clamp(watched_for, MIN_TIME_IN_INBOX, MAX_WATCHED), has_changed)
            .await
            .is_ok()
        {
            continue;
        }
        // The notice is stored before it is sent. A daemon that dies here loses one, and none is
        // ever sent twice.
        let mut edit = pool.registry.edit().await;
        let record = terminal.record();
        let Some((notified, message)) = unnotified_keys(&record).zip(Message::about(&record))
        else {
            continue;
        };
        let notice = Notice {
            at: ttypool_protocol::now(),
            title: message.title.clone(),
            body: message.body.clone(),
        };
        edit.put(Record { notice: Some((notice, notified.clone())), notified, ..record });
        edit.commit_fact().await;
        tokio::spawn(deliver_within_limit(Arc::clone(&pool), message));
        sleep(PAUSE_FOR_ONE_TERMINAL).await;
    }
    pool.notifications.state().with_task.remove(&terminal.uid);
}

/// Notifies the person of what another machine's daemon has found worth a notification.
pub fn pass_on(pool: &Arc<Pool>, tile: Tile) {
    if let Some(message) = Message::from_endpoint(tile) {
        tokio::spawn(deliver_within_limit(Arc::clone(pool), message));
    }
}

/// Notifies the person of work that has come into the inbox.
pub fn tell_of_work(pool: &Arc<Pool>, item: InboxItem) {
    if let Some(message) = Message::about_work(item) {
        tokio::spawn(deliver_within_limit(Arc::clone(pool), message));
    }
}

async fn deliver_within_limit(pool: Arc<Pool>, message: Message) {
    let now = Instant::now();
    let notifications = &pool.notifications;
    let (count, window_ends) = {
        let mut state = notifications.state();
        if state.in_window <= MAX_IN_WINDOW && state.window_ends.is_none_or(|end| end <= now) {
            state.window_ends = Some(now + WINDOW);
            state.in_window = 0;
        }
        state.in_window += 1;
        (state.in_window, state.window_ends.unwrap_or(now))
    };
    if count <= MAX_IN_WINDOW {
        deliver(&pool, message).await;
    } else if count == MAX_IN_WINDOW + 1 {
        sleep_until(window_ends).await;
        let held = std::mem::take(&mut notifications.state().in_window) - MAX_IN_WINDOW;
        deliver(&pool, Message::summary(held)).await;
    }
}

async fn deliver(pool: &Pool, message: Message) {
    // A mistake elsewhere in the config must not silence a question.
    let config = pool.config().await.unwrap_or_default();
    let attempt = async |name: &str, delivery: std::pin::Pin<Box<Delivery<'_>>>| {
        let late = || Err("it took more than 10 s".into());
        let Err(cause) = timeout(DELIVERY_TIMEOUT, delivery).await.unwrap_or_else(|_| late())
        else {
            return;
        };
        // A machine with no desktop fails each time, so a failure is logged only if it differs from
        // the last.
        let failure = format!("cannot notify through {name}: {cause}");
        if std::mem::replace(&mut pool.notifications.state().last_failure, failure.clone())
            != failure
        {
            log(failure);
        }
    };
    let desktop = async {
        if config.notifies_desktop {
            desktop::show(&message.title, &message.body).await
        } else {
            Ok(())
        }
    };
    let command = run_command(&config.notification_command, &message);
    tokio::join!(
        attempt("the desktop", Box::pin(desktop)),
        attempt("notifications.command", Box::pin(command))
    );
}

type Delivered = Result<(), Box<dyn std::error::Error + Send + Sync>>;
type Delivery<'a> = dyn Future<Output = Delivered> + Send + 'a;

async fn run_command(command: &str, message: &Message) -> Delivered {
    if command.is_empty() {
        return Ok(());
    }
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::null()).kill_on_drop(true);
    let mut child = shell.spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // The command does not have to read its input.
        let _ = stdin.write_all(&wire::encode(message)).await;
    }
    let status = child.wait().await?;
    if status.success() { Ok(()) } else { Err(format!("it ended with {status}").into()) }
}
