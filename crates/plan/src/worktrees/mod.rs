//! Git worktrees. They lie outside the project, where `git clean` cannot reach them, and
//! `.ttypool/worktrees` has a link to each. A record inside `.git` says that one is ours, so that
//! nothing in a clone can say so.

mod build_output;
mod check_files;
mod commit;
mod completion;
mod contents;
mod copy;
mod create;
mod divergence;
mod fingerprint;
mod land;
mod landing_checkout;
mod links;
mod obstacle;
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
use ttypool_protocol::{Code, Error, Result};

pub use self::land::{Candidate, Merge};
pub use self::remove::Removal;
use self::squash::Squash;
pub use self::work::{Conflict, Landing, Work};
use crate::checkout::Checkout;
use crate::git::{Git, GitCommand, reference};
use crate::{Project, files};

const FORMAT: u32 = 2;

#[derive(Clone)]
pub struct Repository {
    project: Project,
    checkout: Checkout,
    git: Git,
    /// The directory in which the project's new worktrees are made.
    home: PathBuf,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tree {
    version: u32,
    pub name: String,
    #[serde(skip)]
    pub path: PathBuf,
    /// The directory that it is in. With none, that is the project's `.ttypool/worktrees`.
    #[serde(default)]
    home: Option<PathBuf>,
    pub branch: String,
    pub base: String,
    /// The commit that it began at.
    start: String,
    /// Its last commit that has landed. The base may have dropped that since.
    landed: Option<String>,
    /// Those that its landings have made. The base may have dropped them too.
    #[serde(default)]
    squashes: Vec<Squash>,
    /// The files of its checks that its landed work has changed.
    #[serde(default)]
    pub changed_check_files: Vec<String>,
    pub is_set_up: bool,
    /// Its setup has failed or was not trusted. Creating it again then takes that up.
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

/// The first of some paths, for a message.
fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let names: Vec<_> = paths.into_iter().map(|path| files::text_of(path)).collect();
    crate::brief(&names.join(", "), 1000)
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
    pub fn of(project: &Project, places: &Places, git: Git) -> Result<Self> {
        let checkout = project.checkout().ok_or_else(|| no_checkout(&project.root))?;
        if !checkout.git.is_dir() {
            let (root, git) = (checkout.root.display(), checkout.git.display());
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

    /// Git in the project's own checkout.
    fn git(&self, arguments: &[&str]) -> GitCommand {
        self.git.at(self.root(), arguments)
    }

    /// A repository may hold several projects.
    fn records(&self) -> PathBuf {
        self.project.within(&self.checkout.common.join("ttypool")).join("worktrees")
    }

    fn record(&self, name: &str) -> PathBuf {
        self.records().join(format!("{name}.json"))
    }

    /// The same repository, for one caller at a time to make or remove a worktree.
    fn locked(&self) -> Result<Self> {
        let lock = files::lock_within(&self.records(), self.git.limit())?;
        Ok(Self { git: self.git.holding(lock), ..self.clone() })
    }

    fn save(&self, tree: &Tree) -> Result<()> {
        files::write_json(
            &self.record(&tree.name),
            &Tree { version: FORMAT, ..tree.clone() },
            0o666,
        )
    }

    /// Changes the record as it is now, unless the worktree has been removed.
    pub fn change(&self, tree: &Tree, change: impl FnOnce(&mut Tree)) -> Result<Tree> {
        let _held = self.locked()?;
        let mut tree = self.read(&self.record(&tree.name)).ok_or_else(|| unknown(&tree.name))?;
        change(&mut tree);
        self.save(&tree).map(|()| tree)
    }

    fn placed(&self, tree: Tree) -> Tree {
        let path = tree.home.clone().unwrap_or_else(|| self.links()).join(&tree.name);
        Tree { path, ..tree }
    }

    fn read(&self, record: &Path) -> Option<Tree> {
        let tree: Tree = serde_json::from_slice(&files::read(record, 16).ok()??).ok()?;
        (tree.version <= FORMAT && record == self.record(&tree.name)).then(|| self.placed(tree))
    }

    fn recorded(&self) -> Vec<Tree> {
        files::children(&self.records()).iter().filter_map(|record| self.read(record)).collect()
    }

    /// Ours. Their links are mended on the way, in case the project has been moved or cleaned.
    pub fn trees(&self) -> Vec<Tree> {
        let trees = self.recorded();
        // One that cannot be mended is shown as missing.
        trees.iter().for_each(|tree| drop(self.mend_links(tree)));
        trees
    }

    /// `None` if its directory is gone, or is not a checkout of this repository.
    fn checkout_at(&self, root: &Path) -> Option<Checkout> {
        Checkout::at(root).filter(|own| own.common == self.checkout.common)
    }

    fn foreign(&self, ours: &[Tree]) -> Vec<Worktree> {
        let mut paths = self.checkout.worktrees();
        paths.retain(|path| path != self.root() && ours.iter().all(|tree| tree.path != *path));
        let item = |path: PathBuf| Worktree {
            name: files::name_of(&path),
            branch: Checkout::at(&path).and_then(|own| own.branch()),
            path: files::text_of(&path),
            base: None,
            state: TreeState::Foreign,
            changed_check_files: Vec::new(),
            kept: None,
        };
        paths.into_iter().map(item).collect()
    }

    pub fn list(&self) -> Result<Vec<Worktree>> {
        let ours = self.trees();
        ours.iter()
            .map(|tree| self.item(tree))
            .chain(self.foreign(&ours).into_iter().map(Ok))
            .collect()
    }

    /// By its name, branch or path.
    pub fn find(&self, wanted: &str) -> Result<Tree> {
        let is_meant = |tree: &&Tree| {
            let paths = [tree.path.clone(), self.links().join(&tree.name)];
            tree.name == wanted || tree.branch == wanted || paths.contains(&wanted.into())
        };
        // A move or a clean breaks the links of all, so one that is whole saves a look at the others.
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

    /// The last commit of a branch, if there is that branch.
    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.git.commit_of(self.root(), &reference(branch))
    }

    pub fn item(&self, tree: &Tree) -> Result<Worktree> {
        Ok(tree.item(self.state(tree)?))
    }

    /// All of the repository's that have files, with the project's own first. The others are read
    /// only if the caller gets that far.
    fn checkouts(&self) -> impl Iterator<Item = Checkout> {
        let own = [self.root().to_owned(), self.checkout.main.clone()];
        let others = std::iter::once_with(|| self.checkout.worktrees()).flatten();
        let roots = own.into_iter().chain(others);
        roots.filter_map(|root| self.checkout_at(&root)).filter(Checkout::has_files)
    }

    /// The checkout that is on `branch`.
    pub fn checkout_of(&self, branch: &str) -> Option<PathBuf> {
        let is_on_it = |own: &Checkout| own.branch().as_deref() == Some(branch);
        self.checkouts().find(is_on_it).map(|own| own.root)
    }
}

fn unknown(name: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no worktree {name:?}"))
        .hint("`ttypool worktree list` shows them")
}

impl Tree {
    /// What the person should know of its last landing.
    pub fn warning(&self) -> Option<String> {
        let files = crate::brief(&self.changed_check_files.join(", "), 1000);
        (!files.is_empty())
            .then(|| format!("{} has changed files that its check runs: {files}", self.name))
    }

    pub fn item(&self, state: TreeState) -> Worktree {
        Worktree {
            name: self.name.clone(),
            path: files::text_of(&self.path),
            branch: Some(self.branch.clone()),
            base: Some(self.base.clone()),
            state,
            changed_check_files: self.changed_check_files.clone(),
            kept: None,
        }
    }
}
