//! Agents as data: how to recognise each one, and how to read its screen.

use std::collections::BTreeMap;
use std::path::Path;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, de};
use ttypool_protocol::journal::Foreground;
use ttypool_protocol::{Code, Error, Result};

macro_rules! bundled {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../agents/", $name, "/agent.toml")))),*]
    };
}

const BUNDLED: [(&str, &str); 9] =
    bundled!("claude-code" "codex" "copilot" "cursor" "droid" "gemini" "kimi" "opencode" "pi");

/// `docs/agents.md` describes each rule.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definition {
    version: Option<u32>,
    programs: Option<Vec<String>>,
    pub(crate) ready: Rule,
    pub(crate) running: Rule,
    pub(crate) dialog: Rule,
    pub(crate) signed_out: Rule,
    pub(crate) title_running: Rule,
    pub(crate) title_needs_input: Rule,
}

/// One that is left out matches nothing.
#[derive(Debug, Clone, Default)]
pub(crate) struct Rule(Option<Regex>);

impl Rule {
    pub fn is_set(&self) -> bool {
        self.0.is_some()
    }

    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = regex::Match<'t>> {
        self.0.iter().flat_map(move |regex| regex.find_iter(text))
    }

    pub fn holds(&self, text: &str) -> bool {
        self.matches(text).next().is_some()
    }

    fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let regex = RegexBuilder::new(&String::deserialize(deserializer)?).multi_line(true).build();
        regex.map(|regex| Self(Some(regex))).map_err(de::Error::custom)
    }
}

pub struct Agents(BTreeMap<String, Definition>);

impl Agents {
    pub fn bundled() -> Self {
        let mut agents = Self(BTreeMap::new());
        for (name, text) in BUNDLED {
            agents.add(name, text, Path::new(name)).expect("the tests load every bundled agent");
        }
        agents
    }

    /// Adds an agent, or replaces those of its keys that `text` sets. `path` is for errors.
    pub fn add(&mut self, name: &str, text: &str, path: &Path) -> Result<()> {
        let refuse = |offset: usize, cause: &str| {
            let line = text.get(..offset).unwrap_or_default().matches('\n').count() + 1;
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::new(Code::Config, format!("{}:{line}: {cause}", path.display()))
                .hint("correct the file, then run `ttypool daemon restart`")
        };
        let new: Definition = toml_edit::de::from_str(text)
            .map_err(|error| refuse(error.span().map_or(0, |span| span.start), error.message()))?;
        if let Some(newer @ 2..) = new.version {
            let offset = text.find("version").unwrap_or(0);
            return Err(refuse(offset, &format!("format {newer} needs a newer ttypool")));
        }
        let old = self.0.remove(name).unwrap_or_default();
        let merged = Definition {
            version: new.version,
            programs: new.programs.or(old.programs).or_else(|| Some(vec![name.to_owned()])),
            ready: new.ready.or(old.ready),
            running: new.running.or(old.running),
            dialog: new.dialog.or(old.dialog),
            signed_out: new.signed_out.or(old.signed_out),
            title_running: new.title_running.or(old.title_running),
            title_needs_input: new.title_needs_input.or(old.title_needs_input),
        };
        self.0.insert(name.to_owned(), merged);
        Ok(())
    }

    pub fn named(&self, name: &str) -> Option<&Definition> {
        self.0.get(name)
    }

    /// The name of the agent that this process is.
    pub fn recognise(&self, process: &Foreground) -> Option<&str> {
        let stem = |word: &'_ str| {
            Path::new(word).file_stem().map(|stem| stem.to_string_lossy().into_owned())
        };
        let program = stem(&process.program)?;
        // The file that an editor or a pager has open is no script.
        let is_interpreter = ["node", "bun", "deno", "sh", "bash", "dash", "zsh"]
            .contains(&&*program)
            || program.starts_with("python");
        let own = if is_interpreter { stem(process.script.as_deref()?)? } else { program };
        let runs_as =
            |definition: &Definition| definition.programs.iter().flatten().any(|p| *p == own);
        self.0.iter().find(|(_, definition)| runs_as(definition)).map(|(name, _)| name.as_str())
    }
}
