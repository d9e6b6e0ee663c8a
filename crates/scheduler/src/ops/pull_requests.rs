//! `worktree pr`: opening a pull request, reading it, and sending its feedback to the agent.

use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::forge::{self, NewPullRequest};
use ttypool_plan::worktrees::{LandingOptions, Repository, WorktreeRecord};
use ttypool_pool::{Call, Perform};
use ttypool_protocol::ops::{One, OpenPullRequest, Reviewed, SendFeedback, ShowPullRequest};
use ttypool_protocol::plan::Worktree;
use ttypool_protocol::pull_request::{Feedback, PullRequest};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

use super::worktrees::conflict_error;
use crate::Scheduler;
use crate::pull_requests::Followed;
use crate::trees::in_repository;

/// These are GitHub's limits.
const MAX_TITLE_CHARS: usize = 256;
const MAX_BODY_CHARS: usize = 65_536;

impl Scheduler {
    fn require_followed(&self, project: &Project, tree: &WorktreeRecord) -> Result<Followed> {
        self.followed(project, &tree.branch).ok_or_else(|| {
            Error::new(Code::NotFound, format!("{} has no pull request", tree.name)).hint(format!(
                "`ttypool worktree pr {}` opens one, or finds the one that it has",
                tree.name
            ))
        })
    }
}

fn check_texts(OpenPullRequest { title, body, .. }: &OpenPullRequest) -> Result<()> {
    let is_bad = |title: &String| {
        !(1..=MAX_TITLE_CHARS).contains(&title.trim().chars().count())
            || title.contains(char::is_control)
    };
    let problem = match (title, body) {
        (Some(title), _) if is_bad(title) => "a title needs 1 to 256 characters, on one line",
        (_, Some(body)) if body.chars().count() > MAX_BODY_CHARS => {
            "a body may have 65,536 characters"
        }
        _ => return Ok(()),
    };
    Err(Error::usage(problem).hint("change it, or leave it out"))
}

impl Perform<Scheduler> for OpenPullRequest {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<One<Worktree>> {
        check_texts(&self)?;
        let project = scheduler.select_project_for_work(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let tree = scheduler.tree(&project, &repository, self.name).await?;
        // The forge may have merged or closed it since the last look.
        let is_known = match scheduler.followed(&project, &tree.branch) {
            Some(known) => {
                scheduler.look_at(&project, known, self.scope.origin.clone()).await.is_ok()
            }
            None => false,
        };
        let open = scheduler
            .pull_request_of(&project, Some(&tree.branch))
            .filter(|own| is_known && own.is_open());
        let epic_file = scheduler.epic_file(&project).await?;
        let epic = scheduler.epics_on(&project, &epic_file, &tree.branch).pop();
        let subject = brief(epic.as_ref().map_or(&tree.name, |epic| &epic.title), 200);
        let message = self.title.clone();
        let how = LandingOptions {
            squash: false,
            commit: self.commit,
            subject,
            message,
            completes: Vec::new(),
        };
        let name = tree.name.clone();
        let publish = move |git: &Repository| {
            let tree = git.find(&name)?;
            let (remote, forge) = (git.push_remote(&tree)?, git.forge(Some(&tree))?);
            forge.require_access()?;
            let pushed = git
                .push(&tree, &remote, &how)?
                .map_err(|conflict| conflict_error(&tree, &conflict))?;
            if let Some(open) = open {
                let is_ignored =
                    self.title.is_some() && !self.commit || self.body.is_some() || self.draft;
                let warning = format!("#{} is open already, so it was only pushed to", open.number);
                return Ok((open.url, is_ignored.then_some(warning)));
            }
            let (first, rest) = pushed.message.split_once('\n').unwrap_or((&pushed.message, ""));
            let title = self
                .title
                .unwrap_or_else(|| brief(if epic.is_some() { &how.subject } else { first }, 200));
            let summary = epic.and_then(|epic| epic.summary).unwrap_or_default();
            let body = self
                .body
                .unwrap_or_else(|| format!("{summary}\n\n{}", rest.trim()).trim().to_owned());
            let head = pushed.is_to_only_remote.then_some(tree.branch.as_str());
            let new = NewPullRequest {
                head,
                base: &tree.base,
                title: title.trim(),
                body: &body,
                is_draft: self.draft,
            };
            let url = forge.open(&new).map_err(|error| Error {
                message: format!("{} is pushed, but {error}", tree.branch),
                ..error
            })?;
            Ok((url, pushed.warning))
        };
        let (url, warning) = in_repository(&repository, publish).await?;
        let followed = Followed {
            root: project.root.clone(),
            worktree: tree.name.clone(),
            path: tree.path.clone(),
            branch: tree.branch.clone(),
            pull_request: PullRequest {
                number: forge::number_in(&url),
                url,
                ..PullRequest::default()
            },
            feedback: Vec::new(),
        };
        let follow = |all: &mut Vec<Followed>| {
            all.retain(|own| {
                !own.is_of(&project, &tree.branch)
                    || own.pull_request.url == followed.pull_request.url
            });
            if !all.iter().any(|own| own.is_of(&project, &tree.branch)) {
                all.push(followed.clone());
            }
        };
        scheduler.change_pull_requests(follow).await?;
        scheduler.pushed.notify_one();
        let looked = scheduler.look_at(&project, followed, self.scope.origin).await;
        let warnings =
            warning.into_iter().chain(looked.err().map(|error| error.with_next_step())).collect();
        Ok(One { item: scheduler.worktree_item(&project, &repository, tree).await?, warnings })
    }
}

impl Perform<Scheduler> for ShowPullRequest {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Reviewed> {
        let project = scheduler.select_project_for_work(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let tree = scheduler.tree(&project, &repository, self.name).await?;
        let origin = scheduler.origin_for(&project, self.scope.origin).await?;
        scheduler
            .look_at(&project, scheduler.require_followed(&project, &tree)?, Some(origin))
            .await?;
        scheduler.review().await;
        let Followed { feedback, .. } = scheduler.require_followed(&project, &tree)?;
        Ok(Reviewed { item: scheduler.worktree_item(&project, &repository, tree).await?, feedback })
    }
}

impl Perform<Scheduler> for SendFeedback {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Reviewed> {
        let project = scheduler.select_project_for_work(&self.scope).await?;
        let repository = scheduler.repository(&project, self.scope.origin.clone()).await?;
        let tree = scheduler.tree(&project, &repository, self.name).await?;
        let followed = scheduler.require_followed(&project, &tree)?;
        if let Some(seen) = &self.item_id {
            scheduler.review().await;
            if !call.is_retry && scheduler.work_items().iter().all(|item| item.id != *seen) {
                return Err(Error::new(
                    Code::Conflict,
                    "the pull request has changed since you read it",
                )
                .hint("nothing was sent; read it again"));
            }
        }
        let mut feedback = Vec::from_iter(followed.unsent().cloned());
        if feedback.is_empty() && !call.is_retry {
            let message =
                format!("#{} has nothing that has not been sent", followed.pull_request.number);
            return Err(Error::new(Code::NotFound, message).hint("--show reads it anew"));
        }
        if !feedback.is_empty() {
            let text = ttypool_runs::wording::feedback(&followed.pull_request.url, &feedback);
            // The same feedback has the same key, so it lands once, whoever sends it.
            let key =
                format!("feedback-{:08x}", crc32fast::hash(format!("{feedback:?}").as_bytes()));
            scheduler.prompt_agent_of(&call, &project, &tree, text, Some(key.into())).await?;
        }
        feedback.iter_mut().for_each(|own| own.is_sent = true);
        let is_among = |stored: &&mut Feedback| feedback.iter().any(|own| own.id == stored.id);
        let mark = |all: &mut Vec<Followed>| {
            let own = all.iter_mut().filter(|own| own.is_of(&project, &tree.branch));
            own.flat_map(|own| &mut own.feedback)
                .filter(is_among)
                .for_each(|own| own.is_sent = true);
        };
        scheduler.change_pull_requests(mark).await?;
        scheduler.review().await;
        Ok(Reviewed { item: scheduler.worktree_item(&project, &repository, tree).await?, feedback })
    }
}
