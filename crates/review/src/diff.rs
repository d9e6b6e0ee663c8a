//! `session turns` and `session diff`, and the marks of what the person has reviewed.

use std::sync::Arc;

use ttypool_plan::files::text_of;
use ttypool_pool::{Call, Perform};
use ttypool_protocol::ops::{DiffSession, ListTurns, Many, MarkReviewed, SessionDiff};
use ttypool_protocol::review::{Content, Turn};
use ttypool_protocol::{Bytes, Code, Error, Result};

use crate::review_file::{Line, ReviewFile, StoredTurn};
use crate::{Reviews, snapshots, spoken};

/// With its exact form beside it, a patch must fit in one reply.
pub const MAX_PATCH_BYTES: usize = 12 << 20;

/// Returns what a reader of this turn's changes should know.
pub fn warnings(turn: &Turn) -> Vec<String> {
    let number = turn.number;
    let mut warnings = Vec::from_iter(
        turn.no_snapshot.as_ref().map(|why| format!("turn {number} has no snapshot: {why}")),
    );
    if !turn.shared_with.is_empty() {
        let others = turn.shared_with.join(", ");
        warnings.push(format!(
            "turn {number} shared its checkout with {others}, and may have edits from there"
        ));
    }
    if turn.is_approximate {
        warnings.push(format!(
            "turn {number} got a snapshot late, so some of its edits may be in another turn"
        ));
    }
    warnings
}

impl ReviewFile {
    /// Returns the turns and undos, each with the undo that holds for it.
    pub fn listed(&self) -> Vec<Turn> {
        let mut turns: Vec<_> = self.turns.iter().map(|stored| stored.turn.clone()).collect();
        for index in (0..turns.len()).rev() {
            let Turn { number, undoes: Some(undone), undone_by: None, .. } = turns[index] else {
                continue;
            };
            if let Some(turn) = turns.get_mut((undone as usize).wrapping_sub(1)) {
                turn.undone_by = turn.undone_by.or(Some(number));
            }
        }
        turns
    }

    pub fn numbered(&self, number: u64) -> Result<&StoredTurn> {
        self.turns.get((number as usize).wrapping_sub(1)).ok_or_else(|| {
            let message = if self.turns.is_empty() {
                "it has had no turn".to_owned()
            } else {
                format!("it has no turn {number}")
            };
            Error::new(Code::NotFound, message).hint("`ttypool session turns` lists them")
        })
    }

    fn diff(&self, request: &DiffSession) -> Result<SessionDiff> {
        let last_turn = self.turns.len() as u64;
        let chosen = match request.turn.or(request.last.then_some(last_turn)) {
            Some(number) => std::slice::from_ref(self.numbered(number)?),
            None if request.new => {
                self.turns.get(self.reviewed_up_to as usize..).unwrap_or_default()
            }
            None => &self.turns,
        };
        let last_ended = self.turns.iter().rfind(|stored| stored.turn.ended_at.is_some());
        let mut diff = SessionDiff {
            last_turn,
            last_ended_turn: last_ended.map_or(0, |stored| stored.turn.number),
            warnings: chosen.iter().flat_map(|stored| warnings(&stored.turn)).collect(),
            ..SessionDiff::default()
        };
        let with_snapshot = chosen.iter().rfind(|stored| stored.turn.no_snapshot.is_none());
        let Some(place) = with_snapshot.and_then(|stored| stored.place.as_ref()) else {
            let refusal = diff.warnings.pop().map(|why| {
                Error::new(Code::Conflict, why).hint("`git diff` shows what a checkout has")
            });
            return refusal.map_or(Ok(diff), Err);
        };
        let snapshots = snapshots(place);
        let mut spans = Vec::new();
        for StoredTurn { turn, place: own, start, span, .. } in
            chosen.iter().filter(|own| own.turn.no_snapshot.is_none())
        {
            if own.as_ref() != Some(place) {
                diff.warnings
                    .push(format!("turn {} was in another checkout, and is left out", turn.number));
                continue;
            }
            diff.turns.push(turn.number);
            match start {
                Some(start) => {
                    spans.push(snapshots.span(start.clone(), snapshots.take()?, turn.started_at)?)
                }
                None => spans.extend(span.clone().filter(|_| !turn.files.is_empty())),
            }
        }
        let comparison = snapshots.compare(&spans)?;
        diff.root = text_of(&place.root);
        let same_turn =
            chosen.iter().rfind(|own| spans.len() == 1 && own.span.as_ref() == spans.first());
        let kept = || Some((same_turn?.turn.files.clone(), self.kept_patch(&comparison.id())?));
        let mut patch;
        (diff.files, patch) = match (request.stat, request.binary) {
            (true, _) => (comparison.files()?, Vec::new()),
            (_, true) => (comparison.files()?, comparison.whole_patch()?),
            _ => kept().map_or_else(|| comparison.files_and_patch(), Ok)?,
        };
        let seen =
            diff.files.iter().filter(|file| self.seen.get(&file.path) == Some(&file.version));
        diff.seen = seen.map(|file| file.path.clone()).collect();
        let too_large = diff.files.iter().filter(|file| file.content == Content::TooLarge);
        diff.warnings.extend(
            too_large.map(|file| {
                format!("{:?} has changed, but is too large for a snapshot", file.path)
            }),
        );
        diff.truncated = patch.len() > MAX_PATCH_BYTES;
        patch.truncate(MAX_PATCH_BYTES);
        diff.text = String::from_utf8_lossy(&patch).into_owned();
        diff.exact = (diff.text.as_bytes() != patch && !diff.truncated).then_some(Bytes(patch));
        Ok(diff)
    }
}

impl Perform<Reviews> for ListTurns {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, reviews: &Arc<Reviews>, call: Call<Self>) -> Result<Many<Turn>> {
        let terminal = call.find(&self.target)?;
        reviews.sessions.handle(Arc::clone(&terminal)).read_transcript().await;
        let mut items = reviews.catch_up(&terminal, |file| Ok(file.listed())).await?;
        let said = call.pool.registry().conversation(&terminal.uid, 0..u64::MAX >> 1, None).await?;
        spoken::fill_in(&mut items, &said);
        Ok(Many { warnings: items.iter().flat_map(warnings).collect(), items })
    }
}

impl Perform<Reviews> for DiffSession {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, reviews: &Arc<Reviews>, call: Call<Self>) -> Result<SessionDiff> {
        let terminal = call.find(&self.target)?;
        let diff = reviews.catch_up(&terminal, move |file| file.diff(&self)).await?;
        Ok(SessionDiff { target: terminal.target(), ..diff })
    }
}

impl Perform<Reviews> for MarkReviewed {
    async fn perform(self, reviews: &Arc<Reviews>, call: Call<Self>) -> Result<()> {
        if !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the user can mark work as reviewed")
                .hint("leave it for them"));
        }
        let terminal = call.find(&self.target)?;
        let mark = move |file: &mut ReviewFile| {
            let further = self
                .up_to_turn
                .filter(|number| (file.reviewed_up_to + 1..file.next_number()).contains(number));
            let seen = self.files.into_iter().map(|(path, version)| Line::Seen(path, version));
            further
                .map(Line::ReviewedUpTo)
                .into_iter()
                .chain(seen)
                .try_for_each(|line| file.add(line))
        };
        reviews.with_file(&terminal.uid, mark).await
    }
}
