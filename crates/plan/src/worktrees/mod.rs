//! Git worktrees. They lie outside the project, where `git clean` cannot reach them, and
//! `.ttypool/worktrees` has a link to each. A record inside `.git` says that one is ours, so that
//! nothing in a clone can say so.

mod build_output;
mod check_files;
mod commit;
mod completion;
mod conflicts;
mod contents;
mod copy;
mod create;
mod divergence;
mod fingerprint;
mod land;
mod landing_checkout;
mod links;
mod obstacle;
mod publishing;
mod remove;
mod restore;
mod squash;
mod state;
mod status;
mod submodules;
mod unfinished;
mod work;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ttypool_config::Places;
use ttypool_protocol::plan::{TreeState, Worktree};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

pub use self::land::{Merge, PendingMerge};
use self::publishing::MergedOnForge;
pub use self::publishing::Pushed;
pub use self::remove::Removal;
use self::squash::Squash;
pub use self::work::{LandingOptions, Work};
use crate::checkout::Checkout;
use crate::git::{Git, GitCommand, reference};
use crate::{Project, files};

const FORMAT: u32 = 2;

/// A project's git repository, as one request uses it to make, land and remove worktrees.
#[derive(Clone)]
pub struct Repository {
    project: Project,
    checkout: Checkout,
    git: Git,
    /// The directory in which the project's new worktrees are made.
    home: PathBuf,
}

/// The stored record of a worktree that ttypool has made.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorktreeRecord {
    version: u32,
    /// No other worktree of the project has this name. Its directory and its branch end in it.
    pub name: String,
    /// This is the root of its checkout. It follows from `home`, and is not stored.
    #[serde(skip)]
    pub path: PathBuf,
    /// The directory that it is in. If this is `None`, that is the project's `.ttypool/worktrees`.
    #[serde(default)]
    home: Option<PathBuf>,
    /// Its work is committed on this branch, such as `cc/fix-login`.
    pub branch: String,
    /// It started from this branch, and lands on it.
    pub base: String,
    /// The commit that it began at.
    start: String,
    /// Its last commit that has landed. The base may have dropped that since.
    landed: Option<String>,
    /// Its landings have made these squashes. The base may have dropped them too.
    #[serde(default)]
    squashes: Vec<Squash>,
    /// What a forge has merged of its work. The base has that only after a pull.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    merged_on_forge: Option<MergedOnForge>,
    /// The files of its checks that its landed work has changed.
    #[serde(default)]
    pub changed_check_files: Vec<String>,
    /// It has got its copied files, and the project's setup has run in it.
    pub is_set_up: bool,
    /// Its setup has failed or was not trusted. Creating it again then runs the setup.
    #[serde(default)]
    pub has_failed_setup: bool,
    /// The ignored files that it was given, from its root. They may hold keys.
    #[serde(default)]
    copied: Vec<PathBuf>,
    /// The ref that has its last state, once its removal has begun.
    #[serde(default)]
    kept_as: Option<String>,
}

fn conflict(message: String, hint: &str) -> Error {
    Error::new(Code::Conflict, message).hint(hint)
}

/// Joins paths for a message, and cuts a long list short.
fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let names: Vec<_> = paths.into_iter().map(|path| files::text_of(path)).collect();
    brief(&names.join(", "), 1000)
}

fn no_checkout(root: &Path) -> Error {
    let is_bare = |dir: &&Path| dir.join("HEAD").is_file() && dir.join("objects").is_dir();
    match root.ancestors().find(is_bare) {
        Some(bare) => Error::usage(format!("{} is a bare repository", bare.display()))
            .hint("run this in one of its worktrees; `git worktree add` makes one"),
        None => Error::usage(format!("{} is not in a git repository", root.display()))
            .hint("run `git init` there, and commit something"),
    }
}

impl Repository {
    /// Opens the project's repository. It fails if the project is not in a checkout.
    pub fn of(project: &Project, places: &Places, git: Git) -> Result<Self> {
        let checkout = project.checkout().ok_or_else(|| no_checkout(&project.root))?;
        if !checkout.git.is_dir() {
            let root = checkout.root.display();
            let git = checkout.git.display();
            return Err(Error::usage(format!("the repository of {root} is no longer at {git}")).hint(
                "if it has moved, run `ttypool worktree list` in its new place, or `git worktree repair` for a worktree of your own",
            ));
        }
        let hash = crc32fast::hash(project.root.as_os_str().as_encoded_bytes());
        let folder = format!("{}-{hash:08x}", crate::slug(&files::name_of(&project.root)));
        let state = places.state.canonicalize().unwrap_or_else(|_| places.state.clone());
        let real = Places { state, ..places.clone() };
        let home = real.worktrees().join(folder.trim_start_matches('-'));
        Ok(Self { project: project.clone(), checkout, git, home })
    }

    fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// Makes a git command that runs in the project's own checkout.
    fn git(&self, arguments: &[&str]) -> GitCommand {
        self.git.at(self.root(), arguments)
    }

    /// Each project has its own directory of records, since a repository may hold several.
    fn records(&self) -> PathBuf {
        self.project.within(&self.checkout.common.join("ttypool")).join("worktrees")
    }

    fn record(&self, name: &str) -> PathBuf {
        self.records().join(format!("{name}.json"))
    }

    /// Returns the same repository with a lock, so that one caller at a time makes or removes a
    /// worktree.
    fn locked(&self) -> Result<Self> {
        let lock = files::lock_within(&self.records(), self.git.limit())?;
        Ok(Self { git: self.git.holding(lock), ..self.clone() })
    }

    fn save(&self, tree: &WorktreeRecord) -> Result<()> {
        files::write_json(
            &self.record(&tree.name),
            &WorktreeRecord { version: FORMAT, ..tree.clone() },
            0o666,
        )
    }

    /// Changes the record as it is now, unless the worktree has been removed.
    pub fn change(
        &self,
        tree: &WorktreeRecord,
        change: impl FnOnce(&mut WorktreeRecord),
    ) -> Result<WorktreeRecord> {
        let _held = self.locked()?;
        let mut tree = self.read(&self.record(&tree.name)).ok_or_else(|| unknown(&tree.name))?;
        change(&mut tree);
        self.save(&tree).map(|()| tree)
    }

    fn placed(&self, tree: WorktreeRecord) -> WorktreeRecord {
        let path = tree.home.clone().unwrap_or_else(|| self.links()).join(&tree.name);
        WorktreeRecord { path, ..tree }
    }

    fn read(&self, record: &Path) -> Option<WorktreeRecord> {
        let tree: WorktreeRecord = serde_json::from_slice(&files::read(record, 16).ok()??).ok()?;
        (tree.version <= FORMAT && record == self.record(&tree.name)).then(|| self.placed(tree))
    }

    fn recorded(&self) -> Vec<WorktreeRecord> {
        files::children(&self.records()).iter().filter_map(|record| self.read(record)).collect()
    }

    /// Returns the worktrees that ttypool has made. Their links are repaired on the way, in case
    /// the project has been moved or cleaned.
    pub fn trees(&self) -> Vec<WorktreeRecord> {
        let trees = self.recorded();
        // A worktree that cannot be repaired is shown as missing.
        trees.iter().for_each(|tree| drop(self.repair_links(tree)));
        trees
    }

    /// Returns `None` if the directory is gone, or is not a checkout of this repository.
    fn checkout_at(&self, root: &Path) -> Option<Checkout> {
        Checkout::at(root).filter(|own| own.common == self.checkout.common)
    }

    fn foreign(&self, ours: &[WorktreeRecord]) -> Vec<Worktree> {
        let mut paths = self.checkout.worktrees();
        paths.retain(|path| path != self.root() && ours.iter().all(|tree| tree.path != *path));
        let item = |path: PathBuf| {
            let branch = Checkout::at(&path).and_then(|own| own.branch());
            Worktree::new(files::name_of(&path), files::text_of(&path), branch, TreeState::Foreign)
        };
        paths.into_iter().map(item).collect()
    }

    /// Lists ttypool's worktrees with their states and conflicts, and then those that others have made.
    pub fn list(&self) -> Result<Vec<Worktree>> {
        let ours = self.trees();
        let mut items = ours.iter().map(|tree| self.item(tree)).collect::<Result<Vec<_>>>()?;
        self.find_conflicts(&ours, &mut items)?;
        items.extend(self.foreign(&ours));
        Ok(items)
    }

    /// Finds one of ttypool's worktrees by its name, branch or path.
    pub fn find(&self, wanted: &str) -> Result<WorktreeRecord> {
        let is_meant = |tree: &&WorktreeRecord| {
            let paths = [tree.path.clone(), self.links().join(&tree.name)];
            tree.name == wanted || tree.branch == wanted || paths.contains(&wanted.into())
        };
        // A move or a clean breaks every worktree's links, so if this one's are whole, the others
        // need no repair.
        if let Some(tree) = self.recorded().iter().find(is_meant)
            && self.checkout_at(&tree.path).is_some()
            && self.links().join(&tree.name).exists()
        {
            return Ok(tree.clone());
        }
        let ours = self.trees();
        let is_foreign = |other: &Worktree| {
            [&other.name, &other.path].into_iter().chain(&other.branch).any(|word| word == wanted)
        };
        match ours.iter().find(is_meant) {
            Some(tree) => Ok(tree.clone()),
            None if self.foreign(&ours).iter().any(is_foreign) => Err(conflict(
                format!("ttypool did not make the worktree {wanted:?}"),
                "use git itself for that one",
            )),
            None => Err(unknown(wanted)),
        }
    }

    /// Returns the last commit of a branch, or `None` if there is no such branch.
    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.git.commit_of(self.root(), &reference(branch))
    }

    /// Describes a worktree as commands show it. This runs git to find its state.
    pub fn item(&self, tree: &WorktreeRecord) -> Result<Worktree> {
        Ok(tree.item(self.state(tree)?))
    }

    /// Returns the repository's checkouts that have files, with the project's own first. The others
    /// are read only if the caller gets that far.
    fn checkouts(&self) -> impl Iterator<Item = Checkout> {
        let own = [self.root().to_owned(), self.checkout.main.clone()];
        let others = std::iter::once_with(|| self.checkout.worktrees()).flatten();
        let roots = own.into_iter().chain(others);
        roots.filter_map(|root| self.checkout_at(&root)).filter(Checkout::has_files)
    }

    /// Returns the root of the checkout that is on `branch`, if one is.
    pub fn checkout_of(&self, branch: &str) -> Option<PathBuf> {
        let is_on_it = |own: &Checkout| own.branch().as_deref() == Some(branch);
        self.checkouts().find(is_on_it).map(|own| own.root)
    }
}

fn unknown(name: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no worktree {name:?}"))
        .hint("`ttypool worktree list` shows them")
}

impl WorktreeRecord {
    /// Returns a warning for the person if its landed work has changed files that its check runs.
    pub fn warning(&self) -> Option<String> {
        let files = brief(&self.changed_check_files.join(", "), 1000);
        (!files.is_empty())
            .then(|| format!("{} has changed files that its check runs: {files}", self.name))
    }

    /// Describes the worktree as commands show it, in a state that the caller already knows.
    pub fn item(&self, state: TreeState) -> Worktree {
        let (path, branch) = (files::text_of(&self.path), Some(self.branch.clone()));
        Worktree {
            base: Some(self.base.clone()),
            changed_check_files: self.changed_check_files.clone(),
            ..Worktree::new(self.name.clone(), path, branch, state)
        }
    }
}
