//! The checkout around a directory, from git's own files. Running git would cost a process for each
//! terminal at each change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use ttypool_config::read_text;

use crate::files::children;
use crate::git::Git;

/// In a worktree's git directory, it names the checkout that ttypool made the worktree from. A bare
/// repository or a submodule has no other way to say which checkout is the main one.
pub(crate) const MADE_FROM: &str = "ttypool-made-from";
/// The name of the checkout in which landings are checked. No worktree's name starts with a dot.
pub(crate) const LANDING_CHECKOUT: &str = ".landing";
/// What the `HEAD` file says in a repository that keeps its refs in a reftable.
const IN_REFTABLE: &str = "ref: refs/heads/.invalid";
const REFTABLE_LIMIT: Duration = Duration::from_secs(5);

/// Each command that can be half done, the file that says so, and the one that names its branch.
const UNFINISHED: [(&str, &str, &str); 7] = [
    ("rebase", "rebase-merge", "rebase-merge/head-name"),
    ("rebase", "rebase-apply", "rebase-apply/head-name"),
    ("bisect", "BISECT_LOG", "BISECT_START"),
    ("merge", "MERGE_HEAD", ""),
    ("cherry-pick", "CHERRY_PICK_HEAD", ""),
    ("revert", "REVERT_HEAD", ""),
    ("cherry-pick or revert", "sequencer", ""),
];

/// This caches the head of each git directory, with the list of tables that it had when git was
/// asked.
static REFTABLE_HEADS: Mutex<BTreeMap<PathBuf, (Option<String>, String)>> =
    Mutex::new(BTreeMap::new());

/// A git checkout, which is either a repository's main one or a worktree.
#[derive(Debug, Clone)]
pub struct Checkout {
    /// This is the top directory of its files.
    pub root: PathBuf,
    /// This is the root of the main checkout, or else the bare repository.
    pub main: PathBuf,
    /// This git directory has the checkout's own head and index.
    pub git: PathBuf,
    /// This git directory has the objects and refs that all of a repository's checkouts share.
    pub common: PathBuf,
}

pub(crate) fn line_in(path: &Path) -> Option<String> {
    Some(read_text(Some(path).filter(|path| path.is_file())?).ok()??.trim().to_owned())
}

fn git_directory(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    Some(root.join(line_in(&dot_git)?.strip_prefix("gitdir: ")?))
}

fn is_bare(git: &Path) -> bool {
    let says_so = |line: &str| line.replace([' ', '\t'], "").eq_ignore_ascii_case("bare=true");
    let settings = ["config", "config.worktree"].iter().filter_map(|name| line_in(&git.join(name)));
    settings.into_iter().any(|text| text.lines().any(says_so))
}

/// Returns what the `HEAD` file would say. Only git can read a reftable, so it is asked whenever
/// one changes.
fn head_in_reftable(git: &Path) -> Option<String> {
    let tables = line_in(&git.join("reftable/tables.list"));
    let known = REFTABLE_HEADS.lock().ok()?.get(git).filter(|(old, _)| *old == tables).cloned();
    if let Some((_, head)) = known {
        return Some(head);
    }
    let env = std::env::vars_os().map(|(name, value)| (name.into(), value.into())).collect();
    let runner =
        Git::new(ttypool_protocol::launch::Context { env, ..<_>::default() }, REFTABLE_LIMIT);
    let ask = |arguments| runner.at(git, arguments).variable("GIT_DIR", git).text().ok();
    let branch = ask(&["symbolic-ref", "-q", "HEAD"]).map(|branch| format!("ref: {branch}"));
    let head = branch.or_else(|| ask(&["rev-parse", "HEAD"]))?;
    REFTABLE_HEADS.lock().ok()?.insert(git.to_owned(), (tables, head.clone()));
    Some(head)
}

impl Checkout {
    /// Finds the nearest checkout that holds `directory`.
    pub fn around(directory: &Path) -> Option<Self> {
        directory.ancestors().find_map(Self::at)
    }

    /// Returns the checkout whose root is exactly `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let git = git_directory(root)?;
        let git = git.canonicalize().unwrap_or(git);
        let Some(common) =
            line_in(&git.join("commondir")).and_then(|to| git.join(to).canonicalize().ok())
        else {
            return Some(Self { root: root.into(), main: root.into(), common: git.clone(), git });
        };
        let is_in_main_checkout = common.ends_with(".git") && !is_bare(&common);
        let parent = if is_in_main_checkout { common.parent() } else { None };
        let made_from =
            || line_in(&git.join(MADE_FROM)).map(PathBuf::from).filter(|it| it.is_dir());
        let main = parent.map(Path::to_owned).or_else(made_from).unwrap_or_else(|| common.clone());
        Some(Self { root: root.to_owned(), main, git, common })
    }

    /// This is false for a bare repository, which may stand in a `.git` beside its worktrees.
    pub fn has_files(&self) -> bool {
        self.git != self.common || !is_bare(&self.common)
    }

    fn head_line(&self) -> Option<String> {
        let line = line_in(&self.git.join("HEAD"))?;
        if line == IN_REFTABLE { head_in_reftable(&self.git) } else { Some(line) }
    }

    /// Returns the branch that is checked out, or `None` if the head is detached.
    pub fn branch(&self) -> Option<String> {
        Some(self.head_line()?.strip_prefix("ref: refs/heads/")?.to_owned())
    }

    /// Returns the branch that is checked out, or else the start of the commit's id.
    pub fn head(&self) -> Option<String> {
        self.branch().or_else(|| Some(self.head_line()?.chars().take(7).collect()))
    }

    /// Returns the git command that is half done here, if there is one. If that command has left
    /// the branch on which it began, the branch is returned too.
    pub fn unfinished(&self) -> Option<(&'static str, Option<String>)> {
        let (what, _, start) =
            UNFINISHED.into_iter().find(|(_, sign, _)| self.git.join(sign).exists())?;
        let start = line_in(&self.git.join(start));
        Some((what, start.map(|name| name.trim_start_matches("refs/heads/").to_owned())))
    }

    /// Whether a command is half done in any of the repository's checkouts.
    pub(crate) fn is_any_unfinished(&self) -> bool {
        let linked = children(&self.common.join("worktrees"));
        let has_sign =
            |git: &PathBuf| UNFINISHED.iter().any(|(_, sign, _)| git.join(sign).exists());
        linked.iter().chain([&self.common]).any(has_sign)
    }

    /// Returns the git directory and the root of each of the repository's worktrees, whoever made
    /// it. A root may be gone.
    pub(crate) fn registered(&self) -> Vec<(PathBuf, PathBuf)> {
        let with_root = |git: PathBuf| {
            let root = git.join(line_in(&git.join("gitdir"))?).parent()?.to_owned();
            Some((git, root.canonicalize().unwrap_or(root)))
        };
        children(&self.common.join("worktrees")).into_iter().filter_map(with_root).collect()
    }

    /// Returns the roots of the worktrees in which someone may work. After `cp -r`, the copy of a
    /// repository still lists the original's worktrees, and those are left out.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let is_for_work = |root: &PathBuf| {
            !root.ends_with(LANDING_CHECKOUT)
                && Self::at(root).is_some_and(|own| own.common == self.common)
        };
        self.registered().into_iter().map(|(_, root)| root).filter(is_for_work).collect()
    }
}
