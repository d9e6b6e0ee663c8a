//! Suggests directories for a field: recent ones, and those that complete what has been typed.

use std::cmp::Reverse;
use std::collections::HashSet;

use ttypool_config::typed::expand_home;
use ttypool_protocol::terminal::LOCAL;

use super::list::{Fuzzy, ranked};
use crate::commands::Way;
use crate::draw::describe;
use crate::pool::Pool;

/// No more of a directory's entries are read for each key.
const MAX_ENTRIES: usize = 5000;

pub struct Directories {
    recent: Vec<String>,
    /// The suggestions for what was last typed. Those that complete it come first.
    pub found: Vec<String>,
    /// The position of the one that has been taken into the field.
    pub taken: Option<usize>,
}

/// Returns the directories whose path starts with `text`, spelled as `text` is.
fn completions(text: &str) -> Vec<String> {
    let (parent, start) = text.split_at(text.rfind('/').map_or(0, |slash| slash + 1));
    let entries = std::fs::read_dir(expand_home(if parent.is_empty() { "." } else { parent }));
    let fits =
        |name: &str| name.starts_with(start) && (!name.starts_with('.') || !start.is_empty());
    let mut found: Vec<_> = (entries.into_iter().flatten().flatten().take(MAX_ENTRIES))
        .filter_map(|entry| {
            let name = entry.file_name().into_string().ok().filter(|name| fits(name))?;
            entry.path().is_dir().then(|| format!("{parent}{name}/"))
        })
        .collect();
    found.sort();
    found
}

impl Directories {
    /// Starts with the directories of this machine's terminals, the newest first.
    pub fn of(pool: &Pool) -> Self {
        let mut tiles: Vec<_> =
            pool.tiles.values().filter(|t| t.item.endpoint_id == LOCAL).collect();
        tiles.sort_by_key(|tile| Reverse(tile.item.created_at));
        let mut seen = HashSet::new();
        let paths = tiles.into_iter().flat_map(|tile| [&tile.directory, &tile.item.cwd]);
        let present =
            paths.filter(|path| seen.insert(*path) && std::path::Path::new(path).is_dir());
        let recent: Vec<_> = present.take(50).map(|path| describe::path(path)).collect();
        Self { found: recent.clone(), recent, taken: None }
    }

    pub fn look_for(&mut self, text: &str) {
        let mut fuzzy = Fuzzy::new(text.split_whitespace());
        self.found = if text.is_empty() { Vec::new() } else { completions(text) };
        let recent = ranked(self.recent.iter().cloned(), |path| fuzzy.score(&[path]));
        let is_new = |path: &String| !self.found.contains(&format!("{path}/"));
        let recent: Vec<_> = recent.into_iter().filter(is_new).collect();
        self.found.extend(recent);
        self.taken = None;
    }

    /// Returns the next suggestion, or the previous one.
    pub fn take(&mut self, way: Way) -> Option<&str> {
        let last = self.found.len().checked_sub(1)?;
        let first = if way == Way::Forward { 0 } else { last };
        let index =
            self.taken.and_then(|taken| way.around(taken, last + 1).next()).unwrap_or(first);
        Some(&self.found[*self.taken.insert(index)])
    }

    /// Returns what Tab makes of `text`, unless that is a directory already or nothing fits. As in a
    /// shell, it goes as far as all completions agree, and after that takes the first.
    pub fn complete(&self, text: &str) -> Option<String> {
        let first =
            self.found.first().filter(|_| !text.is_empty() && !expand_home(text).is_dir())?;
        let is_shared = |start: &&str| {
            self.found.iter().all(|other| !other.starts_with(text) || other.starts_with(start))
        };
        let starts = (text.len() + 1..=first.len()).rev().filter_map(|end| first.get(..end));
        Some(
            starts
                .filter(|start| start.starts_with(text))
                .find(is_shared)
                .unwrap_or(first)
                .to_owned(),
        )
    }
}
