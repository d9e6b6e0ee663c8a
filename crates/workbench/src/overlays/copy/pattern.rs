//! What the person searches for.

use std::ops::Range;

use regex::Regex;

#[derive(Clone)]
pub struct SearchPattern(Regex);

impl SearchPattern {
    /// Reads a query as a regex or, if it is not a valid one, as plain text. Case matters only if
    /// the query has a capital letter.
    pub fn new(query: &str) -> Option<Self> {
        if query.is_empty() {
            return None;
        }
        let flags = if query.contains(char::is_uppercase) { "" } else { "(?i)" };
        let compile = |source: &str| Regex::new(&format!("{flags}{source}")).ok();
        compile(query).or_else(|| compile(&regex::escape(query))).map(Self)
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn matches(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.0.find_iter(text).map(|found| found.range())
    }
}
