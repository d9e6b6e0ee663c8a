//! The person's rules for approvals: `[[policy]]`.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobMatcher};
use toml_edit::{ArrayOfTables, Table};
use ttypool_protocol::Result;
use ttypool_protocol::policy::Decision;

use crate::entries::Entry;

pub(crate) const KEYS: [&str; 6] = ["agent", "project", "tool", "command", "path", "decision"];

/// One `[[policy]]` table. A condition that it lacks holds for every request.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rule {
    /// Its file and line, as in `config.toml:12`.
    pub place: String,
    /// The agent's name.
    pub agent: Option<String>,
    /// A project's name, or a directory.
    pub project: Option<String>,
    /// A glob for the tool's name.
    pub tool: Option<String>,
    /// A glob for each word of a command.
    pub command: Option<Vec<String>>,
    /// A glob for a file's path.
    pub path: Option<String>,
    /// What a request that fits gets.
    pub decision: Decision,
}

/// Compiles a rule's glob. In a path, `*` does not match a slash.
pub fn matcher(glob: &str, is_path: bool) -> Result<GlobMatcher, String> {
    parse(glob, is_path).map(|glob| glob.compile_matcher())
}

/// This finds every mistake, in a small part of the time that compiling takes.
fn parse(glob: &str, is_path: bool) -> Result<Glob, String> {
    let built = GlobBuilder::new(glob).literal_separator(is_path).backslash_escape(true).build();
    built.map_err(|error| error.to_string())
}

pub(crate) fn read(entry: &Entry<'_>) -> Result<Rule> {
    let glob = |is_path| move |text: &str| parse(text, is_path).map(|_| text.to_owned());
    let words = |line: &str| {
        // A line that was copied from a page may have another kind of space, and must still deny.
        let is_quoted = line.contains(['"', '\'']);
        let line = line.replace(|c: char| c.is_whitespace() && !is_quoted, " ");
        let words =
            shlex::split(&line).filter(|words| !words.is_empty()).ok_or("a quote is not closed")?;
        if words.iter().any(|word| [";", "&", "&&", "|", "||"].contains(&word.as_str())) {
            return Err(
                "it is for one command; give each part of a line a rule of its own".to_owned()
            );
        }
        words.iter().map(|word| glob(false)(word)).collect()
    };
    let decision = |text: &str| {
        let known = Decision::ALL.into_iter().find(|own| text.eq_ignore_ascii_case(own.name()));
        known.ok_or_else(|| format!("{text:?} is not allow, deny or ask"))
    };
    let rule = Rule {
        place: entry.place(),
        agent: entry.get("agent", |text| Ok(text.to_owned()))?,
        project: entry.get("project", |text| Ok(text.to_owned()))?,
        tool: entry.get("tool", glob(false))?,
        command: entry.get("command", words)?,
        path: entry.get("path", glob(true))?,
        decision: entry.require("decision", decision)?,
    };
    match (&rule.tool, &rule.command, &rule.path) {
        (_, Some(_), Some(_)) => Err(entry.error("it may have a command or a path, but not both")),
        (None, None, None) if rule.decision == Decision::Allow => {
            Err(entry.error("to allow anything, it needs a tool, a command or a path"))
        }
        _ => Ok(rule),
    }
}

/// Adds rules at the end of the file, but for those that it has.
pub fn add(path: &Path, rules: &[Rule]) -> Result<()> {
    crate::document::rewrite(path, |source| {
        let known = source.parse()?.policy;
        let is_new = |rule: &&Rule| {
            known.iter().all(|own| *own != Rule { place: own.place.clone(), ..(*rule).clone() })
        };
        let tables: ArrayOfTables = rules.iter().filter(is_new).map(table).collect();
        let mut document = toml_edit::DocumentMut::new();
        document.insert("policy", tables.into());
        Ok(format!("{}\n\n{document}", source.text.trim_end()))
    })
}

fn table(rule: &Rule) -> Table {
    let command = rule
        .command
        .as_ref()
        .map(|words| shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default());
    let decision = Some(rule.decision.name().to_owned());
    let values = [&rule.agent, &rule.project, &rule.tool, &command, &rule.path, &decision];
    KEYS.into_iter().zip(values).filter_map(|(key, value)| Some((key, value.clone()?))).collect()
}
