//! Giving a checkout the ignored files that `[worktree] copy` names, so that git ignores them there too.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use ttypool_protocol::Result;

use super::{Repository, WorktreeRecord, listed};
use crate::files;
use crate::git::path_list;

/// This file is written into a worktree's git directory after its setup. An ignored file that is
/// older came from the setup.
pub(super) const SET_UP: &str = "ttypool-set-up";
/// The clock with which the kernel stamps files moves on at least this often.
const FILE_CLOCK_TICK: std::time::Duration = std::time::Duration::from_millis(11);

/// Returns the rule that ignores exactly that path. A path with a line break has none.
fn rule(path: &Path) -> Option<String> {
    let escaped = |c: char| if "\\*?[ ".contains(c) { format!("\\{c}") } else { c.to_string() };
    let path = path.to_str().filter(|path| !path.contains(['\n', '\r']))?;
    Some(format!("/{}\n", path.chars().map(escaped).collect::<String>()))
}

/// Copies a file or a link, unless something is in its place.
pub(super) fn copy_new(from: &Path, to: &Path) -> Result<()> {
    if to.symlink_metadata().is_ok() || !(from.is_symlink() || from.is_file()) {
        return Ok(());
    }
    let copied =
        to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| match from.read_link() {
            Ok(target) => std::os::unix::fs::symlink(target, to),
            Err(_) => fs::copy(from, to).map(drop),
        });
    copied.map_err(|error| files::cannot("copy", from, error))
}

impl Repository {
    /// Lists the files of the project's own checkout that git ignores and that match a pattern.
    /// Their paths start at the repository's root.
    pub(super) fn files_to_copy(&self, patterns: &[String]) -> Result<Vec<PathBuf>> {
        if patterns.is_empty() || !self.checkout.has_files() {
            return Ok(Vec::new());
        }
        let ignored =
            ["ls-files", "-z", "--full-name", "--others", "--ignored", "--exclude-standard"];
        (self.git.at(&self.project.root, &ignored).args(["--", ":(exclude).ttypool"]))
            .args(patterns.iter().map(|one| format!(":(glob){}", one.trim_start_matches('/'))))
            .paths()
    }

    /// Returns those of `paths` that `git add --all` would take in `root`.
    fn not_ignored(&self, root: &Path, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let ask = self.git.at(root, &["check-ignore", "--no-index", "-z", "--stdin"]);
        let (_, ignored) = ask.input(path_list(paths)).answer()?;
        let ignored: std::collections::HashSet<_> = ignored.split('\0').map(Path::new).collect();
        Ok(paths.iter().filter(|path| !ignored.contains(path.as_path())).cloned().collect())
    }

    /// A rule that is not committed holds only in its own checkout. `info/exclude` holds in all.
    fn exclude(&self, paths: &[PathBuf]) -> Result<()> {
        let file = self.checkout.common.join("info/exclude");
        let old =
            String::from_utf8_lossy(&files::read(&file, 16)?.unwrap_or_default()).into_owned();
        let rules = paths.iter().filter_map(|path| rule(path));
        let new: String = rules.filter(|rule| !old.contains(&format!("\n{rule}"))).collect();
        if new.is_empty() {
            return Ok(());
        }
        let added = fs::create_dir_all(self.checkout.common.join("info")).and_then(|()| {
            let mut file = fs::File::options().append(true).create(true).open(&file)?;
            write!(
                file,
                "\n# ttypool copies these into worktrees, where they must not be committed.\n{new}"
            )?;
            file.sync_all()
        });
        added.map_err(|error| files::cannot("add to", &file, error))
    }

    /// Copies the ignored files that match `patterns` into a worktree. Returns a warning if some
    /// were left out.
    pub fn copy_ignored(
        &self,
        tree: &WorktreeRecord,
        patterns: &[String],
    ) -> Result<Option<String>> {
        let mut paths = self.files_to_copy(patterns)?;
        paths.retain(|path| {
            path.to_str().is_some() && tree.path.join(path).symlink_metadata().is_err()
        });
        if paths.is_empty() {
            return Ok(None);
        }
        self.exclude(&self.not_ignored(&tree.path, &paths)?)?;
        let exposed = self.not_ignored(&tree.path, &paths)?;
        paths.retain(|path| !exposed.contains(path));
        self.change(tree, |tree| tree.copied.extend(paths.iter().cloned()))?;
        for path in &paths {
            copy_new(&self.root().join(path), &tree.path.join(path))?;
        }
        Ok((!exposed.is_empty()).then(|| {
            format!(
                "{} was not copied, since a committed rule says not to ignore it",
                listed(&exposed)
            )
        }))
    }

    /// Records that the worktree's setup has succeeded, and returns its new record.
    pub fn mark_set_up(&self, tree: &WorktreeRecord, has_run: bool) -> Result<WorktreeRecord> {
        if let Some(own) = self.checkout_at(&tree.path) {
            // This file must be newer than all that the setup has written.
            std::thread::sleep(FILE_CLOCK_TICK * has_run.into());
            files::write(&own.git.join(SET_UP), b"", 0o666)?;
        }
        self.change(tree, |tree| {
            tree.is_set_up = true;
            tree.has_failed_setup = false;
        })
    }
}
