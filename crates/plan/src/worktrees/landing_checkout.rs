//! The checkout in which the user's hooks and the checks run on a merge. Only ttypool uses it, and
//! it is kept between landings for the sake of its build output.

use std::path::{Path, PathBuf};

use ttypool_protocol::Result;

use super::build_output::{DIRECTORIES, PACKAGES};
use super::copy::copy_new;
use super::links::delete;
use super::{PendingMerge, Repository, WorktreeRecord};
use crate::checkout::LANDING_CHECKOUT;
use crate::files;

/// Hard links make a quick copy. A file that cannot have one is copied.
fn link_all(from: &Path, to: &Path) -> Result<()> {
    if from.is_symlink() || !from.is_dir() {
        let linked = !from.is_symlink() && std::fs::hard_link(from, to).is_ok();
        return if linked { Ok(()) } else { copy_new(from, to) };
    }
    std::fs::create_dir_all(to).map_err(|error| files::cannot("make", to, error))?;
    let children = files::children(from);
    children
        .iter()
        .try_for_each(|child| link_all(child, &to.join(child.file_name().unwrap_or_default())))
}

impl Repository {
    /// Returns the root of the checkout in which landings are checked. It may not exist yet.
    pub fn landing_checkout(&self) -> PathBuf {
        self.home.join(LANDING_CHECKOUT)
    }

    /// Deletes what an earlier landing has left in `root`, but for build output.
    pub(super) fn clean(&self, root: &Path) -> Result<()> {
        let kept = DIRECTORIES.iter().map(|name| format!("--exclude={name}/"));
        self.git.at(root, &["clean", "-q", "-ffdx"]).args(kept).done()?;
        // One of those names may be that of a directory of sources.
        self.git.at(root, &["clean", "-q", "-ffd"]).done()
    }

    /// Gives the landing checkout the files of `contents`, in its index too, and moves its head to
    /// `head`.
    pub(super) fn reset_landing_checkout(&self, head: &str, contents: &str) -> Result<()> {
        let root = self.landing_checkout();
        self.git.at(&root, &["update-ref", "--no-deref", "HEAD", head]).done()?;
        self.git
            .at(&root, &["read-tree", "-u", "--reset", "--no-recurse-submodules", contents])
            .done()
    }

    /// Checks out the merge, with the ignored files that `copy` names. Returns the project's root
    /// there.
    pub fn check_out_merge(
        &self,
        tree: &WorktreeRecord,
        merge: &PendingMerge,
        copy: &[String],
    ) -> Result<PathBuf> {
        let root = self.landing_checkout();
        let reset = || {
            self.reset_landing_checkout(&merge.base, &merge.contents)
                .and_then(|()| self.clean(&root))
        };
        // It may be new, or a check may have broken it.
        if self.checkout_at(&root).is_none() || reset().is_err() {
            self.delete_landing_checkout(&root)?;
            let add = self.git(&["worktree", "add", "-q", "--no-checkout", "--detach"]);
            add.args([&root]).args([&merge.base]).done()?;
            reset()?;
        }
        self.reset_submodules(&root, &[self.root().to_owned(), tree.path.clone()])?;
        for path in self.files_to_copy(copy)? {
            copy_new(&self.root().join(&path), &root.join(&path))?;
        }
        Ok(self.project.within(&root))
    }

    /// Gives the landing checkout the worktree's packages, for a project that has no setup to
    /// install them.
    pub fn share_packages(&self, tree: &WorktreeRecord) -> Result<()> {
        let is_packages = |path: &&PathBuf| PACKAGES.iter().any(|name| path.ends_with(name));
        let ignored = self.status(&tree.path, &[], &["--ignored=matching"])?.ignored;
        ignored.iter().filter(is_packages).try_for_each(|path| {
            let own = self.landing_checkout().join(path);
            delete(&own).and_then(|()| link_all(&tree.path.join(path), &own))
        })
    }

    fn delete_landing_checkout(&self, root: &Path) -> Result<()> {
        delete(root).and_then(|()| self.forget(root))
    }

    /// Deletes the landing checkout along with the project's last worktree, unless a landing is
    /// using it.
    pub(super) fn drop_landing_checkout(&self, last: &WorktreeRecord) -> Result<()> {
        let Ok(_held) = files::lock_within(&self.queue(), std::time::Duration::ZERO) else {
            return Ok(());
        };
        // A project that has moved has left one beside its older worktrees.
        let older = last.path.with_file_name(LANDING_CHECKOUT);
        self.rejoin(&older)?;
        if self.checkout_at(&older).is_some() {
            self.delete_landing_checkout(&older)?;
        }
        self.delete_landing_checkout(&self.landing_checkout())
    }
}
