//! Git worktrees, in `.ttypool/worktrees`. A record inside `.git` says that one is ours, so that
//! nothing in a clone can say so.

mod create;
mod land;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ttypool_protocol::plan::{Epic, TreeState, Worktree};
use ttypool_protocol::{Code, Error, Result};

pub use self::land::{Landing, Merge};
use crate::checkout::Checkout;
use crate::git::{commit_of, git, is_ancestor, reference};
use crate::{Project, files};

const FORMAT: u32 = 1;

pub struct Repository {
    project: Project,
    checkout: Checkout,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tree {
    version: u32,
    pub name: String,
    #[serde(skip)]
    pub path: PathBuf,
    pub branch: String,
    pub base: String,
    /// The commit that it began at.
    start: String,
    /// Its last commit that has landed. After a squash, git cannot always tell.
    landed: Option<String>,
    pub is_set_up: bool,
}

fn conflict(message: String, hint: &str) -> Error {
    Error::new(Code::Conflict, message).hint(hint)
}

fn is_dirty(checkout: &Path) -> Result<bool> {
    Ok(!git(checkout, &["status", "--porcelain", "--untracked-files=normal"]).bytes()?.is_empty())
}

impl Repository {
    pub fn of(project: &Project) -> Result<Self> {
        let checkout = project.checkout().ok_or_else(|| {
            Error::usage(format!("{} is not in a git repository", project.root.display()))
                .hint("run `git init` there, and commit something")
        })?;
        Ok(Self { project: project.clone(), checkout })
    }

    fn root(&self) -> &Path {
        &self.checkout.root
    }

    fn home(&self) -> PathBuf {
        self.project.folder().join("worktrees")
    }

    /// A repository may hold several projects.
    fn records(&self) -> PathBuf {
        self.project.within(&self.checkout.common.join("ttypool")).join("worktrees")
    }

    fn record(&self, name: &str) -> PathBuf {
        self.records().join(format!("{name}.json"))
    }

    pub fn save(&self, tree: &Tree) -> Result<()> {
        files::write_json(&self.record(&tree.name), tree, 0o666)
    }

    /// Ours.
    pub fn trees(&self) -> Vec<Tree> {
        let read = |path: &PathBuf| {
            let tree: Tree = serde_json::from_slice(&files::read(path, 1).ok()??).ok()?;
            let is_known = tree.version == FORMAT && *path == self.record(&tree.name);
            is_known.then(|| Tree { path: self.home().join(&tree.name), ..tree })
        };
        files::children(&self.records()).iter().filter_map(read).collect()
    }

    fn foreign(&self, ours: &[Tree]) -> Vec<Worktree> {
        let mut paths = self.checkout.worktrees();
        paths.retain(|path| ours.iter().all(|tree| tree.path != *path));
        let item = |path: PathBuf| Worktree {
            name: files::name_of(&path),
            branch: Checkout::around(&path).and_then(|own| own.branch().map(str::to_owned)),
            path: files::text_of(&path),
            base: None,
            state: TreeState::Foreign,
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
        let ours = self.trees();
        let is_meant = |tree: &&Tree| {
            tree.name == wanted || tree.branch == wanted || tree.path == Path::new(wanted)
        };
        let is_foreign = |other: &Worktree| {
            [&other.name, &other.path].into_iter().chain(&other.branch).any(|word| word == wanted)
        };
        match ours.iter().find(is_meant) {
            Some(tree) => Ok(tree.clone()),
            None if self.foreign(&ours).iter().any(is_foreign) => Err(conflict(
                format!("ttypool did not make the worktree {wanted:?}"),
                "use git itself for that one",
            )),
            None => Err(Error::new(Code::NotFound, format!("there is no worktree {wanted:?}"))
                .hint("`ttypool worktree list` shows them")),
        }
    }

    fn tip(&self, branch: &str) -> Result<Option<String>> {
        commit_of(self.root(), &reference(branch))
    }

    /// Whether `base` has the work of `tip`, as commits or squashed.
    fn has_work(&self, base: &str, tip: &str) -> Result<bool> {
        if is_ancestor(self.root(), tip, base)? {
            return Ok(true);
        }
        let unchanged = git(self.root(), &["rev-parse", &format!("{base}^{{tree}}")]).text()?;
        Ok(matches!(self.merge(base, tip)?, Merge::Clean(tree) if tree == unchanged))
    }

    fn state(&self, tree: &Tree) -> Result<TreeState> {
        if !tree.is_there() {
            return Ok(TreeState::Missing);
        }
        if is_dirty(&tree.path)? {
            return Ok(TreeState::Uncommitted);
        }
        // Its agent may have left its branch.
        let tips = [commit_of(&tree.path, "HEAD")?, self.tip(&tree.branch)?];
        self.state_of_commits(tree, &tips)
    }

    fn state_of_commits(&self, tree: &Tree, tips: &[Option<String>]) -> Result<TreeState> {
        let (base, mut state) = (self.tip(&tree.base)?, TreeState::Fresh);
        for tip in tips.iter().flatten() {
            let is_in_base = || base.as_ref().map_or(Ok(false), |base| self.has_work(base, tip));
            match tree.landed.as_ref() == Some(tip) {
                false if *tip == tree.start && base.is_some() => {}
                false if !is_in_base()? => return Ok(TreeState::Unmerged),
                _ => state = TreeState::Landed,
            }
        }
        Ok(state)
    }

    pub fn item(&self, tree: &Tree) -> Result<Worktree> {
        Ok(Worktree {
            name: tree.name.clone(),
            path: files::text_of(&tree.path),
            branch: Some(tree.branch.clone()),
            base: Some(tree.base.clone()),
            state: self.state(tree)?,
        })
    }

    /// The checkout that is on `branch`.
    pub fn checkout_of(&self, branch: &str) -> Option<PathBuf> {
        let is_on_it =
            |root: &PathBuf| Checkout::around(root).is_some_and(|own| own.branch() == Some(branch));
        [self.root().to_owned()].into_iter().chain(self.checkout.worktrees()).find(is_on_it)
    }

    /// Why the checkout around `directory` lacks the work of `epic`, if it does.
    pub fn lack(&self, directory: &Path, epic: &Epic) -> Result<Option<String>> {
        let (id, Some(branch)) = (&epic.id, &epic.branch) else { return Ok(None) };
        let (here, theirs) = (self.project.root_for(directory), self.checkout_of(branch));
        let is_here = theirs.as_ref().is_some_and(|root| self.project.within(root) == here);
        let Some(head) = commit_of(&here, "HEAD")?.filter(|_| !is_here) else { return Ok(None) };
        let unlanded = Some(format!("the work of {id} is still in {branch}, which has not landed"));
        if theirs.map_or(Ok(false), |root| is_dirty(&root))? {
            return Ok(unlanded);
        }
        let tip = self.tip(branch)?;
        let has_landed = |tree: &Tree| tree.branch == *branch && tree.landed == tip;
        if let Some(tip) = &tip {
            if self.has_work(&head, tip)? {
                return Ok(None);
            }
            if !self.trees().iter().any(has_landed) {
                return Ok(unlanded);
            }
        }
        // A commit that no branch has any more was rewritten, and says nothing.
        let Some(landed) =
            epic.landed_commit.as_ref().map(|id| commit_of(&here, id)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let is_elsewhere = !is_ancestor(&here, &landed, &head)?
            && !git(&here, &["for-each-ref", "--count=1", "--contains", &landed, "refs/heads"])
                .bytes()?
                .is_empty();
        Ok(is_elsewhere.then(|| {
            format!("{} lacks the landed work of {id}; merge {landed:.7} into it", here.display())
        }))
    }

    /// Removes it with its branch, unless that would lose work.
    pub fn remove(&self, tree: &Tree) -> Result<Worktree> {
        let _held = files::lock(&self.records())?;
        let (item, Tree { name, branch, base, .. }) = (self.item(tree)?, tree);
        let tip = self.tip(branch)?;
        let state = match item.state {
            TreeState::Missing => self.state_of_commits(tree, std::slice::from_ref(&tip))?,
            state => state,
        };
        let loss = match state {
            TreeState::Uncommitted => Some("uncommitted work".to_owned()),
            TreeState::Unmerged => Some(format!("commits that {base} lacks")),
            _ => None,
        };
        if let Some(loss) = loss {
            return Err(conflict(
                format!("{name} has {loss}"),
                "`ttypool worktree land` keeps it; to throw it away, use git itself",
            ));
        }
        let is_listed = git(self.root(), &["worktree", "list", "--porcelain", "-z"]).text()?;
        if is_listed.split('\0').any(|field| field.strip_prefix("worktree ") == Some(&item.path)) {
            git(self.root(), &["worktree", "remove", &item.path]).bytes()?;
        }
        if tip.is_some() && self.checkout_of(branch).is_none() {
            git(self.root(), &["branch", "-D", branch]).bytes()?;
        }
        let record = self.record(name);
        std::fs::remove_file(&record).map_err(|error| files::cannot("delete", &record, error))?;
        Ok(item)
    }
}

impl Tree {
    /// Without its own `.git`, git would take it for a part of the main checkout.
    fn is_there(&self) -> bool {
        self.path.join(".git").is_file()
    }
}
