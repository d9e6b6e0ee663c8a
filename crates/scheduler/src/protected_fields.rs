//! Protecting an epic's check and dependencies, and the project's check, from the agent that does
//! the epic. `ttypool_plan` calls these fields the epic's terms. This guards against an eager
//! agent, and is no sandbox.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::epics::{EpicFile, LandedEdit};
use ttypool_pool::blocking;
use ttypool_protocol::Result;
use ttypool_protocol::ops::Caller;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::text::brief;

use crate::Scheduler;

/// A client of the HTTP or MCP server has one of these names until it gives its own.
const UNNAMED: [&str; 2] = ["http", "mcp"];

/// Who makes a request, and from where.
pub(crate) struct Requester<'a> {
    pub caller: &'a Caller,
    /// The directory that the caller is in. It is empty if the caller is not on this machine.
    pub directory: &'a str,
}

/// What is known of the session that has got an epic.
#[derive(Default)]
struct Agent {
    name: String,
    /// Its terminal, if it has one in the pool.
    target: Option<String>,
    engine: Option<String>,
}

impl Agent {
    /// Whether the caller of that name may be this agent. `is_in_worktree` says whether it is in
    /// the epic's worktree, and is `None` if the epic has none or the caller has no directory.
    fn may_be(&self, caller: &str, is_in_worktree: Option<bool>) -> bool {
        if caller == self.name || self.target.as_deref() == Some(caller) {
            return true;
        }
        if caller.strip_prefix(LOCAL).is_some_and(|rest| rest.starts_with(':')) {
            return false;
        }
        // Every copy of an agent's program gives the same name over MCP.
        let is_of_its_kind = self.engine.as_ref().is_some_and(|engine| caller.contains(engine));
        is_in_worktree
            .unwrap_or(self.target.is_none() || is_of_its_kind || UNNAMED.contains(&caller))
    }
}

impl Scheduler {
    /// Whether `caller`, who works in `directory`, may be the agent that has got `epic`.
    pub(crate) async fn is_agent_of(
        &self,
        project: &Project,
        epic_file: &EpicFile,
        epic: &Epic,
        Requester { caller, directory }: Requester<'_>,
    ) -> Result<bool> {
        let given = epic_file.terms(&epic.id).map(|terms| &terms.agent);
        if caller.is_person || given.or(epic.owner.as_ref()).is_none() {
            return Ok(false);
        }
        let project = project.clone();
        let branch = epic.branch.clone();
        let directory = directory.to_owned();
        let is_in_worktree = blocking(move || {
            if directory.is_empty() {
                return Ok(None);
            }
            Ok(branch.map(|branch| project.branch_at(Path::new(&directory)) == Some(branch)))
        })
        .await?;
        let agent = |name: &String| {
            let owner = self.owner(name).unwrap_or_default();
            let target = self.terminal_of(&owner).map(|terminal| terminal.target());
            Agent { name: name.clone(), target, engine: owner.engine }
        };
        let mut agents = given.into_iter().chain(&epic.owner).map(agent);
        Ok(agents.any(|agent| agent.may_be(&caller.name, is_in_worktree)))
    }

    /// Returns whether the caller may change an epic's check and dependencies. The person may, and
    /// so may the epic's maker unless that is also its agent.
    pub(crate) async fn may_change_protected_fields(
        &self,
        project: &Project,
        epic_file: &EpicFile,
        epic: &Epic,
        requester: Requester<'_>,
    ) -> Result<bool> {
        let caller = requester.caller;
        let maker = self.local_epic(project, &epic.id).and_then(|local| local.maker);
        Ok(caller.is_person
            || (maker.as_ref() == Some(&caller.name)
                && !self.is_agent_of(project, epic_file, epic, requester).await?))
    }

    /// The checks that any worktree of the project must pass. While work is under way, an edit of
    /// the project's config adds its check to the earlier one, and does not replace that.
    pub(super) async fn project_checks(
        &self,
        project: &Project,
        epic_file: &EpicFile,
    ) -> Result<Vec<String>> {
        let mut checks = vec![self.worktree_settings(project).await?.check];
        let kept = if self.trusts(project) { epic_file.kept_project_check() } else { None };
        match kept {
            Some(kept) if kept.is_empty() => {
                checks.insert(0, self.pool.config().await?.worktree.check)
            }
            kept => checks.splice(..0, kept.cloned()).for_each(drop),
        }
        checks.retain(|check| !check.is_empty());
        checks.dedup();
        Ok(checks)
    }

    /// Holds back the edits that `branch` makes to the protected fields of other epics, until the
    /// person accepts them. It returns a warning if there are any.
    pub(super) async fn hold_landed_edits(
        self: &Arc<Self>,
        project: &Project,
        branch: &str,
        mut edits: Vec<LandedEdit>,
    ) -> Result<Option<String>> {
        if edits.is_empty() {
            return Ok(None);
        }
        let epic_file = self.epic_file(project).await?;
        // The landing has run the checks of its own epics, which are protected already.
        let is_its_own = |id: &str| {
            epic_file.terms(id).is_some()
                && epic_file.get(id).is_some_and(|epic| epic.branch.as_deref() == Some(branch))
        };
        edits.retain(|edit| !is_its_own(&edit.old.id));
        let changed = edits.iter().filter(|edit| !edit.is_deleted);
        let ids = changed.map(|edit| edit.old.id.as_str()).collect::<Vec<_>>().join(", ");
        self.change_epic_file(project, move |epic_file| {
            edits.iter().for_each(|edit| epic_file.hold(edit));
            Ok(())
        })
        .await?;
        Ok((!ids.is_empty()).then(|| {
            format!(
                "the work has changed the check, dependencies or status of {}; that waits until the user accepts it with `ttypool project trust`",
                brief(&ids, 1000)
            )
        }))
    }

    /// The project's own `[worktree] check`, if its config can be read.
    async fn configured_check(project: &Project) -> Option<String> {
        let project = project.clone();
        blocking(move || project.worktree_settings()).await.ok().map(|settings| settings.check)
    }

    /// What is wrong in the plan, and which edits have not taken effect.
    pub(crate) async fn plan_warnings(
        self: &Arc<Self>,
        project: &Project,
        epic_file: &Arc<EpicFile>,
    ) -> Vec<String> {
        let own = Arc::clone(epic_file);
        let mut warnings = blocking(move || Ok(own.problems())).await.unwrap_or_default();
        if let Some(kept) = epic_file.kept_project_check().filter(|kept| !kept.is_empty())
            && Self::configured_check(project).await.is_some_and(|now| now != *kept)
        {
            warnings.push(format!(
                "[worktree] check was changed while an agent had an epic, so `{kept}` must pass too; the user can accept the change with `ttypool project trust`"
            ));
        }
        warnings
    }

    /// Protects the fields of epics that were assigned to a session by hand, and ends the
    /// protection of those that are done.
    pub(super) async fn review_protected_fields(self: &Arc<Self>, project: &Project) -> Result<()> {
        let epic_file = self.epic_file(project).await?;
        let mut is_known = HashMap::new();
        let is_newly_given = |epic: &&Epic| {
            matches!(epic.status, Lane::Assigned | Lane::InProgress)
                && epic_file.terms(&epic.id).is_none()
                // Any other owner may be a colleague, whose changes come with a pull.
                && epic.owner.clone().is_some_and(|name| {
                    *is_known.entry(name).or_insert_with_key(|name| self.owner(name).is_some())
                })
        };
        let given: Vec<_> =
            epic_file.epics().filter(is_newly_given).map(|e| e.id.clone()).collect();
        let kept = epic_file.kept_project_check().cloned();
        let is_at_work = epic_file.has_work_under_way() || !given.is_empty();
        let wanted = match (&kept, is_at_work) {
            (None, true) if self.trusts(project) => Self::configured_check(project).await,
            (Some(_), false) if Self::configured_check(project).await == kept => None,
            _ => kept.clone(),
        };
        if given.is_empty() && wanted == kept && epic_file.is_settled() {
            return Ok(());
        }
        self.change_epic_file(project, move |epic_file| {
            given.iter().try_for_each(|id| epic_file.freeze_terms(id))?;
            if epic_file.kept_project_check() == kept.as_ref() {
                epic_file.keep_project_check(wanted);
            }
            epic_file.settle()
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_that_cannot_be_told_from_an_epics_agent_counts_as_it() {
        let in_pool = Agent {
            name: "epic-1".to_owned(),
            target: Some("local:epic-1".to_owned()),
            engine: Some("codex".to_owned()),
        };
        let outside = Agent { name: "session-123".to_owned(), ..Agent::default() };
        for (agent, caller, is_in_worktree, expected) in [
            (&in_pool, "local:epic-1", Some(false), true),
            (&in_pool, "local:planner", Some(true), false),
            (&in_pool, "codex-mcp-client", Some(true), true),
            (&in_pool, "codex-mcp-client", Some(false), false),
            (&in_pool, "codex-mcp-client", None, true),
            (&in_pool, "http", None, true),
            (&in_pool, "dashboard", None, false),
            (&in_pool, "script", None, false),
            (&outside, "script", None, true),
            (&outside, "session-123", Some(false), true),
            (&outside, "local:planner", None, false),
        ] {
            assert_eq!(
                agent.may_be(caller, is_in_worktree),
                expected,
                "{caller} {is_in_worktree:?}"
            );
        }
    }
}
