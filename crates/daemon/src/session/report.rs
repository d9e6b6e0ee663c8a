//! Waiting until there is something to tell a session's driver, and telling it.

use std::time::Duration;

use tokio::time::timeout;
use ttypool_protocol::Result;
use ttypool_protocol::agent::{Outcome, QuestionKind, Status};
use ttypool_protocol::gap;
use ttypool_protocol::ops::Caller;
use ttypool_protocol::session::{Delivery, PromptState, Session, Verdict};

use super::ledger::Stage;
use super::{Handle, age, plain};
use crate::cursor::Cursor;
use crate::output;
use crate::record::Record;

/// An agent may report a dialog this long before it draws it.
const DRAWING: Duration = Duration::from_secs(1);
/// A program may take this long to act on a key.
const KEY_SHOWN: Duration = Duration::from_millis(700);
/// An agent whose status stays unknown for this long has settled as far as it ever will.
const UNKNOWN: Duration = Duration::from_secs(5);

/// How far a prompt must get before its sender is answered.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Queued,
    Taken,
    Ended,
}

impl Handle {
    /// The options of a question are on the screen alone. One that a hook answers never gets there.
    pub async fn until_question_is_drawn(&self) {
        self.until_key_has_shown().await;
        let is_undrawn = |record: &Record| {
            let rules = record.tracker.rules(&self.pool.agents);
            record.tracker.blocking_question().is_some()
                && rules.is_some_and(|rules| rules.has_known_dialogs())
                && record.tracker.dialog_since().is_none()
        };
        let since = self.terminal.read(|record| record.tracker.agent().map(|agent| agent.since));
        let left = DRAWING.saturating_sub(since.map_or(DRAWING, age));
        let _ = timeout(left, self.terminal.until(|record| !is_undrawn(record))).await;
    }

    /// A pager that has just been sent its `q` is no question any more.
    async fn until_key_has_shown(&self) {
        let asks = |record: &Record| record.tracker.program_asks.is_some();
        if self.terminal.read(asks) && self.scene().await.is_ok() {
            let since_key =
                self.terminal.read(|record| record.keyboard.key_at).map_or(KEY_SHOWN, age);
            let gone = self.terminal.until(|record| !asks(record));
            let _ = timeout(KEY_SHOWN.saturating_sub(since_key), gone).await;
        }
    }

    /// Returns once prompt `number` has reached `goal` or has ended, or a question stands.
    pub async fn follow(&self, number: u64, goal: Goal, caller: &Caller) -> Result<Verdict> {
        let verdict = |record: &Record| {
            let Some(prompt) = record.prompts.find(number) else { return Some(Verdict::Done) };
            let is_asking = record.tracker.blocking_question().is_some() && record.is_running();
            match (goal, prompt.stage) {
                (Goal::Queued | Goal::Taken, _) if prompt.delivery() == Delivery::Taken => {
                    Some(Verdict::Done)
                }
                // These are about to end, and the caller must know how.
                (_, Stage::Pasted | Stage::Ended { .. }) => None,
                (_, Stage::Queued) if prompt.withdrawal.is_some() || !prompt.is_patient => None,
                (Goal::Queued, _) => Some(Verdict::Done),
                _ => is_asking.then_some(Verdict::Question),
            }
        };
        loop {
            let is_told = |r: &Record| r.admit(caller).is_err() || verdict(r).is_some();
            self.terminal.until(is_told).await.admit(caller)?;
            self.terminal.require_present()?;
            // One may also come after the prompt's turn, as a teammate's does.
            self.until_question_is_drawn().await;
            if let Some(verdict) = self.terminal.read(verdict) {
                return Ok(verdict);
            }
        }
    }

    /// Returns once the program is ready, asks something or has ended.
    pub async fn settle(&self, expects_agent: bool, caller: &Caller) -> Result<Verdict> {
        loop {
            let record = self.terminal.record();
            record.admit(caller)?;
            self.terminal.require_present()?;
            let agent = record.tracker.agent();
            let has_died = agent.is_some_and(|agent| agent.status == Status::UnresolvedStop);
            if !record.is_running() || has_died {
                let is_clean = !has_died && !expects_agent && record.exit_code == Some(0);
                return Ok(if is_clean { Verdict::Done } else { Verdict::Incomplete });
            }
            let Ok(scene) = self.scene().await else { continue };
            let lasted = scene.record.tracker.agent().map_or(UNKNOWN, |agent| age(agent.since));
            match scene.status() {
                Status::NeedsInput => {
                    self.until_question_is_drawn().await;
                    if self
                        .terminal
                        .read(|r| r.tracker.agent().is_some_and(|a| a.question.is_some()))
                    {
                        return Ok(Verdict::Question);
                    }
                }
                _ if expects_agent
                    && !scene.has_agent()
                    && age(record.keyboard.entered_at) < UNKNOWN =>
                {
                    scene.changed(plain::QUIET_AT_PROMPT).await;
                }
                Status::Idle => return Ok(Verdict::Done),
                Status::Unknown if lasted >= UNKNOWN => return Ok(Verdict::Done),
                Status::Running | Status::Starting if scene.has_agent() => {
                    scene.record_changed().await
                }
                _ => {
                    let patience = scene.evidence().next_look();
                    scene.changed(patience).await
                }
            }
        }
    }

    pub async fn report(&self, result: Verdict) -> Result<Session> {
        let history = output::history(&self.pool, &self.terminal, true).await?;
        let scene = match history.is_live() && self.needs_reader() {
            true => self.scene().await.ok(),
            false => None,
        };
        let record = self.terminal.record();
        let agent = record.tracker.agent();
        let status = match (agent, scene) {
            (Some(agent), _) => agent.status,
            _ if !record.is_running() => Status::Unknown,
            _ if record.tracker.has_agent() => Status::Starting,
            (_, scene) => scene.map_or(Status::Unknown, |scene| scene.status()),
        };
        let rows: Vec<_> = history.rows().iter().map(|row| row.text()).collect();
        let mut question = agent.and_then(|agent| agent.question.clone());
        if let Some(question) = &mut question {
            question.requests = self.requests(&record).await;
        }
        Ok(Session {
            target: record.target(),
            uid: record.uid.clone(),
            result,
            status,
            outcome: (result == Verdict::Incomplete).then_some(Outcome::Died),
            reply: None,
            exit_code: match status {
                _ if agent.is_some() => None,
                Status::Idle => record.shell.exit_code,
                _ => record.exit_code,
            },
            command_number: None,
            reason: None,
            background: agent.map(|agent| agent.background.clone()).unwrap_or_default(),
            awaits_background: record.tracker.awaits_background(),
            question,
            screen: rows.join("\n"),
            cursor: Cursor::after_reading(&record.uid, &history, history.mark())
                .encode_with_conversation(record.log.end),
            prompt: None,
            state: record.state,
            control: record.control,
            truncated: false,
            omitted_lines: 0,
            missing_lines: 0,
            gaps: history.gap_at_end().into_iter().collect(),
            reply_cursor: None,
        })
    }

    /// `result` stands while the prompt is open.
    pub async fn report_on(&self, number: u64, goal: Goal, result: Verdict) -> Result<Session> {
        let open = self.terminal.read(|record| record.prompts.find(number).cloned());
        let mut session = Session { exit_code: None, ..self.report(result).await? };
        if let Some(prompt) = open {
            session.prompt = Some(PromptState {
                delivery: prompt.delivery(),
                held: prompt.held_at.is_some(),
                ..PromptState::not_sent(prompt.key)
            });
            return Ok(session);
        }
        let stored = self.pool.registry.prompt(&self.terminal.uid, number).await?;
        let output = stored.ending.as_ref().and_then(|own| own.output.clone()).unwrap_or_default();
        session.reason = stored.ending.as_ref().and_then(|ending| ending.reason.clone());
        // With none, a full disk has kept it out of the store.
        let (delivery, outcome) = match stored.ending {
            Some(ending) => ending.refusal.map_or(Ok((ending.delivery, ending.outcome)), Err)?,
            None => (Delivery::Typed, Some(Outcome::Unconfirmed)),
        };
        // What a later command asks is no part of this one's result.
        let is_followed = self.terminal.read(|record| record.prompts.in_program().is_some());
        let is_asking =
            !is_followed && session.question.as_ref().is_some_and(|q| q.kind != QuestionKind::Auth);
        session.result = match outcome {
            None => Verdict::Question,
            _ if delivery == Delivery::Taken && goal != Goal::Ended => Verdict::Done,
            _ if is_asking => Verdict::Question,
            Some(Outcome::Completed) => Verdict::Done,
            Some(_) => Verdict::Incomplete,
        };
        Ok(Session {
            outcome,
            reply: stored.reply,
            prompt: Some(PromptState { delivery, ..PromptState::not_sent(stored.key) }),
            exit_code: output.exit_code,
            command_number: output.command,
            truncated: output.lacking != Default::default(),
            omitted_lines: output.lacking.omitted_lines,
            missing_lines: gap::count_missing(&output.lacking.gaps),
            gaps: if output.lacking.gaps.is_empty() { session.gaps } else { output.lacking.gaps },
            reply_cursor: output.cursor,
            ..session
        })
    }
}
