//! The steps of a landing. The merge is worked out among git's objects, and the user's checkout is
//! touched only by the last step, a fast-forward to the commit that was checked.

use std::path::PathBuf;

use ttypool_protocol::Result;

use super::check_files::{Change, changed_check_files};
use super::commit::NewCommit;
use super::links::delete;
use super::work::{Work, half_done};
use super::{Repository, Tree, conflict, listed};
use crate::files;
use crate::git::{GitCommand, reference};

#[derive(Clone)]
pub struct Landing {
    pub squash: bool,
    /// What is uncommitted goes too.
    pub commit: bool,
    pub subject: String,
    /// The epics that are marked as completed in the same commit.
    pub completes: Vec<String>,
}

pub enum Merge {
    Clean(Box<Candidate>),
    Conflict(Vec<PathBuf>),
    /// With the base's last commit, and whether the worktree has had any work.
    NothingToLand {
        base: String,
        has_work: bool,
    },
}

/// A merge that has not landed yet.
#[derive(Clone)]
pub struct Candidate {
    /// The base's last commit, which the merge was built on.
    pub(super) base: String,
    work: Work,
    /// The merged files.
    pub(super) contents: String,
    /// `None` for a fast-forward, and once the commit has been made.
    new: Option<NewCommit>,
    /// What the base is to become, once [`Repository::commit_merge`] has run.
    pub commit: String,
    /// It marks its epics as completed.
    pub has_plan: bool,
}

impl Candidate {
    pub fn has_hooks(&self) -> bool {
        self.new.as_ref().is_some_and(|new| self.work.settings.has_hooks_for(new))
    }
}

impl Repository {
    pub(super) fn queue(&self) -> PathBuf {
        self.checkout.common.join("ttypool/landing")
    }

    /// Waits for the landings ahead of this one, in any pool. The turn lasts as long as the result.
    pub fn wait_for_turn(&self) -> Result<Self> {
        let lock = files::wait_for_lock(&self.queue())?;
        Ok(Self { git: self.git.holding(lock), ..self.clone() })
    }

    /// A rebase would lose the landing, or fail on it. In a merge or a bisect, the files are not ours to change.
    pub fn require_nothing_unfinished(&self, tree: &Tree) -> Result<()> {
        // Reading every checkout takes far longer than this.
        if !self.checkout.is_any_unfinished() {
            return Ok(());
        }
        for checkout in self.checkouts() {
            let Some((what, began_on)) = checkout.unfinished() else { continue };
            if checkout.root == self.root()
                || began_on.or_else(|| checkout.branch()).as_ref() == Some(&tree.base)
            {
                return Err(half_done(&checkout, what));
            }
        }
        Ok(())
    }

    /// The user's checkout of the base, or else the project's own.
    pub(super) fn base_checkout(&self, tree: &Tree) -> PathBuf {
        self.checkout_of(&tree.base).unwrap_or_else(|| self.root().to_owned())
    }

    /// Merges `work` with the base as that is now. The base and its checkout are not changed.
    pub fn merge(&self, tree: &Tree, work: &Work, how: &Landing) -> Result<Merge> {
        let (tip, of_base) = (&work.commit, reference(&tree.base));
        // For a range, git also prints where its two sides fork, after a `^`.
        let range = format!("{of_base}...{tip}");
        let names = [format!("{of_base}^{{tree}}"), format!("{tip}^{{tree}}"), of_base, range];
        let ids = self.git(&["rev-parse"]).args(names).args(["--"]).text();
        let ids = ids.map_err(|error| self.base_tip(tree).err().unwrap_or(error))?;
        let mut ids = ids.lines().map(str::to_owned);
        let [unchanged, own_files, base] = [(); 3].map(|()| ids.next().unwrap_or_default());
        let is_ahead = ids.any(|id| id.strip_prefix('^') == Some(&base));
        if *tip == tree.start {
            return Ok(Merge::NothingToLand { base, has_work: false });
        }
        let merged = match self.merged(&base, tip)? {
            Ok(merged) if merged != unchanged => merged,
            Err(files) if !self.was_squashed(&base, tip)? => return Ok(Merge::Conflict(files)),
            _ => {
                self.move_branch(tree, work)?;
                return Ok(Merge::NothingToLand { base, has_work: true });
            }
        };
        let log = || self.git(&["log", "--no-show-signature", &format!("{base}..{tip}")]);
        let gained = match how.squash {
            true => self.git(&["diff-tree", "-r", &base, &merged]),
            false => log().args(["--format="]),
        };
        self.refuse_copied_files(tree, gained)?;
        let with_plan = self.complete_epics(tree, &merged, &how.completes)?;
        let (has_plan, contents) = (with_plan.is_some(), with_plan.unwrap_or(merged));
        let new = |parents, message| NewCommit {
            contents: contents.clone(),
            parents,
            message,
            is_clean_merge: !how.squash,
        };
        let may_fast_forward = work.settings.allows_fast_forward && contents == own_files;
        let new = if how.squash {
            let subjects = log().args(["-50", "--reverse", "--format=* %s"]).text()?;
            Some(new(vec![base.clone()], format!("{}\n\n{subjects}\n", how.subject)))
        } else if may_fast_forward && is_ahead {
            None
        } else {
            Some(new(
                vec![base.clone(), tip.clone()],
                format!("Merge {}: {}\n", tree.branch, how.subject),
            ))
        };
        let (work, commit) = (work.clone(), tip.clone());
        Ok(Merge::Clean(Box::new(Candidate { base, work, contents, new, commit, has_plan })))
    }

    /// `changes` lists what the base would gain.
    fn refuse_copied_files(&self, tree: &Tree, changes: GitCommand) -> Result<()> {
        if tree.copied.is_empty() {
            return Ok(());
        }
        let mut added =
            changes.args(["-z", "--name-only", "--no-renames", "--diff-filter=A"]).paths()?;
        let copied: std::collections::HashSet<_> = tree.copied.iter().collect();
        added.retain(|path| copied.contains(path));
        if added.is_empty() {
            return Ok(());
        }
        Err(conflict(
            format!(
                "{} has committed {}, which was copied into it and may hold keys",
                tree.name,
                listed(&added)
            ),
            "take it out there with `git rm --cached`, commit that, and land with --squash",
        ))
    }

    /// Makes the commit that is to land. If the merge `is_checked_out`, the hooks run there, and
    /// that checkout is then at the commit.
    pub fn commit_merge(&self, mut merge: Candidate, is_checked_out: bool) -> Result<Candidate> {
        if let Some(mut new) = merge.new.take() {
            if merge.work.settings.has_hooks_for(&new) {
                new = self.run_merge_hooks(&merge, new)?;
            }
            merge.commit = self.commit(&new, &merge.work.settings)?;
        }
        if is_checked_out {
            self.reset_landing_checkout(&merge.commit, &merge.commit)?;
        }
        Ok(merge)
    }

    fn run_merge_hooks(&self, merge: &Candidate, new: NewCommit) -> Result<NewCommit> {
        let root = self.landing_checkout();
        // The setup may have changed files.
        self.reset_landing_checkout(&merge.base, &merge.contents)?;
        // Hooks tell a merge by this file.
        let sign = self.git_directory(&root).unwrap_or_else(|| root.clone()).join("MERGE_HEAD");
        delete(&sign)?;
        if new.is_clean_merge {
            files::write(&sign, format!("{}\n", merge.work.commit).as_bytes(), 0o666)?;
        }
        let new = merge.work.settings.run_hooks(|arguments| self.git.at(&root, arguments), new);
        delete(&sign).and(new)
    }

    /// The files that the work changes and that `checks` run. The merge must be checked out.
    pub fn changed_check_files(&self, merge: &Candidate, checks: &[String]) -> Result<Vec<String>> {
        let root = self.project.within(&self.landing_checkout());
        let fork = format!("{}...{}", merge.base, merge.work.commit);
        let flags = ["--raw", "-z", "--no-renames", "--relative", &fork];
        let changes = self.git.at(&self.project.root, &["diff"]).args(flags).text()?;
        let read = |path: &str| String::from_utf8(files::read(&root.join(path), 1).ok()??).ok();
        Ok(changed_check_files(checks, &Change::parse_all(&changes), read))
    }

    /// Moves the base to the merge. `None` if the base has moved since the merge was built.
    pub fn land(
        &self,
        tree: &Tree,
        merge: &Candidate,
        changed_check_files: Vec<String>,
    ) -> Result<Option<Tree>> {
        self.require_nothing_unfinished(tree)?;
        if self.base_tip(tree)? != merge.base {
            return Ok(None);
        }
        self.checkout_on_branch(tree)?;
        self.share_submodule_commits(&tree.path, &merge.work.commit, &self.base_checkout(tree))?;
        self.move_branch(tree, &merge.work)?;
        let action = format!("land {}", tree.branch);
        let moved = match self.checkout_of(&tree.base) {
            Some(root) => {
                let flags = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
                let merge = self.git.at(&root, &["merge", "-q"]).args(flags).args([&merge.commit]);
                merge.setting("maintenance.auto=false").variable("GIT_REFLOG_ACTION", action)
            }
            None => self.git(&[
                "update-ref",
                "-m",
                &action,
                &reference(&tree.base),
                &merge.commit,
                &merge.base,
            ]),
        };
        // Git may fail after it has moved the base, as when a post-merge hook runs out of time.
        if let Err(error) = moved.done() {
            match self.base_tip(tree)? {
                now if now == merge.commit => {}
                now if now != merge.base => return Ok(None),
                _ => {
                    return Err(conflict(
                        error.message,
                        "nothing has landed; commit or stash what is in the way",
                    ));
                }
            }
        }
        let note = |tree: &mut Tree| {
            (tree.landed, tree.changed_check_files) =
                (Some(merge.work.commit.clone()), changed_check_files);
        };
        self.change(tree, note).map(Some)
    }
}
