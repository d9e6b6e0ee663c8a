//! Waiting until there is something to tell a session's driver, and telling it.

use std::time::Duration;

use ttypool_delivery::{Ending, Goal, PromptNumber, SessionState, Wait};
use ttypool_pool::cursor::Cursor;
use ttypool_pool::{FAILED_TO_WAKE, Record, output};
use ttypool_protocol::agent::{Outcome, QuestionKind, Status};
use ttypool_protocol::ops::Caller;
use ttypool_protocol::session::{PromptState, Session, Verdict};
use ttypool_protocol::{Result, gap};
use ttypool_status::program;

use super::{SessionHandle, age};

/// An agent whose status stays unknown for this long has settled as far as it ever will.
const UNKNOWN_STATUS_TIMEOUT: Duration = Duration::from_secs(5);

/// What should be running in a terminal once it has settled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    /// An agent should. It gets a moment to appear, and even a clean exit counts as incomplete.
    Agent,
    /// Any program will do, and a clean exit counts as done.
    AnyProgram,
}

impl SessionHandle {
    /// Returns once the question that stands, if any, can be read whole.
    pub(crate) async fn until_question_is_drawn(&self) {
        // Only a look shows that a pager has gone.
        if self.terminal.read(|record| record.tracker().program_asks.is_some()) {
            let _ = self.look().await;
        }
        loop {
            let record = self.terminal.record();
            let timeout =
                record.read_session(self.pool.agents(), SessionState::question_settles_in);
            if timeout.is_none() || record.is_removed {
                return;
            }
            let wait = Wait { reason: "the question is still being drawn", timeout, screen: None };
            self.wait(wait, &record, None).await;
        }
    }

    /// Returns once prompt `number` has reached `goal` or has ended, or a question stands.
    pub async fn follow(
        &self,
        number: PromptNumber,
        goal: Goal,
        caller: &Caller,
    ) -> Result<Verdict> {
        let verdict = |record: &Record| {
            let agents = self.pool.agents();
            record.read_session(agents, |session, context| session.verdict(number, goal, context))
        };
        loop {
            let is_told = |r: &Record| r.admit(caller).is_err() || verdict(r).is_some();
            self.terminal.until(is_told).await.admit(caller)?;
            self.terminal.require_present()?;
            // A question may also come after the prompt's turn, as a teammate's does.
            self.until_question_is_drawn().await;
            self.until_policy_has_answered().await;
            if let Some(verdict) = self.terminal.read(verdict) {
                return Ok(verdict);
            }
        }
    }

    /// Returns once the program is ready, asks something or has ended.
    pub async fn settle(&self, expected: Expected, caller: &Caller) -> Result<Verdict> {
        let expects_agent = expected == Expected::Agent;
        loop {
            let record = self.terminal.record();
            record.admit(caller)?;
            self.terminal.require_present()?;
            let agent = record.tracker().agent();
            let has_died = agent.is_some_and(|agent| agent.status == Status::UnresolvedStop);
            if !record.is_running() || has_died {
                let is_clean = !has_died && !expects_agent && record.exit_code == Some(0);
                return Ok(if is_clean { Verdict::Done } else { Verdict::Incomplete });
            }
            let Ok(look) = self.look().await else { continue };
            let view = look.view();
            let lasted = look
                .record
                .tracker()
                .agent()
                .map_or(UNKNOWN_STATUS_TIMEOUT, |agent| age(agent.since));
            let may_start_agent = expects_agent
                && !view.has_agent()
                && age(record.session.keyboard().entered_at()) < UNKNOWN_STATUS_TIMEOUT;
            let reason = "the program is not ready";
            let wait = match view.status() {
                Status::NeedsInput => {
                    self.until_question_is_drawn().await;
                    self.until_policy_has_answered().await;
                    if self
                        .terminal
                        .read(|r| r.tracker().agent().is_some_and(|a| a.question.is_some()))
                    {
                        return Ok(Verdict::Question);
                    }
                    continue;
                }
                _ if may_start_agent => view.wait_for_screen(program::QUIET_AT_PROMPT, reason),
                Status::Idle => return Ok(Verdict::Done),
                Status::Unknown if lasted >= UNKNOWN_STATUS_TIMEOUT => return Ok(Verdict::Done),
                Status::Running | Status::Starting if view.has_agent() => {
                    Wait { reason, timeout: None, screen: None }
                }
                _ => view.wait_for_screen(view.program().next_look(), reason),
            };
            look.wait(wait).await;
        }
    }

    /// Describes the session as it is now, with `result` as the verdict.
    pub async fn report(&self, result: Verdict) -> Result<Session> {
        if let Some(observer) = self.observer() {
            observer.before_result(self.terminal.clone()).await;
        }
        let history = output::history_with_rows(&self.pool, &self.terminal).await?;
        let mut programs_status = Status::Unknown;
        if history.is_live()
            && self.needs_reader()
            && let Ok(look) = self.look().await
        {
            programs_status = look.view().status();
        }
        let record = self.terminal.record();
        let agent = record.tracker().agent();
        let status = match agent {
            Some(agent) => agent.status,
            _ if !record.is_running() => Status::Unknown,
            _ if record.tracker().has_agent() => Status::Starting,
            None => programs_status,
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
                Status::Idle => record.session.shell().exit_code,
                _ => record.exit_code,
            },
            command_number: None,
            reason: record.tracker().has_failed_to_wake().then(|| FAILED_TO_WAKE.to_owned()),
            background: agent.map(|agent| agent.background.clone()).unwrap_or_default(),
            awaits_background: record.tracker().awaits_background(),
            question,
            screen: rows.join("\n"),
            cursor: Cursor::after_reading(&record.uid, &history, history.mark())
                .encode_with_conversation(record.session.log().end),
            prompt: None,
            state: record.state,
            control: record.control,
            asleep: record.tracker().is_asleep(),
            ready_at: record.ready_at(),
            truncated: false,
            omitted_lines: 0,
            missing_lines: 0,
            gaps: history.gap_at_end().into_iter().collect(),
            reply_cursor: None,
        })
    }

    /// Describes the session and prompt `number`. `result` is the verdict only while that prompt is
    /// open. After that, its ending decides.
    pub(crate) async fn report_on(
        &self,
        number: PromptNumber,
        goal: Goal,
        result: Verdict,
    ) -> Result<Session> {
        let open = self.terminal.read(|record| record.prompts().find(number).cloned());
        let mut session = Session { exit_code: None, ..self.report(result).await? };
        if let Some(prompt) = open {
            session.prompt = Some(PromptState {
                delivery: prompt.delivery(),
                held: prompt.is_held(),
                ..PromptState::not_sent(prompt.key().to_owned())
            });
            return Ok(session);
        }
        let stored = self.pool.registry().prompt(&self.terminal.uid, number).await?;
        // The ending is missing only if a full disk has kept it out of the store.
        let ending = stored.ending.unwrap_or_else(Ending::unknown);
        if let Some(refusal) = ending.refusal {
            return Err(refusal);
        }
        // What a later command asks is no part of this one's result.
        let is_followed = self.terminal.read(|record| record.prompts().in_program().is_some());
        let is_asking =
            !is_followed && session.question.as_ref().is_some_and(|q| q.kind != QuestionKind::Auth);
        let result = ending.verdict(goal, is_asking);
        let Ending { delivery, outcome, reason, output, .. } = ending;
        let output = output.unwrap_or_default();
        Ok(Session {
            result,
            outcome,
            reason,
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
