//! Where the agent works, and which paths are inside it.

use std::path::{Component, Path, PathBuf};

use ttypool_config::typed::expand_home;

#[derive(Debug, Clone)]
pub struct Project {
    /// The working directory, from which relative paths start.
    pub directory: PathBuf,
    /// The top of the git repository. Outside a repository it is `directory`.
    pub root: PathBuf,
}

/// A file such as `.env` or `.env.local` is taken to hold secrets, whether git ignores it or not.
pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_sample = [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
    (name == ".env" || name == ".envrc" || name.starts_with(".env."))
        && !is_sample
        && !path.is_dir()
}

/// Prepares a walk through `directory` that follows no link and skips what git ignores.
pub fn walk(directory: &Path) -> ignore::WalkBuilder {
    let mut walk = ignore::WalkBuilder::new(directory);
    // In a repository the rules above its top do not apply. With none, every `.gitignore` does.
    let is_in_repository = directory.ancestors().any(|above| above.join(".git").exists());
    walk.hidden(false).require_git(is_in_repository);
    walk
}

impl Project {
    /// Finds the project that `directory` is in. The path must have no links left to follow.
    pub fn at(directory: PathBuf) -> Self {
        // A repository of dotfiles must not make all of home readable from every folder in it.
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let mut above = directory.ancestors().take_while(|above| Some(*above) != home.as_deref());
        let root = above.find(|above| above.join(".git").exists()).unwrap_or(&directory).to_owned();
        Self { directory, root }
    }

    /// Returns the root of the repository's main checkout, which all of its worktrees share.
    pub fn main_root(&self) -> PathBuf {
        let follow = |file: PathBuf, prefix: &str| {
            let text = ttypool_config::read_text(&file).ok()??;
            file.parent()?.join(text.strip_prefix(prefix)?.trim()).canonicalize().ok()
        };
        let linked = || {
            let own = follow(self.root.join(".git"), "gitdir:")?;
            // Any download can have a `.git` that names the user's repository. Git's own record of
            // a worktree names it back.
            follow(own.join("gitdir"), "").filter(|back| *back == self.root.join(".git"))?;
            let common = follow(own.join("commondir"), "").filter(|it| own.starts_with(it))?;
            if common.ends_with(".git") {
                common.parent().map(Path::to_owned)
            } else {
                Some(common)
            }
        };
        linked().unwrap_or_else(|| self.root.clone())
    }

    /// Tells whether a path inside the project may hold secrets. If it may, this returns the path
    /// itself for a `.env` file, or else its highest part that git ignores or owns.
    pub fn private_part(&self, real: &Path) -> Option<PathBuf> {
        if is_env_file(real) {
            return Some(real.to_owned());
        }
        let wanted = real.to_owned();
        let on_the_way = move |entry: &ignore::DirEntry| {
            entry.file_name() != ".git" && wanted.starts_with(entry.path())
        };
        let reached = walk(&self.root).filter_entry(on_the_way).build().flatten().last()?;
        let next = reached.path().join(real.strip_prefix(reached.path()).ok()?.iter().next()?);
        next.exists().then_some(next)
    }

    /// Returns where `path` leads after following links. Its last parts need not exist yet.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, String> {
        let given = self.directory.join(expand_home(path));
        let existing = given.ancestors().find(|above| above.symlink_metadata().is_ok());
        let existing = existing.unwrap_or(&given);
        let mut real =
            existing.canonicalize().map_err(|e| format!("Cannot follow {path}: {e}."))?;
        for part in given.components().skip(existing.components().count()) {
            match part {
                Component::Normal(name) => real.push(name),
                _ => return Err(format!("{path} goes through a directory that does not exist.")),
            }
        }
        Ok(real)
    }

    /// Returns a path for display, relative to the working directory if it is below it.
    pub fn name_of(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.directory).ok();
        relative.filter(|rest| *rest != "").unwrap_or(path).display().to_string()
    }
}
