//! What a review asks of the daemon: the diff, comments, marks and an undo.

use std::path::Path;

use ttypool_client::Client;
use ttypool_protocol::ops::{
    AddComment, DiffSession, DiffWorktree, Difference, ListComments, ListTurns, MarkReviewed,
    Operation, RemoveComment, SendComments, SessionDiff, Tile, UndoTurn,
};
use ttypool_protocol::patch::Patch;
use ttypool_protocol::review::Turn;
use ttypool_protocol::session::Delivery;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Error, Result};

use super::rows::{Changes, Row, Shown, between};
use super::{Review, Turns};
use crate::commands::Action;
use crate::overlays::board::Tree;
use crate::overlays::form::{Form, Input};
use crate::overlays::{Next, choose, confirm};
use crate::project::Project;
use crate::state::Workbench;

/// A prompt that has not been typed by then stays in the agent's queue.
const SEND_TIMEOUT_MS: u64 = 3000;

fn explain(workbench: &mut Workbench, error: &Error) {
    workbench.show_error(&error.with_next_step());
}

/// Runs `work` on the open review.
fn with_review(workbench: &mut Workbench, work: impl FnOnce(&mut Review, &mut Workbench)) {
    workbench.with_overlay(|review: &mut Review, workbench| {
        work(review, workbench);
        Next::Stay
    });
}

/// Sends a request. Keys wait for its reply, which goes to `then`.
fn ask<Op: Operation>(
    workbench: &mut Workbench,
    request: Op,
    then: fn(&mut Review, &mut Workbench, Op::Reply),
) {
    workbench.work_before_keys(
        |client| client.call(request),
        move |workbench, reply| match reply {
            Ok(reply) => with_review(workbench, |review, workbench| then(review, workbench, reply)),
            Err(error) => explain(workbench, &error),
        },
    );
}

/// Which changes to fetch, on another thread.
struct Fetch {
    target: String,
    tree: Option<Tree>,
    turns: Turns,
}

impl Fetch {
    fn run(self, client: &Client) -> Result<(SessionDiff, Changes)> {
        let Self { target, tree, turns } = self;
        let mut diff = match tree.filter(|_| turns == Turns::Worktree) {
            Some(Tree { project, name }) => {
                let Difference { item, text, files, truncated } =
                    client.call(DiffWorktree { scope: project.scope(), name, stat: false })?;
                let target =
                    Some(target).filter(|own| !own.is_empty()).or(item.target).unwrap_or_default();
                SessionDiff {
                    target,
                    root: item.path,
                    text,
                    files,
                    truncated,
                    ..SessionDiff::default()
                }
            }
            None => {
                let turn = if let Turns::One(number) = turns { Some(number) } else { None };
                let new = turns == Turns::New;
                let request =
                    DiffSession { target: target.clone(), turn, new, ..DiffSession::default() };
                SessionDiff { target, ..client.call(request)? }
            }
        };
        let comments = match diff.target.clone() {
            target if target.is_empty() => Vec::new(),
            target => client.call(ListComments { target, all: false })?.items,
        };
        let changes = Changes {
            files: std::mem::take(&mut diff.files),
            patch: Patch::read(std::mem::take(&mut diff.text)),
            seen: diff.seen.drain(..).collect(),
            comments,
        };
        Ok((diff, changes))
    }
}

/// Opens the review of the session in a terminal.
pub fn open(workbench: &mut Workbench, target: &str) {
    let Some(tile) = workbench.pool.tiles.get(target) else { return };
    let (name, endpoint) = (tile.item.name.clone(), tile.item.endpoint_id.clone());
    let (pane, target) = (target.to_owned(), tile.lasting_target());
    let read_in_status_since = Some(tile.since);
    let fetch = Fetch { target: target.clone(), tree: None, turns: Turns::All };
    workbench.work_before_keys(
        |client| fetch.run(client),
        move |workbench, fetched| match fetched {
            Ok((diff, _)) if diff.last_turn == 0 => {
                workbench.show_notice(&format!("{name} has had no agent's turn to review"))
            }
            Ok(fetched) => {
                let mut review = Review {
                    target,
                    pane,
                    name,
                    endpoint,
                    read_in_status_since,
                    ..Review::default()
                };
                review.take_changes(Turns::All, fetched);
                workbench.open(review);
            }
            Err(error) => explain(workbench, &error),
        },
    );
}

/// Reads all that a worktree has beyond its base.
pub(super) fn fetch_worktree(client: &Client, tree: Tree) -> Result<(SessionDiff, Changes)> {
    Fetch { target: String::new(), tree: Some(tree), turns: Turns::Worktree }.run(client)
}

/// Opens the review of a worktree. Its comments go to the agent that has worked there last.
pub fn open_worktree(workbench: &mut Workbench, tree: Tree) {
    let own = tree.clone();
    workbench.work_before_keys(
        |client| fetch_worktree(client, own),
        |workbench, fetched| match fetched {
            Ok(fetched) => {
                let pane = fetched.0.target.clone();
                let target =
                    workbench.pool.tiles.get(&pane).map(Tile::lasting_target).unwrap_or_default();
                let name = fetched.0.root.rsplit('/').next().unwrap_or_default().to_owned();
                let endpoint = tree.project.endpoint.clone();
                let mut review =
                    Review { target, pane, name, endpoint, tree: Some(tree), ..Review::default() };
                review.read_in_status_since = review.status_since(workbench);
                review.take_changes(Turns::Worktree, fetched);
                workbench.open(review);
            }
            Err(error) => explain(workbench, &error),
        },
    );
}

fn turn_row(turn: &Turn) -> (String, String) {
    let words = brief(&turn.cause(), 200);
    let note = turn.undone_by.map_or_else(|| turn.changes_in_words(), |_| "undone".to_owned());
    (format!("Turn {}  {words}", turn.number), note)
}

impl Review {
    pub(super) fn take_changes(&mut self, turns: Turns, (diff, changes): (SessionDiff, Changes)) {
        if turns != self.turns {
            (self.cursor, self.top) = (0, 0);
        }
        (self.turns, self.changes, self.root) = (turns, changes, diff.root);
        self.warnings = diff.warnings;
        self.warnings
            .extend(diff.truncated.then(|| "the patch is too long, and is cut".to_owned()));
        if matches!(turns, Turns::All | Turns::New) {
            self.looked_up_to = Some(diff.last_ended_turn);
        }
        self.lay_out();
    }

    pub(super) fn load(&self, turns: Turns, workbench: &mut Workbench) {
        let fetch = Fetch { target: self.target.clone(), tree: self.tree.clone(), turns };
        let since = self.status_since(workbench);
        workbench.work_before_keys(
            |client| fetch.run(client),
            move |workbench, fetched| match fetched {
                Ok(fetched) => with_review(workbench, |review, _| {
                    review.read_in_status_since = since;
                    review.take_changes(turns, fetched);
                }),
                Err(error) => explain(workbench, &error),
            },
        );
    }

    fn load_comments(&self, workbench: &mut Workbench) {
        ask(
            workbench,
            ListComments { target: self.target.clone(), all: false },
            |review, _, comments| {
                review.changes.comments = comments.items;
                review.lay_out();
            },
        );
    }

    pub(super) fn choose_turns(&self, workbench: &mut Workbench) {
        ask(workbench, ListTurns { target: self.target.clone() }, |review, workbench, turns| {
            let whole =
                review.tree.as_ref().map(|_| (Turns::Worktree, "The worktree against its base"));
            let general = whole
                .into_iter()
                .chain([(Turns::All, "All turns"), (Turns::New, "New since your last look")]);
            let general = general.map(|(turns, words)| (turns, (words.to_owned(), String::new())));
            let each =
                turns.items.iter().rev().map(|turn| (Turns::One(turn.number), turn_row(turn)));
            let (choices, rows): (Vec<_>, _) = general.chain(each).unzip();
            choose::open(workbench, "Show the changes of", rows, "", move |workbench, index| {
                with_review(workbench, |review, workbench| review.load(choices[index], workbench));
            });
        });
    }

    pub(super) fn comment(&mut self, workbench: &mut Workbench) {
        let rows = self.rows.get(between(self.anchor.take().unwrap_or(self.cursor), self.cursor));
        let comment = match self.changes.comment_on(rows.unwrap_or_default(), self.is_side_by_side)
        {
            Ok(comment) => AddComment { target: self.target.clone(), ..comment },
            Err(cause) => return workbench.show_error(cause),
        };
        let title = format!("Comment on {}:{}", comment.path, comment.line);
        let inputs = vec![Input::lines("Comment", "kept until you send the comments")];
        workbench.open(Form::new(&title, inputs, move |values, workbench| {
            let comment = AddComment { text: values[0].clone(), ..comment.clone() };
            Form::send(
                workbench,
                |client: &Client| client.call(comment),
                |workbench, added| {
                    with_review(workbench, |review, _| {
                        review.changes.comments.push(added.item);
                        review.lay_out();
                    });
                },
            )
        }));
    }

    pub(super) fn remove_comment(&self, workbench: &mut Workbench) {
        let Some(Row { shows: Shown::Comment { index, .. }, .. }) = self.rows.get(self.cursor)
        else {
            return workbench.show_notice("go to a comment first");
        };
        let remove = RemoveComment {
            target: self.target.clone(),
            comment: self.changes.comments[*index].id,
        };
        ask(workbench, remove, |review, workbench, ()| review.load_comments(workbench));
    }

    pub(super) fn send_comments(&self, workbench: &mut Workbench) {
        // What the agent does about them is new.
        self.mark(self.looked_up_to, Vec::new(), workbench);
        let send = SendComments {
            target: self.target.clone(),
            wait: false,
            timeout_ms: Some(SEND_TIMEOUT_MS),
        };
        ask(workbench, send, |review, workbench, session| {
            match session.prompt.as_ref().map(|prompt| prompt.delivery) {
                Some(Delivery::NotSent) => workbench.show_error(&session.advice()),
                Some(Delivery::Queued) => {
                    workbench.show_notice(&format!("the comments wait for {}", review.name))
                }
                _ => workbench.show_notice(&format!("the comments are sent to {}", review.name)),
            }
            review.load_comments(workbench);
        });
    }

    pub(super) fn undo(&self, workbench: &mut Workbench) {
        let Turns::One(number) = self.turns else {
            return workbench.show_notice("choose the turn to undo first");
        };
        let undo = UndoTurn { target: self.target.clone(), turn: Some(number) };
        confirm::ask(
            workbench,
            format!("Undo turn {number}? Later edits are kept."),
            |workbench| {
                ask(workbench, undo, |review, workbench, undone| {
                    let report =
                        format!("it is undone; undoing turn {} brings it back", undone.item.number);
                    workbench.show_notice(&[vec![report], undone.warnings].concat().join("; "));
                    review.load(Turns::All, workbench);
                });
            },
        );
    }

    /// Marks the cursor's file as seen, which folds it, or takes that back.
    pub(super) fn toggle_seen(&mut self, workbench: &Workbench) {
        let Some(Row { file: index, .. }) = self.rows.get(self.cursor).copied() else { return };
        let file = &self.changes.files[index];
        let is_seen = !self.changes.seen.remove(&file.path);
        self.changes.seen.extend(is_seen.then(|| file.path.clone()));
        let files = vec![(file.path.clone(), is_seen.then(|| file.version.clone()))];
        self.mark(None, files, workbench);
        self.lay_out();
        let next = (index + usize::from(is_seen)).min(self.changes.files.len() - 1);
        self.cursor = self.rows.partition_point(|row| row.file < next);
    }

    pub(super) fn edit(&self, workbench: &mut Workbench) {
        let Some(Row { file, shows }) = self.rows.get(self.cursor).copied() else { return };
        let line = match shows {
            Shown::Heading => None,
            Shown::Line(line) => Some(self.changes.patch.lines[line].new.max(1)),
            Shown::Comment { index, .. } => Some(self.changes.comments[index].line),
        };
        let place = Some((self.endpoint.clone(), self.root.clone()));
        workbench.edit_file(Path::new(&self.changes.files[file].path), line, place);
    }

    /// Notes that the person has looked at the turns so far.
    pub(super) fn finish(&self, workbench: &Workbench) -> Next {
        self.mark(self.looked_up_to, Vec::new(), workbench);
        Next::Close
    }

    fn mark(
        &self,
        up_to_turn: Option<u64>,
        files: Vec<(String, Option<String>)>,
        workbench: &Workbench,
    ) {
        if !self.target.is_empty() {
            workbench.request(MarkReviewed { target: self.target.clone(), up_to_turn, files });
        }
    }

    /// Carries out a command on the worktree that the changes are in.
    pub(super) fn act_on_worktree(&self, action: Action, workbench: &mut Workbench) {
        if let Some(tree) = self.tree.clone() {
            return tree.act(action, workbench);
        }
        let project = Project { endpoint: self.endpoint.clone(), path: self.root.clone() };
        let own = project.clone();
        workbench.work_before_keys(
            move |client| own.worktree_around(client),
            move |workbench, found| match found {
                Ok(Some(tree)) => Tree { project, name: tree.name }.act(action, workbench),
                Ok(None) => workbench.show_notice(
                    "this work is in no worktree of ttypool's; commit and push it with git",
                ),
                Err(error) => explain(workbench, &error),
            },
        );
    }
}
