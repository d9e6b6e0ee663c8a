//! Finding the last commit of a branch that its base has as a squash. Git does not know of it, and
//! would merge later work from the old fork point, which undoes deletions and invents conflicts.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ttypool_protocol::Result;

use super::Repository;
use super::commit::NewCommit;
use super::divergence::{Commit, Divergence};
use super::fingerprint::Fingerprint;
use crate::git::literal;

/// If a branch changes more files than this, git compares all files and is not given their names.
const MAX_PATHS: usize = 200;
/// How many of the base's commits are tried as an edited squash. Each costs a merge.
const MAX_EDITED_TRIES: usize = 50;

/// A squash that a landing has made. Its hooks may have changed it past recognition, so it is
/// recorded.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Squash {
    /// This is the last commit of the branch that was squashed.
    pub of: String,
    /// This is the squash itself, on the base.
    pub commit: String,
}

/// Which commits of the base may be taken for a squash that no landing has recorded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Search {
    /// The commit adds and deletes the same lines as the branch did up to one of its commits.
    SameLines,
    /// The commit has all of the branch's work, whatever else it does to the same files.
    Edited,
}

/// The result of merging a branch into its base.
pub(super) struct BranchMerge {
    /// The base, or its stand-in if it has some of the branch as a squash.
    pub since: String,
    /// The merged tree, or else the files that are in conflict.
    pub contents: Result<String, Vec<PathBuf>>,
}

impl Repository {
    /// Merges `tip` into `base`, leaving out the work that `base` has as a squash.
    pub(super) fn merge_since_squash(
        &self,
        base: &str,
        tip: &str,
        sides: &Divergence,
        recorded: &[Squash],
    ) -> Result<BranchMerge> {
        if let Some(since) = self.base_after_squash(sides, recorded, Search::SameLines)? {
            return Ok(BranchMerge { contents: self.merged(&since, tip)?, since });
        }
        let contents = self.merged(base, tip)?;
        // The wider search is slow, and an edited squash does no harm while the merge is clean.
        if contents.is_err()
            && let Some(since) = self.base_after_squash(sides, recorded, Search::Edited)?
        {
            return Ok(BranchMerge { since, contents: Ok(sides.of_base[0].contents.clone()) });
        }
        Ok(BranchMerge { since: base.to_owned(), contents })
    }

    /// Returns the commit that stands for `base` in merges and diffs. If the base has `squashed`,
    /// that is a private commit with the base's files and both as parents, so that git takes
    /// `squashed` for the fork point.
    fn stand_in(&self, base: &Commit, squashed: Option<&Commit>) -> Result<String> {
        let Some(squashed) = squashed else { return Ok(base.id.clone()) };
        let new = NewCommit {
            contents: base.contents.clone(),
            parents: vec![base.id.clone(), squashed.id.clone()],
            message: "A base and the work that it has as a squash\n".to_owned(),
            is_clean_merge: false,
        };
        self.temporary_commit(&new, base.time.max(squashed.time))
    }

    /// Returns the stand-in for the base's last commit, if the base has some of the branch as a
    /// squash.
    pub(super) fn base_after_squash(
        &self,
        sides: &Divergence,
        recorded: &[Squash],
        search: Search,
    ) -> Result<Option<String>> {
        let squashed = self.last_squashed(sides, recorded, search)?;
        squashed.map(|own| self.stand_in(&sides.of_base[0], Some(own))).transpose()
    }

    /// Finds the last commit of the branch that the base has as a squash, and has not reverted.
    /// It runs git only if both sides have changed some file.
    fn last_squashed<'a>(
        &self,
        sides: &'a Divergence,
        recorded: &[Squash],
        search: Search,
    ) -> Result<Option<&'a Commit>> {
        let branch = &sides.of_branch;
        let paths = sides.paths_of_branch();
        let recorded_as = |commit: &Commit| {
            let squash = recorded.iter().find(|squash| squash.commit == commit.id)?;
            branch.iter().position(|own| own.id == squash.of)
        };
        let may_matter = |commit: &&Commit| {
            commit.paths.iter().any(|path| paths.contains(path)) || recorded_as(commit).is_some()
        };
        let mut candidates: Vec<_> = sides.of_base.iter().rev().filter(may_matter).collect();
        let mut max_tries = usize::MAX;
        if search == Search::Edited {
            candidates.retain(|commit| commit.time >= branch[0].author_time);
            max_tries = MAX_EDITED_TRIES;
        }
        if candidates.is_empty() {
            return Ok(None);
        }
        let fingerprints = self.fingerprints(sides, &candidates)?;
        let empty = Fingerprint::default();
        let fingerprint = |commit: &Commit| fingerprints.get(&commit.id).unwrap_or(&empty);
        // This indexes `branch`, so later commits have lower numbers.
        let mut last: Option<usize> = None;
        for (at, candidate) in candidates.iter().enumerate().take(max_tries) {
            let revert = fingerprint(candidate).reversed();
            if candidates[at + 1..].iter().any(|later| fingerprint(later).includes(&revert)) {
                continue;
            }
            if let Some(own) = recorded_as(candidate) {
                last = Some(last.map_or(own, |last| last.min(own)));
                continue;
            }
            let earlier = last.map_or(&empty, |last| fingerprint(&branch[last])).reversed();
            let fit = |own: usize| {
                let since = earlier.clone().plus(fingerprint(&branch[own]));
                let may_be_squashed = match search {
                    Search::SameLines => fingerprint(candidate).includes(&since),
                    Search::Edited => own == 0,
                };
                may_be_squashed.then_some((Reverse(since.file_count()), own))
            };
            // A commit that only takes a file out again fits too, but explains less of the squash.
            let mut fits: Vec<_> = (0..last.unwrap_or(branch.len())).filter_map(fit).collect();
            fits.sort();
            for (_, own) in fits {
                // A fingerprint does not tell where the lines are, and a merge does.
                let base = self.stand_in(candidate, last.map(|last| &branch[last]))?;
                if self.merged(&base, &branch[own].id)?.is_ok_and(|it| it == candidate.contents) {
                    last = Some(own);
                    break;
                }
            }
        }
        Ok(last.map(|last| &branch[last]))
    }

    /// Returns the fingerprints by commit id. That of a commit on the branch covers all that the
    /// branch has done up to it.
    fn fingerprints(
        &self,
        sides: &Divergence,
        of_base: &[&Commit],
    ) -> Result<HashMap<String, Fingerprint>> {
        // Where the branch has merged its base, all of its work shows against that parent.
        let parent_of = |commit: &Commit| {
            let is_shared = |id: &&String| sides.of_branch.iter().all(|own| own.id != **id);
            commit.parents.iter().rfind(is_shared).or(commit.parents.first()).cloned()
        };
        let parents: Vec<_> = sides.of_branch.iter().map(parent_of).collect();
        let own = sides.of_branch.iter().zip(&parents).map(|(commit, parent)| match parent {
            Some(parent) => format!("{} {parent}\n", commit.id),
            None => format!("{}\n", commit.id),
        });
        let input: String = own.chain(of_base.iter().map(|it| format!("{}\n", it.id))).collect();
        let paths = Some(sides.paths_of_branch()).filter(|paths| paths.len() <= MAX_PATHS);
        let flags = ["--stdin", "--root", "-p", "-U0", "--full-index", "--no-renames", "--"];
        let diff = self.git(&["diff-tree"]).args(flags).args(paths.iter().flatten().map(literal));
        let mut fingerprints = Fingerprint::parse_all(&diff.input(input).bytes()?);
        for (commit, parent) in sides.of_branch.iter().zip(parents).rev() {
            let so_far = parent.and_then(|id| fingerprints.get(&id).cloned()).unwrap_or_default();
            let own = fingerprints.remove(&commit.id).unwrap_or_default();
            fingerprints.insert(commit.id.clone(), so_far.plus(&own));
        }
        Ok(fingerprints)
    }
}
