//! The `[workbench]` table, as it is written. The workbench itself checks it, so that a mistake in
//! a colour does not keep terminals from starting.

use toml_edit::{Item, Value};

use crate::value::normalize;

/// Every setting's name starts with this, which is the table's name in `config.toml`.
pub const SECTION: &str = "workbench";

/// One key below `[workbench]`, whose name and value have not been checked yet.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    /// The name has all of its parts, as in `workbench.colors.accent`.
    pub name: String,
    /// There is one value, unless the setting is a list.
    pub values: Vec<String>,
    /// An error about the setting starts with this, which is `FILE:LINE`.
    pub origin: String,
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.clone().decorated("", "").to_string(), str::to_owned)
}

pub(crate) fn read(
    name: &str,
    item: &Item,
    origin: String,
    locate: &impl Fn(Option<&toml_edit::Key>) -> String,
    found: &mut Vec<Setting>,
) {
    let values = match (item.as_table_like(), item.as_value()) {
        (Some(table), _) => {
            return table.iter().for_each(|(key, item)| {
                read(
                    &format!("{name}.{}", normalize(key)),
                    item,
                    locate(table.key(key)),
                    locate,
                    found,
                );
            });
        }
        (_, Some(Value::Array(values))) => values.iter().map(text).collect(),
        (_, value) => value.map(text).into_iter().collect(),
    };
    found.push(Setting { name: name.to_owned(), values, origin });
}
