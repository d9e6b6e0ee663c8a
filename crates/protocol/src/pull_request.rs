//! A worktree's pull request, and what its checks and reviewers have said.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A pull request as it was last seen. It has none of the text that others have written there.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PullRequest {
    /// Its number in its repository.
    pub number: u64,
    /// The address of its page.
    pub url: String,
    /// Whether it is open.
    pub state: PullRequestState,
    /// How many checks of its last commit have passed.
    pub checks_passed: u32,
    /// How many have failed.
    pub checks_failed: u32,
    /// How many have not ended.
    pub checks_pending: u32,
    /// What its reviews come to. It is null if there is none.
    pub review: Option<ReviewVerdict>,
    /// Why the last look at it has failed. The rest may then be out of date.
    pub problem: Option<String>,
}

/// Where a pull request stands.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PullRequestState {
    /// It waits to be merged.
    #[default]
    Open,
    /// It is open, and marked as not ready.
    Draft,
    /// Its work counts as landed.
    Merged,
    /// It was closed, and not merged.
    Closed,
}

/// What the reviews of a pull request come to. A later one here outweighs an earlier one.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewVerdict {
    /// Nobody has approved it or asked for changes.
    Commented,
    /// Someone has approved it.
    Approved,
    /// Someone asks for changes.
    ChangesRequested,
}

/// A failed check, a review, or a comment of a review. Others have written its text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Feedback {
    /// No other feedback on the pull request has this id.
    pub id: String,
    /// Which of the three it is.
    #[serde(rename = "type")]
    pub kind: FeedbackKind,
    /// What it is, in a line, such as `sam has asked for changes`.
    pub heading: String,
    /// What the reviewer wrote, or the address of the check.
    pub text: String,
    /// It has gone to the agent.
    pub is_sent: bool,
}

/// A kind of [`Feedback`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FeedbackKind {
    /// A check of the last commit has failed.
    FailedCheck,
    /// It is a review as a whole.
    Review,
    /// It is on some lines of a file.
    Comment,
}

impl PullRequest {
    /// Whether it may still be merged.
    pub fn is_open(&self) -> bool {
        matches!(self.state, PullRequestState::Open | PullRequestState::Draft)
    }

    /// Whether a check or a reviewer is against it, or it cannot be followed.
    pub fn is_in_trouble(&self) -> bool {
        let is_opposed =
            self.checks_failed > 0 || self.review == Some(ReviewVerdict::ChangesRequested);
        self.is_open() && (is_opposed || self.problem.is_some())
    }

    /// Says how it stands, such as `#12 1 check failed, approved`.
    pub fn in_words(&self) -> String {
        let checks = match (self.checks_failed, self.checks_pending, self.checks_passed) {
            (0, 0, 0) => None,
            (0, 0, _) => Some("checks passed".to_owned()),
            (0, ..) => Some("checks running".to_owned()),
            (1, ..) => Some("1 check failed".to_owned()),
            (failed, ..) => Some(format!("{failed} checks failed")),
        };
        let review = self.review.map(|verdict| match verdict {
            ReviewVerdict::Commented => "reviewed",
            ReviewVerdict::Approved => "approved",
            ReviewVerdict::ChangesRequested => "changes requested",
        });
        let draft = (self.state == PullRequestState::Draft).then_some("draft");
        let parts = Vec::from_iter([checks.as_deref(), review, draft].into_iter().flatten());
        let words = match self.state {
            PullRequestState::Merged => "merged".to_owned(),
            PullRequestState::Closed => "closed".to_owned(),
            _ if self.problem.is_some() => "cannot be read".to_owned(),
            _ if parts.is_empty() => "open".to_owned(),
            _ => parts.join(", "),
        };
        format!("#{} {words}", self.number)
    }
}

impl Feedback {
    /// Returns it as lines, with its text quoted below its heading.
    pub fn quoted(&self) -> String {
        self.text.lines().fold(self.heading.clone(), |all, line| all + "\n> " + line)
    }
}
