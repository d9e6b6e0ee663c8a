//! `session resume`, and the plan for `restore`.

use std::path::Path;
use std::sync::Arc;

use ttypool_delivery::{Goal, NewPrompt};
use ttypool_pool::{Call, Perform, Record, uninterrupted};
use ttypool_protocol::ops::{
    Caller, PlanRestore, Restart, RestorePlan, Restoring, Resume, Revival, Wake,
};
use ttypool_protocol::session::{Session, Verdict};
use ttypool_protocol::shell::is_shell;
use ttypool_protocol::terminal::State;
use ttypool_protocol::{Code, Error, PromptId, Result};
use ttypool_status::{Agents, Conversation, Definition};

use super::within;
use crate::report::Expected;
use crate::{SessionHandle, Sessions};

/// The command that the agent was started with, less any prompt.
pub(super) fn own_command(
    record: &Record,
    conversation: &Conversation,
    bare: &[String],
) -> Vec<String> {
    let mut command = match &conversation.command {
        wrapped if !wrapped.is_empty() => wrapped.clone(),
        _ if is_shell(&record.command) => bare.to_vec(),
        _ => record.command.clone(),
    };
    // If nothing says what the prompt was, a last argument of several words that is no flag's value
    // must be it.
    if let [.., before, last] = &*conversation.command
        && conversation.has_turn
        && !conversation.has_prompt
        && last.contains(char::is_whitespace)
        && ![before, last].iter().any(|word| word.starts_with('-'))
    {
        command.pop();
    }
    command
}

/// The terminal's conversation and its agent, if anything has been said in it: here, or before it
/// was resumed here.
pub(super) fn begun_conversation<'a>(
    record: &'a Record,
    agents: &'a Agents,
) -> Option<(&'a Conversation, &'a Definition)> {
    let conversation = record.tracker().conversation()?;
    let is_saved = || conversation.transcript.as_ref().is_some_and(|path| Path::new(path).exists());
    let agent = agents.named(&conversation.agent)?;
    (conversation.has_turn || is_saved()).then_some((conversation, agent))
}

/// The command and the directory that bring the terminal's latest agent back.
pub(crate) fn resume_command_and_cwd(
    record: &Record,
    agents: &Agents,
) -> Result<(Vec<String>, String)> {
    let cannot = |why: &str| {
        Error::new(Code::Conflict, format!("{} cannot be resumed: {why}", record.target()))
            .hint("`ttypool terminal restart` runs its command again")
    };
    record.require_not_moved()?;
    let conversation = record.tracker().conversation();
    let known = conversation.and_then(|c| Some((c, agents.named(&c.agent)?)));
    let (conversation, agent) = known.ok_or_else(|| cannot("no known agent has run in it"))?;
    let command = own_command(record, conversation, &agent.command);
    let cwd = record.agent_cwd().to_owned();
    // Agents refuse to resume a conversation in which nothing has been said.
    let is_unsaved = conversation.transcript.as_ref().is_some_and(|path| !Path::new(path).exists());
    let command = match &conversation.session_id {
        Some(id) if conversation.has_turn || !is_unsaved => agent
            .resume_command(&command, id)
            .ok_or_else(|| cannot(&format!("the file of {} has no [resume]", agent.name)))?,
        None if conversation.has_turn => return Err(cannot("its session's id is not known")),
        _ => command,
    };
    Ok((command, cwd))
}

/// Returns the command line that resumes the agent in the shell from which it had been started.
fn shell_line(record: &Record, command: &[String], cwd: &str) -> Result<String, shlex::QuoteError> {
    let mut line = format!("cd {} && ", shlex::try_quote(cwd)?);
    for (name, value) in record.tracker().conversation().iter().flat_map(|own| &own.directories) {
        if let Some(value) = value {
            line += &format!("{}={} ", shlex::try_quote(name)?, shlex::try_quote(value)?);
        }
    }
    Ok(line + &shlex::try_join(command.iter().map(String::as_str))?)
}

impl Perform<Sessions> for Resume {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Session> {
        let handle = sessions.find(&call, &self.target).await?;
        handle.read_transcript().await;
        if handle.terminal.read(|record| record.tracker().is_asleep()) {
            let wake =
                Wake { target: handle.terminal.pinned_target(), timeout_ms: self.timeout_ms };
            return wake.perform(sessions, call.for_part()).await;
        }
        let record = handle.terminal.record();
        let has_agent = record.is_running() && record.tracker().has_agent();
        if has_agent && !call.is_retry {
            return Err(Error::new(
                Code::Conflict,
                format!("the agent in {} is still running", record.target()),
            )
            .hint("send it a prompt, or end it first with `ttypool session close`"));
        }
        let (command, cwd) = resume_command_and_cwd(&record, call.pool.agents())?;
        if !record.is_running() || record.is_launch_of(&call.request_id) {
            let mut origin = self.origin;
            if let Some(conversation) = record.tracker().conversation() {
                conversation.restore_directories(&mut origin.context);
            }
            let restart =
                Restart { target: record.pinned_target(), command, cwd: Some(cwd), origin };
            uninterrupted(call.for_part().perform_owned(restart)).await?;
        } else if !has_agent {
            // The agent has left a shell behind. That is the person's and keeps its variables, so
            // the command is typed there.
            let line = shell_line(&record, &command, &cwd);
            let text = line.map_err(|error| Error::failed("quote the agent's command", error))?;
            let key = PromptId::from(call.request_id.clone());
            let author = call.caller.clone();
            let new = NewPrompt { is_command: true, ..NewPrompt::new(key, author, text) };
            let sent = handle.send(new, Goal::Taken, self.timeout_ms).await?;
            if sent.result != Verdict::Done {
                return Ok(sent);
            }
        }
        handle.report_when_started(&call.caller, self.timeout_ms).await
    }
}

impl SessionHandle {
    /// Waits until an agent that has just been started is ready, asks something or ends.
    pub async fn report_when_started(
        &self,
        caller: &Caller,
        timeout_ms: Option<u64>,
    ) -> Result<Session> {
        self.report(within(timeout_ms, self.settle(Expected::Agent, caller)).await?).await
    }
}

impl Perform<Sessions> for PlanRestore {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<RestorePlan> {
        let mut items = Vec::new();
        for terminal in call.pool.registry().visible() {
            if terminal.read(|record| record.state != State::Lost) {
                continue;
            }
            let handle = sessions.handle(terminal);
            handle.read_transcript().await;
            let record = handle.terminal.record();
            let had_agent = record.tracker().conversation().is_some_and(|c| !c.has_left);
            let last_cwd = record.shell_cwd.clone().filter(|cwd| Path::new(cwd).is_dir());
            let (action, (command, cwd)) = match resume_command_and_cwd(&record, call.pool.agents())
            {
                Ok(resumed) if had_agent => (Revival::Resume, resumed),
                _ if is_shell(&record.command) => (
                    Revival::Reopen,
                    (record.command.clone(), last_cwd.unwrap_or(record.cwd.clone())),
                ),
                _ => (Revival::Rerun, (record.command.clone(), record.cwd.clone())),
            };
            items.push(Restoring { target: record.target(), action, command, cwd });
        }
        Ok(RestorePlan { items })
    }
}
