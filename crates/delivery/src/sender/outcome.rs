//! A prompt whose turn has ended: its outcome, and its reply.

use std::time::Duration;

use jiff::Timestamp;
use ttypool_protocol::agent::Outcome;
use ttypool_status::speech::ToldOfTurn;

use super::{Action, Current, Decision};
use crate::command::{Lacking, OutputLines, OutputRange, PromptLine};
use crate::context::Context;
use crate::effect::{Effect, Row};
use crate::prompt::{Ending, Prompt, Stage};
use crate::session::SessionState;
use crate::view::SessionView;
use crate::write::Wait;

/// How long after the end of a turn its reply may still come.
const REPLY_COMES_WITHIN: Duration = Duration::from_secs(2);
/// The same for the reason why a turn did not complete.
const REASON_COMES_WITHIN: Duration = Duration::from_millis(250);
/// Nothing announces that a transcript has grown, so it is read this often meanwhile.
const REREAD: Duration = Duration::from_millis(20);

impl Current {
    /// Ends the prompt once its reply has come, or has had the time to.
    pub(super) fn await_reply(
        &mut self,
        session: &SessionState,
        prompt: &Prompt,
        context: &Context<'_>,
    ) -> Decision {
        let outcome = outcome_of(prompt);
        if !tells_of_replies(session, context) {
            // The program's output is its reply, and the screen shows where that ends.
            let has_output = outcome == Outcome::Completed || !prompt.is_for_agent;
            return if has_output {
                Decision::Act(Action::Look)
            } else {
                Decision::End(ending_of(prompt))
            };
        }
        let expects_reply = outcome == Outcome::Completed && !prompt.is_command;
        let limit = if expects_reply { REPLY_COMES_WITHIN } else { REASON_COMES_WITHIN };
        // The transcript's last reply may be an earlier one of the turn.
        let may_lag = !prompt.heard.is_reply_from_hook
            && prompt.heard.prompts == 1
            && !prompt.heard.is_followed()
            && session.log().lags_since().is_some();
        if (prompt.heard.has_reply && !may_lag) || self.waited(context) >= limit {
            let may_be_in_box = session.tracker.has_draft() && !prompt.heard.has_own_text();
            return if may_be_in_box {
                Decision::Act(Action::Look)
            } else {
                end_as_told(session, prompt)
            };
        }
        Decision::Act(Action::Wait(Wait::up_to(REREAD, "its reply has not come yet")))
    }
}

/// Ends a prompt for which [`Current::await_reply`] has asked for a last look.
pub(super) fn end_after_look(
    session: &SessionState,
    prompt: &Prompt,
    view: Option<&SessionView<'_>>,
    context: &Context<'_>,
) -> Decision {
    let ending = ending_of(prompt);
    // An agent puts only an interrupted prompt back, so this turn was some other's.
    if ending.outcome != Some(Outcome::Interrupted)
        && !prompt.heard.has_own_text()
        && prompt.is_for_agent
        && view.is_some_and(SessionView::shows_latest_paste)
    {
        return Decision::EndUntaken("its text is still in the input box");
    }
    if tells_of_replies(session, context) {
        return end_as_told(session, prompt);
    }
    Decision::ReadOutput(OutputRead::new(ending, view))
}

/// Ends a prompt whose agent tells of its replies.
fn end_as_told(session: &SessionState, prompt: &Prompt) -> Decision {
    let heard = &prompt.heard;
    let would_be_named = session.log().names_prompts() && prompt.is_for_agent && !prompt.is_command;
    if would_be_named && heard.is_shared && !heard.was_given_in_time() {
        return Decision::EndUntaken("the turn that has ended may have been for other work");
    }
    Decision::End(ending_of(prompt))
}

fn tells_of_replies(session: &SessionState, context: &Context<'_>) -> bool {
    session.tracker.rules(context.agents).is_some_and(|rules| rules.tells_of_replies())
}

/// How its turn ended, with what the conversation has said of that.
fn outcome_of(prompt: &Prompt) -> Outcome {
    let Stage::Ended { outcome, is_reported, .. } = prompt.stage else {
        return Outcome::Unconfirmed;
    };
    let heard = &prompt.heard;
    // Another prompt has followed it, and the two may have been seen as one turn.
    if heard.prompts > 1 {
        return heard.outcome.unwrap_or(if heard.has_reply { Outcome::Completed } else { outcome });
    }
    ToldOfTurn { outcome: heard.outcome, has_reply: heard.has_reply }.correct(outcome, is_reported)
}

fn ending_of(prompt: &Prompt) -> Ending {
    let mut outcome = outcome_of(prompt);
    let mut reason = None;
    if let Stage::Ended { outcome: turns_own, is_reported, .. } = prompt.stage {
        let is_own_report = is_reported && !prompt.heard.is_shared;
        // Its transcript would have the reply, had there been one.
        let lacks_reply = !is_own_report && prompt.heard.prompts > 0 && !prompt.heard.has_reply;
        if outcome == Outcome::Completed && lacks_reply && !prompt.is_command {
            outcome = Outcome::Unconfirmed;
        }
        if outcome == turns_own {
            reason.clone_from(&prompt.reason);
        }
    }
    Ending { reason, ..prompt.ending(outcome) }
}

/// The end of a prompt whose reply is what its program has printed.
#[derive(Debug, Clone)]
pub(super) struct OutputRead {
    ending: Ending,
    prompt_line: Option<PromptLine>,
}

impl OutputRead {
    /// With no `view`, the program has ended, and its output goes to the end of the history.
    pub fn new(ending: Ending, view: Option<&SessionView<'_>>) -> Self {
        let prompt_line = view.and_then(|view| {
            let program = view.program();
            (view.has_agent() || program.activity().is_ready()).then(|| PromptLine {
                number: view.snapshot.mark.position.line,
                prompt: program.known_prompt().map(str::to_owned),
            })
        });
        Self { ending, prompt_line }
    }

    /// `None` if nothing says where its output starts.
    pub fn range(&self, prompt: &Prompt) -> Option<OutputRange> {
        Some(prompt.run.output_range(prompt.mark?.position, self.prompt_line.as_ref()))
    }

    /// Ends the first open prompt, which has that `text`. With no `lines`, they could not be read.
    pub fn finish(
        self,
        session: &mut SessionState,
        text: &str,
        lines: Option<OutputLines>,
        now: Timestamp,
    ) -> Vec<Effect> {
        let Some(prompt) = session.prompts.open.first() else { return Vec::new() };
        let mut output = prompt.run.exit(text);
        // An agent that reports through `ipc agent-event` has put its reply in its status.
        let reported = match session.tracker.agent() {
            Some(agent) if !prompt.run.waits_for_shell => agent.text.clone(),
            _ => None,
        };
        let reply = match (reported, lines) {
            (Some(reply), _) => Some(reply),
            (None, Some(read)) => {
                let reply = prompt.run.reply(text, &read, self.prompt_line.as_ref());
                output.cursor = (read.lacking.omitted_lines > 0).then_some(read.cursor);
                output.lacking = read.lacking;
                reply
            }
            (None, None) => {
                output.lacking =
                    prompt.mark.map(|mark| Lacking::everything(mark.position)).unwrap_or_default();
                None
            }
        };
        let number = prompt.number;
        let mut effects =
            Vec::from_iter(reply.map(|text| Effect::Store(Row::Reply(number, Some(text)))));
        effects.push(session.finish(number, Ending { output: Some(output), ..self.ending }, now));
        effects
    }
}
