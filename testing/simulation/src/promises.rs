//! The promises, checked against what the model agent has really got and done.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ttypool_delivery::{PromptNumber, StoredPrompt, WriteKind};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::session::Delivery;

use crate::agent::{Key, OPTIONS, Typist};
use crate::scenario::{Happening, Scenario, TurnEnd, TurnPlan};
use crate::world::World;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Promise {
    Once,
    NotLost,
    NotInDialog,
    NotInDraft,
    OwnOutcome,
    Ends,
    PersonOutranks,
    AnswerLands,
}

impl fmt::Display for Promise {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Once => "a prompt lands once",
            Self::NotLost => "a sender is told truly whether its prompt has landed",
            Self::NotInDialog => "no key of a prompt goes into a dialog",
            Self::NotInDraft => "a prompt is never mixed with the person's text",
            Self::OwnOutcome => "a prompt gets the outcome and the reply of its own turn",
            Self::Ends => "every prompt ends",
            Self::PersonOutranks => "the person's stop holds the prompts that are queued",
            Self::AnswerLands => "an answer chooses its option, in the dialog that it is for",
        })
    }
}

#[derive(Debug)]
pub struct Broken {
    pub promise: Promise,
}

/// What has really happened.
#[derive(Default)]
pub struct Record {
    /// Nothing goes wrong in this run, so nothing may end as unconfirmed.
    is_calm: bool,
    /// How the turn for each text goes.
    plans: BTreeMap<String, TurnPlan>,
    turns: Vec<RealTurn>,
    /// The prompts that the daemon's Enter has submitted, by their text.
    submitted: BTreeSet<String>,
    /// The prompts that were queued when the person stopped a turn.
    pub stopped: BTreeSet<PromptNumber>,
    /// For each request, the question that its caller saw and the index of its option.
    answers: BTreeMap<String, (String, usize)>,
    pub daemons: u32,
    pub last_wait: Option<&'static str>,
}

struct RealTurn {
    prompt: String,
    replies: Vec<String>,
    /// A turn that is woken by its background work ends twice.
    outcomes: Vec<Outcome>,
}

impl Record {
    pub fn new(scenario: &Scenario) -> Self {
        let is_calm = |(_, happening): &(u64, Happening)| match happening {
            Happening::Send(plan) => {
                plan.end == TurnEnd::Reply
                    || !scenario.agent.lacks_hooks && !matches!(plan.end, TurnEnd::Background(_))
            }
            Happening::SendAgain | Happening::DaemonDies { .. } | Happening::LoseWriteReply => true,
            _ => false,
        };
        Self { is_calm: scenario.happenings.iter().all(is_calm), ..Self::default() }
    }

    pub fn plan_turn(&mut self, text: &str, plan: TurnPlan) {
        self.plans.insert(text.to_owned(), plan);
    }

    pub fn has_submitted(&self, text: &str) -> bool {
        self.submitted.contains(text)
    }

    /// Gives the turn's index and plan.
    pub fn begin_turn(&mut self, prompt: &str) -> (usize, TurnPlan) {
        let turn =
            RealTurn { prompt: prompt.to_owned(), replies: Vec::new(), outcomes: Vec::new() };
        self.turns.push(turn);
        (self.turns.len() - 1, self.plans.get(prompt).copied().unwrap_or(TurnPlan::PLAIN))
    }

    /// Gives a reply that no other turn has.
    pub fn reply_in_turn(&mut self, index: usize) -> String {
        let turn = &mut self.turns[index];
        let reply = format!("Reply {}.{}", index + 1, turn.replies.len() + 1);
        turn.replies.push(reply.clone());
        reply
    }

    pub fn share_reply(&mut self, reply: &str, turns: &[usize]) {
        turns.iter().for_each(|index| self.turns[*index].replies.push(reply.to_owned()));
    }

    pub fn end_turn(&mut self, index: usize, outcome: Outcome) {
        self.turns[index].outcomes.push(outcome);
    }

    pub fn expect_answer(&mut self, request: &str, question: &str, index: usize) {
        self.answers.insert(request.to_owned(), (question.to_owned(), index));
    }
}

fn is_prompts(typist: &Typist) -> bool {
    matches!(typist, Typist::Daemon(WriteKind::Paste(_) | WriteKind::Enter(_) | WriteKind::Clear))
}

impl World {
    /// The keeper is about to type a key.
    pub fn check_write(&mut self, key: &Key, typist: &Typist) {
        if is_prompts(typist) && self.agent.dialog.is_some() {
            self.fail(Promise::NotInDialog, format_args!("the daemon {key} while one is open"));
        }
        let is_own_enter = |(_, earlier): &(Key, Typist)| earlier == typist;
        match typist {
            Typist::Daemon(WriteKind::Enter(_)) if self.agent.keys.iter().any(is_own_enter) => {
                let how = format_args!(
                    "the agent has not read the first Enter, and may show anything next"
                );
                self.fail(Promise::NotInDialog, how);
            }
            Typist::Daemon(WriteKind::Paste(number)) if self.record.stopped.contains(number) => {
                self.fail(Promise::PersonOutranks, format_args!("this one was typed"));
            }
            _ => {}
        }
    }

    /// The agent is about to read a key into its input box.
    pub fn check_key_in_box(&mut self, key: &Key, typist: &Typist) {
        match typist {
            Typist::Daemon(WriteKind::Clear) if self.agent.draft.contains("my own") => {
                let draft = self.agent.draft.clone();
                self.fail(Promise::NotInDraft, format_args!("the daemon clears {draft:?}"));
            }
            Typist::Daemon(WriteKind::Answer(_)) if *key != Key::Escape => {
                self.fail(Promise::AnswerLands, format_args!("its key has reached the input box"));
            }
            _ => {}
        }
    }

    pub fn check_submission(&mut self, text: &str, typist: &Typist) {
        let Typist::Daemon(WriteKind::Enter(number)) = typist else { return };
        let prompt = self.store.committed.prompts.get(number);
        if prompt.is_none_or(|prompt| prompt.text != text) {
            self.fail(Promise::NotInDraft, format_args!("the agent has got {text:?}"));
        } else if !self.record.submitted.insert(text.to_owned()) {
            self.fail(Promise::Once, format_args!("the agent has got {text:?} twice"));
        }
    }

    pub fn check_answer(&mut self, dialog: u32, choice: usize, typist: &Typist) {
        let Typist::Daemon(kind) = typist else { return };
        let WriteKind::Answer(request) = kind else {
            return self
                .fail(Promise::NotInDialog, format_args!("one has answered dialog {dialog}"));
        };
        let is_meant = |(question, index): (String, usize)| {
            index == choice && question.trim_end_matches('?').ends_with(&format!(" {dialog}"))
        };
        if !self.record.answers.remove(request.as_str()).is_some_and(is_meant) {
            let how = format_args!("{request} has chosen {:?} in dialog {dialog}", OPTIONS[choice]);
            self.fail(Promise::AnswerLands, how);
        }
    }

    /// The person has stopped a turn.
    pub fn note_persons_stop(&mut self) {
        let queued = self.store.committed.session.prompts().queued();
        self.record.stopped.extend(queued.map(|prompt| prompt.number()));
    }

    /// The ending of a prompt has just been stored.
    pub fn check_ending(&mut self, number: PromptNumber) {
        let Some(prompt) = self.store.committed.prompts.get(&number).cloned() else { return };
        let StoredPrompt { key, text, reply, ending: Some(ending), .. } = prompt else { return };
        let refusal =
            ending.refusal.as_ref().map(|error| format!(" ({error})")).unwrap_or_default();
        let outcome = ending.outcome.map_or("no outcome", |outcome| outcome.name());
        let delivery = ending.delivery;
        self.say(format_args!("  {key} ends: {delivery:?}, {outcome}, reply {reply:?}{refusal}."));
        let mut own_turns = self.record.turns.iter().filter(|turn| turn.prompt.contains(&text));
        if let Some(reply) = reply.filter(|own| !own_turns.clone().any(|t| t.replies.contains(own)))
        {
            return self.fail(Promise::OwnOutcome, format_args!("{reply:?} is another's reply"));
        }
        // With a hook missing, one cause why a turn did not complete may pass for another.
        let is_error = |outcome| match outcome {
            Outcome::Failed | Outcome::RateLimited => true,
            Outcome::Interrupted => !self.record.is_calm,
            _ => false,
        };
        let is_true = match ending.outcome {
            None | Some(Outcome::Unconfirmed) => !self.record.is_calm || ending.outcome.is_none(),
            Some(Outcome::Died) => self.keeper.has_ended,
            Some(Outcome::Interrupted)
                if self.agent.keys.iter().any(|(key, _)| *key == Key::Escape) =>
            {
                true
            }
            Some(told) => own_turns.any(|turn| {
                turn.outcomes
                    .iter()
                    .any(|real| *real == told || (is_error(*real) && is_error(told)))
            }),
        };
        if !is_true {
            self.fail(Promise::OwnOutcome, format_args!("its turn has not ended as {outcome}"));
        }
    }

    /// The run is over.
    pub fn check_endings(&mut self) {
        let prompts = self.store.committed.prompts.clone();
        for text in self.record.submitted.clone() {
            let ending =
                prompts.values().find(|own| own.text == text).and_then(|own| own.ending.as_ref());
            if ending.is_none_or(|ending| !ending.was_sent()) {
                self.fail(
                    Promise::NotLost,
                    format_args!("{text:?} has landed, and counts as not sent"),
                );
            }
        }
        for StoredPrompt { key, text, ending, .. } in prompts.into_values() {
            let has_landed = self.record.submitted.contains(&text)
                || self.record.turns.iter().any(|turn| turn.prompt.contains(&text));
            match ending {
                None => self.fail(Promise::Ends, format_args!("{key} has no ending")),
                Some(ending) if ending.delivery == Delivery::Taken && !has_landed => {
                    self.fail(
                        Promise::NotLost,
                        format_args!("{key} counts as taken, and never landed"),
                    );
                }
                Some(_) => {}
            }
        }
    }

    pub fn fail_on_open_prompt(&mut self) {
        let reason = self.record.last_wait.unwrap_or_default();
        self.fail(Promise::Ends, format_args!("one is still open, since {reason}"));
    }
}
