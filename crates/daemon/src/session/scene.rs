//! One instant of a terminal, and writes that are done only if nothing has happened since.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use ttypool_protocol::agent::Status;
use ttypool_protocol::keeper::{Guard, Reply, Request, Snapshot, Write, WriteOutcome};
use ttypool_protocol::shell::Waiting;
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Bytes, Code, Error, Result};
use ttypool_status::speech::letters;
use ttypool_status::{Definition, Sighting};

use super::keyboard::Stroke;
use super::plain::{Activity, Evidence};
use super::{Handle, age, typing};
use crate::keeper::{self, Link};
use crate::record::Record;

/// For a screen that keeps changing.
const LOOK_INTERVAL: Duration = Duration::from_millis(5);
/// The effect of someone's key may take this long to show.
const KEY_TAKEN: Duration = Duration::from_millis(700);
const WRITE_PATIENCE_MS: u64 = 10_000;
/// Each of these may tell of a dialog, or of someone else at the keyboard.
const TELLING: [&str; 7] = ["hook", "osc", "shell", "title", "write", "foreground", "echo"];

pub struct Scene<'a> {
    pub(super) handle: &'a Handle,
    link: Link,
    pub snapshot: Snapshot,
    /// It takes the journal and the screen of `snapshot` into account.
    pub record: Record,
    pub rules: &'a Definition,
    pub sighting: Sighting,
}

pub enum Readiness {
    Ready,
    Asking,
    /// It is starting or working, or about to react to a key.
    Busy,
    /// The input box holds text that the daemon typed.
    OwnDraft,
    /// This is the refusal, if it stays so.
    Hindered(Error),
}

impl Handle {
    pub async fn scene(&self) -> Result<Scene<'_>> {
        let Self { pool, terminal } = self;
        let (link, snapshot) = keeper::while_running(pool, terminal, async |mut link| {
            loop {
                match link.look(self.needs_reader()).await? {
                    half_drawn if half_drawn.state.modes.synchronized => sleep(LOOK_INTERVAL).await,
                    snapshot => return Ok((link, snapshot)),
                }
            }
        })
        .await?;
        terminal.until(|record| record.journal >= snapshot.journal || !record.is_running()).await;
        self.look(&snapshot).await;
        terminal.require_running()?;
        let record = terminal.record();
        let rules = record.tracker.rules(&pool.agents).unwrap_or(Definition::plain());
        let sighting = rules.look(super::handle::rows_to_read(&record, &snapshot));
        Ok(Scene { handle: self, link, snapshot, record, rules, sighting })
    }
}

impl Scene<'_> {
    pub fn evidence(&self) -> Evidence<'_> {
        Evidence::of(&self.record, &self.snapshot)
    }

    pub fn has_agent(&self) -> bool {
        self.record.tracker.has_agent()
    }

    pub fn status(&self) -> Status {
        match self.record.tracker.agent() {
            Some(agent) if self.has_agent() || agent.question.is_some() => agent.status,
            None if self.has_agent() => Status::Starting,
            _ => self.evidence().activity().status(),
        }
    }

    /// An agent that only waits for its background work is not at work: it takes a prompt.
    pub fn is_at_work(&self) -> bool {
        matches!(self.status(), Status::Starting | Status::Running)
            && !(self.record.tracker.awaits_background() && self.sighting.shows_box())
    }

    pub fn is_asking(&self) -> bool {
        self.record.tracker.blocking_question().is_some()
    }

    /// Whether keys would go to an input box, whatever is in it.
    pub fn attention(&self) -> Readiness {
        let (tracker, target) = (&self.record.tracker, self.record.target());
        let hindered = |why: &str, hint: &str| {
            Readiness::Hindered(Error::new(Code::Conflict, format!("{target} {why}")).hint(hint))
        };
        match self.status() {
            _ if self.is_asking() => Readiness::Asking,
            _ if self.sighting.dialog().is_some() => Readiness::Busy,
            _ if !self.has_agent() => Readiness::Ready,
            _ if self.is_at_work() => Readiness::Busy,
            Status::Unknown => hindered(
                "is not known to be idle",
                "`ttypool session explain` shows why; `ttypool hooks install` may help",
            ),
            _ if tracker.is_box_hidden() || tracker.is_suspended() => hindered(
                "does not show its input box",
                "the person may be using it; `ttypool session read` shows the screen",
            ),
            _ => Readiness::Ready,
        }
    }

    pub fn readiness(&self) -> Readiness {
        let keyboard = &self.record.keyboard;
        let (has_text, is_ours) = match &self.sighting.draft {
            Some(draft) => {
                let is_our_text = Fingerprint::of(&letters(draft)) == keyboard.pasted_letters;
                (!draft.is_empty(), keyboard.is_ours() || (is_our_text && !keyboard.is_line_open))
            }
            None if keyboard.is_line_open => (!self.evidence().is_input_empty(), false),
            None => (keyboard.has_leftover, true),
        };
        let activity = (!self.has_agent()).then(|| self.evidence().activity());
        match (self.attention(), activity) {
            (Readiness::Ready, Some(Activity::Running)) => return Readiness::Busy,
            (Readiness::Ready, Some(Activity::Asking(what))) => {
                let message = format!("{} is not at a prompt: {what}", self.record.target());
                let hint = "the prompt was not sent; `ttypool terminal send` types into anything";
                return Readiness::Hindered(Error::new(Code::Conflict, message).hint(hint));
            }
            _ => {}
        }
        match self.attention() {
            Readiness::Ready if has_text && !is_ours => {
                Readiness::Hindered(self.draft_in_the_way())
            }
            Readiness::Ready if keyboard.key_at.is_some_and(|at| age(at) < self.key_taken()) => {
                Readiness::Busy
            }
            Readiness::Ready if has_text => Readiness::OwnDraft,
            Readiness::Ready if self.is_at_work() => Readiness::Busy,
            other => other,
        }
    }

    /// How long the effect of someone's key may take to show.
    fn key_taken(&self) -> Duration {
        let has_read_it = !self.has_agent()
            && self.snapshot.reader.is_shell
            && self.snapshot.reader.waiting > Waiting::Unknown;
        if has_read_it { Duration::ZERO } else { KEY_TAKEN }
    }

    pub fn draft_in_the_way(&self) -> Error {
        let message = format!("someone has typed into {}, and not sent it", self.record.target());
        Error::new(Code::Conflict, message)
            .hint("the prompt was not sent; send it again once they have sent or cleared theirs")
    }

    /// Returns false, having written nothing, if the screen or the journal has moved on.
    pub async fn write(&mut self, stroke: Stroke, author: &str, bytes: Vec<u8>) -> Result<bool> {
        let rows = (0..).zip(self.snapshot.rows.iter().map(|row| row.text().to_owned())).collect();
        let quiet_kinds = TELLING.map(str::to_owned).into();
        let guard = Guard { rows, quiet_kinds, since: self.snapshot.journal };
        self.write_if(guard, stroke, author, bytes).await
    }

    pub async fn press(&mut self, stroke: Stroke, author: &str, key: &str) -> Result<bool> {
        self.write(stroke, author, typing::key(key, &self.snapshot.state.modes)?).await
    }

    /// For a key that is right whatever the screen has come to show.
    pub async fn press_anyway(&mut self, author: &str, key: &str) -> Result<()> {
        let bytes = typing::key(key, &self.snapshot.state.modes)?;
        self.write_if(Guard::default(), Stroke::Key, author, bytes).await.map(drop)
    }

    async fn write_if(
        &mut self,
        guard: Guard,
        stroke: Stroke,
        author: &str,
        bytes: Vec<u8>,
    ) -> Result<bool> {
        let (id, author, bytes) = (stroke.write_id()?, author.to_owned(), Bytes(bytes));
        let write = Write { id, author, bytes, guard, patience_ms: WRITE_PATIENCE_MS };
        let Reply::Written(written) = self.link.ask(&Request::Write(write)).await? else {
            return Err(self.link.unexpected());
        };
        let terminal = &self.handle.terminal;
        terminal
            .until(|record| Some(record.journal) >= written.journal || !record.is_running())
            .await;
        let refuse = |why: &str| {
            Err(Error::new(Code::Conflict, format!("{} {why}", terminal.target()))
                .hint("`ttypool session read` shows what it is doing"))
        };
        match written.outcome {
            WriteOutcome::Complete => Ok(true),
            WriteOutcome::Stalled => refuse("has stopped reading its input"),
            WriteOutcome::LineTooLong => refuse("reads whole lines, and one is too long for that"),
            _ => Ok(false),
        }
    }

    /// Some agents ignore keys while a dialog is new, and show no sign of when that ends.
    pub async fn until_dialog_listens(&self) {
        let pause = Duration::from_millis(self.rules.typing.dialog_pause_ms.into());
        sleep(pause.saturating_sub(self.record.tracker.dialog_since().map_or(pause, age))).await;
    }

    pub async fn record_changed(self) {
        self.handle.changed_from(&self.record).await;
    }

    /// Returns when there is more to see, or after `patience`.
    pub async fn changed(mut self, patience: Duration) {
        let request = Request::Changed { revision: self.snapshot.revision };
        let drawn = async { tokio::join!(self.link.ask(&request), sleep(LOOK_INTERVAL)) };
        let changed = async {
            tokio::select! {
                _ = drawn => {}
                () = self.handle.changed_from(&self.record) => {}
            }
        };
        let _ = timeout(patience, changed).await;
    }
}
