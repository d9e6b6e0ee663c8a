//! Following the pull requests that were opened through this pool, until they are merged or closed.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ttypool_plan::Project;
use ttypool_plan::forge::Look;
use ttypool_plan::projects::Projects;
use ttypool_plan::worktrees::Repository;
use ttypool_pool::{blocking, log};
use ttypool_protocol::ops::{Origin, WaitingWork, WorkCause};
use ttypool_protocol::pull_request::{Feedback, FeedbackKind, PullRequest, PullRequestState};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Error, Result};
use ttypool_runs::Waiting;

use crate::Scheduler;
use crate::trees::in_repository;
use crate::work_inbox::waiting_work;

/// After a push, the pause between two looks starts at this, and doubles up to the config's.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const MIN_PAUSE: Duration = Duration::from_millis(100);
/// Of each kind of feedback, the latest this many are kept.
const MAX_FEEDBACK: usize = 100;

/// A worktree's pull request. It is stored as JSON, so a field that is added later needs a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Followed {
    /// The root of the worktree's project.
    pub root: PathBuf,
    pub worktree: String,
    pub path: PathBuf,
    pub branch: String,
    pub pull_request: PullRequest,
    pub feedback: Vec<Feedback>,
}

impl Followed {
    pub fn is_of(&self, project: &Project, branch: &str) -> bool {
        self.root == project.root && self.branch == branch
    }

    pub fn unsent(&self) -> impl Iterator<Item = &Feedback> {
        self.feedback.iter().filter(|own| !own.is_sent)
    }

    /// Names its item in the inbox. Two projects may have worktrees of one name.
    pub fn target(&self, project: &Project) -> String {
        format!("worktree:{}/{}", project.name, self.worktree)
    }

    /// Takes what the forge has said, and remembers which feedback has been sent.
    fn take(&mut self, pull_request: PullRequest, feedback: Vec<Feedback>) {
        let sent: HashSet<_> =
            self.feedback.iter().filter(|own| own.is_sent).map(|own| own.id.clone()).collect();
        let of_kind = |kind| {
            let all = Vec::from_iter(feedback.iter().filter(|own| own.kind == kind));
            all[all.len().saturating_sub(MAX_FEEDBACK)..].to_vec()
        };
        let kept = [FeedbackKind::FailedCheck, FeedbackKind::Review, FeedbackKind::Comment]
            .into_iter()
            .flat_map(of_kind);
        self.feedback =
            kept.map(|own| Feedback { is_sent: sent.contains(&own.id), ..own.clone() }).collect();
        self.pull_request = pull_request;
    }

    /// Asks the forge. The comments on lines take a request of their own, so they are read only
    /// if there is a new review, or `is_thorough`. It also returns the commit of a merge that has all
    /// of the worktree's work.
    fn look(&self, git: &Repository, is_thorough: bool) -> Result<(Look, Option<String>)> {
        let forge = git.forge(None)?;
        let mut look = forge.look(&self.pull_request.url)?;
        let mut reviews = look.feedback.iter().filter(|own| own.kind == FeedbackKind::Review);
        let is_known =
            |new: &Feedback| !is_thorough && self.feedback.iter().any(|old| old.id == new.id);
        let comments = match look.pull_request.is_open() && !reviews.all(is_known) {
            true => forge.comments(&self.pull_request.url)?,
            false => self
                .feedback
                .iter()
                .filter(|own| own.kind == FeedbackKind::Comment)
                .cloned()
                .collect(),
        };
        look.feedback.extend(comments);
        let landed_as = match (merge_commit(&look), git.find(&self.branch)) {
            (Some(commit), Ok(tree)) => {
                git.note_merged(&tree, &look, commit)?.then(|| commit.clone())
            }
            _ => None,
        };
        Ok((look, landed_as))
    }
}

fn merge_commit(look: &Look) -> Option<&String> {
    let is_merged = look.pull_request.state == PullRequestState::Merged;
    is_merged.then(|| look.merge_commit.as_ref().unwrap_or(&look.head))
}

impl Scheduler {
    /// Each pull request as it was last seen, by the root of its worktree.
    pub fn pull_requests(&self) -> BTreeMap<PathBuf, PullRequest> {
        self.pull_requests.read(|all| {
            all.iter().map(|own| (own.path.clone(), own.pull_request.clone())).collect()
        })
    }

    pub(crate) fn followed(&self, project: &Project, branch: &str) -> Option<Followed> {
        self.pull_requests.read(|all| all.iter().find(|own| own.is_of(project, branch)).cloned())
    }

    fn pull_request_where(&self, fits: impl Fn(&Followed) -> bool) -> Option<PullRequest> {
        self.pull_requests.read(|all| Some(all.iter().find(|own| fits(own))?.pull_request.clone()))
    }

    pub(crate) fn pull_request_of(
        &self,
        project: &Project,
        branch: Option<&str>,
    ) -> Option<PullRequest> {
        branch.and_then(|branch| self.pull_request_where(|own| own.is_of(project, branch)))
    }

    pub(crate) fn pull_request_around(&self, directory: &Path) -> Option<PullRequest> {
        self.pull_request_where(|own| directory.starts_with(&own.path))
    }

    pub(crate) async fn change_pull_requests(
        &self,
        change: impl FnOnce(&mut Vec<Followed>),
    ) -> Result<()> {
        let change = |all: &mut Vec<Followed>| {
            let before = all.clone();
            change(all);
            Ok(*all != before)
        };
        if self.pull_requests.change(change).await? {
            self.note_change();
        }
        Ok(())
    }

    /// Forgets a worktree's pull request, so that a later worktree of the same name does not get it.
    pub(crate) async fn forget_pull_request(&self, project: &Project, branch: &str) -> Result<()> {
        self.change_pull_requests(|all| all.retain(|own| !own.is_of(project, branch))).await
    }

    /// Reads a pull request anew. If that fails, the pull request also says why from then on.
    pub(crate) async fn look_at(
        self: &Arc<Self>,
        project: &Project,
        followed: Followed,
        origin: Option<Origin>,
    ) -> Result<()> {
        let (url, branch) = (followed.pull_request.url.clone(), followed.branch.clone());
        let was_merged = followed.pull_request.state == PullRequestState::Merged;
        let is_thorough = origin.is_some();
        let looked = async {
            let repository = self.repository(project, origin).await?;
            let (look, landed_as) =
                in_repository(&repository, move |git| followed.look(git, is_thorough)).await?;
            // This comes before the pull request is stored as merged, which ends the looks at it.
            if let Some(commit) = landed_as.filter(|_| !was_merged) {
                // An epic that is still at work may have more to land.
                if !self.completed_by_landing(project, &branch).await?.is_empty() {
                    self.note_landing(project, &branch, &commit, false).await?;
                }
                self.forget_missing_work(project);
            }
            Ok::<_, Error>(look)
        };
        let looked = looked.await;
        let result = looked.as_ref().map(drop).map_err(Error::clone);
        let store = |all: &mut Vec<Followed>| {
            // Another look may have seen more in the meantime.
            let is_it = |own: &&mut Followed| {
                own.pull_request.url == url && own.pull_request.state != PullRequestState::Merged
            };
            match (all.iter_mut().find(is_it), looked) {
                (Some(own), Ok(look)) => own.take(look.pull_request, look.feedback),
                (Some(own), Err(error)) => own.pull_request.problem = Some(error.with_next_step()),
                (None, _) => {}
            }
        };
        self.change_pull_requests(store).await.and(result)
    }

    async fn look_at_all(self: &Arc<Self>) -> Result<()> {
        let places = self.pool.places().clone();
        let projects: Vec<_> =
            blocking(move || Ok(Projects::read(&places)?.all().collect())).await?;
        let project_of =
            |own: &Followed| projects.iter().find(|project: &&Project| project.root == own.root);
        for followed in
            self.pull_requests.get().into_iter().filter(|own| own.pull_request.is_open())
        {
            if let Some(project) = project_of(&followed) {
                // The pull request itself shows the failure.
                let _ = self.look_at(project, followed, None).await;
            }
        }
        self.change_pull_requests(|all| {
            all.retain(|own| project_of(own).is_some() && own.path.is_dir())
        })
        .await
    }

    pub(crate) async fn keep_following(self: &Arc<Self>) {
        let mut changes = self.pull_requests.subscribe();
        let mut pause = FIRST_PAUSE;
        loop {
            let _ = changes
                .wait_for(|all| all.iter().any(|own| own.pull_request.is_open()))
                .await
                .map(drop);
            let longest = self.pool.config().await.unwrap_or_default().epics.pull_request_interval;
            pause = pause.min(longest).max(MIN_PAUSE);
            match tokio::time::timeout(pause, self.pushed.notified()).await {
                Ok(()) => pause = FIRST_PAUSE,
                Err(_) => {
                    self.look_at_all().await.unwrap_or_else(log);
                    pause = pause.saturating_mul(2);
                }
            }
        }
    }

    /// The project's open pull requests that have feedback which has not gone to their agents.
    pub(crate) fn unsent_feedback(&self, project: &Project) -> Vec<Waiting> {
        let waiting = |own: &Followed| {
            let is_check = own.unsent().next()?.kind == FeedbackKind::FailedCheck;
            let cause = if is_check { WorkCause::FailedCheck } else { WorkCause::Review };
            let (comments, others): (Vec<_>, Vec<_>) =
                own.unsent().partition(|own| own.kind == FeedbackKind::Comment);
            let mut headings = Vec::from_iter(others.iter().map(|own| own.heading.clone()));
            headings.extend(
                (!comments.is_empty()).then(|| format!("comments on lines: {}", comments.len())),
            );
            let details = Vec::from_iter(own.unsent().map(Feedback::quoted)).join("\n\n");
            Some(Waiting {
                target: own.target(project),
                reason: format!(
                    "on #{}, {}; `ttypool worktree pr {} --show` says more",
                    own.pull_request.number,
                    brief(&headings.join("; "), 500),
                    own.worktree
                ),
                work: WaitingWork { details, ..waiting_work(project, cause, &own.worktree) },
                news: own.unsent().map(|own| own.id.clone()).collect(),
            })
        };
        self.pull_requests.read(|all| {
            let open =
                all.iter().filter(|own| own.root == project.root && own.pull_request.is_open());
            open.filter_map(waiting).collect()
        })
    }
}
