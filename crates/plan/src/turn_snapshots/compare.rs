//! What differs between snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::Result;
use ttypool_protocol::review::{ChangedFile, Content, FileChange};

use super::{Snapshot, Snapshots, changed_at};
use crate::private_index::PrivateIndex;

const NO_FILE: &str = "000000";
const SYMLINK: &str = "120000";
pub(super) const SUBMODULE: &str = "160000";

/// The changes from one snapshot to a later one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub(super) start: Snapshot,
    pub(super) end: Snapshot,
    /// Files that only seem to have come or gone, because the rules for ignoring have changed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) unchanged: BTreeSet<String>,
}

/// A file as one tree has it.
#[derive(Clone, PartialEq)]
pub(super) struct Version {
    pub mode: String,
    id: String,
}

/// One path at which two trees differ.
pub(super) struct Entry {
    pub path: PathBuf,
    pub old: Version,
    pub new: Version,
}

/// Two trees that differ by the changes of some spans, and by nothing else.
pub struct Comparison<'a> {
    snapshots: &'a Snapshots,
    trees: [String; 2],
    too_large: BTreeSet<String>,
}

impl Version {
    pub fn is_absent(&self) -> bool {
        self.mode == NO_FILE
    }
}

impl Span {
    /// The snapshot at its start.
    pub fn start(&self) -> &Snapshot {
        &self.start
    }

    /// The snapshot at its end.
    pub fn end(&self) -> &Snapshot {
        &self.end
    }

    /// Returns the files that have changed, but were too large for one of its snapshots.
    fn too_large(&self) -> impl Iterator<Item = &String> {
        let (start, end) = (&self.start.left_out, &self.end.left_out);
        start.keys().chain(end.keys()).filter(|path| start.get(*path) != end.get(*path))
    }

    fn covers(&self, entry: &Entry) -> bool {
        let path = &*entry.path.to_string_lossy();
        let is_left_out =
            [&self.start, &self.end].iter().any(|own| own.left_out.contains_key(path));
        !is_left_out && !self.unchanged.contains(path)
    }
}

/// Reads the start of one entry of git's raw format, which is `:MODE MODE ID ID LETTER`.
fn read_raw(field: &[u8]) -> Option<(Version, Version, u8)> {
    let words: Vec<_> = str::from_utf8(field.strip_prefix(b":")?).ok()?.split(' ').collect();
    let [old_mode, new_mode, old_id, new_id, status] = words[..] else { return None };
    let version = |mode: &str, id: &str| Version { mode: mode.to_owned(), id: id.to_owned() };
    Some((version(old_mode, old_id), version(new_mode, new_id), status.bytes().next()?))
}

/// Reads the output of `git diff-tree -z --raw --numstat`, which lists all files in each form.
pub(crate) fn read_files(output: &[u8]) -> Vec<ChangedFile> {
    let mut fields = output.split(|byte| *byte == 0).peekable();
    let mut files = Vec::new();
    while let Some((old, new, letter)) = fields.peek().and_then(|field| read_raw(field)) {
        fields.next();
        let mut path = || String::from_utf8_lossy(fields.next().unwrap_or_default()).into_owned();
        let old_path = (letter == b'R').then(&mut path);
        let change = match letter {
            b'A' => FileChange::Added,
            b'D' => FileChange::Removed,
            b'R' => FileChange::Renamed,
            b'T' => FileChange::Replaced,
            _ => FileChange::Modified,
        };
        let content = match &*if new.is_absent() { &old } else { &new }.mode {
            SYMLINK => Content::Symlink,
            SUBMODULE => Content::Submodule,
            _ => Content::Text,
        };
        let has_new_mode = old.mode != new.mode && !old.is_absent() && !new.is_absent();
        let modes = has_new_mode.then_some([old.mode, new.mode]);
        let version = new.id;
        files.push(ChangedFile {
            path: path(),
            change,
            content,
            old_path,
            modes,
            version,
            added: 0,
            removed: 0,
        });
    }
    for file in &mut files {
        let counts = String::from_utf8_lossy(fields.next().unwrap_or_default());
        let mut counts = counts.split('\t').map(|count| count.parse().ok());
        match (counts.next().flatten(), counts.next().flatten()) {
            (Some(added), Some(removed)) => (file.added, file.removed) = (added, removed),
            _ => file.content = Content::Binary,
        }
        // The two paths of a rename follow as fields of their own.
        fields.by_ref().take(if file.old_path.is_some() { 2 } else { 0 }).for_each(drop);
    }
    files
}

impl Snapshots {
    pub(super) fn entries(&self, old: &str, new: &str) -> Result<Vec<Entry>> {
        if old == new {
            return Ok(Vec::new());
        }
        let output =
            self.git(&["diff-tree", "-r", "-z", "--ignore-submodules=none", old, new]).bytes()?;
        let mut fields = output.split(|byte| *byte == 0);
        let next = || {
            let (old, new, _) = read_raw(fields.next()?)?;
            Some(Entry { path: OsStr::from_bytes(fields.next()?).into(), old, new })
        };
        Ok(std::iter::from_fn(next).collect())
    }

    pub(super) fn entries_of(&self, span: &Span) -> Result<Vec<Entry>> {
        let mut entries = self.entries(&span.start.tree, &span.end.tree)?;
        entries.retain(|entry| span.covers(entry));
        Ok(entries)
    }

    /// Returns the tree `base`, or an empty one, with these versions of some files.
    pub(super) fn tree_with<'a>(
        &self,
        base: Option<&str>,
        files: impl Iterator<Item = (&'a PathBuf, &'a Version)>,
    ) -> Result<String> {
        let index = PrivateIndex::empty(&self.git, self.directory())?;
        if let Some(base) = base {
            index.git(&["read-tree", "--no-sparse-checkout", base]).done()?;
        }
        let line = |(path, Version { mode, id }): (&PathBuf, &Version)| {
            [format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
        };
        let lines: Vec<u8> = files.flat_map(line).collect();
        index.git(&["update-index", "-z", "--index-info"]).input(lines).done()?;
        index.write_tree()
    }

    /// Makes the span of a turn that `began_at` that time and has just ended.
    pub fn span(&self, start: Snapshot, end: Snapshot, began_at: Timestamp) -> Result<Span> {
        let mut entries = self.entries(&start.tree, &end.tree)?;
        if !entries.iter().any(|entry| entry.path.ends_with(".gitignore")) {
            entries.clear();
        }
        // A file that was moved with its directory has not changed either.
        let moved: BTreeSet<_> = entries.iter().map(|entry| &entry.old.id).collect();
        let is_unchanged = |entry: &&Entry| {
            let path = self.place.root.join(&entry.path);
            let is_old = changed_at(&path) < Some(began_at) && !moved.contains(&entry.new.id);
            let is_file = path.symlink_metadata().is_ok_and(|found| !found.is_dir());
            is_file && (entry.new.is_absent() || (entry.old.is_absent() && is_old))
        };
        let unchanged = entries.iter().filter(is_unchanged);
        let unchanged = unchanged.map(|entry| entry.path.to_string_lossy().into_owned()).collect();
        Ok(Span { start, end, unchanged })
    }

    /// Compares each file that these spans have changed: as the first of those found it, with how the
    /// last left it.
    pub fn compare<'a>(&self, spans: impl IntoIterator<Item = &'a Span>) -> Result<Comparison<'_>> {
        let spans = Vec::from_iter(spans);
        let too_large: BTreeSet<_> =
            spans.iter().flat_map(|span| span.too_large()).cloned().collect();
        if let [Span { start, end, unchanged }] = spans[..]
            && unchanged.is_empty()
            && start.left_out.is_empty()
            && too_large.is_empty()
        {
            let trees = [start.tree.clone(), end.tree.clone()];
            return Ok(Comparison { snapshots: self, trees, too_large });
        }
        let mut files = BTreeMap::new();
        for span in spans {
            for Entry { path, old, new } in self.entries_of(span)? {
                let both = files.entry(path).or_insert([old, new.clone()]);
                both[1] = new;
            }
        }
        let tree = |side: usize| {
            self.tree_with(None, files.iter().map(|(path, both)| (path, &both[side])))
        };
        Ok(Comparison { snapshots: self, trees: [tree(0)?, tree(1)?], too_large })
    }
}

impl Comparison<'_> {
    fn diff(&self, options: &[&str]) -> Result<Vec<u8>> {
        if self.trees[0] == self.trees[1] {
            return Ok(Vec::new());
        }
        let diff = self.snapshots.git(&["diff-tree", "-r", "-M", "--ignore-submodules=none"]);
        diff.args(options).args(&self.trees).bytes()
    }

    /// Returns a name that no other comparison has.
    pub fn id(&self) -> String {
        self.trees.join("..")
    }

    /// Returns its files and its patch, which git works out at the same time.
    pub fn files_and_patch(&self) -> Result<(Vec<ChangedFile>, Vec<u8>)> {
        std::thread::scope(|scope| {
            let patch = scope.spawn(|| self.patch());
            let files = self.files();
            Ok((files?, patch.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
        })
    }

    /// Returns the files in the order of the patch, and then those that are too large for it.
    pub fn files(&self) -> Result<Vec<ChangedFile>> {
        let mut files = read_files(&self.diff(&["-z", "--raw", "--numstat"])?);
        files.extend(self.too_large.iter().map(|path| ChangedFile {
            path: path.clone(),
            content: Content::TooLarge,
            ..ChangedFile::default()
        }));
        Ok(files)
    }

    /// Returns a patch for people, which only names binary files.
    fn patch(&self) -> Result<Vec<u8>> {
        self.diff(&["--patch"])
    }

    /// Returns a patch that has the content of binary files too.
    pub fn whole_patch(&self) -> Result<Vec<u8>> {
        self.diff(&["--patch", "--binary"])
    }
}
