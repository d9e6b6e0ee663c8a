//! A prompt that has been submitted to an agent: waiting for its turn to begin, and to end.

use ttypool_protocol::Result;
use ttypool_protocol::agent::Outcome;

use super::{Action, CONFIRMED_WITHIN, Current, Decision, ENTER_SHOWS_WITHIN, wait};
use crate::keyboard::WriteKind;
use crate::prompt::{Ending, Prompt, Stage};
use crate::session::SessionState;
use crate::view::{Readiness, SessionView};
use crate::write::Wait;

/// How often Enter is pressed for one prompt, if the agent keeps ignoring it.
const MAX_ENTERS: u8 = 3;

pub(super) fn await_end_of_turn(session: &SessionState, prompt: &Prompt, turn: u64) -> Decision {
    let tracker = &session.tracker;
    // An earlier release may have stored a prompt whose turn it had lost sight of.
    if tracker.turn().number != turn || !tracker.turn().is_open {
        return Decision::End(prompt.ending(Outcome::Unconfirmed));
    }
    // Background work may never end, so it must not keep the next prompt waiting.
    if tracker.awaits_background() && session.prompts.queued().any(|next| !next.is_held()) {
        let reason = Some(tracker.unfinished_because("it was given another prompt"));
        return Decision::End(Ending { reason, ..prompt.ending(Outcome::Unconfirmed) });
    }
    Decision::Act(Action::Wait(Wait::for_event("its turn is under way")))
}

impl Current {
    /// Enter has been pressed, and no turn has begun.
    pub(super) fn await_turn(
        &mut self,
        view: &SessionView<'_>,
        prompt: &Prompt,
    ) -> Result<Decision> {
        let Stage::Entered { at, times, reported_end } = prompt.stage else {
            return Ok(Decision::DecideAgain);
        };
        if !prompt.is_accepted && self.has_input_box_let_go(view) {
            return Ok(Decision::Amend(|prompt| prompt.is_accepted = true));
        }
        // An agent that is starting may draw its box empty for a moment, and keep the text.
        if prompt.is_accepted
            && view.shows_latest_paste()
            && !view.session.keyboard.may_have_stopped_turn
        {
            return Ok(Decision::Amend(|prompt| prompt.is_accepted = false));
        }
        if view.is_asking() {
            self.waiting_since = None;
            return Ok(wait(view, "a question stands"));
        }
        let waited = self.waited(&view.context);
        let end = |outcome| Ok(Decision::End(prompt.ending(outcome)));
        let is_at_rest = !view.is_at_work();
        let is_still_there = view.sighting.draft.as_ref().is_some_and(|draft| !draft.is_empty());
        match prompt.heard.outcome {
            // The turn has passed between two looks, or while there was no daemon.
            Some(outcome) if is_at_rest => end(outcome),
            None if is_at_rest && prompt.heard.has_reply => end(Outcome::Completed),
            _ if view.context.age(at) < ENTER_SHOWS_WITHIN => {
                Ok(wait(view, "its turn has not begun yet"))
            }
            // That time has run out during the look, and the transcript may tell of a whole turn.
            _ if !self.has_read_transcript => Ok(Decision::Act(Action::ReadTranscript)),
            _ if is_at_rest && !is_still_there && (prompt.is_command || reported_end.is_some()) => {
                end(reported_end.unwrap_or(Outcome::Completed))
            }
            _ if is_still_there && times < MAX_ENTERS && self.has_ignored_enter(view, prompt) => {
                self.press(view, prompt, WriteKind::Enter(prompt.number), "Enter")
            }
            _ if is_at_rest && waited >= CONFIRMED_WITHIN => end(Outcome::Unconfirmed),
            _ => Ok(wait(view, "nothing shows that the agent has it")),
        }
    }

    fn has_input_box_let_go(&self, view: &SessionView<'_>) -> bool {
        let held_text =
            self.latest_write.as_ref().is_some_and(|own| own.draft.as_deref() != Some(""));
        held_text && view.sighting.draft.as_deref() == Some("") && view.sighting.shows_box()
    }

    /// Only an agent that is drawing has surely read the last Enter. One that is frozen would read a
    /// second at whatever it shows next. And one that has been stopped may have put the text back.
    fn has_ignored_enter(&self, view: &SessionView<'_>, prompt: &Prompt) -> bool {
        self.has_drawn_since_write(view)
            && prompt.heard.prompts == 0
            && !prompt.heard.has_own_text()
            && !view.session.keyboard.may_have_stopped_turn
            && view.session.keyboard.is_ours()
            && view.attention() == Readiness::Ready
    }
}
