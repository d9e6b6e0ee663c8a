//! An index of our own, through which a checkout's files become a git tree. The user's stays as it is.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use ttypool_protocol::{Error, Result};

use crate::checkout::Checkout;
use crate::files;
use crate::git::{Git, GitCommand, path_list};

pub struct PrivateIndex {
    git: Git,
    root: PathBuf,
    directory: TempDir,
}

pub fn scratch_directory() -> Result<TempDir> {
    tempfile::tempdir().map_err(|error| Error::failed("make a scratch directory", error))
}

impl PrivateIndex {
    pub fn empty(git: &Git, root: &Path) -> Result<Self> {
        Ok(Self { git: git.clone(), root: root.to_owned(), directory: scratch_directory()? })
    }

    pub fn copy_of(git: &Git, checkout: &Checkout) -> Result<Self> {
        let index = Self::empty(git, &checkout.root)?;
        let own = checkout.git.join("index");
        // Git rereads a file that is no older than the index, so the copy must keep its time.
        let copied = own.metadata().and_then(|found| {
            std::fs::copy(&own, index.path())?;
            std::fs::File::open(index.path())?.set_modified(found.modified()?)
        });
        copied.map(|()| index).map_err(|error| files::cannot("copy", &own, error))
    }

    fn path(&self) -> PathBuf {
        self.directory.path().join("index")
    }

    pub fn git(&self, arguments: &[&str]) -> GitCommand {
        // A split index would leave its shared part in the repository.
        let command = self.git.at(&self.root, arguments).setting("core.splitIndex=false");
        // A large index takes half the time without its checksum, but a hook's tools may need that.
        let command = command.setting(format!("index.skipHash={}", !self.git.runs_hooks()));
        command.variable("GIT_INDEX_FILE", self.path())
    }

    /// Makes git look at the files that it has been told to assume unchanged or to skip.
    pub fn show_hidden_edits(&self) -> Result<()> {
        let hidden = |entry: PathBuf| {
            let (tag, path) = entry.to_str()?.split_once(' ')?;
            (!["H", "M"].contains(&tag) && self.root.join(path).is_file()).then(|| path.into())
        };
        let entries = self.git(&["ls-files", "-v", "-z"]).paths()?;
        let hidden: Vec<PathBuf> = entries.into_iter().filter_map(hidden).collect();
        if !hidden.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git(&["update-index", flag, "-z", "--stdin"])
                    .input(path_list(&hidden))
                    .done()?;
            }
        }
        Ok(())
    }

    /// Works like `git add --all`, but leaves out the `copied` files and any repositories inside.
    pub fn add_all(&self, copied: &[PathBuf]) -> Result<()> {
        let copied: std::collections::HashSet<_> = copied.iter().collect();
        let mut paths = self.git(&["ls-files", "-z", "--modified", "--deduplicate"]).paths()?;
        let new = self.git(&["ls-files", "-z", "--others", "--exclude-standard"]).paths()?;
        let is_file = |path: &PathBuf| !path.as_os_str().as_encoded_bytes().ends_with(b"/");
        paths.extend(new.into_iter().filter(|path| is_file(path) && !copied.contains(path)));
        self.update(&paths)
    }

    /// Takes these paths as they are in the checkout now, whether they exist or not.
    pub fn update(&self, paths: &[PathBuf]) -> Result<()> {
        let update = self.git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        update.input(path_list(paths)).synced().setting("core.fsyncMethod=batch").done()
    }

    pub fn write_tree(&self) -> Result<String> {
        self.git(&["write-tree"]).synced().text()
    }
}
