//! Operations on a project's git worktrees.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::planning::scoped;
use super::{Scope, Scoped};
use crate::plan::{TreeState, Worktree};
use crate::pull_request::Feedback;
use crate::review::ChangedFile;

scoped! {
    /// Makes a git worktree on a new branch, and sets it up.
    CreateWorktree {
        /// Its name, which is also in its branch's name.
        pub name: String,
        /// `claude` gives the branch `cc/NAME`, and `codex` gives `cx/NAME`.
        pub engine: Option<String>,
        /// The branch that it starts from and lands on. The default is the main checkout's.
        pub base: Option<String>,
    }
}

scoped! {
    /// Lists a project's worktrees.
    ListWorktrees {
        /// List those that were removed in the last 30 days instead.
        #[serde(default)]
        pub removed: bool,
        /// List only the one that holds this directory, without its conflicts.
        #[serde(default)]
        #[schemars(skip)]
        pub around: Option<String>,
    }
}

scoped! {
    /// Shows a worktree's committed, uncommitted and untracked work against its base.
    DiffWorktree {
        /// The worktree to show.
        pub name: String,
        /// Only the files, and how much each has changed.
        #[serde(default)]
        pub stat: bool,
    }
}

/// A worktree's work against its base.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// The worktree that was compared.
    pub item: Worktree,
    /// The diff, as git prints it.
    pub text: String,
    /// The files, in the order of the diff.
    #[serde(default)]
    pub files: Vec<ChangedFile>,
    /// The diff was too long, and is cut.
    pub truncated: bool,
}

scoped! {
    /// Merges a worktree with its base, runs the checks on the result, and lands that. A conflict or a failed check changes nothing.
    LandWorktree {
        /// The worktree to land.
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
        /// The message of each commit that the landing makes.
        pub message: Option<String>,
        /// Nothing lands if the client goes before the base has moved.
        #[serde(default)]
        #[schemars(skip)]
        pub ends_with_client: bool,
    }
}

scoped! {
    /// Merges a worktree's base into it. At a conflict nothing changes, and its agent is asked to resolve that.
    UpdateWorktree {
        /// The worktree to bring up to date.
        pub name: String,
    }
}

scoped! {
    /// Pushes a worktree's branch, and opens a pull request for it with the user's `gh`. If it has an open one, this only pushes.
    OpenPullRequest {
        /// The worktree whose work it has.
        pub name: String,
        /// The default is the title of its epic, or of its only commit.
        pub title: Option<String>,
        /// The default is its epic's summary, and its commits.
        pub body: Option<String>,
        /// Mark it as not ready.
        #[serde(default)]
        pub draft: bool,
        /// First commit what is uncommitted.
        #[serde(default)]
        pub commit: bool,
    }
}

scoped! {
    /// Reads a worktree's pull request anew, with its failed checks and its reviews. Other people have written those.
    ShowPullRequest {
        /// The worktree whose work it has.
        pub name: String,
    }
}

scoped! {
    /// Sends the failed checks and the reviews of a worktree's pull request to its agent, each once.
    SendFeedback {
        /// The worktree whose work it has.
        pub name: String,
        /// The inbox item that the person has read. If there is a newer one, nothing is sent.
        #[serde(default)]
        #[schemars(skip)]
        pub item_id: Option<String>,
    }
}

/// A worktree with its pull request, and what was said there.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reviewed {
    /// The worktree.
    pub item: Worktree,
    /// The failed checks, reviews and comments: all of them, or those that have just been sent.
    pub feedback: Vec<Feedback>,
}

/// The result of a landing.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Landed {
    /// The worktree after the landing.
    pub item: Worktree,
    /// Where the base branch is now.
    pub commit: String,
    /// False if there was nothing to land.
    pub landed: bool,
    /// What the caller should know of, although the landing went through.
    pub warnings: Vec<String>,
}

impl Landed {
    /// Says what has happened, for a person.
    pub fn summary(&self) -> String {
        let Worktree { name, base, state, .. } = &self.item;
        let commit = &self.commit;
        let base = base.as_deref().unwrap_or_default();
        match state {
            _ if self.landed => format!("{name} has landed on {base}, at {commit:.7}"),
            TreeState::Fresh => {
                format!("there is nothing to land: no work has been done in {name}")
            }
            _ => format!("there is nothing to land: {base} has the work of {name} already"),
        }
    }
}

scoped! {
    /// Removes worktrees that ttypool made, with their branches, unless work would be lost.
    RemoveWorktrees {
        /// The worktrees to remove.
        #[serde(default)]
        pub names: Vec<String>,
        /// Remove all that have landed.
        #[serde(default)]
        pub merged: bool,
        /// Even with work that has not landed. It can be restored for 30 days.
        #[serde(default)]
        pub force: bool,
    }
}

scoped! {
    /// Brings back a removed worktree as it was, with its branch and its uncommitted work.
    RestoreWorktree {
        /// Its name, which means the last that had it, or the ref under which it is kept.
        pub name: String,
        /// Another name for it, if its own is in use.
        pub new_name: Option<String>,
    }
}
