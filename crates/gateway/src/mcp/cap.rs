//! Making a result small enough for a model's context.

use std::iter::successors;

use serde::Serialize;
use serde_json::{Value, json};
use ttypool_history::search::Pattern;
use ttypool_protocol::ops::Search;

use crate::arguments::Arguments;

/// The most JSON that a result may have, which is about 8,000 tokens.
pub const MAX_BYTES: usize = 32 << 10;
/// This much is set aside for the fields that say what was cut.
pub const ROOM_FOR_NOTES: usize = 512;
/// Items are dropped before a text gets shorter than this.
const USEFUL_TEXT_BYTES: usize = 1 << 10;
const MOST_ITEMS: usize = 512;

/// The part of one field that a result has. A list counts as its items' JSON, one on each line.
#[derive(Serialize)]
pub struct Cut {
    /// The field's place in the result, as a JSON pointer.
    field: String,
    bytes: usize,
    from: usize,
    to: usize,
}

/// Which part of a long text to keep.
#[derive(Default)]
pub struct PartToKeep(Option<Search>);

impl PartToKeep {
    pub fn of(arguments: &Arguments) -> Self {
        let is_search = arguments.0.contains_key("pattern");
        Self(is_search.then(|| Arguments(arguments.0.clone()).parse().ok()).flatten())
    }

    fn pattern(&self) -> Option<Pattern> {
        let search = self.0.as_ref()?;
        Pattern::new(&search.pattern, search.fixed_strings, search.ignore_case).ok()
    }
}

/// The text that the offsets of a [`Cut`] count in.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(|item| format!("{item}\n")).collect(),
        other => other.to_string(),
    }
}

struct Cutter<'a> {
    text_bytes: usize,
    items: usize,
    pattern: Option<&'a Pattern>,
    cuts: Vec<Cut>,
}

impl Cutter<'_> {
    fn cut(&mut self, value: &Value, field: &str) -> Value {
        match value {
            Value::String(text) if text.len() > self.text_bytes => {
                let last_start = text.len() - self.text_bytes;
                let found = self.pattern.and_then(|pattern| pattern.regex().find(text));
                let start = match found {
                    Some(found) => found.start().saturating_sub(self.text_bytes / 2),
                    // The newest output is at the end.
                    None if field == "/text" || field.ends_with("/screen") => last_start,
                    None => 0,
                };
                let start = start.min(last_start);
                let from = text.ceil_char_boundary(start);
                let to = text.floor_char_boundary(start + self.text_bytes);
                self.cuts.push(Cut { field: field.to_owned(), bytes: text.len(), from, to });
                text[from..to].into()
            }
            Value::Array(items) => {
                let kept = &items[..items.len().min(self.items)];
                if kept.len() < items.len() {
                    // The sizes are filled in once the cut is chosen, as they take a while.
                    let field = field.to_owned();
                    let unknown = usize::MAX;
                    self.cuts.push(Cut { field, bytes: unknown, from: 0, to: unknown });
                }
                (0..).zip(kept).map(|(at, item)| self.cut(item, &format!("{field}/{at}"))).collect()
            }
            Value::Object(members) => (members.iter())
                .map(|(key, member)| {
                    let token = key.replace('~', "~0").replace('/', "~1");
                    (key, self.cut(member, &format!("{field}/{token}")))
                })
                .collect(),
            small => small.clone(),
        }
    }
}

/// Returns as much of `whole` as fits, and a list of what was cut.
pub fn shrink(whole: &Value, part_to_keep: &PartToKeep) -> (Value, Vec<Cut>) {
    let smaller = |from: usize, to: usize| {
        successors(Some(from), |size| Some(size * 7 / 8)).take_while(move |size| *size >= to)
    };
    let limits = (smaller(MAX_BYTES, USEFUL_TEXT_BYTES).map(|bytes| (bytes, MOST_ITEMS)))
        .chain(smaller(MOST_ITEMS, 1).map(|items| (USEFUL_TEXT_BYTES, items)));
    let pattern = part_to_keep.pattern();
    for (text_bytes, items) in limits {
        let mut cutter = Cutter { text_bytes, items, pattern: pattern.as_ref(), cuts: Vec::new() };
        let part = cutter.cut(whole, "");
        if json!((&part, &cutter.cuts)).to_string().len() + ROOM_FOR_NOTES > MAX_BYTES {
            continue;
        }
        for cut in &mut cutter.cuts {
            if let Some(Value::Array(all)) = whole.pointer(&cut.field) {
                let size = |items: &[Value]| items.iter().map(|i| i.to_string().len() + 1).sum();
                cut.bytes = size(all);
                cut.to = size(&all[..items]);
            }
        }
        return (part, cutter.cuts);
    }
    let all = Cut { field: String::new(), bytes: whole.to_string().len(), from: 0, to: 0 };
    (json!({"schema_version": whole["schema_version"], "kind": whole["kind"]}), vec![all])
}

pub fn error(error: Value) -> Value {
    Cutter { text_bytes: 2 * USEFUL_TEXT_BYTES, items: 0, pattern: None, cuts: Vec::new() }
        .cut(&error, "")
}
