//! What `session fork` opens.

use ttypool_delivery::Utterance;
use ttypool_pool::Call;
use ttypool_protocol::ops::{Fork, OpenSession};
use ttypool_protocol::{Code, Error, Result};

use super::resume::{begun_conversation, own_command};
use crate::{SessionHandle, Sessions};

/// An agent with no fork of its own is told this much of the conversation's end.
const MAX_RETOLD_BYTES: usize = 64 << 10;
const MAX_RETOLD_LINES: u64 = 2000;
const PREFACE: &str = "You are taking over the conversation below, in which the lines after `>` \
    were the user's. Do nothing yet. Say in one sentence where it stands, and wait.";

impl Sessions {
    /// Returns the request that opens the fork, beside the original. The operation's handler is the
    /// scheduler's, which may move it into a worktree.
    pub async fn plan_fork(&self, fork: Fork, call: &Call<Fork>) -> Result<OpenSession> {
        let handle = self.find(call, &fork.target).await?;
        handle.catch_up_with_transcript().await;
        let record = handle.terminal.record();
        let cannot = |why: &str, hint: &str| {
            Error::new(Code::Conflict, format!("{} cannot be forked: {why}", record.target()))
                .hint(hint)
        };
        let known = begun_conversation(&record, self.pool.agents());
        let (conversation, agent) = known.ok_or_else(|| {
            cannot("no known agent has had a turn in it", "`ttypool session open` starts a new one")
        })?;
        if record.is_running() && record.tracker().turn().is_open && !call.is_retry {
            return Err(cannot("it is in the middle of a turn", "wait for it, or interrupt it"));
        }
        let is_taken =
            |name: &&String| !call.is_retry && self.pool.registry().by_label(name).is_some();
        if let Some(name) = fork.name.as_ref().filter(is_taken) {
            return Err(cannot(&format!("the name {name:?} is in use"), "choose another"));
        }
        let command = own_command(&record, conversation, &agent.command);
        let command =
            if fork.worktree.is_some() { agent.command_elsewhere(command) } else { command };
        let is_of_use = !(fork.worktree.is_some() && agent.resume.fork_stays);
        let id = conversation.session_id.as_ref().filter(|_| is_of_use);
        let (command, prompt) = match id.and_then(|id| agent.fork_command(&command, id)) {
            Some(forked) => (forked, None),
            None => (agent.new_command(&command).unwrap_or(command), Some(retold(&handle).await?)),
        };
        let Fork { name, worktree, timeout_ms, mut origin, .. } = fork;
        conversation.restore_directories(&mut origin.context);
        Ok(OpenSession {
            cwd: record.agent_cwd().to_owned(),
            cols: Some(record.size.cols),
            rows: Some(record.size.rows),
            command,
            name,
            prompt,
            worktree,
            timeout_ms,
            origin,
            ..OpenSession::default()
        })
    }
}

async fn retold(SessionHandle { pool, terminal, .. }: &SessionHandle) -> Result<String> {
    let all = 0..terminal.read(|record| record.session.log().end);
    let said = pool.registry().conversation(&terminal.uid, all, Some(MAX_RETOLD_LINES)).await?;
    if said.is_empty() {
        let message = format!(
            "the agent in {} has no fork, and has not told what was said",
            terminal.target()
        );
        return Err(Error::new(Code::Conflict, message).hint("`ttypool hooks install` may help"));
    }
    let text = Vec::from_iter(said.iter().map(Utterance::shown)).join("\n\n");
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_RETOLD_BYTES));
    Ok(format!("{PREFACE}\n\n{}", &text[start..]))
}
