//! Operations on a project's git worktrees.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::planning::scoped;
use super::{Many, One, Scope, Scoped, operation};
use crate::plan::Worktree;

scoped! {
    /// Makes a git worktree on a new branch, and sets it up.
    CreateWorktree, "worktree.create", One<Worktree>, {
        pub name: String,
        /// `claude` gives the branch `cc/NAME`, and `codex` gives `cx/NAME`.
        pub engine: Option<String>,
    }
}

scoped! {
    /// Lists a project's worktrees.
    ListWorktrees, "worktree.list", Many<Worktree>, {}
}

scoped! {
    /// Shows a worktree's committed, uncommitted and untracked work against its base.
    DiffWorktree, "worktree.diff", Difference, {
        pub name: String,
        /// Only the files, and how much each has changed.
        #[serde(default)]
        pub stat: bool,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub item: Worktree,
    pub text: String,
    pub truncated: bool,
}

scoped! {
    /// Runs a worktree's check, and merges it into its base. A conflict changes nothing.
    LandWorktree, "worktree.land", Landed, {
        pub name: String,
        /// Make one commit of it.
        #[serde(default)]
        pub squash: bool,
        /// First commit what is uncommitted.
        #[serde(default)]
        pub commit: bool,
        /// At a conflict, ask the worktree's agent to resolve it.
        #[serde(default)]
        pub send: bool,
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Landed {
    pub item: Worktree,
    /// Where the base branch is now.
    pub commit: String,
}

scoped! {
    /// Removes worktrees that ttypool made, with their branches, unless work would be lost.
    RemoveWorktrees, "worktree.remove", Many<Worktree>, {
        #[serde(default)]
        pub names: Vec<String>,
        /// All that have landed.
        #[serde(default)]
        pub merged: bool,
    }
}
