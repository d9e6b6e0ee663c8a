//! A terminal as users and scripts see it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::{EndpointId, TerminalUid};

/// The endpoint that is this machine's own pool.
pub const LOCAL: &str = "local";

pub type Tags = BTreeMap<String, String>;

const UID_DIGITS: usize = 16;

/// A target that means the terminal with this uid, whatever becomes of its name: `local:NAME#UID`.
/// The name in it is only for messages. An older daemon gives no uid, and the target stays as it is.
pub fn pinned(target: &str, uid: &TerminalUid) -> String {
    if uid.is_empty() { target.to_owned() } else { format!("{target}#{uid}") }
}

/// The plain target and the uid of a [`pinned`] target.
pub fn split_pinned(target: &str) -> Option<(&str, &str)> {
    let is_uid = |uid: &str| uid.len() == UID_DIGITS && uid.bytes().all(|b| b.is_ascii_hexdigit());
    target.rsplit_once('#').filter(|(_, uid)| is_uid(uid))
}

/// `target` as a person should see it.
pub fn unpinned(target: &str) -> &str {
    split_pinned(target).map_or(target, |(plain, _)| plain)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Exited,
    /// The machine rebooted, or the keeper was killed.
    Lost,
}

impl State {
    pub const ALL: [Self; 3] = [Self::Running, Self::Exited, Self::Lost];

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Exited => "exited",
            Self::Lost => "lost",
        }
    }
}

/// Who may drive a terminal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    #[default]
    Shared,
    /// Only the person.
    User,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub target: String,
    pub endpoint_id: EndpointId,
    pub terminal_id: String,
    pub name: String,
    pub command: Vec<String>,
    pub cwd: String,
    pub tags: Tags,
    pub state: State,
    pub pid: Option<u32>,
    pub cols: u16,
    pub rows: u16,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created_at: Timestamp,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_output_at: Option<Timestamp>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub exited_at: Option<Timestamp>,
    pub control: Control,
    pub opened_by: String,
    pub agent: Option<Agent>,
    /// How many prompts wait to be typed. It is left out if none does.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub queued_prompts: usize,
    /// How many of those wait for the person, who has stopped the turn before them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub held_prompts: usize,
    pub title: Option<String>,
    /// Why history is not being written, such as a full disk.
    pub recording_error: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Selects terminals. Every part that is set must hold.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Filter {
    /// Only terminals with all these tags. A tag with no value matches any value.
    #[schemars(with = "BTreeMap<String, Option<String>>")]
    pub tags: Vec<(String, Option<String>)>,
    #[schemars(with = "Option<String>", extend("enum" = State::ALL))]
    pub state: Option<State>,
    /// Exited with a code other than 0, or lost.
    pub failed: bool,
    /// Created, printed or ended within this time.
    pub newer_ms: Option<u64>,
    /// Look on this machine, in place of the local one.
    pub endpoint: Option<EndpointId>,
    /// Look on every machine.
    pub all_endpoints: bool,
}
