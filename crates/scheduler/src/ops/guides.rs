//! Skills, agents and instructions, and `project sync`.

use std::sync::Arc;

use ttypool_plan::guides;
use ttypool_plan::projects::real_path;
use ttypool_pool::{Call, Perform, blocking};
use ttypool_protocol::ops::{
    EditGuide, EditedGuide, ImportSkill, ListGuides, Many, One, SyncProject, Synced,
};
use ttypool_protocol::plan::{Guide, GuideKind};
use ttypool_protocol::{Code, Error, Result};

use crate::Scheduler;

impl Perform<Scheduler> for ListGuides {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Many<Guide>> {
        let project = scheduler.project(&self.scope).await?;
        let kinds = GuideKind::ALL
            .into_iter()
            .filter(move |kind| self.kind.is_none_or(|only| only == *kind));
        blocking(move || {
            let has_skills = kinds.clone().any(|kind| kind == GuideKind::Skill);
            Ok(Many {
                items: kinds.flat_map(|kind| guides::list(&project, kind)).collect(),
                warnings: if has_skills { guides::skipped_skills(&project) } else { Vec::new() },
            })
        })
        .await
    }
}

impl Perform<Scheduler> for EditGuide {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<EditedGuide> {
        let project = scheduler.select_project(&self.scope).await?;
        let (item, text) =
            blocking(move || guides::edit(&project, self.kind, &self.name, self.text)).await?;
        Ok(EditedGuide { item, text })
    }
}

impl Perform<Scheduler> for ImportSkill {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<One<Guide>> {
        let project = scheduler.select_project(&self.scope).await?;
        blocking(move || {
            let source = real_path(&self.path, &self.scope.caller_directory).ok_or_else(|| {
                Error::new(Code::NotFound, format!("there is no folder {:?}", self.path))
                    .hint("name the folder of one skill")
            })?;
            guides::import_skill(&project, &source, self.name.as_deref())
                .map(super::without_warnings)
        })
        .await
    }
}

impl Perform<Scheduler> for SyncProject {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Synced> {
        let project = scheduler.select_project(&self.scope).await?;
        blocking(move || guides::sync(&project)).await
    }
}
