//! Adding our tables to a TOML file, and taking them out again.

use toml_edit::{DocumentMut, Item, Table, Value};

use crate::jsonc::{Marker, Problem};

fn parse(text: &str) -> Result<DocumentMut, Problem> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        (before.matches('\n').count() + 1, error.message().to_owned())
    })
}

fn with_line_ends_of(text: &str, new: &str) -> String {
    if text.contains("\r\n") { new.replace('\n', "\r\n") } else { new.to_owned() }
}

pub fn add(text: Option<&str>, ours: &str) -> Result<String, Problem> {
    let Some(text) = text else { return Ok(ours.to_owned()) };
    let mut document = parse(text)?;
    let appended = text.to_owned() + &with_line_ends_of(text, &format!("\n{ours}"));
    let Err(problem) = parse(&appended) else { return Ok(appended) };
    // The user has written the list as `hooks = [...]`, which no `[[hooks]]` may follow.
    for (key, item) in parse(ours)?.iter() {
        let lists =
            document.get_mut(key).and_then(Item::as_array_mut).zip(item.as_array_of_tables());
        let (theirs, tables) = lists.ok_or_else(|| problem.clone())?;
        tables.iter().for_each(|table| theirs.push(table.clone().into_inline_table()));
    }
    Ok(with_line_ends_of(text, &document.to_string()))
}

/// `None` if we made the file.
pub fn remove(text: &str, ours: &str, marker: Marker<'_>) -> Result<Option<String>, Problem> {
    if text == ours {
        return Ok(None);
    }
    let text = text.replace(&with_line_ends_of(text, &format!("\n{ours}")), "");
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
