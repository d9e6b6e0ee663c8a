//! The keys that take several words, which may also be given as a TOML list.

use toml_edit::{Array, Value};

use crate::planning;

const SHAPE: &str = r#"needs a list of texts, as in ["a", "b"]"#;

pub(crate) fn takes_list(key: &str) -> bool {
    [planning::COPY, "remote.push_hosts", "agent.pass_env"].contains(&key)
}

fn texts(list: &Array) -> Result<Vec<String>, String> {
    let texts: Option<_> = list.iter().map(|item| item.as_str().map(str::to_owned)).collect();
    texts.ok_or_else(|| SHAPE.to_owned())
}

/// Joins the list into the text that `key` takes. Only a pattern may have a space in it.
pub(crate) fn words(key: &str, list: &Array) -> Result<String, String> {
    let texts = texts(list)?;
    match key {
        planning::COPY => planning::joined(texts.iter().map(String::as_str)).ok_or(SHAPE.into()),
        _ => Ok(texts.join(" ")),
    }
}

/// Reads a TOML list from a command line. Returns `None` if `text` is not meant as a list, as the
/// pattern `[ab].env` is not.
pub fn typed_list(text: &str) -> Result<Option<Vec<String>>, String> {
    let Some(inside) = text.trim().strip_prefix('[') else { return Ok(None) };
    match text.trim().parse() {
        Ok(Value::Array(list)) => texts(&list).map(Some),
        _ if inside.trim_start().starts_with(['"', '\'']) => Err(SHAPE.to_owned()),
        _ => Ok(None),
    }
}
