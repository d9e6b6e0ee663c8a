//! `epic cancel` and `epic remove`.

use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::epics::EpicFile;
use ttypool_pool::{Call, Perform};
use ttypool_protocol::ops::{CancelEpic, InterruptTurn, One, Operation, RemoveEpic, Scope};
use ttypool_protocol::plan::{Epic, EpicItem, Lane};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};
use ttypool_runs::{Run, Stage};

use crate::protected_fields::Requester;
use crate::{Scheduler, scheduler_as_caller};

impl Scheduler {
    /// Changes an epic in the plan, and stops its runs. It returns a warning for each agent that goes on.
    async fn stop_work_on(
        self: &Arc<Self>,
        call: &Call<impl Operation>,
        project: &Project,
        epic: &Epic,
        change: impl FnOnce(&mut EpicFile) -> Result<Epic> + Clone + Send + 'static,
    ) -> Result<(Epic, Vec<String>)> {
        let (changed, runs) = {
            // No run may claim the epic in between.
            let _held = self.state.lock().await;
            let changed = self.change_epic_file(project, change).await?;
            (changed, self.change_runs(|runs| runs.cancel(&project.root, &epic.id)).await?)
        };
        let mut warnings = Vec::new();
        for run in runs {
            warnings.extend(self.stop_agent_of(call, &run).await);
        }
        self.review().await;
        Ok((changed, warnings))
    }

    /// Closes what was opened for a run. A session that it had only borrowed is interrupted.
    async fn stop_agent_of(
        self: &Arc<Self>,
        call: &Call<impl Operation>,
        run: &Run,
    ) -> Vec<String> {
        let request_id = call.request_id.part(&run.id);
        if run.is_fresh() && run.directory != run.root {
            let mut terminals = self.terminals_in(&run.directory);
            terminals.retain(|own| {
                own.read(|record| record.item().opened_by == scheduler_as_caller().name)
            });
            return self.close_all(terminals, &call.caller, &request_id).await;
        }
        let session = run.session.as_ref().filter(|_| matches!(run.stage, Stage::Turn { .. }));
        let terminal = session.and_then(|session| self.terminal_of(session));
        let Some(terminal) =
            terminal.filter(|own| own.read(|record| record.tracker().turn().is_open))
        else {
            return Vec::new();
        };
        let interrupt = InterruptTurn { target: terminal.pinned_target() };
        let failure = self.ask(&call.caller, request_id, interrupt).await.err();
        Vec::from_iter(
            failure.map(|error| format!("{} goes on with its turn: {error}", terminal.target())),
        )
    }

    /// Refuses to remove an epic that is being worked on or waited for, unless the request is forced.
    /// Even then, its own agent cannot, and nor can one who may not change those that wait.
    async fn require_removable(
        self: &Arc<Self>,
        call: &Call<RemoveEpic>,
        RemoveEpic { scope, force, .. }: &RemoveEpic,
        project: &Project,
        epic: &Epic,
    ) -> Result<()> {
        let (id, epic_file) = (&epic.id, self.epic_file(project).await?);
        let Scope { caller_directory: directory, .. } = scope;
        let requester = || Requester { caller: &call.caller, directory };
        let is_at_work = matches!(epic.status, Lane::Assigned | Lane::InProgress);
        if is_at_work && self.is_agent_of(project, &epic_file, epic, requester()).await? {
            return Err(Error::new(Code::Held, format!("the agent of {id} cannot remove it"))
                .hint("report the status \"blocked\", and say why"));
        }
        if is_at_work && !force {
            return Err(Error::new(Code::Conflict, format!("{id} is {}", epic.status.name()))
                .hint(format!("`ttypool epic cancel {id}` stops it first, and so does --force")));
        }
        self.look_for_unlanded(project, [epic]).await;
        let is_awaited = epic.status != Lane::Completed || self.is_unlanded(project, epic);
        let waiting =
            epic_file.dependants(id).filter(|other| is_awaited && other.status != Lane::Completed);
        let waiting = Vec::from_iter(waiting);
        if !waiting.is_empty() && !force {
            let names = Vec::from_iter(
                waiting.iter().map(|other| epic_file.dependency(&other.id).to_string()),
            );
            return Err(Error::new(
                Code::Conflict,
                format!("{id} comes before {}", brief(&names.join(", "), 500)),
            )
            .hint("with --force it is removed, and nothing waits for it any longer"));
        }
        for other in waiting {
            if !self.may_change_protected_fields(project, &epic_file, other, requester()).await? {
                return Err(super::epics::protected_fields_error(other));
            }
        }
        Ok(())
    }
}

impl Perform<Scheduler> for CancelEpic {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<EpicItem>> {
        let project = scheduler.select_project(&self.scope).await?;
        let epic_file = scheduler.epic_file(&project).await?;
        let epic = epic_file.find(&self.id)?;
        let requester = Requester { caller: &call.caller, directory: &self.scope.caller_directory };
        let releases =
            scheduler.may_change_protected_fields(&project, &epic_file, epic, requester).await?;
        let id = epic.id.clone();
        let reopen = move |epic_file: &mut EpicFile| {
            if epic_file.find(&id)?.status == Lane::Completed {
                return Err(Error::new(Code::Conflict, format!("{id} is completed"))
                    .hint("`ttypool epic reopen` makes it open again"));
            }
            let epic = epic_file.set_status(&id, Lane::Open)?;
            if releases {
                epic_file.release_terms(&id);
            }
            Ok(epic)
        };
        let (epic, warnings) = scheduler.stop_work_on(&call, &project, epic, reopen).await?;
        let mut reply = scheduler.one_epic(&project, &epic).await?;
        reply.warnings.extend(warnings);
        Ok(reply)
    }
}

impl Perform<Scheduler> for RemoveEpic {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<EpicItem>> {
        let project = scheduler.select_project(&self.scope).await?;
        let epic = match scheduler.epic_file(&project).await?.find(&self.id) {
            Ok(epic) => epic.clone(),
            // The daemon that took the first try may have removed it.
            Err(error) if error.code == Code::NotFound && call.is_retry => {
                let epic = Epic { id: self.id.into(), ..Epic::default() };
                return Ok(super::without_warnings(EpicItem { epic, ..EpicItem::default() }));
            }
            Err(error) => return Err(error),
        };
        scheduler.require_removable(&call, &self, &project, &epic).await?;
        let tries =
            scheduler.tries_at(&project, &epic).into_iter().filter_map(|(_, own)| own.branch);
        let branches = Vec::from_iter(
            tries.chain(epic.branch.clone().filter(|_| epic.landed_commit.is_none())),
        );
        let id = epic.id.clone();
        let (epic, mut warnings) = scheduler
            .stop_work_on(&call, &project, &epic, move |epic_file| epic_file.remove(&id))
            .await?;
        scheduler.change_trust(&project, |trust| drop(trust.made.remove(&epic.id))).await?;
        warnings.extend(branches.iter().map(|branch| {
            format!("the worktree on {branch} stays; `ttypool worktree remove` takes it")
        }));
        Ok(One { item: EpicItem { epic, ..EpicItem::default() }, warnings })
    }
}
