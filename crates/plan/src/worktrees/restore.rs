//! A removed worktree's last state, which is kept for 30 days. A commit under a ref has its files
//! and its history, and a folder has what git cannot or must not hold.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::plan::{Kept, TreeState, Worktree};
use ttypool_protocol::{Code, Error, Result};

use super::commit::NewCommit;
use super::create::check_name;
use super::links::{delete, move_to};
use super::unfinished::Unfinished;
use super::{FORMAT, Repository, WorktreeRecord, conflict};
use crate::files;

/// Each ref below these is `NAME/MILLISECONDS`.
const REMOVED: &str = "refs/ttypool/removed/";
/// A state under this prefix cannot be restored any more, but may still have commits that no branch
/// has.
const RESTORED: &str = "refs/ttypool/restored/";
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
const RENAME: &str = "give the restored one another name with --as";
const MAX_REFLOG: &str = "--max-count=1000";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Snapshot {
    /// The tree of all its files that are not ignored.
    pub contents: String,
    /// The tree of its index.
    pub staged: Option<String>,
    pub is_on_branch: bool,
    #[serde(default)]
    pub unfinished: Unfinished,
}

/// What a worktree has beside its commits when its state is kept.
#[derive(Default)]
pub(super) struct Remains {
    /// This is `None` if its directory is gone.
    pub snapshot: Option<Snapshot>,
    pub has_unlanded_work: bool,
}

/// The body of the kept commit's message.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct LastState {
    version: u32,
    /// The project's path in its repository.
    project: PathBuf,
    tree: WorktreeRecord,
    head: String,
    tip: String,
    snapshot: Option<Snapshot>,
    has_unlanded_work: bool,
}

pub(super) fn kept_item(reference: &str) -> Option<Kept> {
    let removed_at =
        Timestamp::from_millisecond(reference.rsplit('/').next()?.parse().ok()?).ok()?;
    Some(Kept {
        reference: reference.to_owned(),
        removed_at,
        until: removed_at.checked_add(KEPT_FOR).ok()?,
    })
}

/// Moves what is in `from` to the same place in `to`, wherever that is free.
fn move_back(from: &Path, to: &Path) -> Result<()> {
    if to.symlink_metadata().is_err() {
        return move_to(from, to);
    }
    if from.is_symlink() || to.is_symlink() || !to.is_dir() {
        return Ok(());
    }
    let children = files::children(from);
    children
        .iter()
        .try_for_each(|child| move_back(child, &to.join(child.file_name().unwrap_or_default())))
}

impl WorktreeRecord {
    /// Returns the name of the folders that go with its kept state.
    fn kept_name(&self) -> Option<String> {
        Some(self.kept_as.as_ref()?.strip_prefix(REMOVED)?.replace('/', "-"))
    }
}

impl Repository {
    /// The kept files are beside the worktree, since a rename cannot leave its disk.
    pub(super) fn kept_files(&self, tree: &WorktreeRecord) -> Option<PathBuf> {
        Some(tree.path.with_file_name(".removed").join(tree.kept_name()?))
    }

    pub(super) fn kept_modules(&self, tree: &WorktreeRecord) -> Option<PathBuf> {
        Some(self.checkout.common.join("ttypool/removed").join(tree.kept_name()?))
    }

    /// Returns the name by which any checkout knows this worktree's head, even if its files are
    /// gone.
    fn head_name(&self, tree: &WorktreeRecord) -> Option<String> {
        Some(format!("worktrees/{}/HEAD", files::name_of(&self.git_directory(&tree.path)?)))
    }

    pub(super) fn head(&self, tree: &WorktreeRecord) -> Result<Option<String>> {
        self.head_name(tree).map_or(Ok(None), |name| self.git.commit_of(self.root(), &name))
    }

    /// Keeps a worktree's last state under a ref, and returns that ref. Returns `None` if no commit
    /// of the worktree's is left to keep.
    pub(super) fn keep(&self, tree: &WorktreeRecord, remains: Remains) -> Result<Option<String>> {
        self.keep_under(REMOVED, tree, remains)
    }

    /// Keeps the reflog of a worktree whose directory is made anew, since git then forgets where
    /// its head has been.
    pub(super) fn keep_history(&self, tree: &WorktreeRecord) -> Result<()> {
        self.keep_under(RESTORED, tree, Remains::default()).map(drop)
    }

    fn keep_under(
        &self,
        prefix: &str,
        tree: &WorktreeRecord,
        remains: Remains,
    ) -> Result<Option<String>> {
        let Remains { snapshot, has_unlanded_work } = remains;
        let own_head = self.head(tree)?;
        let own_tip = self.tip(&tree.branch)?;
        let Some(head) = own_head.clone().or(own_tip.clone()) else { return Ok(None) };
        let tip = own_tip.clone().unwrap_or_else(|| head.clone());
        // The reflogs go with the worktree, so the commits that only they have become parents.
        let logs = own_head
            .and(self.head_name(tree))
            .into_iter()
            .chain(own_tip.map(|_| crate::git::reference(&tree.branch)));
        let logged =
            self.git(&["rev-list", "--walk-reflogs", MAX_REFLOG]).args(logs).args(["--"]).text()?;
        let others =
            self.git(&["merge-base", "--independent", &head, &tip]).args(logged.lines()).text()?;
        let mut parents = vec![head.clone()];
        parents.extend(others.lines().filter(|other| *other != head).map(str::to_owned));
        let commit = |contents: &str, parents, message| {
            self.private_commit(&NewCommit {
                contents: contents.to_owned(),
                parents,
                message,
                is_clean_merge: false,
            })
        };
        if let Some(staged) = snapshot.as_ref().and_then(|snapshot| snapshot.staged.as_ref()) {
            parents.push(commit(
                staged,
                vec![head.clone()],
                format!("The index of {}\n", tree.name),
            )?);
        }
        if let Some(Snapshot { unfinished, .. }) = &snapshot {
            for id in unfinished.commits() {
                parents.extend(self.git.commit_of(self.root(), id)?);
            }
            if let Some(sides) = self.tree_of_sides(unfinished)? {
                let message = format!("The conflicts of {}\n", tree.name);
                parents.push(commit(&sides, vec![head.clone()], message)?);
            }
        }
        let contents =
            snapshot.as_ref().map_or_else(|| self.tree_of(&head), |it| Ok(it.contents.clone()))?;
        let reference =
            format!("{prefix}{}/{}", tree.name, ttypool_protocol::now().as_millisecond());
        let state = LastState {
            version: FORMAT,
            project: self.project.within(Path::new("")),
            tree: WorktreeRecord { kept_as: Some(reference.clone()), ..tree.clone() },
            head,
            tip,
            snapshot,
            has_unlanded_work,
        };
        let body = serde_json::to_string(&state)
            .map_err(|error| Error::failed(format_args!("keep {}", tree.name), error))?;
        let kept =
            commit(&contents, parents, format!("The last state of {}\n\n{body}\n", tree.name))?;
        self.git(&["update-ref", &reference, &kept, ""]).synced().done().map(|()| Some(reference))
    }

    /// Returns this project's kept states, each with its ref, the latest first.
    fn last_states(&self, prefix: &str) -> Result<Vec<(Kept, LastState)>> {
        let listed = self.git(&["for-each-ref", "--format=%(refname) %(body)", prefix]).text()?;
        let project = self.project.within(Path::new(""));
        let read = |line: &str| {
            let (reference, body) = line.split_once(' ')?;
            let state: LastState = serde_json::from_str(body).ok()?;
            let is_known = state.version <= FORMAT
                && state.project == project
                && check_name(&state.tree.name).is_ok();
            is_known.then_some((
                kept_item(reference)?,
                LastState { tree: self.placed(state.tree), ..state },
            ))
        };
        let mut states: Vec<_> = listed.lines().filter_map(read).collect();
        states.sort_by_key(|(kept, _)| std::cmp::Reverse(kept.removed_at));
        Ok(states)
    }

    /// Lists the worktrees that can still be restored, the latest first.
    pub fn list_removed(&self) -> Result<Vec<Worktree>> {
        let item = |(kept, state): (Kept, LastState)| Worktree {
            kept: Some(kept),
            ..state.tree.item(TreeState::Removed)
        };
        Ok(self.last_states(REMOVED)?.into_iter().map(item).collect())
    }

    pub(super) fn drop_expired(&self) -> Result<()> {
        let states = self.last_states("refs/ttypool/")?;
        for (kept, state) in states.iter().filter(|(kept, _)| kept.until < ttypool_protocol::now())
        {
            // What cannot be deleted now is tried again the next time, and stands in nobody's way.
            let folders = [self.kept_files(&state.tree), self.kept_modules(&state.tree)];
            if folders.iter().flatten().all(|folder| delete(folder).is_ok()) {
                self.git(&["update-ref", "-d", &kept.reference]).done()?;
            }
        }
        Ok(())
    }

    /// Returns the name of the worktree on `branch`, if it was removed with work that `head` still
    /// lacks.
    pub(super) fn discarded(&self, branch: &str, head: &str) -> Result<Option<String>> {
        let states = self.last_states(REMOVED)?;
        let last = states.into_iter().find(|(_, state)| state.tree.branch == branch);
        let Some((_, state)) = last.filter(|(_, state)| state.has_unlanded_work) else {
            return Ok(None);
        };
        let had_edits = state
            .snapshot
            .map_or(Ok(false), |it| self.tree_of(&state.head).map(|own| own != it.contents))?;
        Ok((had_edits || !self.has_work(head, &state.tip, &state.tree.squashes)?)
            .then_some(state.tree.name))
    }

    /// Brings a removed worktree back, under `new_name` if that is given. `wanted` is a branch, a
    /// ref, or a name, which means the last worktree that had it.
    pub fn restore(&self, wanted: &str, new_name: Option<&str>) -> Result<WorktreeRecord> {
        let locked = self.locked()?;
        let is_meant = |(kept, state): &(Kept, LastState)| {
            [&state.tree.name, &state.tree.branch, &kept.reference].contains(&&wanted.to_owned())
        };
        let (kept, state) =
            locked.last_states(REMOVED)?.into_iter().find(is_meant).ok_or_else(|| {
                Error::new(Code::NotFound, format!("no removed worktree {wanted:?} is kept"))
                    .hint("`ttypool worktree list --removed` shows those of the last 30 days")
            })?;
        let old = &state.tree;
        let name = new_name.unwrap_or(&old.name).to_owned();
        check_name(&name)?;
        let branch = format!("{}{name}", old.branch.strip_suffix(&old.name).unwrap_or_default());
        let tree = locked.placed(WorktreeRecord {
            name,
            branch,
            kept_as: None,
            is_set_up: true,
            ..old.clone()
        });
        if let Some(other) = locked.trees().into_iter().find(|other| other.name == tree.name) {
            if other.kept_as.is_none() || locked.checkout_at(&other.path).is_some() {
                return Err(conflict(
                    format!("there is a worktree {:?} already", other.name),
                    RENAME,
                ));
            }
            locked.finish_removal(&other)?;
        }
        locked.require_free(&tree, RENAME)?;
        locked.add(&tree, &state.tip, || locked.restore_tracked(&tree, &state))?;
        locked.restore_other_files(&tree, old).map_err(|error| {
            let folder = locked.kept_files(old).unwrap_or_default();
            error.hint(format!(
                "{} is back, but some of its ignored files may still be in {}",
                tree.name,
                folder.display()
            ))
        })?;
        let retired = kept.reference.replacen(REMOVED, RESTORED, 1);
        locked.git(&["update-ref", &retired, &kept.reference]).synced().done()?;
        locked.git(&["update-ref", "-d", &kept.reference]).done().map(|()| tree)
    }

    fn restore_tracked(&self, tree: &WorktreeRecord, state: &LastState) -> Result<()> {
        let git = |arguments: &[&str]| self.git.at(&tree.path, arguments);
        let is_on_branch = state.snapshot.as_ref().is_none_or(|snapshot| snapshot.is_on_branch);
        if !is_on_branch || state.head != state.tip {
            git(&["checkout", "-q", "--detach", "--no-recurse-submodules", &state.head]).done()?;
        }
        let Some(Snapshot { contents, staged, unfinished, .. }) = &state.snapshot else {
            return Ok(());
        };
        git(&["read-tree", "-u", "--reset", "--no-recurse-submodules", contents]).done()?;
        git(&[
            "read-tree",
            "--reset",
            "--no-recurse-submodules",
            staged.as_ref().unwrap_or(&state.head),
        ])
        .done()?;
        self.restore_unfinished(tree, unfinished)
    }

    fn restore_other_files(&self, tree: &WorktreeRecord, old: &WorktreeRecord) -> Result<()> {
        let modules = self.git_directory(&tree.path).map(|git| git.join("modules"));
        let moves = [
            self.kept_files(old).zip(Some(tree.path.clone())),
            self.kept_modules(old).zip(modules),
        ];
        for (from, to) in moves.into_iter().flatten().filter(|(from, _)| from.exists()) {
            move_back(&from, &to)?;
        }
        self.add_submodules(&tree.path, self.root())
    }
}
