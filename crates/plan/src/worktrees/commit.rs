//! Making a commit as `git commit` or `git merge` would, with the user's hooks, identity and
//! signing, but on no branch: it may yet fail its checks.

use std::path::{Path, PathBuf};

use ttypool_protocol::{Code, Error, Result};

use super::Repository;
use crate::files;
use crate::git::GitCommand;
use crate::private_index::scratch_directory;

/// What the user's git config asks of a commit.
#[derive(Clone)]
pub(super) struct CommitSettings {
    /// These are the hooks of the user's checkout. `core.hooksPath` may name an ignored folder,
    /// which no other checkout has.
    hooks: PathBuf,
    signs: bool,
    pub allows_fast_forward: bool,
}

#[derive(Clone)]
pub(super) struct NewCommit {
    pub contents: String,
    pub parents: Vec<String>,
    pub message: String,
    /// Git runs other hooks for a merge that it makes by itself.
    pub is_clean_merge: bool,
}

impl NewCommit {
    fn hooks(&self) -> [&'static str; 3] {
        let first = if self.is_clean_merge { "pre-merge-commit" } else { "pre-commit" };
        [first, "prepare-commit-msg", "commit-msg"]
    }
}

impl CommitSettings {
    fn has(&self, hook: &str) -> bool {
        ttypool_os::files::is_executable(&self.hooks.join(hook))
    }

    pub fn has_hooks_for(&self, new: &NewCommit) -> bool {
        new.hooks().iter().any(|hook| self.has(hook))
    }

    /// Runs one hook, if the user has it. `git` makes a command for the checkout and the index that
    /// the hook is to see.
    pub fn run_hook(
        &self,
        git: impl Fn(&[&str]) -> GitCommand,
        hook: &str,
        arguments: &[&str],
    ) -> Result<()> {
        if !self.has(hook) {
            return Ok(());
        }
        let hooks = format!("core.hooksPath={}", self.hooks.display());
        git(&["hook", "run", hook, "--"]).args(arguments).setting(hooks).done().map_err(|error| {
            let cause = error.message.trim_start_matches("cannot git hook: ");
            let hint = match hook {
                "commit-msg" => {
                    format!("{}; --message gives the commit another message", error.hint)
                }
                _ => error.hint,
            };
            Error::new(Code::Failed, format!("the {hook} hook has failed: {cause}")).hint(hint)
        })
    }

    /// Returns the commit as the hooks leave it. Its contents must be in the index that `git` uses.
    pub fn run_hooks(
        &self,
        git: impl Fn(&[&str]) -> GitCommand,
        new: NewCommit,
    ) -> Result<NewCommit> {
        let [first, prepare, last] = new.hooks();
        let scratch = scratch_directory()?;
        let file =
            scratch.path().join(if new.is_clean_merge { "MERGE_MSG" } else { "COMMIT_EDITMSG" });
        let name = files::text_of(&file);
        std::fs::write(&file, &new.message)
            .map_err(|error| files::cannot("write", &file, error))?;
        self.run_hook(&git, first, &[])?;
        self.run_hook(
            &git,
            prepare,
            &[&name, if new.is_clean_merge { "merge" } else { "message" }],
        )?;
        self.run_hook(&git, last, &[&name])?;
        let message =
            git(&["stripspace"]).input(files::read(&file, 16)?.unwrap_or_default()).text()?;
        Ok(NewCommit { contents: git(&["write-tree"]).text()?, message: message + "\n", ..new })
    }
}

impl Repository {
    /// Reads the settings that hold in the checkout `root`.
    pub(super) fn commit_settings(&self, root: &Path) -> Result<CommitSettings> {
        let keys = r"^(commit\.gpgsign|merge\.ff|core\.hookspath)$";
        let (_, said) =
            self.git.at(root, &["config", "--type=bool-or-str", "--get-regexp", keys]).answer()?;
        let value = |key: &str| said.lines().rev().find_map(|line| line.strip_prefix(key));
        let hooks = match value("core.hookspath ") {
            Some(_) => root.join(self.git.at(root, &["rev-parse", "--git-path", "hooks"]).text()?),
            None => self.checkout.common.join("hooks"),
        };
        Ok(CommitSettings {
            hooks,
            signs: value("commit.gpgsign ") == Some("true"),
            allows_fast_forward: value("merge.ff ") != Some("false"),
        })
    }

    fn commit_tree(&self, new: &NewCommit) -> GitCommand {
        let parents = new.parents.iter().flat_map(|parent| ["-p", parent]);
        self.git(&["commit-tree", &new.contents]).args(parents).input(new.message.as_str())
    }

    /// Makes a commit with the user's identity and signature. Its hooks must have been run.
    pub(super) fn commit(&self, new: &NewCommit, settings: &CommitSettings) -> Result<String> {
        self.commit_tree(new).args(settings.signs.then_some("-S")).text()
    }

    /// A commit that no branch will have needs no identity or signature of the user's.
    fn commit_tree_as_ttypool(&self, new: &NewCommit) -> GitCommand {
        let names =
            ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        names.into_iter().fold(self.commit_tree(new), |git, name| git.variable(name, "ttypool"))
    }

    pub(super) fn private_commit(&self, new: &NewCommit) -> Result<String> {
        self.commit_tree_as_ttypool(new).synced().text()
    }

    /// Makes a commit that no ref keeps. With the same `time` it is the same commit, so repeated
    /// calls add no objects.
    pub(super) fn temporary_commit(&self, new: &NewCommit, time: u64) -> Result<String> {
        let git = self.commit_tree_as_ttypool(new);
        let date = format!("@{time} +0000");
        git.variable("GIT_AUTHOR_DATE", &date).variable("GIT_COMMITTER_DATE", &date).text()
    }
}
