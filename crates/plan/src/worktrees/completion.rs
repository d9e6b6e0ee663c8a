//! The plan in a landing: what the work does to it, and marking epics as completed in it.

use std::path::Path;

use ttypool_protocol::{EpicId, Result};

use super::divergence::Divergence;
use super::{Repository, WorktreeRecord};
use crate::epics::LandedEdit;
use crate::git::literal;
use crate::private_index::{PrivateIndex, scratch_directory};
use crate::{epics, files};

impl Repository {
    /// Returns the epics of `base` whose terms are not the same in `merged`.
    pub(super) fn landed_edits(
        &self,
        sides: &Divergence,
        base: &str,
        merged: &str,
    ) -> Result<Vec<LandedEdit>> {
        let path = self.project.within(Path::new("")).join(epics::FILE);
        if !sides.branch_may_change(&path) {
            return Ok(Vec::new());
        }
        let diff = self.git(&["diff-tree", "-r", base, merged, "--"]).args([literal(&path)]);
        let change = diff.text()?;
        let [old_mode, new_mode, old, new, ..] = change.split(' ').collect::<Vec<_>>()[..] else {
            return Ok(Vec::new());
        };
        let plan = |mode: &str, blob: &str| match mode.trim_start_matches(':') {
            "100644" | "100755" => self.git(&["cat-file", "blob", blob]).bytes(),
            _ => Ok(Vec::new()),
        };
        Ok(LandedEdit::between(&plan(old_mode, old)?, &plan(new_mode, new)?))
    }

    /// Returns `merged` with those epics completed in its plan. Returns `None` if git does not have
    /// the plan, or if the user has edits to it that would stand in the way.
    pub(super) fn complete_epics(
        &self,
        tree: &WorktreeRecord,
        merged: &str,
        ids: &[EpicId],
    ) -> Result<Option<String>> {
        if ids.is_empty() {
            return Ok(None);
        }
        let path = self.project.within(Path::new("")).join(epics::FILE);
        let entry = self.git(&["ls-tree", merged, "--"]).args([&path]).text()?;
        let [mode @ ("100644" | "100755"), _, blob, ..] =
            entry.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Ok(None);
        };
        if let Some(root) = self.checkout_of(&tree.base)
            && !self
                .git
                .at(&root, &["status", "--porcelain", "--ignored", "--"])
                .args([literal(&path)])
                .bytes()?
                .is_empty()
        {
            return Ok(None);
        }
        let scratch = scratch_directory()?;
        let file = scratch.path().join(epics::FILE);
        files::write(&file, &self.git(&["cat-file", "blob", blob]).bytes()?, 0o600)?;
        if !epics::mark_completed(scratch.path(), ids)? {
            return Ok(None);
        }
        let blob = self.git(&["hash-object", "-w", "--no-filters"]).args([&file]).text()?;
        let index = PrivateIndex::empty(&self.git, self.root())?;
        index.git(&["read-tree", merged]).done()?;
        index.git(&["update-index", "--cacheinfo", mode, &blob]).args([&path]).done()?;
        index.write_tree().map(Some)
    }
}
