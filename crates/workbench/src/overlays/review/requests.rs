//! What a review asks of the daemon: the diff, comments, marks and an undo.

use std::path::Path;

use ttypool_client::Client;
use ttypool_protocol::ops::{
    AddComment, DiffSession, ListComments, ListTurns, MarkReviewed, Operation, RemoveComment,
    SendComments, SessionDiff, UndoTurn,
};
use ttypool_protocol::review::Turn;
use ttypool_protocol::session::Delivery;
use ttypool_protocol::text::brief;
use ttypool_protocol::{Error, Result};

use super::patch::Patch;
use super::rows::{Changes, Row, Shown, between};
use super::{Review, Turns};
use crate::overlays::form::{Form, Input};
use crate::overlays::{Next, choose, confirm};
use crate::state::Workbench;

/// A prompt that has not been typed by then stays in the agent's queue.
const SEND_TIMEOUT_MS: u64 = 3000;

fn explain(workbench: &mut Workbench, error: &Error) {
    workbench.show_error(&format!("{error}; {}", error.hint));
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

/// Returns the work of fetching these turns' changes, for another thread.
fn fetching(
    target: String,
    turns: Turns,
) -> impl FnOnce(&Client) -> Result<(SessionDiff, Changes)> {
    move |client| {
        let turn = if let Turns::One(number) = turns { Some(number) } else { None };
        let request = DiffSession {
            target: target.clone(),
            turn,
            new: turns == Turns::New,
            ..DiffSession::default()
        };
        let mut diff = client.call(request)?;
        let changes = Changes {
            files: std::mem::take(&mut diff.files),
            patch: Patch::read(std::mem::take(&mut diff.text)),
            seen: diff.seen.drain(..).collect(),
            comments: client.call(ListComments { target, all: false })?.items,
        };
        Ok((diff, changes))
    }
}

/// Opens the review of the session in a terminal.
pub fn open(workbench: &mut Workbench, target: &str) {
    let Some(tile) = workbench.pool.tiles.get(target) else { return };
    let (name, endpoint) = (tile.item.name.clone(), Some(tile.item.endpoint_id.clone()));
    let (pane, target) = (target.to_owned(), tile.lasting_target());
    workbench.work_before_keys(fetching(target.clone(), Turns::All), |workbench, fetched| {
        match fetched {
            Ok((diff, _)) if diff.last_turn == 0 => {
                workbench.show_notice(&format!("{name} has had no agent's turn to review"))
            }
            Ok(fetched) => {
                let mut review = Review { target, pane, name, endpoint, ..Review::default() };
                review.take_changes(Turns::All, fetched);
                workbench.open(review);
            }
            Err(error) => explain(workbench, &error),
        }
    });
}

fn turn_row(turn: &Turn) -> (String, String) {
    let words = match turn.undoes {
        Some(number) => format!("(undoes turn {number})"),
        None => brief(turn.prompt.as_deref().unwrap_or_default(), 200),
    };
    let note = turn.undone_by.map_or_else(|| turn.changes_in_words(), |_| "undone".to_owned());
    (format!("Turn {}  {words}", turn.number), note)
}

impl Review {
    fn take_changes(&mut self, turns: Turns, (diff, changes): (SessionDiff, Changes)) {
        if turns != self.turns {
            (self.cursor, self.top) = (0, 0);
        }
        (self.turns, self.changes, self.root) = (turns, changes, diff.root);
        self.warnings = diff.warnings;
        self.warnings.extend(diff.truncated.then(|| "the patch is cut at 12 MiB".to_owned()));
        if !matches!(turns, Turns::One(_)) {
            self.looked_up_to = Some(diff.last_ended_turn);
        }
        self.lay_out();
    }

    pub(super) fn load(&self, turns: Turns, workbench: &mut Workbench) {
        workbench.work_before_keys(
            fetching(self.target.clone(), turns),
            move |workbench, fetched| match fetched {
                Ok(fetched) => {
                    with_review(workbench, |review, _| review.take_changes(turns, fetched))
                }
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
        ask(workbench, ListTurns { target: self.target.clone() }, |_, workbench, turns| {
            let general = [(Turns::All, "All turns"), (Turns::New, "New since your last look")];
            let general = general.map(|(turns, words)| (turns, (words.to_owned(), String::new())));
            let each =
                turns.items.iter().rev().map(|turn| (Turns::One(turn.number), turn_row(turn)));
            let (choices, rows): (Vec<_>, _) = general.into_iter().chain(each).unzip();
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
        workbench.request(MarkReviewed { target: self.target.clone(), up_to_turn: None, files });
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
        let place = self.endpoint.clone().map(|endpoint| (endpoint, self.root.clone()));
        workbench.edit_file(Path::new(&self.changes.files[file].path), line, place);
    }

    /// Notes that the person has looked at the turns so far.
    pub(super) fn finish(&self, workbench: &Workbench) -> Next {
        workbench.request(MarkReviewed {
            target: self.target.clone(),
            up_to_turn: self.looked_up_to,
            files: Vec::new(),
        });
        Next::Close
    }
}
