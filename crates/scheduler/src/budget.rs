//! Keeping an epic's agents within its budget.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ttypool_plan::Project;
use ttypool_pool::{Call, Perform, log};
use ttypool_protocol::ops::InterruptTurn;
use ttypool_protocol::usage::Grouping;
use ttypool_protocol::{Code, Error, Result};
use ttypool_runs::Run;
use ttypool_sessions::SessionHandle;

use crate::driver::Driver;
use crate::{Scheduler, scheduler_as_caller};

/// How often the cost is read during a turn, and so how long a turn may run over.
const INTERVAL: Duration = Duration::from_secs(5);

impl Scheduler {
    /// Fails if the run's epic has a budget that is used up, or whose use cannot be known. The
    /// message stays the same while that lasts, since a paused run waits for it to change.
    pub(crate) async fn require_budget(
        self: &Arc<Self>,
        project: &Project,
        run: &Run,
    ) -> Result<()> {
        let epic_file = self.epic_file(project).await.ok();
        let budget = epic_file.and_then(|own| own.get(&run.epic)?.budget_usd);
        let Some((budget, session)) = budget.zip(run.session.clone()) else { return Ok(()) };
        let id = &run.epic;
        let unknown = |cause: String, step: &str| {
            Error::new(Code::Conflict, format!("the budget of epic {id} cannot be kept: {cause}"))
                .hint(format!("{step}`ttypool epic edit {id} --budget 0` removes it"))
        };
        if !session.engine.as_deref().is_some_and(ttypool_sessions::has_usage) {
            let agent = session.engine.as_deref().unwrap_or("its program");
            return Err(unknown(format!("the cost of {agent} is not known"), ""));
        }
        // All that ran in its worktrees counts, also an earlier run and the other tries.
        let own = self.runs_in(project).into_iter().filter(|own| own.epic == *id && own.is_fresh());
        let worktrees = own.map(|own| own.directory).filter(|own| *own != project.root);
        let worktrees = Vec::from_iter(worktrees.filter(|own| own.is_absolute()));
        let since = run.has_session_since.filter(|_| !run.is_fresh());
        let is_wanted = move |conversation: &str, directory: &str| {
            session.session_id.as_deref() == Some(conversation)
                || worktrees.iter().any(|own| Path::new(directory).starts_with(own))
        };
        let context = self.origin_for(project, None).await?.context;
        let query = (Grouping::Agent, since.unwrap_or_default());
        let used = self.sessions.usage(&context, query, is_wanted).await?.total;
        match used.cost_usd {
            Some(cost) if cost < budget => Ok(()),
            Some(cost) => {
                let message = format!("epic {id} has used its budget of ${budget:.2}");
                Err(Error::new(Code::Conflict, message).hint(format!(
                    "it has cost ${cost:.2}; `ttypool epic edit {id} --budget USD` lets it go on"
                )))
            }
            None => Err(unknown(
                format!("the price of {} is not known", used.unpriced_models.join(", ")),
                "add it to [prices] in the config, or ",
            )),
        }
    }
}

impl Driver {
    pub(super) async fn is_over_budget(&self) -> bool {
        let Some(run) = self.run() else { return false };
        let checked = self.scheduler.require_budget(&self.project, &run).await;
        checked.is_err_and(|error| error.code == Code::Conflict)
    }

    /// Waits for `turn`, and interrupts the agent if its epic goes over its budget meanwhile.
    pub(super) async fn within_budget<T>(
        &self,
        handle: &SessionHandle,
        turn: impl Future<Output = T>,
    ) -> T {
        let mut turn = std::pin::pin!(turn);
        for number in 0_u64.. {
            if let Ok(ended) = tokio::time::timeout(INTERVAL, &mut turn).await {
                return ended;
            }
            // A turn of the person's own is not the epic's to stop.
            let Some(run) = self.run() else { break };
            let is_under_way = handle.terminal.read(|record| {
                record.prompts().under_way().is_some_and(|own| *own.key() == run.prompt_id())
            });
            if is_under_way && self.is_over_budget().await {
                let request_id = run.request(&format!("budget-{number}"));
                let pool = Arc::clone(&self.scheduler.pool);
                let call = Call::without_client(pool, scheduler_as_caller(), request_id);
                let stop = InterruptTurn { target: handle.terminal.pinned_target() };
                let stopped =
                    stop.perform(&self.scheduler.sessions, Call { is_retry: false, ..call });
                stopped.await.map(drop).unwrap_or_else(log);
            }
        }
        turn.await
    }
}
