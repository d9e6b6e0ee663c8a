//! The conflicts that worktrees would have if they landed now, and bringing a base into one.

use std::collections::HashSet;
use std::path::PathBuf;

use ttypool_protocol::Result;
use ttypool_protocol::plan::{Conflict, TreeState, Worktree};

use super::commit::NewCommit;
use super::work::conflict_with_base;
use super::{Repository, WorktreeRecord, conflict};
use crate::git::reference;

/// A worktree's work that has not landed.
struct Unlanded {
    commit: String,
    paths: HashSet<PathBuf>,
    is_in_conflict_with_base: bool,
}

impl Repository {
    /// Returns a commit on no branch, with all that is in the worktree now.
    fn present_commit(&self, tree: &WorktreeRecord) -> Result<String> {
        let parents = vec![reference(&tree.branch)];
        let new = NewCommit {
            contents: self.present_contents(tree)?,
            parents,
            message: String::new(),
            is_clean_merge: false,
        };
        self.temporary_commit(&new, 1)
    }

    fn unlanded(&self, tree: &WorktreeRecord, state: TreeState) -> Result<Option<Unlanded>> {
        let commit = match state {
            TreeState::Uncommitted => self.present_commit(tree)?,
            TreeState::Unmerged => reference(&tree.branch),
            _ => return Ok(None),
        };
        let base = self.base_for(tree, &commit)?;
        let changes =
            self.git(&["diff-tree", "-r", "-z", "--name-only", "--merge-base", &base, &commit]);
        let paths = changes.paths()?.into_iter().collect();
        Ok(Some(Unlanded {
            is_in_conflict_with_base: self.merged(&base, &commit)?.is_err(),
            commit,
            paths,
        }))
    }

    /// Gives each of `items`, which describe `trees`, its `conflicts_with`.
    pub(super) fn find_conflicts(
        &self,
        trees: &[WorktreeRecord],
        items: &mut [Worktree],
    ) -> Result<()> {
        let mut earlier = Vec::<(usize, Unlanded)>::new();
        for (index, tree) in trees.iter().enumerate() {
            // One that has left its branch or lost its base cannot land, and is still to be listed.
            let Ok(Some(own)) = self.unlanded(tree, items[index].state) else { continue };
            items[index]
                .conflicts_with
                .extend(own.is_in_conflict_with_base.then(|| tree.base.clone()));
            for (position, other) in
                earlier.iter().filter(|(position, _)| trees[*position].base == tree.base)
            {
                // A conflict in any other file is with commits of the base that one of them lacks.
                let shared: HashSet<_> = own.paths.intersection(&other.paths).collect();
                if !shared.is_empty()
                    && let Err(files) = self.merged(&own.commit, &other.commit)?
                    && files.iter().any(|file| shared.contains(file))
                {
                    items[index].conflicts_with.push(trees[*position].name.clone());
                    items[*position].conflicts_with.push(tree.name.clone());
                }
            }
            earlier.push((index, own));
        }
        Ok(())
    }

    /// Merges the base into a worktree, and leaves its uncommitted work uncommitted. At a conflict,
    /// nothing changes.
    pub fn update(&self, tree: &WorktreeRecord) -> Result<Result<WorktreeRecord, Conflict>> {
        if let Some((what, _)) = self.checkout_on_branch(tree)?.unfinished() {
            return Err(conflict(
                format!("{} is in the middle of a {what}", tree.name),
                "finish or abort that first",
            ));
        }
        let base = self.base_tip(tree)?;
        let tip = self.tip(&tree.branch)?.unwrap_or_else(|| tree.start.clone());
        // Git merges the commits first, and then puts the uncommitted work back on top.
        let is_dirty = self.status(&tree.path, &tree.copied, &[])?.is_dirty();
        let uncommitted = is_dirty.then(|| self.present_commit(tree)).transpose()?;
        for work in [tip.clone()].into_iter().chain(uncommitted) {
            if let Err(files) = self.merged(&base, &work)? {
                return Ok(Err(conflict_with_base(&files)));
            }
        }
        let git = |arguments: &[&str]| self.git.at(&tree.path, arguments);
        let message = format!("Merge {} into {}", tree.base, tree.branch);
        let merge = git(&[
            "merge",
            "-q",
            "--ff",
            "--autostash",
            "--no-overwrite-ignore",
            "-m",
            &message,
            &base,
        ]);
        // A hook that refuses the commit leaves the merge half done.
        merge.done().inspect_err(|_| drop(git(&["merge", "--abort"]).done()))?;
        // With no commit of its own it begins anew, or the base's commits would look like its work.
        let is_anew = tip == tree.start && self.tip(&tree.branch)?.as_ref() == Some(&base);
        if is_anew {
            self.change(tree, |tree| tree.start = base).map(Ok)
        } else {
            Ok(Ok(tree.clone()))
        }
    }
}
