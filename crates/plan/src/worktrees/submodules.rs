//! Submodules in a worktree. Each is cloned from the user's own, so it needs no network and has
//! the commits that they have not pushed. One that the user has left empty stays empty.

use std::path::{Path, PathBuf};

use ttypool_protocol::Result;

use super::Repository;
use super::links::{delete, move_to};
use crate::git::GitCommand;

/// The user's own repositories are the source, which git's default for submodules does not allow.
const FROM_FILES: &str = "protocol.file.allow=always";

fn is_cloned(directory: &Path) -> bool {
    directory.join(".git").exists()
}

/// `listing` is `ls-files` or `ls-tree`.
fn submodules_in(listing: GitCommand) -> Result<Vec<(PathBuf, String)>> {
    let submodule = |entry: PathBuf| {
        let (commit, path) = entry.to_str()?.strip_prefix("160000 ")?.split_once(' ')?;
        Some((path.into(), commit.to_owned()))
    };
    let entries = listing.args(["-z", "--format=%(objectmode) %(objectname) %(path)"]).paths()?;
    Ok(entries.into_iter().filter_map(submodule).collect())
}

impl Repository {
    /// Returns each submodule's path, and the commit that the index of `root` wants there.
    pub(super) fn submodules(&self, root: &Path) -> Result<Vec<(PathBuf, String)>> {
        submodules_in(self.git.at(root, &["ls-files"]))
    }

    /// Works like [`Self::submodules`], but runs no git in the many repositories that have none.
    fn declared_submodules(&self, root: &Path) -> Result<Vec<(PathBuf, String)>> {
        if root.join(".gitmodules").exists() { self.submodules(root) } else { Ok(Vec::new()) }
    }

    /// Clones the submodules that `root` lacks and the checkout `source` has.
    pub(super) fn add_submodules(&self, root: &Path, source: &Path) -> Result<()> {
        for (path, commit) in self.declared_submodules(root)? {
            let own = root.join(&path);
            let source = source.join(&path);
            if !is_cloned(&own) && is_cloned(&source) {
                self.clone_submodule(&own, &source)?;
                self.reset_submodule(&own, &commit, &[])?;
            }
            if is_cloned(&own) {
                self.add_submodules(&own, &source)?;
            }
        }
        Ok(())
    }

    /// Makes the landing checkout's submodules exactly what its index says, from any of `sources`.
    pub(super) fn reset_submodules(&self, root: &Path, sources: &[PathBuf]) -> Result<()> {
        for (path, commit) in self.declared_submodules(root)? {
            let own = root.join(&path);
            let sources: Vec<_> = sources
                .iter()
                .map(|source| source.join(&path))
                .filter(|it| is_cloned(it))
                .collect();
            let Some(first) = sources.first() else { continue };
            if !is_cloned(&own) {
                self.clone_submodule(&own, first)?;
            }
            self.reset_submodule(&own, &commit, &sources)?;
            self.clean(&own)?;
            self.reset_submodules(&own, &sources)?;
        }
        Ok(())
    }

    fn clone_submodule(&self, own: &Path, source: &Path) -> Result<()> {
        // It is made aside, so that a crash leaves no half of one.
        let aside = own.join(".ttypool-clone");
        delete(&aside)?;
        let clone = self.git(&["clone", "-q", "--no-checkout", "--origin=origin", "--"]);
        clone.setting(FROM_FILES).args([source, &aside]).done()?;
        let (has_url, url) = self.git.at(source, &["config", "remote.origin.url"]).answer()?;
        if has_url {
            self.git.at(&aside, &["config", "remote.origin.url", &url]).done()?;
        }
        move_to(&aside.join(".git"), &own.join(".git"))?;
        delete(&aside)
    }

    fn reset_submodule(&self, own: &Path, commit: &str, sources: &[PathBuf]) -> Result<()> {
        if self.git.commit_of(own, commit)?.is_none()
            && !sources.iter().any(|source| self.fetch(own, source, commit).is_ok())
        {
            self.git
                .at(own, &["fetch", "-q", "--no-recurse-submodules", "origin", commit])
                .done()?;
        }
        let flags = ["-q", "--force", "--detach", "--no-recurse-submodules", commit];
        self.git.at(own, &["checkout"]).args(flags).done()
    }

    fn fetch(&self, to: &Path, from: &Path, what: &str) -> Result<()> {
        let fetch =
            ["fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
        self.git.at(to, &fetch).setting(FROM_FILES).args([from]).args([what]).done()
    }

    /// Whether a ref or the head of the repository in `directory` has `commit`.
    fn holds(&self, directory: &Path, commit: &str) -> bool {
        let others = self.git.at(directory, &["rev-list", "-1", commit, "--not", "--all"]);
        is_cloned(directory) && others.bytes().is_ok_and(|lacking| lacking.is_empty())
    }

    /// Gives the submodules of the checkout `to` the commits that `work` names, so that none which
    /// has landed is only in the worktree `from`.
    pub(super) fn share_submodule_commits(&self, from: &Path, work: &str, to: &Path) -> Result<()> {
        if !from.join(".gitmodules").exists() {
            return Ok(());
        }
        for (path, commit) in submodules_in(self.git.at(from, &["ls-tree", "-r", work]))? {
            let from = from.join(&path);
            let to = to.join(&path);
            if is_cloned(&from) && is_cloned(&to) && self.git.commit_of(&from, &commit)?.is_some() {
                if !self.holds(&to, &commit) {
                    self.fetch(&to, &from, &format!("{commit}:refs/ttypool/landed/{commit}"))?;
                }
                self.share_submodule_commits(&from, &commit, &to)?;
            }
        }
        Ok(())
    }

    /// Returns the submodules of `root` that have commits which were not pushed, and which `source`
    /// lacks.
    pub(super) fn submodules_with_own_commits(
        &self,
        root: &Path,
        source: &Path,
    ) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for (path, _) in self.submodules(root)? {
            let own = root.join(&path);
            let source = source.join(&path);
            if !is_cloned(&own) {
                continue;
            }
            let unpushed =
                ["rev-list", "HEAD", "--branches", "--glob=refs/stas[h]", "--not", "--remotes"];
            let unpushed = self.git.at(&own, &unpushed).text()?;
            if unpushed.lines().any(|commit| !self.holds(&source, commit))
                || !self.submodules_with_own_commits(&own, &source)?.is_empty()
            {
                found.push(path);
            }
        }
        Ok(found)
    }
}
