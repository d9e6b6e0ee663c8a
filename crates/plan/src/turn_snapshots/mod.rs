//! Snapshots of a checkout's files, as git trees under refs of our own. The user's index, stash,
//! branches and hooks have no part in them.

mod carry;
mod compare;
mod reverse;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::{Code, Error, Result};

pub use self::carry::{CarriedWork, recent_commits};
pub(crate) use self::compare::read_files;
pub use self::compare::{Comparison, Span};
pub use self::reverse::Reversal;
use crate::checkout::Checkout;
use crate::git::{Git, GitCommand};
use crate::private_index::PrivateIndex;

/// A larger file is left out, since each of its versions would stay in the user's repository.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// More than this is likely to be build output that nobody has ignored.
const MAX_UNCOMMITTED_FILES: usize = 20_000;
const MAX_UNCOMMITTED_BYTES: u64 = 256 << 20;

/// Where snapshots are taken and kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The top directory of the checkout's files.
    pub root: PathBuf,
    /// The git directory with the objects, which outlasts a worktree.
    repository: PathBuf,
}

/// A checkout's files at one moment, without those that git ignores.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    tree: String,
    /// The files that were too large, each with its size and its time of change in nanoseconds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    left_out: BTreeMap<String, (u64, i64)>,
}

/// Takes, compares and reverses the snapshots of one checkout.
#[derive(Clone)]
pub struct Snapshots {
    git: Git,
    place: Place,
}

impl Place {
    /// Finds the checkout that holds `directory`.
    pub fn around(directory: &Path) -> Option<Self> {
        let checkout = Checkout::around(directory).filter(Checkout::has_files)?;
        Some(Self { root: checkout.root, repository: checkout.common })
    }
}

/// When a file last changed. For one that has gone, that is when its directory did.
fn changed_at(path: &Path) -> Option<Timestamp> {
    let found = path.ancestors().find_map(|path| path.symlink_metadata().ok())?;
    Timestamp::new(found.ctime(), found.ctime_nsec() as i32).ok()
}

/// A ref that is right below `refs`, as the stash is, is not sent even by `git push --mirror`.
fn refs_of(owner: &str) -> String {
    format!("refs/ttypool-turn-{owner}-")
}

impl Snapshots {
    /// Each command is run by `git`, but with no hook.
    pub fn new(git: Git, place: Place) -> Self {
        Self { git: git.without_hooks(), place }
    }

    /// Where commands run. A diff needs no checkout, so it outlasts a worktree.
    fn directory(&self) -> &Path {
        if self.checkout().is_ok() { &self.place.root } else { &self.place.repository }
    }

    fn git(&self, arguments: &[&str]) -> GitCommand {
        self.git.at(self.directory(), arguments)
    }

    fn checkout(&self) -> Result<Checkout> {
        let Place { root, repository } = &self.place;
        Checkout::at(root).filter(|checkout| checkout.common == *repository).ok_or_else(|| {
            Error::new(Code::NotFound, format!("the checkout {} has gone", root.display()))
                .hint("`ttypool worktree restore` brings back a worktree")
        })
    }

    /// Takes a snapshot of the files as they are now. Git may drop it, until it is kept.
    pub fn take(&self) -> Result<Snapshot> {
        self.take_with_index().map(|(snapshot, _)| snapshot)
    }

    /// Makes a commit that is on no branch, and so needs neither the user's name nor their signature.
    fn commit(&self, message: &str, tree: &str, parent: Option<&str>) -> Result<String> {
        let command = self.git(&["commit-tree", "--no-gpg-sign", "-m", message, tree]);
        let command = command.setting("user.name=ttypool").setting("user.email=ttypool@localhost");
        command.args(parent.into_iter().flat_map(|parent| ["-p", parent])).text()
    }

    fn private_index(&self, checkout: &Checkout) -> Result<PrivateIndex> {
        match checkout.git.join("index").exists() {
            true => PrivateIndex::copy_of(&self.git, checkout),
            false => PrivateIndex::empty(&self.git, &checkout.root),
        }
    }

    fn take_with_index(&self) -> Result<(Snapshot, PrivateIndex)> {
        let checkout = self.checkout()?;
        let index = self.private_index(&checkout)?;
        let options = ["--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"];
        let status = index.git(&["status", "--porcelain", "-z"]).args(options).bytes()?;
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let is_home = home.as_ref() == Some(&checkout.root);
        let (mut paths, mut left_out, mut bytes) = (Vec::new(), BTreeMap::new(), 0);
        for entry in status.split(|byte| *byte == 0) {
            // The second letter compares the file with the index. A final slash marks a repository.
            let [_, letter, _, name @ ..] = entry else { continue };
            let may_hold_keys = is_home && *letter == b'?' && name.starts_with(b".");
            if *letter == b' ' || name.ends_with(b"/") || may_hold_keys {
                continue;
            }
            let path = PathBuf::from(OsStr::from_bytes(name));
            match checkout.root.join(&path).symlink_metadata() {
                Ok(file) if file.len() > MAX_FILE_BYTES => {
                    let at = file
                        .mtime()
                        .saturating_mul(1_000_000_000)
                        .saturating_add(file.mtime_nsec());
                    left_out.insert(path.to_string_lossy().into_owned(), (file.len(), at));
                }
                file => {
                    bytes += file.map_or(0, |file| file.len());
                    paths.push(path);
                }
            }
        }
        if paths.len() > MAX_UNCOMMITTED_FILES || bytes > MAX_UNCOMMITTED_BYTES {
            let amount = format!("{} files of {} MiB", paths.len(), bytes >> 20);
            return Err(Error::new(
                Code::Failed,
                format!("{amount} are neither committed nor ignored"),
            )
            .hint("commit them, or add them to .gitignore"));
        }
        if !paths.is_empty() {
            index.update(&paths)?;
        }
        Ok((Snapshot { tree: index.write_tree()?, left_out }, index))
    }

    /// Takes a snapshot of the files as they were `at` a moment that has just passed. One that has
    /// changed since is taken as `earlier` has it, and the flag says whether there was any.
    pub fn take_as_of(&self, at: Timestamp, earlier: &Snapshot) -> Result<(Snapshot, bool)> {
        let now = self.take()?;
        let mut later = self.entries(&earlier.tree, &now.tree)?;
        later.retain(|entry| changed_at(&self.place.root.join(&entry.path)) > Some(at));
        if later.is_empty() {
            return Ok((now, false));
        }
        let tree =
            self.tree_with(Some(&now.tree), later.iter().map(|own| (&own.path, &own.old)))?;
        Ok((Snapshot { tree, ..now }, true))
    }

    /// Gives a new worktree at `root` this checkout's commit, and its other changes as uncommitted ones.
    pub fn copy_to(&self, root: &Path) -> Result<()> {
        let (Snapshot { tree, .. }, head) =
            (self.take()?, self.git(&["rev-parse", "HEAD"]).text()?);
        self.git.at(root, &["read-tree", "--reset", "-u", &tree]).done()?;
        self.git.at(root, &["reset", "--quiet", head.trim()]).done()
    }

    /// Keeps a snapshot until [`Self::forget`]. Its ref names a tree, so no log shows it.
    pub fn keep(&self, owner: &str, Snapshot { tree, .. }: &Snapshot) -> Result<()> {
        self.git(&["update-ref", &(refs_of(owner) + tree), tree]).synced().done()
    }

    /// Lets git drop all that was kept for `owner`.
    pub fn forget(&self, owner: &str) -> Result<()> {
        if !self.place.repository.is_dir() {
            return Ok(());
        }
        let patterns = [refs_of(owner) + "*", format!("refs/ttypool/turns/{owner}/")];
        let list = self.git(&["for-each-ref", "--format=delete %(refname)"]).args(patterns);
        self.git(&["update-ref", "--stdin"]).input(list.bytes()?).done()
    }
}
