//! Reading and changing epics.

use std::collections::HashMap;
use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::epics::{self, EpicFile};
use ttypool_pool::{Call, Perform, Record};
use ttypool_protocol::ops::{
    AssignEpic, CreateEpic, EditEpic, ListEpics, Many, One, ReopenEpic, SetEpicStatus, ShowEpic,
};
use ttypool_protocol::plan::{Epic, EpicItem, Lane, TryItem};
use ttypool_protocol::terminal::Control;
use ttypool_protocol::{Code, Error, Result};
use ttypool_runs::{Run, Stage, Try};

use crate::Scheduler;
use crate::job::Job;
use crate::protected_fields::Requester;
use crate::trust::LocalEpic;

fn describe_activity(run: &Run, record: Option<&Record>) -> String {
    if let Some(pause) = &run.pause {
        return format!("waits: {}", pause.reason);
    }
    let is_asking =
        |record: &&Record| record.is_running() && record.tracker().blocking_question().is_some();
    match (
        &run.stage,
        record.filter(is_asking),
        record.filter(|record| record.control == Control::User),
    ) {
        (Stage::Queued(hold), ..) => hold.as_ref().map_or("queued", |hold| &hold.why).to_owned(),
        (Stage::Preparing, ..) => "getting ready".to_owned(),
        (Stage::Turn { .. }, _, Some(held)) => format!("the user holds {}", held.id),
        (Stage::Turn { .. }, Some(asking), _) => format!("waits for an answer in {}", asking.id),
        (Stage::Turn { .. }, ..) => format!("turn {}", run.tally.turns + 1),
        (Stage::Resting { why, .. }, ..) => why.clone(),
        (Stage::Checking, ..) => "checking".to_owned(),
        (Stage::Landing, ..) => "landing".to_owned(),
        (Stage::Closing, ..) => "finishing".to_owned(),
        (Stage::Tried, ..) => "done".to_owned(),
        (Stage::Discarding, ..) => "being discarded".to_owned(),
        (Stage::Stuck { reason, .. }, ..) => format!("given up: {reason}"),
    }
}

impl Scheduler {
    pub(super) fn epic_items<'a>(
        &self,
        project: &Project,
        epic_file: &EpicFile,
        epics: impl IntoIterator<Item = &'a Epic>,
    ) -> Vec<EpicItem> {
        let runs = self.runs.get();
        let mut owners = HashMap::new();
        let mut runs_by_epic = HashMap::<_, Vec<_>>::new();
        runs.in_project(&project.root)
            .for_each(|run| runs_by_epic.entry(&run.epic).or_default().push(run));
        let item = |epic: &'a Epic| {
            let own = runs_by_epic.get(&epic.id).into_iter().flatten().copied();
            let own = Vec::from_iter(own.filter(|run| run.is_wanted_by(epic)));
            let run = own.iter().find(|run| run.as_try.is_none());
            let tries =
                Vec::from_iter(own.iter().filter_map(|run| self.try_item(project, epic, run)));
            let is_unlanded = self.is_unlanded(project, epic);
            let owner = epic
                .owner
                .as_ref()
                .and_then(|name| owners.entry(name).or_insert_with(|| self.owner(name)).clone());
            let terminal = run
                .and_then(|run| run.session.as_ref())
                .or(owner.as_ref())
                .and_then(|owner| self.terminal_of(owner));
            let activity = match (run, epic.status, &epic_file.unmet_dependencies(epic)[..]) {
                (Some(run), ..) => Some(describe_activity(
                    run,
                    terminal.as_ref().map(|terminal| terminal.record()).as_ref(),
                )),
                (_, Lane::InProgress, _) if !tries.is_empty() => {
                    let done = own.iter().filter(|run| run.stage == Stage::Tried).count();
                    Some(format!("{done} of {} tries done", tries.len()))
                }
                (_, Lane::Open, _) if !tries.is_empty() => Some(tries[0].activity.clone()),
                _ if is_unlanded => Some("done, and not landed".to_owned()),
                (_, Lane::Open | Lane::Assigned, awaited @ [_, ..]) => {
                    Some(format!("waits for {}", awaited.join(", ")))
                }
                (_, Lane::Assigned, _)
                    if !owner.is_some_and(|owner| self.has_auto_resume(&owner)) =>
                {
                    Some("auto-resume is off".to_owned())
                }
                _ => None,
            };
            let stuck = !own.is_empty() && own.iter().all(|run| run.is_stuck());
            let target = terminal.map(|terminal| terminal.target());
            let dependencies = epic.after.iter().map(|id| epic_file.dependency(id)).collect();
            let pull_request = self.pull_request_of(project, epic.branch.as_deref());
            EpicItem {
                epic: epic.clone(),
                activity,
                stuck,
                target,
                dependencies,
                is_unlanded,
                pull_request,
                tries,
            }
        };
        epics.into_iter().map(item).collect()
    }

    fn try_item(&self, project: &Project, epic: &Epic, run: &Run) -> Option<TryItem> {
        let Try { name, worktree, branch, summary, has_passed_check, .. } = run.as_try.clone()?;
        let terminal = run.session.as_ref().and_then(|session| self.terminal_of(session));
        let record = terminal.map(|terminal| terminal.record());
        let (activity, target) =
            (describe_activity(run, record.as_ref()), record.map(|own| own.target()));
        let has_passed_check = has_passed_check.filter(|_| epic.check.is_some());
        Some(TryItem {
            name,
            worktree,
            target,
            activity,
            has_passed_check,
            summary,
            pull_request: self.pull_request_of(project, branch.as_deref()),
        })
    }

    pub(super) async fn one_epic(
        self: &Arc<Self>,
        project: &Project,
        epic: &Epic,
    ) -> Result<One<EpicItem>> {
        self.look_for_unlanded(project, [epic]).await;
        let epic_file = self.epic_file(project).await?;
        Ok(One {
            item: self.epic_items(project, &epic_file, [epic]).remove(0),
            warnings: self.plan_warnings(project, &epic_file).await,
        })
    }
}

fn command(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A budget of 0 is none.
fn budget(amount: f64) -> Result<Option<f64>> {
    if amount < 0.0 {
        return Err(Error::usage("a budget cannot be negative").hint("0 removes it"));
    }
    Ok((amount > 0.0).then_some(amount))
}

impl Perform<Scheduler> for CreateEpic {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<EpicItem>> {
        let Self { scope, title, body, after, check, budget_usd } = self;
        let epic = Epic {
            title: title.trim().to_owned(),
            body,
            after,
            check: command(check),
            budget_usd: budget(budget_usd.unwrap_or_default())?,
            ..Epic::default()
        };
        epics::check_limits(&epic)?;
        let project = scheduler.select_project(&scope).await?;
        let request = call.request_id.clone();
        let epic = scheduler
            .change_epic_file(&project, move |epic_file| epic_file.add(epic, &request))
            .await?;
        scheduler.trust_local_epic(&project, &epic, Some(call.caller.name.clone())).await?;
        scheduler.one_epic(&project, &epic).await
    }
}

impl Perform<Scheduler> for EditEpic {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<EpicItem>> {
        let Self { scope, id, title, body, after, check, budget_usd } = self;
        let project = scheduler.select_project(&scope).await?;
        let epic_file = scheduler.epic_file(&project).await?;
        let old = epic_file.find(&id)?.clone();
        let requester = Requester { caller: &call.caller, directory: &scope.caller_directory };
        let may_change_all =
            scheduler.may_change_protected_fields(&project, &epic_file, &old, requester).await?;
        let mut check = check.map(|text| command(Some(text)));
        let mut after = after.map(|after| epic_file.dependencies(&old.id, &after)).transpose()?;
        let mut budget = budget_usd.map(budget).transpose()?;
        if !may_change_all {
            // A client may send back every field, with one of them changed.
            check.take_if(|check| *check == old.check);
            after.take_if(|after| *after == old.after);
            budget.take_if(|budget| *budget == old.budget_usd);
            if check.is_some() || after.is_some() || budget.is_some() {
                return Err(protected_fields_error(&old));
            }
        }
        let given = [title.is_some(), body.is_some(), check.is_some()];
        let id = old.id.clone();
        let edit = move |epic_file: &mut EpicFile| {
            // Another edit may have made this a cycle in the meantime.
            let after = after.map(|after| epic_file.dependencies(&id, &after)).transpose()?;
            epic_file.edit(&id, |epic| {
                title.iter().for_each(|title| title.trim().clone_into(&mut epic.title));
                body.iter().for_each(|body| epic.body.clone_from(body));
                after.iter().for_each(|after| epic.after.clone_from(after));
                check.iter().for_each(|check| epic.check.clone_from(check));
                epic.budget_usd = budget.unwrap_or(epic.budget_usd);
            })
        };
        let editing = scheduler.editing.write().await;
        let new = scheduler.change_epic_file(&project, edit).await?;
        let before = LocalEpic::of(&old, None);
        let now = LocalEpic::of(&new, None);
        scheduler
            .change_trust(&project, |project_trust| {
                let Some(made) = project_trust.made.get_mut(&new.id) else { return };
                let fields = [
                    (&mut made.title, before.title, now.title),
                    (&mut made.body, before.body, now.body),
                    (&mut made.check, before.check, now.check),
                ];
                // Nobody else makes a text trusted by editing what a pull has brought.
                for ((trusted, before, now), is_given) in fields.into_iter().zip(given) {
                    if is_given && (may_change_all || *trusted == before) {
                        *trusted = now;
                    }
                }
            })
            .await?;
        drop(editing);
        // An `epic wait` that follows a raised budget must not find the run still paused.
        scheduler.end_pauses(&project).await?;
        scheduler.one_epic(&project, &new).await
    }
}

pub(super) fn protected_fields_error(Epic { id, .. }: &Epic) -> Error {
    let message = format!(
        "only the user can change the check, budget or dependencies of {id}, or its maker if that does not also work on it"
    );
    Error::new(Code::Held, message)
        .hint("if you work on it and its check is wrong, report the status \"blocked\" and say why")
}

impl Perform<Scheduler> for ListEpics {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Many<EpicItem>> {
        let project = scheduler.project(&self.scope).await?;
        let epic_file = scheduler.epic_file(&project).await?;
        let warnings = scheduler.plan_warnings(&project, &epic_file).await;
        scheduler.look_for_unlanded(&project, Vec::from_iter(epic_file.epics())).await;
        let scheduler = Arc::clone(scheduler);
        ttypool_pool::blocking(move || {
            let epics =
                epic_file.epics().filter(|epic| self.status.is_none_or(|only| only == epic.status));
            Ok(Many { items: scheduler.epic_items(&project, &epic_file, epics), warnings })
        })
        .await
    }
}

impl Perform<Scheduler> for ShowEpic {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<One<EpicItem>> {
        let project = scheduler.project(&self.scope).await?;
        scheduler.one_epic(&project, scheduler.epic_file(&project).await?.find(&self.id)?).await
    }
}

impl Perform<Scheduler> for AssignEpic {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<EpicItem>> {
        let project = scheduler.select_project_for_work(&self.scope).await?;
        let found =
            scheduler.find_session(self.owner.trim(), &call.caller, self.scope.origin).await;
        // The file gets a name that lasts: never `last`, or the start of an id.
        let name = match (
            scheduler.pool.registry().find_even_if_held(self.owner.trim(), &call.caller),
            &found,
        ) {
            (Ok(terminal), _) => terminal.read(|record| record.id.clone()),
            (_, Ok((_, card))) => card.id.clone(),
            _ => self.owner,
        };
        let session = found.map(|(owner, _)| owner);
        // An epic may wait for a session that the person holds, but auto-resume would change it.
        if let Err(error) = &session
            && self.auto_resume
        {
            return Err(error.clone());
        }
        let starts_run =
            session.as_ref().is_ok_and(|own| self.auto_resume || scheduler.has_auto_resume(own));
        // A second try must not take back the claim that the first has led to.
        let is_done = move |epic: &Epic, name: &str| {
            call.is_retry && epic.status != Lane::Open && epic.owner.as_deref() == Some(name)
        };
        let assign = move |epic_file: &mut EpicFile| match epic_file.find(&self.id)? {
            epic if is_done(epic, &name) => Ok(epic.clone()),
            _ => epic_file.assign(&self.id, &name, starts_run),
        };
        let epic = scheduler.change_epic_file(&project, assign).await?;
        if let (true, Ok(session)) = (self.auto_resume, &session) {
            scheduler.set_auto_resume(session, true).await?;
        }
        scheduler.review().await;
        let mut reply = scheduler
            .one_epic(&project, scheduler.epic_file(&project).await?.get(&epic.id).unwrap_or(&epic))
            .await?;
        reply.warnings.extend(session.err().map(|error| error.message));
        Ok(reply)
    }
}

impl Perform<Scheduler> for SetEpicStatus {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<EpicItem>> {
        let project = scheduler.select_project(&self.scope).await?;
        let epic_file = scheduler.epic_file(&project).await?;
        let epic = epic_file.find(&self.id)?.clone();
        let mut branch = None;
        if self.skip_check && !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the user can skip a check")
                .hint("make the check pass, or ask them to run this in a terminal of their own"));
        }
        let requester = Requester { caller: &call.caller, directory: &self.scope.caller_directory };
        let releases = self.status == Lane::Open
            && scheduler
                .may_change_protected_fields(&project, &epic_file, &epic, requester)
                .await?;
        if self.status == Lane::Completed && epic.status != Lane::Completed {
            scheduler.require_no_tries(&project, &epic)?;
            let here = &self.scope.caller_directory;
            let seen = (!here.is_empty() && epic.branch.is_none()).then(|| here.as_ref());
            let directory;
            (directory, branch) = scheduler.find_checkout(&project, &epic, seen).await?;
            if !self.skip_check {
                scheduler.require_trusted_check(&project, &epic)?;
            }
            if !self.skip_check
                && let Some(command) = epic.check.clone()
            {
                let job = Job {
                    kind: "check",
                    subject: epic.id.to_string(),
                    command,
                    directory,
                    request_id: call.request_id.clone(),
                };
                job.run(scheduler, scheduler.origin_for(&project, self.scope.origin).await?)
                    .await??;
            }
        }
        let set = move |epic_file: &mut EpicFile| match self.status {
            Lane::Completed if epic.status == Lane::Completed => Ok(epic),
            Lane::Completed => {
                let is_in_worktree = branch.is_some() && epic.landed_commit.is_none();
                epic_file.record(&epic.id, |epic| epic.branch = branch.or(epic.branch.take()))?;
                epic_file.complete(&epic.id, is_in_worktree)
            }
            status => {
                let epic = epic_file.set_status(&epic.id, status)?;
                if releases {
                    epic_file.release_terms(&epic.id);
                }
                Ok(epic)
            }
        };
        let epic = scheduler.change_epic_file(&project, set).await?;
        scheduler.review().await;
        scheduler.one_epic(&project, &epic).await
    }
}

impl Perform<Scheduler> for ReopenEpic {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<One<EpicItem>> {
        SetEpicStatus { scope: self.scope, id: self.id, status: Lane::Open, skip_check: false }
            .perform(scheduler, call.for_part())
            .await
    }
}
