//! Which epics may run. Those that were made through this pool may. Those that came with a project's
//! files, as in a clone, may once the user has trusted the project.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ttypool_plan::Project;
use ttypool_protocol::plan::{Epic, ProjectItem};
use ttypool_protocol::{Code, Error, Result};

use crate::Pool;

/// By the project's root.
pub type Trust = BTreeMap<PathBuf, Grant>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    pub is_whole: bool,
    /// The epics made here, each with the check that it was given here.
    pub own: BTreeMap<String, Option<String>>,
}

pub fn refusal(project: &Project, what: &str) -> Error {
    Error::new(
        Code::Conflict,
        format!("{what} came with the files of {}, which is not trusted", project.name),
    )
    .hint("the user can allow it with `ttypool project trust`")
}

impl Pool {
    pub fn trusts(&self, project: &Project) -> bool {
        self.planner
            .trust
            .read(|trust| trust.get(&project.root).is_some_and(|grant| grant.is_whole))
    }

    pub fn is_own(&self, project: &Project, epic: &Epic) -> bool {
        let is_as_given = |check: &Option<String>| epic.check.is_none() || *check == epic.check;
        self.planner.trust.read(|trust| {
            trust
                .get(&project.root)
                .and_then(|grant| grant.own.get(&epic.id))
                .is_some_and(is_as_given)
        })
    }

    pub fn require_trust(&self, project: &Project, epic: &Epic) -> Result<()> {
        match self.trusts(project) || self.is_own(project, epic) {
            true => Ok(()),
            false => Err(refusal(project, &format!("the epic {}", epic.id))),
        }
    }

    pub async fn change_trust(
        &self,
        project: &Project,
        change: impl FnOnce(&mut Grant),
    ) -> Result<()> {
        let change = |trust: &mut Trust| {
            change(trust.entry(project.root.clone()).or_default());
            trust.retain(|_, grant| *grant != Grant::default());
            Ok(())
        };
        self.planner.trust.change(&self.registry, change).await.map(|()| self.planner.stir())
    }

    pub async fn adopt(&self, project: &Project, epic: &Epic) -> Result<()> {
        self.change_trust(project, |grant| {
            drop(grant.own.insert(epic.id.clone(), epic.check.clone()))
        })
        .await
    }

    pub fn project_item(&self, project: &Project) -> ProjectItem {
        let path = ttypool_plan::files::text_of(&project.root);
        ProjectItem { name: project.name.clone(), path, trusted: self.trusts(project) }
    }
}
