//! The rules for names and tags.

use std::collections::HashSet;
use std::path::Path;

use ttypool_protocol::terminal::Tags;
use ttypool_protocol::{Code, Error, Result};

use crate::registry::Registry;

const MAX_NAME_CHARS: usize = 256;
const MAX_TAGS: usize = 64;
const MAX_TAG_KEY_CHARS: usize = 128;
const MAX_TAG_VALUE_CHARS: usize = 4096;

pub fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() {
        return Err(Error::usage("a name cannot be empty"));
    }
    if name.contains('\0') {
        return Err(Error::usage("a name cannot hold a NUL"));
    }
    check_length("a name", name, MAX_NAME_CHARS)
}

pub(crate) fn check_tags(tags: &Tags) -> Result<()> {
    if tags.len() > MAX_TAGS {
        let count = tags.len();
        return Err(Error::usage(format!("a terminal may have {MAX_TAGS} tags, not {count}")));
    }
    for (key, value) in tags {
        if key.is_empty() || key.contains('=') {
            return Err(Error::usage(format!("{key:?} cannot be a tag's key")));
        }
        check_length("a tag's key", key, MAX_TAG_KEY_CHARS)?;
        check_length("a tag's value", value, MAX_TAG_VALUE_CHARS)?;
    }
    Ok(())
}

fn check_length(what: &str, text: &str, limit: usize) -> Result<()> {
    match text.chars().count() {
        count if count > limit => {
            Err(Error::usage(format!("{what} may have {limit} characters, not {count}"))
                .hint("shorten it"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn in_use(name: &str) -> Error {
    Error::new(Code::Conflict, format!("the name {name:?} is in use"))
        .hint("choose another; `create --replace` reuses the name of a finished terminal")
}

/// The names that are taken, at an instant when the caller holds the registry's edit.
pub struct Names<'a> {
    registry: &'a Registry,
    /// The names of terminals that have not started yet.
    claimed: HashSet<String>,
}

impl<'a> Names<'a> {
    /// Looks at the names that are taken now.
    pub fn of(registry: &'a Registry) -> Self {
        let claimed = registry
            .unstarted()
            .iter()
            .map(|terminal| terminal.read(|record| record.id.clone()))
            .collect();
        Self { registry, claimed }
    }

    pub(crate) fn is_claimed(&self, name: &str) -> bool {
        self.claimed.contains(name)
    }

    /// Returns the first of `prefix1`, `prefix2` and so on that is free.
    pub fn numbered(&self, prefix: &str) -> String {
        let is_free =
            |name: &String| !self.is_claimed(name) && self.registry.by_label(name).is_none();
        (1u64..).map(|number| format!("{prefix}{number}")).find(is_free).unwrap_or_default()
    }

    pub(crate) fn for_program(&self, program: &str) -> String {
        let file_name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let is_plain = |c: &char| c.is_alphanumeric() || "._-".contains(*c);
        let stem: String = file_name.chars().filter(is_plain).take(32).collect();
        let stem = stem.trim_start_matches('-');
        self.numbered(&format!("{}-", if stem.is_empty() { "terminal" } else { stem }))
    }
}
