//! Finds what a confined command must not read in a project, and what it must not change there.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ttypool_policy::is_setting;

use crate::project::{is_env_file, walk};

/// Looking through more than this before each command would take too long.
pub const MAX_ENTRIES: usize = 200_000;
/// These decide what is ignored, and so what a later command may read.
const IGNORE_FILES: &str = ".gitignore .ignore";
/// Git ignores these as a rule, but they hold dependencies and compiled code, which tools must read.
const DEPENDENCIES: &str = "target node_modules venv .venv .tox __pycache__ .mypy_cache .pytest_cache \
    .ruff_cache Cargo.lock";
/// A build replaces these. They may have a secret built in, so only a command that may write gets them.
const PRODUCTS: &str = "build dist obj out coverage .coverage .gradle .next";
const PRODUCT_EXTENSIONS: &str = "a class egg-info o pyc so tsbuildinfo";

#[derive(Default)]
pub struct Survey {
    /// These may hold secrets.
    pub private: Vec<PathBuf>,
    /// Git, an agent, an editor or a shell runs what these say, with no confinement.
    pub settings: Vec<PathBuf>,
    /// These must not be changed. They include the settings.
    pub read_only: Vec<PathBuf>,
    /// These are the `.git` of the project, and of each repository in it.
    pub git_directories: Vec<PathBuf>,
    /// This is a `.env` file that git does not ignore, and so may have a copy of.
    pub env_file_in_git: Option<PathBuf>,
    /// The project has more than [`MAX_ENTRIES`], so the lists are not complete.
    pub is_cut_short: bool,
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|own| own.eq_ignore_ascii_case(name))
}

pub fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

fn is_generated(path: &Path, writes: bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    is_in(DEPENDENCIES, &name)
        || (writes && (is_in(PRODUCTS, &name) || is_in(PRODUCT_EXTENSIONS, &extension)))
}

/// Finds what a name does not settle: a program, and a compiler's list of headers. Without such a
/// list, `make` would take a stale object for a fresh one.
fn is_compiled(path: &Path) -> bool {
    let is_elf = || {
        let mut start = [0; 4];
        fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *b"\x7fELF"
    };
    path.symlink_metadata().is_ok_and(|own| {
        own.is_file()
            && (path.extension().is_some_and(|end| end == "d")
                || (own.mode() & 0o100 != 0 && is_elf()))
    })
}

impl Survey {
    /// `writes` says whether the command may write in the project.
    pub fn of(root: &Path, writes: bool) -> Self {
        let walked = walk(root).filter_entry(|entry| entry.file_name() != ".git").build();
        let walked = Vec::from_iter(walked.flatten().take(MAX_ENTRIES));
        let not_ignored: HashSet<_> = walked.iter().map(ignore::DirEntry::path).collect();
        let mut survey = Self { is_cut_short: walked.len() == MAX_ENTRIES, ..Self::default() };
        let directories = walked.iter().filter(|own| own.file_type().is_some_and(|it| it.is_dir()));
        for directory in directories.map(ignore::DirEntry::path) {
            let inside = Vec::from_iter(entries(directory));
            let is_ignored = |entry: &fs::DirEntry| !not_ignored.contains(&*entry.path());
            // A folder such as `.venv` may be ignored by a `.gitignore` of its own.
            let all_are_generated = directory != root
                && is_generated(directory, writes)
                && inside.iter().all(|own| is_ignored(own) || own.file_name() == ".gitignore");
            for entry in &inside {
                let (path, is_ignored) = (entry.path(), is_ignored(entry));
                let is_generated = all_are_generated
                    || is_generated(&path, writes)
                    || (writes && is_ignored && is_compiled(&path));
                survey.add(root, entry, is_ignored, is_generated);
            }
        }
        survey
    }

    fn add(&mut self, root: &Path, entry: &fs::DirEntry, is_ignored: bool, is_generated: bool) {
        let (path, name) = (entry.path(), entry.file_name());
        // Git would call the ignored files new if it could not read these.
        let is_ignore_file = is_in(IGNORE_FILES, &name.to_string_lossy());
        let is_secret = is_env_file(&path) || (is_ignored && !is_generated && !is_ignore_file);
        // What a link leads to is judged where that is.
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        if name == ".git" {
            self.git_directories.push(path.clone());
        } else if is_secret && !is_link {
            self.private.push(path.clone());
            if !is_ignored {
                self.env_file_in_git = Some(path.clone());
            }
        }
        let is_setting = is_setting(&name);
        let is_top_dot_file =
            name.as_encoded_bytes().starts_with(b".") && path.parent() == Some(root);
        // A tool may delete its own cache, with the `.gitignore` in it.
        if is_setting || ((is_ignore_file || is_top_dot_file) && !is_generated) {
            let target = path.canonicalize().ok().filter(|real| is_link && real.starts_with(root));
            self.read_only.extend(target.into_iter().chain([path.clone()]));
        }
        self.settings.extend(is_setting.then_some(path));
    }
}
