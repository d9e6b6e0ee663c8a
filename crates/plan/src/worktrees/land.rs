//! The steps of a landing. The merge is worked out among git's objects, and the user's checkout is
//! touched only by the last step, a fast-forward to the commit that was checked.

use std::path::PathBuf;

use ttypool_protocol::Result;
use ttypool_protocol::plan::Conflict;

use super::check_files::{Change, changed_check_files};
use super::commit::NewCommit;
use super::links::delete;
use super::squash::{BranchMerge, Squash};
use super::work::{LandingOptions, Work, conflict_with_base, half_done};
use super::{Repository, WorktreeRecord, conflict, listed};
use crate::epics::LandedEdit;
use crate::files;
use crate::git::{GitCommand, reference};

/// The result of merging a worktree's work with its base.
pub enum Merge {
    /// The merge can be checked and landed.
    Clean(Box<PendingMerge>),
    /// The work and the base have changed the same lines.
    Conflict(Conflict),
    /// The base has all of the work already, or there is none.
    NothingToLand {
        /// This is the base's last commit.
        base: String,
        /// This is false if the worktree is still at the commit at which it began.
        has_work: bool,
    },
}

/// A merge that has not landed yet.
#[derive(Clone)]
pub struct PendingMerge {
    /// The base's last commit, which the merge was built on.
    pub(super) base: String,
    /// This is the same commit, or its stand-in after a squash. The work that lands is what this
    /// lacks.
    since: String,
    work: Work,
    /// The merged files.
    pub(super) contents: String,
    /// This is `None` for a fast-forward, and once the commit has been made.
    new: Option<NewCommit>,
    is_squash: bool,
    /// What the base is to become, once [`Repository::commit_merge`] has run.
    pub commit: String,
    /// The merge marks its epics as completed in the plan.
    pub has_plan: bool,
    /// What the work does to the terms of epics.
    pub landed_edits: Vec<LandedEdit>,
}

impl PendingMerge {
    /// Whether the user has git hooks for the merge's commit. They need the merge to be checked
    /// out.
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

    /// Fails if a git command is half done on the base or in the project's own checkout. A rebase
    /// would lose the landing, and in a merge or a bisect the files are not ours to change.
    pub fn require_nothing_unfinished(&self, tree: &WorktreeRecord) -> Result<()> {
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

    /// Returns the user's checkout of the base, or else the project's own.
    pub(super) fn base_checkout(&self, tree: &WorktreeRecord) -> PathBuf {
        self.checkout_of(&tree.base).unwrap_or_else(|| self.root().to_owned())
    }

    /// Merges `work` with the base as that is now. The base and its checkout are not changed.
    pub fn merge(&self, tree: &WorktreeRecord, work: &Work, how: &LandingOptions) -> Result<Merge> {
        let tip = &work.commit;
        if *tip == tree.start {
            return Ok(Merge::NothingToLand { base: self.base_tip(tree)?, has_work: false });
        }
        let sides = self.divergence_from_base(tree, tip)?;
        let (base, unchanged) = match sides.of_base.first() {
            Some(last) => (last.id.clone(), last.contents.clone()),
            None => self.base_and_its_files(tree)?,
        };
        let nothing_to_land = |base| {
            self.move_branch(tree, work).map(|()| Merge::NothingToLand { base, has_work: true })
        };
        let Some(own_files) = sides.of_branch.first().map(|last| &last.contents) else {
            return nothing_to_land(base);
        };
        let is_ahead = sides.of_branch.iter().any(|own| own.parents.contains(&base));
        let BranchMerge { since, contents } = match is_ahead {
            true => BranchMerge { since: base.clone(), contents: Ok(own_files.clone()) },
            false => self.merge_since_squash(&base, tip, &sides, &tree.squashes)?,
        };
        let merged = match contents {
            Ok(merged) if merged == unchanged => return nothing_to_land(base),
            Ok(merged) => merged,
            Err(files) => return Ok(Merge::Conflict(conflict_with_base(&files))),
        };
        let gained = match how.squash {
            true => self.git(&["diff-tree", "-r", &base, &merged]),
            false => self.log(&base, tip).args(["--format="]),
        };
        let hint = "take it out there with `git rm --cached`, commit that, and land with --squash";
        self.refuse_copied_files(tree, gained, hint)?;
        let landed_edits = self.landed_edits(&sides, &base, &merged)?;
        let with_plan = self.complete_epics(tree, &merged, &how.completes)?;
        let has_plan = with_plan.is_some();
        let contents = with_plan.unwrap_or(merged);
        let new = |parents, message: String| NewCommit {
            contents: contents.clone(),
            parents,
            message: format!("{}\n", how.message.as_ref().unwrap_or(&message).trim_end()),
            is_clean_merge: !how.squash,
        };
        let may_fast_forward = work.settings.allows_fast_forward && contents == *own_files;
        let new = if how.squash {
            Some(new(vec![base.clone()], self.squash_message(&since, tip, &how.subject)?))
        } else if may_fast_forward && is_ahead {
            None
        } else {
            let message = format!("Merge {}: {}", tree.branch, how.subject);
            Some(new(vec![base.clone(), tip.clone()], message))
        };
        let merge = PendingMerge {
            base,
            since,
            work: work.clone(),
            contents,
            new,
            is_squash: how.squash,
            commit: tip.clone(),
            has_plan,
            landed_edits,
        };
        Ok(Merge::Clean(Box::new(merge)))
    }

    /// Returns the base's last commit, and the tree of that commit.
    fn base_and_its_files(&self, tree: &WorktreeRecord) -> Result<(String, String)> {
        let show = ["rev-list", "--no-commit-header", "-1", "--format=%H %T"];
        let ids = self.git(&show).args([&reference(&tree.base), "--"]).text()?;
        let (commit, contents) = ids.split_once(' ').unwrap_or_default();
        Ok((commit.to_owned(), contents.to_owned()))
    }

    pub(super) fn log(&self, since: &str, tip: &str) -> GitCommand {
        self.git(&["log", "--no-show-signature", &format!("{since}..{tip}")])
    }

    /// Lists the subjects of the squashed commits. A single commit keeps its own message.
    pub(super) fn squash_message(&self, since: &str, tip: &str, subject: &str) -> Result<String> {
        let form = ["--no-merges", "-50", "--reverse", "-z", "--format=%s%n%B"];
        let log = self.log(since, tip).args(form).text()?;
        let commits: Vec<_> = log.split('\0').filter_map(|it| it.split_once('\n')).collect();
        Ok(match commits[..] {
            [(_, message)] => message.to_owned(),
            _ => commits.iter().fold(format!("{subject}\n"), |text, (own, _)| text + "\n* " + own),
        })
    }

    /// Fails if the base would gain a file that was copied into the worktree. `changes` lists what
    /// it would gain.
    pub(super) fn refuse_copied_files(
        &self,
        tree: &WorktreeRecord,
        changes: GitCommand,
        hint: &str,
    ) -> Result<()> {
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
            hint,
        ))
    }

    /// Makes the commit that is to land. If the merge `is_checked_out`, the hooks run there, and
    /// that checkout is then at the commit.
    pub fn commit_merge(
        &self,
        mut merge: PendingMerge,
        is_checked_out: bool,
    ) -> Result<PendingMerge> {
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

    fn run_merge_hooks(&self, merge: &PendingMerge, new: NewCommit) -> Result<NewCommit> {
        let root = self.landing_checkout();
        // The setup may have changed files.
        self.reset_landing_checkout(&merge.base, &merge.contents)?;
        // Hooks tell a merge by this file.
        let merge_head =
            self.git_directory(&root).unwrap_or_else(|| root.clone()).join("MERGE_HEAD");
        delete(&merge_head)?;
        if new.is_clean_merge {
            files::write(&merge_head, format!("{}\n", merge.work.commit).as_bytes(), 0o666)?;
        }
        let new = merge.work.settings.run_hooks(|arguments| self.git.at(&root, arguments), new);
        delete(&merge_head).and(new)
    }

    /// Returns the files that the work changes and that `checks` run. The merge must be checked
    /// out.
    pub fn changed_check_files(
        &self,
        merge: &PendingMerge,
        checks: &[String],
    ) -> Result<Vec<String>> {
        let root = self.project.within(&self.landing_checkout());
        let fork = format!("{}...{}", merge.since, merge.work.commit);
        let flags = ["--raw", "-z", "--no-renames", "--relative", &fork];
        let changes = self.git.at(&self.project.root, &["diff"]).args(flags).text()?;
        let read = |path: &str| String::from_utf8(files::read(&root.join(path), 1).ok()??).ok();
        Ok(changed_check_files(checks, &Change::parse_all(&changes), read))
    }

    /// Moves the base to the merge, and returns the worktree's new record. Returns `None` if the
    /// base has moved since the merge was built.
    pub fn land(
        &self,
        tree: &WorktreeRecord,
        merge: &PendingMerge,
        changed_check_files: Vec<String>,
    ) -> Result<Option<WorktreeRecord>> {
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
                    let next = self.hint_for_failed_move(tree, merge);
                    return Err(conflict(error.message, &format!("nothing has landed; {next}")));
                }
            }
        }
        let note = |tree: &mut WorktreeRecord| {
            tree.landed = Some(merge.work.commit.clone());
            tree.changed_check_files = changed_check_files;
            if merge.is_squash {
                tree.squashes
                    .push(Squash { of: merge.work.commit.clone(), commit: merge.commit.clone() });
            }
        };
        self.change(tree, note).map(Some)
    }
}
