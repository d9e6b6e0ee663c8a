//! What to do when git has refused to move the base.

use std::path::{Path, PathBuf};

use ttypool_protocol::Result;

use super::{PendingMerge, Repository, WorktreeRecord, listed};
use crate::git::reference;

impl Repository {
    /// Says what the user can do about it. Git's own words depend on the user's language, so the
    /// cause is looked for in the files.
    pub(super) fn hint_for_failed_move(
        &self,
        tree: &WorktreeRecord,
        merge: &PendingMerge,
    ) -> String {
        let checkout = self.checkout_of(&tree.base).and_then(|root| self.checkout_at(&root));
        let of_base = self.checkout.common.join(reference(&tree.base) + ".lock");
        let own =
            checkout.iter().flat_map(|it| ["index.lock", "HEAD.lock"].map(|n| it.git.join(n)));
        if let Some(lock) = own.chain([of_base]).find(|lock| lock.exists()) {
            return format!("if no git is running there, delete {}", lock.display());
        }
        match checkout.and_then(|own| self.ignored_in_the_way(&own.root, merge).ok()) {
            Some(paths) if !paths.is_empty() => {
                format!("move away {}, which git ignores and would overwrite", listed(&paths))
            }
            _ => "commit or stash what is in the way".to_owned(),
        }
    }

    fn ignored_in_the_way(&self, root: &Path, merge: &PendingMerge) -> Result<Vec<PathBuf>> {
        let ignored = self.status(root, &[], &["--ignored=matching"])?.ignored;
        let diff = self.git(&["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A"]);
        let mut paths = Vec::new();
        for added in diff.args([&merge.base, &merge.commit]).paths()? {
            // A file may also stand where a folder is to go, or the other way round.
            let is_taken = |path: &&Path| {
                let found = root.join(path).symlink_metadata();
                found.is_ok_and(|found| *path == added || !found.is_dir())
            };
            let is_ignored = |path: &&Path| {
                ignored.iter().any(|other| path.starts_with(other) || other.starts_with(path))
            };
            paths.extend(added.ancestors().find(is_taken).filter(is_ignored).map(Path::to_owned));
        }
        paths.dedup();
        Ok(paths)
    }
}
