//! Putting an idle agent to sleep, when asked or after `sessions.sleep_after`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;
use ttypool_delivery::CLOCK_RECHECK;
use ttypool_pool::{Call, Perform, Record, keeper, wrapped};
use ttypool_protocol::agent::Status;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::ops::{self, Sleep, Wake};
use ttypool_protocol::session::{Session, Verdict};
use ttypool_protocol::terminal::Control;
use ttypool_protocol::{Code, Error, Result};

use crate::ops::resume_command_and_cwd;
use crate::{SessionHandle, Sessions};

/// After a refusal, such as for a draft, no sooner than this is it tried again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// An agent that has just started, or been typed into, gets this long to show that it is idle.
const SETTLING: Duration = Duration::from_secs(5);

impl SessionHandle {
    /// Puts the agent to sleep, unless something would be lost with its processes.
    pub async fn sleep(&self) -> Result<()> {
        self.catch_up_with_transcript().await;
        let grace_ms = ops::millis(self.pool.config().await.unwrap_or_default().kill_grace);
        let deadline = Instant::now() + SETTLING;
        while !self.try_to_sleep(grace_ms, deadline).await? {
            sleep(SETTLING / 100).await;
        }
        Ok(())
    }

    /// Makes one attempt. Until `deadline`, it returns false if the agent is still settling.
    async fn try_to_sleep(&self, grace_ms: u64, deadline: Instant) -> Result<bool> {
        let mut look = self.look().await?;
        if look.record.tracker().is_asleep() {
            return Ok(true);
        }
        let has_time = Instant::now() < deadline;
        if has_time && look.view().is_settling() {
            return Ok(false);
        }
        let guard = look.view().may_sleep()?;
        let (command, cwd) = resume_command_and_cwd(&look.record, self.pool.agents())
            .map_err(|error| error.hint("so it stays awake"))?;
        let binary = ttypool_os::process::installed_executable()
            .map_err(|error| Error::failed("find ttypool's binary", error))?;
        let command = wrapped(&binary.to_string_lossy(), &command);
        match look.link.ask_for_change(&Request::Sleep { guard, grace_ms, command, cwd }).await {
            Ok(_) => {}
            // An agent draws once more just after its turn, so it is looked at again.
            Err(error) if has_time && error.code == Code::Conflict => return Ok(false),
            Err(error) => return Err(error),
        }
        let has_heard = |own: &Record| {
            own.tracker().is_asleep() || own.pid != look.record.pid || !own.is_running()
        };
        self.terminal.until(has_heard).await;
        Ok(true)
    }

    /// Puts the agent to sleep whenever it has been idle for long enough.
    pub(crate) async fn sleep_when_idle(&self) {
        let mut config = self.pool.config_changes();
        let idle_since = |record: &Record| {
            let tracker = record.tracker();
            let is_idle = tracker.agent().is_some_and(|agent| agent.status == Status::Idle);
            let is_awake = tracker.is_own_program() && !tracker.is_asleep();
            (is_idle && is_awake && record.control != Control::User).then(|| record.last_used_at())
        };
        loop {
            let after = config.borrow_and_update().sleep_after;
            let since = self.terminal.read(idle_since).filter(|_| !after.is_zero());
            let due = since.and_then(|since| since.checked_add(after).ok());
            let left = due.map(|due| due.duration_since(ttypool_protocol::now()).try_into());
            let pause = match left {
                Some(Ok(left)) => CLOCK_RECHECK.min(left),
                Some(Err(_)) => {
                    if let Err(error) = self.sleep().await {
                        tracing::debug!("it stays awake: {error}");
                    }
                    after.max(RETRY_PAUSE)
                }
                None => Duration::MAX,
            };
            let has_changed = |record: &Record| !after.is_zero() && idle_since(record) != since;
            tokio::select! {
                () = sleep(pause) => {}
                _ = config.changed() => {}
                _ = self.terminal.until(has_changed) => {}
            }
        }
    }
}

impl Perform<Sessions> for Sleep {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        handle.sleep().await?;
        handle.report(Verdict::Done).await
    }
}

impl Perform<Sessions> for Wake {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        handle.terminal.require_running()?;
        keeper::wake(&call.pool, &handle.terminal).await?;
        handle.report_when_started(&call.caller, self.timeout_ms).await
    }
}
