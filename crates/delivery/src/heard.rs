//! Which of the words in a conversation belong to a prompt.
//!
//! A transcript is in order, but may lag. Hooks come at once, but one may be late, doubled or lost.
//! So a hook's reply is taken if it can be no other turn's, and otherwise the transcript decides.
//! There, a prompt's part runs from the first prompt since its paste to the next that begins a turn.
//! [`Heard::counts`] is that rule.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::session::Delivery;
use ttypool_protocol::text::Fingerprint;
use ttypool_status::speech::{Role, Said, letters};

/// Where something that was said comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Hook(HookFacts),
    Transcript,
}

/// What helps to judge whose turn a hook speaks of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct HookFacts {
    /// The agent keeps a transcript that can be read instead.
    pub has_transcript: bool,
    /// Its hooks give the text of each prompt, which not every agent's do.
    pub names_prompts: bool,
    /// This hook has the very reply that the one before it had.
    pub repeats_reply: bool,
}

/// What the conversation has said of a prompt's turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Heard {
    /// How many prompts the transcript has had, from this one on.
    pub prompts: u32,
    /// When a hook or the transcript says that the agent got its text as a prompt.
    own_text_at: Option<Timestamp>,
    /// A hook has said so. The transcript may be read ahead of the journal.
    has_own_hook: bool,
    /// The last thing said is a reply.
    pub has_reply: bool,
    /// A hook's word is taken over the transcript's, which may lag.
    pub is_reply_from_hook: bool,
    /// Someone else's prompt, or an earlier turn's background work, has reached the agent too. So
    /// only the transcript shows whose a reply is.
    pub is_shared: bool,
    /// Its turn has waited for background work of its own.
    pub has_paused: bool,
    /// When the turn after its own began. Nothing that was said from then on belongs to it.
    pub next_turn_at: Option<Timestamp>,
    /// Nothing that is said from now on belongs to this prompt.
    is_final: bool,
    /// The error or the interrupt that has ended its turn.
    pub outcome: Option<Outcome>,
}

impl Heard {
    /// Whether what was `said` since the paste can belong to a prompt that has got as far as `delivery`.
    pub fn counts(&self, said: &Said, source: Source, delivery: Delivery) -> bool {
        let is_over = self.is_final || (self.is_shared && self.outcome.is_some());
        // The transcript may show that the agent has it before the journal shows its Enter.
        let is_submitted =
            delivery != Delivery::Queued || (source == Source::Transcript && self.has_own_text());
        if is_over || !is_submitted {
            return false;
        }
        let Source::Hook(hook) = source else {
            return self.next_turn_at.is_none_or(|next| said.at <= Some(next));
        };
        let had_own_text =
            self.has_own_hook || self.own_text_at.is_some_and(|at| said.at >= Some(at));
        let may_be_anothers = self.is_shared || (hook.names_prompts && !had_own_text);
        let is_left_to_transcript = may_be_anothers && hook.has_transcript;
        // A hook that is installed twice tells of the turn before this one twice.
        let is_copy = hook.repeats_reply && delivery != Delivery::Taken && !self.has_own_text();
        !(self.is_followed() || is_left_to_transcript || is_copy)
    }

    /// Whether the agent is known to have got its text.
    pub fn has_own_text(&self) -> bool {
        self.own_text_at.is_some()
    }

    /// Whether anything shows that the agent got it before the next turn began.
    pub fn was_given_in_time(&self) -> bool {
        let is_in_time = |at| self.next_turn_at.is_none_or(|next| at < next);
        self.prompts > 0 || self.own_text_at.is_some_and(is_in_time)
    }

    /// Whether another turn has begun since its own.
    pub fn is_followed(&self) -> bool {
        self.next_turn_at.is_some()
    }

    /// Notes what the agent has been given to work on. Returns whether that is news of the prompt
    /// whose letters are `pasted`.
    pub fn attribute(&mut self, said: &Said, source: Source, pasted: Fingerprint) -> bool {
        self.is_shared |= said.is_wake_up && !self.has_paused;
        let is_own = |(role, text): &(Role, String)| {
            *role == Role::Prompt && Fingerprint::of(&letters(text)) == pasted
        };
        if self.has_own_hook || !said.words.iter().any(is_own) {
            return false;
        }
        // A line with no time counts as earlier than any hook.
        self.own_text_at.get_or_insert(said.at.unwrap_or(Timestamp::UNIX_EPOCH));
        self.has_own_hook = source != Source::Transcript;
        true
    }

    /// Whether the agent, which has just `said` that it has the prompt, had kept it waiting behind
    /// the turn that seemed its own.
    pub fn has_waited_for_next_turn(&self, said: &Said) -> bool {
        !self.is_shared
            && !self.has_reply
            && self.next_turn_at.is_some_and(|at| said.at >= Some(at))
    }

    /// For when its turn begins. A hook that came before that was the last turn's.
    pub fn forget_hooks_reply(&mut self) {
        if self.is_reply_from_hook {
            let Self { is_shared, own_text_at, has_own_hook, .. } = *self;
            *self = Self { is_shared, own_text_at, has_own_hook, ..Self::default() };
        }
    }

    /// Takes in words that count. Returns the text that is now the reply, if that has changed.
    pub fn hear<'a>(&mut self, said: &'a Said, source: Source) -> Option<&'a str> {
        let is_hook = source != Source::Transcript;
        let mut reply = None;
        for (role, text) in &said.words {
            // A prompt that is typed while this one's turn runs only steers that turn.
            let begins_turn = self.prompts == 0 || self.has_reply || self.outcome.is_some();
            if !is_hook && *role == Role::Prompt && begins_turn {
                self.prompts += 1;
            }
            if is_hook || (self.prompts == 1 && !self.is_reply_from_hook) {
                self.has_reply = *role == Role::Reply;
                self.is_reply_from_hook = is_hook && self.has_reply;
                if self.has_reply {
                    reply = Some(text.as_str());
                }
            }
        }
        self.is_final = said.is_final && reply.is_some();
        if is_hook && reply.is_some() {
            // The turn has gone on after a refusal.
            self.outcome = None;
        } else if is_hook || self.prompts == 1 {
            self.outcome = self.outcome.or(said.outcome);
        }
        reply
    }
}
