//! The checkout around a directory, from git's own files. Running git would cost a process for each
//! terminal at each change.

use std::path::{Path, PathBuf};

use ttypool_config::read_text;

use crate::files::children;

#[derive(Debug, Clone)]
pub struct Checkout {
    pub root: PathBuf,
    /// The root of the main checkout, or else the bare repository.
    pub main: PathBuf,
    /// What all of a repository's checkouts share.
    pub common: PathBuf,
    /// A branch, or the start of a commit's id.
    pub head: Option<String>,
    pub is_on_branch: bool,
}

fn line_in(path: &Path) -> Option<String> {
    Some(read_text(Some(path).filter(|path| path.is_file())?).ok()??.trim().to_owned())
}

fn git_directory(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    Some(root.join(line_in(&dot_git)?.strip_prefix("gitdir: ")?))
}

impl Checkout {
    pub fn around(directory: &Path) -> Option<Self> {
        let (root, git) = directory.ancestors().find_map(|dir| Some((dir, git_directory(dir)?)))?;
        let common =
            line_in(&git.join("commondir")).and_then(|to| git.join(to).canonicalize().ok());
        let main = (common.as_deref())
            .and_then(|git| if git.ends_with(".git") { git.parent() } else { Some(git) });
        let head = line_in(&git.join("HEAD"));
        let branch = head.as_deref().and_then(|head| head.strip_prefix("ref: refs/heads/"));
        Some(Self {
            root: root.to_owned(),
            main: main.unwrap_or(root).to_owned(),
            common: common.unwrap_or(git),
            is_on_branch: branch.is_some(),
            head: branch.map(str::to_owned).or(head.map(|id| id.chars().take(7).collect())),
        })
    }

    pub fn branch(&self) -> Option<&str> {
        self.head.as_deref().filter(|_| self.is_on_branch)
    }

    /// The roots of the repository's worktrees, whoever made them.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let root = |record: PathBuf| {
            record.join(line_in(&record.join("gitdir"))?).parent()?.canonicalize().ok()
        };
        children(&self.common.join("worktrees")).into_iter().filter_map(root).collect()
    }
}
