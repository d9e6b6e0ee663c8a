//! Taking each prompt from the queue to its end. Every step starts from the record and a fresh
//! look, so it does not matter which daemon took the one before.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use ttypool_protocol::agent::{Outcome, Status};
use ttypool_protocol::session::Delivery;
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Code, Error, Result};
use ttypool_status::Turn;
use ttypool_status::speech::letters;

use super::keyboard::Stroke;
use super::ledger::{Ending, Prompt, Stage};
use super::plain::Activity;
use super::program::Next;
use super::queue::MAX_HOLD;
use super::scene::{Readiness, Scene};
use super::{Handle, age, mentions, typing};
use crate::record::Record;
use crate::store::Row;
use crate::{blocking, log};

/// For someone's draft, or whatever else is in the way.
const HOLD: Duration = Duration::from_secs(10);
/// For a paste to show, in an input box that can be read and in one that cannot.
const SHOWING: [Duration; 2] = [Duration::from_secs(3), Duration::from_millis(500)];
/// For any sign that the agent has a prompt.
const CONFIRMATION: Duration = Duration::from_secs(20);
const ENTER_TAKEN: Duration = Duration::from_millis(1500);
const MAX_ENTERS: u8 = 3;
/// After a turn, for its reply, and for the reason why it did not complete.
const REPLY_GRACE: Duration = Duration::from_secs(2);
const REASON_GRACE: Duration = Duration::from_millis(250);
/// For what no event announces: time passing, and a transcript growing.
const RECHECK: Duration = Duration::from_millis(100);

/// Sees to the terminal's prompts, if it has any.
pub fn dispatch(handle: &Handle) {
    let handle = handle.clone();
    tokio::spawn(async move {
        let _only_courier = handle.terminal.courier.lock().await;
        while let Some(first) = handle.terminal.read(first_open) {
            if let Some(held_at) = first.held_at.filter(|_| first.withdrawal.is_none()) {
                let is_released = |record: &Record| first_open(record).as_ref() != Some(&first);
                let left = MAX_HOLD.saturating_sub(age(held_at));
                if timeout(left, handle.terminal.until(is_released)).await.is_err() {
                    handle.finish(first.number, Ending::held_too_long()).await;
                }
                continue;
            }
            let read = handle.pool.registry.prompt(&handle.terminal.uid, first.number).await;
            let ending = match read {
                Ok(stored) => Courier::new(&handle, &first, stored.text).deliver().await,
                Err(error) => Some(Ending::refused(error)),
            };
            if let Some(ending) = ending {
                handle.finish(first.number, ending).await;
            }
        }
    });
}

fn first_open(record: &Record) -> Option<Prompt> {
    record.prompts.open.first().filter(|_| !record.is_removed).cloned()
}

impl Handle {
    pub async fn finish(&self, number: u64, ending: Ending) {
        self.note(move |record, edit| {
            // The agent may not have seen the Enter.
            record.keyboard.has_leftover |= ending.delivery == Delivery::Typed;
            record.prompts.open.retain(|prompt| prompt.number != number);
            edit.store(record, Row::Ending { number, ending });
        })
        .await;
    }
}

struct Courier<'a> {
    handle: &'a Handle,
    number: u64,
    author: String,
    text: String,
    /// Since when the state that is being waited out has lasted.
    since: Option<Instant>,
    /// The screen's revision and the draft, at our latest write.
    before: Option<(u64, Option<String>)>,
    clearing_keys: usize,
    /// Mentions that the agent would replace have been escaped in `text`.
    is_protected: bool,
}

/// `None` while the prompt goes on.
type Step = Result<Option<Ending>>;

impl<'a> Courier<'a> {
    fn new(handle: &'a Handle, prompt: &Prompt, text: String) -> Self {
        let (number, author) = (prompt.number, prompt.author.name.clone());
        Self {
            handle,
            number,
            author,
            text,
            since: None,
            before: None,
            clearing_keys: 0,
            is_protected: false,
        }
    }

    /// The prompt, for as long as it is the one to be typed.
    fn own_prompt(&self, record: &Record) -> Option<Prompt> {
        let is_held = |prompt: &Prompt| prompt.held_at.is_some() && prompt.withdrawal.is_none();
        first_open(record).filter(|prompt| prompt.number == self.number && !is_held(prompt))
    }

    /// `None` if the prompt has been held, or the terminal removed.
    async fn deliver(mut self) -> Option<Ending> {
        let mut stage = None;
        loop {
            let record = self.handle.terminal.record();
            let prompt = self.own_prompt(&record)?;
            if stage.replace(prompt.stage) != Some(prompt.stage) {
                self.since = None;
            }
            let step = match (prompt.stage, &prompt.withdrawal) {
                (Stage::Queued | Stage::Pasted, Some(ending)) if !record.is_running() => {
                    return Some(ending.clone());
                }
                // Background work may never end, so it must not keep the next prompt waiting.
                (Stage::Taken { .. }, _)
                    if record.tracker.awaits_background()
                        && record.prompts.queued().any(|next| next.held_at.is_none()) =>
                {
                    let reason = record.tracker.unfinished_because("it was given another prompt");
                    return Some(Ending {
                        reason: Some(reason),
                        ..prompt.ending(Outcome::Unconfirmed)
                    });
                }
                (Stage::Taken { .. }, _) => {
                    self.handle.changed_from(&record).await;
                    continue;
                }
                (Stage::Ended { .. }, _) => self.collect(&record).await,
                _ => self.look_and_step(&prompt).await,
            };
            match step {
                Ok(Some(ending)) => return Some(ending),
                Ok(None) => {}
                // The keeper may only have been stopped, or the program have ended.
                Err(_) => sleep(RECHECK).await,
            }
        }
    }

    fn has_lasted(&mut self, span: Duration) -> bool {
        self.since.get_or_insert_with(Instant::now).elapsed() >= span
    }

    async fn look_and_step(&mut self, earlier: &Prompt) -> Step {
        if matches!(earlier.stage, Stage::Entered { .. }) && self.has_lasted(ENTER_TAKEN) {
            self.handle.read_transcript().await;
        }
        let scene = self.handle.scene().await?;
        let Some(prompt) = self.own_prompt(&scene.record).filter(|now| now.stage == earlier.stage)
        else {
            return Ok(None);
        };
        match prompt.stage {
            Stage::Entered { .. } if !prompt.is_for_agent => {
                self.follow_program(scene, &prompt).await
            }
            Stage::Entered { .. } => self.confirm(scene, &prompt).await,
            _ if prompt.withdrawal.is_some() => Ok(prompt.withdrawal),
            Stage::Queued => self.paste(scene, &prompt).await,
            _ => self.enter(scene, &prompt).await,
        }
    }

    async fn write(&mut self, mut scene: Scene<'_>, stroke: Stroke, bytes: Vec<u8>) -> Step {
        self.before = Some((scene.snapshot.revision, scene.sighting.draft.clone()));
        match scene.write(stroke, &self.author, bytes).await {
            Err(error) if error.code == Code::Conflict => {
                let prompt = self.handle.terminal.read(first_open);
                let is_unsent = prompt.is_some_and(|prompt| prompt.delivery() == Delivery::Queued);
                Ok(is_unsent.then(|| Ending::refused(error)))
            }
            written => written.map(|_| None),
        }
    }

    async fn amend(&self, change: impl FnOnce(&mut Prompt) + Send + 'static) {
        let number = self.number;
        let amend = move |record: &mut Record| record.prompts.find_mut(number).map(change);
        self.handle.note(move |record, _| amend(record).unwrap_or(())).await;
    }

    async fn paste(&mut self, mut scene: Scene<'_>, prompt: &Prompt) -> Step {
        match scene.readiness() {
            Readiness::Ready if scene.has_agent() || !prompt.is_for_agent => {}
            Readiness::Asking if !prompt.is_patient => return Ok(Some(Ending::AT_QUESTION)),
            Readiness::Hindered(error) if self.has_lasted(HOLD) => {
                return Ok(Some(Ending::refused(error)));
            }
            Readiness::Hindered(_) => return pause(scene).await,
            Readiness::OwnDraft if self.has_lasted(HOLD) => {
                let message = format!("an earlier prompt is stuck in {}", scene.record.target());
                let error = Error::new(Code::Conflict, message).hint("attach, and clear its input");
                return Ok(Some(Ending::refused(error)));
            }
            Readiness::OwnDraft => {
                let keys = &scene.rules.typing.clear;
                let Some(key) = keys.iter().cycle().nth(self.clearing_keys) else {
                    return pause(scene).await;
                };
                self.clearing_keys +=
                    usize::from(scene.press(Stroke::Clear, &self.author, key).await?);
                return pause(scene).await;
            }
            _ => {
                self.since = None;
                return pause(scene).await;
            }
        }
        let (modes, typing) = (scene.snapshot.state.modes, &scene.rules.typing);
        if scene.has_agent() && !modes.bracketed_paste && self.text.contains('\n') {
            // Claude Code says that it is idle a moment before it asks for pastes.
            if !self.has_lasted(HOLD) {
                return pause(scene).await;
            }
            let message = format!("{} would take each line as a prompt", scene.record.target());
            return Ok(Some(Ending::refused(Error::usage(message).hint("send it as one line"))));
        }
        if typing.loose_mention.holds(&self.text)
            && !std::mem::replace(&mut self.is_protected, true)
        {
            let conversation = scene.record.tracker.conversation();
            let directory =
                conversation.and_then(|own| own.cwd.clone()).unwrap_or(scene.record.cwd);
            let (text, rule) = (self.text.clone(), typing.loose_mention.clone());
            self.text =
                blocking(move || Ok(mentions::protect(&text, &rule, directory.as_ref()))).await?;
            return Ok(None);
        }
        let (number, mark, is_for_agent) = (self.number, scene.snapshot.mark, scene.has_agent());
        let text = Fingerprint::of(&letters(&self.text));
        let evidence = scene.evidence();
        let is_program_ready = !is_for_agent && evidence.activity().is_ready();
        let reader = is_program_ready.then(|| evidence.as_known_reader());
        let mut run = prompt.run.clone();
        run.waits_for_shell = !is_for_agent && evidence.activity() == Activity::AtPrompt;
        run.is_line_by_line = !is_for_agent && !modes.bracketed_paste && self.text.contains('\n');
        let (stroke, bytes) =
            match !is_for_agent && (run.is_line_by_line || evidence.takes_enter_at_once()) {
                true => (Stroke::Enter(number), scene.next_input(&self.text, &run)?),
                false => (Stroke::Paste(number), typing::paste(&self.text, typing, &modes)),
            };
        self.handle
            .note(move |record, _| {
                record.keyboard.pasted_letters = text;
                reader.into_iter().for_each(|reader| record.prompts.readers.learn(reader));
                let Some(prompt) = record.prompts.find_mut(number) else { return };
                (prompt.mark, prompt.is_for_agent) = (Some(mark), is_for_agent);
                prompt.run = run;
            })
            .await;
        // The disk has its key and its mark first, or a power cut could have it typed twice.
        self.handle.pool.registry.durability.sync_all().await.unwrap_or_else(log);
        self.write(scene, stroke, bytes).await
    }

    async fn enter(&mut self, scene: Scene<'_>, prompt: &Prompt) -> Step {
        match scene.attention() {
            _ if !scene.record.keyboard.is_ours() => {
                return Ok(Some(Ending::refused(scene.draft_in_the_way())));
            }
            Readiness::Ready => {}
            Readiness::Asking => return Ok(Some(Ending::AT_QUESTION)),
            Readiness::Hindered(error) if prompt.pasted_at.is_some_and(|at| age(at) > HOLD) => {
                return Ok(Some(Ending::refused(error)));
            }
            _ => return pause(scene).await,
        }
        let (has_shown, patience) = match (&scene.sighting.draft, &self.before) {
            (Some(draft), _) => (!draft.is_empty(), SHOWING[0]),
            (None, before) => (
                before.as_ref().is_none_or(|(seen, _)| *seen != scene.snapshot.revision),
                SHOWING[1],
            ),
        };
        if !has_shown && prompt.pasted_at.is_some_and(|at| age(at) < patience) {
            return pause(scene).await;
        }
        // An agent may put an interrupted prompt back just as this one is pasted.
        let (shown, own) =
            (letters(scene.sighting.draft.as_deref().unwrap_or("")), letters(&self.text));
        if own.len() > 8 && shown != own && shown.contains(&own) && self.clearing_keys == 0 {
            self.amend(|prompt| (prompt.stage, prompt.pasted_at) = (Stage::Queued, None)).await;
            return Ok(None);
        }
        let gap = Duration::from_millis(scene.rules.typing.pause_ms.into());
        if !self.has_lasted(gap) {
            scene.changed(gap.saturating_sub(self.since.map_or(gap, |at| at.elapsed()))).await;
            return Ok(None);
        }
        let enter = typing::key("Enter", &scene.snapshot.state.modes)?;
        self.write(scene, Stroke::Enter(self.number), enter).await
    }

    async fn follow_program(&mut self, mut scene: Scene<'_>, prompt: &Prompt) -> Step {
        // What is typed next would be taken for the answer.
        if scene.is_asking() && !prompt.run.is_followed && !scene.evidence().waits_for_more() {
            return pause(scene).await;
        }
        match scene.advance_program(prompt, &self.text).await {
            Ok(Next::Wait) => pause(scene).await,
            Ok(Next::Typed) => Ok(None),
            Ok(Next::FollowAgent) => {
                self.amend(|prompt| prompt.run.waits_for_shell = false).await;
                Ok(None)
            }
            Ok(Next::End(ending)) => Ok(Some(ending)),
            // The program did not take one of the later lines.
            Err(error)
                if error.code == Code::Conflict
                    && self.handle.terminal.read(Record::is_running) =>
            {
                let message = format!("{error}, after {} of its lines", prompt.run.lines_entered);
                let refusal = Some(Error { message, ..error });
                Ok(Some(Ending { refusal, ..prompt.ending(Outcome::Failed) }))
            }
            Err(error) => Err(error),
        }
    }

    /// Enter has been pressed, and no turn has begun.
    async fn confirm(&mut self, scene: Scene<'_>, prompt: &Prompt) -> Step {
        let Stage::Entered { at, times, endings, .. } = prompt.stage else { return Ok(None) };
        let (status, draft) = (scene.status(), scene.sighting.draft.clone());
        let held_text = self.before.as_ref().is_some_and(|(_, draft)| draft.as_deref() != Some(""));
        let has_let_go = held_text && draft.as_deref() == Some("") && scene.sighting.shows_box();
        if !prompt.is_accepted && has_let_go {
            self.amend(|prompt| prompt.is_accepted = true).await;
            return Ok(None);
        }
        if status == Status::NeedsInput && scene.is_asking() {
            self.since = None;
            self.handle.changed_from(&scene.record).await;
            return Ok(None);
        }
        let ended = |outcome| Ok(Some(prompt.ending(outcome)));
        let is_at_rest = !scene.is_at_work();
        let is_still_there = draft.as_ref().is_some_and(|draft| !draft.is_empty());
        let has_reported_end = scene.record.tracker.turn().endings > endings;
        let has_redrawn =
            self.before.as_ref().is_some_and(|(seen, _)| *seen != scene.snapshot.revision);
        match prompt.heard.outcome {
            // The turn passed between two looks, or while there was no daemon.
            Some(outcome) if is_at_rest => ended(outcome),
            None if is_at_rest && prompt.heard.has_reply => ended(Outcome::Completed),
            _ if age(at) < ENTER_TAKEN => pause(scene).await,
            _ if is_at_rest && !is_still_there && (prompt.is_command || has_reported_end) => {
                ended(Outcome::Completed)
            }
            // Only an agent that is drawing has surely read the last Enter. One that is frozen
            // would read a second at whatever it shows next.
            _ if is_still_there
                && has_redrawn
                && times < MAX_ENTERS
                && prompt.heard.prompts == 0
                && scene.record.keyboard.is_ours()
                && matches!(scene.attention(), Readiness::Ready) =>
            {
                let enter = typing::key("Enter", &scene.snapshot.state.modes)?;
                self.write(scene, Stroke::Enter(self.number), enter).await
            }
            _ if is_at_rest && self.has_lasted(CONFIRMATION) => ended(Outcome::Unconfirmed),
            _ => pause(scene).await,
        }
    }

    /// The turn has ended.
    async fn collect(&mut self, earlier: &Record) -> Step {
        if !first_open(earlier).is_some_and(|prompt| prompt.heard.has_reply) {
            self.handle.read_transcript().await;
        }
        let record = self.handle.terminal.record();
        let Some(prompt) = first_open(&record) else { return Ok(None) };
        let Stage::Ended { turn, outcome, is_reported } = prompt.stage else { return Ok(None) };
        let rules = record.tracker.rules(&self.handle.pool.agents);
        let tells_of_replies = rules.is_some_and(|rules| rules.tells_of_replies());
        let outcome = match (outcome, prompt.heard.outcome) {
            (Outcome::Completed, Some(told))
            | (Outcome::Failed, Some(told @ Outcome::RateLimited)) => told,
            (Outcome::Interrupted, None) if !is_reported && prompt.heard.has_reply => {
                Outcome::Completed
            }
            _ => outcome,
        };
        let grace = match outcome {
            _ if prompt.heard.has_reply || !tells_of_replies => Duration::ZERO,
            Outcome::Completed if !prompt.is_command => REPLY_GRACE,
            _ => REASON_GRACE,
        };
        if !self.has_lasted(grace) {
            let _ = timeout(RECHECK / 5, self.handle.changed_from(&record)).await;
            return Ok(None);
        }
        let mut output = None;
        if !tells_of_replies && (outcome == Outcome::Completed || !prompt.is_for_agent) {
            let at_prompt = self.handle.scene().await.ok().and_then(|scene| scene.prompt_line());
            output = Some(self.handle.take_output_as_reply(&prompt, &self.text, at_prompt).await);
        }
        // Its transcript would have the reply, had there been one.
        let is_doubtful = !is_reported && prompt.heard.prompts > 0 && !prompt.heard.has_reply;
        let is_unconfirmed = outcome == Outcome::Completed && is_doubtful && !prompt.is_command;
        let outcome = if is_unconfirmed { Outcome::Unconfirmed } else { outcome };
        let own_turn = record.tracker.turn_numbered(turn);
        let reason = own_turn.filter(|own| own.outcome() == Some(outcome)).and_then(Turn::reason);
        Ok(Some(Ending { reason, output, ..prompt.ending(outcome) }))
    }
}

async fn pause(scene: Scene<'_>) -> Step {
    let is_agents = scene.has_agent() && scene.record.prompts.in_program().is_none();
    let is_announced = is_agents
        && scene.record.tracker.turn().is_open
        && !scene.record.tracker.awaits_background();
    if is_announced || scene.is_asking() {
        scene.record_changed().await;
    } else {
        let patience = if is_agents { RECHECK } else { scene.evidence().next_look() };
        scene.changed(patience).await;
    }
    Ok(None)
}
