//! `kill`, `remove` and `prune`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;
use ttypool_config::Config;
use ttypool_os::files;
use ttypool_protocol::event::EventType;
use ttypool_protocol::keeper::{Reply, Request, Survivor};
use ttypool_protocol::layout::Change;
use ttypool_protocol::ops::{
    self, Affected, DiskUse, Kill, Killed, Prune, Pruned, Remove, Selection,
};
use ttypool_protocol::terminal::{LOCAL, State, unpinned};
use ttypool_protocol::{Code, Error, Result};

use crate::keeper::{self, ANSWER_TIMEOUT, KeeperLink};
use crate::record::Record;
use crate::registry::{Terminal, label_of};
use crate::{Call, Perform, Pool, PoolEvent, blocking};

/// A keeper may have to read every process of the machine to find its own.
const KILLS_AT_ONCE: usize = 32;

impl Perform<Pool> for Kill {
    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Killed> {
        let terminals = pool.registry.select_and_note_held(&self.selection, &call.caller)?.all()?;
        let grace = self.grace_ms.map(Duration::from_millis);
        let killed = kill_all(pool, terminals.clone(), grace).await?;
        // What the person has ended is no news to them.
        if call.caller.is_person {
            for terminal in &terminals {
                pool.mark_seen(terminal).await;
            }
        }
        Ok(killed)
    }
}

/// Ends the programs of `terminals` in parallel. With no `grace`, the config says how long they
/// have before SIGKILL.
pub async fn kill_all(
    pool: &Arc<Pool>,
    terminals: Vec<Arc<Terminal>>,
    grace: Option<Duration>,
) -> Result<Killed> {
    let grace = match grace {
        Some(grace) => grace,
        // A mistake in the config must not keep anyone from ending a program.
        None => pool.config().await.unwrap_or_else(|_| Config::default()).kill_grace,
    };
    let targets: Vec<_> = terminals.iter().map(|terminal| terminal.target()).collect();
    let ended = terminals.iter().filter(|terminal| !terminal.read(Record::is_running));
    let already_ended = ended.map(|terminal| terminal.target()).collect();
    let turns = Arc::new(Semaphore::new(KILLS_AT_ONCE));
    let mut kills = JoinSet::new();
    for terminal in terminals {
        let pool = Arc::clone(pool);
        let turns = Arc::clone(&turns);
        kills.spawn(async move {
            let _turn = turns.acquire().await;
            kill(&pool, &terminal, grace).await
        });
    }
    let results = kills.join_all().await;
    let done = results.iter().filter(|result| result.is_ok()).count();
    let survivors =
        results.into_iter().collect::<Result<Vec<_>>>().map_err(|error| match done {
            0 => error,
            _ => Error {
                message: format!("{error}; {done} of the {} were killed", targets.len()),
                ..error
            },
        })?;
    let survivors = survivors.concat();
    Ok(Killed { affected: targets.into(), already_ended, survivors })
}

/// Returns once the record says that the program has ended, unless something survived.
pub async fn kill(pool: &Pool, terminal: &Terminal, grace: Duration) -> Result<Vec<Survivor>> {
    let pid = terminal.read(|record| record.pid);
    let mut edit = pool.registry.edit().await;
    edit.put(Record { is_being_killed: true, ..terminal.record() });
    edit.commit_to_memory();
    let request = Request::Kill { grace_ms: ops::millis(grace) };
    let killed = keeper::while_running(pool, terminal, async |mut link| {
        match link.ask_for_change(&request).await? {
            Reply::Killed { survivors } => Ok(survivors),
            _ => Err(link.unexpected()),
        }
    });
    let survivors = match killed.await {
        // It had ended already.
        Err(error) if error.code == Code::Conflict => Vec::new(),
        killed => killed?,
    };
    if !survivors.iter().any(|survivor| Some(survivor.pid) == pid) {
        terminal.until(|record| !record.is_running() || record.pid != pid).await;
    }
    Ok(survivors)
}

/// Waits for a finished terminal's keeper to exit. On a full disk it has to be told to.
pub async fn wait_for_keeper_exit(pool: &Pool, terminal: &Terminal) -> Result<()> {
    require_finished(terminal)?;
    let gone = async {
        if let Ok(mut link) = KeeperLink::connect(pool, terminal).await {
            let grace_ms = ops::millis(ANSWER_TIMEOUT);
            let _ = link.ask_for_change(&Request::Kill { grace_ms }).await;
        }
        terminal.until(|record| !record.has_keeper).await;
    };
    timeout(2 * ANSWER_TIMEOUT, gone).await.map_err(|_| {
        Error::new(Code::Unreachable, format!("the keeper of {} does not exit", terminal.target()))
    })
}

fn require_finished(terminal: &Terminal) -> Result<()> {
    if !terminal.read(Record::is_running) {
        return Ok(());
    }
    Err(Error::new(Code::Conflict, format!("{} is still running", terminal.target()))
        .hint("end it first with `ttypool terminal kill`"))
}

impl Perform<Pool> for Remove {
    async fn perform(mut self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Affected> {
        // The daemon that had the first try may have removed some before it died.
        let is_gone = |target: &mut String| {
            call.is_retry && call.find(target).is_err_and(|error| error.code == Code::NotFound)
        };
        let gone = self.selection.targets.extract_if(.., is_gone);
        let mut removed: Vec<_> =
            gone.map(|target| format!("{LOCAL}:{}", label_of(unpinned(&target)))).collect();
        if self.selection.targets.is_empty() && !removed.is_empty() {
            return Ok(removed.into());
        }
        let terminals = pool.registry.select_and_note_held(&self.selection, &call.caller)?.all()?;
        terminals.iter().try_for_each(|terminal| require_finished(terminal))?;
        for terminal in &terminals {
            // The person may have taken it while those before it were removed.
            terminal.admit(&call.caller)?;
            remove(pool, terminal).await?;
            removed.push(terminal.target());
        }
        Ok(removed.into())
    }
}

/// The files go first: on a full disk, that makes the room to store the removal.
pub async fn remove(pool: &Pool, terminal: &Terminal) -> Result<()> {
    let _lifecycle = terminal.lifecycle.lock().await;
    if terminal.until(|record| record.launching.is_none()).await.is_removed {
        return Ok(());
    }
    wait_for_keeper_exit(pool, terminal).await?;
    let directory = pool.places.terminal(&terminal.uid);
    blocking(move || match std::fs::remove_dir_all(&directory) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::failed(format_args!("delete {}", directory.display()), error))
        }
        _ => Ok(()),
    })
    .await?;
    let mut edit = pool.registry.edit().await;
    let record = Record { is_removed: true, ..terminal.record() };
    edit.announce(&record, EventType::Removed, ttypool_protocol::now());
    edit.put(record);
    edit.commit_fact().await;
    pool.publish(&PoolEvent::Removed(terminal.uid.clone()));
    // On a full disk the pane stays, and says that its terminal is gone.
    let _ = pool.arrange(&[Change::Close { target: terminal.target() }]).await;
    Ok(())
}

impl Perform<Pool> for Prune {
    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Pruned> {
        let Selection { targets, filter } = &self.selection;
        let mut selected = pool.registry.select_and_note_held(&self.selection, &call.caller)?;
        if !targets.is_empty() {
            selected.terminals.iter().try_for_each(|terminal| require_finished(terminal))?;
        }
        let now = ttypool_protocol::now();
        let age = self.older_than_ms.unwrap_or(0);
        selected.retain(|record| !record.is_running() && record.idle_ms(now) >= age);
        let takes_lost = !targets.is_empty() || filter.state == Some(State::Lost);
        let is_spared = |terminal: &mut Arc<Terminal>| {
            !takes_lost && terminal.read(|record| record.state == State::Lost)
        };
        let lost = selected.terminals.extract_if(.., is_spared).map(|own| own.target()).collect();
        let sizes = disk_use(pool, &selected.terminals).await?;
        let mut held = selected.held_targets();
        let mut items = Vec::new();
        for (terminal, size) in selected.terminals.iter().zip(sizes) {
            // The person may have taken it while those before it were removed.
            if terminal.admit(&call.caller).is_err() {
                held.push(size.target);
                continue;
            }
            if !self.dry_run {
                remove(pool, terminal).await?;
            }
            items.push(size);
        }
        let freed_bytes = items.iter().map(|item| item.bytes).sum();
        Ok(Pruned { dry_run: self.dry_run, freed_bytes, items, held, lost })
    }
}

pub async fn disk_use(pool: &Pool, terminals: &[Arc<Terminal>]) -> Result<Vec<DiskUse>> {
    let place = |terminal: &Arc<Terminal>| (terminal.target(), pool.places.terminal(&terminal.uid));
    let places: Vec<_> = terminals.iter().map(place).collect();
    let measure =
        |(target, path): (_, std::path::PathBuf)| DiskUse { target, bytes: files::disk_use(&path) };
    blocking(move || Ok(places.into_iter().map(measure).collect())).await
}
