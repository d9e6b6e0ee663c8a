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
    /// If the file is one JSON object, which is written anew as it grows, this key has its list.
    pub list: String,
    /// Where below `root` a transcript goes on another machine. Empty if the agent cannot move.
    moves_to: String,
    /// Its first group is the session's id, in the file's path or first lines.
    session: Rule,
    /// Its first group is the user's own words, if the agent stores more around a prompt.
    prompt_wrapping: Rule,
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
        self.read_entry(&serde_json::from_slice(line).ok()?)
    }

    /// What the items of a file's `list` say after the first `skipped`, and how many it has.
    /// `None` if the file is malformed, as it is while it is being written.
    pub fn read_list(&self, file: &[u8], skipped: usize) -> Option<(Vec<Said>, usize)> {
        let file: Value = serde_json::from_slice(file).ok()?;
        let items = file[&self.list].as_array()?;
        let said = items.iter().skip(skipped).filter_map(|item| self.read_entry(item));
        Some((said.collect(), items.len()))
    }

    fn unwrapped(&self, mut words: Vec<(Role, String)>) -> Vec<(Role, String)> {
        for (_, text) in words.iter_mut().filter(|(role, _)| *role == Role::Prompt) {
            if let Some(own) = self.prompt_wrapping.first_group(text) {
                *text = own.to_owned();
            }
        }
        words
    }

    fn read_entry(&self, line: &Value) -> Option<Said> {
        let rule = self.on.iter().find(|rule| fits(&rule.when, line))?;
        let at = select(line, &self.time).first().and_then(|time| match time.parse() {
            Ok(millis) => Timestamp::from_millisecond(millis).ok(),
            Err(_) => time.parse().ok(),
        });
        Some(Said {
            at,
            words: self.unwrapped(words(&rule.says, line)),
            outcome: rule.outcome,
            reason: bounded(Some(fill(&rule.reason, line))),
            ..Said::default()
        })
    }
}
