//! An agent between turns: whether it may be put to sleep, and how long a rate limit holds it up.

use std::time::Duration;

use jiff::SignedDuration;
use ttypool_protocol::Result;
use ttypool_protocol::agent::{Agent, Outcome, Status};
use ttypool_protocol::keeper::Guard;

use crate::context::Context;
use crate::keyboard::WriteKind;
use crate::session::SessionState;
use crate::view::{Readiness, SessionView};

/// A prompt waits this long for a rate limit whose end the agent has not named.
const UNNAMED_LIMIT: SignedDuration = SignedDuration::from_mins(5);

impl SessionState {
    /// The agent, if it is idle because of a rate limit.
    pub fn rate_limited_agent(&self) -> Option<&Agent> {
        self.tracker.agent().filter(|agent| agent.failure() == Some(Outcome::RateLimited))
    }

    /// How much longer a prompt that waits for the end of a rate limit must wait.
    pub(crate) fn limit_lasts(&self, context: &Context<'_>) -> Option<Duration> {
        let since = self.rate_limited_agent()?.since;
        let end = context.ready_at.or(since.checked_add(UNNAMED_LIMIT).ok())?;
        end.duration_since(context.now).try_into().ok()
    }
}

impl SessionView<'_> {
    /// Whether the agent is idle, but may not have read all that was typed.
    pub fn is_settling(&self) -> bool {
        self.status() == Status::Idle && matches!(self.readiness(), Readiness::Busy)
    }

    /// Refuses if anything would be lost with the agent's processes. Otherwise it gives the guard
    /// under which that still holds.
    pub fn may_sleep(&self) -> Result<Guard> {
        let (tracker, prompts) = (&self.session.tracker, &self.session.prompts);
        let is_limited = self.session.limit_lasts(&self.context).is_some();
        let has_prompts = prompts.open.iter().any(|own| !(is_limited && own.awaits_limit()));
        let (is_so, hint) = match self.readiness() {
            _ if !self.has_agent() => ("has no agent", "only an agent can be brought back"),
            Readiness::Asking => ("has a question", "answer it first"),
            _ if tracker.has_other_work() => {
                ("has work in the background", "wait for that, or have the agent end it")
            }
            _ if self.status() != Status::Idle || has_prompts => {
                ("is not idle", "wait for it with `ttypool session wait`")
            }
            _ if !tracker.is_own_program() => (
                "has an agent that a shell or a script has started, which would end with it",
                "an agent can sleep if it is the terminal's own program, as with `ttypool session open`",
            ),
            Readiness::Ready => return Ok(self.write(WriteKind::Key, "", Vec::new()).guard),
            Readiness::Busy => ("has just started, or been typed into", "try again in a moment"),
            _ => (
                "has a draft, or does not show its input box",
                "`ttypool session read` shows the screen",
            ),
        };
        Err(self.context.conflict(is_so).hint(hint))
    }
}
