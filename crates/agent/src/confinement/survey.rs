//! Finds what a confined command must not read in a project, and what it must not change there.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::credentials;
use crate::project::{is_env_file, walk};

/// Looking through more than this before each command would take too long.
pub const MAX_ENTRIES: usize = 200_000;
/// Git, an agent, an editor or a shell runs what these say, with no confinement.
const SETTINGS: &str = ".git .ttypool .agents .claude .cline .codex .copilot .cursor .envrc .gemini \
    .githooks .grok .husky .idea .kimi .mcp.json .omp .opencode .pi .qwen .vibe .vscode opencode.json \
    opencode.jsonc";
/// These decide what is ignored, and so what a later command may read.
const IGNORE_FILES: &str = ".gitignore .ignore";
/// Git ignores these as a rule, but they hold dependencies and compiled code, which tools must read.
const DEPENDENCIES: &str = "target node_modules venv .venv .tox __pycache__ .mypy_cache .pytest_cache \
    .ruff_cache Cargo.lock";
/// A build replaces these. They may have a secret built in, so only a command that may write gets them.
const PRODUCTS: &str = "build dist obj coverage .coverage .gradle .next";
const PRODUCT_EXTENSIONS: &str = "a class egg-info o pyc so tsbuildinfo";

#[derive(Default)]
pub struct Survey {
    /// These may hold secrets.
    pub private: Vec<PathBuf>,
    /// These have one of the names in [`SETTINGS`].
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

fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

impl Survey {
    /// `writes` says whether the command may write in the project.
    pub fn of(root: &Path, writes: bool) -> Self {
        let walked = walk(root).filter_entry(|entry| entry.file_name() != ".git").build();
        let walked = Vec::from_iter(walked.flatten().take(MAX_ENTRIES));
        let not_ignored: HashSet<_> = walked.iter().map(ignore::DirEntry::path).collect();
        let mut survey = Self { is_cut_short: walked.len() == MAX_ENTRIES, ..Self::default() };
        let directories = walked.iter().filter(|own| own.file_type().is_some_and(|it| it.is_dir()));
        for entry in directories.flat_map(|directory| entries(directory.path())) {
            let (path, name) = (entry.path(), entry.file_name());
            let name = name.to_string_lossy();
            let is_product = is_in(PRODUCTS, &name)
                || name.rsplit_once('.').is_some_and(|(_, end)| is_in(PRODUCT_EXTENSIONS, end));
            let is_generated = is_in(DEPENDENCIES, &name) || (writes && is_product);
            let is_ignored = !not_ignored.contains(&*path);
            // What a link leads to is judged where that is.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if name == ".git" {
                survey.git_directories.push(path.clone());
            } else if !is_link && (is_env_file(&path) || (is_ignored && !is_generated)) {
                survey.private.push(path.clone());
                if !is_ignored {
                    survey.env_file_in_git = Some(path.clone());
                }
            }
            let is_setting = is_in(SETTINGS, &name);
            let is_top_dot_file = name.starts_with('.') && path.parent() == Some(root);
            if is_setting || is_in(IGNORE_FILES, &name) || (is_top_dot_file && !is_generated) {
                let target =
                    path.canonicalize().ok().filter(|real| is_link && real.starts_with(root));
                survey.read_only.extend(target.into_iter().chain([path.clone()]));
            }
            survey.settings.extend(is_setting.then_some(path));
        }
        survey
    }
}

/// Looks through the configs in a git directory, and in those of its submodules and worktrees.
pub fn config_with_credentials(git_directory: &Path) -> Option<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(git_directory);
    let may_have_configs = |entry: &ignore::DirEntry| {
        let is_git_directory = || entry.path().with_file_name("HEAD").exists();
        !(is_in("objects refs logs lfs", &entry.file_name().to_string_lossy())
            && is_git_directory())
    };
    let found = walk.standard_filters(false).filter_entry(may_have_configs).build().flatten();
    let configs = found.filter(|entry| {
        is_in("config config.worktree", &entry.file_name().to_string_lossy())
            && entry.file_type().is_some_and(|kind| kind.is_file())
    });
    configs.map(ignore::DirEntry::into_path).find(|file| credentials::may_be_in(file))
}

/// Returns paths that together hold all that is below `tops`, but for the `private` paths in them.
/// Landlock cannot take back a part of what it grants, so a directory with such a path is granted
/// entry by entry.
pub fn all_but(mut tops: Vec<PathBuf>, private: &[PathBuf]) -> Vec<PathBuf> {
    let above: HashSet<_> = private.iter().flat_map(|path| path.ancestors().skip(1)).collect();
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
