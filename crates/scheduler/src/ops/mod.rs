//! The operations on projects.

mod board;
mod cancelling;
mod epics;
mod fork;
mod guides;
mod moving;
mod projects;
mod pull_requests;
mod running;
mod worktrees;

use ttypool_plan::Project;
use ttypool_plan::projects::Projects;
use ttypool_pool::blocking;
use ttypool_protocol::Result;
use ttypool_protocol::ops::{One, Scope};

use crate::Scheduler;

fn without_warnings<T>(item: T) -> One<T> {
    One { item, warnings: Vec::new() }
}

impl Scheduler {
    async fn project(&self, scope: &Scope) -> Result<Project> {
        let places = self.pool.places().clone();
        let wanted = scope.project.clone();
        let from = scope.caller_directory.clone();
        blocking(move || Projects::read(&places)?.find(wanted.as_deref(), &from)).await
    }

    /// Finds the project for an operation that changes it. It is registered and watched from then
    /// on.
    async fn select_project(&self, scope: &Scope) -> Result<Project> {
        let places = self.pool.places().clone();
        let wanted = scope.project.clone();
        let from = scope.caller_directory.clone();
        let project = blocking(move || Projects::select(&places, wanted.as_deref(), &from)).await?;
        self.note_change();
        Ok(project)
    }

    /// Does what [`Self::select_project`] does, and remembers the caller's environment for the
    /// agents and checks that the operation may start.
    async fn select_project_for_work(&self, scope: &Scope) -> Result<Project> {
        let project = self.select_project(scope).await?;
        self.remember_origin(&project, scope.origin.clone());
        Ok(project)
    }
}
