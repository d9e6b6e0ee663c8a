//! What a session has changed, and what the page does about it.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use ttypool_protocol::ops::{
    AddComment, DiffSession, DiffWorktree, Difference, LandWorktree, ListComments, ListTurns,
    ListWorktrees, RemoveComment, Scope, SendComments, UndoTurn,
};
use ttypool_protocol::patch::Patch;
use ttypool_protocol::plan::Worktree;
use ttypool_protocol::review::{ChangedFile, Turn, changes_in_words};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::text::{brief, visible_with_tabs};
use ttypool_protocol::{Error, Result};

use super::PhoneServer;
use super::action_log::Done;
use super::actions::{Performer, TYPING_TIMEOUT_MS, delivered};
use super::guard::{JsonBody, PairedDevice};
use super::screen::Target;
use super::secret::Secret;
use crate::daemon_client::DaemonClient;
use crate::http::Failure;

/// One reply has this many lines of the patch. The page asks for more, a file at a time.
const MAX_LINES: usize = 1000;
const MAX_LINE_BYTES: usize = 4000;
const MAX_TURNS: usize = 200;
const MAX_CAUSE_CHARS: usize = 80;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ReviewAction {
    Comment {
        path: String,
        line: usize,
        end_line: usize,
        text: String,
        quote: String,
        is_removed: bool,
    },
    RemoveComment {
        comment: u64,
    },
    /// It names the comments that the person has seen.
    Send {
        comments: Vec<u64>,
    },
    Undo {
        turn: u64,
    },
    /// It has the version of the work that the person has agreed to.
    Land {
        version: String,
    },
}

/// Finds the worktree that has the checkout `root`, if ttypool has made one.
fn worktree_of(
    daemon: &DaemonClient,
    target: &str,
    root: &str,
) -> Result<Option<(Scope, Worktree)>> {
    let machine = target.split_once(':').map_or(LOCAL, |(machine, _)| machine);
    let scope = super::start::scope(&machine.into(), root.to_owned());
    let list =
        ListWorktrees { scope: scope.clone(), removed: false, around: Some(root.to_owned()) };
    Ok(daemon.call(list)?.items.pop().map(|worktree| (scope, worktree)))
}

/// All that a landing of a session's worktree would bring to its base.
struct Landing {
    scope: Scope,
    work: Difference,
}

impl Landing {
    fn of(daemon: &DaemonClient, target: &str) -> Result<Self> {
        let stat = DiffSession { target: target.to_owned(), stat: true, ..DiffSession::default() };
        let found = worktree_of(daemon, target, &daemon.call(stat)?.root)?;
        let (scope, worktree) = found.ok_or_else(|| Error::usage("it works in no worktree"))?;
        let work =
            daemon.call(DiffWorktree { scope: scope.clone(), name: worktree.name, stat: true })?;
        Ok(Self { scope, work })
    }

    fn version(&self) -> String {
        Secret(json!([self.work.item.base, self.work.files]).to_string()).hash()
    }
}

impl ReviewAction {
    pub fn perform(self, target: String, performer: &Performer<'_>) -> Result<Done> {
        match self {
            Self::Comment { path, line, end_line, text, quote, is_removed } => {
                let (end_line, quote) = (Some(end_line), Some(quote));
                let comment = AddComment { target, path, line, end_line, text, quote, is_removed };
                Ok(Done::with_remarks(performer.once(comment)?.warnings))
            }
            Self::RemoveComment { comment } => {
                performer.once(RemoveComment { target, comment }).map(|()| Done::default())
            }
            Self::Send { comments } => {
                let now =
                    performer.daemon.call(ListComments { target: target.clone(), all: false })?;
                let is_same = now.items.iter().map(|comment| comment.id).eq(comments);
                performer.require_unchanged(is_same, "its comments have changed")?;
                let timeout_ms = Some(TYPING_TIMEOUT_MS);
                delivered(performer.once(SendComments { target, wait: false, timeout_ms })?)
            }
            Self::Undo { turn } => {
                let undone = performer.once(UndoTurn { target, turn: Some(turn) })?;
                Ok(Done::with_remarks(
                    [format!("Turn {turn} is undone")].into_iter().chain(undone.warnings),
                ))
            }
            Self::Land { version } => {
                let landing = Landing::of(performer.daemon, &target)?;
                performer
                    .require_unchanged(landing.version() == version, "its work has changed")?;
                let Landing { scope, work: Difference { item, .. } } = landing;
                let land = LandWorktree {
                    scope,
                    name: item.name,
                    commit: true,
                    squash: false,
                    send: false,
                    message: None,
                    ends_with_client: false,
                };
                let landed = performer.once(land)?;
                let news = match landed.landed {
                    true => format!("It has landed on {}", item.base.unwrap_or_default()),
                    false => "There was nothing to land".to_owned(),
                };
                Ok(Done::with_remarks([news].into_iter().chain(landed.warnings)))
            }
        }
    }
}

#[derive(Deserialize)]
pub struct ReadReview {
    target: String,
    turn: Option<u64>,
    /// Only this file's lines are wanted, after so many of them.
    more: Option<(String, usize)>,
}

fn describe_turn(turn: &Turn) -> Value {
    json!({
        "number": turn.number, "cause": brief(&turn.cause(), MAX_CAUSE_CHARS),
        "changes": turn.changes_in_words(), "undone_by": turn.undone_by,
        "can_undo": turn.ended_at.is_some() && turn.undone_by.is_none() && !turn.files.is_empty(),
    })
}

fn describe_file(file: &ChangedFile) -> Value {
    let ChangedFile { path, added, removed, version, .. } = file;
    json!({"path": path, "added": added, "removed": removed, "version": version, "remarks": file.remarks()})
}

/// `shown` has control characters spelled out, so that they can hide nothing.
fn describe_line(patch: &Patch, index: usize) -> Value {
    let (line, exact) = (&patch.lines[index], patch.exact_text(index));
    let (text, rest) = exact.split_at(exact.floor_char_boundary(MAX_LINE_BYTES));
    let mut shown = visible_with_tabs(text.strip_suffix('\r').unwrap_or(text));
    shown.extend((!rest.is_empty()).then(|| format!(" [and {} more bytes]", rest.len())));
    json!({"kind": line.kind, "old": line.old, "new": line.new, "text": text, "shown": (shown != text).then_some(shown)})
}

fn read_review(
    daemon: &DaemonClient,
    ReadReview { target, turn, more }: ReadReview,
) -> Result<Value> {
    let diff =
        daemon.call(DiffSession { target: target.clone(), turn, ..DiffSession::default() })?;
    let (patch, mut room) = (Patch::read(diff.text), MAX_LINES);
    let mut files = Vec::new();
    for (number, file) in diff.files.iter().enumerate() {
        let skipped = match &more {
            Some((path, _)) if *path != file.path => continue,
            more => more.as_ref().map_or(0, |(_, skipped)| *skipped),
        };
        let lines = patch.lines_of(number).skip(skipped).take(room);
        room -= lines.len();
        let mut described = describe_file(file);
        described["line_count"] = patch.lines_of(number).len().into();
        described["lines"] = lines.map(|index| describe_line(&patch, index)).collect();
        files.push(described);
    }
    let turns = daemon.call(ListTurns { target: target.clone() })?.items;
    let worktree = worktree_of(daemon, &target, &diff.root).unwrap_or_default();
    let cut = diff.truncated.then(|| "the patch is too long, and is cut".to_owned());
    Ok(json!({
        "files": files, "turns": Vec::from_iter(turns.iter().rev().take(MAX_TURNS).map(describe_turn)),
        "comments": daemon.call(ListComments { target, all: false })?.items,
        "base": worktree.and_then(|(_, worktree)| worktree.base),
        "warnings": Vec::from_iter(diff.warnings.into_iter().chain(cut)),
    }))
}

pub(super) async fn read(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(request): JsonBody<ReadReview>,
) -> Result<Json<Value>, Failure> {
    let request = ReadReview { target: device.allowed_target(request.target)?, ..request };
    Ok(Json(server.with_daemon(|daemon| read_review(daemon, request)).await?))
}

pub(super) async fn landing(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(Target { target }): JsonBody<Target>,
) -> Result<Json<Value>, Failure> {
    device.require_whole_pool()?;
    let landing = server.with_daemon(move |daemon| Landing::of(daemon, &target)).await?;
    let Difference { item, files, .. } = &landing.work;
    Ok(Json(json!({
        "version": landing.version(), "base": item.base, "changes": changes_in_words(files),
        "files": Vec::from_iter(files.iter().map(describe_file)),
        "changed_check_files": item.changed_check_files,
    })))
}
