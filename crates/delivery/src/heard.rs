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

#[cfg(test)]
mod tests {
    use Delivery::{Queued, Taken, Typed};

    use super::*;

    const FACTS: HookFacts =
        HookFacts { has_transcript: true, names_prompts: false, repeats_reply: false };
    const HOOK: Source = Source::Hook(FACTS);

    fn at(second: i64) -> Option<Timestamp> {
        Timestamp::from_second(second).ok()
    }

    /// All is said in the fifth second.
    fn said(role: Role, text: &str) -> Said {
        Said { at: at(5), words: vec![(role, text.to_owned())], ..Said::default() }
    }

    fn counts(heard: &Heard, source: Source, delivery: Delivery) -> bool {
        heard.counts(&said(Role::Reply, "Done."), source, delivery)
    }

    fn with_own_text(second: i64) -> Heard {
        Heard { own_text_at: at(second), ..Heard::default() }
    }

    #[test]
    fn nothing_counts_after_a_final_reply_or_the_failure_of_a_shared_turn() {
        let failed = Heard { outcome: Some(Outcome::Failed), ..Heard::default() };
        assert!(counts(&failed, Source::Transcript, Taken));
        assert!(!counts(&Heard { is_shared: true, ..failed }, Source::Transcript, Taken));
        for is_final in [true, false] {
            let mut heard = Heard::default();
            heard.hear(&Said { is_final, ..said(Role::Reply, "Done.") }, HOOK);
            assert_eq!(counts(&heard, HOOK, Taken), !is_final);
        }
    }

    #[test]
    fn before_its_enter_only_a_transcript_that_has_its_text_counts() {
        assert!(counts(&with_own_text(1), Source::Transcript, Queued));
        assert!(!counts(&with_own_text(1), HOOK, Queued));
        assert!(!counts(&Heard::default(), Source::Transcript, Queued));
    }

    #[test]
    fn hooks_that_name_prompts_count_from_its_own_text_to_the_next_turn() {
        let hook = Source::Hook(HookFacts { names_prompts: true, ..FACTS });
        assert!(counts(&with_own_text(5), hook, Taken));
        assert!(!counts(&with_own_text(6), hook, Taken));
        assert!(counts(&Heard { has_own_hook: true, ..with_own_text(6) }, hook, Taken));
        assert!(!counts(&Heard { next_turn_at: at(2), ..with_own_text(1) }, hook, Taken));
    }

    #[test]
    fn the_last_reply_again_counts_only_once_the_agent_has_the_prompt() {
        let hook = Source::Hook(HookFacts { repeats_reply: true, ..FACTS });
        assert!(!counts(&Heard::default(), hook, Typed));
        assert!(counts(&Heard::default(), hook, Taken));
        assert!(counts(&with_own_text(1), hook, Typed));
    }

    #[test]
    fn a_prompt_was_given_in_time_if_that_came_before_the_next_turn() {
        let followed = |second| Heard { next_turn_at: at(5), ..with_own_text(second) };
        assert!(followed(4).was_given_in_time());
        assert!(!followed(5).was_given_in_time());
        assert!(Heard { prompts: 1, ..Heard::default() }.was_given_in_time());
    }

    #[test]
    fn its_own_text_is_news_until_a_hook_has_had_it() {
        let mut heard = Heard::default();
        let mut is_news =
            |role, text, source| heard.attribute(&said(role, text), source, Fingerprint::of("go"));
        assert!(!is_news(Role::Reply, "go", HOOK));
        assert!(!is_news(Role::Prompt, "stop", HOOK));
        assert!(is_news(Role::Prompt, "go", Source::Transcript));
        assert!(is_news(Role::Prompt, "go!", HOOK));
        assert!(!is_news(Role::Prompt, "go", HOOK));
    }

    #[test]
    fn the_next_turn_is_its_own_only_if_the_first_gave_it_nothing() {
        let has_waited = |heard: Heard| heard.has_waited_for_next_turn(&said(Role::Prompt, "go"));
        let followed = |second| Heard { next_turn_at: at(second), ..Heard::default() };
        assert!(has_waited(followed(5)));
        assert!(!has_waited(followed(6)));
        assert!(!has_waited(Heard { has_reply: true, ..followed(5) }));
        assert!(!has_waited(Heard { is_shared: true, ..followed(5) }));
    }

    #[test]
    fn a_hooks_reply_is_forgotten_and_what_the_agent_was_given_is_not() {
        let given = Heard { is_shared: true, has_own_hook: true, ..with_own_text(1) };
        let mut heard = given.clone();
        heard.hear(&said(Role::Reply, "Done."), HOOK);
        heard.forget_hooks_reply();
        assert_eq!(heard, given);
    }

    #[test]
    fn a_refusal_stands_until_a_hook_has_a_reply() {
        let mut heard = Heard::default();
        let outcome = Some(Outcome::Interrupted);
        heard.hear(&Said { outcome, ..said(Role::Tool, "refused") }, HOOK);
        assert_eq!(heard.outcome, outcome);
        heard.hear(&said(Role::Reply, "Done."), HOOK);
        assert_eq!(heard.outcome, None);
    }
}
