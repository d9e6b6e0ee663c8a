//! `project add`, `list`, `remove`, `trust` and `show`.

use std::sync::Arc;

use ttypool_config::project_layout::ProjectLayout;
use ttypool_plan::checkout::Checkout;
use ttypool_plan::epics::EpicFile;
use ttypool_plan::files::text_of;
use ttypool_plan::projects::{Projects, real_path};
use ttypool_plan::{Project, activity};
use ttypool_pool::{Call, Perform, blocking};
use ttypool_protocol::ops::{
    AddProject, Caller, ListProjects, Many, One, ProjectView, RemoveProject, Scope, ShowProject,
    TrustProject, Trusted,
};
use ttypool_protocol::plan::ProjectItem;
use ttypool_protocol::{Code, Error, Result};

use super::without_warnings;
use crate::Scheduler;
use crate::protected_fields::Requester;

impl Scheduler {
    /// Refuses an agent that is working on one of the project's epics. It must not take away the
    /// trust under which its own epic runs.
    async fn refuse_agent_at_work(
        self: &Arc<Self>,
        caller: &Caller,
        project: &Project,
        scope: &Scope,
    ) -> Result<()> {
        let Ok(epic_file) = self.epic_file(project).await else { return Ok(()) };
        let runs = self.runs.get();
        let at_work = runs.iter().filter(|run| run.root == project.root && run.is_active());
        for epic in at_work.filter_map(|run| epic_file.get(&run.epic)) {
            let requester = Requester { caller, directory: &scope.caller_directory };
            if self.is_agent_of(project, &epic_file, epic, requester).await? {
                let message = format!("the agent of {} cannot change its project's trust", epic.id);
                return Err(Error::new(Code::Held, message).hint("ask the user to do it"));
            }
        }
        Ok(())
    }
}

impl Perform<Scheduler> for AddProject {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<One<ProjectItem>> {
        let places = scheduler.pool.places().clone();
        let Self { scope, name } = self;
        let add = move || {
            Projects::add(
                &places,
                scope.project.as_deref(),
                &scope.caller_directory,
                name.as_deref(),
            )
        };
        let project = blocking(add).await?;
        scheduler.review().await;
        Ok(without_warnings(scheduler.project_item(&project)))
    }
}

impl Perform<Scheduler> for ListProjects {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<Many<ProjectItem>> {
        let scheduler = Arc::clone(scheduler);
        blocking(move || {
            let projects: Vec<_> = Projects::read(scheduler.pool.places())?.all().collect();
            let gone = projects.iter().filter(|project| !project.root.is_dir());
            let warnings =
                gone.map(|project| format!("the directory of {} is gone", project.name)).collect();
            Ok(Many {
                items: projects.iter().map(|project| scheduler.project_item(project)).collect(),
                warnings,
            })
        })
        .await
    }
}

impl Perform<Scheduler> for RemoveProject {
    async fn perform(
        self,
        scheduler: &Arc<Scheduler>,
        call: Call<Self>,
    ) -> Result<One<ProjectItem>> {
        // A project whose folder is gone has no agent at work.
        if let Ok(project) = scheduler.project(&self.scope).await {
            scheduler.refuse_agent_at_work(&call.caller, &project, &self.scope).await?;
        }
        let places = scheduler.pool.places().clone();
        let Scope { project, caller_directory, .. } = self.scope;
        let project =
            blocking(move || Projects::remove(&places, project.as_deref(), &caller_directory))
                .await?;
        scheduler
            .change_trust(&project, |project_trust| *project_trust = Default::default())
            .await?;
        scheduler.review().await;
        Ok(without_warnings(scheduler.project_item(&project)))
    }
}

impl Perform<Scheduler> for TrustProject {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Trusted> {
        if self.trusted == Some(true) && !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the user can trust a project")
                .hint("ask them to run `ttypool project trust` in a terminal of their own"));
        }
        let mut project = scheduler.project(&self.scope).await?;
        if self.trusted == Some(false) {
            scheduler.refuse_agent_at_work(&call.caller, &project, &self.scope).await?;
        }
        let epic_file = scheduler.epic_file(&project).await?;
        let own = project.clone();
        let settings = blocking(move || own.worktree_settings()).await?;
        let checks = epic_file
            .epics()
            .map(|epic| epic_file.planned(&epic.id).unwrap_or(epic))
            .filter_map(|epic| Some((format!("check of {}", epic.id), epic.check.clone()?)));
        let settings = [
            ("copy", settings.copy.join(" ")),
            ("setup", settings.setup),
            ("teardown", settings.teardown),
            ("check", settings.check),
        ];
        let settings = settings
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(key, text)| (format!("worktree {key}"), text));
        let root = project.root.clone();
        // A layout with a mistake runs nothing, and must not keep the board from opening.
        let layout = blocking(move || ProjectLayout::load(&root)).await.ok().flatten();
        let panes = (layout.iter().flat_map(ProjectLayout::panes))
            .filter(|pane| !pane.command.is_empty())
            .map(|pane| (format!("layout pane {}", pane.name), pane.command.join(" ")));
        let commands = settings
            .chain(panes)
            .chain(checks)
            .map(|(source, command)| format!("{source}: {command}"))
            .collect();
        if let Some(trusted) = self.trusted {
            project = scheduler.select_project_for_work(&self.scope).await?;
            scheduler
                .change_trust(&project, |project_trust| project_trust.is_whole = trusted)
                .await?;
            if trusted && epic_file.keeps_terms() {
                let accept = |epic_file: &mut EpicFile| {
                    epic_file.accept_terms();
                    Ok(())
                };
                scheduler.change_epic_file(&project, accept).await?;
            }
            scheduler.review().await;
        }
        Ok(Trusted { item: scheduler.project_item(&project), commands })
    }
}

impl Perform<Scheduler> for ShowProject {
    async fn perform(self, scheduler: &Arc<Scheduler>, _: Call<Self>) -> Result<ProjectView> {
        let project = scheduler.project(&self.scope).await?;
        let Scope { project: wanted, caller_directory, origin, .. } = self.scope;
        let git = scheduler.git_for(&project, origin.clone()).await?;
        let Many { items: sessions, warnings } =
            scheduler.cards(Some(project.clone()), origin).await?;
        let mut view = ProjectView {
            item: scheduler.project_item(&project),
            sessions,
            warnings,
            ..ProjectView::default()
        };
        blocking(move || {
            let named = wanted.and_then(|path| real_path(&path, &caller_directory));
            let root = project.root_for(&named.unwrap_or(caller_directory.into()));
            let is_cut;
            (view.files, is_cut) = activity::file_tree(&root);
            view.warnings.extend(is_cut.then(|| {
                format!("it has more than {} files; the deepest are left out", activity::MAX_FILES)
            }));
            if let Some(checkout) = Checkout::around(&root) {
                view.worktree = (root != project.root).then(|| text_of(&root));
                view.branch = checkout.head();
                match activity::changes(&git, &root)
                    .and_then(|changes| Ok((changes, activity::commits(&git, &root)?)))
                {
                    Ok(found) => (view.changes, view.commits) = found,
                    Err(error) => view.warnings.push(error.message),
                }
            }
            Ok(view)
        })
        .await
    }
}
