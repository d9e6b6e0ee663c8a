//! Our entries in one of an agent's own files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use ttypool_config::typed::expand_home;
use ttypool_config::{PRIVATE, edit_in_turn, keep_copy, remove_if_unchanged, write_if_unchanged};
use ttypool_protocol::{Code, Error, Result};
use ttypool_status::{Definition, Install};

use crate::jsonc::{self, Marker, Problem};
pub use crate::presence::Presence;
use crate::{server, toml};

const HOOK: Marker<'_> = Marker::Item("agent-event --adapter=");
/// Claude Code keeps its servers in one file with the state of every project.
const MAX_FILE_MIB: u64 = 64;
const BOM: &str = "\u{feff}";

/// What an install or an uninstall has done.
#[derive(Default)]
pub struct Change {
    /// This is false if the file was already as it should be.
    pub is_changed: bool,
    /// If a plugin was not this release's, the user may have edited it, so a copy is kept here.
    pub backup: Option<PathBuf>,
}

/// The hooks or the MCP server that ttypool adds to one of an agent's files.
pub struct Entries {
    /// This is the agent's file, which need not exist yet.
    pub path: PathBuf,
    content: String,
    /// The key under which the file has its MCP servers. It is `None` for hooks.
    servers: Option<String>,
    /// The names and contents of the files that a plugin needs in its directory.
    beside: BTreeMap<String, String>,
}

/// Replaces a leading `${VARIABLE:-default}` or `~` in a path from an agent file.
pub fn expand(path: &str) -> Result<PathBuf> {
    expand_with(path, &|name| std::env::var_os(name))
}

/// Does what [`expand`] does, with the variables of another process.
pub fn expand_with(
    path: &str,
    value_of: &dyn Fn(&str) -> Option<std::ffi::OsString>,
) -> Result<PathBuf> {
    let variable = || {
        let (name, rest) = path.strip_prefix("${")?.split_once(":-")?;
        Some((name, rest.split_once('}')?))
    };
    if let Some((name, (default, rest))) = variable() {
        let set = value_of(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        return Ok(set
            .map_or_else(|| expand_with(default, value_of), Ok)?
            .join(rest.trim_start_matches('/')));
    }
    let homeless = || Error::usage("there is no home directory").hint("set HOME");
    Some(expand_home(path)).filter(|path| !path.starts_with("~")).ok_or_else(homeless)
}

impl Entries {
    /// Returns the agent's hooks. It fails if the agent's file has none to install.
    pub fn hooks_of(agent: &Definition) -> Result<Self> {
        let place = |install: &Install| {
            let path = expand(&install.file)?;
            let content = agent.hooks_text(&install.content);
            Ok(Self { path, content, servers: None, beside: install.beside.clone() })
        };
        Self::choose(agent.setup.install.iter().map(place))?.ok_or_else(|| {
            Error::usage(format!("{} has no hooks to install", agent.name))
                .hint("add [[setup.install]] to its agent.toml")
        })
    }

    /// Returns the entry that runs `program` as an MCP server, or `None` if the agent takes no such
    /// servers.
    pub fn server_of(agent: &Definition, program: &str) -> Result<Option<Self>> {
        Self::choose(agent.setup.mcp.iter().map(|install| {
            let content = install.content.replace("{command}", &Value::from(program).to_string());
            let path = expand(&install.file)?;
            let place = Self { path, content, servers: None, beside: BTreeMap::new() };
            let ours = place.value(&place.content).unwrap_or_default();
            let servers = server::section(&ours).ok_or_else(|| {
                Error::new(Code::Config, format!("{}: [[setup.mcp]] adds no server", agent.name))
                    .hint("its content must be valid, and have `ttypool` under one top-level key")
            })?;
            Ok(Self { servers: Some(servers), ..place })
        }))
    }

    /// Picks the file that holds our entries or, if none does, the one that would get them.
    fn choose(places: impl Iterator<Item = Result<Self>>) -> Result<Option<Self>> {
        let mut places = places.collect::<Result<Vec<_>>>()?;
        let has_ours = |place: &Self| place.presence().is_ok_and(|p| p != Presence::NotInstalled);
        let chosen = places.iter().position(has_ours);
        let chosen = chosen.or_else(|| places.iter().position(|place| place.path.exists()));
        Ok(chosen.map(|index| places.swap_remove(index)).or_else(|| places.pop()))
    }

    fn marker(&self) -> Marker<'_> {
        self.servers.as_deref().map_or(HOOK, |of| Marker::Member { of, key: server::NAME })
    }

    fn value(&self, text: &str) -> Result<Value> {
        let read = if self.format() == "toml" { toml::value } else { jsonc::value };
        read(text.trim_start_matches(BOM)).map_err(|problem| self.refuse(problem))
    }

    fn read(&self) -> Result<Option<String>> {
        if self.path.is_symlink() && !self.path.exists() {
            return Err(self.refuse((1, "it is a link to nothing".to_owned())));
        }
        ttypool_config::read_text_up_to(&self.path, MAX_FILE_MIB)
            .map_err(|error| error.hint("correct that first"))
    }

    fn refuse(&self, (line, cause): Problem) -> Error {
        Error::new(Code::Config, format!("{}:{line}: {cause}", self.path.display()))
            .hint("the file has been left as it is; correct it, and try again")
    }

    fn format(&self) -> &str {
        self.path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
    }

    fn with_ours(&self, text: Option<&str>) -> Result<String> {
        let bom = if text.is_some_and(|text| text.starts_with(BOM)) { BOM } else { "" };
        let text = text.map(|text| &text[bom.len()..]);
        let added = match self.format() {
            "json" | "jsonc" => serde_json::from_str(&self.content)
                .map_err(|error| (1, format!("what agent.toml would add is not JSON: {error}")))
                .and_then(|ours| jsonc::add(text, &ours)),
            "toml" => toml::add(text, &self.content),
            _ if text.is_some() => Err((1, "this file is not ttypool's".to_owned())),
            _ => Ok(self.content.clone()),
        };
        added.map(|text| bom.to_owned() + &text).map_err(|problem| self.refuse(problem))
    }

    /// Returns `text` with our path in the server's entry, if it has that entry. The rest of the
    /// entry stays, since the user may have added to it.
    fn with_our_program(&self, text: &str) -> Option<String> {
        let keys = [self.servers.as_deref()?, server::NAME, "command"];
        let find =
            if self.format() == "toml" { toml::first_value_at } else { jsonc::first_value_at };
        let (bom, text) = text.split_at(if text.starts_with(BOM) { BOM.len() } else { 0 });
        let old = find(text, &keys)?;
        let new = find(&self.content, &keys)?;
        Some([bom, &text[..old.start], &self.content[new], &text[old.end..]].concat())
    }

    fn without_ours(&self, text: Option<&str>) -> Result<Option<String>> {
        let Some(text) = text else { return Ok(None) };
        let bom = if text.starts_with(BOM) { BOM } else { "" };
        let text = &text[bom.len()..];
        let left = match self.format() {
            "json" | "jsonc" => jsonc::remove(text, self.marker()),
            "toml" => toml::remove(text, &self.content, self.marker()),
            _ => Ok((!text.contains("TTYPOOL_CLI_BIN")).then(|| text.to_owned())),
        };
        let left = left.map_err(|problem| self.refuse(problem))?;
        Ok(left.map(|text| bom.to_owned() + &text))
    }

    /// Reads the file, and says how much of ours it has.
    pub fn presence(&self) -> Result<Presence> {
        let text = self.read()?;
        if let Some(servers) = &self.servers {
            let file = text.as_deref().unwrap_or_default();
            let ours = &self.content;
            return Ok(server::presence(&self.value(file)?[servers], &self.value(ours)?[servers]));
        }
        let theirs = self.without_ours(text.as_deref())?;
        if theirs == text {
            return Ok(Presence::NotInstalled);
        }
        let is_whole = match self.format() {
            "json" | "jsonc" => Some(self.with_ours(text.as_deref())?) == text,
            _ => {
                Some(self.with_ours(theirs.as_deref())?) == text
                    || text.is_some_and(|text| text.contains(&self.content))
            }
        };
        Ok(if is_whole { Presence::Installed } else { Presence::Outdated })
    }

    /// Adds our entries, or brings them up to date. Everything else in the file stays as it is.
    pub fn install(&self) -> Result<Change> {
        edit_in_turn(&self.path, || {
            let old = self.read()?;
            if matches!(self.presence()?, Presence::Installed | Presence::UsersOwn) {
                return Ok(Change::default());
            }
            let new = match old.as_deref().and_then(|old| self.with_our_program(old)) {
                Some(new) => new,
                None => self.with_ours(self.without_ours(old.as_deref())?.as_deref())?,
            };
            self.replace(old, Some(new))
        })
    }

    /// Takes our entries out. A file that ttypool made and that holds nothing else is deleted.
    pub fn uninstall(&self) -> Result<Change> {
        edit_in_turn(&self.path, || {
            let old = self.read()?;
            if self.servers.is_some() && self.presence()? == Presence::UsersOwn {
                return Ok(Change::default());
            }
            // The user may have linked it since, and then the link stays.
            let empty = || match self.format() {
                "json" | "jsonc" if self.path.is_symlink() => Some("{}\n".to_owned()),
                "toml" if self.path.is_symlink() => Some(String::new()),
                _ => None,
            };
            let new = self.without_ours(old.as_deref())?.or_else(empty);
            self.replace(old, new)
        })
    }

    /// Writes or deletes the file. For both `old` and `new`, `None` stands for no file.
    fn replace(&self, old: Option<String>, new: Option<String>) -> Result<Change> {
        if old == new {
            return Ok(Change::default());
        }
        let is_plugin = !matches!(self.format(), "json" | "jsonc" | "toml");
        let may_be_edited = is_plugin && old.as_ref().is_some_and(|old| *old != self.content);
        let backup = may_be_edited.then(|| keep_copy(&self.path)).transpose()?;
        let old = old.as_deref().map(str::as_bytes);
        match new {
            Some(new) => write_if_unchanged(&self.path, old, new.as_bytes(), PRIVATE)?,
            None => remove_if_unchanged(&self.path, old.unwrap_or_default())?,
        }
        // A file of that name with other content is the user's, and stays.
        for (name, content) in &self.beside {
            let path = self.path.with_file_name(name);
            if self.path.exists() && !path.exists() {
                write_if_unchanged(&path, None, content.as_bytes(), PRIVATE)?;
            } else if !self.path.exists()
                && std::fs::read(&path).is_ok_and(|own| own == content.as_bytes())
            {
                remove_if_unchanged(&path, content.as_bytes())?;
            }
        }
        Ok(Change { is_changed: true, backup })
    }
}
