//! `session answer`, `interrupt`, `focus`, `close`, `release` and `delegate`.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use ttypool_delivery::{Answered, Ending, Goal, Input, Prompt, Selector, was_typed};
use ttypool_pool::{Call, Perform, kill_all};
use ttypool_protocol::keeper::WriteOutcome;
use ttypool_protocol::ops::{Answer, Close, Delegate, Focus, InterruptTurn, Release};
use ttypool_protocol::session::{Session, Verdict};
use ttypool_protocol::terminal::Control;
use ttypool_protocol::{Code, Error, Result};

use crate::report::Expected;
use crate::{SessionHandle, Sessions};

/// Two Escapes that come together are read as one key with Alt.
const KEY_GAP: Duration = Duration::from_millis(200);
/// A dialog has closed or been followed up within this time of its Escape.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(3);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

impl Perform<Sessions> for Answer {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        match handle
            .answer_and_log(self, (&call.caller.name, None), &call.request_id, &call.items)
            .await?
        {
            Answered::Taken => handle.report(Verdict::Done).await,
            Answered::Ignored => handle.report(Verdict::Question).await,
        }
    }
}

impl Perform<Sessions> for InterruptTurn {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        let mut look = handle.look().await?;
        let number = look.record.prompts().under_way().map(Prompt::number);
        let view = look.view();
        // A second try presses no keys. The first may have pressed them, and a second Escape opens
        // a menu in several agents.
        let keys = if call.is_retry { Vec::new() } else { view.interrupt_keys() };
        let press = |key| view.press_anyway(&call.caller.name, key);
        let writes = keys.into_iter().map(press).collect::<Result<Vec<_>>>()?;
        let (mut pause, may_confirm) = (view.dialog_listens_in(), view.may_ask_to_confirm());
        for write in writes {
            sleep(std::mem::replace(&mut pause, KEY_GAP)).await;
            let outcome = handle.write(&mut look.link, write).await?;
            look.record
                .read_session(call.pool.agents(), |_, context| was_typed(outcome, context))?;
        }
        if may_confirm {
            timeout(CONFIRM_TIMEOUT, confirm_refusal(&handle, &call.caller.name))
                .await
                .unwrap_or(Ok(()))?;
        }
        let stopped = async {
            match number {
                Some(number) => {
                    drop(handle.terminal.until(|r| r.prompts().find(number).is_none()).await)
                }
                None => drop(handle.settle(Expected::AnyProgram, &call.caller).await),
            }
        };
        let has_stopped = timeout(STOP_TIMEOUT, stopped).await.is_ok();
        let result = if has_stopped { Verdict::Done } else { Verdict::StillRunning };
        let session = match number {
            Some(number) => handle.report_on(number, Goal::Ended, result).await?,
            None => handle.report(result).await?,
        };
        Ok(Session { result, ..session })
    }
}

/// Returns once no dialog is open, and ends one that only follows up the refusal.
async fn confirm_refusal(handle: &SessionHandle, author: &str) -> Result<()> {
    loop {
        let mut look = handle.look().await?;
        let view = look.view();
        if !view.may_ask_to_confirm() {
            return Ok(());
        }
        let wait = view.wait_for_screen(KEY_GAP, "its dialog is still open");
        if let Some(write) = view.confirm_refusal(author)?
            && handle.write(&mut look.link, write).await? == WriteOutcome::Complete
        {
            return Ok(());
        }
        look.wait(wait).await;
    }
}

impl Perform<Sessions> for Focus {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        handle.record_fact(|edit| edit.ask_for_focus()).await;
        handle.report(Verdict::Done).await
    }
}

impl Perform<Sessions> for Close {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        handle.catch_up_with_transcript().await;
        let killed = kill_all(&call.pool, vec![handle.terminal.clone()], None).await?;
        if let Some(survivor) = killed.survivors.first() {
            let cause = format!("{} ({}) has outlived SIGKILL", survivor.name, survivor.pid);
            return Err(Error::failed("close the session", cause));
        }
        call.pool.mark_seen(&handle.terminal).await;
        handle.report(Verdict::Done).await
    }
}

impl Perform<Sessions> for Release {
    const STARTS_HOLD: bool = true;

    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let terminal = call.pool.registry().find_even_if_held(&self.target, &call.caller)?;
        let admitted = terminal.admit(&call.caller);
        // A second try may find the hold that the first one began, which is no reason to refuse it.
        if !call.is_retry {
            admitted.clone()?;
        }
        let handle = sessions.handle(terminal);
        set_control(&handle, Control::User).await?;
        let refusal = handle.terminal.read(|record| record.held());
        handle.withdraw(Selector::NotThePersons, Ending::refused(refusal)).await;
        let mut session = handle.report(Verdict::Done).await?;
        if admitted.is_err() {
            // The person may have been using it since that first try.
            session.screen.clear();
            session.question = None;
        }
        Ok(session)
    }
}

impl Perform<Sessions> for Delegate {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let terminal = call.find(&self.target)?;
        if !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the person can delegate a session")
                .hint("ask them to run `ttypool session delegate` in a terminal of their own"));
        }
        let handle = sessions.find(&call, &terminal.pinned_target()).await?;
        set_control(&handle, Control::Shared).await?;
        handle.report(Verdict::Done).await
    }
}

async fn set_control(
    SessionHandle { pool, terminal, .. }: &SessionHandle,
    control: Control,
) -> Result<()> {
    let mut edit = pool.edit(terminal).await?;
    edit.set_control(control);
    edit.apply(Input::Driven);
    edit.commit().await
}
