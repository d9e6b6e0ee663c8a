//! What the person searches for.

use std::ops::Range;

use regex::Regex;

#[derive(Clone)]
pub struct Needle(Regex);

impl Needle {
    /// A regex, or plain text if it is none. Case matters only if it has a capital.
    pub fn new(query: &str) -> Option<Self> {
        let flags = if query.contains(char::is_uppercase) { "" } else { "(?i)" };
        let compile = |source: &str| Regex::new(&format!("{flags}{source}")).ok();
        compile(query)
            .or_else(|| compile(&regex::escape(query)))
            .filter(|_| !query.is_empty())
            .map(Self)
    }

    pub fn pattern(&self) -> &str {
        self.0.as_str()
    }

    pub fn matches(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.0.find_iter(text).map(|found| found.range())
    }
}
