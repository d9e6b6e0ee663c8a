//! The space that the registry takes, and giving back what it no longer uses.

use std::collections::HashMap;

use rusqlite::Connection;
use ttypool_protocol::Result;

use super::{Failure, Store};

/// `octet_length` does not read the text that it measures.
const BYTES_BY_TERMINAL: &str = "
    SELECT uid, sum(bytes) FROM (
        SELECT uid, octet_length(record) AS bytes FROM terminals
        UNION ALL SELECT uid, octet_length(text) FROM conversations
        UNION ALL SELECT uid, octet_length(text) + coalesce(octet_length(reply), 0) FROM prompts
        UNION ALL SELECT uid, octet_length(command) FROM commands
    ) GROUP BY uid";

fn unused_bytes(db: &Connection) -> Result<u64, Failure> {
    let sql = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
    Ok(db.query_row(sql, [], |row| row.get(0).map(i64::unsigned_abs))?)
}

impl Store {
    /// The bytes of each terminal's rows by its uid, and those of the file that hold nothing.
    pub fn space(&self) -> Result<(HashMap<String, u64>, u64)> {
        self.attempt("read", |db| {
            let mut statement = db.prepare(BYTES_BY_TERMINAL)?;
            let rows = statement
                .query_map([], |row| Ok((row.get(0)?, row.get(1).map(i64::unsigned_abs)?)))?;
            Ok((rows.collect::<Result<_, _>>()?, unused_bytes(db)?))
        })
    }

    /// Shrinking rewrites the whole file, so it is done only when that gains much.
    pub fn shrink_if_unused_exceeds(&self, bytes: u64) -> Result<()> {
        self.attempt("write", |db| {
            if unused_bytes(db)? > bytes {
                db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")?;
            }
            Ok(())
        })
    }
}
