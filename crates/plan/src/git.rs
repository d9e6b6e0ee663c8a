//! Running the `git` program.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use ttypool_protocol::{Error, Result};

/// They would point git at the repository of whoever started this process.
const ELSEWHERE: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

pub struct Git {
    command: Command,
    verb: String,
}

pub fn git(directory: &Path, arguments: &[&str]) -> Git {
    let mut command = Command::new("git");
    command.arg("-C").arg(directory).args(["-c", "core.quotePath=false", "-c", "color.ui=false"]);
    // A look must not take the index's lock from an agent that is about to commit.
    command.arg("--no-optional-locks").args(arguments).stdin(Stdio::null());
    ELSEWHERE.iter().fold(&mut command, Command::env_remove);
    Git { command, verb: arguments.first().copied().unwrap_or_default().to_owned() }
}

pub fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// `None` if there is no such commit.
pub fn commit_of(directory: &Path, name: &str) -> Result<Option<String>> {
    let commit = format!("{name}^{{commit}}");
    let (is_known, id) =
        git(directory, &["rev-parse", "-q", "--verify", "--end-of-options", &commit]).answer()?;
    Ok(is_known.then_some(id))
}

pub fn is_ancestor(directory: &Path, older: &str, newer: &str) -> Result<bool> {
    Ok(git(directory, &["merge-base", "--is-ancestor", older, newer]).answer()?.0)
}

impl Git {
    pub fn with_index(mut self, index: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", index);
        self
    }

    /// Any exit code above `highest` is a failure.
    fn run(mut self, highest: i32) -> Result<(bool, Vec<u8>)> {
        let Output { status, stdout, stderr } = (self.command.output())
            .map_err(|error| Error::failed("run git", error).hint("install git 2.38 or later"))?;
        if status.code().is_some_and(|code| code <= highest) {
            return Ok((status.success(), stdout));
        }
        let said = crate::brief(
            &String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr }),
            1000,
        );
        Err(Error::failed(format_args!("git {}", self.verb), said)
            .hint("correct that, and try again"))
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.run(0)?.1)
    }

    /// Without its last line break.
    pub fn text(self) -> Result<String> {
        self.bytes().map(|bytes| trimmed(&bytes))
    }

    /// For a command that says yes with 0, and no with 1.
    pub fn answer(self) -> Result<(bool, String)> {
        self.run(1).map(|(yes, bytes)| (yes, trimmed(&bytes)))
    }
}

fn trimmed(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}
