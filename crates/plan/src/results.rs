//! `.ttypool/sessions/ID.result.json`, in which a session reports on its epic.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ttypool_protocol::Result;
use ttypool_protocol::plan::{Report, folded};
use ttypool_protocol::text::brief;

use crate::files::Stamp;
use crate::inbox::{Dropped, read_dropped};
use crate::members::Members;
use crate::{FOLDER, Project, files};

const ENDING: &str = ".result.json";
const MAX_SUMMARY_CHARS: usize = 2000;

/// A result file that has been read, and is still to be applied and closed.
pub struct ResultFile {
    /// The file may be in the project's root or in any of its worktrees.
    pub path: PathBuf,
    /// This is the ID in the file's name, which [`author`] makes from a session's name.
    pub author: String,
    /// This is what the file says, or else the reason why it is rejected.
    pub report: Result<Report, String>,
    /// The file had this stamp before it was read. [`close`] needs it.
    pub stamp: Option<Stamp>,
}

/// Returns the directory in which the sessions of the checkout at `root` write their results.
pub fn folder(root: &Path) -> PathBuf {
    root.join(FOLDER).join("sessions")
}

/// Returns the ID in the name of a session's file. It has no slash, so a name never becomes a path.
pub fn author(session: &str) -> String {
    let plain = session.replace(|c: char| c == '/' || c.is_control(), "_");
    plain[..plain.floor_char_boundary(200)].to_owned()
}

/// Returns the file in which `session` is to report, in the checkout at `root`, and makes its
/// directory.
pub fn prepare(root: &Path, session: &str) -> Result<PathBuf> {
    files::make_ignored(&folder(root))?;
    Ok(folder(root).join(author(session) + ENDING))
}

fn report(objects: &[Members]) -> Result<Report, String> {
    let [members] = objects else { return Err("it needs to hold one object".to_owned()) };
    members.check_version()?;
    let status = members.required("status")?;
    let (is_completed, is_blocked) = match folded(&status).as_str() {
        "completed" | "complete" | "done" => (true, false),
        "continue" | "inprogress" => (false, false),
        "blocked" => (false, true),
        _ => return Err(format!("the status {status:?} is not completed, continue or blocked")),
    };
    // A model may well give the cause a member of its own.
    let reason = if is_blocked { members.word("reason").ok().flatten() } else { None };
    let summary = match (reason, members.word("summary")?) {
        (Some(reason), Some(summary)) if reason != summary => Some(format!("{reason}; {summary}")),
        (reason, summary) => reason.or(summary),
    };
    let summary = summary.map(|text| brief(&text, MAX_SUMMARY_CHARS));
    Ok(Report { epic: members.required("epicId")?, is_completed, is_blocked, summary })
}

/// Reads the result files that are whole, in all of the project's checkouts. Also returns how soon
/// to look at the others again.
pub fn collect(project: &Project) -> (Vec<ResultFile>, Option<Duration>) {
    let mut found = Vec::new();
    let mut waits = Vec::new();
    for path in project.roots().iter().flat_map(|root| files::children(&folder(root))) {
        let Some(author) = files::name_of(&path).strip_suffix(ENDING).map(str::to_owned) else {
            continue;
        };
        let stamp = Stamp::of(&path);
        match read_dropped(&path) {
            Some(Dropped::Unfinished(wait)) => waits.push(wait),
            Some(Dropped::Whole(objects)) => {
                found.push(ResultFile {
                    path,
                    author,
                    stamp,
                    report: objects.and_then(|all| report(&all)),
                });
            }
            None => {}
        }
    }
    (found, waits.into_iter().min())
}

/// Deletes a file that has been applied or, with the reason why it is bad, sets it aside. One
/// that has been written again since it had `stamp` is a new report, and stays.
pub fn close(path: &Path, stamp: Option<Stamp>, refusal: Option<&str>) -> Result<()> {
    if Stamp::of(path) != stamp {
        return Ok(());
    }
    match refusal.zip(path.parent()) {
        Some((reason, folder)) => files::set_aside(path, folder, &files::name_of(path), reason),
        None => std::fs::remove_file(path).map_err(|error| files::cannot("delete", path, error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_is_written_while_the_last_is_applied_is_not_deleted_unread() {
        let root = tempfile::tempdir().unwrap();
        let project = Project { name: "shop".to_owned(), root: root.path().to_owned() };
        let path = prepare(&project.root, "agent").unwrap();
        std::fs::write(&path, r#"{"epicId":"a","status":"continue"}"#).unwrap();
        let first = collect(&project).0.remove(0);
        std::fs::write(&path, r#"{"epicId":"a","status":"completed"}"#).unwrap();
        close(&path, first.stamp, None).unwrap();
        let second = collect(&project).0.remove(0);
        assert!(second.report.unwrap().is_completed);
        close(&path, second.stamp, None).unwrap();
        assert!(!path.exists());
    }
}
