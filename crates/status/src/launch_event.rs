//! What the wrapper says just before it becomes an agent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The `source` of these events in a keeper's journal.
pub const HOOK_SOURCE: &str = "launch-1";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LaunchEvent {
    pub agent: String,
    pub pid: u32,
    /// As the user gave it, without what the wrapper adds.
    pub command: Vec<String>,
    pub cwd: Option<String>,
    /// Where its environment puts its transcripts.
    pub transcript_root: Option<String>,
    /// The variables that name its directories, with no value for one that is unset.
    #[serde(default)]
    pub directories: BTreeMap<String, Option<String>>,
}
