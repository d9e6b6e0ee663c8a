//! What an agent's own hook events mean.

use std::collections::BTreeMap;

use serde::Deserialize;
use ttypool_protocol::agent::Outcome;

use super::Rule;
use crate::speech::Role;

/// A string here that says where something is in the payload is a path: keys and list indexes
/// joined by dots, with `*` for each item of a list and `|` between alternatives.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    pub event: String,
    pub session: String,
    /// Is there only in a subagent's events.
    pub subagent: String,
    pub transcript: String,
    /// Its hooks give each dialog's kind, text and options, which are then not read from the screen.
    pub exact_questions: bool,
    /// The event of a prompt, if its hook can answer with more for the model to read.
    pub context_event: String,
    pub background: BackgroundRule,
    /// The first that fits an event is used.
    pub on: Vec<HookRule>,
}

/// Where the event for the end of a reply lists the work that goes on in the background.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackgroundRule {
    /// The key of the list. The other paths start at one task in it.
    pub list: String,
    pub id: String,
    pub kind: String,
    pub description: String,
    /// A task is left out if any of these paths has a value that its regex matches.
    pub unless: BTreeMap<String, Rule>,
}

/// Where an event holds all of what the agent asks leave for.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RequestRule {
    /// The path to the tool's name.
    pub tool: String,
    /// The path to the object with the tool's arguments.
    pub input: String,
    /// Arguments that only repeat the others.
    pub omit: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookRule {
    #[serde(default)]
    pub events: Vec<String>,
    /// Other names that are understood, but not asked of the agent.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Each path needs a value that its regex matches.
    #[serde(default)]
    pub when: BTreeMap<String, Rule>,
    pub means: Meaning,
    /// With `{path}` for values.
    #[serde(default)]
    pub text: String,
    #[serde(default)]
    pub options: String,
    /// The path to all the questions that a dialog asks.
    #[serde(default)]
    pub form: String,
    pub request: Option<RequestRule>,
    /// A template for the words of the task that the event adds.
    #[serde(default)]
    pub task: String,
    /// The path to the status of each task.
    #[serde(default)]
    pub todos: String,
    /// Of the turn. For `Resumed`, it holds only if no reply follows.
    pub outcome: Option<Outcome>,
    /// Templates for what the event adds to the conversation.
    #[serde(default)]
    pub says: BTreeMap<Role, String>,
    /// Its reply is the prompt's, though the agent may wake by itself before it is seen idle.
    #[serde(default, rename = "final")]
    pub is_final: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Meaning {
    Nothing,
    /// The session exists, but may not take a prompt yet.
    Start,
    Ready,
    Running,
    /// Background work has woken it. The turn that waited for that work goes on.
    Woken,
    /// What it asked has been answered. This may come after the turn's end, so it begins none.
    Resumed,
    Approval,
    Question,
    Input,
    /// The turn has failed for want of a sign-in.
    Auth,
    /// The turn may end with no other event.
    MayStop,
    Idle,
    End,
    /// For these three, `text` is the task's id.
    TaskAdded,
    TaskDone,
    TaskRemoved,
}
