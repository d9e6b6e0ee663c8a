//! Operations that report on many agents at once, and those of the approval policy.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Origin;
use crate::usage::Grouping;
use crate::{EndpointId, QuestionId};

/// Tells what has finished, failed and changed lately, and what waits for the person.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadDigest {
    /// How far back to look, by default 8 hours.
    pub since_ms: Option<u64>,
    /// Ask only this machine. By default all are asked.
    pub endpoint: Option<EndpointId>,
}

/// Gives the tokens that agents have used, and their cost, from the agents' own records.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadUsage {
    /// What each row stands for: `session`, `project`, `day`, `agent` or `model`.
    #[serde(default)]
    #[schemars(with = "String")]
    pub by: Grouping,
    /// Count only the requests of this long ago and later.
    pub since_ms: Option<u64>,
    /// Ask this machine, in place of the local one.
    pub endpoint: Option<EndpointId>,
    /// The caller's environment, which says where the agents keep their records.
    #[serde(default)]
    #[schemars(skip)]
    pub origin: Origin,
}

/// Says what the person's approval rules would make of a request, and why. It runs nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TestPolicy {
    /// The tool's name, such as `Bash` or `Edit`.
    pub tool: String,
    /// The command line, for `Bash`.
    pub command: Option<String>,
    /// The file, for a tool that works on one.
    pub path: Option<String>,
    /// The agent that asks. With none, a rule for one agent does not fit.
    pub agent: Option<String>,
    /// The directory that it works in.
    #[serde(default)]
    pub cwd: String,
    /// Ask this machine, in place of the local one.
    pub endpoint: Option<EndpointId>,
}

/// Lists the answers to agents' requests for approval, with who gave each. The latest is last.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListApprovals {
    /// Only this many, from the end. The default is 100.
    pub limit: Option<usize>,
    /// Ask this machine, in place of the local one.
    pub endpoint: Option<EndpointId>,
}

/// Approves a request, and adds a rule that allows the same in its project. Only the person may.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AllowAlways {
    /// A terminal's id or name, as a result gave it.
    pub target: String,
    /// The id of the question meant. If another stands by now, nothing is done.
    pub question: Option<QuestionId>,
}

impl AllowAlways {
    /// Keeps the id of the question, so that a second try cannot answer the next one.
    pub(super) fn continue_after(&mut self, question: &QuestionId) {
        self.question = Some(question.clone());
    }
}

/// Has the daemon read the config, so that what it does unasked follows a change at once.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ReadConfig {}
