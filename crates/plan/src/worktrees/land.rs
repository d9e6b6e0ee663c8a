//! Comparing a worktree with its base, and merging it. The merge is worked out among git's objects,
//! so no checkout is touched unless it is clean.

use ttypool_protocol::{Code, Error, Result};

use super::{Repository, Tree, conflict, is_dirty};
use crate::checkout::Checkout;
use crate::files;
use crate::git::{git, is_ancestor, reference};

pub enum Merge {
    /// With the id of the result.
    Clean(String),
    /// With the files.
    Conflict(Vec<String>),
}

#[derive(Clone)]
pub struct Landing {
    pub squash: bool,
    /// What is uncommitted goes too.
    pub commit: bool,
    pub subject: String,
}

impl Repository {
    pub(super) fn merge(&self, base: &str, tip: &str) -> Result<Merge> {
        let arguments = [
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "--allow-unrelated-histories",
            base,
            tip,
        ];
        let (is_clean, said) = git(self.root(), &arguments).answer()?;
        Ok(match is_clean {
            true => Merge::Clean(said),
            false => Merge::Conflict(said.lines().skip(1).map(str::to_owned).collect()),
        })
    }

    /// The last commits of its base and of its own branch.
    fn ends(&self, tree: &Tree) -> Result<(String, String)> {
        let Tree { name, base, branch, .. } = tree;
        if !tree.is_there() {
            return Err(Error::new(Code::NotFound, format!("the directory of {name} is gone"))
                .hint("`ttypool worktree create` with that name brings it back"));
        }
        let is_on_branch =
            Checkout::around(&tree.path).is_some_and(|own| own.branch() == Some(branch));
        let tip = self.tip(branch)?.filter(|_| is_on_branch);
        let tip = tip.ok_or_else(|| {
            conflict(
                format!("{name} has left its branch, {branch}"),
                "finish any rebase there, or switch back",
            )
        })?;
        let gone = || {
            conflict(
                format!("{base}, the base of {name}, is gone"),
                "make that branch again, or merge with git itself",
            )
        };
        Ok((self.tip(base)?.ok_or_else(gone)?, tip))
    }

    /// The id of all that is in its directory and not ignored. Its own index stays as it is.
    fn contents(&self, tree: &Tree) -> Result<String> {
        let scratch = tempfile::tempdir()
            .map_err(|error| Error::failed("make a scratch directory", error))?;
        let (index, own) = (
            scratch.path().join("index"),
            git(&tree.path, &["rev-parse", "--git-path", "index"]).text()?,
        );
        let own = tree.path.join(own);
        // Git rereads a file that is no older than the index, so the copy must keep its time.
        let copied = std::fs::copy(&own, &index)
            .and_then(|_| std::fs::File::open(&index)?.set_modified(own.metadata()?.modified()?));
        copied.map_err(|error| files::cannot("copy", &own, error))?;
        git(&tree.path, &["add", "--all"]).with_index(&index).bytes()?;
        git(&tree.path, &["write-tree"]).with_index(&index).text()
    }

    fn commit(&self, contents: &str, parents: &[&str], message: &str) -> Result<String> {
        let mut arguments = vec!["commit-tree", contents, "-m", message];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        git(self.root(), &arguments).text()
    }

    pub fn diff(&self, tree: &Tree, is_brief: bool) -> Result<String> {
        let (base, tip) = self.ends(tree)?;
        let fork = git(self.root(), &["merge-base", &base, &tip]).text()?;
        let form = if is_brief { "--stat" } else { "--patch" };
        let arguments = ["diff-tree", "-r", "-M", form, &fork, &self.contents(tree)?];
        Ok(String::from_utf8_lossy(&git(self.root(), &arguments).bytes()?).into_owned())
    }

    /// The files that would be in conflict if it landed now.
    pub fn conflicts(&self, tree: &Tree, how: &Landing) -> Result<Vec<String>> {
        let (base, mut tip) = self.ends(tree)?;
        if is_dirty(&tree.path)? {
            if !how.commit {
                return Err(conflict(
                    format!("{} has uncommitted work", tree.name),
                    "commit it, or land with --commit",
                ));
            }
            let unresolved = git(&tree.path, &["diff", "--name-only", "--diff-filter=U"]).text()?;
            if !unresolved.is_empty() {
                return Ok(unresolved.lines().map(str::to_owned).collect());
            }
            let merging = crate::git::commit_of(&tree.path, "MERGE_HEAD")?;
            let parents: Vec<_> = [&tip].into_iter().chain(&merging).map(String::as_str).collect();
            tip = self.commit(&self.contents(tree)?, &parents, &how.subject)?;
        }
        Ok(match self.merge(&base, &tip)? {
            Merge::Clean(_) => Vec::new(),
            Merge::Conflict(files) => files,
        })
    }

    /// When it is clean, it gives the base's new last commit.
    pub fn land(&self, tree: &Tree, how: &Landing) -> Result<Merge> {
        let _held = files::lock(&self.records())?;
        if let files @ [_, ..] = &self.conflicts(tree, how)?[..] {
            return Ok(Merge::Conflict(files.to_vec()));
        }
        if is_dirty(&tree.path)? {
            git(&tree.path, &["add", "--all"]).bytes()?;
            git(&tree.path, &["commit", "-q", "--cleanup=whitespace", "-m", &how.subject])
                .bytes()?;
        }
        let (base, tip) = self.ends(tree)?;
        let new = match self.merge(&base, &tip)? {
            Merge::Clean(_) if self.has_work(&base, &tip)? => base.clone(),
            Merge::Clean(merged) if how.squash => {
                let log = git(
                    self.root(),
                    &[
                        "log",
                        "-50",
                        "--reverse",
                        "--no-show-signature",
                        "--format=* %s",
                        &format!("{base}..{tip}"),
                    ],
                );
                self.commit(&merged, &[&base], &format!("{}\n\n{}", how.subject, log.text()?))?
            }
            Merge::Clean(_) if is_ancestor(self.root(), &base, &tip)? => tip.clone(),
            Merge::Clean(merged) => self.commit(
                &merged,
                &[&base, &tip],
                &format!("Merge {}: {}", tree.branch, how.subject),
            )?,
            conflict => return Ok(conflict),
        };
        let moved = match self.checkout_of(&tree.base) {
            Some(root) => git(
                &root,
                &["merge", "-q", "--ff-only", "--no-autostash", "--no-overwrite-ignore", &new],
            ),
            None => git(self.root(), &["update-ref", &reference(&tree.base), &new, &base]),
        };
        moved.bytes().map_err(|error| {
            conflict(error.message, "nothing has landed; commit or stash what is in the way")
        })?;
        self.save(&Tree { landed: Some(tip), ..tree.clone() })?;
        Ok(Merge::Clean(new))
    }
}
