//! Carrying a checkout's branch and uncommitted work to another machine, in a git bundle.

use std::path::Path;

use serde::{Deserialize, Serialize};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

use super::{Place, Snapshots};
use crate::checkout::Checkout;
use crate::files;
use crate::git::{Git, reference};
use crate::private_index::PrivateIndex;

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

fn is_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The latest commits of the repository at `root`, which need not be sent to it.
pub fn recent_commits(git: &Git, root: &Path) -> Result<Vec<String>> {
    let list = git.at(root, &["rev-list", MAX_RECENT_COMMITS, "--branches", "--remotes"]).text()?;
    Ok(list.lines().map(str::to_owned).collect())
}

impl Snapshots {
    fn commit(&self, tree: &str, parent: &str) -> Result<String> {
        // It is on no branch, so it needs neither the user's name nor their signature.
        let command = self.git(&["commit-tree", "--no-gpg-sign", "-m", "Work", "-p", parent, tree]);
        command.setting("user.name=ttypool").setting("user.email=ttypool@localhost").text()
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
        let head = self.git.commit_of(&checkout.root, "HEAD")?;
        let head = head.ok_or_else(|| refuse("has no commit".to_owned(), "commit something"))?;
        let snapshot = self.take()?;
        if !snapshot.left_out.is_empty() {
            let names = Vec::from_iter(snapshot.left_out.into_keys()).join(", ");
            let cause = format!("has uncommitted files of over 16 MiB: {}", brief(&names, 300));
            return Err(refuse(cause, "commit them, or add them to .gitignore"));
        }
        let staged = PrivateIndex::copy_of(&self.git, &checkout)?.write_tree()?;
        let staged = self.commit(&staged, &head)?;
        let files = self.commit(&snapshot.tree, &staged)?;
        let known =
            String::from_iter(known.iter().filter(|id| is_id(id)).map(|id| format!("{id}\n")));
        let found = self.git(&["cat-file", "--batch-check=^%(objectname)"]).input(known).text()?;
        let left_out = found.lines().filter(|line| line.starts_with('^'));
        let name = ref_of(conversation);
        self.git(&["update-ref", &name, &files]).done()?;
        self.git(&["bundle", "create", "-q"]).args([bundle]).args([&name]).args(left_out).done()?;
        let conversation = conversation.to_owned();
        Ok(CarriedWork { branch: checkout.branch(), head, staged, files, conversation })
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

    /// Returns the commit that has the files of the checkout at `root`, if that is as this work has
    /// left it: on an earlier way out, or in a try that got half way.
    fn left_in(&self, git: &Git, root: &Path) -> Result<Option<String>> {
        let (Some(place), Some(head)) = (Place::around(root), git.commit_of(root, "HEAD")?) else {
            return Ok(None);
        };
        let snapshots = Snapshots::new(git.clone(), place);
        let now = snapshots.take()?;
        for files in [self.files.clone()]
            .into_iter()
            .chain(git.commit_of(root, &ref_of(&self.conversation))?)
        {
            let id = |suffix| snapshots.git(&["rev-parse", &format!("{files}{suffix}")]).text();
            if now.left_out.is_empty()
                && id("^{tree}")? == now.tree
                && [id("~2")?, id("")?].contains(&head)
            {
                return Ok(Some(files));
            }
        }
        Ok(None)
    }

    /// Whether the checkout at `root` can be put on the branch, with no commit or change lost.
    pub fn fits(&self, git: &Git, root: &Path) -> Result<bool> {
        let Some(checkout) = Checkout::at(root) else { return Ok(false) };
        let status =
            git.at(root, &["status", "--porcelain", "--untracked-files=normal"]).bytes()?;
        // A commit that is on no branch would be left behind.
        let is_free = status.is_empty() && checkout.branch().is_some();
        if checkout.unfinished().is_some() || !(is_free || self.left_in(git, root)?.is_some()) {
            return Ok(false);
        }
        let Some(branch) = &self.branch else { return Ok(true) };
        let others = checkout.worktrees().into_iter().chain([checkout.main.clone()]);
        let mut others =
            others.filter(|own| *own != checkout.root).filter_map(|own| Checkout::at(&own));
        if others.any(|own| own.branch().as_ref() == Some(branch)) {
            return Ok(false);
        }
        match git.commit_of(root, &reference(branch))? {
            Some(tip) => git.is_ancestor(root, &tip, &self.head),
            None => Ok(true),
        }
    }

    /// Gives the checkout at `root` the files, and puts it on `branch`, which is moved to their commit.
    pub fn check_out(&self, git: &Git, root: &Path, branch: Option<&str>) -> Result<()> {
        let git = git.clone().without_hooks();
        let run = |arguments: &[&str]| git.at(root, arguments).synced().done();
        if let Some(files) = self.left_in(&git, root)? {
            // Git then takes the files for committed ones, and replaces them.
            run(&["update-ref", "--no-deref", "HEAD", &files])?;
            run(&["reset", "-q"])?;
        }
        run(&["checkout", "-q", "--no-overwrite-ignore", "--detach", &self.files])?;
        match branch.map(reference) {
            Some(branch) => {
                run(&["update-ref", "-m", "ttypool session move", &branch, &self.head])?;
                run(&["symbolic-ref", "HEAD", &branch])?;
            }
            None => run(&["update-ref", "--no-deref", "HEAD", &self.head])?,
        }
        run(&["read-tree", "--reset", &self.staged])
    }
}
