//! A worktree's files as a git tree, uncommitted work included. Its own index stays as it is.

use ttypool_protocol::Result;

use super::{Repository, WorktreeRecord};
use crate::private_index::PrivateIndex;

impl Repository {
    /// Returns the work that the base lacks as a patch, with uncommitted and untracked files. If
    /// `is_brief`, it returns only the counts of changed lines.
    pub fn diff(&self, tree: &WorktreeRecord, is_brief: bool) -> Result<String> {
        let index = PrivateIndex::copy_of(&self.git, &self.checkout_on_branch(tree)?)?;
        index.add_all(&tree.copied)?;
        let tip = crate::git::reference(&tree.branch);
        let fork = self.git(&["merge-base", &self.base_for(tree, &tip)?, &tip]).text()?;
        let form = if is_brief { "--stat" } else { "--patch" };
        let diff = self.git(&["diff-tree", "-r", "-M", form, &fork, &index.write_tree()?]);
        Ok(String::from_utf8_lossy(&diff.bytes()?).into_owned())
    }
}
