//! What the person's rules make of a request, and who has answered one.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a rule says. Of several rules that fit, the one with the later value counts.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The request is approved.
    Allow,
    /// The question is left to the person.
    #[default]
    Ask,
    /// The request is refused.
    Deny,
}

impl Decision {
    /// Every decision.
    pub const ALL: [Self; 3] = [Self::Allow, Self::Ask, Self::Deny];

    /// Returns it as JSON and the config spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// What the rules make of one request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    /// What happens to it.
    pub decision: Decision,
    /// Why, with the file and line of each rule that counts.
    pub reason: String,
}

/// One answer to a request for approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    /// When it was given.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    /// The terminal that asked.
    pub target: String,
    /// The agent in it.
    pub agent: String,
    /// The tool, if the agent has reported it.
    pub tool: Option<String>,
    /// The start of the command, the file, or else the question.
    pub request: String,
    /// The label of the option. Null if it was chosen with keys in the terminal.
    pub answer: Option<String>,
    /// Who gave it: `policy`, `user`, or another caller's name.
    pub by: String,
    /// The rules behind it, if the policy gave it.
    pub reason: Option<String>,
}
