//! Pull requests, through the user's `gh`. It has their login, so ttypool never sees a token.

mod answers;

use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use serde::de::DeserializeOwned;
use ttypool_protocol::pull_request::Feedback;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

pub use self::answers::Look;
use crate::git::Git;

const LIMIT: Duration = Duration::from_secs(60);
const MAX_MESSAGE_CHARS: usize = 1000;
/// `gh` exits with this if it is not signed in.
const NOT_SIGNED_IN: i32 = 4;

/// The forge of one checkout.
pub struct Forge {
    git: Git,
    directory: PathBuf,
}

/// What a new pull request is to have.
pub struct NewPullRequest<'a> {
    /// The branch with the work. With `None`, `gh` finds where the checkout's branch was pushed.
    pub head: Option<&'a str>,
    /// The branch that it is to be merged into.
    pub base: &'a str,
    /// Its title.
    pub title: &'a str,
    /// Its description.
    pub body: &'a str,
    /// It is marked as not ready.
    pub is_draft: bool,
}

/// Returns the last line of what `gh` has printed, if that is the address of a pull request.
fn address_in(said: &[u8]) -> Option<String> {
    let said = String::from_utf8_lossy(said);
    let address = said.split_whitespace().next_back()?;
    answers::parts_of(address).map(|_| address.to_owned())
}

fn failure(output: &Output) -> Error {
    let said = brief(&String::from_utf8_lossy(&output.stderr), MAX_MESSAGE_CHARS);
    match output.status.code() {
        Some(NOT_SIGNED_IN) => {
            Error::new(Code::Failed, "gh is not signed in").hint("run `gh auth login`")
        }
        _ => Error::new(Code::Failed, format!("gh has failed: {said}"))
            .hint("`gh auth status` and `gh repo view` check its login and the repository"),
    }
}

impl Forge {
    /// `gh` runs in `directory`, with the environment that `git` has.
    pub fn new(git: Git, directory: &Path) -> Self {
        Self { git, directory: directory.to_owned() }
    }

    fn run(&self, arguments: &[&str], input: Option<&[u8]>) -> Result<Output> {
        let mut command = self.git.program("gh");
        command.args(arguments).current_dir(&self.directory);
        command.envs([
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("NO_COLOR", "1"),
        ]);
        command.env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        let output = self.git.output_of(command, input, LIMIT).map_err(|error| {
            Error::failed("run gh", error)
                .hint("install GitHub's CLI from https://cli.github.com, and run `gh auth login`")
        })?;
        output.ok_or_else(|| {
            Error::new(Code::Failed, "gh has not answered within a minute")
                .hint("check the network, and try again")
        })
    }

    fn answer(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.run(arguments, None)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(&output)) }
    }

    /// Reads the values of an answer. One with several pages may have a value for each.
    fn values<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<Vec<T>> {
        let answer = self.answer(arguments)?;
        let values = serde_json::Deserializer::from_slice(&answer).into_iter();
        values.collect::<Result<_, _>>().map_err(|error| unreadable(&error))
    }

    /// Fails unless `gh` is there, is signed in, and knows the checkout's repository.
    pub fn require_access(&self) -> Result<()> {
        self.answer(&["repo", "view", "--json", "url"]).map(drop)
    }

    /// Opens a pull request for a branch that has been pushed, unless that has an open one. It
    /// returns the address of either.
    pub fn open(&self, new: &NewPullRequest<'_>) -> Result<String> {
        let mut arguments =
            vec!["pr", "create", "--base", new.base, "--title", new.title, "--body-file", "-"];
        arguments.extend(new.head.into_iter().flat_map(|head| ["--head", head]));
        arguments.extend(new.is_draft.then_some("--draft"));
        let output = self.run(&arguments, Some(new.body.as_bytes()))?;
        // Its refusal to open a second one ends in the address of the first.
        let said = if output.status.success() { &output.stdout } else { &output.stderr };
        address_in(said).ok_or_else(|| failure(&output))
    }

    /// Reads a pull request, with its failed checks and its reviews.
    pub fn look(&self, url: &str) -> Result<Look> {
        let mut views = self.values(&["pr", "view", url, "--json", answers::FIELDS])?;
        Ok(answers::look(url, views.pop().ok_or_else(|| unreadable(&"it is empty"))?))
    }

    /// Reads the comments that reviews have made on lines.
    pub fn comments(&self, url: &str) -> Result<Vec<Feedback>> {
        let (host, repository, number) = answers::parts_of(url).ok_or_else(|| unreadable(&url))?;
        let path = format!("repos/{repository}/pulls/{number}/comments");
        let pages: Vec<Vec<_>> = self.values(&["api", "--hostname", host, "--paginate", &path])?;
        Ok(pages.into_iter().flatten().map(answers::comment).collect())
    }
}

/// Returns the number in the address of a pull request.
pub fn number_in(url: &str) -> u64 {
    answers::parts_of(url).map_or(0, |(.., number)| number)
}

fn unreadable(cause: &dyn std::fmt::Display) -> Error {
    Error::failed("read the answer of gh", cause).hint("upgrade gh")
}
