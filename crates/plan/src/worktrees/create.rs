//! Making a worktree. A failure leaves nothing.

use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

use super::links::delete;
use super::{Repository, WorktreeRecord, conflict};
use crate::git::reference;

const MAX_NAME_BYTES: usize = 100;
const RENAME: &str = "choose another name";

fn prefix(engine: &str) -> &'static str {
    match engine {
        "claude-code" => "cc",
        "codex" => "cx",
        _ => "tp",
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let is_refused_by_git = name.contains("..") || name.ends_with('.') || name.ends_with(".lock");
    if name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_plain)
        && name.len() <= MAX_NAME_BYTES
        && !is_refused_by_git
    {
        return Ok(());
    }
    Err(Error::usage(format!("{:?} cannot be a worktree's name", brief(name, 40)))
        .hint("use up to 100 letters, digits and dashes, as in fix-login"))
}

impl Repository {
    /// Returns the branch that new worktrees start from and land on, and its last commit.
    pub fn base(&self) -> Result<(String, String)> {
        let root = self.root().display();
        let head = self.git.commit_of(self.root(), "HEAD")?;
        self.checkout.branch().zip(head).ok_or_else(|| match self.checkout.unfinished() {
            Some((what, _)) => {
                conflict(format!("{root} is in the middle of a {what}"), "finish that first")
            }
            None => Error::usage(format!("{root} is not on a branch that has a commit"))
                .hint("check out a branch there, and commit something"),
        })
    }

    /// Returns a branch that the user has named as a base, and its last commit.
    fn named_base(&self, branch: &str) -> Result<(String, String)> {
        // This also refuses a name such as `main~1`, on which nothing can land.
        let is_branch = self.git(&["show-ref", "--verify", "-q", &reference(branch)]).answer()?.0;
        self.tip(branch)?.filter(|_| is_branch).map(|tip| (branch.to_owned(), tip)).ok_or_else(
            || {
                Error::new(
                    Code::NotFound,
                    format!("there is no local branch {:?}", brief(branch, 100)),
                )
                .hint("`git branch` lists them, and makes one")
            },
        )
    }

    /// Makes a worktree from `base`, or else from the main checkout's branch. Its own branch has a
    /// prefix that follows from `engine`. With `may_exist`, an existing worktree of that name is returned.
    pub fn create(
        &self,
        name: &str,
        engine: &str,
        base: Option<&str>,
        may_exist: bool,
    ) -> Result<WorktreeRecord> {
        check_name(name)?;
        let locked = self.locked()?;
        locked.drop_expired()?;
        let earlier = locked.trees().into_iter().find(|tree| tree.name == name);
        if let Some(tree) = earlier {
            let is_there = locked.checkout_at(&tree.path).is_some();
            if is_there && !may_exist && !tree.has_failed_setup {
                return Err(conflict(format!("there is a worktree {name:?} already"), RENAME));
            }
            if is_there {
                if !tree.is_set_up {
                    locked.add_submodules(&tree.path, locked.root())?;
                }
                return Ok(tree);
            }
            if tree.kept_as.is_some() {
                locked.finish_removal(&tree)?;
            } else if locked.tip(&tree.branch)?.is_some()
                && locked.checkout_of(&tree.branch).is_none()
            {
                return locked.check_out_again(&tree);
            }
        }
        let branch = format!("{}/{name}", prefix(engine));
        let (base, start) = base.map_or_else(|| locked.base(), |base| locked.named_base(base))?;
        let home = Some(locked.home.clone());
        let tree = locked.placed(WorktreeRecord {
            name: name.into(),
            home,
            branch,
            base,
            start,
            ..<_>::default()
        });
        locked.require_free(&tree, RENAME)?;
        locked
            .add(&tree, &tree.start, || locked.add_submodules(&tree.path, locked.root()))
            .map(|()| tree)
    }

    /// Checks out a worktree whose directory was deleted or never made, but whose commits are in
    /// its branch.
    fn check_out_again(&self, old: &WorktreeRecord) -> Result<WorktreeRecord> {
        let tree =
            WorktreeRecord { home: Some(self.home.clone()), is_set_up: false, ..old.clone() };
        let tree = self.placed(tree);
        self.require_free_path(&tree, RENAME)?;
        self.keep_history(old)?;
        self.forget(&old.path)?;
        self.save(&tree)?;
        self.check_out(&tree, &[], &tree.branch, || self.add_submodules(&tree.path, self.root()))?;
        Ok(tree)
    }

    fn require_free_path(&self, tree: &WorktreeRecord, hint: &str) -> Result<()> {
        let link = Some(self.links().join(&tree.name)).filter(|link| !link.is_symlink());
        match link.iter().chain([&tree.path]).find(|path| path.symlink_metadata().is_ok()) {
            Some(path) => Err(conflict(
                format!("{} exists", path.display()),
                &format!("{hint}, or move that away"),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn require_free(&self, tree: &WorktreeRecord, hint: &str) -> Result<()> {
        let branch = &tree.branch;
        if self.tip(branch)?.is_some() {
            let user =
                self.checkout_of(branch).map(|root| format!(", and {} is on it", root.display()));
            return Err(conflict(
                format!("the branch {branch} exists{}", user.unwrap_or_default()),
                hint,
            ));
        }
        self.require_free_path(tree, hint)
    }

    /// Makes its record, its branch at `commit`, and its checkout, which `fill` may then change.
    pub(super) fn add(
        &self,
        tree: &WorktreeRecord,
        commit: &str,
        fill: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        // The record comes first, so that a crash leaves no worktree without one.
        self.save(tree)?;
        self.check_out(tree, &["--no-track", "-b", &tree.branch], commit, fill).inspect_err(|_| {
            // Git deletes the branch only if it is still where it began.
            let _ = self.git(&["update-ref", "-d", &reference(&tree.branch), commit]).done();
            let _ = delete(&self.record(&tree.name));
        })
    }

    fn check_out(
        &self,
        tree: &WorktreeRecord,
        flags: &[&str],
        commit: &str,
        fill: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.forget(&tree.path)?;
        let add =
            self.git(&["worktree", "add", "-q"]).args(flags).args([&tree.path]).args([commit]);
        let made = add.done().and_then(|()| fill()).and_then(|()| self.repair_links(tree));
        // Nobody has been given its path yet, so there is no work in it.
        made.inspect_err(|_| drop(delete(&tree.path).and_then(|()| self.forget(&tree.path))))
    }
}
