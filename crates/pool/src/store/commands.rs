//! The table of the commands that shells have run.

use rusqlite::Connection;
use ttypool_protocol::{Result, TerminalUid};
use ttypool_status::shell::Command;

use super::Failure;
use crate::registry::Registry;

/// Each terminal keeps this many commands, and loses older ones.
const KEPT_COMMANDS: i64 = 10_000;

pub(super) const SCHEMA: &str = "
    CREATE TABLE commands (
        uid TEXT NOT NULL, number INTEGER NOT NULL, command TEXT NOT NULL, PRIMARY KEY (uid, number)
    ) STRICT;";

pub(super) fn write(db: &Connection, uid: &str, command: &Command) -> Result<(), Failure> {
    let number = command.record.number.cast_signed();
    db.prepare_cached("REPLACE INTO commands VALUES (?, ?, ?)")?.execute((
        uid,
        number,
        serde_json::to_string(command)?,
    ))?;
    db.prepare_cached("DELETE FROM commands WHERE uid = ? AND number <= ?")?
        .execute((uid, number - KEPT_COMMANDS))?;
    Ok(())
}

impl Registry {
    /// The last `limit` commands whose numbers are `through` or less, oldest first.
    pub(crate) async fn commands(
        &self,
        uid: &TerminalUid,
        through: u64,
        limit: u64,
    ) -> Result<Vec<Command>> {
        let number = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
        let parameters = (uid.to_string(), number(through), number(limit));
        let read = move |db: &Connection| {
            let mut statement = db.prepare_cached(
                "SELECT command FROM commands WHERE uid = ? AND number <= ?
                 ORDER BY number DESC LIMIT ?",
            )?;
            let rows = statement.query_map(parameters, |row| row.get::<_, String>(0))?;
            let parsed = rows.map(|json| Ok(serde_json::from_str(&json?)?));
            let mut commands = parsed.collect::<Result<Vec<Command>, Failure>>()?;
            commands.reverse();
            Ok(commands)
        };
        self.with_store(|store| store.attempt("read", read)).await
    }
}
