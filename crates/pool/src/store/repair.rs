//! Getting over a damaged registry. Each terminal's directory has a copy of its record, from which
//! its journal leads on to the present.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use serde::{Deserialize, Serialize};
use ttypool_config::Places;
use ttypool_protocol::event::{Event, EventType};
use ttypool_protocol::{Error, Result};
use ttypool_status::shell::Command;

use super::record::StoredRecord;
use super::{Changes, Failure, Store, log_of, put};

const COPY: &str = "record";
const FORMAT: u32 = 1;
const TABLES: [&str; 6] =
    ["terminals", "documents", "events", "prompts", "conversations", "commands"];

#[derive(Serialize, Deserialize)]
struct Copy {
    format: u32,
    record: StoredRecord,
}

fn terminals_beside(registry: &Path) -> PathBuf {
    Places::in_directory(&registry.with_file_name("")).terminals()
}

/// Writes a copy of each changed record into its terminal's directory. A change of status alone
/// needs none, since the journal tells it again.
pub(super) fn keep_copies(registry: &Path, changes: &Changes) {
    let is_lasting = |event: &Event| {
        matches!(event.event_type, EventType::Created | EventType::State | EventType::Metadata)
    };
    for record in changes.records.iter().filter(|record| record.is_visible()) {
        if changes.events.iter().any(|(uid, event)| *uid == record.uid && is_lasting(event)) {
            let path = terminals_beside(registry).join(record.uid.as_str()).join(COPY);
            let record = StoredRecord::from(record.clone()).without_prompts();
            let staged = path.with_extension("new");
            let json = ttypool_protocol::wire::encode(&Copy { format: FORMAT, record });
            // On a full disk the earlier copy stays.
            let _ = fs::write(&staged, json).and_then(|()| fs::rename(&staged, &path));
        }
    }
}

/// Adds each terminal that has a copy and no record.
pub(super) fn restore_from_copies(db: &Connection, registry: &Path) -> Result<(), Failure> {
    let transaction = db.unchecked_transaction()?;
    for directory in fs::read_dir(terminals_beside(registry)).into_iter().flatten().flatten() {
        let json = fs::read(directory.path().join(COPY)).unwrap_or_default();
        if let Ok(Copy { format: FORMAT, record }) = serde_json::from_slice(&json) {
            put(db, "INSERT OR IGNORE INTO terminals VALUES (?, ?)", record.uid(), &record)?;
        }
    }
    Ok(transaction.commit()?)
}

fn is_sound(table: &str, row: &[Value]) -> bool {
    match (table, row.last()) {
        ("terminals", Some(Value::Text(json))) => {
            serde_json::from_str::<StoredRecord>(json).is_ok()
        }
        ("events", Some(Value::Text(json))) => serde_json::from_str::<Event>(json).is_ok(),
        ("commands", Some(Value::Text(json))) => serde_json::from_str::<Command>(json).is_ok(),
        ("documents" | "prompts", Some(Value::Text(json))) => {
            serde_json::from_str::<serde_json::Value>(json).is_ok()
        }
        _ => true,
    }
}

/// Copies a table's rows, reading from each end as far as the damage. It returns whether there was
/// no damage.
fn salvage(old: &Connection, new: &Connection, table: &str) -> bool {
    let read = |order: &str| -> Result<bool, Failure> {
        let mut select = old.prepare(&format!("SELECT * FROM {table} ORDER BY rowid {order}"))?;
        let width = select.column_count();
        let mut is_whole = true;
        // A registry in an earlier format has fewer columns.
        let (columns, places) =
            (Vec::from_iter(select.column_names()).join(","), vec!["?"; width].join(","));
        let mut insert =
            new.prepare(&format!("REPLACE INTO {table} ({columns}) VALUES ({places})"))?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let values = (0..width).map(|index| Value::try_from(row.get_ref(index).ok()?).ok());
            let values =
                values.collect::<Option<Vec<_>>>().filter(|values| is_sound(table, values));
            is_whole &=
                values.is_some_and(|values| insert.execute(params_from_iter(values)).is_ok());
        }
        Ok(is_whole)
    };
    read("ASC").inspect_err(|_| drop(read("DESC"))).unwrap_or(false)
}

/// Makes a new registry from all that is whole in the old one, and returns a summary for the
/// person. It fails if a daemon runs.
pub fn repair(places: &Places) -> Result<String> {
    let path = places.registry();
    let failed = |cause: std::io::Error| Error::failed("repair the registry", cause);
    let _no_daemon = ttypool_os::lock::acquire(&places.daemon_lock(), Duration::ZERO)
        .map_err(failed)?
        .ok_or_else(|| {
            Error::failed("repair the registry", "a daemon holds it")
                .hint("run `ttypool daemon stop`")
        })?;
    let [kept, fresh] =
        [format!("damaged-{}", ttypool_protocol::now().as_millisecond()), "new".to_owned()]
            .map(|end| path.with_extension(end));
    let _ = [&fresh, &log_of(&fresh)].map(fs::remove_file);
    let store = Store::open(&fresh)?;
    let damaged = store.attempt("write", |new| {
        let old = Connection::open(&path)?;
        // `writable_schema` makes SQLite read on in a file that is shorter than its header says.
        let _ = old.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA writable_schema = ON;");
        if old.query_row("PRAGMA user_version", [], |row| row.get(0)).is_ok_and(|format: u32| format as usize > super::MIGRATIONS.len()) {
            return Err("the old one needs a newer ttypool".into());
        }
        let transaction = new.unchecked_transaction()?;
        let damaged: Vec<_> = TABLES.into_iter().filter(|table| !salvage(&old, new, table)).collect();
        // A record from a copy must not give out the number of a prompt that has survived.
        new.execute_batch(
            "UPDATE terminals SET record = json_set(record, '$.prompts.count', max(coalesce(record ->> '$.prompts.count', 0),
                coalesce((SELECT max(number) FROM prompts WHERE prompts.uid = terminals.uid), 0)))",
        )?;
        Ok(transaction.commit().map(|()| damaged)?)
    })?;
    let count = store.records()?.len();
    drop(store);
    // SQLite would apply the old one's log to the new one.
    if log_of(&path).exists() {
        fs::rename(log_of(&path), log_of(&kept)).map_err(failed)?;
    }
    fs::rename(&path, &kept).and_then(|()| fs::rename(&fresh, &path)).map_err(failed)?;
    ttypool_os::files::sync(&places.state).map_err(failed)?;
    let losses = if damaged.is_empty() {
        "nothing was damaged".to_owned()
    } else {
        format!("damaged, and kept as far as whole: {}", damaged.join(", "))
    };
    Ok(format!(
        "terminals in the new registry: {count}; {losses}; the old one is {}",
        kept.display()
    ))
}
