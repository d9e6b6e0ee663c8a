//! Which epics may run. Those that were made through this pool may, as long as their text is what it
//! was given here. Anything that came with a project's files, as in a clone or a pull, may once the
//! user has trusted the project.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use ttypool_plan::Project;
use ttypool_plan::epics::EpicFile;
use ttypool_protocol::plan::{Epic, ProjectItem};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, EpicId, Error, Result};

use crate::Scheduler;

/// What may run in each project, by the project's root.
pub type Trust = BTreeMap<PathBuf, ProjectTrust>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectTrust {
    pub is_whole: bool,
    /// The epics that were made through this pool, by id.
    pub made: BTreeMap<EpicId, LocalEpic>,
    /// Earlier versions kept only each epic's check. [`Scheduler::upgrade_trust`] moves these to
    /// `made`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    own: BTreeMap<String, Option<String>>,
}

/// An epic that was made here, with a digest of each text that reaches an agent or a shell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LocalEpic {
    /// The name of the caller. A file in the inbox folder has none.
    pub maker: Option<String>,
    pub title: String,
    pub body: String,
    pub check: String,
}

/// Git may give a checkout other line endings, so they do not count.
fn digest_of(text: &str) -> String {
    STANDARD_NO_PAD.encode(digest(&SHA256, text.replace("\r\n", "\n").as_bytes()))
}

impl LocalEpic {
    pub(crate) fn of(epic: &Epic, maker: Option<String>) -> Self {
        let check = digest_of(epic.check.as_deref().unwrap_or_default());
        Self { maker, title: digest_of(&epic.title), body: digest_of(&epic.body), check }
    }
}

pub fn refusal(project: &Project, what: &str) -> Error {
    Error::new(
        Code::Conflict,
        format!("{what} came with the files of {}, which is not trusted", project.name),
    )
    .hint("the user can allow it with `ttypool project trust`")
}

impl Scheduler {
    pub(crate) fn trusts(&self, project: &Project) -> bool {
        self.trust.read(|trust| {
            trust.get(&project.root).is_some_and(|project_trust| project_trust.is_whole)
        })
    }

    pub(crate) fn local_epic(&self, project: &Project, id: &str) -> Option<LocalEpic> {
        self.trust.read(|trust| trust.get(&project.root)?.made.get(id).cloned())
    }

    /// Refuses an epic that may not be given to an agent.
    pub(crate) fn require_trust(&self, project: &Project, epic: &Epic) -> Result<()> {
        if self.trusts(project) {
            return Ok(());
        }
        let Some(made) = self.local_epic(project, &epic.id) else {
            return Err(refusal(project, &format!("the epic {}", epic.id)));
        };
        let now = LocalEpic::of(epic, None);
        let field = match () {
            () if now.title != made.title => "title",
            () if now.body != made.body => "body",
            () => return self.require_trusted_check(project, epic),
        };
        Err(refusal(project, &format!("a change to the {field} of {}", epic.id)))
    }

    /// Refuses an epic whose check may not be run, or whose check has been removed by someone who
    /// is not trusted.
    pub(crate) fn require_trusted_check(&self, project: &Project, epic: &Epic) -> Result<()> {
        let what = match self.local_epic(project, &epic.id) {
            _ if self.trusts(project) => return Ok(()),
            Some(made) if made.check != LocalEpic::of(epic, None).check => {
                "a change to the check of"
            }
            None if epic.check.is_some() => "the epic",
            _ => return Ok(()),
        };
        Err(refusal(project, &format!("{what} {}", epic.id)))
    }

    pub(crate) async fn change_trust(
        &self,
        project: &Project,
        change: impl FnOnce(&mut ProjectTrust),
    ) -> Result<()> {
        let change = |trust: &mut Trust| {
            change(trust.entry(project.root.clone()).or_default());
            trust.retain(|_, project_trust| *project_trust != ProjectTrust::default());
            Ok(())
        };
        self.trust.change(change).await.map(|()| self.note_change())
    }

    /// Notes that `epic` was made here. A second try of the request changes nothing.
    pub(crate) async fn trust_local_epic(
        &self,
        project: &Project,
        epic: &Epic,
        maker: Option<String>,
    ) -> Result<()> {
        self.change_trust(project, |project_trust| {
            project_trust.made.entry(epic.id.clone()).or_insert_with(|| LocalEpic::of(epic, maker));
        })
        .await
    }

    /// An earlier version's epic is trusted with the title and body that it has when first seen.
    pub(super) async fn upgrade_trust(
        &self,
        project: &Project,
        epic_file: &EpicFile,
    ) -> Result<()> {
        let has_old = |trust: &Trust| {
            let project_trust = trust.get(&project.root);
            project_trust.is_some_and(|project_trust| {
                project_trust.own.keys().any(|id| epic_file.get(id).is_some())
            })
        };
        if !self.trust.read(has_old) {
            return Ok(());
        }
        self.change_trust(project, |ProjectTrust { own, made, .. }| {
            own.retain(|id, check| {
                let Some(epic) = epic_file.get(id) else { return true };
                // That version let a check be taken out by hand.
                let check = if epic.check.is_some() { check.take() } else { None };
                made.insert(
                    id.as_str().into(),
                    LocalEpic::of(&Epic { check, ..epic.clone() }, None),
                );
                false
            });
        })
        .await
    }

    pub(crate) fn project_item(&self, project: &Project) -> ProjectItem {
        let path = ttypool_plan::files::text_of(&project.root);
        ProjectItem {
            name: project.name.clone(),
            path,
            trusted: self.trusts(project),
            endpoint_id: LOCAL.into(),
        }
    }
}
