//! `session send`: recording a prompt, and waiting for as much as its sender asks.

use std::sync::Arc;

use ttypool_delivery::{
    EarlierPrompts, Ending, Goal, Input, NewPrompt, Prompt, PromptNumber, Readiness, Selector,
    Submission, typing,
};
use ttypool_pool::{Call, Perform, Record, uninterrupted};
use ttypool_protocol::ops::SendPrompt;
use ttypool_protocol::session::{Delivery, PromptState, Session, Verdict};
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Error, Result};

use super::within;
use crate::{SessionHandle, Sessions, sender};

const MAX_KEY_BYTES: usize = 256;

impl Perform<Sessions> for SendPrompt {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let text = typing::check_prompt(&self.text, self.command)?;
        if self.id.as_ref().is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
            return Err(Error::usage("a prompt's id needs 1 to 256 bytes"));
        }
        let new = NewPrompt {
            has_own_key: self.id.is_some(),
            key: self.id.unwrap_or_else(|| call.request_id.clone().into()),
            author: call.caller.clone(),
            text,
            is_command: self.command,
            start: None,
            when_ready: self.when_ready,
        };
        let goal = if self.wait { Goal::Ended } else { Goal::Taken };
        sessions.find(&call, &self.target).await?.send(new, goal, self.timeout_ms).await
    }
}

impl SessionHandle {
    /// Records a prompt, and waits until it reaches `goal`. A sender who only wants it taken does
    /// not wait while it is queued behind a turn.
    pub(super) async fn send(
        &self,
        new: NewPrompt,
        goal: Goal,
        timeout_ms: Option<u64>,
    ) -> Result<Session> {
        let handle = self.clone();
        let own = new.clone();
        let submission = uninterrupted(async move { handle.submit(own).await }).await?;
        let Submission::Accepted { number, is_behind, is_repeat } = submission else {
            let prompt = Some(PromptState::not_sent(new.key));
            return Ok(Session { prompt, ..self.report(Verdict::Question).await? });
        };
        let goal = match goal {
            Goal::Taken if is_behind => Goal::Queued,
            other => other,
        };
        let verdict = within(timeout_ms, self.follow(number, goal, &new.author)).await?;
        if verdict == Verdict::StillRunning {
            self.withdraw_if_blocked(number).await;
        }
        let mut session = self.report_on(number, goal, verdict).await?;
        session.prompt.iter_mut().for_each(|prompt| prompt.repeated = is_repeat);
        let is_queued = session.prompt.as_ref().is_some_and(|p| p.delivery == Delivery::Queued);
        if is_queued && session.result != Verdict::Done {
            let is_at_question = session.result == Verdict::Question;
            self.record_fact(move |edit| {
                let author = &new.author.name;
                let text = Fingerprint::of(&new.text);
                edit.apply(Input::SenderLeft { number, author, text, is_at_question });
            })
            .await;
        }
        Ok(session)
    }

    /// A prompt must not land long after its sender has given up on a person's draft.
    async fn withdraw_if_blocked(&self, number: PromptNumber) {
        let is_queued = |r: &Record| r.prompts().find(number).is_some_and(Prompt::is_untyped);
        if self.terminal.read(is_queued)
            && let Ok(Readiness::Blocked(error)) =
                self.look().await.map(|look| look.view().readiness())
        {
            self.withdraw(Selector::Numbers(vec![number]), Ending::refused(error)).await;
            self.terminal.until(|record| !is_queued(record)).await;
        }
    }

    pub(crate) async fn submit(&self, new: NewPrompt) -> Result<Submission> {
        let registry = self.pool.registry();
        let mut keeper = Ok(());
        if new.start.is_none() {
            keeper = self.look().await.map(drop);
            if self.terminal.read(|record| record.tracker().blocking_question().is_some()) {
                self.until_question_is_drawn().await;
            }
        }
        let mut edit = self.pool.edit(&self.terminal).await?;
        let record = edit.record();
        record.admit(&new.author)?;
        let with_key = registry.prompt_with_key(&record.uid, &new.key).await?;
        let with_text = match record.session.may_repeat(&new) {
            Some(number) => Some(registry.prompt(&record.uid, number).await?),
            None => None,
        };
        let earlier = EarlierPrompts { with_key, with_text };
        let (submission, effects) =
            edit.change_session(|session, context| session.submit(new, earlier, keeper, context))?;
        if !effects.is_empty() {
            edit.take_effects(effects);
            edit.commit().await?;
            sender::start(self);
        }
        Ok(submission)
    }
}
