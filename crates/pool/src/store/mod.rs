//! The registry's SQLite file. Every call here blocks.

mod commands;
mod durability;
mod record;
mod repair;
mod sessions;
mod space;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ttypool_delivery::Row;
use ttypool_protocol::event::{Event, EventType};
use ttypool_protocol::terminal::State;
use ttypool_protocol::{Error, Result, TerminalUid};

pub use self::durability::{Durability, log_of};
use self::record::StoredRecord;
pub use self::repair::repair;
use crate::record::Record;

const REPAIR: &str =
    "`ttypool doctor --repair` makes a new one from all that is whole; terminals keep running";
const KEPT_EVENTS: i64 = 100_000;
/// Each of these turns one format into the next, starting from an empty file.
const MIGRATIONS: [&str; 5] =
    [SCHEMA, sessions::SCHEMA, DOCUMENTS, commands::SCHEMA, sessions::TOOL_COLUMN];
const SCHEMA: &str = "
    CREATE TABLE terminals (uid TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, uid TEXT NOT NULL, event TEXT NOT NULL
    ) STRICT;";
const DOCUMENTS: &str =
    "CREATE TABLE documents (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;";

type Failure = Box<dyn std::error::Error>;

/// What one transaction writes. A record that `is_removed` is deleted.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    pub records: Vec<Record>,
    /// Each event comes with its terminal's uid.
    pub events: Vec<(TerminalUid, Event)>,
    pub rows: Vec<(TerminalUid, Row)>,
}

impl Changes {
    /// Whether it has the end of a program or of a prompt, or a removal. A power cut must not undo
    /// one of those after someone has learned of it.
    pub fn has_outcome(&self) -> bool {
        let is_end = |event: &Event| match event.event_type {
            EventType::State => event.data.state != State::Running,
            other => other == EventType::Removed,
        };
        self.events.iter().any(|(_, event)| is_end(event))
            || self.rows.iter().any(|(_, row)| matches!(row, Row::Ending { .. }))
    }
}

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = connect(path).map_err(|cause| failure("open", path, &cause))?;
        Ok(Self { connection, path: path.to_owned() })
    }

    fn attempt<T>(
        &self,
        step: &str,
        work: impl FnOnce(&Connection) -> Result<T, Failure>,
    ) -> Result<T> {
        work(&self.connection).map_err(|cause| failure(step, &self.path, &cause))
    }

    pub fn records(&self) -> Result<Vec<Record>> {
        self.attempt("read", |db| {
            let mut statement = db.prepare("SELECT record FROM terminals")?;
            let rows = statement.query_map([], |row| row.get::<_, String>(0))?;
            rows.map(|json| Ok(serde_json::from_str::<StoredRecord>(&json?)?.into())).collect()
        })
    }

    pub fn document<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.attempt("read", |db| {
            let sql = "SELECT value FROM documents WHERE name = ?";
            let json: Option<String> = db.query_row(sql, [name], |row| row.get(0)).optional()?;
            Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
        })
    }

    pub fn put_document(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.attempt("write", |db| put(db, "REPLACE INTO documents VALUES (?, ?)", name, value))
    }

    pub fn last_seq(&self) -> Result<u64> {
        self.attempt("read", last_seq)
    }

    /// Writes the changes in one transaction, and returns the number of the last event.
    pub fn commit(&self, changes: &Changes) -> Result<u64> {
        self.attempt("write", |db| {
            let transaction = db.unchecked_transaction()?;
            changes.rows.iter().try_for_each(|(uid, row)| sessions::write(db, uid, row))?;
            for record in &changes.records {
                if record.is_removed {
                    sessions::remove(db, &record.uid)?;
                    db.prepare_cached("DELETE FROM terminals WHERE uid = ?")?
                        .execute([record.uid.as_str()])?;
                } else {
                    put(
                        db,
                        "REPLACE INTO terminals (uid, record) VALUES (?, ?)",
                        &record.uid,
                        &StoredRecord::from(record.clone()),
                    )?;
                }
            }
            for (uid, event) in &changes.events {
                put(db, "INSERT INTO events (uid, event) VALUES (?, ?)", uid, event)?;
            }
            let last = last_seq(db)?;
            db.prepare_cached("DELETE FROM events WHERE seq <= ?")?
                .execute([last.cast_signed() - KEPT_EVENTS])?;
            transaction.commit()?;
            repair::keep_copies(&self.path, changes);
            Ok(last)
        })
    }

    /// Up to `limit` events numbered above `after` and at most `through`, of one terminal or all.
    /// Each comes with its terminal's uid.
    pub fn events(
        &self,
        after: u64,
        through: u64,
        uid: Option<&TerminalUid>,
        limit: u16,
    ) -> Result<Vec<(TerminalUid, Event)>> {
        self.attempt("read", |db| {
            let mut statement = db.prepare_cached(
                "SELECT seq, uid, event FROM events
                 WHERE seq > ?1 AND seq <= ?2 AND (?3 IS NULL OR uid = ?3) ORDER BY seq LIMIT ?4",
            )?;
            let bounds = params![
                after.cast_signed(),
                through.cast_signed(),
                uid.map(TerminalUid::as_str),
                limit
            ];
            let rows = statement.query_map(bounds, |row| row.try_into())?;
            let event = |row: rusqlite::Result<(i64, String, String)>| {
                let (seq, uid, json): (i64, String, String) = row?;
                Ok((uid.into(), Event { seq: seq.unsigned_abs(), ..serde_json::from_str(&json)? }))
            };
            rows.map(event).collect()
        })
    }

    pub fn check(&self) -> Result<()> {
        self.attempt("verify", |db| {
            let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict == "ok" { Ok(()) } else { Err(verdict.into()) }
        })
    }
}

fn connect(path: &Path) -> Result<Connection, Failure> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(2))?;
    // With an exclusive lock the WAL's index lives in memory, so opening needs no free space.
    connection.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
         PRAGMA wal_autocheckpoint = 250; PRAGMA journal_size_limit = 4194304;
         PRAGMA checkpoint_fullfsync = ON; PRAGMA cache_size = -512;",
    )?;
    let format: u32 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    let due = MIGRATIONS.get(format as usize..);
    for (next, sql) in
        (format + 1..).zip(due.ok_or(format!("its format {format} needs a newer ttypool"))?)
    {
        connection.execute_batch(&format!("BEGIN; {sql} PRAGMA user_version = {next}; COMMIT;"))?;
    }
    if format == 0 {
        repair::restore_from_copies(&connection, path)?;
    }
    Ok(connection)
}

fn last_seq(db: &Connection) -> Result<u64, Failure> {
    let mut statement = db.prepare_cached("SELECT coalesce(max(seq), 0) FROM events")?;
    Ok(statement.query_row([], |row| row.get::<_, i64>(0))?.unsigned_abs())
}

fn put(db: &Connection, sql: &str, key: &str, value: &impl Serialize) -> Result<(), Failure> {
    db.prepare_cached(sql)?.execute([key, &serde_json::to_string(value)?])?;
    Ok(())
}

fn failure(step: &str, path: &Path, cause: &Failure) -> Error {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
    let error = Error::failed(format_args!("{step} the registry {}", path.display()), cause);
    match cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(DatabaseCorrupt | NotADatabase) => error.hint(REPAIR),
        Some(_) => {
            error.hint("if the disk is full, `ttypool history prune --older-than 7d` frees space")
        }
        None if step == "verify"
            || cause.is::<serde_json::Error>()
            || cause.is::<rusqlite::Error>() =>
        {
            error.hint(REPAIR)
        }
        None => error,
    }
}

/// The open store, which the registry and the documents share.
pub struct Storage {
    pub store: std::sync::Mutex<Store>,
    pub durability: Durability,
}

impl Storage {
    pub async fn with_store<T: Send + 'static>(
        self: &std::sync::Arc<Self>,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let storage = std::sync::Arc::clone(self);
        crate::blocking(move || work(&crate::locked(&storage.store))).await
    }
}
