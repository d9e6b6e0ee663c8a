//! A check or a setup command that has not passed.

use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error};

/// How the command failed.
#[derive(Debug, Clone)]
pub struct Failure {
    /// One line that names the command, and says how it ended.
    pub what: String,
    /// The end of its output.
    pub tail: String,
    /// The terminal in which it ran.
    pub target: String,
    /// `None` if it was lost, or ran out of time.
    pub exit_code: Option<i32>,
}

impl Failure {
    /// What failed, with the last line that it printed.
    pub(crate) fn summary(&self) -> String {
        match self.tail.lines().rfind(|line| !line.trim().is_empty()) {
            Some(last) => format!("{}: {}", self.what, brief(last, 200)),
            None => self.what.clone(),
        }
    }

    /// With these codes `sh` says that it could not find or could not run a command. No work on the
    /// epic cures that.
    pub(crate) fn could_not_run(&self) -> bool {
        matches!(self.exit_code, Some(126 | 127))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(Code::Failed, failure.summary())
            .hint(format!("`ttypool terminal capture {}` shows its output", failure.target))
    }
}
