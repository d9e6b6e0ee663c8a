//! What agents and the person are told.

use std::path::Path;

use serde_json::json;
use ttypool_protocol::Error;
use ttypool_protocol::plan::{Conflict, Epic};
use ttypool_protocol::text::brief;

use crate::failure::Failure;
use crate::run::Run;

pub(crate) const CONTINUE: &str = "You reported that there is more to do.";
pub(crate) const NO_RESULT: &str = "Your last turn left no result file.";
pub(crate) const CUT_SHORT: &str =
    "The last turn was cut short, so some of the work may be done already.";

pub(crate) fn bad_result(why: &str) -> String {
    format!("Your result file could not be used: {why}.")
}

pub(crate) fn failed_check(Failure { what, tail, .. }: &Failure) -> String {
    let output = match tail.trim_end() {
        "" => String::new(),
        tail => format!(" The output ended:\n\n{tail}"),
    };
    format!("It is not complete: {what}. Correct the cause.{output}")
}

/// What an agent is told of the files that keep its worktree from landing on `base`.
pub fn conflict(base: &str, Conflict { files, is_in_worktree }: &Conflict) -> String {
    let files = brief(&files.join(", "), 4000);
    if *is_in_worktree {
        return format!(
            "This worktree has an unfinished merge, with unresolved files: {files}. Resolve them, and commit."
        );
    }
    format!(
        "This branch is in conflict with {base}, in {files}. Merge {base} into it, resolve the conflicts, and commit."
    )
}

/// What to tell of an error that the person has to mend.
pub fn with_next_step(error: &Error) -> String {
    let step = if error.hint.is_empty() { "correct the file" } else { &error.hint };
    format!("{}; {step}", error.message)
}

/// The prompt of a turn, whose agent is to write the file `result`. It never starts with the epic's
/// own text, which an agent could take for a command.
pub fn prompt(run: &Run, epic: &Epic, news: &str, result: &Path) -> String {
    let is_briefed = run.is_briefed;
    let is_in_worktree = run.directory != run.root;
    let verb = if news.is_empty() && !is_briefed { "Work on" } else { "Go on with" };
    let mut parts = vec![format!("{verb} epic {}: {}", epic.id, epic.title)];
    if !is_briefed {
        parts.push(epic.body.trim().to_owned());
        parts.extend(
            epic.summary.as_ref().map(|summary| format!("The last report on it was: {summary}")),
        );
        parts.extend(
            epic.check
                .as_ref()
                .map(|check| format!("It is complete only if this command passes: {check}")),
        );
        parts.extend(
            is_in_worktree
                .then(|| "This is a git worktree. Commit your work on its branch.".to_owned()),
        );
    }
    parts.push(news.to_owned());
    parts.push(format!(
        "Before you end your turn, write {}\nwith {{\"epicId\":{},\"status\":\"completed\",\"summary\":\"what you did\"}}, or with the status \"continue\" if you need another turn. If you cannot go on without the user, give the status \"blocked\", and say why in the summary.",
        result.display(),
        json!(epic.id)
    ));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}
