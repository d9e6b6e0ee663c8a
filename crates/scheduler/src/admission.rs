//! Deciding which queued epics may start, and claiming them.

use std::path::PathBuf;
use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::epics::Book;
use ttypool_pool::Record;
use ttypool_protocol::Result;
use ttypool_protocol::agent::Status;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::terminal::Control;

use super::owner::Owner;
use super::pause::reason_for;
use super::run::{Hold, Run, Stage};
use crate::Scheduler;

fn lasting(why: String) -> Option<Hold> {
    Some(Hold { why, passes: false })
}

fn passing(why: String) -> Option<Hold> {
    Some(Hold { why, passes: true })
}

fn occupation(record: &Record) -> Option<Hold> {
    let (id, status) = (
        &record.id,
        record.tracker().agent().filter(|_| record.is_running()).map(|agent| agent.status),
    );
    match status {
        _ if record.control == Control::User => lasting(format!("the user holds {id}")),
        Some(Status::NeedsInput) => passing(format!("waits for an answer in {id}")),
        Some(Status::Running | Status::Starting) => passing(format!("waits until {id} is idle")),
        _ => None,
    }
}

impl Scheduler {
    pub(super) async fn admit(self: &Arc<Self>, project: &Project) -> Result<()> {
        let mut queued = self.runs.get();
        queued.retain(|run| run.root == project.root && run.is_queued());
        if queued.is_empty() {
            return Ok(());
        }
        let (book, limit) = (
            self.book(project).await?,
            self.pool.config().await.map(|config| config.epics.max_sessions),
        );
        let mut holds = std::collections::HashMap::new();
        for run in queued {
            let Some(epic) = book.get(&run.epic) else {
                let why = "waits until its line is in the plan again".to_owned();
                holds.insert(run.id, Hold { why, passes: false });
                continue;
            };
            let owner = run.owner.as_ref().and_then(|name| self.owner(name));
            // A daemon may have died between the claim and its own note of that.
            let hold = match &limit {
                _ if run.has_claimed(epic) => None,
                Ok(limit) => self.hold(project, &book, &run, epic, owner.as_ref(), *limit).await,
                Err(error) => lasting(format!("waits: {}", reason_for(error))),
            };
            match hold {
                Some(hold) => drop(holds.insert(run.id, hold)),
                None => self.claim(project, run, epic, owner).await?,
            }
        }
        let note = |run: &mut Run| {
            holds.remove(&run.id).map_or((), |hold| run.stage = Stage::Queued(Some(hold)))
        };
        self.change_runs(|runs| runs.iter_mut().for_each(note)).await
    }

    async fn hold(
        &self,
        project: &Project,
        book: &Book,
        run: &Run,
        epic: &Epic,
        owner: Option<&Owner>,
        limit: u16,
    ) -> Option<Hold> {
        let trust = match run.blocked() {
            Some(_) => Ok(()),
            None if run.has_final_report() => self.require_trusted_check(project, epic),
            None => self.require_trust(project, epic),
        };
        if trust.is_err() {
            return lasting("waits for `ttypool project trust`".to_owned());
        }
        if run.has_final_report() {
            return None;
        }
        if let awaited @ [_, ..] = &book.awaited(epic)[..] {
            return lasting(format!("waits for {}", awaited.join(", ")));
        }
        // A landing marks an epic in the plan a moment before its commit is recorded.
        let is_landing = |id: &&String| {
            let Some(earlier) = book.get(id) else { return false };
            let run = self.run_of(project, &earlier.id);
            earlier.landed_commit.is_none() && run.is_some_and(|run| run.is_active() && run.lands())
        };
        if let Some(id) = epic.after.iter().find(is_landing) {
            return passing(format!("waits for {id}"));
        }
        let shares_session = |other: &Run| {
            other.session.as_ref().zip(owner).is_some_and(|(one, other)| one.is(other))
        };
        let (active, rival) = self.runs.read(|runs| {
            let active = || runs.iter().filter(|run| run.is_active());
            (
                active().count(),
                active().find(|other| shares_session(other)).map(|other| other.epic.clone()),
            )
        });
        if let Some(rival) = rival {
            return passing(format!("waits until its owner is done with {rival}"));
        }
        if let Some(hold) = owner.and_then(|owner| self.terminal_of(owner)?.read(occupation)) {
            return Some(hold);
        }
        if active >= usize::from(limit) {
            return passing(format!("waits for a free session; epics.max_sessions is {limit}"));
        }
        let mut earlier: Vec<_> =
            epic.after.iter().filter_map(|id| book.get(id)).cloned().collect();
        earlier.retain(|epic| epic.branch.is_some());
        if earlier.is_empty() {
            return None;
        }
        let (directory, branch) =
            (owner.map(|owner| PathBuf::from(&owner.directory)), epic.branch.clone());
        let root = project.root.clone();
        let lack = self.in_project(project, move |git| {
            // An epic that is run again goes on in the worktree that it had.
            let directory = directory.or_else(|| git.checkout_of(&branch?)).unwrap_or(root);
            earlier.iter().find_map(|epic| git.lack(&directory, epic).transpose()).transpose()
        });
        lack.await.unwrap_or_else(|error| Some(error.message)).and_then(lasting)
    }

    /// The file's lock decides between this and anyone else, in any pool.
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
            false => self.workplace(project, epic, seen).await?,
        };
        let (id, name) = (run.id.clone(), run.is_fresh().then(|| self.session_name_for(epic)));
        let admitted = epic.clone();
        let claimed = self.change_book(project, move |book| {
            // The next pass judges an epic that has changed in the meantime.
            if book.get(&run.epic) != Some(&admitted) || !run.is_wanted_by(&admitted) {
                return Ok(None);
            }
            let claim = |epic: &mut Epic| {
                if !run.has_claimed(epic) {
                    (epic.owner, epic.branch) = (name.or(epic.owner.take()), branch);
                    (epic.status, epic.claim_id) = (Lane::InProgress, Some(run.id.clone()));
                }
            };
            let epic = book.record(&run.epic, claim)?;
            book.fix_terms(&run.epic).map(|()| Some(epic))
        });
        let Some(epic) = claimed.await? else { return Ok(()) };
        self.change_run(&id, |run| {
            run.stage = if run.has_final_report() { Stage::Checking } else { Stage::Preparing };
            (run.owner, run.session, run.directory) = (epic.owner, session, directory);
        })
        .await
    }

    /// An earlier try's session may still be open.
    fn session_name_for(&self, epic: &Epic) -> String {
        let first = format!("epic-{}", ttypool_plan::slug(&epic.id));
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
