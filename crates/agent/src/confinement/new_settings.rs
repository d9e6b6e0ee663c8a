//! Sets aside the settings that a confined command has created in the project. A mount protects
//! only what exists, and git or another agent would run a new one with no confinement.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::survey::Survey;
use crate::conversation::new_id;
use crate::event::{Entry, Events};

/// Does its work when dropped too, as when the user stops the turn.
pub struct NewSettings<'a> {
    /// This is `None` once the work is done.
    root: Option<PathBuf>,
    known: HashSet<PathBuf>,
    /// Settings that have only moved with their directory are not new.
    known_inodes: HashSet<u64>,
    events: &'a Events,
}

fn inode(path: &Path) -> Option<u64> {
    Some(path.symlink_metadata().ok()?.ino())
}

/// The pool makes such a folder for a project's first worktree or run, at any time. Nothing in it is run.
fn has_only_pool_records(path: &Path) -> bool {
    let is_record = |name: std::ffi::OsString| name == "worktrees" || name == "sessions";
    path.ends_with(".ttypool")
        && path.symlink_metadata().is_ok_and(|own| own.is_dir())
        && path.read_dir().is_ok_and(|all| all.flatten().all(|own| is_record(own.file_name())))
}

impl<'a> NewSettings<'a> {
    pub fn watch(root: &Path, known: Vec<PathBuf>, events: &'a Events) -> Self {
        let known_inodes = known.iter().filter_map(|path| inode(path)).collect();
        Self {
            root: Some(root.to_owned()),
            known: known.into_iter().collect(),
            known_inodes,
            events,
        }
    }

    /// Renames each new one, and tells the user. Returns the same sentences, for the model.
    pub fn set_aside(&mut self) -> Vec<String> {
        let Some(root) = self.root.take() else { return Vec::new() };
        let is_new = |path: &PathBuf| {
            !self.known.contains(path)
                && inode(path).is_some_and(|own| !self.known_inodes.contains(&own))
                && !has_only_pool_records(path)
        };
        let rename = |path: PathBuf| {
            let aside = path.with_added_extension(format!("set-aside-{}", &new_id()[..8]));
            let name = |path: &Path| path.strip_prefix(&root).unwrap_or(path).display().to_string();
            let outcome = match std::fs::rename(&path, &aside) {
                Ok(()) => format!("It is now {}; if you want it, rename it back.", name(&aside)),
                Err(error) => {
                    format!("It cannot be renamed: {error}. Look at it before you go on.")
                }
            };
            let told = format!(
                "{} appeared while a confined command ran, and other programs run what it says. {outcome}",
                name(&path)
            );
            self.events.show(Entry::Notice(told.clone()));
            told
        };
        Survey::of(&root, true).settings.into_iter().filter(is_new).map(rename).collect()
    }
}

impl Drop for NewSettings<'_> {
    fn drop(&mut self) {
        self.set_aside();
    }
}
