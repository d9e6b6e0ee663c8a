//! Claude Code's store: `projects/*/ID.jsonl`, and `tasks/ID/N.json`.

use std::path::{Path, PathBuf};

use serde_json::Value;
use ttypool_protocol::plan::{Card, Todo};

use super::excerpt::End::{Head, Tail};
use super::excerpt::Excerpt;
use super::shapes::{self, text, words};
use super::{CardResult, TodoSearch, listed};
use crate::files;

const ENGINE: &str = "claude-code";
/// A session in which nothing has been said has only such lines.
const BOOKKEEPING: [&str; 5] =
    ["mode", "permission-mode", "summary", "file-history-snapshot", "queue-operation"];

pub fn transcripts(store: &Path) -> Vec<(PathBuf, files::Stamp)> {
    let projects = files::children(&store.join("projects"));
    let mut found: Vec<_> = projects.iter().flat_map(|project| listed(project, "jsonl")).collect();
    // Older versions keep subagents here too.
    found.retain(|(path, _)| !files::name_of(path).starts_with("agent-"));
    found
}

fn said(line: &Value, role: &str) -> Option<String> {
    let is_aside =
        ["isMeta", "isSidechain", "isCompactSummary"].iter().any(|flag| line[flag] == true);
    if line["type"] == role && !is_aside { words(&line["message"]["content"]) } else { None }
}

fn written_todos(line: &Value) -> Option<Vec<Todo>> {
    let mut calls = line["message"]["content"].as_array()?.iter();
    shapes::todos(&calls.rfind(|call| call["name"] == "TodoWrite")?["input"]["todos"])
}

pub fn read(path: &Path, search: TodoSearch) -> CardResult {
    let mut file = Excerpt::open(path).map_err(|error| error.to_string())?;
    let place = |line: &Value| Some((text(&line["cwd"])?, text(&line["gitBranch"])));
    let Some((directory, first_branch)) = file.find(Head, "\"cwd\"", place) else {
        let is_known = |line: &Value| BOOKKEEPING.iter().find(|kind| line["type"] == **kind);
        let is_empty = file.has_no_whole_line() || file.near(Head, "\"type\"", is_known).is_some();
        return if is_empty { Ok(None) } else { Err(shapes::UNKNOWN.to_owned()) };
    };
    let summary = file.find(Tail, "\"assistant\"", |line| said(line, "assistant"));
    let named = |(marker, field): (&str, &str)| {
        [Tail, Head].into_iter().find_map(|end| file.near(end, marker, |line| text(&line[field])))
    };
    let names = [
        ("\"customTitle\"", "customTitle"),
        ("\"aiTitle\"", "aiTitle"),
        ("\"summary\"", "summary"),
    ];
    let title = (names.into_iter().find_map(named))
        .or_else(|| file.find(Head, "\"user\"", |line| said(line, "user")));
    let todos = match search {
        TodoSearch::Far => file.find(Tail, "\"TodoWrite\"", written_todos),
        TodoSearch::Near => file.near(Tail, "\"TodoWrite\"", written_todos),
    };
    Ok(Some(Card {
        id: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        engine: ENGINE.to_owned(),
        title: shapes::title(&title.unwrap_or_default()),
        summary: shapes::summary(&summary.unwrap_or_default()),
        directory,
        branch: file.near(Tail, "\"gitBranch\"", |line| text(&line["gitBranch"])).or(first_branch),
        todos: todos.unwrap_or_default(),
        ..Card::default()
    }))
}

/// Lists a session's task files, in their order.
pub fn tasks(store: &Path, session: &str) -> Vec<(PathBuf, files::Stamp)> {
    let mut found = listed(&store.join("tasks").join(session), "json");
    found.sort_by_cached_key(|(path, _)| (path.as_os_str().len(), path.clone()));
    found
}

/// Returns `None` for a task that is deleted, or is still being written.
pub fn read_task(path: &Path) -> Result<Option<Todo>, String> {
    let bytes = files::read(path, 1).map_err(|error| error.message)?.unwrap_or_default();
    match serde_json::from_slice::<Value>(files::without_bom(&bytes)) {
        Err(error) if error.is_eof() => Ok(None),
        Ok(task) if task["status"] == "deleted" => Ok(None),
        task => {
            task.ok().as_ref().and_then(shapes::todo).map(Some).ok_or(shapes::UNKNOWN.to_owned())
        }
    }
}
