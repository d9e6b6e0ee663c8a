//! Reversing the changes of a span in the checkout, with a merge that keeps all later edits.

use std::collections::BTreeSet;

use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

use super::compare::{Entry, SUBMODULE, Span};
use super::{Snapshot, Snapshots};
use crate::private_index::PrivateIndex;

/// A change to the checkout's files that has been worked out, and not yet made.
pub struct Reversal {
    /// It goes from the files as they are to how they will be.
    pub span: Span,
    index: PrivateIndex,
}

fn clash(paths: impl IntoIterator<Item = impl AsRef<str>>) -> Error {
    let paths: Vec<_> = paths.into_iter().map(|path| format!("{:?}", path.as_ref())).collect();
    let message = format!("later edits clash with it in {}", brief(&paths.join(", "), 500));
    Error::new(Code::Conflict, message)
        .hint("nothing has changed; undo the later turns first, or edit by hand")
}

impl Snapshots {
    /// Works out what the files become if the changes of `span` are taken out of them.
    pub fn reversal(&self, span: &Span) -> Result<Reversal> {
        let (now, index) = self.take_with_index()?;
        let mut entries = self.entries_of(span)?;
        entries.retain(|entry| entry.old.mode != SUBMODULE && entry.new.mode != SUBMODULE);
        let before =
            self.tree_with(Some(&span.end.tree), entries.iter().map(|own| (&own.path, &own.old)))?;
        let tree = self.merge(&span.end.tree, [&now.tree, &before])?;
        let changes = self.entries(&now.tree, &tree)?;
        let removed: BTreeSet<_> =
            changes.iter().filter(|own| own.new.is_absent()).map(|own| &own.path).collect();
        // Git would write over an ignored file, which no snapshot could bring back.
        let is_in_the_way = |entry: &&Entry| {
            let is_file = |path: &&std::path::Path| {
                self.place.root.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir())
            };
            let has_files = || {
                let listed = index
                    .git(&["ls-files", "-z", "--others", "--"])
                    .args([crate::git::literal(&entry.path)]);
                self.place.root.join(&entry.path).is_dir()
                    && !listed.paths().is_ok_and(|paths| paths.is_empty())
            };
            entry.old.is_absent()
                && (entry
                    .path
                    .ancestors()
                    .filter(is_file)
                    .any(|path| !removed.contains(&path.to_owned()))
                    || has_files())
        };
        let is_left_out =
            |entry: &&Entry| now.left_out.contains_key(&*entry.path.to_string_lossy());
        let blocked = changes.iter().filter(|entry| is_in_the_way(entry) || is_left_out(entry));
        let blocked: Vec<_> = blocked.map(|entry| entry.path.to_string_lossy()).collect();
        if !blocked.is_empty() {
            return Err(clash(blocked));
        }
        let end = Snapshot { tree, ..now.clone() };
        Ok(Reversal { span: Span { start: now, end, unchanged: BTreeSet::new() }, index })
    }

    /// Merges two trees that have both come from `base`. Git merges only commits, so it gets some
    /// that no ref will name.
    fn merge(&self, base: &str, sides: [&str; 2]) -> Result<String> {
        let base = self.commit("undo", base, None)?;
        let [ours, theirs] = sides.map(|side| self.commit("undo", side, Some(&base)));
        let merge = self.git(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        // A file that the person has put in a directory stays there when the turn's move is reversed.
        let (is_clean, output) =
            merge.args([ours?, theirs?]).setting("merge.directoryRenames=false").answer()?;
        let mut fields = output.split('\0').filter(|field| !field.is_empty());
        let tree = fields.next().unwrap_or_default().to_owned();
        if is_clean { Ok(tree) } else { Err(clash(fields)) }
    }
}

impl Reversal {
    /// Returns whether it would leave all files as they are.
    pub fn is_empty(&self) -> bool {
        self.span.start.tree == self.span.end.tree
    }

    /// Changes the files. Git changes none if one of them has been edited since this was worked out.
    pub fn apply(&self) -> Result<()> {
        let Span { start, end, .. } = &self.span;
        // The copy of the user's index may have stale times, which git would take for edits.
        self.index.git(&["update-index", "-q", "--ignore-submodules", "--refresh"]).answer()?;
        self.index
            .git(&["read-tree", "-m", "-u", "--no-recurse-submodules", &start.tree, &end.tree])
            .done()
    }
}
