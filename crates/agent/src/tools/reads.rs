//! What the model has read of each file, so that it overwrites nothing that it has not seen.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// By real path.
#[derive(Default)]
pub struct Reads(HashMap<PathBuf, Read>);

struct Read {
    version: Version,
    /// Every line before this one has been read. `usize::MAX` once the file's end has.
    next_line: usize,
}

/// Stands for a file's contents at one moment.
#[derive(Clone, Copy, PartialEq)]
pub struct Version(u64);

#[derive(Debug, PartialEq)]
pub enum Seen {
    Nothing,
    /// The file has changed since.
    Outdated,
    Part,
    All,
}

impl Version {
    pub fn of(text: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl Reads {
    /// `lines` count from 1, and end at `usize::MAX` if they reach the file's end.
    pub fn note(&mut self, path: &Path, version: Version, lines: Range<usize>) {
        let earlier = self.0.get(path).filter(|read| read.version == version);
        let mut next_line = earlier.map_or(1, |read| read.next_line);
        if lines.start <= next_line {
            next_line = next_line.max(lines.end);
        }
        self.0.insert(path.to_owned(), Read { version, next_line });
    }

    pub fn seen(&self, path: &Path, text: &str) -> Seen {
        match self.0.get(path) {
            None => Seen::Nothing,
            Some(read) if read.version != Version::of(text) => Seen::Outdated,
            Some(read) if read.next_line < usize::MAX => Seen::Part,
            Some(_) => Seen::All,
        }
    }

    /// The model knows its own change, so it has seen all of the file if it had before.
    pub fn note_change(&mut self, path: &Path, text: &str, has_seen_all: bool) {
        if has_seen_all || self.0.contains_key(path) {
            let next_line = if has_seen_all { usize::MAX } else { 1 };
            self.0.insert(path.to_owned(), Read { version: Version::of(text), next_line });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_seen_once_its_parts_join_up() {
        let (mut reads, path, version) = (Reads::default(), Path::new("a"), Version::of("one"));
        assert_eq!(reads.seen(path, "one"), Seen::Nothing);
        reads.note(path, version, 1..5);
        reads.note(path, version, 6..usize::MAX);
        assert_eq!(reads.seen(path, "one"), Seen::Part);
        reads.note(path, version, 5..usize::MAX);
        assert_eq!(reads.seen(path, "one"), Seen::All);
        assert_eq!(reads.seen(path, "two"), Seen::Outdated);
        reads.note(path, Version::of("two"), 5..usize::MAX);
        assert_eq!(reads.seen(path, "two"), Seen::Part);
    }
}
