//! A terminal as users and scripts see it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::{EndpointId, TerminalUid};

/// The endpoint that is this machine's own pool.
pub const LOCAL: &str = "local";

/// A terminal's `key=value` labels, by which commands select it.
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

/// Whether a terminal's program still runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The program has not ended.
    Running,
    /// The program has ended, and has an exit code.
    Exited,
    /// The machine rebooted, or the keeper was killed.
    Lost,
}

impl State {
    /// Every state, in the order in which a hint lists them.
    pub const ALL: [Self; 3] = [Self::Running, Self::Exited, Self::Lost];

    /// Returns the state as JSON spells it.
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
    /// The person, agents and scripts all may.
    #[default]
    Shared,
    /// Only the person may.
    User,
}

/// The `kind` tag of a terminal that runs a command which the person has put on a key.
pub const KEY_COMMAND_KIND: &str = "key";

/// One terminal, as `list` and `show` give it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// The machine that it is on. This one is `local`.
    pub endpoint_id: EndpointId,
    /// Its first name, which stays when it is renamed.
    pub terminal_id: String,
    /// Its present name, which also works as a target.
    pub name: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The directory that it started in.
    pub cwd: String,
    /// Its `key=value` labels.
    pub tags: Tags,
    /// Whether its program still runs.
    pub state: State,
    /// The id of its program's process.
    pub pid: Option<u32>,
    /// The width in characters.
    pub cols: u16,
    /// The height in lines.
    pub rows: u16,
    /// When it was first started.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created_at: Timestamp,
    /// When the program last printed anything.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_output_at: Option<Timestamp>,
    /// The program's exit code, once it has exited.
    pub exit_code: Option<i32>,
    /// The signal that ended the program, if one did.
    pub signal: Option<i32>,
    /// When it exited, or was found to be lost.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub exited_at: Option<Timestamp>,
    /// Who may drive it.
    pub control: Control,
    /// The name of the caller who created it.
    pub opened_by: String,
    /// The agent in it, if there is one.
    pub agent: Option<Agent>,
    /// How many prompts wait to be typed. It is left out if none does.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub queued_prompts: usize,
    /// How many of those wait for the person, who has stopped the turn before them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub held_prompts: usize,
    /// Its agent's processes have been ended to save memory. A prompt or a key wakes it.
    #[serde(default)]
    pub asleep: bool,
    /// When its agent can go on, if a rate limit has stopped it and it has said so.
    #[serde(default)]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub ready_at: Option<Timestamp>,
    /// The title that its program has set.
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
    /// Only terminals in this state.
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
