//! The `[epics]` and `[worktree]` sections.

use std::time::Duration;

/// How agents are run on epics.
#[derive(Debug, Clone, PartialEq)]
pub struct EpicSettings {
    /// `epic run` starts its agents from this template.
    pub template: String,
    /// How many turns an agent gets for one epic, before it is left to the person.
    pub max_turns: u16,
    /// How many epics are worked on at once, in all projects together.
    pub max_sessions: u16,
    /// How long a run pauses after a turn that has met a rate limit.
    pub rate_limit_wait: Duration,
    /// How long a check or a worktree's setup may run.
    pub check_timeout: Duration,
    /// How long one git command may run, with its hooks and filters.
    pub git_timeout: Duration,
    /// The longest time between two looks at an open pull request.
    pub pull_request_interval: Duration,
}

impl Default for EpicSettings {
    fn default() -> Self {
        Self {
            template: "claude-code".to_owned(),
            max_turns: 10,
            max_sessions: 4,
            rate_limit_wait: Duration::from_secs(5 * 60),
            check_timeout: Duration::from_secs(30 * 60),
            git_timeout: Duration::from_secs(10 * 60),
            pull_request_interval: Duration::from_secs(60),
        }
    }
}

/// How a project's worktrees are prepared and checked.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WorktreeSettings {
    /// A new worktree gets the ignored files that match these patterns.
    pub copy: Vec<String>,
    /// A command for `sh` that is run in each new worktree. It is empty if there is none.
    pub setup: String,
    /// A command for `sh` that is run in a worktree before its removal. It is empty if there is none.
    pub teardown: String,
    /// A command for `sh` that must pass before a worktree lands. It is empty if there is none.
    pub check: String,
}

pub(crate) const COPY: &str = "worktree.copy";

pub(crate) fn joined<'a>(words: impl IntoIterator<Item = &'a str>) -> Option<String> {
    shlex::try_join(words).ok()
}
