//! `session turns`, `diff` and `undo`.

use std::io::IsTerminal;

use ttypool_client::Client;
use ttypool_protocol::ops::{DiffSession, ListTurns, UndoTurn};
use ttypool_protocol::review::{ChangedFile, Turn};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error};

use super::Target;
use crate::commands::planning::{many, one, warn};
use crate::output::{Outcome, Output, Tint, age, patch};
use crate::table::Table;

/// A turn's number, or `None` for the last.
#[derive(Clone, Copy)]
struct TurnNumber(Option<u64>);

fn turn_number(text: &str) -> Result<TurnNumber, &'static str> {
    match text.trim().parse() {
        Ok(number) => Ok(TurnNumber(Some(number))),
        Err(_) if text.trim().eq_ignore_ascii_case("last") => Ok(TurnNumber(None)),
        Err(_) => Err("write a turn's number, or `last`"),
    }
}

/// Print what a session has changed, as a patch that `git apply` takes
///
/// With no turn, it has each file that any turn has changed: from how the first of those turns
/// found it to how the last left it.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool session diff shop --stat
  ttypool session diff shop --turn last")]
pub struct Diff {
    #[command(flatten)]
    session: Target,
    /// Only this turn, by its number or as `last`
    #[arg(long, value_name = "N", value_parser = turn_number)]
    turn: Option<TurnNumber>,
    /// Only the turns since you last reviewed it in the workbench
    #[arg(long, conflicts_with = "turn")]
    new: bool,
    /// Only the files, and how much each has changed
    #[arg(long)]
    stat: bool,
}

/// Reverse the changes of one turn, and keep all later edits
///
/// If a later edit clashes with it, nothing changes and the exit code is 5. An undo is listed with
/// the turns, and can be undone too. The agent is told with its next prompt.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ttypool session undo shop --turn 2")]
pub struct Undo {
    #[command(flatten)]
    session: Target,
    /// The turn's number [default: the latest that changed a file, which may be an undo]
    #[arg(long, value_name = "N", value_parser = turn_number)]
    turn: Option<TurnNumber>,
}

fn files_table(files: &[ChangedFile]) -> Table {
    let mut table = Table::default();
    for file in files {
        table.push([
            (format!("+{}", file.added), Tint::Green),
            (format!("-{}", file.removed), Tint::Red),
            (file.path.clone(), Tint::Plain),
            (file.remarks(), Tint::Dim),
        ]);
    }
    table
}

fn turns_table(turns: &[Turn]) -> Table {
    let mut table = Table::default();
    table.heading(["TURN", "BEGAN", "OUTCOME", "CHANGES", "PROMPT"]);
    for turn in turns {
        let outcome = match (turn.undone_by, turn.ended_at, turn.outcome) {
            (Some(undo), ..) => format!("undone by {undo}"),
            (_, None, _) => "running".to_owned(),
            (.., outcome) => outcome.map_or("-", |outcome| outcome.name()).to_owned(),
        };
        let words = brief(&turn.cause(), 200);
        let cells = [
            turn.number.to_string(),
            age(turn.started_at),
            outcome,
            turn.changes_in_words(),
            words,
        ];
        table
            .push(cells.map(|cell| {
                (cell, if turn.undone_by.is_some() { Tint::Dim } else { Tint::Plain })
            }));
    }
    table
}

pub fn list(target: String, client: &Client, out: &Output) -> Outcome {
    many(
        out,
        "session_turns",
        &client.call(ListTurns { target })?,
        "it has had no turn",
        turns_table,
    )
}

impl Diff {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let is_for_git = !out.is_json() && !std::io::stdout().is_terminal();
        let diff = client.call(DiffSession {
            target: self.session.target,
            turn: self.turn.and_then(|TurnNumber(number)| number),
            last: matches!(self.turn, Some(TurnNumber(None))),
            new: self.new,
            stat: self.stat,
            binary: is_for_git,
        })?;
        warn(out, &diff.warnings);
        if diff.truncated && is_for_git {
            let error = Error::new(Code::Failed, "the patch is larger than 12 MiB");
            return Err(error.hint("--turn gives one turn's, and --stat lists every file").into());
        } else if diff.truncated {
            out.note("it is cut at 12 MiB; --stat lists every file");
        } else if diff.files.is_empty() && !out.is_json() {
            out.note("no file has changed");
        }
        match &diff.exact {
            Some(exact) if is_for_git => out.write(&exact.0).map(|()| 0),
            _ if self.stat => {
                out.result("session_diff", &diff, || files_table(&diff.files).render(out))
            }
            _ => out.result("session_diff", &diff, || patch(&diff.text, out)),
        }
    }
}

impl Undo {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let turn = self.turn.and_then(|TurnNumber(number)| number);
        let undone = client.call(UndoTurn { target: self.session.target, turn })?;
        if let (Some(number), false) = (undone.item.undoes, out.is_json()) {
            out.note(format!(
                "turn {number} is undone; undoing turn {} brings it back",
                undone.item.number
            ));
        }
        one(out, "session_undone", &undone, |undo| files_table(&undo.files).render(out))
    }
}
