//! A conversation as history, for agents whose screen leaves no scrollback.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::text::Fingerprint;
use ttypool_status::speech::{Role, Said};

use crate::effect::{Effect, Row, Utterance};
use crate::heard::HookFacts;

/// The rest of a longer prompt, reply or tool output is cut.
const MAX_UTTERANCE_BYTES: usize = 8 << 20;

/// How much of a terminal's conversation has been stored, and where it came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    /// How many bytes have been said. An utterance is known by the byte at which it starts.
    pub end: u64,
    /// An agent has drawn on the alternate screen.
    pub is_full_screen: bool,
    /// How far the agent's transcript has been read.
    pub transcript: TranscriptPlace,
    /// From here on, hooks have stood in for a transcript that has said nothing yet.
    stand_in_from: Option<u64>,
    /// The latest reply that a hook has told of, and when.
    told_reply: Option<(Fingerprint, Timestamp)>,
    /// A hook has given the text of a prompt, which not every agent's do.
    hooks_name_prompts: bool,
}

/// How far a transcript has been read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TranscriptPlace {
    /// The transcript's file.
    pub path: String,
    /// The byte at which its first unread line starts.
    pub offset: u64,
    /// When the latest prompt in it was given.
    pub prompt_at: Option<Timestamp>,
    has_spoken: bool,
    /// That of the latest reply in it.
    reply: Fingerprint,
}

impl TranscriptPlace {
    /// Where to go on reading the transcript at `path`, which may be another than the last one.
    pub fn in_file(&self, path: &str) -> Self {
        if self.path == path {
            self.clone()
        } else {
            Self { path: path.to_owned(), ..Self::default() }
        }
    }
}

fn reply_in(said: &Said) -> Option<Fingerprint> {
    let (_, text) = said.words.iter().rfind(|(role, _)| *role == Role::Reply)?;
    Some(Fingerprint::of(text.trim()))
}

/// What is known of the transcript of the agent whose hook has spoken.
pub(crate) enum Transcript<'a> {
    /// The agent keeps none that can be read.
    Unreadable,
    /// It keeps one, at this path if that is known yet.
    Readable(Option<&'a str>),
}

impl Log {
    /// Whether it adds anything to the terminal's lines.
    pub fn is_history(&self) -> bool {
        self.is_full_screen && self.end > 0
    }

    /// It differs whenever what has been said does. The transcript may replace the words of hooks.
    pub fn version(&self) -> String {
        format!("{}-{}", self.end, self.stand_in_from.is_some())
    }

    /// Since when a hook has been ahead of the transcript that history is taken from.
    pub fn lags_since(&self) -> Option<Timestamp> {
        let (reply, at) = self.told_reply?;
        (self.transcript.has_spoken && self.transcript.reply != reply).then_some(at)
    }

    /// Whether a hook or the transcript has ever given the text of a prompt.
    pub(crate) fn names_prompts(&self) -> bool {
        self.hooks_name_prompts || self.transcript.prompt_at.is_some()
    }

    /// What the hooks so far say of the one that has now `said` this.
    pub(crate) fn hook_facts(&self, said: &Said, has_transcript: bool) -> HookFacts {
        let repeats_reply = self.told_reply.is_some_and(|(reply, _)| reply_in(said) == Some(reply));
        HookFacts { has_transcript, names_prompts: self.hooks_name_prompts, repeats_reply }
    }

    /// A hook's words are kept only until the transcript, which has more, begins to speak.
    pub(crate) fn hear_hook(
        &mut self,
        said: &Said,
        transcript: Transcript<'_>,
        now: Timestamp,
    ) -> Vec<Effect> {
        self.hooks_name_prompts |= said.words.iter().any(|(role, _)| *role == Role::Prompt);
        self.told_reply = reply_in(said).zip(said.at).or(self.told_reply);
        if said.words.is_empty() {
            return Vec::new();
        }
        self.stand_in_from = match transcript {
            Transcript::Readable(Some(path))
                if self.transcript.has_spoken && path == self.transcript.path =>
            {
                return Vec::new();
            }
            Transcript::Readable(_) => self.stand_in_from.or(Some(self.end)),
            Transcript::Unreadable => None,
        };
        self.append(said, now)
    }

    pub(crate) fn hear_transcript(&mut self, said: &Said, now: Timestamp) -> Vec<Effect> {
        if said.words.is_empty() {
            return Vec::new();
        }
        if said.words.iter().any(|(role, _)| *role == Role::Prompt) {
            self.transcript.prompt_at = Some(said.at.unwrap_or(now));
        }
        self.transcript.has_spoken = true;
        self.transcript.reply = reply_in(said).unwrap_or(self.transcript.reply);
        let mut effects = Vec::new();
        if let Some(from) = self.stand_in_from.take() {
            effects.push(Effect::Store(Row::Unsaid(from)));
            self.end = from;
        }
        effects.extend(self.append(said, now));
        effects
    }

    fn append(&mut self, said: &Said, now: Timestamp) -> Vec<Effect> {
        let store = |(role, text): &(Role, String)| {
            let text = text[..text.floor_char_boundary(MAX_UTTERANCE_BYTES)].trim_end().to_owned();
            let start = self.end;
            self.end += text.len() as u64;
            let (is_prompt, is_tool) = (*role == Role::Prompt, *role == Role::Tool);
            let at = said.at.unwrap_or(now);
            Effect::Store(Row::Said(Utterance { start, at, is_prompt, is_tool, text }))
        };
        said.words.iter().map(store).collect()
    }
}

impl Utterance {
    /// Its text, after a `>` if it is a prompt.
    pub fn shown(&self) -> String {
        if self.is_prompt { format!("> {}", self.text) } else { self.text.clone() }
    }
}
