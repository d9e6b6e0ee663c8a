//! Telling the daemon's log why a prompt waits, and how it ends.

use serde_json::json;
use tracing::Span;
use ttypool_delivery::{Action, Effect, Prompt, PromptNumber, Row, Wait};

/// What the log has been told of the prompt that is being sent.
pub struct PromptLog {
    pub number: PromptNumber,
    span: Span,
    /// Each reason is told once, however often the sender looks again.
    reasons: Vec<&'static str>,
}

impl PromptLog {
    pub fn of(prompt: &Prompt) -> Self {
        let number = prompt.number();
        let span = tracing::info_span!("prompt", %number, id = prompt.key().as_str());
        Self { number, span, reasons: Vec::new() }
    }

    pub fn tell_of_action(&mut self, action: &Action) {
        if let Action::Wait(Wait { reason, .. }) = action
            && !self.reasons.contains(reason)
        {
            self.reasons.push(reason);
            tracing::info!(parent: &self.span, "it waits, since {reason}");
        }
    }

    /// A refusal's words may quote the screen, so only its code is told.
    pub fn tell_of_ending(&self, effects: &[Effect]) {
        for effect in effects {
            if let Effect::Store(Row::Ending(number, ending)) = effect
                && *number == self.number
            {
                tracing::info!(
                    parent: &self.span,
                    delivery = json!(ending.delivery).as_str(),
                    outcome = ending.outcome.map(|outcome| outcome.name()),
                    error = json!(ending.refusal.as_ref().map(|error| error.code)).as_str(),
                    "it has ended"
                );
            }
        }
    }
}
