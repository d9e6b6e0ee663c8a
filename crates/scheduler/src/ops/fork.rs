//! `session fork`.

use std::sync::Arc;

use ttypool_plan::turn_snapshots::{Place, Snapshots};
use ttypool_pool::{Call, Perform, blocking};
use ttypool_protocol::ops::{Fork, Scope};
use ttypool_protocol::session::Session;
use ttypool_protocol::{Error, Result};

use crate::Scheduler;

impl Perform<Scheduler> for Fork {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Session> {
        let mut open = scheduler.sessions.plan_fork(self, &call).await?;
        let is_opened = call.pool.registry().launched_by(&call.request_id).is_some();
        if let Some(name) = open.worktree.as_ref().filter(|_| !is_opened) {
            let scope = Scope { caller_directory: open.cwd.clone(), ..Scope::default() };
            let project = scheduler.select_project(&scope).await?;
            let git = scheduler.git_for(&project, Some(open.origin.clone())).await?;
            // The copy replaces what the worktree has, so that must be a new one.
            let cwd = scheduler.worktree_for(&open, name, false, &call.request_id).await?;
            let directories = [std::mem::replace(&mut open.cwd, cwd.clone()), cwd];
            blocking(move || match directories.map(|own| Place::around(own.as_ref())) {
                [Some(from), Some(to)] => Snapshots::new(git, from).copy_to(&to.root),
                _ => Err(Error::failed("copy the session's work", "its checkout has gone")),
            })
            .await?;
        }
        scheduler.sessions.open_session(open, call.for_part()).await
    }
}
