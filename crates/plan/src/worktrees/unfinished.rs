//! A merge, cherry-pick or revert that is half done in a worktree that is removed. If only its files
//! came back, their conflict markers would look like finished work.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use ttypool_protocol::Result;

use super::status::Status;
use super::{Repository, WorktreeRecord};
use crate::checkout::Checkout;
use crate::files;
use crate::git::path_list;
use crate::private_index::PrivateIndex;

/// Files of a git directory that name commits, one on each line.
const HEADS: [&str; 4] = ["MERGE_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
#[rustfmt::skip]
const NOTES: [&str; 7] = [
    "MERGE_MODE", "MERGE_MSG", "SQUASH_MSG",
    "sequencer/abort-safety", "sequencer/head", "sequencer/opts", "sequencer/todo",
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Unfinished {
    /// The index's entries that are in conflict, as `git ls-files --unmerged` prints them.
    entries: String,
    /// The text of git's own files, by name.
    files: BTreeMap<String, String>,
}

impl Unfinished {
    /// Returns the commits that are being merged. They may be on no branch any more.
    pub fn commits(&self) -> impl Iterator<Item = &str> {
        HEADS.iter().filter_map(|name| self.files.get(*name)).flat_map(|text| text.lines())
    }
}

impl Repository {
    pub(super) fn unfinished_in(&self, checkout: &Checkout, status: &Status) -> Result<Unfinished> {
        let mut unfinished = Unfinished::default();
        for name in HEADS.into_iter().chain(NOTES) {
            if let Some(bytes) = files::read(&checkout.git.join(name), 16)? {
                unfinished.files.insert(name.to_owned(), String::from_utf8_lossy(&bytes).into());
            }
        }
        if !status.unresolved.is_empty() {
            // Quoted, a name that is not UTF-8 survives as text.
            let list = self.git.at(&checkout.root, &["ls-files", "--unmerged"]);
            unfinished.entries = list.setting("core.quotePath=true").text()?;
        }
        Ok(unfinished)
    }

    /// Returns the tree of the checkout's index, without the entries that are in conflict, which no
    /// tree can hold.
    pub(super) fn staged_in(&self, checkout: &Checkout, status: &Status) -> Result<Option<String>> {
        let index = PrivateIndex::copy_of(&self.git, checkout)?;
        if !status.unresolved.is_empty() {
            let remove = index.git(&["update-index", "--force-remove", "-z", "--stdin"]);
            remove.input(path_list(&status.unresolved)).done()?;
        }
        Ok(index.write_tree().ok())
    }

    /// Makes a tree with each side of each conflict, so that git does not collect them as garbage.
    pub(super) fn tree_of_sides(&self, unfinished: &Unfinished) -> Result<Option<String>> {
        let blobs = unfinished.entries.lines().filter(|entry| !entry.starts_with("160000"));
        let blobs: BTreeSet<_> = blobs.filter_map(|entry| entry.split(' ').nth(1)).collect();
        let list: String = blobs.iter().map(|id| format!("100644 blob {id}\t{id}\n")).collect();
        (!list.is_empty()).then(|| self.git(&["mktree"]).input(list).synced().text()).transpose()
    }

    /// Brings back the conflicts and git's own files. The rest of the index must be back already.
    pub(super) fn restore_unfinished(
        &self,
        tree: &WorktreeRecord,
        unfinished: &Unfinished,
    ) -> Result<()> {
        if !unfinished.entries.is_empty() {
            let update = self.git.at(&tree.path, &["update-index", "--index-info"]);
            update.input(format!("{}\n", unfinished.entries)).done()?;
        }
        let Some(checkout) = self.checkout_at(&tree.path) else { return Ok(()) };
        for name in HEADS.into_iter().chain(NOTES) {
            if let Some(text) = unfinished.files.get(name) {
                files::write(&checkout.git.join(name), text.as_bytes(), 0o666)?;
            }
        }
        Ok(())
    }
}
