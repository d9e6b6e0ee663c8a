//! Works out what a confined command may reach, so that it can run with nobody asked.

mod credentials;
mod needs;
mod new_settings;
mod outside;
pub mod route;
mod scratch;
mod survey;
mod variables;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Command;

use ttypool_config::Places;
use ttypool_os::confine::{self, Confinement, Mounts, Support};

pub use self::new_settings::NewSettings;
pub use self::route::Access;
use self::scratch::Scratch;
use self::survey::{MAX_ENTRIES, Survey};
use crate::project::Project;

/// Confines the commands of an agent and its subagents.
pub struct Confiner {
    is_on: bool,
    pass_env: String,
    /// The pool's state and the configs, which hold keys and rules.
    own_files: [PathBuf; 3],
    scratch: OnceCell<Option<Scratch>>,
}

/// What is needed to work out one command's confinement, on another thread.
pub struct Request {
    project: Project,
    writes: bool,
    runs_git: bool,
    own_files: Vec<PathBuf>,
    home: PathBuf,
    temporary: PathBuf,
    unreadable_file: PathBuf,
    unreadable_directory: PathBuf,
}

/// One command's confinement.
pub struct Prepared {
    confinement: Confinement,
    temporary: PathBuf,
    /// The settings that the project has before the command runs.
    pub settings: Vec<PathBuf>,
}

fn real_home() -> Option<PathBuf> {
    std::env::home_dir()?.canonicalize().ok()
}

impl Confiner {
    pub fn new(is_on: bool, pass_env: &str, places: &Places, config_file: &Path) -> Self {
        let own_files = [places.state.clone(), places.config.clone(), config_file.to_owned()];
        Self { is_on, pass_env: pass_env.to_owned(), own_files, scratch: OnceCell::new() }
    }

    fn scratch(&self) -> Option<&Scratch> {
        self.scratch.get_or_init(|| Scratch::create().ok()).as_ref()
    }

    /// Returns what can be enforced in `project`, and the reason if that is not everything.
    pub fn support(&self, project: &Project) -> (Support, &'static str) {
        let Project { root, directory } = project;
        if !self.is_on {
            (Support::None, "it is turned off")
        } else if confine::support() == Support::None {
            (Support::None, "it takes Linux 6.12 with Landlock")
        } else if real_home().is_none_or(|home| home.starts_with(root)) {
            (Support::None, "the project holds your home directory")
        } else if !directory.starts_with(root) {
            (Support::None, "the directory is outside the project")
        } else if self.scratch().is_none_or(|scratch| scratch.path.starts_with(root)) {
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
        let scratch = self.scratch()?;
        Some(Request {
            project: project.clone(),
            writes,
            runs_git: needs::runs_git(line),
            own_files: self.own_files.iter().filter_map(|path| path.canonicalize().ok()).collect(),
            home: real_home()?,
            temporary: scratch.temporary(),
            unreadable_file: scratch.unreadable(false),
            unreadable_directory: scratch.unreadable(true),
        })
    }

    /// Gives `command` its environment, and makes it start confined.
    pub fn confine(&self, command: &mut Command, prepared: &Prepared) -> std::io::Result<()> {
        for (name, _) in std::env::vars_os() {
            if !name.to_str().is_some_and(|name| variables::is_passed(name, &self.pass_env)) {
                command.env_remove(name);
            }
        }
        let temporary = &prepared.temporary;
        command.env("TMPDIR", temporary).env("XDG_CACHE_HOME", temporary.join("cache"));
        // A refusal is recognised by its English words.
        command.env("LANGUAGE", "en");
        confine::confine(command, &prepared.confinement)
    }
}

impl Request {
    /// Looks through the project, which takes a while in a large one.
    pub fn prepare(self) -> Result<Prepared, String> {
        let root = &self.project.root;
        let Survey {
            mut private,
            settings,
            read_only,
            mut git_directories,
            env_file_in_git,
            is_cut_short,
        } = Survey::of(root, self.writes);
        if is_cut_short {
            return Err(format!("the project has over {MAX_ENTRIES} files"));
        }
        private.extend(self.own_files);
        let mut readable = outside::readable(&self.home, root);
        let main_root = self.project.main_root();
        if main_root != *root {
            // A worktree's history is in the main checkout, or in a bare repository.
            let shared = Some(main_root.join(".git")).filter(|it| it.is_dir()).unwrap_or(main_root);
            git_directories.push(shared.clone());
            readable.push(shared);
        }
        let find_config =
            || git_directories.iter().find_map(|own| survey::config_with_credentials(own));
        if let Some(secret) = env_file_in_git.or_else(find_config) {
            if self.runs_git {
                let name = self.project.name_of(&secret);
                return Err(format!("git would read {name}, which may hold a secret"));
            }
            private.extend(git_directories);
        }
        readable.push(root.clone());
        let mut confinement = Confinement {
            readable: survey::all_but(readable, &private),
            listable: vec![root.clone()],
            writable: vec![self.temporary.clone()],
            mounts: None,
        };
        if self.writes {
            // Nothing can be mounted inside a directory that has been replaced.
            private.retain(|path| path.starts_with(root));
            private.sort();
            private.dedup_by(|later, earlier| later.starts_with(earlier));
            let replace = |path: PathBuf| {
                let shown =
                    if path.is_dir() { &self.unreadable_directory } else { &self.unreadable_file };
                (path, shown.clone())
            };
            let replaced = private.into_iter().map(replace).collect();
            confinement.writable.push(root.clone());
            confinement.mounts = Some(Mounts { read_only, replaced });
        }
        Ok(Prepared { confinement, temporary: self.temporary, settings })
    }
}

/// Returns what the model should do next, if a confined command's `output` reads like a refusal.
pub fn hint(output: &str, writes: bool) -> Option<&'static str> {
    #[rustfmt::skip]
    const SIGNS: [&str; 15] = [
        "permission denied", "not permitted", "read-only file system", "resource busy", "cross-device link",
        "eacces", "eperm", "erofs", "eai_again", "could not resolve", "name resolution", "couldn't connect",
        "failed to connect", "unable to access", "not a git repository",
    ];
    let output = output.to_lowercase();
    SIGNS.iter().any(|sign| output.contains(sign)).then_some(if writes {
        "The confinement may be the cause: there is no network, nothing outside the project and \
         $TMPDIR can be changed, nor can .git or the dot files at the top, and private files cannot \
         be read. If the task needs more, call Bash with access \"full\", which asks the user. A part \
         of the command may have taken effect."
    } else {
        "The confinement may be the cause: there is no network, only $TMPDIR can be written, no \
         file's mode can be set, and private files cannot be read. If the task needs more, call Bash with access \"write\" to \
         change the project, or \"full\" for anything else, which asks the user."
    })
}
