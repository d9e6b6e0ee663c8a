//! A list of tables whose values are all text, such as `[[policy]]`.

use std::ops::Range;

use toml_edit::{Item, TableLike};
use ttypool_protocol::{Error, Result};

use crate::document::Source;
use crate::value::normalize;

/// One table of the list.
pub struct Entry<'a> {
    source: &'a Source<'a>,
    list: &'a str,
    table: &'a dyn TableLike,
    span: Option<Range<usize>>,
}

/// Reads each table of the list `list`, and refuses any key but `keys`.
pub fn read_all<T>(
    source: &Source<'_>,
    (list, item): (&str, &Item),
    keys: &[&str],
    read: fn(&Entry<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let shape =
        || source.error(item.span(), list, &format!("write each as [[{list}]], with two brackets"));
    let read_one = |table: &toml_edit::Table| {
        let entry = Entry { source, list, table, span: table.span() };
        let mut seen = Vec::new();
        for (key, _) in table {
            let name = normalize(key);
            if !keys.contains(&name.as_str()) {
                return Err(
                    entry.error_at(key, &format!("unknown key; the keys are {}", keys.join(", ")))
                );
            }
            if seen.contains(&name) {
                return Err(entry.error_at(key, "set twice, in different spellings"));
            }
            seen.push(name);
        }
        read(&entry)
    };
    item.as_array_of_tables().ok_or_else(shape)?.iter().map(read_one).collect()
}

impl Entry<'_> {
    pub fn place(&self) -> String {
        format!("{}:{}", self.source.path.display(), self.source.line_at(self.span.clone()).0)
    }

    pub fn error(&self, cause: &str) -> Error {
        self.source.error(self.span.clone(), self.list, cause)
    }

    fn error_at(&self, key: &str, cause: &str) -> Error {
        let span = self.table.key(key).and_then(toml_edit::Key::span);
        self.source.error(span, &format!("{}.{key}", self.list), cause)
    }

    pub fn get<T>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let read = |(key, item): (&str, &Item)| {
            let text = item.as_str().map(str::trim).filter(|text| !text.is_empty());
            let text = text.ok_or("it needs some text, in quotes".to_owned());
            text.and_then(&parse).map_err(|cause| self.error_at(key, &cause))
        };
        self.table.iter().find(|(key, _)| normalize(key) == name).map(read).transpose()
    }

    pub fn require<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<T> {
        self.get(name, parse)?.ok_or_else(|| self.error(&format!("it has no {name}")))
    }
}
