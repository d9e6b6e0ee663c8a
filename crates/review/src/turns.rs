//! Keeping a session's file in step with its status: a snapshot as each turn begins, and as it ends.
//!
//! The status is all that is looked at, and no event. So whatever a daemon has missed, the next finds.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use ttypool_plan::turn_snapshots::{Place, Snapshot, Span};
use ttypool_pool::{Record, Terminal, blocking, log};
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::review::Turn;
use ttypool_protocol::{Code, Error, Result, now};

use crate::review_file::{Prepared, ReviewFile, StoredTurn};
use crate::{Reviews, snapshots};

/// A snapshot that is taken later than this after its moment is late.
const PROMPTLY: SignedDuration = SignedDuration::from_secs(2);
/// A turn that begins this soon after a prompt or an Enter has come of that.
const SOON: SignedDuration = SignedDuration::from_secs(10);
/// The kernel stamps files with a clock that may be this far behind.
const FILE_CLOCK_LAG: SignedDuration = SignedDuration::from_millis(4);
const MISSED: &str = "no daemon followed it, so its edits may be in the turn before it or in none";

#[derive(Clone, Copy, PartialEq)]
pub enum Preparation {
    /// The files stay as they are until the turn begins, since its prompt waits for this.
    ForOurPrompt,
    InCase,
}

/// What a session's status says of its latest turn.
struct Status {
    number: u64,
    began_at: Timestamp,
    /// No edit of this turn is older.
    prompted_at: Timestamp,
    ended_at: Option<Timestamp>,
    outcome: Option<Outcome>,
    earlier_outcome: Option<Outcome>,
    directory: PathBuf,
}

/// Another session that is in a turn, or has been.
struct Other {
    target: String,
    directory: PathBuf,
    ended_at: Option<Timestamp>,
}

pub fn directory_of(record: &Record) -> PathBuf {
    let own = record.tracker().conversation().and_then(|own| own.cwd.as_ref());
    own.or(record.shell_cwd.as_ref()).unwrap_or(&record.cwd).into()
}

impl Status {
    fn of(record: &Record) -> Self {
        let tracker = record.tracker();
        let turn = tracker.turn();
        let entered_at = record.session.keyboard().entered_at();
        let is_its_enter = (turn.began_at - SOON..=turn.began_at).contains(&entered_at);
        // An agent that has left has taken the time of its last status with it.
        let has_time = tracker.agent().is_some() || !record.is_running();
        let ended_at = if has_time { record.status_since() } else { now() };
        Self {
            number: turn.number,
            began_at: turn.began_at,
            prompted_at: if is_its_enter { entered_at } else { turn.began_at } - FILE_CLOCK_LAG,
            ended_at: (!turn.is_open).then_some(ended_at.max(turn.began_at)),
            outcome: turn.outcome(),
            earlier_outcome: tracker
                .turn_numbered(turn.number.saturating_sub(1))
                .and_then(|own| own.outcome()),
            directory: directory_of(record),
        }
    }
}

impl ReviewFile {
    /// The latest turn that is no undo.
    fn last_turn(&self) -> Option<&StoredTurn> {
        self.turns.iter().rfind(|stored| stored.turn.undoes.is_none())
    }

    fn catch_up(&mut self, status: &Status, others: &[Other]) -> Result<()> {
        let known = self.turns.last().map_or(0, |stored| stored.status_number);
        if status.number > known {
            let outcome = status.earlier_outcome.filter(|_| status.number == known + 1);
            self.end_turn(status.prompted_at, outcome, others)?;
            for status_number in known + 1..status.number {
                let at = status.began_at;
                let no_snapshot = Some(MISSED.to_owned());
                let turn = Turn {
                    number: self.next_number(),
                    started_at: at,
                    ended_at: Some(at),
                    no_snapshot,
                    ..Turn::default()
                };
                self.put_turn(StoredTurn { turn, status_number, ..StoredTurn::default() })?;
            }
            self.begin_turn(status)?;
        }
        match (status.ended_at, self.last_turn()) {
            (Some(at), Some(last)) if last.turn.ended_at.is_none() => {
                self.end_turn(at, status.outcome, others)
            }
            // Later evidence may show that a turn which seemed to complete has failed.
            (Some(_), Some(last))
                if last.turn.outcome != status.outcome && status.outcome.is_some() =>
            {
                let turn = Turn { outcome: status.outcome, ..last.turn.clone() };
                self.put_turn(StoredTurn { turn, ..last.clone() })
            }
            _ => Ok(()),
        }
    }

    fn begin_turn(&mut self, status: &Status) -> Result<()> {
        let turn =
            Turn { number: self.next_number(), started_at: status.began_at, ..Turn::default() };
        let place = Place::around(&status.directory);
        let mut stored =
            StoredTurn { turn, status_number: status.number, place, ..StoredTurn::default() };
        match stored.place.as_ref().map(|place| self.first_snapshot(place, status)) {
            Some(Ok((snapshot, is_approximate))) => {
                stored.start = Some(snapshot);
                stored.turn.is_approximate = is_approximate;
            }
            Some(Err(error)) => stored.turn.no_snapshot = Some(error.with_next_step()),
            None => {
                let reason = format!("{} is in no git checkout", status.directory.display());
                stored.turn.no_snapshot = Some(reason);
            }
        }
        self.put_turn(stored)
    }

    /// Returns the files as they were when the turn began, and whether that is only approximate.
    fn first_snapshot(&mut self, place: &Place, status: &Status) -> Result<(Snapshot, bool)> {
        let snapshots = snapshots(place);
        let prepared = self.prepared.take().filter(|prepared| prepared.place == *place);
        let last =
            self.turns.iter().rfind(|own| own.span.is_some() && own.place.as_ref() == Some(place));
        let earlier = prepared
            .as_ref()
            .map(|own| &own.snapshot)
            .or(last.and_then(|own| own.span.as_ref()).map(Span::end));
        let is_just_before = |at| (status.began_at - SOON..=status.began_at).contains(&at);
        let is_late = now().duration_since(status.began_at) > PROMPTLY;
        let (snapshot, has_changed_since) = match earlier {
            Some(earlier)
                if prepared
                    .as_ref()
                    .and_then(|own| own.for_prompt_at)
                    .is_some_and(is_just_before) =>
            {
                (earlier.clone(), false)
            }
            Some(earlier) => snapshots.take_as_of(status.prompted_at, earlier)?,
            None if is_late => {
                return Err(Error::new(Code::Failed, "no daemon followed it as it began").hint(""));
            }
            None => (snapshots.take()?, false),
        };
        snapshots.keep(&self.uid, &snapshot)?;
        Ok((snapshot, is_late && has_changed_since))
    }

    /// Ends the turn that is under way, if one is.
    fn end_turn(
        &mut self,
        at: Timestamp,
        outcome: Option<Outcome>,
        others: &[Other],
    ) -> Result<()> {
        let Some(mut stored) =
            self.last_turn().filter(|last| last.turn.ended_at.is_none()).cloned()
        else {
            return Ok(());
        };
        let turn = &mut stored.turn;
        turn.ended_at = Some(at.max(turn.started_at));
        turn.outcome = outcome;
        if let Some((place, start)) = stored.place.as_ref().zip(stored.start.take()) {
            let overlaps = |other: &&Other| other.ended_at.is_none_or(|end| end > turn.started_at);
            let is_here = |other: &&Other| Place::around(&other.directory).as_ref() == Some(place);
            turn.shared_with = others
                .iter()
                .filter(overlaps)
                .filter(is_here)
                .map(|own| own.target.clone())
                .collect();
            let snapshots = snapshots(place);
            let is_late = now().duration_since(at) > PROMPTLY;
            let finish = || {
                let (end, has_changed_since) = snapshots.take_as_of(at, &start)?;
                if end != start {
                    snapshots.keep(&self.uid, &end)?;
                }
                let span = snapshots.span(start, end, turn.started_at)?;
                let comparison = snapshots.compare([&span])?;
                let patch;
                (turn.files, patch) = comparison.files_and_patch()?;
                self.keep_patch(&comparison.id(), patch);
                turn.is_approximate |= is_late && has_changed_since;
                Ok::<_, Error>(span)
            };
            match finish() {
                Ok(span) => stored.span = Some(span),
                Err(error) => stored.turn.no_snapshot = Some(error.with_next_step()),
            }
        }
        self.put_turn(stored)
    }
}

impl Reviews {
    /// Returns a session's turns as they are stored. It takes no snapshot.
    pub async fn stored_turns(&self, terminal: &Terminal) -> Result<Vec<Turn>> {
        let mut file = self.lock(&terminal.uid).await;
        blocking(move || file.load().map(|()| file.listed())).await
    }

    /// Brings a session's file up to date with its status, and then lets `work` have it.
    pub(crate) async fn catch_up<T: Send + 'static>(
        &self,
        terminal: &Terminal,
        work: impl FnOnce(&mut ReviewFile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut file = self.lock(&terminal.uid).await;
        terminal.require_present()?;
        let status = terminal.read(Status::of);
        let other = |record: &Record| {
            let is_other = record.uid != terminal.uid && record.tracker().turn().number > 0;
            is_other.then(|| {
                let Status { directory, ended_at, .. } = Status::of(record);
                Other { target: record.target(), directory, ended_at }
            })
        };
        let may_end_turn = file
            .turns
            .last()
            .is_none_or(|last| last.turn.ended_at.is_none() || last.status_number < status.number);
        let all = if may_end_turn { self.pool.registry().all() } else { Vec::new() };
        let others: Vec<_> = all.iter().filter_map(|own| own.read(other)).collect();
        blocking(move || {
            file.load()?;
            file.catch_up(&status, &others)?;
            work(&mut file)
        })
        .await
    }

    /// Takes a snapshot for the next turn, which may begin to edit before it is seen to begin.
    pub(crate) async fn prepare(
        &self,
        terminal: &Terminal,
        preparation: Preparation,
    ) -> Result<()> {
        let directory = terminal.read(directory_of);
        let prepare = move |file: &mut ReviewFile| {
            let is_in_turn = file.last_turn().is_some_and(|last| last.turn.ended_at.is_none());
            if let Some(place) = Place::around(&directory).filter(|_| !is_in_turn) {
                // If this fails, so does the turn's own snapshot, and the turn then says why.
                let snapshot = snapshots(&place).take().ok();
                let for_prompt_at = (preparation == Preparation::ForOurPrompt).then(now);
                file.prepared =
                    snapshot.map(|snapshot| Prepared { place, snapshot, for_prompt_at });
            }
            Ok(())
        };
        self.catch_up(terminal, prepare).await
    }

    /// Follows the turns in a terminal until its current program has ended.
    pub(crate) async fn follow(self: Arc<Self>, terminal: Arc<Terminal>) {
        let program = terminal.until(|record| record.launching.is_none()).await.pid;
        let look = |record: &Record| {
            let tracker = record.tracker();
            let turn = tracker.turn();
            let is_typed_into = record.session.keyboard().open_line_written_at().is_some();
            let goes_on = record.is_running() && record.is_visible() && record.pid == program;
            (
                goes_on,
                (tracker.has_agent(), is_typed_into && tracker.has_agent()),
                (turn.number, turn.is_open, turn.outcome()),
            )
        };
        let mut last = (true, (false, false), (0, false, None));
        while last.0 {
            let new = look(&terminal.until(|record| look(record) != last).await);
            let (goes_on, (has_agent, is_typed_into), (number, ..)) = new;
            // An agent has started, or someone has begun to type a prompt for it.
            let may_begin = (has_agent && !last.1.0) || (is_typed_into && !last.1.1);
            let followed = match () {
                () if terminal.require_present().is_err() => Ok(()),
                () if goes_on && may_begin => self.prepare(&terminal, Preparation::InCase).await,
                () if number > 0 => self.catch_up(&terminal, |_| Ok(())).await,
                () => Ok(()),
            };
            followed.unwrap_or_else(log);
            last = new;
        }
    }
}
