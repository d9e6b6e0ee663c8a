//! Codex's store: transcripts in `sessions`, their names in an index, and a database of threads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::Value;
use ttypool_protocol::plan::{Card, Todo};

use super::excerpt::End::{Head, Tail};
use super::excerpt::Excerpt;
use super::shapes::{self, text, words};
use super::{CardResult, TodoSearch, listed};
use crate::files;

const ENGINE: &str = "codex";
/// This many places are tried as the start of a call in a script, and as many as its end.
const MAX_TRIES: usize = 8;

pub fn transcripts(store: &Path) -> Vec<(PathBuf, files::Stamp)> {
    let mut folders = vec![store.join("sessions")];
    for _year_month_day in 0..3 {
        folders = folders.iter().flat_map(|folder| files::children(folder)).collect();
    }
    folders.iter().flat_map(|day| listed(day, "jsonl")).collect()
}

/// Returns a message's words. `kind` is its type in today's transcripts, and `old_kind` in older ones.
fn said(line: &Value, kind: &str, old_kind: &str) -> Option<String> {
    let payload = &line["payload"];
    let item = &payload["item"];
    if item["type"] == kind
        && let Some(words) = words(&item["content"])
    {
        return Some(words);
    }
    if payload["type"] == old_kind { words(&payload["message"]) } else { None }
}

/// The tool is called by itself, or from a script, where its argument is JavaScript.
fn planned(line: &Value) -> Option<Vec<Todo>> {
    let call = &line["payload"];
    let read = |text: &str| {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        let arguments = Value::from(parsed.ok()?.value?);
        shapes::todos(&arguments["plan"])
    };
    if call["name"] == "update_plan" {
        return read(call["arguments"].as_str()?);
    }
    let script = call["input"].as_str()?;
    script.rmatch_indices("update_plan").take(MAX_TRIES).find_map(|(at, _)| {
        let rest = &script[at + script[at..].find("({")? + 1..];
        rest.match_indices("})").take(MAX_TRIES).find_map(|(end, _)| read(&rest[..=end]))
    })
}

pub fn read(path: &Path, search: TodoSearch) -> CardResult {
    let mut file = Excerpt::open(path).map_err(|error| error.to_string())?;
    let start = |line: &Value| {
        let meta = &line["payload"];
        let id = text(&meta["id"])?;
        let directory = text(&meta["cwd"])?;
        let branch = text(&meta["git"]["branch"]);
        let card = Card { id, engine: ENGINE.to_owned(), directory, branch, ..Card::default() };
        Some(meta["source"].get("subagent").is_none().then_some(card))
    };
    let card = match file.find(Head, "\"session_meta\"", start) {
        Some(Some(card)) => card,
        None if !file.has_no_whole_line() => return Err(shapes::UNKNOWN.to_owned()),
        _ => return Ok(None),
    };
    let title = file.find(Head, "essage\"", |line| said(line, "UserMessage", "user_message"));
    let summary = file.find(Tail, "essage\"", |line| said(line, "AgentMessage", "agent_message"));
    let todos = match search {
        TodoSearch::Far => file.find(Tail, "update_plan", planned),
        TodoSearch::Near => file.near(Tail, "update_plan", planned),
    };
    Ok(Some(Card {
        title: shapes::title(&title.unwrap_or_default()),
        summary: shapes::summary(&summary.unwrap_or_default()),
        todos: todos.unwrap_or_default(),
        ..card
    }))
}

/// What the database and the index say.
#[derive(Default)]
pub struct Threads {
    /// Each key is a thread's id. The card is `None` if the thread is archived, or is a subagent's.
    cards: HashMap<String, Option<Card>>,
    names: HashMap<String, String>,
    pub warnings: Vec<String>,
}

/// Returns the paths of the index, the newest database and that database's log.
pub fn thread_files(store: &Path) -> [PathBuf; 3] {
    let number = |path: &PathBuf| {
        files::name_of(path).strip_prefix("state_")?.strip_suffix(".sqlite")?.parse::<u32>().ok()
    };
    let name = format!(
        "state_{}.sqlite",
        files::children(store).iter().filter_map(number).max().unwrap_or_default()
    );
    ["session_index.jsonl", &name, &format!("{name}-wal")].map(|name| store.join(name))
}

impl Threads {
    pub fn read([index, database, log]: &[PathBuf; 3]) -> Self {
        let mut threads = Self::default();
        for line in
            files::read(index, 64).ok().flatten().unwrap_or_default().split(|byte| *byte == b'\n')
        {
            let line: Value = serde_json::from_slice(line).unwrap_or_default();
            threads.names.extend(text(&line["id"]).zip(text(&line["thread_name"])));
        }
        if database.exists()
            && let Err(error) = threads.query(database, log)
        {
            threads.warnings.push(format!("{} is left out: {error}", database.display()));
        }
        threads
    }

    fn query(&mut self, database: &Path, log: &Path) -> rusqlite::Result<()> {
        // With no log, nobody has it open, and even a reader would make one and leave it behind.
        let path = percent_encode(database.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let address =
            format!("file:{path}?{}", if log.exists() { "mode=ro" } else { "immutable=1" });
        let db = Connection::open_with_flags(
            address,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?;
        db.busy_timeout(Duration::from_millis(500))?;
        // Each version has other columns.
        let mut statement = db.prepare("SELECT * FROM threads")?;
        let columns: HashMap<_, _> = statement.column_names().map(str::to_owned).zip(0..).collect();
        let mut rows = statement.query([])?;
        let mut unknown = 0;
        while let Some(row) = rows.next()? {
            unknown += usize::from(self.take(row, &columns).is_none());
        }
        let warning = format!(
            "{unknown} of the threads in {} are left out: {}",
            database.display(),
            shapes::UNKNOWN
        );
        self.warnings.extend((unknown > 0).then_some(warning));
        Ok(())
    }

    fn take(&mut self, row: &Row<'_>, columns: &HashMap<String, usize>) -> Option<()> {
        let cell = |name: &str| row.get_ref(*columns.get(name)?).ok();
        let text = |name: &str| cell(name)?.as_str().ok().filter(|text| !text.is_empty());
        let number = |name: &str| cell(name)?.as_i64().ok();
        let millis = number("updated_at_ms")
            .or(number("updated_at").map(|seconds| seconds.saturating_mul(1000)));
        let card = Card {
            id: text("id")?.to_owned(),
            engine: ENGINE.to_owned(),
            title: shapes::title(text("title").or(text("first_user_message")).unwrap_or_default()),
            directory: text("cwd")?.to_owned(),
            branch: text("git_branch").map(str::to_owned),
            updated_at: Timestamp::from_millisecond(millis?).ok()?,
            ..Card::default()
        };
        self.names.extend(text("name").map(|name| (card.id.clone(), name.to_owned())));
        let is_hidden = number("archived") == Some(1)
            || text("source").is_some_and(|source| source.contains("subagent"));
        self.cards.insert(card.id.clone(), (!is_hidden).then_some(card));
        Some(())
    }

    /// Adds what is known here to the cards from transcripts, and adds the threads that have no
    /// transcript.
    pub fn merge(&self, transcribed: Vec<Card>) -> Vec<Card> {
        let mut all: HashMap<_, _> =
            transcribed.into_iter().map(|card| (card.id.clone(), card)).collect();
        for (id, thread) in &self.cards {
            match (thread, all.get_mut(id)) {
                (None, _) => drop(all.remove(id)),
                (Some(thread), None) => drop(all.insert(id.clone(), thread.clone())),
                (Some(thread), Some(card)) => {
                    card.branch = thread.branch.clone().or(card.branch.take());
                    card.updated_at = thread.updated_at;
                    if card.title.is_empty() {
                        card.title.clone_from(&thread.title);
                    }
                }
            }
        }
        let named = |card: Card| Card {
            title: self.names.get(&card.id).map_or(card.title, |name| shapes::title(name)),
            ..card
        };
        all.into_values().map(named).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_plan_is_found_in_a_script_as_a_model_writes_it() {
        let script =
            "await tools.update_plan({plan: [{step: 'Call f({})', status: \"pending\"},]}); g({})";
        let todos = super::planned(&serde_json::json!({"payload": {"input": script}})).unwrap();
        assert_eq!(todos.iter().map(|todo| &todo.text).collect::<Vec<_>>(), ["Call f({})"]);
    }
}
