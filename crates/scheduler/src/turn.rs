//! One turn of an epic: getting its session ready, and seeing one prompt through.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use ttypool_plan::files::text_of;
use ttypool_plan::results;
use ttypool_pool::{Record, blocking, uninterrupted};
use ttypool_protocol::agent::{BackgroundTask, Outcome};
use ttypool_protocol::ops::{OpenSession, Restart, SendPrompt};
use ttypool_protocol::session::{Delivery, Verdict};
use ttypool_protocol::shell::is_shell;
use ttypool_protocol::terminal::{Control, State};
use ttypool_protocol::{Code, Error, PromptId, Result};
use ttypool_runs::{Mode, Run, TurnEnd, wording};
use ttypool_sessions::{Expected, SessionHandle};

use super::driver::Driver;
use crate::owner::owner_in;
use crate::scheduler_as_caller;

/// How long to wait before trying a prompt again that a draft or a question has kept out.
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// How long to wait for a terminal's exit code. An agent is known to be dead a moment before its
/// terminal is.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// A program exits with one of these codes when it is asked to leave, by a command, SIGHUP or
/// SIGTERM.
const DELIBERATE_EXIT_CODES: [i32; 3] = [0, 129, 143];

/// Returns whether a prompt may be sent. A shell would run it as a command, while any other program
/// is one that the user has chosen for this.
fn can_take_prompt(record: &Record) -> bool {
    record.is_running()
        && (record.tracker().has_agent()
            || !(is_shell(&record.command) || record.session.keyboard().has_agent_left()))
}

fn is_free(record: &Record) -> bool {
    let is_asking = record.is_running()
        && record.tracker().agent().is_some_and(|agent| agent.question.is_some());
    record.control == Control::Shared && !is_asking
}

impl Driver {
    pub(super) async fn turn(&self, run: &Run, news: &str) -> Result<TurnEnd> {
        let key = run.prompt_id();
        let mut has_started = false;
        let mut has_tried = false;
        loop {
            let run = self.run().unwrap_or(run.clone());
            if let Some(handle) = self.handle(&run)
                && let Some(outcome) =
                    self.within_budget(&handle, outcome_of(&handle, &key)).await?
            {
                self.remember(&handle).await?;
                if outcome == Outcome::Interrupted && self.is_over_budget().await {
                    return Ok(TurnEnd::OverBudget);
                }
                require_no_background_work(&handle, outcome)?;
                return Ok(ending(&handle, outcome).await);
            }
            if std::mem::take(&mut has_tried) {
                sleep(RETRY_PAUSE).await;
            }
            let Some(handle) = self.handle(&run) else {
                if std::mem::replace(&mut has_started, true) {
                    return Ok(TurnEnd::Closed);
                }
                self.start(&run).await?;
                continue;
            };
            let record = handle.terminal.until(is_free).await;
            if !can_take_prompt(&record)
                && !has_started
                && !record.is_launch_of(&run.request("start"))
            {
                has_started = true;
                self.start(&run).await?;
                continue;
            }
            match handle.settle(Expected::Agent, &scheduler_as_caller()).await {
                Ok(Verdict::Done) if handle.terminal.read(can_take_prompt) => {
                    self.send(&run, &handle, news, &key).await?
                }
                Ok(Verdict::Done | Verdict::Incomplete) => {
                    return Ok(ending(&handle, Outcome::Died).await);
                }
                Err(error) if ![Code::Held, Code::NotFound].contains(&error.code) => {
                    return Err(error);
                }
                _ => continue,
            }
            has_tried = true;
        }
    }

    /// Opens its session, or brings it back.
    async fn start(&self, run: &Run) -> Result<()> {
        let scheduler = &self.scheduler;
        let caller = scheduler_as_caller();
        let request = run.request("start");
        let origin = scheduler.origin_for(&self.project, None).await?;
        let terminal = match (&run.session, self.handle(run), &run.mode) {
            (_, Some(SessionHandle { terminal, .. }), _)
                if terminal
                    .read(|r| r.tracker().conversation().is_none() && !is_shell(&r.command)) =>
            {
                let restart = Restart {
                    target: terminal.pinned_target(),
                    command: Vec::new(),
                    cwd: None,
                    origin,
                };
                scheduler.ask(&caller, request, restart).await.map(|_| terminal)?
            }
            (Some(session), handle, _) if handle.is_some() || session.session_id.is_some() => {
                scheduler.resume_session(session, origin, &caller, request).await?
            }
            (_, _, Mode::Fresh { template, arguments, .. }) => {
                let open = OpenSession {
                    cwd: text_of(&run.directory),
                    template: Some(template.clone()),
                    command: arguments.clone(),
                    name: run.owner.clone(),
                    tags: [("epic".to_owned(), run.epic.to_string())].into(),
                    timeout_ms: Some(0),
                    origin,
                    ..OpenSession::default()
                };
                scheduler
                    .pool
                    .registry()
                    .find(&scheduler.ask(&caller, request, open).await?.uid, &caller)?
            }
            _ => return Err(Error::new(Code::NotFound, "its owner's session is gone")),
        };
        self.remember(&scheduler.sessions.handle(terminal)).await
    }

    async fn remember(&self, handle: &SessionHandle) -> Result<()> {
        let Self { scheduler, id, .. } = self.clone();
        let session = handle.terminal.read(owner_in);
        uninterrupted(async move {
            scheduler
                .change_runs(|runs| runs.note_session(&id, session, ttypool_protocol::now()))
                .await
        })
        .await
    }

    /// Sends the turn's prompt. Most failures are ignored here, since the stored prompt tells what
    /// has become of it.
    async fn send(
        &self,
        run: &Run,
        handle: &SessionHandle,
        news: &str,
        key: &PromptId,
    ) -> Result<()> {
        let mut epic = self.epic(run).await;
        self.scheduler.require_trust(&self.project, &epic)?;
        let epic_file = self.scheduler.epic_file(&self.project).await?;
        let earlier = epic.after.iter().filter_map(|id| epic_file.get(id));
        let trusted =
            earlier.filter(|own| self.scheduler.require_trust(&self.project, own).is_ok());
        let mut earlier = Vec::from_iter(trusted.cloned());
        // A summary in the plan may have come with a pull.
        if !self.scheduler.trusts(&self.project) {
            for own in earlier.iter_mut().chain([&mut epic]) {
                own.summary = epic_file.reported_summary(&own.id).cloned();
            }
        }
        let directory = run.directory.clone();
        let owner = run.owner.clone().unwrap_or_default();
        let result = blocking(move || results::prepare(&directory, &owner)).await?;
        let text = wording::prompt(run, &epic, &earlier, news, &result);
        let prompt = SendPrompt {
            target: handle.terminal.pinned_target(),
            text,
            id: Some(key.to_owned()),
            ..SendPrompt::default()
        };
        self.remember(handle).await?;
        self.scheduler.require_budget(&self.project, &self.run().unwrap_or(run.clone())).await?;
        match self.scheduler.ask(&scheduler_as_caller(), run.request("prompt"), prompt).await {
            Err(error) if error.code == Code::Usage => Err(error),
            Err(error) if error.code == Code::Conflict => {
                let reason =
                    format!("the prompt of epic {} is held up: {}", run.epic, error.message);
                let since = ttypool_protocol::now();
                handle
                    .record_fact(move |edit| {
                        if edit.record().trouble().is_none() {
                            edit.report_trouble(reason, since);
                        }
                    })
                    .await;
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

/// Waits for the end of the prompt with that key. `None` if it is still to be sent.
async fn outcome_of(
    SessionHandle { pool, terminal, .. }: &SessionHandle,
    key: &PromptId,
) -> Result<Option<Outcome>> {
    terminal.until(|record| record.prompts().open().iter().all(|prompt| prompt.key() != key)).await;
    let Some(stored) = pool.registry().prompt_with_key(&terminal.uid, key).await? else {
        return Ok(None);
    };
    Ok(match stored.ending {
        Some(ending) if ending.delivery == Delivery::NotSent => ending.outcome,
        ending => ending.and_then(|ending| ending.outcome).or(Some(Outcome::Unconfirmed)),
    })
}

/// A turn that has stopped waiting for its background work has no result yet, whatever the agent
/// wrote before. The person decides what becomes of that work.
fn require_no_background_work(handle: &SessionHandle, outcome: Outcome) -> Result<()> {
    let record = handle.terminal.record();
    let tasks =
        record.tracker().agent().map(|agent| agent.background.as_slice()).unwrap_or_default();
    if tasks.is_empty() || !matches!(outcome, Outcome::Unconfirmed | Outcome::Interrupted) {
        return Ok(());
    }
    let message = format!("its background work is still running: {}", BackgroundTask::list(tasks));
    Err(Error::new(Code::Conflict, message).hint("let it finish or stop it, then reopen the epic"))
}

async fn ending(SessionHandle { terminal, .. }: &SessionHandle, outcome: Outcome) -> TurnEnd {
    if outcome != Outcome::Died {
        let detail = |record: &Record| {
            let agent = record.tracker().agent()?;
            agent.reason.clone().or_else(|| agent.text.clone())
        };
        return TurnEnd::With(outcome, terminal.read(detail));
    }
    let _ = timeout(EXIT_TIMEOUT, terminal.until(|record| !record.is_running())).await;
    match terminal.read(|record| (record.state, record.exit_code)) {
        (State::Exited, Some(code)) if DELIBERATE_EXIT_CODES.contains(&code) => TurnEnd::Closed,
        (_, code) => TurnEnd::With(outcome, code.map(|code| format!("it exited with {code}"))),
    }
}
