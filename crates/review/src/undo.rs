//! `session undo`, and telling the agent of it.

use std::sync::Arc;

use ttypool_delivery::PromptNumber;
use ttypool_integration::undo_notes::{self, Note, UndoNotes};
use ttypool_pool::{Call, Perform, Terminal, blocking};
use ttypool_protocol::ops::{One, UndoTurn};
use ttypool_protocol::review::{Content, Turn};
use ttypool_protocol::{Code, Error, RequestId, Result, now};

use crate::review_file::{Line, ReviewFile, StoredTurn};
use crate::{Reviews, diff, snapshots};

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
        let notes = UndoNotes::of(reviews.pool.places(), &terminal.uid);
        let undo = move |file: &mut ReviewFile| {
            let One { item, mut warnings } = file.undo(self.turn, call.request_id)?;
            let paths = item.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path]));
            let noted = notes.add(item.number, &Vec::from_iter(paths));
            warnings
                .extend(noted.err().map(|error| format!("the agent will not be told: {error}")));
            Ok(One { item, warnings })
        };
        reviews.catch_up(&terminal, undo).await
    }
}

impl Reviews {
    /// Returns the words about the undos that the agent has not heard of, to go before `prompt`.
    pub(crate) async fn news_of_undos(
        &self,
        terminal: &Terminal,
        prompt: PromptNumber,
    ) -> Result<String> {
        let notes = UndoNotes::of(self.pool.places(), &terminal.uid);
        let is_typed = terminal
            .read(|record| record.prompts().find(prompt).is_some_and(|own| !own.is_untyped()));
        let (mut untold, mut told) = (Vec::new(), Vec::new());
        for note in blocking(move || Ok(notes.all())).await? {
            let is_untold = match note.prompt.map(PromptNumber) {
                Some(own) if own == prompt => true,
                // The text of a prompt that has been typed must stay as it is.
                _ if is_typed => continue,
                Some(earlier) => {
                    let stored = self.pool.registry().prompt(&terminal.uid, earlier).await;
                    match stored.map(|stored| stored.ending) {
                        Ok(None) => continue,
                        ending => ending.is_ok_and(|own| own.is_some_and(|own| !own.was_sent())),
                    }
                }
                None => true,
            };
            if is_untold { untold.push(note) } else { told.push(note) }
        }
        if untold.is_empty() && told.is_empty() {
            return Ok(String::new());
        }
        blocking(move || {
            told.into_iter().for_each(Note::delete);
            let taken = untold.into_iter().filter_map(|note| note.give_to(prompt.0));
            Ok(undo_notes::in_words(&Vec::from_iter(taken)))
        })
        .await
    }
}
