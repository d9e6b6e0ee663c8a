//! Applying the files that agents drop: actions in the inbox, and results in a project.

use std::path::Path;
use std::sync::Arc;

use ttypool_plan::inbox::{self, Action, EpicChange};
use ttypool_plan::projects::Projects;
use ttypool_plan::results::{self, ResultFile};
use ttypool_plan::{Project, epics};
use ttypool_pool::{blocking, log};
use ttypool_protocol::Result;
use ttypool_protocol::plan::{Epic, Lane, Report};
use ttypool_runs::{Mode, ReportEffect, Run};

use super::review::ReviewState;
use crate::Scheduler;
use crate::runs::new_run;

impl Scheduler {
    pub(super) async fn take_in_inbox(self: &Arc<Self>, state: &mut ReviewState) -> Result<()> {
        let folder = self.pool.places().epic_inbox();
        let (files, wait) = blocking(move || inbox::collect(&folder)).await?;
        state.look_again_in(wait);
        for mut file in files {
            let (actions, mut refusal) = match std::mem::replace(&mut file.actions, Ok(Vec::new()))
            {
                Ok(actions) => (actions, None),
                Err(why) => (Vec::new(), Some(why)),
            };
            for (index, action) in actions.into_iter().enumerate() {
                if let Err(error) = self.apply(action, format!("{}-{index}", file.token)).await {
                    let earlier = format!("; the {index} before this action have been applied");
                    refusal = Some(error.message + if index > 0 { &earlier } else { "" });
                    break;
                }
            }
            refusal
                .iter()
                .for_each(|why| log(format_args!("a file in the inbox is set aside: {why}")));
            let folder = self.pool.places().epic_inbox();
            state.look_again_in(blocking(move || file.close(&folder, refusal.as_deref())).await?);
        }
        Ok(())
    }

    async fn apply(
        self: &Arc<Self>,
        Action { project, change }: Action,
        request: String,
    ) -> Result<()> {
        let places = self.pool.places().clone();
        let project = blocking(move || Projects::select(&places, Some(&project), "")).await?;
        match change {
            EpicChange::Create(epic) => {
                let epic = self
                    .change_epic_file(&project, move |epic_file| epic_file.add(*epic, &request))
                    .await?;
                self.trust_local_epic(&project, &epic, None).await
            }
            EpicChange::Assign { id, owner } => {
                let starts_run =
                    self.owner(owner.trim()).is_some_and(|own| self.has_auto_resume(&own));
                self.change_epic_file(&project, move |epic_file| {
                    epic_file.assign(&id, &owner, starts_run)
                })
                .await?;
                self.review_protected_fields(&project).await
            }
            EpicChange::SetStatus { id, status: Lane::Completed } => {
                let epic = self.epic_file(&project).await?.find(&id)?.clone();
                self.require_no_tries(&project, &epic)?;
                let report =
                    Report { epic: epic.id.to_string(), is_completed: true, ..Report::default() };
                self.take_report(&project, epic, report, None).await
            }
            EpicChange::SetStatus { id, status } => {
                self.change_epic_file(&project, move |epic_file| {
                    epic_file.set_status(&id, status).map(drop)
                })
                .await
            }
        }
    }

    pub(super) async fn take_in_results(
        self: &Arc<Self>,
        project: &Project,
        state: &mut ReviewState,
    ) -> Result<()> {
        let own = project.clone();
        let (files, wait) = blocking(move || Ok(results::collect(&own))).await?;
        state.look_again_in(wait);
        for ResultFile { path, author, report, stamp } in files {
            let epic_file = self.epic_file(project).await?;
            let of_try = report
                .as_ref()
                .ok()
                .and_then(|own| self.try_behind(project, &epic_file, own, &author));
            if let Some(run) = of_try {
                self.change_runs(|runs| runs.note_report(&run.id, report)).await?;
                blocking(move || results::close(&path, stamp, None)).await?;
                continue;
            }
            if report.as_ref().is_ok_and(|report| self.is_epic_hidden(&epic_file, report, &author))
            {
                continue;
            }
            let refusal = match report
                .and_then(|report| Ok((self.reported_epic(&epic_file, &report, &author)?, report)))
            {
                Ok((epic, report)) => {
                    self.take_report(project, epic, report, Some(&path)).await.map(|()| None)?
                }
                Err(why) => {
                    let is_authors = |run: &Run| {
                        run.is_active()
                            && run.owner.as_ref().is_some_and(|name| self.is_author(name, &author))
                    };
                    if let Some(run) = self.runs_in(project).into_iter().find(is_authors) {
                        self.change_runs(|runs| runs.note_report(&run.id, Err(why.clone())))
                            .await?;
                    }
                    log(format_args!("{} is set aside: {why}", path.display()));
                    Some(why)
                }
            };
            blocking(move || results::close(&path, stamp, refusal.as_deref())).await?;
        }
        Ok(())
    }

    /// A merge conflict, a stash or a switch has hidden the epic, or that it is the author's. The
    /// report waits until that is over.
    fn is_epic_hidden(&self, epic_file: &epics::EpicFile, report: &Report, author: &str) -> bool {
        let was_authors =
            epic_file.recorded_owner(&report.epic).is_some_and(|name| self.is_author(name, author));
        match epic_file.get(&report.epic) {
            Some(epic) => was_authors && epic.owner.is_none(),
            None => was_authors || epic_file.has_unread_lines(),
        }
    }

    fn reported_epic(
        &self,
        epic_file: &epics::EpicFile,
        report: &Report,
        author: &str,
    ) -> Result<Epic, String> {
        let epic = epic_file.find(&report.epic).map_err(|error| error.message)?;
        match epic.owner.as_ref().is_some_and(|name| self.is_author(name, author)) {
            true => Ok(epic.clone()),
            false => Err(format!("{author} is not the owner of {}", epic.id)),
        }
    }

    /// Applies an agent's report to its epic. `seen` is where the report was found.
    async fn take_report(
        self: &Arc<Self>,
        project: &Project,
        epic: Epic,
        report: Report,
        seen: Option<&Path>,
    ) -> Result<()> {
        let (directory, branch) = self.find_checkout(project, &epic, seen).await?;
        let has_check = epic.check.is_some() || self.require_trusted_check(project, &epic).is_err();
        let effect =
            ReportEffect::of(&report, &epic, self.run_of(project, &epic.id).as_ref(), has_check);
        let status = match effect {
            ReportEffect::SetStatus(status) => Some(status),
            _ => None,
        };
        let id = epic.id.clone();
        let summary = report.summary.clone();
        let note = move |epic: &mut Epic| {
            epic.summary = summary.or(epic.summary.take());
            epic.branch = branch.or(epic.branch.take());
            epic.status = status.unwrap_or(epic.status);
        };
        self.change_epic_file(project, move |epic_file| {
            let epic = epic_file.record(&id, note)?;
            match status {
                Some(Lane::Completed) => epic_file.complete(&id, epic.branch.is_some()),
                _ => Ok(epic),
            }
        })
        .await?;
        match effect {
            ReportEffect::GiveToRun(id) => {
                self.change_runs(|runs| runs.note_report(&id, Ok(report))).await
            }
            ReportEffect::StartRun => {
                let owner = epic.owner.as_ref().and_then(|name| self.owner(name));
                let resumes = epic.status == Lane::Assigned
                    && owner.is_some_and(|owner| self.has_auto_resume(&owner));
                let run =
                    new_run(project, &epic, if resumes { Mode::Resumed } else { Mode::Reported })?;
                self.change_runs(|runs| runs.queue_reported(run, report, directory)).await
            }
            ReportEffect::SetStatus(_) | ReportEffect::KeepSummary => Ok(()),
        }
    }
}
