//! Several tries at one epic: starting them, describing them, and discarding those that did not land.

use std::path::Path;
use std::sync::Arc;

use ttypool_plan::epics::EpicFile;
use ttypool_plan::worktrees::Repository;
use ttypool_plan::{Project, slug};
use ttypool_protocol::ops::{Caller, WorkCause};
use ttypool_protocol::plan::{Epic, Lane, Report};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result, RunId};
use ttypool_runs::{Mode, Run, Stage, Try, Waiting};

use crate::driver::Driver;
use crate::runs::new_run;
use crate::work_inbox::waiting_work;
use crate::{Scheduler, scheduler_as_caller};

/// Makes a run of `epic` for each of these templates.
pub(crate) fn new_tries(
    project: &Project,
    epic: &Epic,
    templates: &[String],
    arguments: &[String],
) -> Result<Vec<Run>> {
    let claim_id = RunId::from(ttypool_protocol::random_id()?);
    let new_try = |(index, template): (usize, &String)| {
        let same = templates[..index].iter().filter(|other| slug(other) == slug(template)).count();
        let number = if same > 0 { format!("-{}", same + 1) } else { String::new() };
        let name = slug(template) + &number;
        let worktree = format!("epic-{}-{name}", slug(&epic.id));
        let mode =
            Mode::Fresh { template: template.clone(), arguments: arguments.to_vec(), land: false };
        let own = Try { claim_id: claim_id.clone(), name, worktree, ..Try::default() };
        Ok(Run { as_try: Some(own), ..new_run(project, epic, mode)? })
    };
    templates.iter().enumerate().map(new_try).collect()
}

impl Scheduler {
    pub(crate) fn tries_at(&self, project: &Project, epic: &Epic) -> Vec<(Run, Try)> {
        self.runs.read(|runs| {
            runs.tries(&project.root, epic).map(|(run, own)| (run.clone(), own.clone())).collect()
        })
    }

    /// The try whose worktree is on `branch`.
    pub(crate) fn try_on(&self, project: &Project, branch: &str) -> Option<(Run, Try)> {
        let runs = self.runs_in(project).into_iter().filter(|run| run.stage != Stage::Discarding);
        let mut tries = runs.filter_map(|run| Some((run.as_try.clone()?, run)));
        tries.find(|(own, _)| own.branch.as_deref() == Some(branch)).map(|(own, run)| (run, own))
    }

    /// The tries that are discarded if the one on `branch` lands.
    pub(crate) fn other_tries(&self, project: &Project, branch: &str) -> Vec<Run> {
        let Some((own, _)) = self.try_on(project, branch) else { return Vec::new() };
        let mut runs = self.runs_in(project);
        runs.retain(|run| run.claim_id() == own.claim_id() && run.id != own.id);
        runs
    }

    /// Refuses to let the agent of a try choose which one lands. `directory` is the caller's.
    pub(crate) fn refuse_rival(
        &self,
        project: &Project,
        branch: &str,
        caller: &Caller,
        directory: &str,
    ) -> Result<()> {
        let Some((own, _)) = self.try_on(project, branch).filter(|_| !caller.is_person) else {
            return Ok(());
        };
        let is_callers = |run: &Run| {
            let terminal = run.session.as_ref().and_then(|session| self.terminal_of(session));
            terminal.is_some_and(|terminal| terminal.target() == caller.name)
                || (run.directory != run.root && Path::new(directory).starts_with(&run.directory))
        };
        if self.other_tries(project, branch).iter().chain([&own]).any(is_callers) {
            return Err(Error::new(
                Code::Held,
                format!("the agent of a try cannot choose which try at {} lands", own.epic),
            )
            .hint("report that you are done, and leave the choice to the user"));
        }
        Ok(())
    }

    /// The try whose agent has written a report.
    pub(crate) fn try_behind(
        &self,
        project: &Project,
        epic_file: &EpicFile,
        report: &Report,
        author: &str,
    ) -> Option<Run> {
        let mut tries = self.tries_at(project, epic_file.find(&report.epic).ok()?).into_iter();
        let is_authors =
            |run: &Run| run.owner.as_ref().is_some_and(|name| self.is_author(name, author));
        tries.find(|(run, _)| is_authors(run)).map(|(run, _)| run)
    }

    /// Refuses to take an epic that has tries for a single piece of work.
    pub(crate) fn require_no_tries(&self, project: &Project, epic: &Epic) -> Result<()> {
        let tries =
            Vec::from_iter(self.tries_at(project, epic).into_iter().map(|(_, own)| own.worktree));
        if tries.is_empty() || epic.status != Lane::InProgress {
            return Ok(());
        }
        Err(Error::new(Code::Conflict, format!("{} has several tries", epic.id))
            .hint(format!("landing one completes it; their worktrees are {}", tries.join(", "))))
    }

    /// The epics whose tries have all ended, at least one of them well.
    pub(crate) fn tries_to_compare(&self, project: &Project, epic_file: &EpicFile) -> Vec<Waiting> {
        let runs = self.runs_in(project);
        let mut ids = Vec::from_iter(
            runs.iter().filter(|run| run.stage == Stage::Tried).map(|run| &run.epic),
        );
        ids.sort();
        ids.dedup();
        let waiting = |epic: &Epic| {
            let tries = self.tries_at(project, epic);
            let done = Vec::from_iter(tries.iter().filter(|(run, _)| run.stage == Stage::Tried));
            let have_ended = tries.iter().all(|(run, _)| !run.is_active() && !run.is_queued());
            (have_ended && !done.is_empty() && epic.status == Lane::InProgress).then(|| Waiting {
                target: format!("epic:{}", epic.id),
                reason: format!(
                    "{} of {} tries at {:?} ended well; `ttypool epic compare {}` shows them",
                    done.len(),
                    tries.len(),
                    brief(&epic.title, 60),
                    epic.id
                ),
                work: waiting_work(project, WorkCause::Tries, &epic.id),
                news: done.iter().map(|(run, _)| run.request("tried").to_string()).collect(),
            })
        };
        ids.into_iter().filter_map(|id| waiting(epic_file.get(id)?)).collect()
    }

    /// Waits until the other tries are discarded, now that one has landed. It returns a warning for
    /// each that stays.
    pub(crate) async fn until_discarded(
        self: &Arc<Self>,
        project: &Project,
        others: Vec<Run>,
    ) -> Vec<String> {
        if others.is_empty() {
            return Vec::new();
        }
        self.review().await;
        let is_discarding =
            |run: &Run| run.stage == Stage::Discarding && run.claim_id() == others[0].claim_id();
        let _ = self.runs.subscribe().wait_for(|runs| !runs.iter().any(is_discarding)).await;
        let trees = self.in_project(project, |git| Ok(git.trees())).await.unwrap_or_default();
        let staying = trees.iter().filter(|tree| {
            others.iter().flat_map(|run| &run.as_try).any(|own| own.worktree == tree.name)
        });
        let warning = |name| {
            format!(
                "the try {name} is not discarded; `ttypool worktree remove {name} --force` says why"
            )
        };
        staying.map(|tree| warning(&tree.name)).collect()
    }

    /// Gives up the try on `branch`, whose worktree has been removed. With no try left, its epic is
    /// open again.
    pub(crate) async fn give_up_try(
        self: &Arc<Self>,
        project: &Project,
        branch: &str,
    ) -> Result<()> {
        let Some(last) = self
            .change_runs(|runs| runs.note_removed(&project.root, branch, ttypool_protocol::now()))
            .await?
        else {
            return Ok(());
        };
        self.change_epic_file(project, move |epic_file| match epic_file.get(&last.epic) {
            Some(epic) if epic.status == Lane::InProgress && last.has_claimed(epic) => {
                epic_file.set_status(&last.epic, Lane::Open).map(drop)
            }
            _ => Ok(()),
        })
        .await
    }
}

impl Driver {
    /// Closes what runs in a try's worktree, and removes that. The person's own terminal keeps it.
    pub(super) async fn discard(&self, run: &Run) -> Result<()> {
        let Self { scheduler, project, .. } = self;
        let name = run.as_try.as_ref().map(|own| own.worktree.clone()).unwrap_or_default();
        let repository = scheduler.repository(project, None).await?;
        let tree =
            crate::trees::in_repository(&repository, move |git: &Repository| git.find(&name))
                .await?;
        let mut terminals = scheduler.terminals_in(&tree.path);
        terminals.retain(|terminal| {
            terminal.read(|record| record.item().opened_by != Caller::person().name)
        });
        scheduler.close_all(terminals, &scheduler_as_caller(), &run.request("close")).await;
        scheduler.require_no_terminal(&tree)?;
        scheduler
            .remove_worktrees(project, &repository, vec![tree], true, &run.request("remove"))
            .await
            .map(drop)
    }
}
