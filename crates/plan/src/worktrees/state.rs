//! Whether a worktree's work is in its base. It is proved from the commits each time, since the
//! base may have been reset or rebased since a landing.

use std::path::{Path, PathBuf};

use ttypool_protocol::plan::{Dependency, Epic, TreeState};
use ttypool_protocol::{Code, Error, Result};

use super::divergence::Divergence;
use super::squash::{Search, Squash};
use super::{Repository, WorktreeRecord, conflict};
use crate::checkout::Checkout;
use crate::git::reference;

impl Repository {
    /// Returns the tree that merging two commits gives, or else the files that are in conflict.
    pub(super) fn merged(&self, base: &str, tip: &str) -> Result<Result<String, Vec<PathBuf>>> {
        let flags = ["--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories"];
        let (is_clean, said) = self.git(&["merge-tree"]).args(flags).args([base, tip]).answer()?;
        Ok(if is_clean { Ok(said) } else { Err(said.lines().skip(1).map(Into::into).collect()) })
    }

    pub(super) fn tree_of(&self, commit: &str) -> Result<String> {
        self.git(&["rev-parse", &format!("{commit}^{{tree}}")]).text()
    }

    /// Whether `base` has the work of `tip`, as commits or squashed.
    pub(super) fn has_work(&self, base: &str, tip: &str, squashes: &[Squash]) -> Result<bool> {
        if base == tip || self.git.is_ancestor(self.root(), tip, base)? {
            return Ok(true);
        }
        let merge = self.merge_since_squash(base, tip, &self.divergence(base, tip)?, squashes)?;
        match merge.contents {
            Ok(contents) => Ok(contents == self.tree_of(base)?),
            Err(_) => Ok(false),
        }
    }

    /// Returns the commits that the base and `tip` do not share.
    pub(super) fn divergence_from_base(
        &self,
        tree: &WorktreeRecord,
        tip: &str,
    ) -> Result<Divergence> {
        let sides = self.divergence(&reference(&tree.base), tip);
        sides.map_err(|error| self.base_tip(tree).err().unwrap_or(error))
    }

    /// Returns what `tip` is to be merged or compared with: the base, or its stand-in after a
    /// squash.
    pub(super) fn base_for(&self, tree: &WorktreeRecord, tip: &str) -> Result<String> {
        let sides = self.divergence_from_base(tree, tip)?;
        let stand_in = self.base_after_squash(&sides, &tree.squashes, Search::SameLines)?;
        Ok(stand_in.unwrap_or_else(|| reference(&tree.base)))
    }

    pub(super) fn state(&self, tree: &WorktreeRecord) -> Result<TreeState> {
        if self.checkout_at(&tree.path).is_none() {
            return Ok(TreeState::Missing);
        }
        let status = self.status(&tree.path, &tree.copied, &[])?;
        if status.is_dirty() {
            return Ok(TreeState::Uncommitted);
        }
        // Its agent may have left its branch.
        let mut tips = Vec::from_iter(status.head);
        if status.branch.as_ref() != Some(&tree.branch) {
            tips.extend(self.tip(&tree.branch)?);
        }
        tips.retain(|tip| *tip != tree.start);
        Ok(match tips.is_empty() {
            true => TreeState::Fresh,
            false if self.base_has(tree, &tips)? => TreeState::Landed,
            false => TreeState::Unmerged,
        })
    }

    /// Whether its base has the work of all those commits, here or on its forge.
    pub(super) fn base_has(&self, tree: &WorktreeRecord, tips: &[String]) -> Result<bool> {
        let Some(base) = self.tip(&tree.base)? else { return Ok(tips.is_empty()) };
        let has = |tip: &str| -> Result<bool> {
            Ok(self.is_merged_on_forge(tree, tip) || self.has_work(&base, tip, &tree.squashes)?)
        };
        tips.iter().try_fold(true, |so_far, tip| Ok(so_far && has(tip)?))
    }

    pub(super) fn base_tip(&self, tree: &WorktreeRecord) -> Result<String> {
        self.tip(&tree.base)?.ok_or_else(|| {
            conflict(
                format!("{}, the base of {}, is gone", tree.base, tree.name),
                "make that branch again, or merge with git itself",
            )
        })
    }

    pub(super) fn checkout_on_branch(&self, tree: &WorktreeRecord) -> Result<Checkout> {
        let WorktreeRecord { name, branch, .. } = tree;
        let checkout = self.checkout_at(&tree.path).ok_or_else(|| {
            let is_removed = self.read(&self.record(name)).is_none_or(|now| now.kept_as.is_some());
            let (message, verb) = match is_removed {
                true => (format!("{name} has been removed"), "restore"),
                false => (format!("the directory of {name} is gone"), "create"),
            };
            Error::new(Code::NotFound, message)
                .hint(format!("`ttypool worktree {verb} {name}` brings it back"))
        })?;
        match checkout.branch().as_ref() == Some(branch) {
            true => Ok(checkout),
            false => Err(conflict(
                format!("{name} has left its branch, {branch}"),
                "finish any rebase or bisect there, or switch back",
            )),
        }
    }

    /// Returns the commit that the project's own checkout is at.
    pub fn head_commit(&self) -> Result<Option<String>> {
        self.git.commit_of(self.root(), "HEAD")
    }

    /// Returns the reason why the checkout around `directory` lacks the work of `epic`, or `None`
    /// if it has that work.
    pub fn why_work_is_missing(&self, directory: &Path, epic: &Epic) -> Result<Option<String>> {
        let id = Dependency { id: epic.id.clone(), title: Some(epic.title.clone()) };
        let Some(branch) = &epic.branch else { return Ok(None) };
        let here = self.project.root_for(directory);
        let theirs = self.checkout_of(branch);
        let Some(head) = self.git.commit_of(&here, "HEAD")? else { return Ok(None) };
        if theirs.as_ref().is_some_and(|root| self.project.within(root) == here) {
            return Ok(None);
        }
        let unlanded = Some(format!("the work of {id} is still in {branch}, which has not landed"));
        let tree = self.trees().into_iter().find(|tree| tree.branch == *branch);
        let copied = tree.as_ref().map_or(&[][..], |tree| &tree.copied);
        if let Some(root) = theirs
            && self.status(&root, copied, &[])?.is_dirty()
        {
            return Ok(unlanded);
        }
        let tip = self.tip(branch)?;
        let squashes = tree.as_ref().map_or(&[][..], |tree| &tree.squashes);
        let unpulled =
            Some(format!("the work of {id} is merged on its forge; `git pull` brings it here"));
        let landed = match &tip {
            Some(tip) if self.has_work(&head, tip, squashes)? => return Ok(None),
            Some(tip)
                if let Some(tree) = &tree
                    && self.is_merged_on_forge(tree, tip) =>
            {
                let merged = tree.merged_on_forge.iter();
                let mut here =
                    merged.flat_map(|own| self.git.is_ancestor(&here, &own.commit, &head));
                return Ok(unpulled.filter(|_| !here.any(|is_here| is_here)));
            }
            Some(_) if tree.as_ref().is_none_or(|tree| tree.landed != tip) => return Ok(unlanded),
            None if let Some(name) = self.discarded(branch, &head)? => {
                let hint = format!("`ttypool worktree restore {name}` brings it back");
                return Ok(Some(format!("the work of {id} was removed before it landed; {hint}")));
            }
            _ => epic.landed_commit.as_ref().map(|id| self.git.commit_of(&here, id)),
        };
        let Some(landed) = landed.transpose()?.flatten() else { return Ok(tip.and(unlanded)) };
        if self.git.is_ancestor(&here, &landed, &head)? {
            return Ok(None);
        }
        let holders = self.git(&["for-each-ref", "--format=%(refname)", "--contains", &landed]);
        let holders =
            holders.args([tree.map_or("refs/heads".to_owned(), |tree| reference(&tree.base))]);
        let remotes = self.git(&["for-each-ref", "--contains", &landed, "refs/remotes"]);
        Ok(match holders.bytes()?.is_empty() {
            true if tip.is_none() && !remotes.bytes()?.is_empty() => unpulled,
            // The commit was rewritten or dropped, and only the epic's own branch could tell which.
            true => tip.and(unlanded),
            false => Some(format!(
                "{} lacks the landed work of {id}; merge {landed:.7} into it",
                here.display()
            )),
        })
    }
}
