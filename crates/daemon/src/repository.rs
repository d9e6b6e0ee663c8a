//! The project and branch of a directory, from git's own files. Running git would cost a process
//! for each terminal at each change.

use std::path::{Path, PathBuf};

use ttypool_config::read_text;

#[derive(Clone)]
pub struct Checkout {
    /// A worktree has its main repository's.
    pub project: String,
    pub branch: Option<String>,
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

fn name(directory: &Path) -> String {
    match directory.file_name() {
        _ if std::env::home_dir().is_some_and(|home| home == directory) => "~".to_owned(),
        name => name.unwrap_or(directory.as_os_str()).to_string_lossy().into_owned(),
    }
}

pub fn checkout_around(directory: &Path) -> Checkout {
    let found = directory.ancestors().find_map(|root| Some((root, git_directory(root)?)));
    let Some((root, git)) = found else {
        return Checkout { project: name(directory), branch: None };
    };
    let common = line_in(&git.join("commondir")).and_then(|to| git.join(to).canonicalize().ok());
    let main = common
        .as_deref()
        .and_then(|git| if git.ends_with(".git") { git.parent() } else { Some(git) });
    let branch =
        line_in(&git.join("HEAD")).map(|head| match head.strip_prefix("ref: refs/heads/") {
            Some(branch) => branch.to_owned(),
            None => head.chars().take(7).collect(),
        });
    Checkout { project: name(main.unwrap_or(root)), branch }
}
