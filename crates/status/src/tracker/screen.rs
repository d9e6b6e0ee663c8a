//! The screen's claim, and the gaps in other sources that the screen and the keys fill.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Outcome, Question, QuestionKind, Source, Status};
use ttypool_protocol::journal::KeysSent;
use ttypool_protocol::screen::Row;

use super::Tracker;
use super::drift::Drift;
use super::turn::Doubt;
use crate::claim::Claim;
use crate::report::{Asked, Change, Report};
use crate::sighting::{Shows, Sighting};
use crate::{Agents, Definition};

/// How much longer the pause between two looks is, while an agent is working steadily.
pub const PAUSE_IN_A_TURN: std::time::Duration = std::time::Duration::from_millis(250);
/// A turn that is over within this time would be slowed by that.
const QUICK_TURN: SignedDuration = SignedDuration::from_secs(2);
/// The input box may show alone for a moment between two steps of a turn.
pub(super) const SETTLING: SignedDuration = SignedDuration::from_millis(300);
/// Some agents take this long to show that they have a prompt.
const REACTION: SignedDuration = SignedDuration::from_secs(4);
/// An agent at work changes its screen more often than this, whether or not a rule knows how.
const REST: SignedDuration = SignedDuration::from_millis(400);
const STALE_CUE: SignedDuration = SignedDuration::from_millis(1500);
/// A dialog that is still as it was this long after Enter or Esc has ignored the key.
const ANSWER_TAKEN: SignedDuration = SignedDuration::from_millis(1500);
/// After this long at rest, the event for the turn's end has been lost.
const LOST_EVENT: SignedDuration = SignedDuration::from_secs(30);
/// The same until the screen has shown work once, since the rule for that may be out of date.
const LOST_EVENT_UNSEEN: SignedDuration = SignedDuration::from_mins(30);
/// An agent that flickers has drawn its screen again within this time.
const FLICKER: SignedDuration = SignedDuration::from_millis(500);
/// A resumed agent that has not been seen loading by now did so between two looks.
const LOADING: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Seen {
    view: View,
    fingerprint: u64,
    pub still_since: Timestamp,
    /// The input box holds what Enter would send as a prompt.
    has_prompt: bool,
    /// The latest turn in which it showed work.
    worked_in: Option<u64>,
    /// Enter has been pressed at the input box, and nothing has come of it yet.
    pub awaits_reaction: bool,
    /// The title is a frame of a spinner, which a working agent keeps turning.
    pub title_spins: bool,
    /// How many sign-in errors on the screen are from before the latest turn.
    old_sign_in_errors: usize,
    sign_in_errors: usize,
    has_shown_box: bool,
    /// The input box holds one of the agent's own commands, which begins no turn.
    has_command: bool,
    /// Until when the dialog with this fingerprint counts as answered.
    answered: Option<(u64, Timestamp)>,
    /// Until when the input box counts as drawn too early.
    loads_by: Option<Timestamp>,
    /// Until when a screen that shows nothing counts as about to be drawn again.
    #[serde(skip_serializing_if = "Option::is_none")]
    redrawn_by: Option<Timestamp>,
    pub drift: Drift,
}

impl Seen {
    pub fn times(&mut self) -> impl Iterator<Item = &mut Timestamp> {
        let answered = self.answered.as_mut().map(|(_, until)| until);
        let waits = [&mut self.loads_by, &mut self.redrawn_by, &mut self.drift.unmatched_since];
        [&mut self.still_since].into_iter().chain(answered).chain(waits.into_iter().flatten())
    }

    /// Since when the screen has shown an unchanging input box, if it does.
    pub fn at_input_box_since(&self) -> Option<Timestamp> {
        (self.view == View::InputBox).then_some(self.still_since)
    }

    /// For when the agent has gone. A dialog of what is left may just have been answered.
    pub fn forgotten(&self) -> Self {
        Self { answered: self.answered, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum View {
    #[default]
    Unread,
    Dialog,
    Work,
    InputBox,
    /// Something hides an input box that would have been known.
    Overlay,
    /// No rule says what its input box looks like.
    Unknowable,
}

impl Tracker {
    /// Whose screen this is: an agent known by its process, or else one that has reported.
    /// `None` when there is no reason to read the screen.
    pub fn agent_on_screen(&self, agents: &Agents) -> Option<String> {
        let reporter = || self.claims.iter().find(|claim| claim.is_live_report());
        let known = self.known(agents).map(|(agent, _)| agent.name.clone());
        known.or_else(|| reporter().map(|claim| claim.name.clone().unwrap_or_default()))
    }

    /// The rules by which the screen is read, if there is a reason to.
    pub fn rules<'a>(&self, agents: &'a Agents) -> Option<&'a Definition> {
        match self.agent_on_screen(agents) {
            Some(name) => Some(agents.named(&name).unwrap_or(Definition::unknown())),
            None => self.is_session.then(Definition::plain),
        }
    }

    /// Whether something covers the input box, such as a page of help. Until a box has shown, the
    /// rule for it may just be out of date.
    pub fn is_box_hidden(&self) -> bool {
        self.screen.view == View::Overlay && self.screen.has_shown_box
    }

    /// Whether it is in the middle of a turn, where its screen need not be read as
    /// often. Most of what an agent draws is drawn then.
    pub fn is_working_steadily(&self, now: Timestamp) -> bool {
        let is_running = self.agent.as_ref().is_some_and(|agent| {
            agent.status == Status::Running && now.duration_since(agent.since) > QUICK_TURN
        });
        is_running
            && self.turn.doubt.is_none()
            && self.has_shown_work()
            && (self.screen.view == View::Work || self.is_turn_known_off_screen())
            && !self.turn.is_reported()
    }

    /// Whether the screen has shown work in the latest turn.
    fn has_shown_work(&self) -> bool {
        self.screen.worked_in == Some(self.turn.number)
    }

    pub(super) fn is_turn_known_off_screen(&self) -> bool {
        self.claims.iter().any(|claim| claim.source != Source::Screen && claim.is_in_turn())
    }

    /// Whether the input box held a prompt when the screen was last read.
    pub fn has_draft(&self) -> bool {
        self.screen.has_prompt
    }

    /// Since when the screen has shown a dialog, if it does.
    pub fn dialog_since(&self) -> Option<Timestamp> {
        self.root(Source::Screen).filter(|claim| claim.question.is_some()).map(|claim| claim.since)
    }

    /// The question that keeps the agent from taking a prompt. An error that asks for a sign-in
    /// does not, if the input box is back.
    pub fn blocking_question(&self) -> Option<&Question> {
        let blocks =
            |q: &&Question| q.kind != QuestionKind::Auth || self.screen.view != View::InputBox;
        self.agent.as_ref()?.question.as_ref().filter(blocks)
    }

    pub(super) fn look(&mut self, agents: &Agents, rows: &[Row], at: Timestamp) {
        self.advance(at);
        let Some(agent) = self.rules(agents) else { return };
        let mut sighting = agent.look(rows);
        if self.is_flicker(agent, &sighting, at) {
            return;
        }
        if self.is_box_premature(&sighting, at) {
            sighting.shows = Shows::Nothing;
        }
        if sighting.dialog().is_some() {
            self.program_asks = None;
        } else if let Some(question) = &self.program_asks {
            let text = Some(question.text.clone());
            sighting.shows = Shows::Dialog(Asked { text, ..Asked::default() });
        }
        // A quick turn may be over before the screen that it drew is read.
        let was_never_seen = !self.turn.is_open && !self.has_shown_work();
        if sighting.shows == Shows::Work && was_never_seen && self.turn.has_just_ended(at) {
            return;
        }
        let told = self.root(Source::Hook).and_then(|claim| claim.question.clone());
        if let (Shows::Dialog(asked), Some(Question { kind, text, options, .. })) =
            (&mut sighting.shows, told.filter(|_| agent.hooks.exact_questions))
        {
            *asked = Asked { kind, text, options };
        }
        if let Shows::Dialog(asked) = &mut sighting.shows {
            let takes_text = |label: &str| agent.typing.text_option.holds(label);
            if let Some(option) = asked.options.iter_mut().rfind(|o| takes_text(&o.label)) {
                option.takes_text = true;
            }
        }
        let is_current = |(print, until): &(u64, _)| *print == sighting.fingerprint && at < *until;
        self.screen.answered = self.screen.answered.filter(is_current);
        if self.screen.answered.is_some() {
            return;
        }
        let view = match sighting.shows {
            Shows::Dialog(_) => View::Dialog,
            Shows::Work => View::Work,
            Shows::InputBox => View::InputBox,
            Shows::Nothing if agent.ready.is_set() => View::Overlay,
            Shows::Nothing => View::Unknowable,
        };
        let before = std::mem::replace(&mut self.screen.view, view);
        let fingerprint = std::mem::replace(&mut self.screen.fingerprint, sighting.fingerprint);
        let is_of_earlier_turn = self.screen.still_since < self.turn.began_at;
        let has_changed = fingerprint != sighting.fingerprint || before != view;
        if has_changed {
            self.screen.still_since = at;
        }
        self.screen.has_shown_box |= view == View::InputBox;
        self.screen.sign_in_errors = sighting.sign_in_errors.len();
        let draft = sighting.draft.as_deref().unwrap_or_default();
        self.screen.has_command = draft.starts_with('/');
        self.screen.has_prompt = !draft.is_empty() && !self.screen.has_command;
        self.follow_start_up(view == View::Overlay && !self.screen.has_shown_box, at);
        self.screen.drift.misses_work &= view != View::Work;
        if before == View::Work && view != View::Work {
            self.screen.drift.work_left_at = at;
        }
        let is_box_empty = view == View::InputBox && draft.is_empty();
        // Once work has been missed, it may also go on after a dialog.
        let may_work = self.screen.awaits_reaction || self.screen.drift.misses_work;
        let is_unexplained = may_work && self.screen.worked_in.is_none();
        if has_changed && is_box_empty && is_unexplained {
            self.note_unexplained_change(at);
        }
        self.follow_reply(sighting.words_fingerprint, is_box_empty && self.has_shown_work(), at);
        if before == View::Dialog && view != View::Dialog {
            // If a key closed it, that key has been counted as the answer.
            let is_counted = self.dialog_since().is_none();
            if !is_counted {
                self.requests.note_answer();
            }
            // The answer may have ended the dialog's turn, but not one that has begun since.
            if !is_of_earlier_turn {
                self.answered("its dialog has closed", at);
            } else if !is_counted {
                self.lift_questions("its dialog has closed", at);
            }
        }
        self.follow_background(view == View::Work && before != View::Work, at);
        let starting = |c: &&mut Claim| c.source == Source::Hook && c.status == Status::Starting;
        if let Some(claim) =
            self.claims.iter_mut().find(starting).filter(|_| view == View::InputBox)
        {
            claim.infer(Status::Idle, "its input box is up", at);
        }
        let (change, reason) = self.read(sighting, before);
        let known = self.known(agents);
        let (name, pid) = known.map(|(agent, pid)| (agent.name.clone(), pid)).unzip();
        self.take(Report { name, pid, ..Report::new(Source::Screen, reason, change) }, at);
        if view == View::Work {
            self.screen.worked_in = Some(self.turn.number);
        }
        self.settle(at);
        self.judge(at);
        if self.lost_sight_deadline().is_some_and(|due| due <= at) {
            self.turn.close(Outcome::Unconfirmed);
            self.describe_turn();
        }
        self.note_turn(agents);
    }

    fn is_flicker(&mut self, agent: &Definition, sighting: &Sighting, at: Timestamp) -> bool {
        let earlier = self.screen.redrawn_by.take();
        let was_drawn = matches!(self.screen.view, View::Dialog | View::Work | View::InputBox);
        if agent.flickers && was_drawn && sighting.shows == Shows::Nothing {
            self.screen.redrawn_by = earlier.or(at.checked_add(FLICKER).ok()).filter(|by| at < *by);
        }
        self.screen.redrawn_by.is_some()
    }

    fn is_box_premature(&mut self, sighting: &Sighting, at: Timestamp) -> bool {
        let earlier = self.screen.loads_by.take();
        let Some(conversation) = self.conversation.as_mut().filter(|c| c.is_unloaded) else {
            return false;
        };
        if sighting.is_loading || earlier.is_some_and(|due| due <= at) {
            conversation.is_unloaded = false;
            return sighting.is_loading;
        }
        if sighting.shows_box() {
            self.screen.loads_by = earlier.or(at.checked_add(LOADING).ok());
        }
        sighting.shows_box()
    }

    fn read(&mut self, sighting: Sighting, before: View) -> (Change, &'static str) {
        let Sighting { shows, sign_in_errors: errors, .. } = sighting;
        let claim = self.root(Source::Screen);
        let has_started = claim.is_some_and(|claim| claim.status != Status::Starting);
        let is_waiting = self.screen.awaits_reaction && claim.is_some_and(|c| c.idle_at.is_some());
        let has_reports = self.claims.iter().any(Claim::is_live_report);
        let screen = &mut self.screen;
        let begins_turn = shows == Shows::Work && before != View::Work;
        if begins_turn || errors.len() < screen.old_sign_in_errors {
            screen.old_sign_in_errors = errors.len();
        }
        let has_new_error = errors.len() > screen.old_sign_in_errors;
        screen.awaits_reaction = is_waiting && matches!(shows, Shows::InputBox | Shows::Nothing);
        match shows {
            Shows::Dialog(asked) => (Change::Ask(asked), "a dialog is open"),
            Shows::Work => (Change::Run, "it shows that it is working"),
            Shows::InputBox if has_new_error => {
                let (kind, text) = (QuestionKind::Auth, errors.last().cloned());
                let asked = Asked { kind, text, options: Vec::new() };
                (Change::Ask(asked), "the last turn ended in a sign-in error")
            }
            _ if is_waiting => (Change::None, ""),
            Shows::InputBox if has_started && !has_reports => {
                (Change::MayBeIdle(SETTLING), "its input box is up")
            }
            Shows::InputBox => (Change::Idle, "its input box is up"),
            _ if screen.drift.misses_box => (Change::Unknown, "no rule has matched its screen"),
            _ if screen.view == View::Overlay && !has_started && !has_reports => {
                (Change::Start, "its input box is not up yet")
            }
            Shows::Nothing => (Change::Unknown, "no rule matches"),
        }
    }

    pub(super) fn keys_pressed(&mut self, keys: KeysSent, is_viewers: bool, at: Timestamp) {
        self.hooks.form.iter_mut().for_each(|form| form.has_had_key = true);
        if self.program_asks.as_ref().is_some_and(|question| question.takes_keys) {
            return;
        }
        let cancels = keys.escape || keys.interrupt;
        let is_asking = self.standing_questions().any(|q| q.kind != QuestionKind::Auth);
        if cancels && self.screen.view == View::Overlay && !is_asking {
            return;
        }
        if is_asking && (cancels || keys.enter) {
            self.requests.note_answer();
            self.answered("a key has answered it", at);
            self.turn.is_refused = cancels;
        } else if cancels && self.background.is_waiting() {
            // With a draft in the box, the key only clears that.
            if !self.screen.has_prompt && !self.screen.has_command {
                self.stop_waiting(Outcome::Interrupted, "it was told to stop waiting", at);
            }
        } else if cancels {
            self.turn.doubt = Some(Doubt { at, outcome: Outcome::Interrupted, is_answer: false });
            self.expect_end_within(SETTLING, at);
        } else if keys.enter {
            self.turn.note_enter();
            if self.screen.has_prompt {
                self.background.note_prompt_sent();
            }
            self.lift_questions("Enter was pressed", at);
            // OSC 7501 tells of a turn at once, but not of another refusal to begin one.
            if self.lift_sign_in(at) || self.root(Source::Osc7501).is_none() {
                self.await_reaction(at);
            }
        }
        if self.screen.view == View::Dialog && (cancels || keys.enter || is_viewers) {
            self.retire_dialog(cancels || keys.enter, at);
        }
    }

    /// The next dialog may look just the same, and must not have this one's id.
    fn retire_dialog(&mut self, is_answered: bool, at: Timestamp) {
        let Some(claim) = self.claims.iter_mut().find(|c| c.source == Source::Screen) else {
            return;
        };
        // A sign-in stays on the screen while it waits for the browser.
        if is_answered && claim.question.as_ref().is_none_or(|q| q.kind != QuestionKind::Auth) {
            claim.infer(Status::Running, "a key has answered its dialog", at);
            let until = at.checked_add(ANSWER_TAKEN).ok();
            self.screen.answered = until.map(|until| (self.screen.fingerprint, until));
        } else {
            self.renew_dialog_id(at);
        }
    }

    /// Otherwise the last turn's failure would end the next one as it begins.
    fn lift_sign_in(&mut self, at: Timestamp) -> bool {
        if self.screen.view != View::InputBox || self.screen.has_command {
            return false;
        }
        self.screen.old_sign_in_errors = self.screen.sign_in_errors;
        let asks = |claim: &&mut Claim| claim.status == Status::NeedsInput;
        let mut has_lifted = false;
        for claim in self.claims.iter_mut().filter(asks) {
            claim.infer(Status::Idle, "Enter was pressed at its input box", at);
            has_lifted = true;
        }
        has_lifted
    }

    /// A refusal ends the turn in some agents, with no event.
    fn answered(&mut self, why: &str, at: Timestamp) {
        self.lift_questions(why, at);
        self.turn.doubt = Some(Doubt { at, outcome: Outcome::Interrupted, is_answer: true });
    }

    fn await_reaction(&mut self, at: Timestamp) {
        let at_input_box =
            |claim: &&mut Claim| claim.source == Source::Screen && claim.status == Status::Idle;
        if let Some(claim) = self.claims.iter_mut().find(at_input_box) {
            let status = if self.screen.has_prompt { Status::Running } else { Status::Unknown };
            claim.infer(status, "Enter was pressed at its input box", at);
            claim.idle_at = at.checked_add(REACTION).ok();
            self.screen.awaits_reaction = true;
        }
    }

    pub(super) fn stop_awaiting_reaction(&mut self, at: Timestamp) {
        let was_waiting = std::mem::take(&mut self.screen.awaits_reaction);
        for claim in self.claims.iter_mut().filter(|c| was_waiting && c.source == Source::Screen) {
            claim.infer(Status::Idle, "its input box is up", at);
        }
    }

    /// When a screen that stays as it is will have shown `claim` to be out of date.
    fn expiry(&self, claim: &Claim) -> Option<Timestamp> {
        let Seen { view, still_since, worked_in, .. } = self.screen;
        let has_worked = self.has_shown_work();
        let is_at_rest = view == View::InputBox || (view == View::Unknowable && has_worked);
        let (since, patience) = match (claim.source, claim.status, self.turn.doubt) {
            (Source::Title, Status::Running, _)
                if self.screen.title_spins && view != View::Unread =>
            {
                (claim.heard_at, STALE_CUE)
            }
            _ if !is_at_rest => return None,
            (Source::Hook, ..) if self.background.is_waiting() && self.background.holds_turn() => {
                return None;
            }
            (Source::Title | Source::Notification, Status::NeedsInput, _) => {
                (claim.heard_at, STALE_CUE)
            }
            (Source::Hook | Source::ProgressBar, Status::Running, Some(doubt)) => (doubt.at, REST),
            (Source::Title, Status::Running, _) => (still_since.max(claim.heard_at), LOST_EVENT),
            (Source::Hook | Source::ProgressBar, Status::Running, None)
                if view == View::InputBox
                    && self.root(Source::Osc7501).is_none_or(|own| own.status == Status::Idle) =>
            {
                let patience = if worked_in.is_some() { LOST_EVENT } else { LOST_EVENT_UNSEEN };
                (still_since.max(claim.heard_at), patience)
            }
            _ => return None,
        };
        // Where the rule for work is known to match, its absence needs less proof.
        let stillness = if has_worked { REST / 2 } else { REST };
        Some(since.checked_add(patience).ok()?.max(still_since.checked_add(stillness).ok()?))
    }

    pub(super) fn rest_deadline(&self) -> Option<Timestamp> {
        let answered = self.screen.answered.map(|(_, until)| until);
        let expiries = self.claims.iter().filter_map(|claim| self.expiry(claim));
        let others = [
            self.screen.loads_by,
            self.screen.drift.deadline(),
            self.background_deadline(),
            self.lost_sight_deadline(),
        ];
        self.screen
            .redrawn_by
            .or(answered)
            .or_else(|| expiries.chain(others.into_iter().flatten()).min())
    }

    /// Only a fresh look may do this: the journal says nothing of how the screen has changed.
    fn settle(&mut self, at: Timestamp) {
        while let Some(index) =
            self.claims.iter().position(|claim| self.expiry(claim).is_some_and(|due| due <= at))
        {
            let has_worked = self.has_shown_work();
            match &mut self.claims[index] {
                claim if claim.source == Source::Hook => {
                    claim.infer(Status::Idle, "its screen has come to rest", at);
                    if !has_worked {
                        let outcome = Outcome::Unconfirmed;
                        self.turn.doubt.get_or_insert(Doubt { at, outcome, is_answer: false });
                    }
                }
                _ => drop(self.claims.remove(index)),
            }
        }
    }
}
