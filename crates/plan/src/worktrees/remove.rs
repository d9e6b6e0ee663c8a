//! Removing a worktree: finding what would be lost, keeping its last state, and deleting the rest.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ttypool_protocol::Result;
use ttypool_protocol::plan::{TreeState, Worktree};

use super::build_output::is_build_output;
use super::copy::SET_UP;
use super::links::{delete, move_to};
use super::restore::{Remains, Snapshot};
use super::{Repository, WorktreeRecord, conflict, listed};
use crate::checkout::Checkout;
use crate::files;
use crate::private_index::PrivateIndex;

const FORCE: &str =
    "--force removes it all the same, and `ttypool worktree restore` undoes that for 30 days";

/// What has become of one worktree that was removed.
pub struct Removal {
    /// This is the worktree as it was, with the ref that keeps its last state.
    pub item: Worktree,
    /// A commit that has its work, if no landing of ours has put it there.
    pub landed_in: Option<String>,
    /// These tell the person what was discarded, or is left behind.
    pub warnings: Vec<String>,
}

/// What is in a worktree, beyond what its base has.
#[derive(Default)]
struct Survey {
    /// This is `None` if its directory is gone.
    snapshot: Option<Snapshot>,
    /// What git cannot or must not hold: ignored files, and repositories inside it.
    other_files: Vec<PathBuf>,
    /// The folders of build output, which are not kept.
    built: Vec<PathBuf>,
    /// These say what a removal would lose. Each completes the words "it has".
    losses: Vec<String>,
    has_unlanded_work: bool,
    is_base_gone: bool,
}

/// Returns when a file was last written or moved, if it exists.
fn own_change_time(path: &Path) -> Option<(i64, i64)> {
    path.symlink_metadata().ok().map(|found| (found.ctime(), found.ctime_nsec()))
}

fn is_made_by_a_tool(tree: &WorktreeRecord, path: &Path) -> bool {
    is_build_output(path) || tree.path.join(path).join("CACHEDIR.TAG").is_file()
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let content = |path: &Path| files::read(path, 64).ok().flatten();
    match one.read_link() {
        Ok(target) => other.read_link().is_ok_and(|own| own == target),
        Err(_) => content(one).is_some_and(|own| content(other) == Some(own)),
    }
}

/// Deletes all in `directory` but the `kept` paths, which are in order.
fn delete_except(directory: &Path, kept: &BTreeSet<PathBuf>) -> Result<()> {
    match kept.range(directory.to_owned()..).next() {
        Some(path) if path == directory => Ok(()),
        Some(path) if path.starts_with(directory) => {
            files::children(directory).iter().try_for_each(|child| delete_except(child, kept))
        }
        _ => delete(directory),
    }
}

impl Repository {
    /// Whether something at that ignored path exists nowhere else, and no tool would make it again.
    fn is_only_copy(
        &self,
        tree: &WorktreeRecord,
        path: &Path,
        set_up_at: Option<(i64, i64)>,
    ) -> bool {
        let own = tree.path.join(path);
        // A log is a program's output too, but cannot be made again, so it is among the kept files.
        if is_made_by_a_tool(tree, path) || path.extension().is_some_and(|kind| kind == "log") {
            return false;
        }
        if own.is_dir() && !own.is_symlink() {
            let inside = |child: &PathBuf| path.join(child.file_name().unwrap_or_default());
            return files::children(&own)
                .iter()
                .any(|child| self.is_only_copy(tree, &inside(child), set_up_at));
        }
        let is_from_setup =
            own_change_time(&own) < set_up_at && !tree.copied.iter().any(|it| it == path);
        !is_from_setup && !is_same_file(&own, &self.root().join(path))
    }

    fn survey_files(&self, tree: &WorktreeRecord, checkout: &Checkout) -> Result<Survey> {
        let status = self.status(&tree.path, &tree.copied, &["--ignored=matching"])?;
        let index = PrivateIndex::copy_of(&self.git, checkout)?;
        let staged = self.staged_in(checkout, &status)?;
        let unfinished = self.unfinished_in(checkout, &status)?;
        index.show_hidden_edits()?;
        index.add_all(&tree.copied)?;
        let contents = index.write_tree()?;
        let mut survey = Survey::default();
        let committed = status.head.as_deref().map(|head| self.tree_of(head)).transpose()?;
        if status.is_dirty() || committed.as_ref() != Some(&contents) {
            survey.losses.push("uncommitted work".to_owned());
        }
        if let Some((what, _)) = checkout.unfinished() {
            survey.losses.push(format!("an unfinished {what}"));
        }
        let with_commits = self.submodules_with_own_commits(&tree.path, self.root())?;
        if !with_commits.is_empty() {
            survey
                .losses
                .push(format!("commits that only its submodule {} has", listed(&with_commits)));
        }
        survey.has_unlanded_work = !survey.losses.is_empty();
        let set_up_at = own_change_time(&checkout.git.join(SET_UP));
        let only_here: Vec<_> =
            status.ignored.iter().filter(|path| self.is_only_copy(tree, path, set_up_at)).collect();
        if !only_here.is_empty() {
            survey
                .losses
                .push(format!("ignored files that exist nowhere else: {}", listed(only_here)));
        }
        let submodules = self.submodules(&tree.path)?.into_iter().map(|(path, _)| path);
        let (built, kept): (Vec<_>, _) =
            status.ignored.into_iter().partition(|path| is_made_by_a_tool(tree, path));
        let is_users_folder = |path: &PathBuf| {
            tree.path.join(path).symlink_metadata().is_ok_and(|found| found.is_dir())
                && !path.iter().any(|part| part == crate::FOLDER)
        };
        survey.built = built.into_iter().filter(is_users_folder).collect();
        // A long list is cut, and the folders at the top are the likeliest to matter.
        survey.built.sort_by_key(|path| path.components().count());
        survey.other_files =
            kept.into_iter().chain(status.repositories).chain(submodules).collect();
        survey.snapshot = Some(Snapshot {
            contents,
            staged,
            unfinished,
            is_on_branch: status.branch.as_ref() == Some(&tree.branch),
        });
        Ok(survey)
    }

    fn survey(&self, tree: &WorktreeRecord) -> Result<Survey> {
        if self.git_directory(&tree.path).is_some_and(|git| git.join("locked").exists()) {
            let hint = format!("`git worktree unlock {}` allows its removal", tree.path.display());
            return Err(conflict(format!("{} is locked", tree.name), &hint));
        }
        let checkout = self.checkout_at(&tree.path);
        let mut survey =
            checkout.map_or(Ok(Survey::default()), |own| self.survey_files(tree, &own))?;
        let mut tips = Vec::from_iter(self.head(tree)?.into_iter().chain(self.tip(&tree.branch)?));
        tips.dedup();
        if !self.base_has(tree, &tips)? {
            survey.is_base_gone = self.tip(&tree.base)?.is_none();
            let loss = match survey.is_base_gone {
                true => format!("commits whose base, {}, is gone", tree.base),
                false => format!("commits that {} lacks", tree.base),
            };
            survey.losses.insert(usize::from(survey.has_unlanded_work), loss);
            survey.has_unlanded_work = true;
        }
        Ok(survey)
    }

    /// Fails if one of the worktrees is locked or, unless `is_forced`, would lose something.
    fn survey_all(
        &self,
        trees: &[WorktreeRecord],
        is_forced: bool,
    ) -> Result<Vec<(WorktreeRecord, Survey)>> {
        let mut surveyed = Vec::new();
        for tree in trees {
            let tree = self.find(&tree.name)?;
            let survey = self.survey(&tree)?;
            let has_begun = tree.kept_as.is_some() && survey.snapshot.is_none();
            if !is_forced && !has_begun && !survey.losses.is_empty() {
                let keep = if survey.is_base_gone {
                    &format!(
                        "if it was renamed, `git branch {} NEW_NAME` makes it again",
                        tree.base
                    )
                } else if survey.has_unlanded_work {
                    "`ttypool worktree land` keeps its work"
                } else {
                    "move them away"
                };
                let message = format!("{} has {}", tree.name, survey.losses.join(", and "));
                return Err(conflict(message, &format!("{keep}; {FORCE}")));
            }
            surveyed.push((tree, survey));
        }
        Ok(surveyed)
    }

    /// Fails if [`Self::remove`] would refuse these worktrees.
    pub fn require_removable(&self, trees: &[WorktreeRecord], is_forced: bool) -> Result<()> {
        self.survey_all(trees, is_forced).map(drop)
    }

    /// Removes the worktrees with their branches. Unless `is_forced`, none goes if any would lose
    /// something.
    pub fn remove(&self, trees: &[WorktreeRecord], is_forced: bool) -> Result<Vec<Removal>> {
        let locked = self.locked()?;
        locked.drop_expired()?;
        let surveyed = locked.survey_all(trees, is_forced)?;
        let mut removed: Vec<Removal> = Vec::new();
        for (tree, survey) in surveyed {
            let removal = locked.remove_one(tree, survey).map_err(|mut error| {
                error
                    .message
                    .extend(removed.iter().map(|done| format!("; {} is removed", done.item.name)));
                error
            })?;
            removed.push(removal);
        }
        Ok(removed)
    }

    fn remove_one(&self, mut tree: WorktreeRecord, survey: Survey) -> Result<Removal> {
        let Survey { snapshot, other_files, built, losses, has_unlanded_work, .. } = survey;
        let name = tree.name.clone();
        let is_there = snapshot.is_some();
        let item = self.item(&tree)?;
        let tip = self.tip(&tree.branch)?;
        let landed_in = match tip.as_ref().and_then(|tip| self.forges_commit_of(&tree, tip)) {
            _ if item.state != TreeState::Landed => None,
            None if tree.landed != tip => self.tip(&tree.base)?,
            by_forge => by_forge,
        };
        if is_there || tree.kept_as.is_none() {
            tree.kept_as = self.keep(&tree, Remains { snapshot, has_unlanded_work })?;
            self.save(&tree)?;
        }
        let mut warnings = Vec::new();
        if !losses.is_empty() {
            let undo = format!("`ttypool worktree restore {name}` brings it back for 30 days");
            warnings.push(format!("{name} had {}; {undo}", losses.join(", and ")));
        }
        if is_there && let Some(kept) = self.kept_files(&tree) {
            // One rename takes it away, so that a crash leaves no half of a worktree.
            move_to(&tree.path, &kept)?;
            if !built.is_empty() {
                let built = listed(&built);
                warnings.push(format!(
                    "{name} had folders of build output, which are not kept: {built}"
                ));
            }
            let other_files = other_files.iter().map(|path| kept.join(path)).collect();
            warnings.extend(delete_except(&kept, &other_files).err().map(|error| error.message));
        } else if tree.path.exists() {
            let path = tree.path.display();
            warnings.push(format!("{path} stays, since it is not a checkout of this repository"));
        }
        self.finish_removal(&tree).map_err(|error| {
            error.hint(format!("its files are gone; remove {name} again to finish"))
        })?;
        if self.trees().is_empty() {
            warnings.extend(self.drop_landing_checkout(&tree).err().map(|error| error.message));
        }
        let kept = tree.kept_as.as_deref().and_then(super::restore::kept_item);
        Ok(Removal { landed_in, item: Worktree { kept, ..item }, warnings })
    }

    /// Deletes what git and we know of a worktree whose state is kept, and whose files are gone.
    pub(super) fn finish_removal(&self, tree: &WorktreeRecord) -> Result<()> {
        // `git submodule update` puts a worktree's submodules here.
        let modules =
            self.git_directory(&tree.path).map(|git| git.join("modules")).filter(|it| it.exists());
        if let Some((modules, kept)) = modules.zip(self.kept_modules(tree)) {
            move_to(&modules, &kept)?;
        }
        self.forget(&tree.path)?;
        // The user may have checked the branch out, or committed to it since it was kept.
        if let Some((tip, kept)) = self.tip(&tree.branch)?.zip(tree.kept_as.as_ref())
            && self.checkout_of(&tree.branch).is_none()
            && self.git.is_ancestor(self.root(), &tip, kept)?
        {
            self.git(&["branch", "-D", &tree.branch]).done()?;
        }
        delete(&self.record(&tree.name))
    }
}
