//! `epic run` and `epic wait`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use ttypool_pool::{Call, Perform};
use ttypool_protocol::ops::{AwaitedEpics, ListTemplates, Many, RunEpics, WaitEpics};
use ttypool_protocol::plan::{Epic, EpicItem, Lane};
use ttypool_protocol::session::Verdict;
use ttypool_protocol::{Code, Error, Result};
use ttypool_runs::{Mode, Run};

use crate::Scheduler;
use crate::runs::new_run;
use crate::tries::new_tries;

/// Changes that come within this time are looked at together.
const PAUSE: Duration = Duration::from_millis(30);
const MAX_TRIES: usize = 8;

impl Scheduler {
    /// Returns the name of the template to use. It refuses an unknown one, before anything is
    /// claimed for it.
    async fn template(&self, call: &Call<RunEpics>, named: Option<String>) -> Result<String> {
        let name = named.unwrap_or(self.pool.config().await?.epics.template);
        let mut templates =
            ListTemplates::default().perform(&self.sessions, call.for_part()).await?.items;
        templates.retain(|template| !template.command.is_empty());
        let agent = self.pool.agents().named(&name).map(|agent| agent.name.as_str());
        let is_known = |own: &str| own.eq_ignore_ascii_case(name.trim()) || Some(own) == agent;
        let names: Vec<_> = templates.iter().map(|template| template.name.as_str()).collect();
        match names.iter().any(|own| is_known(own)) {
            true => Ok(name),
            false => Err(Error::usage(format!("there is no agent's template {name:?}"))
                .hint(format!("they are {}", names.join(", ")))),
        }
    }
}

fn check_tries(count: usize, names_no_epic: bool, has_other_choice: bool) -> Result<()> {
    let problem = match count {
        ..2 => "it takes two tries to compare",
        _ if count > MAX_TRIES => "an epic may have 8 tries",
        _ if names_no_epic => "no epic is named for the tries",
        _ if has_other_choice => "tries have their own templates, and you choose which one lands",
        _ => return Ok(()),
    };
    Err(Error::usage(problem).hint("write it as `ttypool epic run ID --try claude-code,codex`"))
}

impl Perform<Scheduler> for RunEpics {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Many<EpicItem>> {
        let Self { scope, ids, template, arguments, land, tries } = self;
        if !tries.is_empty() {
            check_tries(tries.len(), ids.is_empty(), template.is_some() || land)?;
        }
        let mut templates = Vec::new();
        for name in tries {
            templates.push(scheduler.template(&call, Some(name.trim().to_owned())).await?);
        }
        let template = template.or(templates.first().cloned());
        let project = scheduler.select_project_for_work(&scope).await?;
        let names_agent = template.is_some() || !arguments.is_empty();
        let mode = Mode::Fresh {
            template: scheduler.template(&call, template).await?,
            arguments: arguments.clone(),
            land,
        };
        scheduler.review().await;
        let epic_file = scheduler.epic_file(&project).await?;
        let mut chosen = ids.iter().map(|id| epic_file.find(id)).collect::<Result<Vec<_>>>()?;
        let mut warnings = epic_file.problems();
        if ids.is_empty() {
            let (allowed, refused): (Vec<&Epic>, _) =
                (epic_file.epics().filter(|epic| epic.status == Lane::Open))
                    .partition(|epic| scheduler.require_trust(&project, epic).is_ok());
            let refusals =
                refused.iter().filter_map(|epic| scheduler.require_trust(&project, epic).err());
            warnings.extend(refusals.take(10).map(|error| error.with_next_step()));
            chosen = if allowed.is_empty() { refused } else { allowed };
        }
        let own_runs = scheduler.runs_in(&project);
        let runs_by_epic: HashMap<_, _> = own_runs.iter().map(|run| (&run.epic, run)).collect();
        let (mut new, mut replacing) = (Vec::new(), Vec::new());
        for epic in &chosen {
            scheduler.require_trust(&project, epic)?;
            match (runs_by_epic.get(&epic.id), epic.status) {
                (_, Lane::Open) if !templates.is_empty() => {
                    replacing.push(new_tries(&project, epic, &templates, &arguments)?);
                }
                // Its tries are queued, and go only if this request names it with another agent.
                (Some(run), Lane::Open) if run.as_try.is_some() => {
                    if names_agent && !ids.is_empty() {
                        replacing.push(vec![new_run(&project, epic, mode.clone())?]);
                    }
                }
                (_, Lane::Open) => new.push(new_run(&project, epic, mode.clone())?),
                (Some(_), _) if !templates.is_empty() && !call.is_retry => {
                    return Err(Error::new(
                        Code::Conflict,
                        format!("{} is being worked on", epic.id),
                    )
                    .hint("`ttypool epic cancel` stops that first"));
                }
                (Some(_), _) => {}
                (None, status) => {
                    return Err(Error::new(
                        Code::Conflict,
                        format!("{} is {}", epic.id, status.name()),
                    )
                    .hint("`ttypool epic reopen` makes it open again"));
                }
            }
        }
        if !new.is_empty() || !replacing.is_empty() {
            scheduler.in_project(&project, |git| git.base()).await?;
            scheduler.worktree_settings(&project).await?;
        }
        if !replacing.is_empty() {
            let trees = scheduler.in_project(&project, |git| Ok(git.trees())).await?;
            let names =
                replacing.iter().flatten().flat_map(|run| &run.as_try).map(|own| &own.worktree);
            let old = names.filter(|name| trees.iter().any(|tree| tree.name == **name));
            warnings
                .extend(old.map(|name| format!("{name} goes on from the work of an earlier try")));
        }
        let agent = names_agent.then_some(&mode);
        let start = |runs: &mut ttypool_runs::Runs| {
            let stuck = runs.in_project(&project.root).filter(|run| run.is_stuck());
            let stuck = stuck.filter(|run| {
                templates.is_empty() && chosen.iter().any(|epic| epic.id == run.epic)
            });
            for Run { id: run, epic: id, .. } in Vec::from_iter(stuck.cloned()) {
                if !runs.run_again(&run, agent, land) {
                    warnings.push(format!(
                        "{id} goes on in its session; reopen it to give it another agent"
                    ));
                }
            }
            runs.queue(new);
            replacing.into_iter().for_each(|new| runs.replace_queued(new));
        };
        scheduler.change_runs(start).await?;
        scheduler.review().await;
        let now = scheduler.epic_file(&project).await?;
        Ok(Many {
            items: scheduler.epic_items(
                &project,
                &now,
                chosen.iter().filter_map(|epic| now.get(&epic.id)),
            ),
            warnings,
        })
    }
}

impl Perform<Scheduler> for WaitEpics {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<AwaitedEpics> {
        let deadline = self
            .timeout_ms
            .and_then(|millis| Instant::now().checked_add(Duration::from_millis(millis)));
        let project = scheduler.project(&self.scope).await?;
        let own_runs = || scheduler.runs_in(&project);
        let mut plans = scheduler.revision.subscribe();
        let mut events = scheduler.pool.registry().last_seq();
        let epic_file = scheduler.epic_file(&project).await?;
        let mut ids = self
            .ids
            .iter()
            .map(|id| Ok(epic_file.find(id)?.id.clone()))
            .collect::<Result<Vec<_>>>()?;
        loop {
            // Only runs that a whole pass has left alone are known to be at a standstill.
            let before = own_runs();
            scheduler.review().await;
            let runs = own_runs();
            let epic_file = scheduler.epic_file(&project).await?;
            let unseen: Vec<_> = runs
                .iter()
                .map(|run| run.epic.clone())
                .filter(|id| self.ids.is_empty() && !ids.contains(id))
                .collect();
            ids.extend(unseen);
            let items = scheduler.epic_items(
                &project,
                &epic_file,
                ids.iter().filter_map(|id| epic_file.get(id)),
            );
            // A run whose line is gone from the plan counts only if it has been named.
            let is_awaited = |run: &&Run| {
                ids.contains(&run.epic)
                    && (!self.ids.is_empty() || epic_file.get(&run.epic).is_some())
            };
            let awaited = || runs.iter().filter(is_awaited);
            let is_asking = |run: &Run| {
                if !run.is_active() {
                    return false;
                }
                let terminal =
                    run.session.as_ref().and_then(|session| scheduler.terminal_of(session));
                terminal.is_some_and(|t| {
                    t.read(|record| {
                        record.is_running() && record.tracker().blocking_question().is_some()
                    })
                })
            };
            let is_done = items.iter().all(|item| item.epic.status == Lane::Completed);
            let has_nothing_left = awaited().next().is_none() && self.ids.is_empty();
            let result = match awaited().next() {
                None if is_done => Verdict::Done,
                _ if awaited().any(is_asking) => Verdict::Question,
                Some(_) if runs == before && !runs.iter().any(Run::goes_on_by_itself) => {
                    Verdict::Incomplete
                }
                _ if has_nothing_left => Verdict::Incomplete,
                _ => Verdict::StillRunning,
            };
            let changed = async {
                tokio::select! {
                    _ = plans.changed() => {}
                    _ = events.changed() => {}
                }
            };
            let is_over = result != Verdict::StillRunning
                || match deadline {
                    Some(deadline) => {
                        deadline <= Instant::now() || timeout_at(deadline, changed).await.is_err()
                    }
                    None => {
                        changed.await;
                        false
                    }
                };
            if is_over {
                return Ok(AwaitedEpics { result, items });
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}
