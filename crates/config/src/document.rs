//! Reading and editing `config.toml`.

use std::ops::Range;
use std::path::Path;

use toml_edit::{Document, DocumentMut, Item, TableLike};
use ttypool_protocol::{Code, Error, Result};

use crate::files::{read_text, replace};
use crate::settings::{Config, Key, find_key, keys, normalize};
use crate::{agent, planning, templates, workbench};

const BOM: char = '\u{feff}';

/// The settings in `path`, or the defaults if there is no such file.
pub fn load(path: &Path) -> Result<Config> {
    Source { path, text: &read_text(path)?.unwrap_or_default() }.parse()
}

pub fn load_existing(path: &Path) -> Result<Config> {
    let missing = || Error::usage(format!("there is no file {}", path.display()));
    Source { path, text: &read_text(path)?.ok_or_else(missing)? }.parse()
}

/// Sets one key, and keeps the rest of the file as it is.
pub fn set(path: &Path, key: &Key, text: &str) -> Result<()> {
    let mut config = Config::default();
    (key.set)(&mut config, text).map_err(|cause| Error::usage(format!("{}: {cause}", key.name)))?;
    set_value(path, key.name, (key.get)(&config).into())
}

pub fn set_value(path: &Path, name: &str, mut value: toml_edit::Value) -> Result<()> {
    edit(path, name, |table, name| {
        let item = table.entry(name).or_insert(Item::None);
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(value);
    })
}

pub fn unset(path: &Path, name: &str) -> Result<()> {
    edit(path, name, |table, name| drop(table.remove(name)))
}

/// Takes out the table `name`, and puts `text` at the file's end.
pub fn replace_section(path: &Path, name: &str, text: &str) -> Result<()> {
    rewrite(path, name, |table, name| drop(table.remove(name)), text)
}

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn error(&self, span: Option<Range<usize>>, key: &str, cause: &str) -> Error {
        let line = self.line_at(span).0;
        Error::new(Code::Config, format!("{}:{line}: {key}: {cause}", self.path.display()))
    }

    fn line_at(&self, span: Option<Range<usize>>) -> (usize, &str) {
        let before = self.text.get(..span.map_or(0, |span| span.start)).unwrap_or_default();
        let index = before.matches('\n').count();
        (index + 1, self.text.lines().nth(index).unwrap_or_default())
    }

    fn document(&self) -> Result<Document<&str>> {
        Document::parse(self.text).map_err(|error| {
            // The parser names no key, so the start of the line stands for it.
            let line = self.line_at(error.span()).1;
            let key: String = line.chars().take_while(|c| *c != '=').take(80).collect();
            // These come with text copied from a page, and look just like what they replace.
            let is_lookalike = |c: &char| "\u{a0}\u{200b}\u{202f}“”‘’".contains(*c);
            let cause = match line.chars().find(is_lookalike) {
                Some(odd) => format!("U+{:04X} is not a plain space or quote", u32::from(odd)),
                None => error.message().to_owned(),
            };
            self.error(error.span(), key.trim_start_matches(BOM).trim(), &cause)
        })
    }

    fn parse(&self) -> Result<Config> {
        let mut config = Config::default();
        self.read_table(self.document()?.as_table(), "", &mut config, &mut Vec::new())?;
        Ok(config)
    }

    /// For a section whose names are the user's own.
    fn read_each<T>(
        &self,
        table: &dyn TableLike,
        path: &str,
        read: impl Fn(&str, &Item) -> Result<T, String>,
    ) -> Result<Vec<T>> {
        let read_one = |(name, item)| {
            let span = table.key(name).and_then(toml_edit::Key::span);
            read(name, item).map_err(|cause| self.error(span, &format!("{path}.{name}"), &cause))
        };
        table.iter().map(read_one).collect()
    }

    fn read_table(
        &self,
        table: &dyn TableLike,
        prefix: &str,
        config: &mut Config,
        seen: &mut Vec<&'static str>,
    ) -> Result<()> {
        for (name, item) in table.iter() {
            let path = format!("{prefix}{name}");
            let span = table.key(name).and_then(toml_edit::Key::span);
            let error = |cause: &str| self.error(span.clone(), &path, cause);
            if normalize(&path) == "templates" {
                let all = item.as_table_like().ok_or_else(|| error(templates::SHAPE))?;
                config.templates.extend(self.read_each(all, &path, templates::read)?);
                continue;
            }
            if normalize(&path) == "agent.mcp" {
                let all = item.as_table_like().ok_or_else(|| error(agent::MCP_SHAPE))?;
                let read =
                    |name: &str, item: &Item| Ok((name.into(), agent::read_mcp_server(item)?));
                config.agent.mcp_servers.extend(self.read_each(all, &path, read)?);
                continue;
            }
            if normalize(&path) == workbench::SECTION {
                let locate = |key: Option<&toml_edit::Key>| {
                    format!(
                        "{}:{}",
                        self.path.display(),
                        self.line_at(key.and_then(|key| key.span())).0
                    )
                };
                let origin = locate(table.key(name));
                workbench::read(workbench::SECTION, item, origin, &locate, &mut config.workbench);
                continue;
            }
            let section = format!("{}.", normalize(&path));
            let is_section = keys().any(|key| key.name.starts_with(&section));
            match item.as_table_like() {
                Some(inner) if is_section || !inner.is_empty() => {
                    self.read_table(inner, &format!("{path}."), config, seen)?;
                    continue;
                }
                None if is_section => return Err(error("this is a section; write it as [name]")),
                _ => {}
            }
            let key = find_key(&path).map_err(|cause| error(&cause))?;
            if seen.contains(&key.name) {
                return Err(error("set twice, in different spellings"));
            }
            seen.push(key.name);
            let text = match item.as_value() {
                Some(toml_edit::Value::String(text)) => text.value().clone(),
                Some(toml_edit::Value::Integer(number)) => number.value().to_string(),
                Some(toml_edit::Value::Boolean(truth)) => truth.value().to_string(),
                Some(toml_edit::Value::Float(number)) => number.value().to_string(),
                Some(toml_edit::Value::Array(list)) if key.name == planning::COPY => {
                    let words: Option<Vec<_>> = list.iter().map(|word| word.as_str()).collect();
                    words
                        .and_then(planning::joined)
                        .ok_or_else(|| error("needs a list of texts"))?
                }
                _ => {
                    return Err(error(&format!(
                        "needs text or a number, not {}",
                        item.type_name()
                    )));
                }
            };
            (key.set)(config, &text).map_err(|cause| error(&cause))?;
        }
        Ok(())
    }
}

/// Gives `change` the table of `key` and its name there, as the file spells it.
fn edit(path: &Path, key: &str, change: impl FnOnce(&mut dyn TableLike, &str)) -> Result<()> {
    rewrite(path, key, change, "")
}

fn rewrite(
    path: &Path,
    key: &str,
    change: impl FnOnce(&mut dyn TableLike, &str),
    ending: &str,
) -> Result<()> {
    let old = read_text(path)?.unwrap_or_else(|| "version = 1\n".to_owned());
    let source = Source { path, text: &old };
    let mut document: DocumentMut = source.document()?.into_mut();
    let spelling = |table: &dyn TableLike, wanted: &str| {
        let names = table.iter().map(|(name, _)| name);
        names.into_iter().find(|name| normalize(name) == wanted).unwrap_or(wanted).to_owned()
    };
    let mut table: &mut dyn TableLike = document.as_table_mut();
    let mut name = key;
    while let Some((section, rest)) = name.split_once('.') {
        let item = table.entry(&spelling(table, section)).or_insert(toml_edit::table());
        let misused = || source.error(None, section, "this is a section; write it as [name]");
        (table, name) = (item.as_table_like_mut().ok_or_else(misused)?, rest);
    }
    let name = spelling(table, name);
    change(table, &name);

    let mut new = document.to_string() + ending;
    if old.contains("\r\n") {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    if old.starts_with(BOM) && !new.starts_with(BOM) {
        new.insert(0, BOM);
    }
    Source { path, text: &new }.parse()?;
    if let Some(directory) = path.parent().filter(|directory| !directory.exists()) {
        crate::places::private(directory)?;
    }
    replace(path, &new)
        .map_err(|error| Error::failed(format_args!("write {}", path.display()), error))
}
