//! Reading and editing `config.toml`.

use std::ops::Range;
use std::path::Path;

use toml_edit::{Document, DocumentMut, Item, TableLike};
use ttypool_protocol::{Code, Error, Result};

use crate::files::{PRIVATE, edit_in_turn, read_text, write_if_unchanged};
use crate::keys::{Key, find_key, keys};
use crate::line_ends::with_line_ends_of;
use crate::settings::Config;
use crate::value::normalize;
use crate::{agent, entries, event_commands, lists, policy, prices, templates, workbench};

const BOM: char = '\u{feff}';

/// Reads the settings in `path`, or returns the defaults if there is no such file.
pub fn load(path: &Path) -> Result<Config> {
    Source { path, text: &read_text(path)?.unwrap_or_default() }.parse()
}

/// Reads the settings in `path`. Unlike [`load`], it fails if there is no such file.
pub fn load_existing(path: &Path) -> Result<Config> {
    let missing = || Error::usage(format!("there is no file {}", path.display()));
    Source { path, text: &read_text(path)?.ok_or_else(missing)? }.parse()
}

/// Reads settings that are in no file of the user's. Errors call it `name`.
pub fn parse(name: &str, text: &str) -> Result<Config> {
    Source { path: name.as_ref(), text }.parse()
}

/// Sets one key, and keeps the rest of the file as it is.
pub fn set(path: &Path, key: &Key, text: &str) -> Result<()> {
    let refuse = |cause| Error::usage(format!("{}: {cause}", key.name));
    if lists::takes_list(key.name)
        && let Some(list) = lists::typed_list(text).map_err(refuse)?
    {
        return set_list(path, key.name, &list);
    }
    let mut config = Config::default();
    (key.set)(&mut config, text).map_err(refuse)?;
    set_value(path, key.name, (key.get)(&config).into())
}

/// Sets the key `name` to a TOML list, and keeps the rest of the file as it is.
pub fn set_list(path: &Path, name: &str, texts: &[String]) -> Result<()> {
    set_value(path, name, texts.iter().collect())
}

/// Sets the key `name`, which need not be one of [`keys()`]. Nothing is written if the file would
/// then be invalid.
pub fn set_value(path: &Path, name: &str, value: toml_edit::Value) -> Result<()> {
    rewrite(path, |source| {
        source.edited(name, |table, name| {
            let item = table.entry(name).or_insert(Item::None);
            let mut value = value.clone();
            if let Some(old) = item.as_value() {
                *value.decor_mut() = old.decor().clone();
            }
            *item = Item::Value(value);
        })
    })
}

/// Takes out one key. The comments above and beside it stay.
pub fn unset(path: &Path, name: &str) -> Result<()> {
    rewrite(path, |source| source.without(name))
}

/// Takes out the table `name`, and puts `text` at the file's end. The entries of the old table that
/// are in `kept` move to the new one.
pub fn replace_section(path: &Path, name: &str, text: &str, kept: &[&str]) -> Result<()> {
    rewrite(path, |source| {
        let mut old = Item::None;
        let mut new =
            source.edited(name, |table, name| old = table.remove(name).unwrap_or_default())?;
        new += text;
        for key in kept {
            let Some(item) = old.as_table_like().and_then(|old| old.get(&spelling(old, key)))
            else {
                continue;
            };
            new = Source { path, text: &new }.edited(&format!("{name}.{key}"), |table, key| {
                table.insert(key, item.clone());
            })?;
        }
        Ok(new)
    })
}

/// A TOML file's text, for errors that name a line.
pub(crate) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn error(&self, span: Option<Range<usize>>, key: &str, cause: &str) -> Error {
        let line = self.line_at(span).0;
        Error::new(Code::Config, format!("{}:{line}: {key}: {cause}", self.path.display()))
    }

    pub fn line_at(&self, span: Option<Range<usize>>) -> (usize, &str) {
        let before = self.text.get(..span.map_or(0, |span| span.start)).unwrap_or_default();
        let index = before.matches('\n').count();
        (index + 1, self.text.lines().nth(index).unwrap_or_default())
    }

    pub fn document(&self) -> Result<Document<&str>> {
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

    pub fn parse(&self) -> Result<Config> {
        let mut config = Config::default();
        self.read_table(self.document()?.as_table(), "", &mut config, &mut Vec::new())?;
        Ok(config)
    }

    /// Reads each entry of a section whose names the user chooses, such as `[templates]`.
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
            if normalize(&path) == "policy" {
                config.policy.extend(entries::read_all(
                    self,
                    (name, item),
                    &policy::KEYS,
                    policy::read,
                )?);
                continue;
            }
            if normalize(&path) == "on" {
                let (keys, read) = (&event_commands::KEYS, event_commands::read);
                config.event_commands.extend(entries::read_all(self, (name, item), keys, read)?);
                continue;
            }
            if normalize(&path) == "prices" {
                let all = item.as_table_like().ok_or_else(|| error(prices::SHAPE))?;
                config.prices.extend(self.read_each(all, &path, prices::read)?);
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
                Some(toml_edit::Value::Array(list)) if lists::takes_list(key.name) => {
                    lists::words(key.name, list).map_err(|cause| error(&cause))?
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

/// Returns the name `wanted` as the file spells it.
fn spelling(table: &dyn TableLike, wanted: &str) -> String {
    let mut names = table.iter().map(|(name, _)| name);
    names.find(|name| normalize(name) == wanted).unwrap_or(wanted).to_owned()
}

impl Source<'_> {
    /// Calls `change` with the table that holds `key` and the key's name there, and returns the
    /// file's new text.
    fn edited(&self, key: &str, change: impl FnOnce(&mut dyn TableLike, &str)) -> Result<String> {
        let mut document: DocumentMut = self.document()?.into_mut();
        let mut table: &mut dyn TableLike = document.as_table_mut();
        let mut name = key;
        while let Some((section, rest)) = name.split_once('.') {
            let item = table.entry(&spelling(table, section)).or_insert(toml_edit::table());
            let misused = || self.error(None, section, "this is a section; write it as [name]");
            table = item.as_table_like_mut().ok_or_else(misused)?;
            name = rest;
        }
        let name = spelling(table, name);
        change(table, &name);
        Ok(document.to_string())
    }

    /// Returns the file's text without `key`. The TOML library would remove the comments around it
    /// too.
    fn without(&self, key: &str) -> Result<String> {
        let document = self.document()?;
        let mut item = document.as_item();
        let mut is_inline = false;
        let mut start = None;
        for part in key.split('.') {
            is_inline |= item.is_inline_table();
            let table = item.as_table_like();
            let found = table.and_then(|table| table.get_key_value(&spelling(table, part)));
            let Some((name, inner)) = found else { return Ok(self.text.to_owned()) };
            item = inner;
            start = name.span().map(|span| span.start);
        }
        let end = item.as_value().and_then(toml_edit::Value::span).map(|span| span.end);
        let (start, end) = match start.zip(end) {
            Some(span) if !is_inline => span,
            _ => return self.edited(key, |table, name| drop(table.remove(name))),
        };
        let before = &self.text[..self.text[..start].rfind('\n').map_or(0, |at| at + 1)];
        let rest = self.text[end..].trim_start_matches([' ', '\t']);
        let rest = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')).unwrap_or(rest);
        Ok([before, rest].concat())
    }
}

/// Replaces the file with what `change` makes of it, if that is valid.
pub(crate) fn rewrite(path: &Path, change: impl Fn(&Source<'_>) -> Result<String>) -> Result<()> {
    if let Some(directory) = path.parent().filter(|directory| !directory.exists()) {
        crate::places::make_private_directory(directory)?;
    }
    edit_in_turn(path, || {
        let found = read_text(path)?;
        let old = found.as_deref().unwrap_or("version = 1\n");
        let (bom, text) = old.split_at(if old.starts_with(BOM) { BOM.len_utf8() } else { 0 });
        let new = bom.to_owned() + &with_line_ends_of(text, &change(&Source { path, text })?);
        Source { path, text: &new }.parse()?;
        if new == old {
            return Ok(());
        }
        write_if_unchanged(path, found.as_deref().map(str::as_bytes), new.as_bytes(), PRIVATE)
    })
}
