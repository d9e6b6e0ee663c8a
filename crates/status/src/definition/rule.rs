//! A regex in an agent's file.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer, de};

/// It is checked when read and compiled when first used, since most agents never run in a given
/// pool. One that is left out, or empty, matches nothing.
#[derive(Debug, Clone, Default)]
pub struct Rule {
    source: String,
    compiled: OnceLock<Option<Regex>>,
}

impl Rule {
    pub(crate) fn known(source: &str) -> Self {
        Self { source: source.to_owned(), compiled: OnceLock::new() }
    }

    pub fn is_set(&self) -> bool {
        !self.source.is_empty()
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || RegexBuilder::new(&self.source).multi_line(true).build().ok();
        self.compiled.get_or_init(|| self.is_set().then(compile)?).as_ref()
    }

    pub fn last_match<'t>(&self, text: &'t str) -> Option<regex::Captures<'t>> {
        self.regex()?.captures_iter(text).last()
    }

    pub fn first_group<'t>(&self, text: &'t str) -> Option<&'t str> {
        Some(self.regex()?.captures(text)?.get(1)?.as_str())
    }

    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = regex::Match<'t>> {
        self.regex().into_iter().flat_map(move |regex| regex.find_iter(text))
    }

    /// `text` with a space for each match.
    pub fn blank_out<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.regex().map_or(text.into(), |regex| regex.replace_all(text, " "))
    }

    pub fn holds(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = String::deserialize(deserializer)?;
        regex_syntax::parse(&source).map_err(de::Error::custom)?;
        Ok(Self { source, compiled: OnceLock::new() })
    }
}
