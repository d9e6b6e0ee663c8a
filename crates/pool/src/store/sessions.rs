//! The tables of prompts and conversations.

use std::ops::Range;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, params};
use ttypool_delivery::{PromptNumber, Row, StoredPrompt, Utterance};
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Error, PromptId, Result, TerminalUid};

use super::Failure;
use crate::registry::Registry;

/// Each terminal keeps this many prompts, and loses older ones.
const KEPT_PROMPTS: i64 = 10_000;
const KEPT_CONVERSATION_BYTES: i64 = 64 << 20;

pub(super) const SCHEMA: &str = "
    CREATE TABLE prompts (
        uid TEXT NOT NULL, number INTEGER NOT NULL, key TEXT NOT NULL, author TEXT NOT NULL,
        digest INTEGER NOT NULL, text TEXT NOT NULL, reply TEXT, ending TEXT,
        PRIMARY KEY (uid, number), UNIQUE (uid, key)
    ) STRICT;
    CREATE TABLE conversations (
        uid TEXT NOT NULL, start INTEGER NOT NULL, at INTEGER NOT NULL, is_prompt INTEGER NOT NULL,
        text TEXT NOT NULL, PRIMARY KEY (uid, start)
    ) STRICT;";
pub(super) const TOOL_COLUMN: &str =
    "ALTER TABLE conversations ADD COLUMN is_tool INTEGER NOT NULL DEFAULT 0;";

fn run(db: &Connection, sql: &str, parameters: impl Params) -> Result<(), Failure> {
    Ok(db.prepare_cached(sql)?.execute(parameters).map(drop)?)
}

pub(super) fn write(db: &Connection, uid: &str, row: &Row) -> Result<(), Failure> {
    match row {
        Row::Prompt { number, key, author, text } => {
            let number = number.0.cast_signed();
            let digest = Fingerprint::of(text).crc;
            let sql = "REPLACE INTO prompts VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)";
            run(db, sql, params![uid, number, key.as_str(), author, digest, text])?;
            run(
                db,
                "DELETE FROM prompts WHERE uid = ? AND number <= ?",
                (uid, number - KEPT_PROMPTS),
            )
        }
        Row::Key(number, key) => {
            let sql = "UPDATE OR REPLACE prompts SET key = ? WHERE uid = ? AND number = ?";
            run(db, sql, (key.as_str(), uid, number.0.cast_signed()))
        }
        Row::Reply(number, text) => {
            let sql = "UPDATE prompts SET reply = ? WHERE uid = ? AND number = ?";
            run(db, sql, (text, uid, number.0.cast_signed()))
        }
        Row::Ending(number, ending) => {
            let sql = "UPDATE prompts SET text = '', ending = ? WHERE uid = ? AND number = ?";
            run(db, sql, (serde_json::to_string(ending)?, uid, number.0.cast_signed()))
        }
        Row::Said(Utterance { start, at, is_prompt, is_tool, text }) => {
            let start = start.cast_signed();
            let sql = "REPLACE INTO conversations VALUES (?, ?, ?, ?, ?, ?)";
            run(db, sql, (uid, start, at.as_second(), is_prompt, text, is_tool))?;
            let sql = "DELETE FROM conversations WHERE uid = ? AND start < ?";
            run(db, sql, (uid, start - KEPT_CONVERSATION_BYTES))
        }
        Row::Command(command) => super::commands::write(db, uid, command),
        Row::Unsaid(from) => run(
            db,
            "DELETE FROM conversations WHERE uid = ? AND start >= ?",
            (uid, from.cast_signed()),
        ),
    }
}

pub(super) fn remove(db: &Connection, uid: &str) -> Result<(), Failure> {
    run(db, "DELETE FROM prompts WHERE uid = ?", [uid])?;
    run(db, "DELETE FROM commands WHERE uid = ?", [uid])?;
    run(db, "DELETE FROM conversations WHERE uid = ?", [uid])
}

impl Registry {
    async fn query<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        self.with_store(|store| store.attempt("read", work)).await
    }

    async fn find_prompt(
        &self,
        condition: &'static str,
        parameters: impl Params + Send + 'static,
    ) -> Result<Option<StoredPrompt>> {
        self.query(move |db| {
            let sql = format!(
                "SELECT number, key, digest, text, reply, ending FROM prompts WHERE {condition}"
            );
            let row =
                db.prepare_cached(&sql)?.query_row(parameters, |row| row.try_into()).optional()?;
            let Some((number, key, digest, text, reply, ending)) = row else { return Ok(None) };
            let (number, key, ending): (i64, String, Option<String>) = (number, key, ending);
            let ending = ending.map(|json| serde_json::from_str(&json)).transpose()?;
            Ok(Some(StoredPrompt {
                number: PromptNumber(number.unsigned_abs()),
                key: key.into(),
                digest,
                text,
                reply,
                ending,
            }))
        })
        .await
    }

    /// Reads a prompt by its number. It fails if the prompt is no longer kept.
    pub async fn prompt(&self, uid: &TerminalUid, number: PromptNumber) -> Result<StoredPrompt> {
        let found =
            self.find_prompt("uid = ? AND number = ?", (uid.to_string(), number.0.cast_signed()));
        found.await?.ok_or_else(|| Error::failed("read a prompt", "it is no longer kept"))
    }

    /// Reads the prompt that has this id, if the terminal has one.
    pub async fn prompt_with_key(
        &self,
        uid: &TerminalUid,
        key: &PromptId,
    ) -> Result<Option<StoredPrompt>> {
        self.find_prompt("uid = ? AND key = ?", (uid.to_string(), key.to_string())).await
    }

    /// The number of the last prompt sent under either name or, if there is none, by anyone.
    pub async fn last_prompt(
        &self,
        uid: &TerminalUid,
        [name, alias]: [String; 2],
    ) -> Result<Option<PromptNumber>> {
        let uid = uid.to_string();
        self.query(move |db| {
            let sql = "SELECT number FROM prompts WHERE uid = ?1 AND (?2 OR author IN (?3, ?4))
                       ORDER BY number DESC LIMIT 1";
            let mut statement = db.prepare_cached(sql)?;
            let mut last = |of_anyone: bool| {
                statement
                    .query_row((&uid, of_anyone, &name, &alias), |row| {
                        row.get(0).map(i64::unsigned_abs)
                    })
                    .optional()
            };
            Ok(last(false)?.or(last(true)?).map(PromptNumber))
        })
        .await
    }

    /// Counts the lines of the conversation's parts that start within `bytes`, with a blank one
    /// after each part.
    pub async fn conversation_lines(&self, uid: &TerminalUid, bytes: Range<u64>) -> Result<u64> {
        let bounds = (uid.to_string(), bytes.start.cast_signed(), bytes.end.cast_signed());
        self.query(move |db| {
            let sql =
                "SELECT coalesce(sum(length(text) - length(replace(text, char(10), '')) + 2), 0)
                       FROM conversations WHERE uid = ? AND start >= ? AND start < ?";
            Ok(db
                .prepare_cached(sql)?
                .query_row(bounds, |row| row.get(0).map(i64::unsigned_abs))?)
        })
        .await
    }

    /// Reads the conversation's parts that start within `bytes`, in order. With `lines`, it reads
    /// only enough of the last parts to have that many lines.
    pub async fn conversation(
        &self,
        uid: &TerminalUid,
        bytes: Range<u64>,
        lines: Option<u64>,
    ) -> Result<Vec<Utterance>> {
        let size = |said: &Utterance| said.text.lines().count() as u64;
        self.end_of_conversation(uid, bytes, lines.unwrap_or(u64::MAX), size).await
    }

    /// Reads the last of the parts that start within `bytes`, until their sizes add up to `wanted`.
    pub async fn end_of_conversation(
        &self,
        uid: &TerminalUid,
        bytes: Range<u64>,
        mut wanted: u64,
        size: fn(&Utterance) -> u64,
    ) -> Result<Vec<Utterance>> {
        let bounds = (uid.to_string(), bytes.start.cast_signed(), bytes.end.cast_signed());
        self.query(move |db| {
            let mut statement = db.prepare_cached(
                "SELECT start, at, is_prompt, is_tool, text FROM conversations
                 WHERE uid = ? AND start >= ? AND start < ? ORDER BY start DESC",
            )?;
            let mut rows = statement.query(bounds)?;
            let mut said = Vec::new();
            while wanted > 0
                && let Some(row) = rows.next()?
            {
                let (start, at, is_prompt, is_tool, text): (i64, _, _, _, _) = row.try_into()?;
                let (start, at) = (start.unsigned_abs(), Timestamp::from_second(at)?);
                let part = Utterance { start, at, is_prompt, is_tool, text };
                wanted = wanted.saturating_sub(size(&part));
                said.push(part);
            }
            said.reverse();
            Ok(said)
        })
        .await
    }
}
