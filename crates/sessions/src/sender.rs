//! The task that carries out the actions of a terminal's [`PromptSender`].

use std::sync::Arc;
use std::time::Duration;

use tracing::Instrument;
use ttypool_delivery::{
    Action, ActionResult, Effect, GuardedWrite, Prompt, PromptSender, WriteKind,
};
use ttypool_pool::keeper::{self, KeeperLink};
use ttypool_pool::{Record, blocking, log};
use ttypool_protocol::Result;
use ttypool_protocol::keeper::WriteOutcome;

use super::prompt_log::PromptLog;
use super::{SessionHandle, mentions};

const WAKE_RETRY_PAUSE: Duration = Duration::from_secs(2);

/// Starts the task that types the terminal's open prompts, if it has any.
pub fn start(handle: &SessionHandle) {
    if handle.terminal.read(|record| record.prompts().open().is_empty()) {
        return;
    }
    let handle = handle.clone();
    tokio::spawn(async move {
        let _only_sender = handle.locks.prompts.lock().await;
        let sender = PromptSender::default();
        let task = Task { handle: &handle, sender, link: None, prompt: None };
        task.run().instrument(handle.terminal.span()).await;
    });
}

struct Task<'a> {
    handle: &'a SessionHandle,
    sender: PromptSender,
    /// The connection over which the latest look was taken.
    link: Option<KeeperLink>,
    prompt: Option<PromptLog>,
}

impl Task<'_> {
    async fn run(mut self) {
        let mut result = ActionResult::Done;
        let mut program = None;
        while let Some((action, record)) = self.step(result, program).await {
            program = record.pid;
            match self.carry_out(action, &record).await {
                Some(next) => result = next,
                None => return,
            }
        }
    }

    /// Returns the next action, and the record that it was decided on, or `None` if the terminal
    /// has been removed. `result` comes from the last action, which was meant for the process
    /// `program`.
    async fn step(
        &mut self,
        mut result: ActionResult,
        program: Option<u32>,
    ) -> Option<(Action, Record)> {
        let SessionHandle { pool, terminal, .. } = self.handle;
        let mut edit = pool.edit(terminal).await.ok()?;
        // The terminal has been restarted since the look.
        if let ActionResult::Snapshot(snapshot) = &mut result
            && edit.record().pid != program
        {
            *snapshot = None;
        }
        let has_looked = matches!(result, ActionResult::Snapshot(Some(_)));
        let (effects, action) =
            edit.change_session(|session, context| self.sender.step(session, result, context));
        self.log(&effects, &action, edit.record().prompts().open().first());
        let has_news = has_looked || !effects.is_empty();
        edit.take_effects(effects);
        let record = edit.record().clone();
        if has_news {
            edit.commit_fact().await;
        }
        Some((action, record))
    }

    /// `first` is the prompt that `action` is for.
    fn log(&mut self, effects: &[Effect], action: &Action, first: Option<&Prompt>) {
        self.prompt.iter().for_each(|log| log.tell_of_ending(effects));
        if self.prompt.as_ref().map(|log| log.number) != first.map(Prompt::number) {
            self.prompt = first.map(PromptLog::of);
        }
        self.prompt.iter_mut().for_each(|log| log.tell_of_action(action));
    }

    /// Carries out one action and returns its result, or `None` once there is nothing left to do.
    async fn carry_out(&mut self, action: Action, record: &Record) -> Option<ActionResult> {
        let handle = self.handle;
        let registry = handle.pool.registry();
        Some(match action {
            Action::Stop => return None,
            Action::LoadText(number) => {
                let stored = registry.prompt(&record.uid, number).await;
                let is_words =
                    record.prompts().find(number).is_some_and(Prompt::is_words_for_agent);
                let preface = match handle.observer().filter(|_| is_words) {
                    Some(observer) => observer.preface(Arc::clone(&handle.terminal), number).await,
                    None => String::new(),
                };
                ActionResult::Text(stored.map(|stored| preface + &stored.text))
            }
            Action::ProtectMentions { text, rule, directory } => {
                let protect = move || Ok(mentions::protect(&text, &rule, directory.as_ref()));
                ActionResult::Text(blocking(protect).await)
            }
            Action::Look => {
                self.link = None;
                let (link, snapshot) = handle.snapshot().await.ok().unzip();
                self.link = link;
                ActionResult::Snapshot(snapshot.map(Box::new))
            }
            Action::Write(write) => ActionResult::Written(self.write(write).await),
            Action::SyncAndWrite(write) => {
                let is_for_agent =
                    matches!(write.kind, WriteKind::Paste(_)) && record.tracker().has_agent();
                let observed = async {
                    if let Some(observer) = handle.observer().filter(|_| is_for_agent) {
                        observer.before_prompt(Arc::clone(&handle.terminal)).await;
                    }
                };
                tokio::join!(handle.pool.sync_all(), observed).0.unwrap_or_else(log);
                ActionResult::Written(self.write(write).await)
            }
            Action::Wake => {
                if let Err(error) = keeper::wake(&handle.pool, &handle.terminal).await {
                    log(error);
                    tokio::time::sleep(WAKE_RETRY_PAUSE).await;
                }
                ActionResult::Done
            }
            Action::ReadTranscript => {
                handle.read_transcript().await;
                ActionResult::TranscriptRead
            }
            Action::ReadOutput(range) => ActionResult::Output(handle.read_output(range).await.ok()),
            Action::Wait(wait) => {
                handle.wait(wait, record, self.link.take()).await;
                ActionResult::Done
            }
        })
    }

    async fn write(&mut self, write: GuardedWrite) -> Result<WriteOutcome> {
        match &mut self.link {
            Some(link) => self.handle.write(link, write).await,
            // A write is only ever decided on a look, which leaves its link.
            None => Ok(WriteOutcome::Ended),
        }
    }
}
