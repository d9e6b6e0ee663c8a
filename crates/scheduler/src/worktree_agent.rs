//! What runs in a worktree: its terminals, its ports, and the agent that its prompts go to.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ttypool_plan::Project;
use ttypool_plan::ports::Ports;
use ttypool_plan::worktrees::{Repository, WorktreeRecord};
use ttypool_pool::{Call, Record, Terminal, blocking, log};
use ttypool_protocol::ops::{Operation, SendPrompt, millis};
use ttypool_protocol::plan::{TreeState, Worktree};
use ttypool_protocol::session::Delivery;
use ttypool_protocol::{Code, Error, PromptId, Result};
use ttypool_sessions::Expected;

use crate::Scheduler;
use crate::owner::owner_in;
use crate::trees::in_repository;

const START_TIMEOUT: Duration = Duration::from_secs(60);
/// A prompt that has not been typed by then stays in the agent's queue.
const SEND_TIMEOUT: Duration = Duration::from_secs(5);

impl Scheduler {
    pub(crate) fn terminals_in(&self, directory: &Path) -> Vec<Arc<Terminal>> {
        let is_inside =
            |record: &Record| Path::new(&owner_in(record).directory).starts_with(directory);
        let mut terminals = self.pool.registry().visible();
        terminals.retain(|terminal| terminal.read(is_inside));
        terminals
    }

    /// The terminal of the agent that runs in a worktree, or last did, and whether it runs.
    fn agent_in(&self, directory: &Path) -> Option<(Arc<Terminal>, bool)> {
        let rank = |record: &Record| {
            let is_live = record.is_running() && record.tracker().has_agent();
            owner_in(record).engine.map(|_| (is_live, record.created_at))
        };
        let terminals = self.terminals_in(directory).into_iter();
        let ranked = terminals.filter_map(|terminal| Some((terminal.read(rank)?, terminal)));
        ranked.max_by_key(|(rank, _)| *rank).map(|((is_live, _), terminal)| (terminal, is_live))
    }

    /// Adds what the pool knows of these worktrees to what git has said.
    pub(crate) async fn describe_worktrees(
        self: &Arc<Self>,
        project: &Project,
        mut items: Vec<Worktree>,
    ) -> Result<Vec<Worktree>> {
        let (scheduler, project) = (Arc::clone(self), project.clone());
        blocking(move || {
            let ports = Ports::of(scheduler.pool.places());
            let is_there =
                |item: &&mut Worktree| item.base.is_some() && item.state != TreeState::Missing;
            let own = Vec::from_iter(items.iter_mut().filter(is_there));
            if own.is_empty() {
                return Ok(items);
            }
            let roots = Vec::from_iter(own.iter().map(|item| Path::new(&item.path)));
            let firsts =
                ports.first_ports(&roots).inspect_err(|error| log(error)).unwrap_or_default();
            let mut listening = ports.listening();
            for (index, item) in own.into_iter().enumerate() {
                let root = Path::new(&item.path);
                item.port = firsts.get(index).copied();
                item.listening = listening.remove(root).unwrap_or_default();
                item.target = scheduler.agent_in(root).map(|(terminal, _)| terminal.target());
                item.pull_request = scheduler.pull_request_of(&project, item.branch.as_deref());
            }
            Ok(items)
        })
        .await
    }

    pub(crate) async fn worktree_item(
        self: &Arc<Self>,
        project: &Project,
        repository: &Repository,
        tree: WorktreeRecord,
    ) -> Result<Worktree> {
        // Its record may have changed since it was found.
        let item = in_repository(repository, move |git| git.item(&git.find(&tree.name)?)).await?;
        Ok(self.describe_worktrees(project, vec![item]).await?.remove(0))
    }

    /// Prompts a worktree's agent, which is resumed if need be. It returns the session that got the prompt.
    pub(crate) async fn prompt_agent_of(
        self: &Arc<Self>,
        Call { caller, request_id, .. }: &Call<impl Operation>,
        project: &Project,
        tree: &WorktreeRecord,
        text: String,
        id: Option<PromptId>,
    ) -> Result<String> {
        let (mut terminal, is_live) = self.agent_in(&tree.path).ok_or_else(|| {
            Error::new(Code::Conflict, "no agent has run in it")
                .hint(format!("`ttypool session open --worktree {}` starts one", tree.name))
        })?;
        if !is_live {
            let origin = self.origin_for(project, None).await?;
            let owner = terminal.read(owner_in);
            terminal =
                self.resume_session(&owner, origin, caller, request_id.part("resume")).await?;
            let handle = self.sessions.handle(Arc::clone(&terminal));
            let _ =
                tokio::time::timeout(START_TIMEOUT, handle.settle(Expected::Agent, caller)).await;
        }
        // A shell would run the prompt.
        if !terminal.read(|record| record.is_running() && record.tracker().has_agent()) {
            return Err(Error::new(
                Code::Conflict,
                format!("the agent in {} has not started", terminal.target()),
            )
            .hint("look at its terminal, and try again"));
        }
        let (target, timeout_ms) = (terminal.pinned_target(), Some(millis(SEND_TIMEOUT)));
        let prompt = SendPrompt { target, text, id, timeout_ms, ..SendPrompt::default() };
        let sent = self.ask(caller, request_id.clone(), prompt).await?;
        match sent.prompt.as_ref().is_some_and(|prompt| prompt.delivery != Delivery::NotSent) {
            true => Ok(sent.target),
            false => Err(Error::new(Code::Conflict, sent.advice()).hint("nothing was sent")),
        }
    }
}
