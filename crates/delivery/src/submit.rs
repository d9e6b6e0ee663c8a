//! Taking a new prompt into the queue, unless it is one that was sent before.

use std::time::Duration;

use jiff::Timestamp;
use ttypool_protocol::agent::{Outcome, Status};
use ttypool_protocol::ops::Caller;
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Code, Error, PromptId, Result};

use crate::context::Context;
use crate::effect::{Effect, Row};
use crate::number::PromptNumber;
use crate::prompt::{Ending, Prompt, Stage};
use crate::session::SessionState;

const MAX_OPEN_PROMPTS: usize = 100;
/// For this long after a question, the same text from the same sender is the same prompt.
const REPEATS_WITHIN: Duration = Duration::from_secs(120);

/// A prompt as its sender gives it.
#[derive(Debug, Clone)]
pub struct NewPrompt {
    /// The id by which a second try finds it.
    pub key: PromptId,
    /// The sender has chosen that id, so the text says nothing of whether it is a repeat.
    pub has_own_key: bool,
    /// Who sends it.
    pub author: Caller,
    /// What is to be typed, as [`typing::check_prompt`](crate::typing::check_prompt) gives it.
    pub text: String,
    /// It may be one of the agent's own commands, or go to the shell that an agent has left.
    pub is_command: bool,
    /// What is starting in the terminal, if this is the prompt that comes with that start.
    pub start: Option<Start>,
    /// It stays queued while a rate limit stops the agent.
    pub when_ready: bool,
}

impl NewPrompt {
    /// Words to type as soon as the session is ready.
    pub fn new(key: PromptId, author: Caller, text: String) -> Self {
        Self {
            key,
            has_own_key: false,
            author,
            text,
            is_command: false,
            start: None,
            when_ready: false,
        }
    }
}

/// The kind of program that a first prompt waits for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Start {
    /// It is known to be an agent, so the prompt goes to nothing else.
    Agent,
    /// It may be anything.
    Program,
}

/// What is stored of a prompt, open or ended.
#[derive(Debug, Clone)]
pub struct StoredPrompt {
    /// Its place among the terminal's prompts.
    pub number: PromptNumber,
    /// The id by which its sender finds it again.
    pub key: PromptId,
    /// The checksum of its text.
    pub digest: u32,
    /// Its text, which is empty once it has ended.
    pub text: String,
    /// The last message of its turn so far.
    pub reply: Option<String>,
    /// How it has ended, if it has.
    pub ending: Option<Ending>,
}

/// The stored prompts that a new one may turn out to be.
#[derive(Debug, Clone, Default)]
pub struct EarlierPrompts {
    /// The one with the same id.
    pub with_key: Option<StoredPrompt>,
    /// The one that [`SessionState::may_repeat`] names.
    pub with_text: Option<StoredPrompt>,
}

/// What has become of a new prompt.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Submission {
    /// It is in the queue, or an earlier try had put it there.
    Accepted {
        /// Its place among the terminal's prompts.
        number: PromptNumber,
        /// It waits behind a turn, so its sender need not wait for it to be taken.
        is_behind: bool,
        /// It is an earlier prompt with the same text and another id.
        is_repeat: bool,
    },
    /// It was refused, because a question stands.
    AtQuestion,
}

impl SessionState {
    /// The prompt that `new` may repeat, since its sender was last left waiting for the same text.
    pub fn may_repeat(&self, new: &NewPrompt) -> Option<PromptNumber> {
        let (number, author, text) = self.prompts.repeatable.as_ref()?;
        let is_same = *author == new.author.name && *text == Fingerprint::of(&new.text);
        (is_same && !new.has_own_key).then_some(*number)
    }

    /// Queues `new`, unless it is one of the `earlier` prompts. `keeper` is the error that a look at
    /// the screen has just given, if any. If the effects cannot be stored, the state must be dropped.
    pub fn submit(
        &mut self,
        new: NewPrompt,
        earlier: EarlierPrompts,
        keeper: Result<()>,
        context: &Context<'_>,
    ) -> Result<(Submission, Vec<Effect>)> {
        if let Some(repeated) = earlier.with_text.filter(|own| self.is_repeated(own, context)) {
            self.prompts.repeatable = None;
            // With this request's id, a second try of it finds the prompt too.
            let effects = vec![Effect::Store(Row::Key(repeated.number, new.key))];
            let is_behind = self.is_patient(repeated.number);
            let accepted =
                Submission::Accepted { number: repeated.number, is_behind, is_repeat: true };
            return Ok((accepted, effects));
        }
        let counts = |own: &StoredPrompt| own.ending.as_ref().is_none_or(Ending::was_sent);
        if let Some(StoredPrompt { number, digest, .. }) = earlier.with_key.filter(counts) {
            if digest != Fingerprint::of(&new.text).crc {
                let message = format!("the id {:?} is another prompt's", new.key);
                let hint = "give each prompt an id of its own";
                return Err(Error::new(Code::Conflict, message).hint(hint));
            }
            let is_behind = self.is_patient(number) && new.start.is_none();
            return Ok((Submission::Accepted { number, is_behind, is_repeat: false }, Vec::new()));
        }
        self.check_takes_prompts(&new, context)?;
        // A prompt that waited for a keeper which does not answer would be typed at any later time.
        keeper.map_err(|error| Error {
            message: format!("{error}; the prompt was not sent"),
            ..error
        })?;
        if self.tracker.blocking_question().is_some() && new.start.is_none() {
            return Ok((Submission::AtQuestion, Vec::new()));
        }
        Ok(self.enqueue(new, self.limit_lasts(context).is_some()))
    }

    pub(crate) fn note_sender_left(
        &mut self,
        number: PromptNumber,
        author: &str,
        text: Fingerprint,
        asked_at: Option<Timestamp>,
    ) {
        self.prompts.repeatable = Some((number, author.to_owned(), text));
        self.prompts.repeatable_since = asked_at;
    }

    /// Answering a question lets the prompt through, often before its sender tries again.
    fn is_repeated(&self, earlier: &StoredPrompt, context: &Context<'_>) -> bool {
        let Some(ending) = &earlier.ending else { return true };
        ending.outcome == Some(Outcome::Completed)
            && self.prompts.repeatable_since.is_some_and(|at| context.age(at) < REPEATS_WITHIN)
    }

    fn is_patient(&self, number: PromptNumber) -> bool {
        self.prompts.find(number).is_some_and(|prompt| prompt.is_patient)
    }

    fn check_takes_prompts(&self, new: &NewPrompt, context: &Context<'_>) -> Result<()> {
        let refuse = |is_so: &str, hint: &str| Err(context.conflict(is_so).hint(hint));
        if !context.is_running {
            return refuse("is not running", "`ttypool session resume` brings an agent back");
        }
        if self.keyboard.has_agent_left && !self.tracker.has_agent() && !new.is_command {
            return refuse(
                "has no agent any more, and its shell would run the prompt",
                "`ttypool session resume` brings it back; with --command, the text goes to the shell",
            );
        }
        if self.prompts.open.len() >= MAX_OPEN_PROMPTS {
            return refuse("has 100 prompts queued", "wait for some of them first");
        }
        Ok(())
    }

    fn enqueue(&mut self, new: NewPrompt, is_limited: bool) -> (Submission, Vec<Effect>) {
        let NewPrompt { key, author, text, is_command, start, when_ready, .. } = new;
        let is_in_turn = self.tracker.turn().is_open
            && self.tracker.agent().is_some_and(|agent| agent.status == Status::Running);
        // What is sent now, such as a change of model, must not wait for the limit's end too.
        let yields =
            |other: &Prompt| other.is_held() || (is_limited && !when_ready && other.awaits_limit());
        let goes_first =
            |other: &Prompt| !yields(other) && !matches!(other.stage, Stage::Ended { .. });
        let is_behind = start.is_none()
            && (is_in_turn
                || (is_limited && when_ready)
                || self.prompts.open.iter().any(goes_first));
        let place = self.prompts.open.iter().position(yields).unwrap_or(self.prompts.open.len());
        self.prompts.repeatable = None;
        self.prompts.count.0 += 1;
        let number = self.prompts.count;
        let row = Row::Prompt { number, key: key.clone(), author: author.name.clone(), text };
        self.prompts.open.insert(
            place,
            Prompt {
                number,
                key,
                author,
                is_command,
                is_patient: start.is_some() || is_behind || self.tracker.is_asleep(),
                is_for_agent: start == Some(Start::Agent) || self.tracker.has_agent(),
                stage: Stage::Queued,
                mark: None,
                pasted_at: None,
                is_accepted: false,
                heard: Default::default(),
                reason: None,
                withdrawal: None,
                held_at: None,
                when_ready,
                run: Default::default(),
            },
        );
        (Submission::Accepted { number, is_behind, is_repeat: false }, vec![Effect::Store(row)])
    }
}
