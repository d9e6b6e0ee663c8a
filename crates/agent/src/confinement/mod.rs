//! Works out what a confined command may reach, so that it can run with nobody asked.

mod credentials;
pub mod git_trial;
mod needs;
mod new_settings;
pub mod notes;
mod outside;
mod reach;
pub mod route;
mod scratch;
mod survey;
mod variables;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Command;

use ttypool_config::Places;
use ttypool_os::confine::{self, Support};

pub use self::needs::runs_git;
pub use self::new_settings::NewSettings;
pub use self::reach::Reach;
use self::reach::Request;
pub use self::route::Access;
use self::scratch::{Scratch, ScratchPaths};
use crate::project::Project;

/// Confines the commands of an agent and its subagents.
pub struct Confiner {
    is_on: bool,
    pass_env: String,
    /// The pool's state and the configs, which hold keys and rules.
    own_files: [PathBuf; 3],
    scratch: OnceCell<Option<Scratch>>,
}

fn real_home() -> Option<PathBuf> {
    std::env::home_dir()?.canonicalize().ok()
}

impl Confiner {
    pub fn new(is_on: bool, pass_env: &str, places: &Places, config_file: &Path) -> Self {
        let own_files = [places.state.clone(), places.config.clone(), config_file.to_owned()];
        Self { is_on, pass_env: pass_env.to_owned(), own_files, scratch: OnceCell::new() }
    }

    fn scratch(&self) -> Option<&ScratchPaths> {
        self.scratch.get_or_init(|| Scratch::create().ok()).as_ref().map(|own| &own.paths)
    }

    /// Returns what can be enforced in `project`, and the reason if that is not everything.
    pub fn support(&self, project: &Project) -> (Support, &'static str) {
        let Project { root, directory } = project;
        if !self.is_on {
            (Support::None, "it is turned off")
        } else if confine::support() == Support::None {
            (Support::None, "it takes Linux 6.12 with Landlock, on x86-64 or ARM64")
        } else if real_home().is_none_or(|home| home.starts_with(root)) {
            (Support::None, "the project holds your home directory")
        } else if !directory.starts_with(root) {
            (Support::None, "the directory is outside the project")
        } else if self.scratch().is_none_or(|scratch| scratch.temporary.starts_with(root)) {
            (Support::None, "there is no temporary directory outside the project")
        } else if confine::support() == Support::WithoutMounts {
            (Support::WithoutMounts, "this system allows no user namespace")
        } else if !root.join(".git").exists() {
            // Nothing that a command overwrites could be brought back.
            (Support::WithoutMounts, "the project is no git repository")
        } else {
            (Support::Full, "")
        }
    }

    /// Says in a few words which commands are confined in `project`.
    pub fn describe(&self, project: &Project) -> String {
        match self.support(project) {
            (Support::None, why) => format!("none, since {why}"),
            (Support::WithoutMounts, why) => format!("for reading only, since {why}"),
            (Support::Full, _) => "for reading and writing in the project".to_owned(),
        }
    }

    /// Returns what `line` plainly needs, or `wanted` if that is more.
    pub fn needs(&self, line: &str, wanted: Access) -> Access {
        // Such a variable would expand to nothing, and the line would mean something else.
        let is_kept_back = |name: &str| {
            !variables::is_passed(name, &self.pass_env) && std::env::var_os(name).is_some()
        };
        if variables::named_in(line).any(is_kept_back) {
            Access::Full
        } else {
            needs::of_line(line, wanted)
        }
    }

    /// Returns `None` where [`Self::support`] finds none.
    pub fn request(&self, project: &Project, line: &str, writes: bool) -> Option<Request> {
        Some(Request {
            project: project.clone(),
            writes,
            line: line.to_owned(),
            own_files: self.own_files.iter().filter_map(|path| path.canonicalize().ok()).collect(),
            home: real_home()?,
            scratch: self.scratch()?.clone(),
        })
    }

    /// Gives an unconfined `line` that names `$TMPDIR` the one of the confined commands. The model
    /// knows no other, and with none, `rm -r $TMPDIR/*` would begin at the root.
    pub fn share_temporary(&self, command: &mut Command, line: &str) {
        if variables::named_in(line).any(|name| name == "TMPDIR")
            && let Some(scratch) = self.scratch()
        {
            command.env("TMPDIR", &scratch.temporary);
        }
    }

    /// Gives `command` its environment, and makes it start confined.
    pub fn confine(&self, command: &mut Command, reach: &Reach) -> std::io::Result<()> {
        for (name, _) in std::env::vars_os() {
            if !name.to_str().is_some_and(|name| variables::is_passed(name, &self.pass_env)) {
                command.env_remove(name);
            }
        }
        let temporary = &reach.temporary;
        command.env("TMPDIR", temporary).env("XDG_CACHE_HOME", temporary.join("cache"));
        // A refusal is recognised by its English words.
        command.env("LANGUAGE", "en");
        confine::confine(command, &reach.confinement)
    }
}
