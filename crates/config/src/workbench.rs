//! The `[workbench]` table, as it is written. The workbench itself judges it, so that a mistake in a
//! colour keeps no terminal from starting.

use toml_edit::{Item, Value};

use crate::settings::normalize;

pub const SECTION: &str = "workbench";

#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    /// With dots, from `workbench.` on.
    pub name: String,
    /// One, unless it is a list.
    pub values: Vec<String>,
    /// Its file and line.
    pub origin: String,
}

fn text(value: &Value) -> String {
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
