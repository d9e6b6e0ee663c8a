//! The built-in agent's saved conversations.

use std::path::Path;

use serde_json::Value;
use ttypool_protocol::plan::Card;

use super::shapes::{self, text};
use super::{CardResult, TodoSearch};
use crate::files;

const MAX_FILE_MIB: u64 = 64;

pub fn read(path: &Path, _: TodoSearch) -> CardResult {
    let Some(bytes) = files::read(path, MAX_FILE_MIB).map_err(|error| error.message)? else {
        return Ok(None);
    };
    let saved: Value = serde_json::from_slice(files::without_bom(&bytes)).unwrap_or_default();
    let (directory, messages) =
        text(&saved["directory"]).zip(saved["messages"].as_array()).ok_or(shapes::UNKNOWN)?;
    let said = |role| {
        messages
            .iter()
            .filter(move |message| message["role"] == role)
            .filter_map(|message| text(&message["text"]))
    };
    let mut calls = messages.iter().filter_map(|message| message["calls"].as_array()).flatten();
    let todos = calls
        .rfind(|call| call["name"] == "TodoWrite")
        .and_then(|call| shapes::todos(&call["input"]["todos"]));
    Ok(Some(Card {
        id: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        engine: "agent".to_owned(),
        title: shapes::title(&said("user").next().unwrap_or_default()),
        summary: shapes::summary(&said("assistant").next_back().unwrap_or_default()),
        directory,
        todos: todos.unwrap_or_default(),
        ..Card::default()
    }))
}
