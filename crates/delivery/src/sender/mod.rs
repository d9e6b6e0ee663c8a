//! Taking each prompt from the queue to its end. Every step starts from the stored state and a fresh
//! look at the screen, so it does not matter which daemon took the step before.

mod agent;
mod outcome;
mod paste;
mod program;

use std::time::Duration;

use jiff::Timestamp;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::keeper::{Snapshot, WriteOutcome};
use ttypool_protocol::session::Delivery;
use ttypool_protocol::{Code, Error, Result};
use ttypool_status::definition::Rule;

use self::outcome::OutputRead;
use self::paste::Preparation;
use crate::command::{OutputLines, OutputRange};
use crate::context::Context;
use crate::effect::{Effect, Row};
use crate::keyboard::WriteKind;
use crate::number::PromptNumber;
use crate::prompt::{Ending, Prompt, Stage};
use crate::session::{Input, SessionState};
use crate::view::SessionView;
use crate::write::{GuardedWrite, Wait, was_typed};

/// A prompt that has been held for this long is dropped, since nobody may ever come back to it.
const MAX_HOLD: Duration = Duration::from_secs(3600);
/// How long to wait for what no event announces, such as time passing or a transcript growing.
const RECHECK: Duration = Duration::from_millis(100);
/// A timer stands still while a laptop is shut, so a long wait looks at the clock this often.
pub const CLOCK_RECHECK: Duration = Duration::from_secs(60);
/// An agent that has read an Enter shows that within this time.
const ENTER_SHOWS_WITHIN: Duration = Duration::from_millis(1500);
/// With no sign for this long that its program has it, a prompt ends as unconfirmed.
const CONFIRMED_WITHIN: Duration = Duration::from_secs(20);

/// What the daemon must do next for a [`PromptSender`], once it has stored the step's effects.
#[derive(Debug, Clone)]
pub enum Action {
    /// Nothing, since no prompt is open. The next prompt needs another [`ActionResult::Done`].
    Stop,
    /// Fetch this prompt's text, for [`ActionResult::Text`].
    LoadText(PromptNumber),
    /// Escape the mentions in `text` that the agent would replace with some other file in
    /// `directory`, for [`ActionResult::Text`].
    ProtectMentions {
        /// The prompt's text.
        text: String,
        /// What a mention looks like.
        rule: Rule,
        /// The agent's working directory.
        directory: String,
    },
    /// Take a snapshot, and wait until the session has had the journal up to it.
    Look,
    /// Have the keeper do this write, and wait until the session has had its journal entry.
    Write(GuardedWrite),
    /// The same, once all that has been stored is on the disk. Otherwise a power cut could have a
    /// prompt typed twice.
    SyncAndWrite(GuardedWrite),
    /// Have the keeper start the sleeping agent, and wait until the session has heard of that.
    Wake,
    /// Give the session what the agent's transcript has gained.
    ReadTranscript,
    /// Read these lines of the terminal's history.
    ReadOutput(OutputRange),
    /// Do nothing until the wait ends.
    Wait(Wait),
}

/// What has come of an [`Action`].
#[derive(Debug, Clone)]
pub enum ActionResult {
    /// The sender is new, or its wait has ended.
    Done,
    /// The prompt's text, or why it cannot be read.
    Text(Result<String>),
    /// The snapshot. `None` if the keeper does not answer, or the program has ended.
    Snapshot(Option<Box<Snapshot>>),
    /// What the keeper has said of the write.
    Written(Result<WriteOutcome>),
    /// The session has had all of the transcript that there is.
    TranscriptRead,
    /// The lines. `None` if the history cannot be read.
    Output(Option<OutputLines>),
}

/// Types the prompts of one terminal. A terminal has at most one at a time, which is never stored.
#[derive(Debug, Clone, Default)]
pub struct PromptSender {
    current: Option<Current>,
}

/// What this daemon has found out about the first open prompt.
#[derive(Debug, Clone)]
struct Current {
    number: PromptNumber,
    /// It is loaded before anything else is done.
    text: String,
    /// The prompt's stage when the latest action was chosen.
    stage: Stage,
    /// The uptime since which the state that is being waited out has lasted.
    waiting_since: Option<Duration>,
    latest_write: Option<LatestWrite>,
    /// How many keys have been pressed to clear the input box for it.
    clearing_keys: usize,
    are_mentions_protected: bool,
    /// The transcript has been read since the prompt came to its stage.
    has_read_transcript: bool,
    output_read: Option<OutputRead>,
}

/// Our latest write, and the screen just before it.
#[derive(Debug, Clone)]
struct LatestWrite {
    kind: WriteKind,
    revision: u64,
    draft: Option<String>,
}

/// What the first open prompt needs next.
enum Decision {
    Act(Action),
    End(Ending),
    /// The agent may have it, but no turn is known to be its own, for this reason.
    EndUntaken(&'static str),
    /// Read its output, which is its reply, and then end it.
    ReadOutput(OutputRead),
    /// End it with these lines. With none, its output could not be read.
    EndWithOutput(OutputRead, Option<OutputLines>),
    /// Store this, and then type the prompt.
    Type(Preparation, GuardedWrite),
    /// Store this change to the prompt, and decide again.
    Amend(fn(&mut Prompt)),
    DecideAgain,
}

impl PromptSender {
    /// Takes the `result` of the last action. Returns the effects to store, and the next action.
    pub fn step(
        &mut self,
        session: &mut SessionState,
        result: ActionResult,
        context: &Context<'_>,
    ) -> (Vec<Effect>, Action) {
        let mut effects = match &result {
            ActionResult::Snapshot(Some(snapshot)) => {
                session.apply(Input::Screen(snapshot), context)
            }
            _ => Vec::new(),
        };
        let mut result = Some(result);
        loop {
            let Some(first) = session.prompts.open.first() else {
                self.current = None;
                return (effects, Action::Stop);
            };
            let decision = self.decide(session, first, result.take(), context);
            if let Some(action) = self.carry_out(decision, session, &mut effects, context.now) {
                return (effects, action);
            }
        }
    }

    fn decide(
        &mut self,
        session: &SessionState,
        prompt: &Prompt,
        result: Option<ActionResult>,
        context: &Context<'_>,
    ) -> Decision {
        if let Some(held_at) = prompt.held_at
            && prompt.withdrawal.is_none()
        {
            self.current = None;
            return wait_while_held(context.age(held_at));
        }
        let Some(current) = self.current.as_mut().filter(|own| own.number == prompt.number) else {
            self.current = Some(Current::new(prompt));
            return Decision::Act(Action::LoadText(prompt.number));
        };
        let has_moved_on = std::mem::replace(&mut current.stage, prompt.stage) != prompt.stage;
        if has_moved_on {
            current.waiting_since = None;
            current.has_read_transcript = false;
        }
        match result {
            Some(ActionResult::Text(Ok(text))) => current.text = text,
            Some(ActionResult::Text(Err(error))) => return Decision::End(refusal(prompt, error)),
            Some(ActionResult::Written(written)) => {
                return current.after_write(prompt, written, context);
            }
            // The rest were asked for at an earlier stage.
            _ if has_moved_on => {}
            Some(ActionResult::Snapshot(snapshot)) => {
                let view = match &snapshot {
                    Some(snapshot) if context.is_running => Some(session.view(snapshot, context)),
                    _ => None,
                };
                return match prompt.stage {
                    Stage::Ended { .. } => {
                        outcome::end_after_look(session, prompt, view.as_ref(), context)
                    }
                    _ => current.after_look(prompt, view.as_ref()),
                };
            }
            Some(ActionResult::TranscriptRead) => {
                current.has_read_transcript = true;
                return match prompt.stage {
                    Stage::Ended { .. } => current.await_reply(session, prompt, context),
                    _ => Decision::Act(Action::Look),
                };
            }
            Some(ActionResult::Output(lines)) => {
                if let Some(read) = current.output_read.take() {
                    return Decision::EndWithOutput(read, lines);
                }
            }
            Some(ActionResult::Done) | None => {}
        }
        current.choose_action(session, prompt, context)
    }

    /// Makes the decision's changes. Returns `None` if there is more to decide.
    fn carry_out(
        &mut self,
        decision: Decision,
        session: &mut SessionState,
        effects: &mut Vec<Effect>,
        now: Timestamp,
    ) -> Option<Action> {
        let first = session.prompts.open.first_mut()?;
        let number = first.number;
        match decision {
            Decision::Act(action) => return Some(action),
            Decision::DecideAgain => {}
            Decision::Amend(change) => {
                change(first);
                effects.push(Effect::Save);
            }
            Decision::Type(preparation, write) => {
                preparation.store(session);
                effects.push(Effect::Save);
                return Some(Action::SyncAndWrite(write));
            }
            Decision::End(ending) => effects.push(session.finish(number, ending, now)),
            Decision::EndUntaken(reason) => {
                let reason = Some(reason.to_owned());
                effects.push(Effect::Store(Row::Reply(number, None)));
                effects.push(session.finish(number, Ending { reason, ..Ending::unknown() }, now));
            }
            Decision::ReadOutput(read) => {
                let Some(range) = read.range(first) else {
                    return self.carry_out(
                        Decision::EndWithOutput(read, None),
                        session,
                        effects,
                        now,
                    );
                };
                self.current.as_mut()?.output_read = Some(read);
                return Some(Action::ReadOutput(range));
            }
            Decision::EndWithOutput(read, lines) => {
                effects.extend(read.finish(session, &self.current.as_ref()?.text, lines, now));
            }
        }
        None
    }
}

fn wait_while_held(held_for: Duration) -> Decision {
    if held_for < MAX_HOLD {
        let reason = "the person has stopped the turn before it";
        return Decision::Act(Action::Wait(Wait::up_to(MAX_HOLD - held_for, reason)));
    }
    let message = "the person stopped the turn before this prompt, and did not let it go on";
    let error = Error::new(Code::Held, message).hint("it was not sent; ask them first");
    Decision::End(Ending::refused(error))
}

fn wait_for_limit(
    session: &SessionState,
    prompt: &Prompt,
    context: &Context<'_>,
) -> Option<Decision> {
    let left = session.limit_lasts(context).filter(|_| prompt.awaits_limit())?;
    let wait = Wait::up_to(left.min(CLOCK_RECHECK), "a rate limit has stopped the agent");
    Some(Decision::Act(Action::Wait(wait)))
}

/// Waits until there may be more to see than `view` shows.
fn wait(view: &SessionView<'_>, reason: &'static str) -> Decision {
    let tracker = &view.session.tracker;
    let is_agents = view.has_agent() && view.session.prompts.in_program().is_none();
    let is_in_turn = is_agents && tracker.turn().is_open && !tracker.awaits_background();
    // The end of a turn or of a question changes the status, which ends any wait.
    Decision::Act(Action::Wait(if is_in_turn || view.is_asking() {
        Wait::for_event(reason)
    } else if is_agents {
        view.wait_for_screen(RECHECK, reason)
    } else {
        view.wait_for_screen(view.program().next_look(), reason)
    }))
}

/// The keeper may only have been stopped, or the program may have ended.
fn wait_for_keeper() -> Decision {
    Decision::Act(Action::Wait(Wait::up_to(RECHECK, "its keeper does not answer")))
}

impl Current {
    fn new(prompt: &Prompt) -> Self {
        Self {
            number: prompt.number,
            text: String::new(),
            stage: prompt.stage,
            waiting_since: None,
            latest_write: None,
            clearing_keys: 0,
            are_mentions_protected: false,
            has_read_transcript: false,
            output_read: None,
        }
    }

    /// How long the state that is being waited out has lasted. The first call starts the count.
    fn waited(&mut self, context: &Context<'_>) -> Duration {
        context.uptime - *self.waiting_since.get_or_insert(context.uptime)
    }

    /// Chooses by the stored state alone.
    fn choose_action(
        &mut self,
        session: &SessionState,
        prompt: &Prompt,
        context: &Context<'_>,
    ) -> Decision {
        match (prompt.stage, &prompt.withdrawal) {
            (Stage::Queued | Stage::Pasted, Some(ending)) if !context.is_running => {
                Decision::End(ending.clone())
            }
            (Stage::Queued, None) if session.tracker.has_failed_to_wake() => {
                Decision::Act(Action::Wait(Wait::for_event("its agent could not be woken")))
            }
            (Stage::Queued, None) if let Some(wait) = wait_for_limit(session, prompt, context) => {
                wait
            }
            (Stage::Queued, None) if session.tracker.is_asleep() => Decision::Act(Action::Wake),
            (Stage::Taken { turn }, _) => agent::await_end_of_turn(session, prompt, turn),
            (Stage::Ended { .. }, _) if prompt.heard.is_reply_from_hook => {
                self.await_reply(session, prompt, context)
            }
            (Stage::Ended { .. }, _) => Decision::Act(Action::ReadTranscript),
            (Stage::Entered { at, .. }, _) if context.age(at) >= ENTER_SHOWS_WITHIN => {
                Decision::Act(Action::ReadTranscript)
            }
            _ => Decision::Act(Action::Look),
        }
    }

    fn after_look(&mut self, prompt: &Prompt, view: Option<&SessionView<'_>>) -> Decision {
        let Some(view) = view else { return wait_for_keeper() };
        let decision = match (prompt.stage, &prompt.withdrawal) {
            (Stage::Entered { .. }, _) if prompt.is_for_agent => self.await_turn(view, prompt),
            (Stage::Entered { .. }, _) => self.follow_program(view, prompt),
            (Stage::Pasted, _) if Some(view.session.keyboard.entered_at) > prompt.pasted_at => {
                Ok(Decision::EndUntaken("someone else pressed Enter on its text"))
            }
            (_, Some(ending)) => Ok(Decision::End(ending.clone())),
            // The limit may have come since the look was asked for.
            (Stage::Queued, _)
                if let Some(wait) = wait_for_limit(view.session, prompt, &view.context) =>
            {
                Ok(wait)
            }
            (Stage::Queued, _) => self.paste(view, prompt),
            _ => self.enter(view, prompt),
        };
        // An agent's file may name a key that does not exist.
        decision.unwrap_or_else(|error| Decision::End(refusal(prompt, error)))
    }

    /// Notes what the screen shows before `write`, by which its effect is known later.
    fn about_to_write(&mut self, view: &SessionView<'_>, write: &GuardedWrite) {
        self.latest_write = Some(LatestWrite {
            kind: write.kind.clone(),
            revision: view.snapshot.revision,
            draft: view.sighting.draft.clone(),
        });
    }

    /// Whether the program has drawn anything since our latest write. The times must do for a write
    /// of an earlier daemon, though they tell nothing within one millisecond.
    fn has_drawn_since_write(&self, view: &SessionView<'_>) -> bool {
        match &self.latest_write {
            Some(own) => own.revision != view.snapshot.revision,
            None => view.snapshot.last_output_at > view.session.keyboard.written_at,
        }
    }

    fn press(
        &mut self,
        view: &SessionView<'_>,
        prompt: &Prompt,
        kind: WriteKind,
        key: &str,
    ) -> Result<Decision> {
        let write = view.press(kind, &prompt.author.name, key)?;
        self.about_to_write(view, &write);
        Ok(Decision::Act(Action::Write(write)))
    }

    fn after_write(
        &mut self,
        prompt: &Prompt,
        written: Result<WriteOutcome>,
        context: &Context<'_>,
    ) -> Decision {
        let clearing = self.latest_write.as_ref().filter(|own| own.kind == WriteKind::Clear);
        match (written.and_then(|outcome| was_typed(outcome, context)), clearing) {
            (Ok(true), Some(before)) => {
                self.clearing_keys += 1;
                let wait = Wait::up_to(RECHECK, "an earlier prompt's text is being cleared");
                Decision::Act(Action::Wait(Wait { screen: Some(before.revision), ..wait }))
            }
            (Ok(_), _) => Decision::DecideAgain,
            (Err(error), _) if error.code != Code::Conflict => wait_for_keeper(),
            (Err(error), _) if prompt.delivery() == Delivery::Queued => {
                Decision::End(Ending::refused(error))
            }
            // The program has not taken one of the later lines.
            (Err(error), _) if prompt.is_in_program() && prompt.run.is_line_by_line => {
                let message = format!("{error}, after {} of its lines", prompt.run.lines_entered);
                Decision::End(refusal(prompt, Error { message, ..error }))
            }
            (Err(_), _) => Decision::DecideAgain,
        }
    }
}

/// The ending of a prompt that cannot go on because of `error`, however far it has got.
fn refusal(prompt: &Prompt, error: Error) -> Ending {
    if prompt.delivery() == Delivery::Queued {
        return Ending::refused(error);
    }
    Ending { refusal: Some(error), ..prompt.ending(Outcome::Failed) }
}
