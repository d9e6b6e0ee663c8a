//! What the stores' records have in common.

use serde_json::Value;
use ttypool_protocol::plan::{Todo, TodoState, folded};
use ttypool_protocol::text::brief;

pub const UNKNOWN: &str = "its shape is not one that this ttypool knows";

/// Returns `None` unless the value is a text with more than white space in it.
pub fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned)
}

pub fn title(value: &str) -> String {
    brief(value, 100)
}

pub fn summary(value: &str) -> String {
    brief(value, 200)
}

/// Returns the words of a message, which is a text or a list of parts. The notes that agents put in
/// tags are skipped.
pub fn words(content: &Value) -> Option<String> {
    let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
    [content].into_iter().chain(parts).filter_map(text).find(|words| !words.starts_with('<'))
}

pub fn todo(item: &Value) -> Option<Todo> {
    let status = match folded(item["status"].as_str()?).as_str() {
        "pending" => TodoState::Pending,
        "inprogress" => TodoState::InProgress,
        "completed" => TodoState::Completed,
        _ => return None,
    };
    let text = ["subject", "content", "step"].iter().find_map(|name| item[name].as_str())?;
    Some(Todo { text: summary(text), status })
}

pub fn todos(list: &Value) -> Option<Vec<Todo>> {
    Some(list.as_array()?.iter().filter_map(todo).collect())
}
