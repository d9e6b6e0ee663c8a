//! Works out the files that one command may reach.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ttypool_os::confine::{Confinement, Mounts};

use super::scratch::ScratchPaths;
use super::survey::{MAX_ENTRIES, Survey, entries};
use super::{credentials, needs, outside};
use crate::project::Project;

/// What a [`Reach`] depends on. It owns all of that, so that another thread can look at the files.
pub struct Request {
    pub project: Project,
    pub line: String,
    pub writes: bool,
    pub own_files: Vec<PathBuf>,
    pub home: PathBuf,
    pub scratch: ScratchPaths,
}

/// One command's confinement.
pub struct Reach {
    pub confinement: Confinement,
    pub temporary: PathBuf,
    /// The parts of the project that it cannot read, in order.
    pub hidden: Vec<PathBuf>,
    /// The settings that the project has before it runs.
    pub settings: Vec<PathBuf>,
}

impl Request {
    /// Looks through the project, which takes a while in a large one. The error says why the line
    /// should not run confined.
    pub fn reach(self) -> Result<Reach, String> {
        let Self { project, line, writes, own_files, home, scratch } = self;
        let root = &project.root;
        let survey = Survey::of(root, writes);
        if survey.is_cut_short {
            return Err(format!("the project has over {MAX_ENTRIES} files"));
        }
        let Survey { mut private, settings, read_only, mut git_directories, .. } = survey;
        private.extend(own_files);
        let mut readable = outside::readable(&home, root);
        let main_root = project.main_root();
        if main_root != *root {
            // A worktree's history is in the main checkout, or in a bare repository.
            let shared = Some(main_root.join(".git")).filter(|it| it.is_dir()).unwrap_or(main_root);
            git_directories.push(shared.clone());
            readable.push(shared);
        }
        let find_config = || git_directories.iter().find_map(|own| credentials::find_in_git(own));
        if let Some(secret) = survey.env_file_in_git.or_else(find_config) {
            if needs::runs_git(&line) {
                let name = project.name_of(&secret);
                return Err(format!("git would read {name}, which may hold a secret"));
            }
            private.extend(git_directories);
        }
        readable.push(root.clone());
        let readable = all_but(readable, &private);

        // Nothing can be mounted inside a directory that has been replaced.
        let mut hidden = private;
        hidden.retain(|path| path.starts_with(root));
        hidden.sort();
        hidden.dedup_by(|later, earlier| later.starts_with(earlier));

        // A line such as `cat FILE 2>/dev/null || echo none` would give a wrong answer.
        let is_out_of_reach = |real: PathBuf| {
            let is_below = |top: &PathBuf| real.starts_with(top);
            if is_below(root) {
                hidden.iter().any(is_below)
            } else {
                !readable.iter().chain([&scratch.temporary]).any(is_below)
            }
        };
        let real = |word: &str| project.resolve(word).ok().filter(|real| real.exists());
        let named = needs::paths_in(&line);
        if let Some(word) = named.iter().find(|word| real(word).is_some_and(is_out_of_reach)) {
            return Err(format!("it names {word}, which would be hidden from it"));
        }
        // An epic's result goes to such a path, and the line would fail half way.
        let is_setting = |real: PathBuf| settings.iter().any(|top| real.starts_with(top));
        if let Some(word) =
            named.iter().find(|word| writes && project.resolve(word).is_ok_and(is_setting))
        {
            return Err(format!("it names {word}, which it could not change"));
        }

        let mut writable = vec![scratch.temporary.clone()];
        writable.extend(writes.then(|| root.clone()));
        let replace = |path: &PathBuf| {
            let shown = if path.is_dir() {
                &scratch.unreadable_directory
            } else {
                &scratch.unreadable_file
            };
            (path.clone(), shown.clone())
        };
        let mounts =
            writes.then(|| Mounts { read_only, replaced: hidden.iter().map(replace).collect() });
        let confinement = Confinement { readable, listable: vec![root.clone()], writable, mounts };
        Ok(Reach { confinement, temporary: scratch.temporary, hidden, settings })
    }
}

/// Returns paths that together hold all that is below `tops`, but for the `private` paths in them.
/// Landlock cannot take back a part of what it grants, so a directory with such a path is granted
/// entry by entry.
fn all_but(mut tops: Vec<PathBuf>, private: &[PathBuf]) -> Vec<PathBuf> {
    let above: HashSet<&Path> = private.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let private: HashSet<_> = private.iter().collect();
    let mut granted = Vec::new();
    while let Some(path) = tops.pop() {
        if private.contains(&path) {
            continue;
        }
        if above.contains(&*path) {
            tops.extend(entries(&path).map(|entry| entry.path()));
        } else {
            granted.push(path);
        }
    }
    granted
}
