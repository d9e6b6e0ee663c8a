//! The user's own ways to open a session: `[templates.NAME]`.

use toml_edit::{Item, Value};
use ttypool_protocol::session::Template;

use crate::value::normalize;

pub const SHAPE: &str = r#"write it as [templates.NAME] with command = ["program", "argument"]"#;

pub fn read(name: &str, item: &Item) -> Result<Template, String> {
    let mut template =
        Template { name: name.to_owned(), command: Vec::new(), description: String::new() };
    for (key, item) in item.as_table_like().ok_or(SHAPE)?.iter() {
        match (normalize(key).as_str(), item.as_value()) {
            ("command", _) => template.command = command(item)?,
            ("description", Some(Value::String(text))) => {
                template.description.clone_from(text.value())
            }
            _ => {
                return Err(format!(
                    "{key} is not understood; {SHAPE}, and a description if you like"
                ));
            }
        }
    }
    if template.command.is_empty() {
        Err(format!("it has no command; {SHAPE}"))
    } else {
        Ok(template)
    }
}

/// Reads a command that is written as a list of words, or as one line.
pub fn command(item: &Item) -> Result<Vec<String>, &'static str> {
    match item.as_value() {
        Some(Value::Array(words)) => {
            let words = words.iter().map(|word| word.as_str().map(str::to_owned));
            words.collect::<Option<_>>().ok_or("each word needs quotes")
        }
        Some(Value::String(line)) => shlex::split(line.value()).ok_or("a quote is not closed"),
        _ => Err("its command must be text, or a list of words"),
    }
}
