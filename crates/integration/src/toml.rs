//! Adding our tables to a TOML file, and taking them out again.

use std::ops::Range;

use toml_edit::{Document, DocumentMut, Item, Table, Value};
use ttypool_config::with_line_ends_of;

use crate::jsonc::{Marker, Problem};

fn parse(text: &str) -> Result<DocumentMut, Problem> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        (before.matches('\n').count() + 1, error.message().to_owned())
    })
}

/// Returns our tables as they are put at the end of `text`.
fn appendix(text: &str, ours: &str) -> String {
    let lines = format!("\n{ours}");
    if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines }
}

pub fn value(text: &str) -> Result<serde_json::Value, Problem> {
    toml_edit::de::from_document(parse(text)?).map_err(|error| (1, error.message().to_owned()))
}

/// Finds the bytes of the value under those keys or, if that is a list, of its first item.
pub fn first_value_at(text: &str, keys: &[&str]) -> Option<Range<usize>> {
    let document = Document::parse(text).ok()?;
    let item = keys.iter().try_fold(document.as_item(), |item, key| item.get(key))?;
    item.get(0).unwrap_or(item).span()
}

pub fn add(text: Option<&str>, ours: &str) -> Result<String, Problem> {
    let Some(text) = text else { return Ok(ours.to_owned()) };
    let mut document = parse(text)?;
    let appended = text.to_owned() + &appendix(text, ours);
    let Err(problem) = parse(&appended) else { return Ok(appended) };
    // The user has written it on one line, as `hooks = [...]`, which no `[[hooks]]` may follow.
    for (key, item) in parse(ours)?.iter() {
        match (document.get_mut(key).and_then(Item::as_value_mut), item) {
            (Some(Value::Array(theirs)), Item::ArrayOfTables(tables)) => {
                tables.iter().for_each(|table| theirs.push(table.clone().into_inline_table()));
            }
            (Some(Value::InlineTable(theirs)), Item::Table(table)) => {
                theirs.extend(table.clone().into_inline_table());
            }
            _ => return Err(problem),
        }
    }
    Ok(with_line_ends_of(text, &document.to_string()))
}

/// Returns `text` without our entries, or `None` if we made the whole file.
pub fn remove(text: &str, ours: &str, marker: Marker<'_>) -> Result<Option<String>, Problem> {
    if text == ours {
        return Ok(None);
    }
    // A key added after ours would be left in the table before.
    let is_at_table = |rest: &str| {
        let mut lines = rest.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        lines.find(|line| !line.is_empty()).is_none_or(|line| line.starts_with('['))
    };
    let text = match text.split_once(&appendix(text, ours)) {
        Some((before, rest)) if is_at_table(rest) => before.to_owned() + rest,
        _ => text.to_owned(),
    };
    // The agent may have written the file anew, or our entries be an earlier release's.
    let mut document = parse(&text)?;
    let before = document.to_string();
    for (key, item) in document.iter_mut() {
        match (marker, item) {
            (Marker::Item(marker), Item::ArrayOfTables(tables)) => {
                tables.retain(|table: &Table| !table.to_string().contains(marker));
            }
            (Marker::Item(marker), Item::Value(Value::Array(items))) => {
                items.retain(|item| !item.to_string().contains(marker));
            }
            (Marker::Member { of, key: ours }, item) if key == of => {
                item.as_table_like_mut().map(|table| table.remove(ours));
            }
            _ => {}
        }
    }
    let after = document.to_string();
    Ok(Some(if after == before { text } else { with_line_ends_of(&text, &after) }))
}
