//! Pushing a worktree's work for a pull request, and noting that the forge has merged it.

use serde::{Deserialize, Serialize};
use ttypool_protocol::plan::{Conflict, TreeState};
use ttypool_protocol::{Error, Result};

use super::work::LandingOptions;
use super::{Repository, WorktreeRecord, conflict};
use crate::forge::{Forge, Look};
use crate::git::reference;

/// The part of a worktree's work that a forge has merged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct MergedOnForge {
    /// The worktree's last commit that the pull request had.
    tip: String,
    /// The commit that the forge has made of it.
    pub commit: String,
}

/// A branch that has been pushed.
pub struct Pushed {
    /// The repository has no other remote, so the pull request is not from a fork.
    pub is_to_only_remote: bool,
    /// What a squash of its commits would say.
    pub message: String,
    /// The person should know this of what was pushed.
    pub warning: Option<String>,
}

impl Repository {
    /// Returns the forge as `gh` finds it in a worktree, or else in the project's own checkout.
    pub fn forge(&self, tree: Option<&WorktreeRecord>) -> Result<Forge> {
        let checkout = tree.map(|tree| self.checkout_on_branch(tree)).transpose()?;
        Ok(Forge::new(self.git.clone(), checkout.as_ref().map_or(self.root(), |own| &own.root)))
    }

    fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.git(&["remote"]).text()?.lines().map(str::to_owned).collect())
    }

    /// Returns the remote that the first of these settings names, or else the usual one.
    fn remote(&self, settings: &[String]) -> Result<String> {
        let remotes = self.remotes()?;
        let mut wanted = Vec::new();
        for setting in settings {
            wanted.push(self.git(&["config", "--get", setting]).answer()?.1);
        }
        wanted.push("origin".to_owned());
        wanted.extend(remotes.first().filter(|_| remotes.len() == 1).cloned());
        wanted.into_iter().find(|name| remotes.contains(name)).ok_or_else(|| {
            Error::usage(format!("{} has no remote to push to", self.root().display()))
                .hint("add one with `git remote add origin URL`, or set remote.pushDefault")
        })
    }

    /// Returns the remote to which a worktree's branch is pushed.
    pub fn push_remote(&self, tree: &WorktreeRecord) -> Result<String> {
        // The base's remote has no say: in a fork it is the project's, and not the user's own.
        let branch = &tree.branch;
        self.remote(&[
            format!("branch.{branch}.pushRemote"),
            "remote.pushDefault".to_owned(),
            format!("branch.{branch}.remote"),
        ])
    }

    fn base_remote(&self, tree: &WorktreeRecord) -> Result<String> {
        self.remote(&[format!("branch.{}.remote", tree.base)])
    }

    /// Pushes a worktree's branch, never by force. It returns the conflict that keeps its uncommitted
    /// work from being committed, if there is one.
    pub fn push(
        &self,
        tree: &WorktreeRecord,
        remote: &str,
        how: &LandingOptions,
    ) -> Result<Result<Pushed, Conflict>> {
        let WorktreeRecord { name, branch, base, .. } = tree;
        let work = match self.work(tree, how)? {
            Ok(work) => work,
            Err(conflict) => return Ok(Err(conflict)),
        };
        let tip = &work.commit;
        if *tip == tree.start || self.is_merged_on_forge(tree, tip) {
            let message = format!("{name} has no work that has not landed");
            return Err(conflict(message, "commit something there first"));
        }
        let since = self.base_for(tree, tip)?;
        let hint = "take it out of every commit there, as with `git rebase -i`";
        let gained = self.log(&since, tip).args(["--format="]);
        self.refuse_copied_files(tree, gained, hint)?;
        self.move_branch(tree, &work)?;
        let refspec = format!("{0}:{0}", reference(branch));
        let push = self.git.at(&tree.path, &["push", "--set-upstream", "--", remote, &refspec]);
        push.setting("advice.pushUpdateRejected=false").done().map_err(|error| match error.message.contains("[rejected]") {
            true => conflict(
                format!("{remote} has a branch {branch} with commits that {name} lacks"),
                &format!("if those are an earlier worktree's, `git push {remote} --delete {branch}` drops them; if not, `git pull {remote} {branch}` in {name} takes them in"),
            ),
            false => error,
        })?;
        let theirs = format!("{}/{base}", self.base_remote(tree)?);
        let unpushed =
            self.git(&["rev-list", "--count", &format!("refs/remotes/{theirs}..{}", tree.start)]);
        let warning = unpushed.text().ok().filter(|count| count != "0").map(|count| {
            format!("it also has {count} of the commits of {base}, which {theirs} lacks")
        });
        Ok(Ok(Pushed {
            is_to_only_remote: self.remotes()?.len() == 1,
            message: self.squash_message(&since, tip, &how.subject)?,
            warning,
        }))
    }

    /// Notes that the forge has merged a worktree's pull request. It fetches the base, and moves
    /// none of the user's branches. It returns whether all of the worktree's work has landed with that.
    pub fn note_merged(&self, tree: &WorktreeRecord, look: &Look, commit: &str) -> Result<bool> {
        // Without these the work still counts as landed, as far as the commits here can show it.
        let fetch = |remote: Result<String>, what: &str| {
            self.git(&["fetch", "-q", "--no-write-fetch-head", "--", &remote?, what]).done()
        };
        let _ = fetch(self.base_remote(tree), &reference(&tree.base));
        if self.git.commit_of(self.root(), &look.head)?.is_none() {
            let _ = fetch(self.push_remote(tree), &look.head);
        }
        let shared = self.git(&["merge-base", &reference(&tree.branch), &look.head]).text();
        let Ok(tip) = shared else { return Ok(false) };
        let note = |tree: &mut WorktreeRecord| {
            tree.landed = Some(tip.clone());
            tree.merged_on_forge = Some(MergedOnForge { tip, commit: commit.to_owned() });
        };
        Ok(self.state(&self.change(tree, note)?)? == TreeState::Landed)
    }

    /// Whether a pull request that has been merged had all the work of `tip`.
    pub(super) fn is_merged_on_forge(&self, tree: &WorktreeRecord, tip: &str) -> bool {
        tree.merged_on_forge.as_ref().is_some_and(|merged| {
            self.git.is_ancestor(self.root(), tip, &merged.tip).unwrap_or(false)
        })
    }

    /// Returns the commit that a forge has made of all this work, if one has.
    pub fn forges_commit(&self, tree: &WorktreeRecord, work: &super::Work) -> Option<String> {
        self.forges_commit_of(tree, &work.commit)
    }

    pub(super) fn forges_commit_of(&self, tree: &WorktreeRecord, tip: &str) -> Option<String> {
        let merged = tree.merged_on_forge.as_ref()?;
        self.is_merged_on_forge(tree, tip).then(|| merged.commit.clone())
    }
}
