//! The inbox folder, `STATE/inbox`, where programs drop files with actions on epics.
//!
//! A file is moved to a name that nobody else has before it is applied, and deleted after. That
//! name gives a new epic its id, so applying it again after a crash adds nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ttypool_protocol::plan::{Epic, Lane, folded};
use ttypool_protocol::{Error, Result};

use crate::epics::entry;
use crate::files::{self, Stamp};
use crate::members::Members;

/// A file is read only once it has not changed for this long, since a writer that is between two
/// actions looks just like one that has finished.
const QUIET_TIME: Duration = Duration::from_millis(100);
/// A file that ends in the middle of a value is rejected once it is this old.
const UNFINISHED_TIMEOUT: Duration = Duration::from_secs(60);
const TAKEN: &str = ".taken";

/// One object of a dropped file.
pub struct Action {
    /// This is the project's name or its path.
    pub project: String,
    /// This is what is to happen to its plan.
    pub change: EpicChange,
}

/// The change that an [`Action`] asks for.
pub enum EpicChange {
    /// A new epic is added. It has no id yet.
    Create(Box<Epic>),
    /// An epic is given to a session.
    Assign {
        /// This is the epic's id, or a unique start of it.
        id: String,
        /// This names the session.
        owner: String,
    },
    /// An epic is moved to another status, or reopened.
    SetStatus {
        /// This is the epic's id, or a unique start of it.
        id: String,
        /// A status of `completed` still needs the epic's check to pass.
        status: Lane,
    },
}

/// A file that has been taken from the inbox folder, and is still to be applied and closed.
pub struct InboxFile {
    /// The ids of new epics follow from this, which is the same for each daemon that takes the file
    /// up.
    pub token: String,
    /// These are the file's actions in order, or else the reason why it is rejected.
    pub actions: Result<Vec<Action>, String>,
    path: PathBuf,
    /// The file had this stamp before it was read.
    stamp: Option<Stamp>,
}

/// What was found in a file that someone may still be writing.
pub(crate) enum Dropped {
    /// The file should be read again after this long.
    Unfinished(Duration),
    Whole(Result<Vec<Members>, String>),
}

/// Reads the objects in a file that someone may still be writing. Returns `None` if it has gone.
pub(crate) fn read_dropped(path: &Path) -> Option<Dropped> {
    let age = Stamp::of(path)?.age();
    let bytes = match files::read(path, 1) {
        Ok(bytes) => bytes?,
        Err(error) => return Some(Dropped::Whole(Err(error.message))),
    };
    let values = serde_json::Deserializer::from_slice(files::without_bom(&bytes)).into_iter();
    let objects: Result<Vec<Members>, _> = values.collect();
    let is_cut = objects.as_ref().map_or_else(serde_json::Error::is_eof, Vec::is_empty);
    Some(match UNFINISHED_TIMEOUT.checked_sub(age) {
        Some(left) if is_cut => Dropped::Unfinished(left),
        _ if is_cut => Dropped::Whole(Err("it was still unfinished after 60 s".to_owned())),
        _ => Dropped::Whole(objects.map_err(|error| {
            files::utf8(&bytes).map_or_else(str::to_owned, |_| error.to_string())
        })),
    })
}

fn action(members: &Members) -> Result<Action, String> {
    members.check_version()?;
    let verb = members.required("action")?;
    let id = || members.required("epicId");
    let change = match folded(&verb).as_str() {
        "createepic" => EpicChange::Create(Box::new(Epic {
            title: members.required("title")?,
            body: entry::body(members)?,
            after: entry::after(members)?,
            check: members.word("check")?,
            ..Epic::default()
        })),
        "assignepic" => EpicChange::Assign { id: id()?, owner: members.required("owner")? },
        "reopenepic" => EpicChange::SetStatus { id: id()?, status: Lane::Open },
        "setstatus" => {
            EpicChange::SetStatus { id: id()?, status: members.required("status")?.parse()? }
        }
        _ => {
            return Err(format!(
                "{verb:?} is not create_epic, assign_epic, reopen_epic or set_status"
            ));
        }
    };
    Ok(Action { project: members.required("project")?, change })
}

/// Takes the files that are whole, the oldest first. Also returns how soon to look at the others
/// again.
pub fn collect(inbox: &Path) -> Result<(Vec<InboxFile>, Option<Duration>)> {
    let taken = inbox.join(TAKEN);
    let mut waits = Vec::new();
    for path in files::children(inbox) {
        let name = files::name_of(&path).to_lowercase();
        if name.starts_with('.') || !(name.ends_with(".json") || name.ends_with(".jsonl")) {
            continue;
        }
        let Some(stamp) = Stamp::of(&path) else { continue };
        match (QUIET_TIME.checked_sub(stamp.age()), read_dropped(&path)) {
            (Some(wait), _) | (_, Some(Dropped::Unfinished(wait))) => waits.push(wait),
            (_, None) => {}
            (_, Some(Dropped::Whole(_))) => {
                let own = taken.join(ttypool_protocol::random_id()?);
                let moved = own.join(files::name_of(&path));
                // After a power cut it must not be back in the inbox, with its actions applied.
                let synced = [&moved, &own, &taken].map(PathBuf::as_path);
                (fs::create_dir_all(&own).and_then(|()| fs::rename(&path, &moved)))
                    .and_then(|()| synced.into_iter().try_for_each(ttypool_os::files::sync_parent))
                    .map_err(|error| files::cannot("take", &path, error))?;
            }
        }
    }
    let mut inbox_files = Vec::new();
    for own in files::children(&taken) {
        let Some(path) = files::children(&own).pop() else {
            let _ = fs::remove_dir(&own);
            continue;
        };
        let stamp = Stamp::of(&path);
        let Some(Dropped::Whole(objects)) = read_dropped(&path) else {
            // Its writer still has it open, and no event comes from this directory.
            waits.extend(stamp.map(|_| QUIET_TIME));
            continue;
        };
        let actions = objects.and_then(|objects| objects.iter().map(action).collect());
        inbox_files.push(InboxFile { token: files::name_of(&own), actions, path, stamp });
    }
    inbox_files.sort_by_cached_key(|l| {
        (Stamp::of(&l.path).map(|stamp| stamp.modified), files::name_of(&l.path))
    });
    Ok((inbox_files, waits.into_iter().min()))
}

impl InboxFile {
    /// Deletes the file or, given a `refusal`, sets it aside with that reason. If its writer has
    /// added to it since it was read, it stays, and this returns how soon to look at it again.
    pub fn close(self, inbox: &Path, refusal: Option<&str>) -> Result<Option<Duration>, Error> {
        if Stamp::of(&self.path) != self.stamp {
            return Ok(Some(QUIET_TIME));
        }
        match refusal {
            Some(reason) => {
                files::set_aside(&self.path, inbox, &files::name_of(&self.path), reason)?
            }
            None => {
                fs::remove_file(&self.path).map_err(|e| files::cannot("delete", &self.path, e))?
            }
        }
        let _ = fs::remove_dir(inbox.join(TAKEN).join(self.token));
        let _ = fs::remove_dir(inbox.join(TAKEN));
        Ok(None)
    }
}
