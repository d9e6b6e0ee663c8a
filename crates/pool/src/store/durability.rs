//! Getting the registry's commits onto the disk, so that they survive a power cut.
//!
//! SQLite is not asked to sync each commit, since most only note a status, and a sync would hold up
//! every other change. Its write-ahead log is synced here instead, once for all who wait.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::{Mutex, Notify};
use ttypool_os::files;
use ttypool_protocol::{Error, Result};

use crate::{blocking, log};

/// Commits are numbered. Number 1 stands for all that an earlier daemon may have left unsynced.
pub struct Durability {
    registry: PathBuf,
    written: AtomicU64,
    /// The last commit of which nobody may learn before it is synced, such as an exit.
    urgent: AtomicU64,
    synced: AtomicU64,
    turn: Mutex<()>,
    has_urgent: Notify,
}

/// The write-ahead log of the SQLite file at `database`.
pub fn log_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

impl Durability {
    pub fn new(registry: PathBuf) -> Self {
        let [written, urgent, synced] = [1, 1, 0].map(AtomicU64::new);
        Self { registry, written, urgent, synced, turn: Mutex::new(()), has_urgent: Notify::new() }
    }

    pub fn note_commit(&self, is_urgent: bool) {
        let number = self.written.fetch_add(1, Relaxed) + 1;
        if is_urgent {
            self.urgent.store(number, Relaxed);
            self.has_urgent.notify_one();
        }
    }

    /// Returns once every commit so far is on the disk.
    pub async fn sync_all(&self) -> Result<()> {
        self.sync_through(self.written.load(Relaxed)).await
    }

    /// Returns once every urgent commit is on the disk, which is nearly always at once. A failure
    /// is only logged, since a failing disk must not keep anyone from reading the pool.
    pub async fn sync_urgent(&self) {
        let urgent = self.urgent.load(Relaxed);
        if let Err(error) = self.sync_through(urgent).await {
            let _ = self.urgent.compare_exchange(urgent, 0, Relaxed, Relaxed);
            log(error);
        }
    }

    /// Syncs urgent commits that nobody has asked about yet.
    pub async fn keep_syncing(&self) {
        loop {
            self.has_urgent.notified().await;
            self.sync_urgent().await;
        }
    }

    async fn sync_through(&self, number: u64) -> Result<()> {
        if self.synced.load(Relaxed) >= number {
            return Ok(());
        }
        let _turn = self.turn.lock().await;
        let synced = self.synced.load(Relaxed);
        let written = self.written.load(Relaxed);
        if synced >= number {
            return Ok(());
        }
        let wal = log_of(&self.registry);
        blocking(move || {
            // Each daemon makes the log anew, and the first makes the pool's directory too. That
            // may be in a directory which this user cannot read.
            if synced == 0 {
                for directory in wal.ancestors().skip(1).take(2) {
                    let _ = files::sync(directory);
                }
            }
            match files::sync(&wal) {
                // With no log, every commit is in the registry itself, which SQLite has synced.
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    Err(Error::failed(format_args!("sync {}", wal.display()), error)
                        .hint("the change is made, but a power cut would undo it; check the disk"))
                }
                _ => Ok(()),
            }
        })
        .await?;
        self.synced.store(written, Relaxed);
        Ok(())
    }
}
