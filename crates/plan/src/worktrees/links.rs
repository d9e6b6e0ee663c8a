//! What ties a worktree to its project: git's two files that name each other, and our link in
//! `.ttypool/worktrees`.

use std::fs;
use std::path::{Path, PathBuf};

use ttypool_protocol::Result;

use super::{Repository, WorktreeRecord};
use crate::checkout::{Checkout, MADE_FROM, line_in};
use crate::files;

fn write_path(file: &Path, label: &str, path: &Path) -> Result<()> {
    files::write(
        file,
        &[label.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat(),
        0o666,
    )
}

impl Repository {
    pub(super) fn links(&self) -> PathBuf {
        self.project.folder().join("worktrees")
    }

    /// Finds a worktree's own git directory, even if its files are gone.
    pub(super) fn git_directory(&self, root: &Path) -> Option<PathBuf> {
        self.checkout.registered().into_iter().find(|(_, own)| own == root).map(|(git, _)| git)
    }

    /// Does for one checkout what `git worktree repair` does for all, some of which are not ours.
    pub(super) fn rejoin(&self, root: &Path) -> Result<()> {
        let Some(lost) = Checkout::at(root).filter(|own| !own.git.exists()) else { return Ok(()) };
        let git = self.checkout.common.join("worktrees").join(files::name_of(&lost.git));
        let was_its = |was: String| {
            Path::new(&was).parent().map(files::name_of) == Some(files::name_of(root))
        };
        if line_in(&git.join("gitdir")).is_some_and(was_its) {
            write_path(&git.join("gitdir"), "", &root.join(".git"))?;
            write_path(&root.join(".git"), "gitdir: ", &git)?;
        }
        Ok(())
    }

    pub(super) fn repair_links(&self, tree: &WorktreeRecord) -> Result<()> {
        self.rejoin(&tree.path)?;
        let Some(own) = self.checkout_at(&tree.path) else { return Ok(()) };
        if own.main == own.common {
            write_path(&own.git.join(MADE_FROM), "", self.root())?;
        }
        let link = self.links().join(&tree.name);
        if link.symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
            return Ok(());
        }
        files::make_ignored(&self.links())?;
        ttypool_os::files::point_link(&link, &tree.path)
            .map_err(|error| files::cannot("make", &link, error))
    }

    /// Has git forget a checkout whose files are gone, and deletes our link to it.
    pub(super) fn forget(&self, root: &Path) -> Result<()> {
        let link = self.links().join(files::name_of(root));
        if link.read_link().is_ok_and(|target| target == root) {
            fs::remove_file(&link).map_err(|error| files::cannot("delete", &link, error))?;
        }
        self.git_directory(root).map_or(Ok(()), |git| delete(&git))
    }
}

/// Deletes a file, or a directory with all that is in it. It need not exist.
pub(super) fn delete(path: &Path) -> Result<()> {
    let deleted = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    deleted.map_err(|error| files::cannot("delete", path, error))
}

/// Renames `from`, and makes the directory of `to` first.
pub(super) fn move_to(from: &Path, to: &Path) -> Result<()> {
    let moved = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to));
    moved.map_err(|error| files::cannot("move", from, error))
}
