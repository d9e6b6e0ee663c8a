//! `session wait`.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use ttypool_delivery::{Goal, Input, PromptNumber};
use ttypool_pool::{Call, Perform};
use ttypool_protocol::ops::{self, Caller, WaitSessions};
use ttypool_protocol::session::{Session, Verdict};
use ttypool_protocol::{Code, Error, Result};

use crate::report::Expected;
use crate::{SessionHandle, Sessions};

/// With a time-out of 0, each session is still looked at once.
const MIN_TIMEOUT: Duration = Duration::from_millis(50);

impl Perform<Sessions> for WaitSessions {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<ops::Sessions> {
        let limit = self.timeout_ms.map(|millis| Duration::from_millis(millis).max(MIN_TIMEOUT));
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let mut subjects = Vec::new();
        let mut waits = JoinSet::new();
        for terminal in call.pool.registry().find_each(&self.targets, &call.caller)? {
            let handle = sessions.find(&call, &terminal.pinned_target()).await?;
            let number = awaited_prompt(&handle, &self, &call.caller).await?;
            let index = subjects.len();
            let caller = call.caller.clone();
            subjects.push((handle.clone(), number, Verdict::StillRunning));
            waits.spawn(async move {
                match number {
                    Some(number) => handle.follow(number, Goal::Ended, &caller).await,
                    None => handle.settle(Expected::AnyProgram, &caller).await,
                }
                .map(|verdict| (index, verdict))
            });
        }
        let mut first = None;
        let gather = async {
            while let Some(Ok(ended)) = waits.join_next().await {
                let (index, verdict) = ended?;
                subjects[index].2 = verdict;
                first.get_or_insert(index);
                // A question in one session ends the wait, since it may be holding up the others.
                if self.any || verdict == Verdict::Question {
                    break;
                }
            }
            while let Some(Ok(ended)) = waits.try_join_next() {
                ended.map(|(index, verdict)| subjects[index].2 = verdict)?;
            }
            Ok::<_, Error>(())
        };
        match deadline {
            Some(deadline) => timeout_at(deadline, gather).await.unwrap_or(Ok(()))?,
            None => gather.await?,
        }
        let mut items = Vec::new();
        for (handle, number, verdict) in subjects {
            items.push(report_wait(&handle, number, verdict).await?);
        }
        let urgency = Verdict::BY_URGENCY;
        let most_urgent = || urgency.iter().find_map(|v| items.iter().position(|s| s.result == *v));
        let decisive = if self.any && first.is_some() { first } else { most_urgent() };
        let decisive = decisive.ok_or_else(|| Error::usage("no session is named"))?;
        let decisive = if items.len() == 1 { items.remove(0) } else { items[decisive].clone() };
        Ok(ops::Sessions { decisive, items })
    }
}

/// Finds the prompt to wait for: the one with the request's id, or else the caller's last, or else
/// anyone's last.
async fn awaited_prompt(
    handle: &SessionHandle,
    request: &WaitSessions,
    caller: &Caller,
) -> Result<Option<PromptNumber>> {
    let SessionHandle { pool, terminal, .. } = handle;
    let Some(key) = &request.id else {
        let names = [caller.name.clone(), request.alias.as_ref().unwrap_or(&caller.name).clone()];
        return pool.registry().last_prompt(&terminal.uid, names).await;
    };
    match pool.registry().prompt_with_key(&terminal.uid, key).await? {
        Some(stored) => Ok(Some(stored.number)),
        None => {
            Err(Error::new(Code::NotFound, format!("{} has no prompt {key:?}", terminal.target()))
                .hint("it was not recorded, so it is safe to send"))
        }
    }
}

async fn report_wait(
    handle: &SessionHandle,
    number: Option<PromptNumber>,
    verdict: Verdict,
) -> Result<Session> {
    let Some(number) = number else { return handle.report(verdict).await };
    let session = handle.report_on(number, Goal::Ended, verdict).await?;
    if session.outcome.is_some() && handle.terminal.read(|r| r.prompts().is_repeatable(number)) {
        handle.apply(Input::OutcomeTold(number)).await;
    }
    Ok(session)
}
