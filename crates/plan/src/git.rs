//! Running the user's `git`, as the caller would, with a time limit.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use ttypool_protocol::launch::{Context, GIT_REPOSITORY_VARIABLES};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

/// They would change what the patterns and paths that we pass mean.
const PATHSPEC_VARIABLES: [&str; 4] =
    ["GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS", "GIT_NOGLOB_PATHSPECS"];

/// Whether the variable points git at one repository, as `GIT_DIR` does. A caller in a git hook has
/// such variables, and they would mislead git in any other checkout.
pub fn is_repository_variable(name: &[u8]) -> bool {
    GIT_REPOSITORY_VARIABLES.iter().any(|own| own.as_bytes() == name)
}

/// How git is run for one request: with the caller's environment, and with a time limit.
#[derive(Clone)]
pub struct Git {
    context: Arc<Context>,
    limit: Duration,
    lock: Option<Arc<File>>,
    runs_hooks: bool,
}

pub(crate) struct GitCommand {
    git: Git,
    directory: PathBuf,
    settings: Vec<String>,
    arguments: Vec<std::ffi::OsString>,
    variables: Vec<(&'static str, std::ffi::OsString)>,
    input: Option<Vec<u8>>,
}

pub(crate) fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// Makes a pathspec that git does not take for a pattern.
pub(crate) fn literal(path: impl AsRef<OsStr>) -> std::ffi::OsString {
    [OsStr::new(":(top,literal)"), path.as_ref()].into_iter().collect()
}

impl Git {
    /// Each command gets the environment of `context`, and is ended if it runs longer than `limit`.
    pub fn new(mut context: Context, limit: Duration) -> Self {
        context.env.retain(|(name, _)| !is_repository_variable(&name.0));
        Self { context: Arc::new(context), limit, lock: None, runs_hooks: true }
    }

    /// For work that is no change of the user's, and that their hooks must not hear of.
    pub(crate) fn without_hooks(self) -> Self {
        Self { runs_hooks: false, ..self }
    }

    pub(crate) fn runs_hooks(&self) -> bool {
        self.runs_hooks
    }

    pub(crate) fn limit(&self) -> Duration {
        self.limit
    }

    /// Each git holds `lock` too, so that one which outlives the daemon still keeps others out.
    pub(crate) fn holding(&self, lock: File) -> Self {
        Self { lock: Some(Arc::new(lock)), ..self.clone() }
    }

    pub(crate) fn at(&self, directory: &Path, arguments: &[&str]) -> GitCommand {
        GitCommand {
            git: self.clone(),
            directory: directory.to_owned(),
            settings: vec!["core.quotePath=false".to_owned(), "color.ui=false".to_owned()],
            arguments: arguments.iter().map(Into::into).collect(),
            // Nobody is there to type a password or leave an editor.
            variables: vec![("GIT_TERMINAL_PROMPT", "0".into()), ("GIT_EDITOR", ":".into())],
            input: None,
        }
    }

    /// Makes a command for any program, with the caller's environment.
    pub(crate) fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        let inherited = self.context.env.iter();
        command
            .env_clear()
            .envs(inherited.map(|(name, value)| (name.as_os_str(), value.as_os_str())));
        command
    }

    /// Runs a command, and returns `None` if it ran out of time. Its output goes to files, since a
    /// pipe would kill it half way if the daemon died, and would stay open while a hook's child lives.
    pub(crate) fn output_of(
        &self,
        mut command: Command,
        input: Option<&[u8]>,
        limit: Duration,
    ) -> io::Result<Option<Output>> {
        let stdin = match (input, &self.lock) {
            (Some(input), _) => {
                let mut file = tempfile::tempfile()?;
                file.write_all(input).and_then(|()| file.rewind())?;
                file.into()
            }
            (None, Some(lock)) => lock.try_clone()?.into(),
            (None, None) => Stdio::null(),
        };
        let stdout = tempfile::tempfile()?;
        let stderr = tempfile::tempfile()?;
        command.stdin(stdin);
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let read = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        let status = ttypool_os::child::run_within(command, self.context.umask, limit)?;
        status
            .map(|status| Ok(Output { status, stdout: read(stdout)?, stderr: read(stderr)? }))
            .transpose()
    }

    /// Returns the id of the commit that `name` means, or `None` if there is no such commit.
    pub(crate) fn commit_of(&self, directory: &Path, name: &str) -> Result<Option<String>> {
        let commit = format!("{name}^{{commit}}");
        let (is_known, id) = self
            .at(directory, &["rev-parse", "-q", "--verify", "--end-of-options", &commit])
            .answer()?;
        Ok(is_known.then_some(id))
    }

    pub(crate) fn is_ancestor(&self, directory: &Path, older: &str, newer: &str) -> Result<bool> {
        Ok(self.at(directory, &["merge-base", "--is-ancestor", older, newer]).answer()?.0)
    }
}

impl GitCommand {
    pub fn args(mut self, more: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(more.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Adds a setting, as `git -c KEY=VALUE` does.
    pub fn setting(mut self, setting: impl Into<String>) -> Self {
        self.settings.push(setting.into());
        self
    }

    /// Makes git sync new objects and refs. By default it does not, and a power cut loses them.
    pub fn synced(self) -> Self {
        self.setting("core.fsync=loose-object,reference")
    }

    pub fn variable(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().to_owned()));
        self
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(bytes.into()), ..self }
    }

    /// Runs git, and returns `None` if it ran out of time.
    fn outcome(&self) -> io::Result<Option<Output>> {
        let Git { limit, runs_hooks, .. } = &self.git;
        let mut command = self.git.program("git");
        command.envs(self.variables.iter().cloned());
        PATHSPEC_VARIABLES.iter().fold(&mut command, Command::env_remove);
        // A command that only reads must not take the index's lock from an agent that is about to
        // commit.
        command.arg("-C").arg(&self.directory).arg("--no-optional-locks");
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        if !runs_hooks {
            command.args(["-c", "core.hooksPath=/dev/null"]);
        }
        command.args(&self.arguments);
        self.git.output_of(command, self.input.as_deref(), *limit)
    }

    /// Any exit code above `highest` is a failure.
    fn run(self, highest: i32) -> Result<(bool, Vec<u8>)> {
        let verb = self.arguments.first().cloned().unwrap_or_default();
        let step = format!("git {}", verb.display());
        let outcome = self.outcome().map_err(|error| {
            Error::failed("run git", error).hint("install git 2.38 or later, and put it on PATH")
        })?;
        let Some(Output { status, stdout, stderr }) = outcome else {
            let limit = ttypool_config::duration::format(self.git.limit);
            return Err(Error::new(Code::Failed, format!("{step} was ended after {limit}")).hint(
                "see whether a hook, a filter or signing waits for input, or raise epics.git_timeout",
            ));
        };
        if let Some(code) = status.code().filter(|code| *code <= highest) {
            return Ok((code == 0, stdout));
        }
        let said = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
        let said = Some(brief(&said, 1000)).filter(|said| !said.is_empty());
        Err(Error::failed(step, said.as_deref().unwrap_or("it gave no reason"))
            .hint("correct that, and try again"))
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.run(0)?.1)
    }

    pub fn done(self) -> Result<()> {
        self.run(0).map(drop)
    }

    /// Returns the output without its last line break.
    pub fn text(self) -> Result<String> {
        self.bytes().map(|bytes| trimmed(&bytes))
    }

    /// Returns the output of a command that ends each path with a NUL.
    pub fn paths(self) -> Result<Vec<PathBuf>> {
        let bytes = self.bytes()?;
        let names = bytes.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// Runs a command that says yes with exit code 0 and no with 1, and returns that with its
    /// output.
    pub fn answer(self) -> Result<(bool, String)> {
        self.run(1).map(|(yes, bytes)| (yes, trimmed(&bytes)))
    }
}

/// Makes the input for a command that reads paths with `-z`.
pub(crate) fn path_list<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths
        .into_iter()
        .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"])
        .flatten()
        .copied()
        .collect()
}

fn trimmed(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}
