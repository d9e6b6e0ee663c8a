//! A worktree's files as a git tree, uncommitted work included. Its own index stays as it is.

use ttypool_protocol::Result;
use ttypool_protocol::review::ChangedFile;

use super::{Repository, WorktreeRecord};
use crate::private_index::PrivateIndex;
use crate::turn_snapshots::read_files;

impl Repository {
    /// Returns the work that the base lacks as a patch, with uncommitted and untracked files. If
    /// `is_brief`, it returns only the counts of changed lines.
    pub fn diff(
        &self,
        tree: &WorktreeRecord,
        is_brief: bool,
    ) -> Result<(String, Vec<ChangedFile>)> {
        let (fork, contents) = (self.fork_point(tree)?, self.present_contents(tree)?);
        let diff = |flags: &[&str]| {
            self.git(&["diff-tree", "-r", "-M"]).args(flags).args([&fork, &contents]).bytes()
        };
        let text = diff(&[if is_brief { "--stat" } else { "--patch" }])?;
        let files = read_files(&diff(&["-z", "--raw", "--numstat"])?);
        Ok((String::from_utf8_lossy(&text).into_owned(), files))
    }

    fn fork_point(&self, tree: &WorktreeRecord) -> Result<String> {
        self.checkout_on_branch(tree)?;
        let tip = crate::git::reference(&tree.branch);
        self.git(&["merge-base", &self.base_for(tree, &tip)?, &tip]).text()
    }

    /// Returns a git tree with all that is in the worktree now.
    pub(super) fn present_contents(&self, tree: &WorktreeRecord) -> Result<String> {
        let index = PrivateIndex::copy_of(&self.git, &self.checkout_on_branch(tree)?)?;
        index.add_all(&tree.copied)?;
        index.write_tree()
    }
}
