//! Making a worktree, and giving it the files that git does not.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use ttypool_protocol::{Error, Result};

use super::{FORMAT, Repository, Tree, conflict};
use crate::files;
use crate::git::{commit_of, git, reference};

const MAX_NAME_BYTES: usize = 100;

fn prefix(engine: &str) -> &'static str {
    match engine {
        "claude-code" => "cc",
        "codex" => "cx",
        _ => "tp",
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let is_refused_by_git = name.contains("..") || name.ends_with('.') || name.ends_with(".lock");
    if name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_plain)
        && name.len() <= MAX_NAME_BYTES
        && !is_refused_by_git
    {
        return Ok(());
    }
    Err(Error::usage(format!("{:?} cannot be a worktree's name", crate::brief(name, 40)))
        .hint("use up to 100 letters, digits and dashes, as in fix-login"))
}

impl Repository {
    /// The branch that new worktrees start from and land on, and its last commit.
    pub fn base(&self) -> Result<(String, String)> {
        let base = self.checkout.branch().map(str::to_owned);
        base.zip(commit_of(self.root(), "HEAD")?).ok_or_else(|| {
            Error::usage(format!("{} is not on a branch that has a commit", self.root().display()))
                .hint("check out a branch there, and commit something")
        })
    }

    /// With `may_exist`, one of ours that has that name will do.
    pub fn create(&self, name: &str, engine: &str, may_exist: bool) -> Result<Tree> {
        check_name(name)?;
        let _held = files::lock(&self.records())?;
        let earlier = self.trees().into_iter().find(|tree| tree.name == name);
        match &earlier {
            Some(tree) if tree.is_there() && may_exist => return Ok(tree.clone()),
            Some(tree) if tree.is_there() => {
                return Err(conflict(
                    format!("there is a worktree {name:?} already"),
                    "choose another name",
                ));
            }
            _ => files::make_ignored(&self.home())?,
        }
        let path = self.home().join(name);
        let place = files::text_of(&path);
        // Its directory was deleted, or never made, but its commits are in its branch.
        if let Some(tree) = earlier
            && self.tip(&tree.branch)?.is_some()
            && self.checkout_of(&tree.branch).is_none()
        {
            git(self.root(), &["worktree", "add", "-q", "--force", &place, &tree.branch])
                .bytes()?;
            let tree = Tree { is_set_up: false, ..tree };
            return self.save(&tree).map(|()| tree);
        }
        let (branch, (base, start)) = (format!("{}/{name}", prefix(engine)), self.base()?);
        if commit_of(self.root(), &reference(&branch))?.is_some() {
            let user =
                self.checkout_of(&branch).map(|root| format!(", and {} is on it", root.display()));
            return Err(conflict(
                format!("the branch {branch} exists{}", user.unwrap_or_default()),
                "choose another name",
            ));
        }
        if path.symlink_metadata().is_ok() {
            return Err(conflict(
                format!("{place} exists"),
                "choose another name, or move that away",
            ));
        }
        let tree = Tree {
            version: FORMAT,
            name: name.to_owned(),
            path,
            branch,
            base,
            start,
            landed: None,
            is_set_up: false,
        };
        // The record comes first, so that a crash leaves no tree that is nobody's.
        self.save(&tree)?;
        let added =
            git(self.root(), &["worktree", "add", "-q", "-b", &tree.branch, &place, &tree.start])
                .bytes();
        if added.is_err() && !tree.is_there() {
            let _ = fs::remove_file(self.record(name));
        }
        added.map(|_| tree)
    }

    /// Copies those files of the main checkout that git ignores and that match a pattern.
    pub fn copy_ignored(&self, tree: &Tree, patterns: &[String]) -> Result<()> {
        if patterns.is_empty() {
            return Ok(());
        }
        let patterns: Vec<_> =
            patterns.iter().map(|one| format!(":(glob){}", one.trim_start_matches('/'))).collect();
        let mut arguments =
            vec!["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
        arguments.extend(patterns.iter().map(String::as_str).chain([":(exclude).ttypool"]));
        let (listed, there) =
            (git(&self.project.root, &arguments).bytes()?, self.project.within(&tree.path));
        for name in listed.split(|byte| *byte == 0).map(OsStr::from_bytes) {
            let (from, to) = (self.project.root.join(name), there.join(name));
            if to.symlink_metadata().is_ok() || !(from.is_symlink() || from.is_file()) {
                continue;
            }
            let copied = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| {
                match from.read_link() {
                    Ok(target) => std::os::unix::fs::symlink(target, &to),
                    Err(_) => fs::copy(&from, &to).map(drop),
                }
            });
            copied.map_err(|error| files::cannot("copy", &from, error))?;
        }
        Ok(())
    }
}
