//! `session undo`, and telling the agent of it.

use std::sync::Arc;

use ttypool_delivery::PromptNumber;
use ttypool_pool::{Call, Perform, Terminal};
use ttypool_protocol::ops::{One, UndoTurn};
use ttypool_protocol::review::{Content, Turn};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, RequestId, Result, now};

use crate::review_file::{Line, ReviewFile, StoredTurn};
use crate::{Reviews, diff, snapshots};

const MAX_NAMED_FILES: usize = 30;

fn refusal(message: String, hint: &str) -> Error {
    Error::new(Code::Conflict, message).hint(hint)
}

impl ReviewFile {
    fn undo(&mut self, number: Option<u64>, request_id: RequestId) -> Result<One<Turn>> {
        // A daemon that died after it had stored this undo may not have changed every file yet.
        let first_try =
            self.turns.last().filter(|last| last.request_id.as_ref() == Some(&request_id));
        let first_try = first_try.map(|stored| stored.turn.clone());
        let latest = self
            .turns
            .iter()
            .rfind(|own| !own.turn.files.is_empty() || own.turn.no_snapshot.is_some());
        let number = first_try
            .as_ref()
            .and_then(|own| own.undoes)
            .or(number)
            .or(latest.map(|own| own.turn.number));
        let number = number.ok_or_else(|| {
            refusal("no turn has changed a file".into(), "there is nothing to undo")
        })?;
        let undone = self.numbered(number)?.clone();
        if self.turns.last().is_some_and(|last| last.turn.ended_at.is_none()) {
            return Err(refusal(
                "a turn is under way".into(),
                "wait for its end, or `ttypool session interrupt` it",
            ));
        }
        let mut warnings = diff::warnings(&undone.turn);
        let Some((place, span)) = undone.place.as_ref().zip(undone.span.as_ref()) else {
            return Err(refusal(warnings.join("; "), "reverse it by hand, or with git"));
        };
        let stays = undone
            .turn
            .files
            .iter()
            .filter(|file| matches!(file.content, Content::Submodule | Content::TooLarge));
        warnings.extend(
            stays.map(|file| format!("{:?} stays as it is: {}", file.path, file.remarks())),
        );
        let snapshots = snapshots(place);
        let reversal = snapshots.reversal(span).map_err(|error| Error {
            message: format!("turn {number} cannot be undone: {error}"),
            ..error
        })?;
        if let Some(item) = first_try {
            return reversal.apply().map(|()| One { item, warnings });
        }
        if reversal.is_empty() {
            return Err(refusal(
                format!("the files have no change of turn {number}"),
                "there is nothing to undo",
            ));
        }
        snapshots.keep(&self.uid, reversal.span.start())?;
        snapshots.keep(&self.uid, reversal.span.end())?;
        let item = Turn {
            number: self.next_number(),
            undoes: Some(number),
            started_at: now(),
            ended_at: Some(now()),
            files: snapshots.compare([&reversal.span])?.files()?,
            ..Turn::default()
        };
        self.put_turn(StoredTurn {
            turn: item.clone(),
            status_number: self.turns.last().map_or(0, |last| last.status_number),
            place: Some(place.clone()),
            span: Some(reversal.span.clone()),
            request_id: Some(request_id),
            ..StoredTurn::default()
        })?;
        self.prepared = None;
        if let Err(error) = reversal.apply() {
            return self.add(Line::FailedUndo(item.number)).and(Err(error));
        }
        Ok(One { item, warnings })
    }
}

impl Perform<Reviews> for UndoTurn {
    async fn perform(self, reviews: &Arc<Reviews>, call: Call<Self>) -> Result<One<Turn>> {
        let terminal = call.find(&self.target)?;
        reviews.catch_up(&terminal, move |file| file.undo(self.turn, call.request_id)).await
    }
}

/// Returns the words that tell an agent of these undos.
fn news(undos: &[&Turn]) -> String {
    let files = undos.iter().flat_map(|undo| &undo.files);
    let paths: std::collections::BTreeSet<_> =
        files.flat_map(|file| file.old_path.iter().chain([&file.path])).collect();
    if paths.is_empty() {
        return String::new();
    }
    // Quoting keeps a control character in a name from being typed as a key.
    let mut names: Vec<_> =
        paths.iter().take(MAX_NAMED_FILES).map(|path| format!("{:?}", brief(path, 200))).collect();
    names.extend(
        (paths.len() > MAX_NAMED_FILES).then(|| format!("{} more", paths.len() - MAX_NAMED_FILES)),
    );
    format!(
        "Note: an undo of earlier work has changed these files since your last turn: {}. Read them again before you rely on them, and do not redo that work unasked.\n\n",
        names.join(", ")
    )
}

impl Reviews {
    /// Returns the words about the undos that the agent has not heard of, to go before `prompt`.
    pub(crate) async fn news_of_undos(
        &self,
        terminal: &Terminal,
        prompt: PromptNumber,
    ) -> Result<String> {
        let undos = |file: &mut ReviewFile| {
            let undos = file.turns.iter().filter(|stored| stored.turn.undoes.is_some());
            Ok(undos.map(|stored| (stored.turn.number, stored.told_with)).collect::<Vec<_>>())
        };
        let is_typed = terminal
            .read(|record| record.prompts().find(prompt).is_some_and(|own| !own.is_untyped()));
        let mut untold = Vec::new();
        for (number, told_with) in self.with_file(&terminal.uid, undos).await? {
            let is_untold = match told_with {
                Some(own) if own == prompt => true,
                // The text of a prompt that has been typed must stay as it is.
                _ if is_typed => false,
                Some(earlier) => {
                    let stored = self.pool.registry().prompt(&terminal.uid, earlier).await;
                    stored
                        .is_ok_and(|stored| stored.ending.is_some_and(|ending| !ending.was_sent()))
                }
                None => true,
            };
            untold.extend(is_untold.then_some(number));
        }
        if untold.is_empty() {
            return Ok(String::new());
        }
        self.with_file(&terminal.uid, move |file| {
            for number in &untold {
                file.put_turn(StoredTurn {
                    told_with: Some(prompt),
                    ..file.numbered(*number)?.clone()
                })?;
            }
            let undos = untold.iter().map(|number| Ok(&file.numbered(*number)?.turn));
            Ok(news(&undos.collect::<Result<Vec<_>>>()?))
        })
        .await
    }
}
