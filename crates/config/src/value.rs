//! The value of a setting, and how each kind of value is read from text.

use std::ops::RangeInclusive;

/// A setting's value, in the type that `config.toml` and JSON output give it.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// The setting is on or off.
    Boolean(bool),
    /// The setting is a count, a size or a port.
    Integer(i64),
    /// The setting is a string. Durations and lists of words are written as text too.
    Text(String),
}

impl From<Value> for toml_edit::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::Boolean(truth) => truth.into(),
            Value::Integer(number) => number.into(),
            Value::Text(text) => text.into(),
        }
    }
}

impl From<Value> for serde_json::Value {
    fn from(value: Value) -> Self {
        match value {
            Value::Boolean(truth) => truth.into(),
            Value::Integer(number) => number.into(),
            Value::Text(text) => text.into(),
        }
    }
}

impl Value {
    /// Returns the value as it would stand after `=` in the file, with any quotes.
    pub fn to_toml(&self) -> String {
        toml_edit::Value::from(self.clone()).to_string()
    }
}

/// Returns the standard spelling of a key's name: in lower case, with `_` for `-`.
pub fn normalize(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

pub(crate) fn integer<T>(text: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display,
{
    text.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        format!("{text:?} is not a whole number from {} to {}", range.start(), range.end())
    })
}

/// Reads `true`, `yes`, `on` or `1`, or one of their opposites, in any letter case.
pub fn boolean(text: &str) -> Result<bool, String> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(format!("{text:?} is neither true nor false")),
    }
}

pub(crate) fn word(text: &str) -> Result<String, String> {
    if text.contains(char::is_control) {
        return Err(format!("{text:?} holds a control character"));
    }
    Ok(text.trim().to_owned())
}
