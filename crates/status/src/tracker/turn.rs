//! Where turns begin, how they end, and why.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Agent, Outcome, QuestionKind, Source, Status};

use super::Tracker;
use crate::speech::{Role, Said, ToldOfTurn};

/// A turn that ends this soon after a doubt, with no word of why, ended for that reason.
const CONSEQUENCE: SignedDuration = SignedDuration::from_secs(5);
/// A turn whose agent's status is unknown, on a screen that has not changed for this long, will
/// never be seen to end.
const LOST_SIGHT: SignedDuration = SignedDuration::from_mins(5);
/// A spinner may still be seen for this long after the agent has reported the end of its turn.
const LEFTOVER_SPINNER: SignedDuration = SignedDuration::from_secs(2);
/// A hook gives up after this long, so none reaches the journal later than that.
const HOOK_TIMEOUT: SignedDuration = SignedDuration::from_millis(1100);

/// One turn of the agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// From 1, and on through restarts.
    pub number: u64,
    pub is_open: bool,
    pub began_at: Timestamp,
    /// How many prompts the agent's hooks have told of in it.
    pub(super) hooked_prompts: u64,
    /// Enter has been pressed in it, so the agent may have had a second prompt waiting.
    has_had_enter: bool,
    /// Enter has been pressed since its end, so the next end may be that of a turn that was not seen.
    has_enter_after: bool,
    /// When it was seen to end, unless one of the agent's hooks has told of that.
    pub(super) unhooked_end_at: Option<Timestamp>,
    /// The latest time at which any other hook was found to be missing, in this turn or an earlier one.
    missed_hook_at: Option<Timestamp>,
    /// What the agent has said of its end.
    pub(super) reported: Option<Outcome>,
    /// When it said so, unless Enter has been pressed since.
    pub(super) reported_at: Option<Timestamp>,
    /// What the agent has said since the latest Enter, which may be of a turn that was never seen.
    pub(super) reported_since_enter: Option<Outcome>,
    inferred: Option<Outcome>,
    /// An error or an interrupt in the conversation, with no reply after it.
    recorded: Option<Outcome>,
    /// The last thing said in the conversation is a reply.
    has_reply: bool,
    /// The agent's latest words for why it might not complete, and the outcome that they explain.
    explanation: Option<(Outcome, String)>,
    pub(super) doubt: Option<Doubt>,
    /// Its latest question was answered with Esc or Ctrl-C.
    pub(super) is_refused: bool,
    /// How often an end has been reported, with or without a turn before it.
    pub(super) endings: u64,
    /// Its agent has gone, so its outcome says nothing of whatever runs in the terminal next.
    pub(super) is_of_earlier_agent: bool,
}

/// Something that may have ended the turn with no event, such as Esc.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Doubt {
    pub at: Timestamp,
    /// If it has.
    pub outcome: Outcome,
    /// It came with the answer to a question, so the end of the tool in question settles it.
    pub is_answer: bool,
}

/// A bare "idle" or "error" often follows the event that tells why a turn has ended.
fn more_exact(earlier: Option<Outcome>, later: Outcome) -> Outcome {
    match (earlier, later) {
        (Some(earlier), Outcome::Completed)
        | (Some(earlier @ Outcome::RateLimited), Outcome::Failed) => earlier,
        _ => later,
    }
}

impl Turn {
    /// `None` while it is open.
    pub fn outcome(&self) -> Option<Outcome> {
        let observed = match (self.inferred?, self.reported) {
            // Some agents report a failed turn just as they do any other.
            (inferred @ (Outcome::Died | Outcome::Failed), None | Some(Outcome::Completed)) => {
                inferred
            }
            (inferred, reported) => reported.unwrap_or(inferred),
        };
        let told = ToldOfTurn { outcome: self.recorded, has_reply: self.has_reply };
        Some(told.correct(observed, self.is_reported()))
    }

    /// Why it did not complete, in the agent's own words if it gave any.
    pub fn reason(&self) -> Option<String> {
        let outcome = self.outcome()?;
        let is_error = |outcome| matches!(outcome, Outcome::Failed | Outcome::RateLimited);
        let explained = self.explanation.as_ref().filter(|(explained, _)| {
            *explained == outcome || (is_error(*explained) && is_error(outcome))
        });
        let usual = match outcome {
            Outcome::Completed => return None,
            Outcome::Interrupted => "it was stopped, or its request was refused",
            Outcome::Failed => "the agent met an error, which its screen may show",
            Outcome::RateLimited => "the model's provider has set a rate limit",
            Outcome::Died => "the agent died in the middle of the turn",
            Outcome::Unconfirmed => "nothing shows how the turn ended",
        };
        Some(explained.map_or(usual, |(_, words)| words).to_owned())
    }

    /// The agent has said how it ended, which is otherwise inferred.
    pub fn is_reported(&self) -> bool {
        self.reported.is_some()
    }

    /// Whether signs of work are only what is left of this turn. A new turn made of them would seem
    /// to complete, and would hide this one's failure.
    pub(super) fn has_just_ended(&self, at: Timestamp) -> bool {
        self.reported_at.is_some_and(|end| at.duration_since(end).abs() < LEFTOVER_SPINNER)
    }

    pub(super) fn explain(&mut self, outcome: Outcome, words: Option<String>) {
        if let Some(words) = words
            && outcome != Outcome::Completed
        {
            self.explanation = Some((outcome, words));
        }
    }

    pub(super) fn hear_end(&mut self, outcome: Outcome, words: Option<String>, at: Timestamp) {
        self.endings += 1;
        self.reported_at = Some(at);
        self.reported = Some(more_exact(self.reported, outcome));
        self.reported_since_enter = Some(more_exact(self.reported_since_enter, outcome));
        self.explain(outcome, words);
    }

    /// Takes in an Enter that has answered no question.
    pub(super) fn note_enter(&mut self) {
        self.reported_at = None;
        self.reported_since_enter = None;
        self.has_had_enter |= self.is_open;
        self.has_enter_after = !self.is_open;
    }

    /// Takes in a hook for the end of a reply. It may have passed the hook for an earlier reply's
    /// end, or the one for the start of its own turn.
    pub(super) fn expect_passed_hook(&mut self, at: Timestamp) {
        if std::mem::take(&mut self.has_enter_after) || (self.is_open && self.may_be_two()) {
            self.missed_hook_at = Some(at);
        }
    }

    /// Whether two turns of the agent may have been seen as this one.
    pub(super) fn may_be_two(&self) -> bool {
        self.hooked_prompts > 1 || self.has_had_enter
    }

    /// A tool's hook that comes once the turn has ended is late, and must not undo the reply.
    pub(super) fn hear_hook(&mut self, said: &Said) {
        if self.is_open || !said.is_only_of_tools() {
            self.hear_conversation(said);
        }
    }

    /// A transcript is read some time after it was written, so it may speak of an earlier turn.
    fn hear_conversation(&mut self, said: &Said) {
        if said.at.is_none_or(|at| at <= self.began_at) {
            return;
        }
        if let Some((role, _)) = said.words.last() {
            self.has_reply = *role == Role::Reply;
            if self.has_reply {
                self.recorded = None;
            }
        }
        if let Some(outcome) = said.outcome {
            self.recorded = Some(outcome);
            self.explain(outcome, said.reason.clone());
        }
    }

    pub(super) fn close(&mut self, outcome: Outcome) {
        self.inferred = Some(outcome);
        self.is_open = false;
    }

    pub(super) fn follow(&mut self, agent: Option<&Agent>, at: Timestamp) {
        let has_died = self.inferred == Some(Outcome::Died);
        self.is_of_earlier_agent |=
            agent.is_none_or(|agent| has_died && agent.status != Status::UnresolvedStop);
        if !self.is_open {
            return;
        }
        let Some(agent) = agent else { return self.close(Outcome::Died) };
        let doubt = self.doubt.filter(|doubt| at.duration_since(doubt.at) < CONSEQUENCE);
        match (agent.status, &agent.question) {
            (Status::UnresolvedStop, _) => self.close(Outcome::Died),
            (Status::Idle, _) => {
                self.close(doubt.map_or(Outcome::Completed, |doubt| doubt.outcome))
            }
            (_, Some(question)) if question.kind == QuestionKind::Auth => {
                self.explain(Outcome::Failed, question.text.clone());
                self.close(Outcome::Failed);
            }
            _ => {}
        }
    }
}

impl Tracker {
    /// The latest turn.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// The turn with that number, if it is the latest or the one before it.
    pub fn turn_numbered(&self, number: u64) -> Option<&Turn> {
        [&self.turn, &self.previous_turn].into_iter().find(|turn| turn.number == number)
    }

    /// Whether a hook for the start or the end of a turn may still be on its way. It would be
    /// taken for that of a turn which began before it came.
    pub fn awaits_hook(&self, now: Timestamp) -> bool {
        let is_recent = |at: Timestamp| now.duration_since(at).abs() < HOOK_TIMEOUT;
        let lacks_start =
            self.hooks.begun_turn != self.turn.number && is_recent(self.turn.began_at);
        let lacks_another = self.latest_missed_hook().is_some_and(is_recent);
        self.root(Source::Hook).is_some() && (lacks_start || lacks_another)
    }

    fn latest_missed_hook(&self) -> Option<Timestamp> {
        self.turn.unhooked_end_at.max(self.turn.missed_hook_at)
    }

    /// For a turn that has just been seen to end.
    pub(super) fn expect_hook_for_end(&mut self, at: Timestamp) {
        if self.hooks.ended_turn != self.turn.number {
            self.turn.unhooked_end_at = Some(at);
        }
    }

    /// An agent that has a prompt waiting begins it as it ends a turn, and its screen shows work all
    /// the while. Only its reports tell the two turns apart.
    pub(super) fn close_turn_before_next(&mut self, at: Timestamp) {
        let turn = &mut self.turn;
        let is_stop = |doubt: &Doubt| {
            (!doubt.is_answer || turn.is_refused) && at.duration_since(doubt.at) < CONSEQUENCE
        };
        let outcome = turn.reported.or(turn.doubt.filter(is_stop).map(|doubt| doubt.outcome));
        if let Some(outcome) = outcome
            && turn.is_open
        {
            turn.close(outcome);
            self.expect_hook_for_end(at);
        }
    }

    pub(super) fn hear_transcript(&mut self, said: &Said, now: Timestamp) {
        self.note_prompts(said);
        self.turn.hear_conversation(said);
        // A key that stops a turn before its first hook has come leaves no other sign.
        if let Some(outcome) = self.turn.recorded
            && self.turn.is_open
        {
            self.turn.doubt.get_or_insert(Doubt { at: now, outcome, is_answer: false });
        }
        self.describe_turn();
    }

    pub(super) fn begin_turn(&mut self, at: Timestamp) {
        if self.turn.is_open {
            return;
        }
        let next = Turn {
            number: self.turn.number + 1,
            is_open: true,
            began_at: at,
            endings: self.turn.endings,
            missed_hook_at: self.latest_missed_hook(),
            ..Turn::default()
        };
        self.previous_turn = std::mem::replace(&mut self.turn, next);
        self.background.begin_turn();
    }

    /// When to give up on seeing the end of the open turn.
    pub(super) fn lost_sight_deadline(&self) -> Option<Timestamp> {
        let is_unknown = self.agent.as_ref().is_some_and(|agent| agent.status == Status::Unknown);
        if !self.turn.is_open || !is_unknown {
            return None;
        }
        self.screen.still_since.checked_add(LOST_SIGHT).ok()
    }
}
