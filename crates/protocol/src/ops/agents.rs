//! Operations on what agents are doing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Selection, operation};
use crate::agent::{Agent, Evidence, Question};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Explain {
    pub target: String,
}
operation!(Explain, "session.explain", Explained);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Explained {
    pub target: String,
    pub agent: Option<Agent>,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inbox {
    /// To be marked as seen first.
    pub dismiss: Option<Selection>,
}
operation!(Inbox, "inbox", InboxItems);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InboxItems {
    pub items: Vec<InboxItem>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InboxItem {
    pub target: String,
    pub status: Need,
    pub question: Option<Question>,
    pub since: Timestamp,
}

/// In rising order of urgency.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// An agent has finished a turn.
    Idle,
    /// A `kind=task` terminal has failed.
    Failed,
    UnresolvedStop,
    NeedsInput,
}
