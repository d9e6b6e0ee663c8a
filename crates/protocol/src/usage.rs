//! The tokens that agents have used, and what those cost.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What each row of a report stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Grouping {
    /// One conversation, with its subagents.
    Session,
    /// One repository, with its worktrees.
    Project,
    /// One day, in the local time of the agents' machine.
    #[default]
    Day,
    /// One agent.
    Agent,
    /// One model.
    Model,
}

/// What some requests to models have used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The conversation's id, the project's directory, the day, the agent or the model.
    pub key: String,
    /// How many requests there were.
    pub requests: u64,
    /// Input that was neither read from a cache nor written to one.
    pub input_tokens: u64,
    /// Output, with any reasoning.
    pub output_tokens: u64,
    /// Input that was read from a cache.
    pub cache_read_tokens: u64,
    /// Input that was written to a cache.
    pub cache_write_tokens: u64,
    /// Their cost at list prices. Null if any of them has no known price.
    pub cost_usd: Option<f64>,
    /// The models whose price is not known.
    pub unpriced_models: Vec<String>,
    /// Only a row for a session has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionUsage>,
}

/// A conversation, and how full its context is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionUsage {
    /// The agent's name.
    pub agent: String,
    /// The directory that it works in.
    pub directory: String,
    /// The terminal that has it, if any does.
    pub target: Option<String>,
    /// When its latest request was made.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_request_at: Timestamp,
    /// The tokens of that request, which the next one starts from.
    pub context_tokens: u64,
    /// How many tokens fit, if the agent reports that.
    pub context_window: Option<u64>,
}

/// A limit of an account, as its agent last reported it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LimitWindow {
    /// The agent's name.
    pub agent: String,
    /// The span that it counts over, such as `5h`.
    pub window: String,
    /// How much of it is used.
    pub used_percent: f64,
    /// When it starts again.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub resets_at: Timestamp,
    /// When the agent reported it.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub reported_at: Timestamp,
}

/// What the agents on one machine have used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UsageReport {
    /// The rows, with the latest day or session last, or else the largest.
    pub items: Vec<Usage>,
    /// The sum of the rows.
    pub total: Usage,
    /// The limits that have not started again yet.
    pub limits: Vec<LimitWindow>,
    /// What was left out, and why.
    pub warnings: Vec<String>,
}

/// Returns a count in three or four figures, as in `950`, `12.3k` and `4.50M`.
pub fn roughly(count: u64) -> String {
    match count {
        ..10_000 => count.to_string(),
        10_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        999_950..999_995_000 => format!("{:.2}M", count as f64 / 1e6),
        _ => format!("{:.2}G", count as f64 / 1e9),
    }
}

impl Usage {
    /// The headings of [`Self::cells`].
    pub const HEADINGS: [&str; 5] = ["INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"];

    /// Returns its tokens and its cost, for a person to read.
    pub fn cells(&self) -> [String; 5] {
        let counts = [
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
        ];
        let [input, output, read, write] = counts.map(roughly);
        [
            input,
            output,
            read,
            write,
            self.cost_usd.map_or("unknown".to_owned(), |cost| format!("${cost:.2}")),
        ]
    }
}

impl SessionUsage {
    /// Returns its terminal or, if it has none, its agent and the end of its `id`.
    pub fn name(&self, id: &str) -> String {
        let end = &id[id.ceil_char_boundary(id.len().saturating_sub(8))..];
        self.target.clone().unwrap_or_else(|| format!("{} …{end}", self.agent))
    }

    /// Says how full the context is: as a share if its size is known, and otherwise in tokens.
    pub fn context(&self) -> String {
        let share = self
            .context_window
            .and_then(|all| self.context_tokens.saturating_mul(100).checked_div(all));
        share.map_or(roughly(self.context_tokens), |percent| format!("{percent}%"))
    }
}

impl LimitWindow {
    /// Describes it, with the time that is `left` until it starts again.
    pub fn in_words(&self, left: &str) -> String {
        format!(
            "{} has used {:.0}% of its {} limit, which resets in {left}",
            self.agent, self.used_percent, self.window
        )
    }
}
