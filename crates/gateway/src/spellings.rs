//! The other ways in which people and models write parameters: a query string has only text, the
//! CLI has flags, and similar tools have names of their own.

use serde_json::{Map, Value, json};
use ttypool_config::{duration, typed};
use ttypool_protocol::ops::millis;

/// Each of these words stands for the first parameter in its list that the operation has.
const SYNONYMS: [(&str, &[&str]); 18] = [
    ("session_id", &["target", "targets"]),
    ("session", &["target", "targets"]),
    ("terminal_id", &["target", "targets"]),
    ("target", &["targets"]),
    ("path", &["cwd"]),
    ("dir", &["cwd"]),
    ("directory", &["cwd"]),
    ("prompt", &["text"]),
    ("query", &["pattern"]),
    ("pattern", &["match"]),
    ("question_id", &["question"]),
    ("submit", &["enter"]),
    ("key", &["keys"]),
    ("tag", &["tags"]),
    ("tags", &["set"]),
    ("epic_id", &["id"]),
    ("engine", &["template"]),
    ("type", &["types"]),
];

type Named = (String, Value);

/// Renames what it knows, and leaves the rest for the caller to refuse.
pub(crate) fn translate(
    given: Vec<Named>,
    properties: &Map<String, Value>,
) -> Result<Vec<Named>, String> {
    let takes = |name: &str| properties.contains_key(name);
    let has_template = given.iter().any(|(name, _)| name == "template");
    let mut translated = Vec::new();
    for (spelled, value) in given {
        let name = snake_case(&spelled);
        let mut put = |name: &str, value| translated.push((name.to_owned(), value));
        let in_ms = format!("{}_ms", name.trim_end_matches("_seconds"));
        let is_waiting = takes("any") && takes("id");
        match (name.as_str(), &value) {
            ("command", Value::String(line)) if takes("command") && !takes("wait") => {
                put("command", words(line, has_template)?);
            }
            _ if takes(&name) => put(&name, value),
            _ if takes(&in_ms) => put(&in_ms, milliseconds(&name, &value)?.into()),
            ("wait_seconds", _) if takes("wait") => {
                if let timeout @ 1.. = milliseconds(&name, &value)? {
                    put("wait", true.into());
                    put("timeout_ms", timeout.into());
                }
            }
            ("mode", mode) if takes("tail") && (mode == "tail" || mode == "screen") => {
                put("tail", (mode == "tail").into());
            }
            ("context", _) if takes("before") => {
                put("before", value.clone());
                put("after", value);
            }
            // These ask for what happens anyway.
            ("submit", Value::Bool(true)) if takes("wait") => {}
            ("force" | "focus", Value::Bool(false)) => {}
            ("quiet_ms" | "lines", _) if is_waiting => {}
            ("keys" | "submit" | "force", _) if takes("wait") => {
                return Err(format!(
                    "a prompt takes no {name}: answer_question answers a menu, and type_in_terminal only types"
                ));
            }
            _ => {
                let synonyms = SYNONYMS.iter().filter(|(other, _)| *other == name);
                let known = synonyms.flat_map(|(_, names)| *names).find(|name| takes(name));
                put(known.copied().unwrap_or(&spelled), value);
            }
        }
    }
    Ok(translated)
}

fn snake_case(name: &str) -> String {
    let letters = name.chars().flat_map(|letter| match letter {
        '-' => [None, Some('_')],
        _ => [letter.is_ascii_uppercase().then_some('_'), Some(letter.to_ascii_lowercase())],
    });
    letters.flatten().collect()
}

fn milliseconds(name: &str, value: &Value) -> Result<u64, String> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    duration::parse(&text).map(millis).map_err(|cause| format!("{name}: {cause}"))
}

/// A command line as a program and its arguments. A template's extra arguments never get a shell.
fn words(line: &str, has_template: bool) -> Result<Value, String> {
    if let Ok(list @ Value::Array(_)) = serde_json::from_str(line) {
        return Ok(list);
    }
    let words = if has_template { shlex::split(line) } else { typed::command(line) };
    words.map(Value::from).ok_or_else(|| "command: a quote is not closed".to_owned())
}

/// `value` as the type that `schema` asks for, where that loses nothing.
pub fn coerce(value: Value, schema: &Value) -> Value {
    let parsed = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    match (schema["type"].as_str().unwrap_or_default(), value, parsed) {
        ("string", value @ (Value::Number(_) | Value::Bool(_)), _) => value.to_string().into(),
        // A name with no value is true, as in the query `?failed`.
        ("boolean", value, _) if value == "" => true.into(),
        ("boolean", _, Some(parsed @ Value::Bool(_))) => parsed,
        ("integer", _, Some(parsed @ Value::Number(_)))
        | ("array", _, Some(parsed @ Value::Array(_)))
        | ("object", _, Some(parsed @ Value::Object(_))) => coerce(parsed, schema),
        ("integer", Value::Number(number), _) => match number.as_f64() {
            Some(whole) if number.is_f64() && whole.fract() == 0.0 => (whole as i64).into(),
            _ => number.into(),
        },
        ("array", Value::Array(items), _) => {
            items.into_iter().map(|item| coerce(item, &schema["items"])).collect()
        }
        ("array", one, _) => json!([coerce(one, &schema["items"])]),
        ("object", Value::Object(tags), _) => {
            let values = &schema["additionalProperties"];
            tags.into_iter().map(|(key, value)| (key, coerce(value, values))).collect()
        }
        ("object", Value::String(one), _) => [tag(&one)].into_iter().collect(),
        ("object", Value::Array(tags), _) if tags.iter().all(Value::is_string) => {
            tags.iter().filter_map(Value::as_str).map(tag).collect()
        }
        (_, value, _) => value,
    }
}

/// `KEY=VALUE`, or a `KEY` alone.
fn tag(text: &str) -> (&str, Option<&str>) {
    text.split_once('=').map_or((text, None), |(key, value)| (key, Some(value)))
}
