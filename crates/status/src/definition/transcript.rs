//! Where an agent writes its conversation, as lines of JSON, and what those lines say.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use ttypool_protocol::agent::Outcome;

use super::Rule;
use crate::payload::{fill, fits, select};
use crate::report::bounded;
use crate::speech::{Role, Said, words};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transcript {
    /// May start with `~` or `${VARIABLE:-default}`.
    pub root: String,
    /// A glob below `root`, for when no hook names the file.
    pub files: String,
    /// Where below `root` a transcript goes on another machine. Empty if the agent cannot move.
    moves_to: String,
    /// Its first group is the session's id, in the file's path or first lines.
    session: Rule,
    /// The path to a line's time, in RFC 3339 or in milliseconds.
    time: String,
    /// The first that fits a line is used.
    on: Vec<LineRule>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct LineRule {
    when: BTreeMap<String, Rule>,
    #[serde(default)]
    says: BTreeMap<Role, String>,
    outcome: Option<Outcome>,
    /// A template for why the turn had that outcome.
    #[serde(default)]
    reason: String,
}

impl Transcript {
    pub fn is_known(&self) -> bool {
        !self.on.is_empty()
    }

    pub fn can_move(&self) -> bool {
        !self.moves_to.is_empty()
    }

    /// The place of a transcript that was at `path`, for an agent that now works in `cwd`. Both
    /// places are below `root`.
    pub fn moved(&self, path: &str, cwd: &str) -> String {
        let name = path.rsplit('/').next().unwrap_or_default();
        let dashed = |c: char| match c.is_ascii_alphanumeric() {
            true => c.to_string(),
            // Agents that are written in JavaScript count in UTF-16.
            false => "-".repeat(c.len_utf16()),
        };
        let dashed_cwd = String::from_iter(cwd.chars().map(dashed));
        let template = self.moves_to.replace("{dashed_cwd}", &dashed_cwd);
        template.replace("{name}", name).replace("{path}", path)
    }

    pub fn session_in(&self, path_and_head: &str) -> Option<String> {
        self.session.first_group(path_and_head).map(str::to_owned)
    }

    /// `None` for a line that says nothing, or is malformed.
    pub fn read(&self, line: &[u8]) -> Option<Said> {
        let line: Value = serde_json::from_slice(line).ok()?;
        let rule = self.on.iter().find(|rule| fits(&rule.when, &line))?;
        let at = select(&line, &self.time).first().and_then(|time| match time.parse() {
            Ok(millis) => Timestamp::from_millisecond(millis).ok(),
            Err(_) => time.parse().ok(),
        });
        Some(Said {
            at,
            words: words(&rule.says, &line),
            outcome: rule.outcome,
            reason: bounded(Some(fill(&rule.reason, &line))),
            ..Said::default()
        })
    }
}
