//! How far the work on each epic has got. It is kept apart from the plan, so that a run changes no
//! file that git tracks, and so that a pull, a switch or a stash cannot take it back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{EpicId, Error, Result, RunId};

use crate::{Project, files, results};

const FORMAT: u32 = 1;
const MAX_FILE_MIB: u64 = 256;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ProgressFile {
    version: u32,
    /// The project's `[worktree] check` as it was when an agent got an epic. It is empty if there
    /// was none.
    pub project_check: Option<String>,
    /// Each key is an id in lower case.
    pub epics: BTreeMap<String, Progress>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Progress {
    /// The status and owner in the plan when this was recorded. A later edit shows against them.
    planned: (Lane, Option<String>),
    status: Lane,
    pub owner: Option<String>,
    claim_id: Option<RunId>,
    /// This is only ever a summary that was reported here, and never the plan's.
    pub summary: Option<String>,
    branch: Option<String>,
    landed_commit: Option<String>,
    pub terms: Option<Terms>,
    /// The plan's status before a landing of other work completed or reopened it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_before_landing: Option<Lane>,
    /// It is kept from when an agent gets the epic until the plan says that it is completed.
    pub text: Option<Text>,
    /// The work is in the main checkout, so the plan there should say that it is completed.
    pub is_due: bool,
}

/// What an epic must meet, as it was when an agent got it or before a landing edited it. An edit of
/// the plan does not change it, since nothing tells the person's edit from an agent's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// The session that got the epic last. It is empty if none has.
    pub agent: String,
    /// This command must pass before the epic is completed.
    pub check: Option<String>,
    /// The epics with these ids must be completed before it starts.
    pub after: Vec<EpicId>,
    /// Its agents may cost this many US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
}

/// The rest of an epic, which is needed while a stash or a switch has taken its line away.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Text {
    id: EpicId,
    title: String,
    body: String,
}

impl Terms {
    /// The terms that `epic` has now, with no agent.
    pub(super) fn of(epic: &Epic) -> Self {
        let Epic { check, after, budget_usd, .. } = epic.clone();
        Self { agent: String::new(), check, after, budget_usd }
    }

    pub(super) fn are_those_of(&self, epic: &Epic) -> bool {
        self.check == epic.check && self.after == epic.after && self.budget_usd == epic.budget_usd
    }

    pub(super) fn take_from(&mut self, epic: &Epic) {
        *self = Self { agent: std::mem::take(&mut self.agent), ..Self::of(epic) };
    }
}

impl Text {
    pub fn of(Epic { id, title, body, .. }: &Epic) -> Self {
        Self { id: id.clone(), title: title.clone(), body: body.clone() }
    }
}

/// The progress file is inside `.git`, where `git clean` does not reach it and every pool finds it.
pub(super) fn path(project: &Project) -> PathBuf {
    let local = results::folder(&project.root).join("progress.json");
    // A project may have become a repository after work on it began.
    if local.exists() {
        return local;
    }
    let Some(checkout) = project.checkout() else { return local };
    let part = project.root.strip_prefix(&checkout.root).unwrap_or(&project.root);
    let name = ttypool_config::fnv1a(part.as_os_str().as_encoded_bytes());
    checkout.common.join(format!("ttypool/progress/{name:016x}.json"))
}

impl ProgressFile {
    pub fn read(path: &Path) -> Result<Self> {
        let Some(bytes) = files::read(path, MAX_FILE_MIB)? else { return Ok(Self::default()) };
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("cannot read {}: {cause}", path.display()))
        };
        let file: Self = serde_json::from_slice(&bytes).map_err(|error| {
            refuse(&error).hint("move it away; the epics are then as their plan has them")
        })?;
        if file.version > FORMAT {
            let cause = format!("format {} needs a newer ttypool", file.version);
            return Err(refuse(&cause).hint("upgrade ttypool"));
        }
        Ok(file)
    }

    pub fn write(&mut self, path: &Path, project: &Project) -> Result<()> {
        let local = results::folder(&project.root);
        if path.starts_with(&local) {
            files::make_ignored(&local)?;
        }
        self.version = FORMAT;
        files::write_json(path, self, 0o666)
    }
}

impl Progress {
    /// Stores the progress of `epic`. `planned` is its line in the plan, if that has one just now.
    pub fn record(&mut self, epic: &Epic, planned: Option<&Epic>) {
        if let Some(planned) = planned {
            self.planned = (planned.status, planned.owner.clone());
        }
        if planned.is_none_or(|planned| planned.summary != epic.summary) {
            self.summary.clone_from(&epic.summary);
        }
        self.status = epic.status;
        self.owner.clone_from(&epic.owner);
        self.claim_id.clone_from(&epic.claim_id);
        self.branch.clone_from(&epic.branch);
        self.landed_commit.clone_from(&epic.landed_commit);
        self.is_due &= epic.status == Lane::Completed;
        if self.text.is_some() {
            self.text = Some(Text::of(epic));
        }
    }

    fn is_claimed(&self) -> bool {
        self.claim_id.is_some() && self.text.is_some()
    }

    /// Whether the plan's status is one that a landing has brought, and that waits for the person.
    pub fn holds_status_of(&self, planned: &Epic) -> bool {
        let is_completed = |status| status == Lane::Completed;
        self.status_before_landing
            .is_some_and(|old| is_completed(old) != is_completed(planned.status))
    }

    /// Takes the terms and status from the plan, because the person has accepted what that says.
    pub fn accept(&mut self, planned: Option<&Epic>) {
        if planned.is_some_and(|planned| self.holds_status_of(planned)) {
            // The plan's status now shows as an edit, even if it has been recorded since.
            self.planned.0 = self.status_before_landing.unwrap_or(self.planned.0);
        }
        self.status_before_landing = None;
        self.terms.take_if(|terms| terms.agent.is_empty());
        if let Some((terms, planned)) = self.terms.as_mut().zip(planned) {
            terms.take_from(planned);
        }
    }

    /// Whether an edit of the plan, by hand or by git, has moved the epic since this was recorded.
    fn is_overruled_by(&self, planned: &Epic) -> bool {
        if (planned.status, &planned.owner) == (self.planned.0, &self.planned.1)
            || self.holds_status_of(planned)
        {
            return false;
        }
        let has_check = self.terms.as_ref().is_some_and(|terms| terms.check.is_some());
        match planned.status {
            Lane::Completed => self.status != Lane::Completed && !has_check,
            // This is also what a stash of an assignment looks like.
            Lane::Open => !self.is_claimed(),
            Lane::Assigned | Lane::InProgress => !self.is_claimed() || planned.owner != self.owner,
        }
    }

    /// Returns the epic as commands show it.
    pub fn merged_with(&self, planned: &Epic) -> Epic {
        let mut epic = planned.clone();
        epic.summary = self.summary.clone().or(epic.summary);
        epic.branch.clone_from(&self.branch);
        if let Some(terms) = &self.terms {
            epic.check.clone_from(&terms.check);
            epic.after.clone_from(&terms.after);
            epic.budget_usd = terms.budget_usd;
        }
        let is_overruled = self.is_overruled_by(planned);
        if !is_overruled {
            epic.status = self.status;
        }
        // A run finishes its turn even if the plan says that the epic is completed.
        if !is_overruled || epic.status == Lane::Completed {
            epic.owner.clone_from(&self.owner);
            epic.claim_id.clone_from(&self.claim_id);
            epic.landed_commit.clone_from(&self.landed_commit);
        }
        epic
    }

    /// Rebuilds an epic that the plan lacks, if it has a run, or work in a worktree.
    pub fn without_plan(&self) -> Option<Epic> {
        if self.claim_id.is_none() && self.branch.is_none() {
            return None;
        }
        let Text { id, title, body } = self.text.clone()?;
        let (status, owner) = self.planned.clone();
        Some(self.merged_with(&Epic { id, title, body, status, owner, ..Epic::default() }))
    }

    /// Whether the plan now shows the epic as completed, so that its terms need not be kept any
    /// longer.
    pub fn has_plan_caught_up(&self, planned: &Epic) -> bool {
        let is_in_base = self.is_due || self.branch.is_none() || self.landed_commit.is_some();
        let is_behind = self.text.is_some() || self.is_due || self.planned.0 != Lane::Completed;
        planned.status == Lane::Completed
            && self.status == Lane::Completed
            && is_in_base
            && is_behind
    }

    /// Lets edits of the plan count for the epic again. Terms that were edited there meanwhile stay
    /// as they were.
    pub fn release(&mut self, planned: Option<&Epic>) {
        self.terms.take_if(|terms| planned.is_none_or(|planned| terms.are_those_of(planned)));
        self.text = None;
        self.is_due = false;
    }
}
