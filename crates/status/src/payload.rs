//! Picking values out of JSON by the paths and templates in an agent's file.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::definition::Rule;

/// The values at `path`, as text. See [`crate::definition::Hooks`].
pub fn select(value: &Value, path: &str) -> Vec<String> {
    let at = |path: &str| {
        let found = path.split('.').fold(vec![value], |values, step| {
            values.into_iter().flat_map(|value| children(value, step)).collect()
        });
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        found.into_iter().filter(|value| !value.is_null()).map(text).collect::<Vec<_>>()
    };
    path.split('|').map(at).find(|found| !found.is_empty()).unwrap_or_default()
}

/// Whether each path has a value that its regex matches.
pub(crate) fn fits(conditions: &BTreeMap<String, Rule>, value: &Value) -> bool {
    conditions.iter().all(|(path, regex)| select(value, path).iter().any(|text| regex.holds(text)))
}

fn children<'a>(value: &'a Value, step: &str) -> Vec<&'a Value> {
    match (value, step.parse::<usize>()) {
        (Value::Array(items), _) if step == "*" => items.iter().collect(),
        (Value::Array(items), Ok(index)) => items.get(index).into_iter().collect(),
        _ => value.get(step).into_iter().collect(),
    }
}

/// `template` with each `{path}` replaced. The words before a path that has no value go with it.
pub(crate) fn fill(template: &str, value: &Value) -> String {
    let mut text = String::new();
    for piece in template.split_inclusive('}') {
        match piece.strip_suffix('}').and_then(|piece| piece.split_once('{')) {
            Some((before, path)) => match select(value, path).join("\n") {
                found if found.is_empty() => {}
                found => text.extend([before, &found]),
            },
            None => text.push_str(piece),
        }
    }
    text
}
