//! Following each keeper's journal, and folding it into the terminal's record.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tracing::Instrument;
use ttypool_config::Config;
use ttypool_delivery::{Effect, Input, Row};
use ttypool_history::{journal, saved};
use ttypool_os::lock;
use ttypool_protocol::event::EventType;
use ttypool_protocol::journal::{Entry, Fact, Foreground};
use ttypool_protocol::keeper::{JournalPage, Reply, Request};
use ttypool_protocol::layout::Change;
use ttypool_protocol::ops::Caller;
use ttypool_protocol::shell::{CommandRecord, ShellMark, Step, is_shell};
use ttypool_protocol::terminal::State;

use crate::keeper::KeeperLink;
use crate::labels::Names;
use crate::record::{FAILED_TO_WAKE, LastWrite, Record};
use crate::registry::{Edit, Registry, Terminal};
use crate::{Pool, PoolEvent, blocking, log, notify};

/// A keeper that has been stopped must not keep the daemon from answering for the others.
const ADOPTION_TIMEOUT: Duration = Duration::from_secs(2);
/// How often to read a journal that cannot be followed, because the daemon is short of files.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(5);

/// Returns once the records say what happened while there was no daemon.
pub async fn adopt_keepers(pool: &Arc<Pool>) {
    let (catching_up, mut all_caught_up) = mpsc::channel(1);
    for terminal in pool.registry.all() {
        let mut record = terminal.record();
        let is_open = record.is_running() || record.launching.is_some();
        if is_open || pool.places.keeper_lock(&record.uid).exists() {
            record.has_keeper = true;
            let mut edit = pool.registry.edit().await;
            edit.put(record);
            edit.commit_to_memory();
            tokio::spawn(watch_keeper(Arc::clone(pool), terminal, Some(catching_up.clone())));
        }
    }
    drop(catching_up);
    let _ = tokio::time::timeout(ADOPTION_TIMEOUT, all_caught_up.recv()).await;
}

/// Follows a keeper's journal until the keeper has gone. It drops `catching_up` once the record is
/// up to date.
pub async fn watch_keeper(
    pool: Arc<Pool>,
    terminal: Arc<Terminal>,
    catching_up: Option<mpsc::Sender<()>>,
) {
    let span = terminal.span();
    follow_journal(pool, terminal, catching_up).instrument(span).await;
}

async fn follow_journal(
    pool: Arc<Pool>,
    terminal: Arc<Terminal>,
    mut catching_up: Option<mpsc::Sender<()>>,
) {
    pool.publish(&PoolEvent::ProgramFollowed(Arc::clone(&terminal)));
    let place = || terminal.read(|record| record.journal);
    let mut pause = Duration::from_millis(1);
    loop {
        if let Ok(mut link) = KeeperLink::connect(&pool, &terminal).await {
            let may_stay_open = link.may_stay_open();
            let mut wait = false;
            while let Ok(Reply::Journal(page)) =
                link.ask(&Request::Journal { after: place(), wait }).await
            {
                apply_page(&pool, &terminal, page, KeeperState::Running).await;
                drop(catching_up.take());
                if !may_stay_open {
                    pause = POLL_INTERVAL;
                    break;
                }
                wait = true;
            }
        }
        if !lock::is_held(&pool.places.keeper_lock(&terminal.uid)) {
            break;
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(MAX_RETRY_PAUSE);
    }
    let places = pool.places.clone();
    let record = terminal.record();
    let rest = blocking(move || {
        places.remove_keeper_files(&record.uid);
        let directory = places.terminal(&record.uid);
        let entries = journal::read_after(&directory, record.journal);
        if record.pid.is_none() && entries.is_empty() {
            let _ = std::fs::remove_dir_all(&directory);
        }
        let snapshot = saved::read(&directory).unwrap_or(None);
        Ok(JournalPage { entries, last_output_at: snapshot.and_then(|s| s.last_output_at) })
    });
    let rest = rest.await.unwrap_or(JournalPage { entries: Vec::new(), last_output_at: None });
    apply_page(&pool, &terminal, rest, KeeperState::Gone).await;
    // The pool's directory has been deleted, so no command could ever stop this daemon.
    if matches!(pool.places.daemon_lock().try_exists(), Ok(false)) {
        pool.stop.notify_one();
    }
}

/// Whether more entries can follow a page of a journal.
#[derive(PartialEq)]
enum KeeperState {
    Running,
    Gone,
}

/// Applies entries to the record. The record, its events and its place in the journal are stored
/// together, so an entry has its effect once, however often the daemon dies.
async fn apply_page(
    pool: &Arc<Pool>,
    terminal: &Arc<Terminal>,
    page: JournalPage,
    keeper: KeeperState,
) {
    let ends_command = |entry: &Entry| {
        matches!(entry.fact, Fact::Shell(ShellMark { step: Step::Finish { .. }, .. }))
    };
    let long_command = match page.entries.iter().any(ends_command) {
        true => pool.config().await.unwrap_or_else(|_| Config::default()).long_command,
        false => Duration::MAX,
    };
    let mut edit = pool.registry.edit().await;
    let mut record = terminal.record();
    let was_running = record.is_running();
    let (old_pid, is_launching) = (record.pid, record.launching.is_some());
    let had_alert = record.has_alert();
    for entry in page.entries {
        apply_entry(pool, &mut edit, &mut record, entry, long_command);
    }
    record.note_output(page.last_output_at);
    if record.has_alert() != had_alert {
        edit.require_saving();
    }
    if keeper == KeeperState::Gone {
        edit.require_saving();
        record.has_keeper = false;
        record.launching = None;
        record.is_removed |= record.pid.is_none();
        if record.is_running() && record.is_visible() {
            log(format_args!("the keeper of {:?} is gone, and recorded no exit", record.target()));
            edit.apply(&mut record, Input::JournalCutShort, &pool.agents);
            let seq = record.journal;
            let at = ttypool_protocol::now();
            let entry = Entry { seq, at, merged: None, fact: Fact::Lost };
            apply_entry(pool, &mut edit, &mut record, entry, long_command);
        }
    }
    let is_left = was_running && record.is_left();
    let has_woken = record.pid != old_pid && !is_launching && record.is_running();
    edit.put(record);
    edit.commit_fact_if_news().await;
    if has_woken {
        pool.publish(&PoolEvent::ProgramFollowed(Arc::clone(terminal)));
    }
    if is_left {
        // On a full disk the pane stays, and says that its shell has exited.
        let _ = pool.arrange(&[Change::Close { target: terminal.target() }]).await;
    }
    notify::notify_if_needed(pool, terminal);
    if !terminal.read(Record::is_running) {
        pool.publish(&PoolEvent::Ended(Arc::clone(terminal)));
    }
}

/// The command that `entry` has ended, if it took at least `long` and nobody saw its end.
fn unseen_command<'a>(
    record: &Record,
    entry: &Entry,
    effects: &'a [Effect],
    long: Duration,
) -> Option<&'a CommandRecord> {
    let is_watched = record.watched_until.is_some_and(|until| entry.at < until);
    // An agent's turns come to the inbox by themselves, and so does the terminal's end.
    let is_agent = record.tracker().has_agent() || record.session.keyboard().has_agent_left();
    if is_watched || is_agent || !matches!(entry.fact, Fact::Shell(_)) {
        return None;
    }
    let mut commands = effects.iter().filter_map(|effect| match effect {
        Effect::Store(Row::Command(command)) => Some(&command.record),
        _ => None,
    });
    commands.rfind(|command| {
        let took = entry.at.duration_since(command.started_at).unsigned_abs();
        command.exit_code.is_some() && took >= long
    })
}

fn apply_entry(
    pool: &Pool,
    edit: &mut Edit<'_>,
    record: &mut Record,
    entry: Entry,
    long_command: Duration,
) {
    let Entry { seq, at, .. } = entry;
    record.journal = seq;
    let mut effects = record.change_session(&pool.agents, |session, context| {
        session.apply(Input::Entry(&entry), context)
    });
    if let Some(command) = unseen_command(record, &entry, &effects, long_command) {
        record.long_command = Some(command.clone());
        record.is_unseen = true;
    }
    // The status event is announced last, so that it shows the record as this entry leaves it.
    let status_changed = effects.extract_if(.., |own| *own == Effect::StatusChanged).count() > 0;
    edit.take_effects(record, effects, at);
    record.alert_of_output(&entry.fact, at);
    let event_type = update_record(record, entry.fact, at);
    if event_type == Some(EventType::State) {
        record.alert_of_exit(pool.has_pane(&record.target()));
        let was_watched = record.watched_until.take().is_some_and(|until| at < until);
        record.is_end_unseen = !record.is_running() && !was_watched;
        record.is_unseen = record.is_end_unseen && (record.is_unseen || record.is_failed_task());
        if record.tracker().has_failed_to_wake() {
            record.put_in_trouble(FAILED_TO_WAKE.to_owned(), at);
        } else {
            record.trouble.take_if(|trouble| trouble.reason == FAILED_TO_WAKE);
        }
    }
    if event_type == Some(EventType::Created) {
        rename_replaced_terminal(&pool.registry, edit, &record.id);
    }
    for event_type in event_type.into_iter().chain(status_changed.then_some(EventType::Status)) {
        edit.announce(record, event_type, at);
    }
}

/// Changes the record as `fact` says, and returns the type of the event to announce.
fn update_record(record: &mut Record, fact: Fact, at: Timestamp) -> Option<EventType> {
    match fact {
        Fact::Started { pid, size } => {
            if let Some(launch) = record.launching.take() {
                record.command = launch.command;
                record.env_names = launch.env_names;
                record.launched_by = launch.request_id;
            }
            record.state = State::Running;
            record.size = size;
            record.started_at = Some(at);
            record.exit_code = None;
            record.signal = None;
            record.exited_at = None;
            record.title = None;
            record.recording_error = None;
            record.shell_cwd = None;
            record.long_command = None;
            record.is_being_killed = false;
            record.clear_alert(at);
            Some(if record.pid.replace(pid).is_none() {
                EventType::Created
            } else {
                EventType::State
            })
        }
        Fact::Exit { code, signal } => {
            record.state = State::Exited;
            record.exited_at = Some(at);
            record.exit_code = Some(code);
            record.signal = signal;
            Some(EventType::State)
        }
        Fact::Lost => {
            record.state = State::Lost;
            record.exited_at = Some(at);
            Some(EventType::State)
        }
        Fact::Asleep => Some(EventType::Metadata),
        Fact::Size { size } => {
            record.size = size;
            Some(EventType::Metadata)
        }
        Fact::Recording { error } => {
            record.recording_error = error;
            Some(EventType::Metadata)
        }
        Fact::Write { author, .. } => {
            let is_person = author == Caller::person().name;
            record.is_driven_by_person = Some(is_person);
            record.last_write = Some(LastWrite { author, at });
            if is_person {
                record.is_unseen = false;
                record.clear_alert(at);
            }
            None
        }
        Fact::Watched { until } => {
            // Someone who looks away has seen what there was to see.
            let was_watched = record.watched_until.is_some_and(|earlier| at < earlier);
            if was_watched && until.is_none() {
                record.is_unseen = false;
                record.clear_alert(at);
                record.notified = record.inbox_keys();
            }
            record.watched_until = until;
            None
        }
        Fact::Foreground(process)
            if Some(process.pid) == record.pid || is_inner_shell(record, &process) =>
        {
            record.shell_cwd = process.cwd;
            None
        }
        Fact::Title { text } => {
            record.title = Some(text).filter(|text| !text.is_empty());
            None
        }
        _ => None,
    }
}

fn is_inner_shell(record: &Record, process: &Foreground) -> bool {
    process.is_shell() && is_shell(&record.command)
}

/// Renames the finished terminal that had `name` to `name~N`. `--replace` takes effect only now
/// that the new terminal has started.
fn rename_replaced_terminal(registry: &Registry, edit: &mut Edit<'_>, name: &str) {
    let Some(replaced) = registry.by_label(name) else { return };
    let mut record = replaced.record();
    let kept_as = Names::of(registry).numbered(&format!("{name}~"));
    for label in [&mut record.id, &mut record.name] {
        if label == name {
            label.clone_from(&kept_as);
        }
    }
    edit.announce(&record, EventType::Metadata, ttypool_protocol::now());
    edit.put(record);
}
