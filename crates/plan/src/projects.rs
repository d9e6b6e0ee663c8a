//! Projects, and the registry that gives them names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use ttypool_config::Places;
use ttypool_config::planning::WorktreeSettings;
use ttypool_config::typed::expand_home;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, Result};

use crate::checkout::Checkout;
use crate::members::Members;
use crate::{FOLDER, files};

const MAX_NAME_CHARS: usize = 128;

/// A directory with a plan, sessions and worktrees. It is usually a git repository's root.
#[derive(Debug, Clone, PartialEq)]
pub struct Project {
    /// Commands take this in place of the path. No two registered projects have the same name.
    pub name: String,
    /// This is a real path, and lies in the repository's main checkout.
    pub root: PathBuf,
}

impl Project {
    /// Returns the path of the project's `.ttypool`, which need not exist.
    pub fn folder(&self) -> PathBuf {
        self.root.join(FOLDER)
    }

    /// Returns the checkout that holds the project, or `None` if it is not in a git repository.
    pub fn checkout(&self) -> Option<Checkout> {
        Checkout::around(&self.root)
    }

    /// Returns the project's directory in another checkout of its repository. A project may be only
    /// a part of a repository.
    pub fn within(&self, checkout: &Path) -> PathBuf {
        let part =
            self.checkout().and_then(|own| Some(self.root.strip_prefix(own.root).ok()?.to_owned()));
        checkout.components().chain(part.unwrap_or_default().components()).collect()
    }

    /// Returns the project's root, and then its directory in each worktree.
    pub fn roots(&self) -> Vec<PathBuf> {
        let trees = self.checkout().map(|checkout| checkout.worktrees()).unwrap_or_default();
        // A bare repository has only worktrees.
        let others = trees.iter().map(|tree| self.within(tree)).filter(|root| *root != self.root);
        [self.root.clone()].into_iter().chain(others).collect()
    }

    /// Returns the one of [`Self::roots`] that someone who works in `directory` sees.
    pub fn root_for(&self, directory: &Path) -> PathBuf {
        let checkout = Checkout::around(directory).map(|checkout| self.within(&checkout.root));
        checkout.filter(|root| self.roots().contains(root)).unwrap_or_else(|| self.root.clone())
    }

    /// Returns the branch of the worktree around `directory`, if that is one of this project's.
    pub fn branch_at(&self, directory: &Path) -> Option<String> {
        let root = Some(self.root_for(directory)).filter(|root| *root != self.root)?;
        Checkout::around(&root)?.branch()
    }

    /// Reads the `[worktree]` section of the project's own `config.toml`.
    pub fn worktree_settings(&self) -> Result<WorktreeSettings> {
        let loaded = ttypool_config::load(&self.folder().join("config.toml"));
        Ok(loaded.map_err(|error| error.hint("correct the file"))?.worktree)
    }
}

/// The registered projects. They are stored in `projects.json`, which maps names to paths.
pub struct Projects {
    file: PathBuf,
    /// The file as it was read, if there is one.
    bytes: Option<Vec<u8>>,
    paths: BTreeMap<String, PathBuf>,
}

/// Returns the same directory in the main checkout, since epics always live there.
fn in_main_checkout(directory: PathBuf) -> PathBuf {
    let there = Checkout::around(&directory).filter(|own| own.main != own.common).and_then(|own| {
        let moved = own.main.join(directory.strip_prefix(&own.root).ok()?);
        moved.ancestors().find_map(|dir| dir.canonicalize().ok())
    });
    there.unwrap_or(directory)
}

/// Resolves a path that was typed in the directory `from`, which is empty for a caller with no
/// directory. Returns `None` if nothing is there.
pub fn real_path(typed: &str, from: &str) -> Option<PathBuf> {
    let path = Path::new(from).join(expand_home(typed));
    Some(path).filter(|path| path.is_absolute())?.canonicalize().ok()
}

impl Projects {
    /// Reads the pool's `projects.json`. If there is no such file, there are no projects.
    pub fn read(places: &Places) -> Result<Self> {
        let file = places.projects();
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::new(Code::Config, format!("cannot read {}: {cause}", file.display()))
                .hint("correct the file: it maps each project's name to its absolute path")
        };
        let bytes = files::read(&file, 4)?;
        let mut members: BTreeMap<String, Value> =
            match files::utf8(bytes.as_deref().unwrap_or_default()).map_err(|e| refuse(&e))?.trim()
            {
                "" => BTreeMap::new(),
                text => serde_json::from_str(text).map_err(|error| refuse(&error))?,
            };
        if let Some(version) = members.get("version").and_then(Value::as_u64) {
            members.remove("version");
            if version > 1 {
                return Err(refuse(&format!("format {version} needs a newer ttypool")));
            }
        }
        let entry = |(name, path): (String, Value)| {
            let typed = path.as_str().map(str::trim).filter(|path| path.starts_with(['/', '~']));
            let typed = typed.ok_or_else(|| refuse(&format!("{name:?} has no absolute path")))?;
            Ok((name, real_path(typed, "").unwrap_or_else(|| typed.into())))
        };
        let paths = members.into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { file, bytes, paths })
    }

    fn update<T>(places: &Places, change: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let _held = files::lock(&places.state)?;
        ttypool_config::until_unchanged(|| {
            let mut projects = Self::read(places)?;
            let before = projects.paths.clone();
            let result = change(&mut projects)?;
            if projects.paths != before {
                projects.write(&before)?;
            }
            Ok(result)
        })
    }

    /// Changes only the members that differ from `before`, so that a path keeps its `~` or its link.
    fn write(&self, before: &BTreeMap<String, PathBuf>) -> Result<()> {
        let failed = |cause: &dyn std::fmt::Display| files::cannot("write", &self.file, cause);
        let old = self.bytes.as_deref().unwrap_or_default();
        let text = files::utf8(old).map_err(|cause| failed(&cause))?;
        let mut members: Members = serde_json::from_str(text).unwrap_or_default();
        let gone = before.keys().filter(|name| !self.paths.contains_key(*name));
        gone.for_each(|name| members.remove_exactly(name));
        for (name, root) in self.paths.iter().filter(|(name, root)| before.get(*name) != Some(root))
        {
            members.set_exactly(name, &files::text_of(root).into());
        }
        let new = match text.contains(':') {
            true => members.laid_out_like(text).map_err(|cause| failed(&cause))?,
            false => serde_json::to_string_pretty(&members).map_err(|cause| failed(&cause))? + "\n",
        };
        let new = [&old[..old.len() - text.len()], new.as_bytes()].concat();
        ttypool_config::write_if_unchanged(&self.file, self.bytes.as_deref(), &new, 0o600)
    }

    /// Returns the registered projects in order of name, even those whose directory is gone.
    pub fn all(&self) -> impl Iterator<Item = Project> {
        self.paths.iter().map(|(name, root)| Project { name: name.clone(), root: root.clone() })
    }

    /// Finds a project by its name. Letter case counts only if two names differ in nothing else.
    pub fn named(&self, name: &str) -> Option<Project> {
        let alike =
            || self.all().find(|own| own.name.trim().to_lowercase() == name.trim().to_lowercase());
        self.all().find(|own| own.name == name).or_else(alike)
    }

    fn at(&self, root: &Path) -> Option<Project> {
        self.all().find(|project| project.root == root)
    }

    /// Returns the project at `root`, with its registered name or else one that is free.
    fn rooted(&self, root: PathBuf) -> Project {
        self.at(&root).unwrap_or_else(|| {
            let own = Some(files::name_of(&root)).filter(|name| !name.is_empty());
            let own = own.unwrap_or_else(|| "root".to_owned());
            let mut names = [own.clone()].into_iter().chain((2..).map(|n| format!("{own}-{n}")));
            Project { name: names.find(|name| self.named(name).is_none()).unwrap_or(own), root }
        })
    }

    /// Finds the nearest directory that is registered, has a plan, or is a repository's root.
    pub fn around(&self, directory: &Path) -> Option<Project> {
        let is_root = |dir: &&Path| {
            let has = |name: &str| dir.join(FOLDER).join(name).exists();
            self.at(dir).is_some()
                || dir.join(".git").exists()
                || has("epics.jsonl")
                || has("skills")
        };
        let directory = in_main_checkout(directory.to_owned());
        directory.ancestors().find(is_root).map(|root| self.rooted(root.to_owned()))
    }

    /// Finds the project that `wanted` names, which is a name or a path from `from`. With no
    /// `wanted`, it is the project around `from`. The project need not be registered.
    pub fn find(&self, wanted: Option<&str>, from: &str) -> Result<Project> {
        if let Some(project) = wanted.and_then(|name| self.named(name)) {
            return if project.root.is_dir() { Ok(project) } else { Err(gone(&project)) };
        }
        let directory = directory(wanted, from)?;
        Ok(self.around(&directory).unwrap_or_else(|| self.rooted(directory)))
    }

    /// Registers exactly that directory or, with none, the project around `from`.
    pub fn add(
        places: &Places,
        path: Option<&str>,
        from: &str,
        name: Option<&str>,
    ) -> Result<Project> {
        Self::update(places, |projects| {
            let mut project = match path {
                Some(_) => projects.rooted(in_main_checkout(directory(path, from)?)),
                None => projects.find(None, from)?,
            };
            if project.root.to_str().is_none() {
                return Err(Error::usage(format!("{} is not UTF-8", project.root.display())));
            }
            if let Some(name) = name.map(str::trim) {
                projects.check_name(name, &project.root)?;
                projects.paths.remove(&project.name);
                name.clone_into(&mut project.name);
            }
            projects.paths.insert(project.name.clone(), project.root.clone());
            Ok(project)
        })
    }

    fn check_name(&self, name: &str, root: &Path) -> Result<()> {
        if name.is_empty()
            || name.chars().count() > MAX_NAME_CHARS
            || name.contains('/')
            || name.starts_with(['.', '~'])
        {
            return Err(Error::usage(format!("{:?} cannot be a project's name", brief(name, 40)))
                .hint("give 1 to 128 characters that do not look like a path"));
        }
        match self.named(name).filter(|other| other.root != root && other.root.is_dir()) {
            Some(other) => {
                Err(Error::new(Code::Conflict, format!("{name:?} names {}", other.root.display()))
                    .hint("choose another name, or `ttypool project remove` that one"))
            }
            None => Ok(()),
        }
    }

    /// Works like [`Self::find`], and registers the project if it is not registered yet.
    pub fn select(places: &Places, wanted: Option<&str>, from: &str) -> Result<Project> {
        let projects = Self::read(places)?;
        let project = projects.find(wanted, from)?;
        match projects.at(&project.root) {
            Some(_) => Ok(project),
            None => Self::add(places, Some(&files::text_of(&project.root)), "", None),
        }
    }

    /// Takes a project out of the registry. Its files stay as they are.
    pub fn remove(places: &Places, wanted: Option<&str>, from: &str) -> Result<Project> {
        Self::update(places, |projects| {
            let known = wanted.and_then(|word| projects.named(word).or(projects.at(word.as_ref())));
            let project = known.map_or_else(|| projects.find(wanted, from), Ok)?;
            match projects.paths.remove(&project.name) {
                Some(_) => Ok(project),
                None => Err(unknown(&files::text_of(&project.root))),
            }
        })
    }
}

fn directory(wanted: Option<&str>, from: &str) -> Result<PathBuf> {
    let found = real_path(wanted.unwrap_or("."), from).filter(|path| path.is_dir());
    found.ok_or_else(|| match wanted {
        Some(wanted) => unknown(wanted),
        None => Error::usage("no project is named").hint("give its name or its absolute path"),
    })
}

fn unknown(wanted: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no project {wanted:?}"))
        .hint("`ttypool project list` shows them; a directory's path will do too")
}

fn gone(Project { name, root }: &Project) -> Error {
    Error::new(Code::NotFound, format!("{}, the directory of {name:?}, is gone", root.display()))
        .hint(format!("if it has moved, `ttypool project add PATH --name {name}` says where to; `ttypool project remove` forgets it"))
}
