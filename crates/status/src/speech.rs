//! What was said in a conversation, as a hook or a transcript tells it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use ttypool_protocol::agent::Outcome;

use crate::payload::fill;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Prompt,
    Reply,
    /// A tool's call or its output.
    Tool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Said {
    pub at: Option<Timestamp>,
    pub words: Vec<(Role, String)>,
    /// Of the turn that this ends.
    pub outcome: Option<Outcome>,
    /// The agent's own words for why the turn ended so.
    pub reason: Option<String>,
    /// Its reply is the prompt's, whatever the agent says after it.
    pub is_final: bool,
    /// It is the notice by which background work wakes the agent.
    pub is_wake_up: bool,
}

impl Said {
    /// Whether it tells of no prompt, no reply and no end of a turn.
    pub fn is_only_of_tools(&self) -> bool {
        self.outcome.is_none() && self.words.iter().all(|(role, _)| *role == Role::Tool)
    }
}

/// What a conversation says of one turn.
#[derive(Debug, Clone, Copy)]
pub struct ToldOfTurn {
    /// An error or an interrupt that no reply has followed.
    pub outcome: Option<Outcome>,
    /// The last thing said is a reply.
    pub has_reply: bool,
}

impl ToldOfTurn {
    /// The outcome of a turn that was seen to end as `observed`. `is_reported` says that the agent
    /// has said so itself.
    pub fn correct(self, observed: Outcome, is_reported: bool) -> Outcome {
        match (observed, self.outcome) {
            (Outcome::Completed, Some(told))
            | (Outcome::Failed, Some(told @ Outcome::RateLimited)) => told,
            // The key came too late to stop it, or only answered a question.
            (Outcome::Interrupted, None) if !is_reported && self.has_reply => Outcome::Completed,
            _ => observed,
        }
    }
}

pub(crate) fn words(templates: &BTreeMap<Role, String>, value: &Value) -> Vec<(Role, String)> {
    let filled = templates.iter().map(|(role, template)| (*role, fill(template, value)));
    filled.filter(|(_, text)| !text.trim().is_empty()).collect()
}

/// What is left of a text however it is wrapped, padded or marked up.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}
