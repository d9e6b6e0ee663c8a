//! Keeping the whole pool within `history.max_pool_size_mb`, and remembering what that has cost.

mod choice;
mod survey;

use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use tokio::time::{Instant, sleep_until};
use ttypool_history::journal;
use ttypool_os::lock;
use ttypool_protocol::ops::{Dropped, DroppedPart};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, Result};

use self::survey::Part;
use crate::document::Document;
use crate::ops::end;
use crate::registry::{Registry, label_of};
use crate::store::Store;
use crate::{Pool, blocking, log, log_file};

const MAX_REMEMBERED: usize = 200;
/// The next look is due before output at this many bytes a second could reach the bound.
const FASTEST_GROWTH: u64 = 100 << 20;
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// A look that is due this soon is waited for. A later one needs another change, so that an idle
/// pool has no timer.
const MAX_WAIT: Duration = Duration::from_secs(1);

pub struct Retention {
    /// What has been deleted to stay within the bound, oldest first.
    dropped: Document<Vec<Dropped>>,
}

impl Retention {
    pub async fn open(registry: &Registry) -> Result<Self> {
        Ok(Self { dropped: Document::open(registry, "dropped").await? })
    }

    pub fn dropped(&self) -> Vec<Dropped> {
        self.dropped.get()
    }

    /// Why there is no terminal `target`, if the bound has taken it.
    pub fn explain_missing(&self, target: &str) -> Option<Error> {
        let name = format!("{LOCAL}:{}", label_of(target));
        let is_it = |own: &&Dropped| own.part == DroppedPart::Terminal && own.name == name;
        let at = self.dropped.read(|all| all.iter().rfind(is_it).map(|own| own.at))?;
        let message =
            format!("{name} was removed at {at:.0}, because the pool had outgrown its bound");
        Some(Error::new(Code::NotFound, message).hint("history.max_pool_size_mb sets that bound"))
    }
}

/// The bytes that count against the bound.
pub async fn used(pool: &Pool) -> Result<u64> {
    let places = pool.places.clone();
    blocking(move || Ok(survey::used(&places))).await
}

/// Checks the pool's size at the start, and then after changes to terminals. Any output counts as a
/// change.
pub async fn keep_within_bound(pool: &Arc<Pool>) {
    let mut changes = pool.registry.revision();
    loop {
        let began = Instant::now();
        let room = enforce(pool).await.unwrap_or_else(|error| {
            log(error);
            u64::MAX
        });
        let now = Instant::now();
        let filling = Duration::from_secs(room / FASTEST_GROWTH);
        let due = now + filling.min(MAX_PAUSE);
        // However full and large the pool is, looking takes a small part of the daemon's time.
        let earliest = now + (10 * began.elapsed()).clamp(MIN_PAUSE, MAX_PAUSE);
        while changes.changed().await.is_ok() && due > Instant::now() + MAX_WAIT {}
        sleep_until(due.max(earliest)).await;
        changes.mark_unchanged();
    }
}

/// Deletes what must go to bring the pool within its bound, and returns how many more bytes fit.
async fn enforce(pool: &Arc<Pool>) -> Result<u64> {
    // It fails only where the log cannot be written either.
    let _ = log_file::rotate_if_large(&pool.places);
    // A config with a mistake may have set a higher bound, so nothing is dropped by the default.
    let Some(bound) = pool.config().await.ok().and_then(|config| config.pool_bound()) else {
        return Ok(u64::MAX);
    };
    let in_files = used(pool).await?;
    if in_files <= bound {
        return Ok(bound - in_files);
    }
    let (rows, unused) = pool.registry.with_store(Store::space).await?;
    let places = pool.places.clone();
    let terminals = pool.registry.visible();
    let candidates = blocking(move || Ok(survey::candidates(&places, &terminals, &rows))).await?;
    let mut dropped = Vec::new();
    for chosen in choice::choose(candidates, in_files.saturating_sub(unused), bound) {
        match delete(pool, chosen.what).await {
            Ok((part, name)) => {
                let at = ttypool_protocol::now();
                add(&mut dropped, Dropped { at, part, name, bytes: chosen.bytes });
            }
            Err(error) => log(error),
        }
    }
    for Dropped { part, name, bytes, .. } in &dropped {
        log(format_args!(
            "over history.max_pool_size_mb: dropped {}, {bytes} bytes",
            part.of(name)
        ));
    }
    let remember = |all: &mut Vec<Dropped>| {
        dropped.into_iter().for_each(|new| add(all, new));
        all.drain(..all.len().saturating_sub(MAX_REMEMBERED));
        Ok(())
    };
    pool.retention.dropped.change(remember).await?;
    pool.registry.with_store(move |store| store.shrink_if_unused_exceeds(bound / 20)).await?;
    Ok(bound.saturating_sub(used(pool).await?))
}

/// Repeated losses of one terminal's output, or of the agent's logs, make one entry.
fn add(all: &mut Vec<Dropped>, mut new: Dropped) {
    let is_same = |old: &mut Dropped| {
        old.part == new.part && old.name == new.name && new.part != DroppedPart::Terminal
    };
    let earlier: u64 = all.extract_if(.., is_same).map(|old| old.bytes).sum();
    new.bytes += earlier;
    all.push(new);
}

/// Deletes a part, and returns its kind and its name.
async fn delete(pool: &Pool, part: Part) -> Result<(DroppedPart, String)> {
    Ok(match part {
        Part::Terminal(terminal) => {
            end::remove(pool, &terminal).await?;
            (DroppedPart::Terminal, terminal.target())
        }
        Part::Segment(terminal, segment) => {
            delete_files(move || segment.delete()).await?;
            (DroppedPart::Lines, terminal.target())
        }
        Part::Journal(terminal) => {
            // Its record has taken in all of it, unless a restart has begun to add more.
            let _no_restart = terminal.lifecycle.lock().await;
            if terminal.read(|record| record.has_keeper) {
                return Err(Error::failed("drop a journal", "its terminal has been restarted"));
            }
            let paths = journal::paths(&pool.places.terminal(&terminal.uid));
            delete_files(move || {
                paths.iter().filter(|it| it.exists()).try_for_each(fs::remove_file)
            })
            .await?;
            (DroppedPart::Journal, terminal.target())
        }
        Part::AgentLog(directory) => {
            delete_files(move || fs::remove_dir_all(directory)).await?;
            (DroppedPart::AgentLogs, String::new())
        }
        Part::Conversation(file) => {
            let id = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            delete_files(move || {
                // It may have been resumed since it was chosen.
                let lock_file = file.with_extension("lock");
                let _held = lock::acquire(&lock_file, Duration::ZERO)?
                    .ok_or_else(|| io::Error::other("an agent has opened its conversation"))?;
                fs::remove_file(file).and_then(|()| fs::remove_file(lock_file))
            })
            .await?;
            (DroppedPart::Conversation, id)
        }
    })
}

async fn delete_files(work: impl FnOnce() -> io::Result<()> + Send + 'static) -> Result<()> {
    blocking(|| work().map_err(|error| Error::failed("free space in the pool", error))).await
}
