//! Claiming the queued epics that may start.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::epics::EpicFile;
use ttypool_pool::Record;
use ttypool_protocol::Result;
use ttypool_protocol::agent::Status;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::terminal::Control;
use ttypool_runs::{
    Admission, Circumstances, Claim, NeededTrust, Occupation, Owner, QueueReason, Run,
};

use crate::Scheduler;

fn occupation(record: &Record) -> Option<Occupation> {
    let id = record.id.clone();
    match record.tracker().agent().map(|agent| agent.status) {
        _ if record.control == Control::User => Some(Occupation::Held(id)),
        _ if !record.is_running() => None,
        Some(Status::NeedsInput) => Some(Occupation::Asking(id)),
        Some(Status::Running | Status::Starting) => Some(Occupation::Working(id)),
        _ => None,
    }
}

impl Scheduler {
    pub(super) async fn admit_queued(self: &Arc<Self>, project: &Project) -> Result<()> {
        let mut queued = self.runs_in(project);
        queued.retain(Run::is_queued);
        if queued.is_empty() {
            return Ok(());
        }
        let mut epic_file = self.epic_file(project).await?;
        let limit = self.pool.config().await.map(|config| config.epics.max_sessions);
        let mut reasons = HashMap::new();
        for run in queued {
            let Some(epic) = epic_file.get(&run.epic) else {
                let why = "waits until its line is in the plan again".to_owned();
                reasons.insert(run.id, QueueReason::lasting(why));
                continue;
            };
            let owner = run.owner.as_ref().and_then(|name| self.owner(name));
            let reason = match &limit {
                // A daemon may have died between the claim and its own note of that.
                _ if run.has_claimed(epic) && run.as_try.is_none() => None,
                Ok(limit) => {
                    self.reason_to_wait(project, &epic_file, &run, epic, owner.as_ref(), *limit)
                        .await
                }
                Err(error) => {
                    Some(QueueReason::lasting(format!("waits: {}", error.with_next_step())))
                }
            };
            match reason {
                Some(reason) => drop(reasons.insert(run.id, reason)),
                None if run.as_try.is_none() => self.claim(project, run, epic, owner).await?,
                None => {
                    self.claim(project, run, epic, owner).await?;
                    // The next try has to see this one's claim.
                    epic_file = self.epic_file(project).await?;
                }
            }
        }
        self.change_runs(|runs| runs.note_queue_reasons(reasons)).await
    }

    async fn reason_to_wait(
        &self,
        project: &Project,
        epic_file: &EpicFile,
        run: &Run,
        epic: &Epic,
        owner: Option<&Owner>,
        max_sessions: u16,
    ) -> Option<QueueReason> {
        let circumstances = Circumstances {
            is_trusted: match run.needed_trust() {
                NeededTrust::Nothing => true,
                NeededTrust::Check => self.require_trusted_check(project, epic).is_ok(),
                NeededTrust::Epic => self.require_trust(project, epic).is_ok(),
            },
            awaited: epic_file.unmet_dependencies(epic),
            dependencies: epic.after.iter().filter_map(|id| epic_file.get(id)).collect(),
            owner,
            occupation: owner.and_then(|owner| self.terminal_of(owner)?.read(occupation)),
            max_sessions,
        };
        let earlier = match self.runs.read(|runs| runs.admission(run, &circumstances)) {
            Admission::Wait(reason) => return Some(reason),
            Admission::Start(earlier) if earlier.is_empty() => return None,
            Admission::Start(earlier) => earlier,
        };
        let directory = owner.map(|owner| PathBuf::from(&owner.directory));
        let branch = epic.branch.clone();
        let root = project.root.clone();
        let why_work_is_missing = self.in_project(project, move |git| {
            // An epic that is run again goes on in the worktree that it had.
            let directory = directory.or_else(|| git.checkout_of(&branch?)).unwrap_or(root);
            earlier
                .iter()
                .find_map(|epic| git.why_work_is_missing(&directory, epic).transpose())
                .transpose()
        });
        why_work_is_missing
            .await
            .unwrap_or_else(|error| Some(error.message))
            .map(QueueReason::lasting)
    }

    /// Claims an epic for a run. The lock on the plan's file decides between this claim and any
    /// other, from any pool.
    async fn claim(
        self: &Arc<Self>,
        project: &Project,
        run: Run,
        epic: &Epic,
        session: Option<Owner>,
    ) -> Result<()> {
        let seen = Some(run.directory.as_path());
        let (directory, branch) = match run.is_fresh() {
            true => (project.root.clone(), epic.branch.clone()),
            false => self.find_checkout(project, epic, seen).await?,
        };
        let id = run.id.clone();
        let name = run.is_fresh().then(|| self.session_name_for(&run));
        let own_name = name.clone().filter(|_| run.as_try.is_some());
        let admitted = epic.clone();
        let claimed = self.change_epic_file(project, move |epic_file| {
            // The next pass judges an epic that has changed in the meantime.
            if epic_file.get(&run.epic) != Some(&admitted) || !run.is_wanted_by(&admitted) {
                return Ok(None);
            }
            let claim = |epic: &mut Epic| {
                if !run.has_claimed(epic) {
                    epic.owner = name.or(epic.owner.take());
                    epic.branch = branch;
                    epic.status = Lane::InProgress;
                    epic.claim_id = Some(run.claim_id().clone());
                }
            };
            let epic = epic_file.record(&run.epic, claim)?;
            if run.as_try.is_none() {
                return epic_file.freeze_terms(&run.epic).map(|()| Some(epic));
            }
            if epic.owner.is_some() {
                epic_file.freeze_terms(&run.epic)?;
            }
            // It has neither an owner nor a branch until one of its tries lands.
            epic_file.record(&run.epic, |epic| (epic.owner, epic.branch) = (None, None)).map(Some)
        });
        let Some(epic) = claimed.await? else { return Ok(()) };
        let claim = Claim { owner: own_name.or(epic.owner), session, directory };
        self.change_runs(|runs| runs.start(&id, claim)).await
    }

    /// Chooses a free name for an epic's session. The plain one may be taken, since an earlier
    /// run's session may still be open.
    fn session_name_for(&self, run: &Run) -> String {
        let own = run.as_try.as_ref().map(|own| own.worktree.clone());
        let first = own.unwrap_or_else(|| format!("epic-{}", ttypool_plan::slug(&run.epic)));
        let mut names =
            [first.clone()].into_iter().chain((2..).map(|number| format!("{first}-{number}")));
        let is_promised = |name: &String| {
            self.runs.read(|runs| runs.iter().any(|run| run.owner.as_ref() == Some(name)))
        };
        names
            .find(|name| self.pool.registry().by_label(name).is_none() && !is_promised(name))
            .unwrap_or(first)
    }
}
