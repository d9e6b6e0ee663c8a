//! Carrying a checkout's branch and uncommitted work to another machine, in a git bundle.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

use super::{Place, Snapshots};
use crate::checkout::Checkout;
use crate::files;
use crate::git::{Git, path_list, reference};

const MAX_RECENT_COMMITS: &str = "--max-count=500";

/// The commits in a bundle, and the branch that they belong on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CarriedWork {
    /// The branch that was checked out, if any was.
    pub branch: Option<String>,
    /// The commit that was checked out.
    head: String,
    /// This commit follows `head`, and has what was staged.
    staged: String,
    /// This one follows `staged`, and has the files.
    files: String,
    /// The session's conversation, by which a checkout knows work that has left it and comes back.
    conversation: String,
}

/// This ref has the files with which a conversation last left the repository.
fn ref_of(conversation: &str) -> String {
    format!("refs/ttypool-moved-{}", crate::slug(conversation))
}

/// This setting of git's names the branch for which a worktree's own branch stands in.
fn key_of_real_branch(branch: &str) -> String {
    format!("branch.{branch}.ttypoolStandsFor")
}

fn is_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The latest and the first commits of the repository at `root`, which need not be sent to it.
pub fn recent_commits(git: &Git, root: &Path) -> Result<Vec<String>> {
    let list = git.at(root, &["rev-list", MAX_RECENT_COMMITS, "--branches", "--remotes"]).text()?;
    let first = git.at(root, &["rev-list", "--max-parents=0", "--branches"]).text()?;
    Ok(list.lines().chain(first.lines()).map(str::to_owned).collect())
}

impl Snapshots {
    fn has_conflicts(&self) -> Result<bool> {
        Ok(!self.git(&["ls-files", "--unmerged"]).bytes()?.is_empty())
    }

    fn staged_tree(&self) -> Result<String> {
        self.private_index(&self.checkout()?)?.write_tree()
    }

    /// Names the work that no bundle carries, though the person may expect it to.
    pub fn left_behind(&self) -> Result<Vec<String>> {
        let stash = self.git.commit_of(&self.checkout()?.root, "refs/stash")?;
        let stash = stash.map(|_| "git's stash".to_owned());
        // Git lists an inner repository as a link if it is tracked, and as a folder if it is not.
        let listed = ["ls-files", "-z", "--stage", "--others", "--exclude-standard"];
        let listed = self.git(&listed).text()?;
        let inner = listed.split('\0').filter_map(|entry| match entry.strip_prefix("160000 ") {
            Some(link) => link.split_once('\t').map(|(_, path)| path),
            None => entry.strip_suffix('/'),
        });
        let inner = inner.map(|path| format!("the repository in {path}"));
        Ok(stash.into_iter().chain(inner).map(|own| own + " has stayed behind").collect())
    }

    /// Writes a bundle with the checkout's history and work, less what the commits `known` have.
    pub fn pack(&self, bundle: &Path, known: &[String], conversation: &str) -> Result<CarriedWork> {
        let checkout = self.checkout()?;
        let refuse = |cause: String, hint: &str| {
            Error::new(Code::Conflict, format!("{} {cause}", checkout.root.display())).hint(hint)
        };
        if let Some((what, _)) = checkout.unfinished() {
            return Err(refuse(format!("is in the middle of a {what}"), "finish that first"));
        }
        if self.has_conflicts()? {
            return Err(refuse("has conflicts".to_owned(), "resolve them first"));
        }
        let head = self.git.commit_of(&checkout.root, "HEAD")?;
        let head = head.ok_or_else(|| refuse("has no commit".to_owned(), "commit something"))?;
        let snapshot = self.take()?;
        if !snapshot.left_out.is_empty() {
            let names = Vec::from_iter(snapshot.left_out.into_keys()).join(", ");
            let cause = format!("has uncommitted files of over 16 MiB: {}", brief(&names, 300));
            return Err(refuse(cause, "commit them, or add them to .gitignore"));
        }
        let staged = self.staged_tree()?;
        let staged = self.commit("Work", &staged, Some(&head))?;
        let files = self.commit("Work", &snapshot.tree, Some(&staged))?;
        let known =
            String::from_iter(known.iter().filter(|id| is_id(id)).map(|id| format!("{id}\n")));
        let found = self.git(&["cat-file", "--batch-check=^%(objectname)"]).input(known).text()?;
        let left_out = found.lines().filter(|line| line.starts_with('^'));
        if !found.is_empty() && left_out.clone().next().is_none() {
            let cause = "shares no commit with the repository on the other machine".to_owned();
            return Err(refuse(cause, "name another directory with --cwd"));
        }
        let name = ref_of(conversation);
        self.git(&["update-ref", &name, &files]).done()?;
        self.git(&["bundle", "create", "-q"]).args([bundle]).args([&name]).args(left_out).done()?;
        let mut branch = checkout.branch();
        if let Some(own) = &mut branch
            && let (true, real) = self.git(&["config", &key_of_real_branch(own)]).answer()?
        {
            *own = real;
        }
        let conversation = conversation.to_owned();
        Ok(CarriedWork { branch, head, staged, files, conversation })
    }
}

impl CarriedWork {
    /// Adds the bundle's commits to the repository at `root`, which is made if there is none.
    pub fn unpack(&self, git: &Git, bundle: &Path, root: &Path) -> Result<()> {
        let git = git.clone().without_hooks();
        if ![&self.head, &self.staged, &self.files].into_iter().all(|id| is_id(id)) {
            return Err(Error::failed("unpack the session's work", "it names no commit"));
        }
        if Checkout::at(root).is_none() {
            std::fs::create_dir_all(root).map_err(|error| files::cannot("make", root, error))?;
            let format = (self.head.len() == 64).then_some("--object-format=sha256");
            git.at(root, &["init", "-q"]).args(format).done()?;
        }
        git.at(root, &["bundle", "unbundle"]).args([bundle]).synced().done()?;
        // A bundle from a shallow clone lacks the parents of its first commits.
        git.at(root, &["rev-list", "--quiet", "--objects", &self.files, "--not", "--all"])
            .done()
            .map_err(|error| {
                error.hint("if it comes from a shallow clone, run `git fetch --unshallow` there")
            })
    }

    /// The checkout of the repository at `root` that is on the branch, or else `root`.
    pub fn checkout_for(&self, root: &Path) -> PathBuf {
        let all = Checkout::at(root).map(|own| [vec![own.main.clone()], own.worktrees()].concat());
        let is_on_it = |own: &PathBuf| {
            self.branch.is_some()
                && Checkout::at(own).is_some_and(|own| own.branch() == self.branch)
        };
        all.into_iter().flatten().find(is_on_it).unwrap_or(root.to_owned())
    }

    /// Puts a worktree that has just been made, and its branch, on the commit of this work.
    pub fn start_from(&self, git: &Git, root: &Path) -> Result<()> {
        git.clone().without_hooks().at(root, &["reset", "-q", "--keep", &self.head]).done()
    }

    /// Whether the checkout has nothing of its own: it is clean, as this conversation has left it,
    /// or as a try that got half way has. `files` and `staged` are its trees.
    fn may_replace(&self, snapshots: &Snapshots, files: &str, staged: &str) -> Result<bool> {
        let id = |name: String| {
            let (is_known, id) = snapshots.git(&["rev-parse", "-q", "--verify", &name]).answer()?;
            Ok::<_, Error>(is_known.then_some(id))
        };
        let has = |commit: &str, tree: &str| {
            Ok::<_, Error>(id(format!("{commit}^{{tree}}"))?.is_some_and(|own| own == tree))
        };
        let Some(head) = id("HEAD".to_owned())? else {
            return Ok(
                snapshots.git(&["ls-tree", files]).bytes()?.is_empty() || has(&self.files, files)?
            );
        };
        let left = ref_of(&self.conversation);
        let is_as_left = id(format!("{left}~2"))?.as_ref() == Some(&head)
            && has(&left, files)?
            && has(&format!("{left}~1"), staged)?;
        let is_unstaged = has(&head, staged)? || has(&self.staged, staged)?;
        Ok(is_as_left || (is_unstaged && (has(&head, files)? || has(&self.files, files)?)))
    }

    /// Gives the checkout at `root` the files, and moves its `branch` forward to their commit.
    /// Returns what the user should know of that or, with nothing changed, `None` if that would
    /// lose a file or a commit.
    pub fn check_out(
        &self,
        git: &Git,
        root: &Path,
        branch: Option<&str>,
    ) -> Result<Option<Vec<String>>> {
        let Some(place) = Place::around(root) else { return Ok(None) };
        let snapshots = Snapshots::new(git.clone(), place);
        let (git, checkout) = (&snapshots.git, snapshots.checkout()?);
        let tip = branch.map(|own| git.commit_of(root, &reference(own))).transpose()?.flatten();
        let was_on = checkout.branch();
        // A commit that is on no branch would be left behind too.
        let behind = tip.into_iter().chain(was_on.is_none().then(|| "HEAD".to_owned()));
        for commit in behind {
            if !git.is_ancestor(root, &commit, &self.head)? {
                return Ok(None);
            }
        }
        if checkout.unfinished().is_some() || snapshots.has_conflicts()? {
            return Ok(None);
        }
        let ((now, index), staged) = (snapshots.take_with_index()?, snapshots.staged_tree()?);
        if !now.left_out.is_empty() || !self.may_replace(&snapshots, &now.tree, &staged)? {
            return Ok(None);
        }
        let differing = |filter: &str, from: &str, to: &str| {
            snapshots
                .git(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", filter, from, to])
                .paths()
        };
        let mut gone = BTreeSet::from_iter(differing("--diff-filter=D", &now.tree, &self.files)?);
        // The other machine may only have ignored such a file, and git has no copy of it.
        let mut kept = differing("--diff-filter=A", &staged, &now.tree)?;
        kept.retain(|path| gone.remove(path));
        // Git would overwrite an ignored file.
        let is_in_the_way = |path: &PathBuf| {
            path.ancestors().any(|own| {
                let found = root.join(own).symlink_metadata();
                found.is_ok_and(|found| own == path || !found.is_dir()) && !gone.contains(own)
            })
        };
        if differing("--diff-filter=A", &now.tree, &self.files)?.iter().any(is_in_the_way) {
            return Ok(None);
        }
        index
            .git(&["update-index", "--force-remove", "-z", "--stdin"])
            .input(path_list(&kept))
            .done()?;
        index.git(&["update-index", "-q", "--refresh"]).answer()?;
        let trees = [index.write_tree()?, self.files.clone()];
        if index.git(&["read-tree", "-n", "-m", "-u"]).args(&trees).done().is_err() {
            return Ok(None);
        }
        index.git(&["read-tree", "-m", "-u"]).args(&trees).done()?;
        let run = |arguments: &[&str]| snapshots.git(arguments).synced().done();
        run(&["read-tree", "--reset", &self.staged])?;
        match branch.map(reference) {
            Some(branch) => {
                run(&["update-ref", "-m", "ttypool session move", &branch, &self.head])?;
                run(&["symbolic-ref", "HEAD", &branch])?;
            }
            None => run(&["update-ref", "--no-deref", "HEAD", &self.head])?,
        }
        if let Some((own, real)) =
            branch.zip(self.branch.as_ref()).filter(|(own, real)| own != real)
        {
            run(&["config", &key_of_real_branch(own), real])?;
        }
        let old = was_on.filter(|own| Some(own.as_str()) != branch);
        let old =
            old.filter(|own| git.commit_of(root, &reference(own)).is_ok_and(|own| own.is_some()));
        let kept = Vec::from_iter(kept.iter().map(|path| files::text_of(path))).join(", ");
        let notes = [
            old.map(|old| format!("{} was on the branch {old}", root.display())),
            (!kept.is_empty()).then(|| {
                format!("these did not come back, and are kept as they were: {}", brief(&kept, 300))
            }),
        ];
        Ok(Some(notes.into_iter().flatten().collect()))
    }
}
