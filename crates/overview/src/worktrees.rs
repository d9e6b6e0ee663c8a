//! What a terminal's tile shows of the worktree that it is in: its pull request and its ports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;
use ttypool_plan::ports::Ports;
use ttypool_pool::blocking;
use ttypool_protocol::Result;
use ttypool_protocol::ops::Tile;
use ttypool_protocol::pull_request::PullRequest;

/// Nothing announces that a program has begun to listen, so this often the ports are looked at.
const PORTS_INTERVAL: Duration = Duration::from_secs(2);

/// What one watcher knows of the worktrees, each by its root.
pub struct Worktrees {
    ports: Ports,
    listening: BTreeMap<PathBuf, Vec<u16>>,
    pull_requests: BTreeMap<PathBuf, PullRequest>,
    looked_at: Instant,
}

impl Worktrees {
    pub fn new(ports: Ports) -> Self {
        let (listening, pull_requests) = Default::default();
        Self { ports, listening, pull_requests, looked_at: Instant::now() }
    }

    pub fn holds(&self, tile: &Tile) -> bool {
        self.ports.worktree_around(Path::new(&tile.directory)).is_some()
    }

    /// When the ports are next to be looked at, if a terminal runs in a worktree.
    pub fn next_look(&self) -> Instant {
        self.looked_at + PORTS_INTERVAL
    }

    /// Looks at the ports, and returns whether any has changed.
    pub async fn look_at_ports(&mut self) -> Result<bool> {
        let ports = self.ports.clone();
        let listening = blocking(move || Ok(ports.listening())).await?;
        self.looked_at = Instant::now();
        Ok(std::mem::replace(&mut self.listening, listening) != self.listening)
    }

    /// Takes the pull requests as they are now, and returns whether any has changed.
    pub fn take_pull_requests(&mut self, now: BTreeMap<PathBuf, PullRequest>) -> bool {
        std::mem::replace(&mut self.pull_requests, now) != self.pull_requests
    }

    pub fn describe(&self, tile: &mut Tile) {
        if let Some(root) = self.ports.worktree_around(Path::new(&tile.directory)) {
            // A worktree that has been removed stays with its project, whose name its folder has.
            let folder =
                root.parent().and_then(|folder| folder.file_name()?.to_str()?.rsplit_once('-'));
            if let Some((project, _)) =
                folder.filter(|_| tile.branch.is_none() && !tile.item.tags.contains_key("project"))
            {
                project.clone_into(&mut tile.project);
            }
            tile.listening = self.listening.get(root).cloned().unwrap_or_default();
            tile.pull_request = self.pull_requests.get(root).cloned();
        }
    }

    /// Whether a port is shown, which has to go once its program has.
    pub fn has_ports(&self) -> bool {
        !self.listening.is_empty()
    }
}
