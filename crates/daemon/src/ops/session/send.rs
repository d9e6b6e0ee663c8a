//! `session send`: recording a prompt, and waiting for as much as its sender asks.

use std::time::Duration;

use ttypool_protocol::agent::{Outcome, Status};
use ttypool_protocol::ops::{Caller, SendPrompt};
use ttypool_protocol::session::{Delivery, PromptState, Session, Verdict};
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Code, Error, Result};

use super::within;
use crate::ops::{Call, Perform};
use crate::record::Record;
use crate::session::ledger::{Ending, Prompt, Stage};
use crate::session::report::Goal;
use crate::session::scene::Readiness;
use crate::session::{Handle, age, courier, typing};
use crate::store::Row;
use crate::uninterrupted;

const MAX_QUEUED: usize = 100;
const MAX_KEY_BYTES: usize = 256;
/// For this long after a question, the same text from the same sender is the same prompt.
const REPEATING: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Order {
    pub key: String,
    /// The key is the sender's own.
    pub has_own_key: bool,
    pub author: Caller,
    pub text: String,
    pub is_command: bool,
    /// It goes with the start of a program, and whether that is known to be an agent.
    pub first_for_agent: Option<bool>,
}

impl Perform for SendPrompt {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<Session> {
        let text = typing::check_prompt(&self.text, self.command)?;
        if self.id.as_ref().is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
            return Err(Error::usage("a prompt's id needs 1 to 256 bytes"));
        }
        let order = Order {
            has_own_key: self.id.is_some(),
            key: self.id.unwrap_or_else(|| call.request_id.clone()),
            author: call.caller.clone(),
            text,
            is_command: self.command,
            first_for_agent: None,
        };
        call.session(&self.target).await?.send(order, self.wait, self.timeout_ms).await
    }
}

enum Enrolment {
    Recorded {
        number: u64,
        /// It waits behind a turn.
        is_behind: bool,
        /// It is an earlier prompt with the same text.
        is_repeat: bool,
    },
    AtQuestion,
}

impl Handle {
    pub(super) async fn send(
        &self,
        order: Order,
        waits: bool,
        timeout_ms: Option<u64>,
    ) -> Result<Session> {
        let (handle, for_task) = (self.clone(), order.clone());
        let enrolled = uninterrupted(async move { handle.enrol(for_task).await }).await;
        let Enrolment::Recorded { number, is_behind, is_repeat } = enrolled? else {
            let prompt = Some(PromptState::not_sent(order.key));
            return Ok(Session { prompt, ..self.report(Verdict::Question).await? });
        };
        let goal = match (waits, is_behind) {
            (true, _) => Goal::Ended,
            (_, true) => Goal::Queued,
            _ => Goal::Taken,
        };
        let verdict = within(timeout_ms, self.follow(number, goal, &order.author)).await?;
        if verdict == Verdict::StillRunning {
            self.withdraw_if_hindered(number).await;
        }
        let mut session = self.report_on(number, goal, verdict).await?;
        session.prompt.iter_mut().for_each(|prompt| prompt.repeated = is_repeat);
        let is_queued = session.prompt.as_ref().is_some_and(|p| p.delivery == Delivery::Queued);
        if is_queued && session.result != Verdict::Done {
            let repeatable = Some((number, order.author.name, Fingerprint::of(&order.text)));
            let since = (session.result == Verdict::Question).then(ttypool_protocol::now);
            self.note(move |record, _| {
                record.prompts.repeatable = repeatable;
                record.prompts.repeatable_since = since;
            })
            .await;
        }
        Ok(session)
    }

    /// A prompt must not land long after its sender has given up on a person's draft.
    async fn withdraw_if_hindered(&self, number: u64) {
        let is_queued =
            |r: &Record| r.prompts.find(number).is_some_and(|p| p.stage == Stage::Queued);
        if self.terminal.read(is_queued)
            && let Ok(Readiness::Hindered(error)) =
                self.scene().await.map(|scene| scene.readiness())
        {
            self.withdraw(Ending::refused(error), move |prompt| prompt.number == number).await;
            self.terminal.until(|record| !is_queued(record)).await;
        }
    }

    async fn enrol(&self, order: Order) -> Result<Enrolment> {
        let (registry, digest) = (&self.pool.registry, Fingerprint::of(&order.text));
        let is_first = order.first_for_agent.is_some();
        let is_asking = match is_first {
            true => Ok(false),
            false => self.scene().await.map(|scene| scene.is_asking()),
        };
        if is_asking == Ok(true) {
            self.until_question_is_drawn().await;
        }
        let mut edit = registry.edit().await;
        let mut record = self.terminal.record();
        record.admit(&order.author)?;
        let repeated = record.prompts.repeatable.take().filter(|(_, author, text)| {
            !order.has_own_key && (author, text) == (&order.author.name, &digest)
        });
        let repeated = match repeated {
            Some((number, ..)) => Some(registry.prompt(&record.uid, number).await?),
            None => None,
        };
        // Answering a question lets the prompt through, often before its sender tries again.
        let was_just_asked = record.prompts.repeatable_since.is_some_and(|at| age(at) < REPEATING);
        let repeated = repeated.filter(|stored| match &stored.ending {
            None => true,
            Some(ending) => was_just_asked && ending.outcome == Some(Outcome::Completed),
        });
        let is_repeat = repeated.is_some();
        let earlier = match repeated {
            None => registry.prompt_with_key(&record.uid, &order.key).await?,
            repeated => repeated,
        };
        let was_sent = |ending: &Ending| ending.delivery != Delivery::NotSent;
        if let Some(earlier) = earlier.filter(|stored| stored.ending.as_ref().is_none_or(was_sent))
        {
            if earlier.digest != digest.crc {
                return Err(Error::new(
                    Code::Conflict,
                    format!("the id {:?} is another prompt's", order.key),
                )
                .hint("give each prompt an id of its own"));
            }
            let is_behind =
                record.prompts.find(earlier.number).is_some_and(|p| p.is_patient) && !is_first;
            if is_repeat {
                // So that a retry of this request finds it.
                edit.store(&record, Row::Key { number: earlier.number, key: order.key });
                edit.put(record);
                edit.commit().await?;
            }
            return Ok(Enrolment::Recorded { number: earlier.number, is_behind, is_repeat });
        }
        check_open(&record, &order)?;
        // A prompt that waited for a keeper which does not answer would be typed at any later time.
        is_asking.map_err(|error| Error {
            message: format!("{error}; the prompt was not sent"),
            ..error
        })?;
        if record.tracker.blocking_question().is_some() && !is_first {
            return Ok(Enrolment::AtQuestion);
        }
        let is_behind = record.tracker.agent().is_some_and(|a| a.status == Status::Running)
            && record.tracker.turn().is_open
            || record.prompts.open.iter().any(|prompt| {
                prompt.held_at.is_none() && !matches!(prompt.stage, Stage::Ended { .. })
            });
        record.prompts.count += 1;
        let Order { key, author, text, is_command, first_for_agent, .. } = order;
        let number = record.prompts.count;
        let row = Row::Prompt { number, key: key.clone(), author: author.name.clone(), text };
        edit.store(&record, row);
        record.prompts.push(Prompt {
            number,
            key,
            author,
            is_command,
            is_patient: is_first || is_behind,
            is_for_agent: first_for_agent == Some(true) || record.tracker.has_agent(),
            stage: Stage::Queued,
            mark: None,
            pasted_at: None,
            is_accepted: false,
            heard: Default::default(),
            withdrawal: None,
            held_at: None,
            run: Default::default(),
        });
        edit.put(record);
        edit.commit().await?;
        courier::dispatch(self);
        Ok(Enrolment::Recorded { number, is_behind: is_behind && !is_first, is_repeat: false })
    }
}

fn check_open(record: &Record, order: &Order) -> Result<()> {
    let conflict = |why: &str, hint: &str| {
        Err(Error::new(Code::Conflict, format!("{} {why}", record.target())).hint(hint))
    };
    if !record.is_running() {
        return conflict("is not running", "`ttypool session resume` brings an agent back");
    }
    if record.keyboard.has_agent_left && !record.tracker.has_agent() && !order.is_command {
        let hint =
            "`ttypool session resume` brings it back; with --command, the text goes to the shell";
        return conflict("has no agent any more, and its shell would run the prompt", hint);
    }
    if record.prompts.open.len() >= MAX_QUEUED {
        return conflict("has 100 prompts queued", "wait for some of them first");
    }
    Ok(())
}
