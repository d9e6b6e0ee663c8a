//! A conversation as history, for agents whose screen leaves no scrollback.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::event::EventType;
use ttypool_protocol::text::Fingerprint;
use ttypool_status::speech::{Role, Said};

use crate::record::Record;
use crate::registry::Edit;
use crate::store::{Row, Utterance};

/// Of one prompt, reply or tool output. The rest is cut.
const MAX_UTTERANCE_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    /// How many bytes have been said. An utterance is known by the byte at which it starts.
    pub end: u64,
    /// An agent has drawn on the alternate screen.
    pub is_full_screen: bool,
    pub transcript: Place,
    /// From here on, hooks have stood in for a transcript that has said nothing yet.
    stand_in_from: Option<u64>,
    /// The latest reply that a hook has told of, and when.
    told_reply: Option<(Fingerprint, Timestamp)>,
}

/// How far a transcript has been read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub path: String,
    pub offset: u64,
    pub has_spoken: bool,
    pub prompt_at: Option<Timestamp>,
    pub reply: Fingerprint,
}

impl Log {
    /// Whether it adds anything to the terminal's lines.
    pub fn is_history(&self) -> bool {
        self.is_full_screen && self.end > 0
    }

    /// Since when a hook has been ahead of the transcript that history is taken from.
    pub fn lags_since(&self) -> Option<Timestamp> {
        let (reply, at) = self.told_reply?;
        (self.transcript.has_spoken && self.transcript.reply != reply).then_some(at)
    }
}

fn reply_in(said: &Said) -> Option<Fingerprint> {
    let (_, text) = said.words.iter().rfind(|(role, _)| *role == Role::Reply)?;
    Some(Fingerprint::of(text.trim()))
}

impl Record {
    pub fn hear_hook(&mut self, said: &Said, has_transcript: bool, edit: &mut Edit<'_>) {
        self.tell_prompt(said, true, edit);
        let (named, log) =
            (self.tracker.conversation().and_then(|c| c.transcript.as_ref()), &mut self.log);
        log.told_reply = reply_in(said).zip(said.at).or(log.told_reply);
        if said.words.is_empty()
            || (log.transcript.has_spoken && named == Some(&log.transcript.path))
        {
            return;
        }
        log.stand_in_from = log.stand_in_from.or(Some(log.end)).filter(|_| has_transcript);
        self.append(said, edit);
    }

    pub fn hear_transcript(&mut self, said: &Said, edit: &mut Edit<'_>) {
        self.tell_prompt(said, false, edit);
        if self.track(|tracker| tracker.hear_transcript(said)) {
            edit.announce(self, EventType::Status, ttypool_protocol::now());
        }
        if said.words.iter().any(|(role, _)| *role == Role::Prompt) {
            self.log.transcript.prompt_at = Some(said.at.unwrap_or_else(ttypool_protocol::now));
        }
        if said.words.is_empty() {
            return;
        }
        self.log.transcript.has_spoken = true;
        self.log.transcript.reply = reply_in(said).unwrap_or(self.log.transcript.reply);
        if let Some(from) = self.log.stand_in_from.take() {
            edit.store(self, Row::Unsaid { from });
            self.log.end = from;
        }
        self.append(said, edit);
    }

    fn tell_prompt(&mut self, said: &Said, is_hook: bool, edit: &mut Edit<'_>) {
        let Some(prompt) = self.prompts.open.first_mut() else { return };
        if let Some(text) = prompt.hear(said, is_hook, self.tracker.turn().number) {
            let row = Row::Reply { number: prompt.number, text: text.to_owned() };
            edit.store(self, row);
        }
    }

    fn append(&mut self, said: &Said, edit: &mut Edit<'_>) {
        for (role, text) in &said.words {
            let text = text[..text.floor_char_boundary(MAX_UTTERANCE_BYTES)].trim_end().to_owned();
            let (start, at) = (self.log.end, said.at.unwrap_or_else(ttypool_protocol::now));
            self.log.end += text.len() as u64;
            edit.store(
                self,
                Row::Said(Utterance { start, at, is_prompt: *role == Role::Prompt, text }),
            );
        }
    }
}
