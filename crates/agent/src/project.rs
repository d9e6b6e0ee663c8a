//! Where the agent works, and which paths are inside it.

use std::path::{Component, Path, PathBuf};

use ttypool_config::typed::expand_home;

#[derive(Debug, Clone)]
pub struct Project {
    /// What relative paths start from.
    pub directory: PathBuf,
    /// The repository's top, or else `directory`.
    pub root: PathBuf,
}

impl Project {
    /// `directory` is a real path.
    pub fn at(directory: PathBuf) -> Self {
        // A repository of dotfiles must not make all of home readable from every folder in it.
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let mut above = directory.ancestors().take_while(|above| Some(*above) != home.as_deref());
        let root = above.find(|above| above.join(".git").exists()).unwrap_or(&directory).to_owned();
        Self { directory, root }
    }

    /// Where `path` really leads, through any links, though its last parts may not exist yet.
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

    /// A real path, as short as it can be said.
    pub fn name_of(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.directory).ok();
        relative.filter(|rest| *rest != "").unwrap_or(path).display().to_string()
    }
}
