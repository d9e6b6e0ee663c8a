//! `session answer`, `interrupt`, `focus`, `close`, `release` and `delegate`.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use ttypool_protocol::agent::Status;
use ttypool_protocol::event::EventType;
use ttypool_protocol::ops::{Answer, Close, Delegate, Focus, InterruptTurn, Release};
use ttypool_protocol::session::{Delivery, Session, Verdict};
use ttypool_protocol::terminal::Control;
use ttypool_protocol::{Code, Error, Result};
use ttypool_screen::keys::Key;

use crate::ops::{Call, Perform, end};
use crate::session::Handle;
use crate::session::answer::Answerer;
use crate::session::ledger::Ending;
use crate::session::report::Goal;

/// Two Escapes that come together are read as one key with Alt.
const KEY_GAP: Duration = Duration::from_millis(200);
const STOPPING: Duration = Duration::from_secs(10);

impl Perform for Answer {
    async fn perform(self, call: Call<Self>) -> Result<Session> {
        if self.keys.is_empty() == (self.option.is_none() && self.text.is_none()) {
            return Err(Error::usage("an answer is an option or a text, or else keys"));
        }
        self.keys.iter().try_for_each(|key| key.trim().parse::<Key>().map(drop))?;
        let handle = call.session(&self.target).await?;
        let _only_answer = handle.terminal.answering.lock().await;
        let _ = handle.scene().await;
        if handle.terminal.read(|record| record.keyboard.answered_by != call.request_id) {
            let (wanted, author) = (self.question.as_deref(), &call.caller.name);
            let mut answerer = Answerer::resume(&handle, wanted, author, &call.request_id).await?;
            let _ = call.items.send(answerer.question.id.clone()).await;
            // The item must be on its way before the key is, for a second try to have it.
            tokio::task::yield_now().await;
            answerer.answer(&self).await?;
            // The journal tells of the keys, but is not synced. So the record is stored with them.
            let _ = handle.scene().await;
            handle.note(|_, _| {}).await;
            if answerer.is_ignored {
                return handle.report(Verdict::Question).await;
            }
        }
        handle.report(Verdict::Done).await
    }
}

impl Perform for InterruptTurn {
    async fn perform(self, call: Call<Self>) -> Result<Session> {
        let handle = call.session(&self.target).await?;
        let mut scene = handle.scene().await?;
        let under_way =
            scene.record.prompts.open.first().filter(|p| p.delivery() != Delivery::Queued);
        let number = under_way.map(|prompt| prompt.number);
        let (ctrl_c, escape) = (["Ctrl-C".to_owned()], ["Escape".to_owned()]);
        let is_in_turn = scene.record.tracker.turn().is_open;
        let keys = match scene.status() {
            // A second Escape at the input box opens a menu in several agents.
            _ if call.is_retry => &[],
            Status::Running | Status::NeedsInput if !scene.has_agent() => &ctrl_c[..],
            _ if scene.is_asking() && is_in_turn => &scene.rules.typing.interrupt_at_dialog,
            _ if scene.is_asking() => &escape,
            Status::Running => &scene.rules.typing.interrupt,
            _ if number.is_some() && scene.has_agent() => &scene.rules.typing.interrupt,
            _ => &[],
        };
        scene.until_dialog_listens().await;
        for (index, key) in keys.iter().enumerate() {
            sleep(KEY_GAP * index.min(1) as u32).await;
            scene.press_anyway(&call.caller.name, key).await?;
        }
        let stopped = async {
            match number {
                Some(number) => {
                    drop(handle.terminal.until(|r| r.prompts.find(number).is_none()).await)
                }
                None => drop(handle.settle(false, &call.caller).await),
            }
        };
        let has_stopped = timeout(STOPPING, stopped).await.is_ok();
        let result = if has_stopped { Verdict::Done } else { Verdict::StillRunning };
        let session = match number {
            Some(number) => handle.report_on(number, Goal::Ended, result).await?,
            None => handle.report(result).await?,
        };
        Ok(Session { result, ..session })
    }
}

impl Perform for Focus {
    async fn perform(self, call: Call<Self>) -> Result<Session> {
        let handle = call.session(&self.target).await?;
        handle
            .note(|record, edit| edit.announce(record, EventType::Focus, ttypool_protocol::now()))
            .await;
        handle.report(Verdict::Done).await
    }
}

impl Perform for Close {
    async fn perform(self, call: Call<Self>) -> Result<Session> {
        let handle = call.session(&self.target).await?;
        handle.catch_up_with_transcript().await;
        let killed = end::kill_all(&call.pool, vec![handle.terminal.clone()], None).await?;
        if let Some(survivor) = killed.survivors.first() {
            let cause = format!("{} ({}) has outlived SIGKILL", survivor.name, survivor.pid);
            return Err(Error::failed("close the session", cause));
        }
        crate::ops::inbox::mark_seen(&call.pool.registry, &handle.terminal).await;
        handle.report(Verdict::Done).await
    }
}

impl Perform for Release {
    const STARTS_HOLD: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<Session> {
        let terminal = call.pool.registry.find_even_if_held(&self.target, &call.caller)?;
        let admitted = terminal.admit(&call.caller);
        // A second try may find its own first one's work.
        if !call.is_retry {
            admitted.clone()?;
        }
        let handle = Handle { pool: call.pool, terminal };
        set_control(&handle, Control::User).await?;
        let refusal = handle.terminal.read(|record| record.held());
        handle.withdraw(Ending::refused(refusal), |prompt| !prompt.author.is_person).await;
        let mut session = handle.report(Verdict::Done).await?;
        if admitted.is_err() {
            // The person may have been using it since that first try.
            session.screen.clear();
            session.question = None;
        }
        Ok(session)
    }
}

impl Perform for Delegate {
    async fn perform(self, call: Call<Self>) -> Result<Session> {
        let terminal = call.find(&self.target)?;
        if !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the person can delegate a session")
                .hint("ask them to run `ttypool session delegate` in a terminal of their own"));
        }
        let handle = call.session(&terminal.pinned_target()).await?;
        set_control(&handle, Control::Shared).await?;
        handle.report(Verdict::Done).await
    }
}

async fn set_control(Handle { pool, terminal }: &Handle, control: Control) -> Result<()> {
    let mut edit = pool.registry.edit().await;
    terminal.require_present()?;
    let mut record = terminal.record();
    if std::mem::replace(&mut record.control, control) != control {
        edit.announce(&record, EventType::Metadata, ttypool_protocol::now());
    }
    record.tracker.is_session = true;
    edit.put(record);
    edit.commit().await
}
