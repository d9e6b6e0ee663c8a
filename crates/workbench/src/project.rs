//! A project on any machine.

use ttypool_client::Client;
use ttypool_protocol::ops::{ListWorktrees, Scope};
use ttypool_protocol::plan::Worktree;
use ttypool_protocol::{EndpointId, Result};

/// A project, by its machine and by a directory in it.
#[derive(Clone, Default)]
pub struct Project {
    pub endpoint: EndpointId,
    pub path: String,
}

impl Project {
    pub fn scope(&self) -> Scope {
        Scope {
            endpoint: Some(self.endpoint.clone()),
            ..ttypool_client::scope(Some(self.path.clone()))
        }
    }

    /// Returns the worktree that holds its directory, if ttypool has made one.
    pub fn worktree_around(&self, client: &Client) -> Result<Option<Worktree>> {
        let list =
            ListWorktrees { scope: self.scope(), removed: false, around: Some(self.path.clone()) };
        Ok(client.call(list)?.items.pop())
    }
}
