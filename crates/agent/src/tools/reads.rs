//! Records what the model has read of each file, so that it overwrites nothing that it has not
//! seen.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The files that the model has read, by their paths with every link followed.
#[derive(Default)]
pub struct FilesRead(HashMap<PathBuf, Read>);

struct Read {
    hash: ContentHash,
    /// Every line before this one has been read. It is `usize::MAX` once the whole file has been.
    next_line: usize,
}

/// A hash of a file's contents, by which a later change is noticed.
#[derive(Clone, Copy, PartialEq)]
pub struct ContentHash(u64);

#[derive(Debug, PartialEq)]
pub enum Seen {
    Nothing,
    /// The file has changed since the model read it.
    Outdated,
    Part,
    All,
}

impl ContentHash {
    pub fn of(text: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl FilesRead {
    /// Records a read. `lines` count from 1, and end at `usize::MAX` if they reach the file's end.
    pub fn note(&mut self, path: &Path, hash: ContentHash, lines: Range<usize>) {
        let earlier = self.0.get(path).filter(|read| read.hash == hash);
        let mut next_line = earlier.map_or(1, |read| read.next_line);
        if lines.start <= next_line {
            next_line = next_line.max(lines.end);
        }
        self.0.insert(path.to_owned(), Read { hash, next_line });
    }

    pub fn seen(&self, path: &Path, text: &str) -> Seen {
        match self.0.get(path) {
            None => Seen::Nothing,
            Some(read) if read.hash != ContentHash::of(text) => Seen::Outdated,
            Some(read) if read.next_line < usize::MAX => Seen::Part,
            Some(_) => Seen::All,
        }
    }

    /// Records the model's own change to a file. `seen` is how much of the file the model knew
    /// before; if it knew all of it, it still does.
    pub fn note_change(&mut self, path: &Path, text: &str, seen: Seen) {
        let has_seen_all = seen == Seen::All;
        if has_seen_all || self.0.contains_key(path) {
            let next_line = if has_seen_all { usize::MAX } else { 1 };
            self.0.insert(path.to_owned(), Read { hash: ContentHash::of(text), next_line });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_seen_once_its_parts_join_up() {
        let mut reads = FilesRead::default();
        let path = Path::new("a");
        let hash = ContentHash::of("one");
        assert_eq!(reads.seen(path, "one"), Seen::Nothing);
        reads.note(path, hash, 1..5);
        reads.note(path, hash, 6..usize::MAX);
        assert_eq!(reads.seen(path, "one"), Seen::Part);
        reads.note(path, hash, 5..usize::MAX);
        assert_eq!(reads.seen(path, "one"), Seen::All);
        assert_eq!(reads.seen(path, "two"), Seen::Outdated);
        reads.note(path, ContentHash::of("two"), 5..usize::MAX);
        assert_eq!(reads.seen(path, "two"), Seen::Part);
    }
}
