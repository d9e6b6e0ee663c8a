//! What has happened while the person was away.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What has happened in some span of time. Each list has the latest last.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Digest {
    /// The start of the span.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    /// What needs the person now, however long it has.
    pub waiting: Vec<News>,
    /// The turns, commands and programs that have failed.
    pub failed: Vec<News>,
    /// Those that have ended well.
    pub finished: Vec<News>,
    /// The sessions that have changed files.
    pub changed: Vec<News>,
    /// What was left out, and why.
    pub warnings: Vec<String>,
    /// The machines that did not answer.
    #[serde(default)]
    pub unreachable: Vec<crate::EndpointId>,
}

/// One line of a digest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct News {
    /// The terminal, or the work that has none.
    pub target: String,
    /// When it happened or, if it did several times, last happened.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
    /// What happened, in a few words.
    pub text: String,
    /// The paths of the files that were changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

impl Digest {
    /// Returns each list with its heading, the most urgent first.
    pub fn sections(&self) -> [(&'static str, &[News]); 4] {
        [
            ("Waits for you", &self.waiting),
            ("Failed", &self.failed),
            ("Finished", &self.finished),
            ("Changed", &self.changed),
        ]
    }

    /// Adds the news of another machine, and sorts each list.
    pub fn merge(&mut self, other: Self) {
        let own = [&mut self.waiting, &mut self.failed, &mut self.finished, &mut self.changed];
        for (list, more) in
            own.into_iter().zip([other.waiting, other.failed, other.finished, other.changed])
        {
            list.extend(more);
            list.sort_by_key(|news| news.at);
        }
        self.warnings.extend(other.warnings);
    }
}

impl News {
    /// Returns its text, and after that the start of its list of files.
    pub fn with_files(&self) -> String {
        match self.files.join(", ") {
            files if files.is_empty() => self.text.clone(),
            files => format!("{}: {}", self.text, crate::text::brief(&files, 160)),
        }
    }
}
