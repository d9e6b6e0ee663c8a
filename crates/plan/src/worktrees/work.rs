//! The work that a landing takes from a worktree. It is fixed at the start, so that nothing which
//! is written there later lands unchecked.

use std::path::PathBuf;

use ttypool_protocol::plan::Conflict;
use ttypool_protocol::{EpicId, Error, Result};

use super::commit::{CommitSettings, NewCommit};
use super::status::Status;
use super::{Repository, WorktreeRecord, conflict};
use crate::checkout::{Checkout, line_in};
use crate::files::text_of;
use crate::git::reference;
use crate::private_index::PrivateIndex;

/// What the caller asks of one landing.
#[derive(Clone)]
pub struct LandingOptions {
    /// The work lands as one commit, and not as a merge.
    pub squash: bool,
    /// Uncommitted work is committed and lands too. Without this, such work makes the landing fail.
    pub commit: bool,
    /// The messages that ttypool writes for its commits say this about the work.
    pub subject: String,
    /// This is the user's own message for each commit that the landing makes.
    pub message: Option<String>,
    /// The epics that are marked as completed in the same commit.
    pub completes: Vec<EpicId>,
}

/// A worktree's work as it was when its landing began.
#[derive(Clone)]
pub struct Work {
    /// The last commit of the worktree's branch.
    pub(super) tip: String,
    /// This is the same commit, or one after it with what was uncommitted.
    pub(super) commit: String,
    pub(super) settings: CommitSettings,
}

pub(super) fn conflict_with_base(files: &[PathBuf]) -> Conflict {
    Conflict { files: files.iter().map(|file| text_of(file)).collect(), is_in_worktree: false }
}

pub(super) fn half_done(checkout: &Checkout, what: &str) -> Error {
    let message = format!("{} is in the middle of a {what}", checkout.root.display());
    conflict(message, "nothing has landed; finish or abort that, and land again")
}

impl Repository {
    /// Takes a worktree's work as it is now, or else returns the files in which its uncommitted
    /// work is in conflict.
    pub fn work(
        &self,
        tree: &WorktreeRecord,
        how: &LandingOptions,
    ) -> Result<Result<Work, Conflict>> {
        self.require_nothing_unfinished(tree)?;
        let checkout = self.checkout_on_branch(tree)?;
        // `git status` reads every file's time, so the settings are read meanwhile.
        let (status, settings) = std::thread::scope(|scope| {
            let settings = scope.spawn(|| self.commit_settings(&self.base_checkout(tree)));
            let status = self.status(&tree.path, &tree.copied, &[]);
            (status, settings.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let status = status?;
        let settings = settings?;
        let tip = status.head.clone().unwrap_or_else(|| tree.start.clone());
        let commit = match status.is_dirty() || checkout.unfinished().is_some() {
            true => self.commit_uncommitted(tree, &checkout, &status, &settings, how)?,
            false => Ok(tip.clone()),
        };
        Ok(commit.map(|commit| Work { tip, commit, settings }))
    }

    /// Makes a commit on no branch with all that is in the worktree now, or else returns the files
    /// in conflict.
    fn commit_uncommitted(
        &self,
        tree: &WorktreeRecord,
        checkout: &Checkout,
        status: &Status,
        settings: &CommitSettings,
        how: &LandingOptions,
    ) -> Result<Result<String, Conflict>> {
        let name = &tree.name;
        if let Some((what, _)) = checkout.unfinished().filter(|(what, _)| *what != "merge") {
            return Err(half_done(checkout, what));
        }
        if !status.unresolved.is_empty() {
            let files = conflict_with_base(&status.unresolved).files;
            return Ok(Err(Conflict { files, is_in_worktree: true }));
        }
        if !how.commit {
            return Err(conflict(
                format!("{name} has uncommitted work"),
                "commit it, or give --commit",
            ));
        }
        if let [inner, ..] = &[&status.dirty_submodules[..], &status.repositories].concat()[..] {
            let message = format!(
                "{name} has uncommitted work in {}, a repository of its own",
                inner.display()
            );
            return Err(conflict(
                message,
                "commit it there and add it as a submodule, or move it away",
            ));
        }
        let index = PrivateIndex::copy_of(&self.git, checkout)?;
        index.add_all(&tree.copied)?;
        let merging = line_in(&checkout.git.join("MERGE_HEAD")).unwrap_or_default();
        let mut new = NewCommit {
            contents: index.write_tree()?,
            parents: status
                .head
                .iter()
                .cloned()
                .chain(merging.lines().map(str::to_owned))
                .collect(),
            message: format!("{}\n", how.message.as_ref().unwrap_or(&how.subject)),
            is_clean_merge: false,
        };
        // A hook may rewrite files, and a conflict is to change nothing.
        let trial = self.private_commit(&new)?;
        if let Err(files) = self.merged(&self.base_for(tree, &trial)?, &trial)? {
            return Ok(Err(conflict_with_base(&files)));
        }
        if settings.has_hooks_for(&new) {
            new = settings.run_hooks(|arguments| index.git(arguments), new)?;
        }
        self.commit(&new, settings).map(Ok)
    }

    /// Puts the commit of what was uncommitted on its branch. Its files stay as they are.
    pub(super) fn move_branch(&self, tree: &WorktreeRecord, work: &Work) -> Result<()> {
        let Work { tip, commit, settings } = work;
        if tip == commit || self.tip(&tree.branch)?.as_ref() == Some(commit) {
            return Ok(());
        }
        self.checkout_on_branch(tree)?;
        let git = |arguments: &[&str]| self.git.at(&tree.path, arguments);
        let update =
            git(&["update-ref", "-m", "commit: to land", &reference(&tree.branch), commit, tip]);
        update.done().map_err(|_| {
            let message = format!("{} has had a commit since its landing began", tree.name);
            conflict(message, "nothing has landed; land it again")
        })?;
        git(&["reset", "-q", "--no-recurse-submodules"]).done()?;
        // As in git, this hook cannot undo anything.
        let _ = settings.run_hook(git, "post-commit", &[]);
        Ok(())
    }
}
