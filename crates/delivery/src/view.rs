//! One instant of a session: its state together with its screen, and what may be typed into that.

use std::time::Duration;

use jiff::Timestamp;
use ttypool_protocol::agent::Status;
use ttypool_protocol::keeper::{Guard, Snapshot};
use ttypool_protocol::screen::Modes;
use ttypool_protocol::shell::Waiting;
use ttypool_protocol::text::Fingerprint;
use ttypool_protocol::{Code, Error, Result};
use ttypool_status::program::{Activity, ProgramView};
use ttypool_status::speech::letters;
use ttypool_status::{Definition, Sighting};

use crate::context::Context;
use crate::keyboard::WriteKind;
use crate::session::{KEY_SHOWS_WITHIN, SessionState};
use crate::typing;
use crate::write::{GuardedWrite, Wait};

/// A journal entry of one of these kinds may tell of a dialog, or of someone else at the keyboard.
const KINDS_THAT_BLOCK_A_WRITE: [&str; 7] =
    ["hook", "osc", "shell", "title", "write", "foreground", "echo"];

/// A session's state, and a snapshot that the state has taken in.
pub struct SessionView<'a> {
    pub(crate) session: &'a SessionState,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) context: Context<'a>,
    pub(crate) rules: &'a Definition,
    pub(crate) sighting: Sighting,
}

/// Whether a prompt can be typed now.
#[derive(Debug, Clone, PartialEq)]
pub enum Readiness {
    /// It would go into an empty input box.
    Ready,
    /// A question stands.
    Asking,
    /// The program is starting or working, or is about to react to a key.
    Busy,
    /// The input box holds text that the daemon typed.
    OwnDraft,
    /// Something blocks the prompt. If it lasts past the time-out, the sender gets this error.
    Blocked(Error),
}

impl SessionState {
    /// Puts the state together with `snapshot`, which it must have been given as an input.
    pub fn view<'a>(&'a self, snapshot: &'a Snapshot, context: &Context<'a>) -> SessionView<'a> {
        let rules = self.tracker.rules(context.agents).unwrap_or(Definition::plain());
        let sighting = rules.look(self.rows_to_read(snapshot, context));
        SessionView { session: self, snapshot, context: *context, rules, sighting }
    }
}

impl<'a> SessionView<'a> {
    /// What a program that is no agent is doing.
    pub fn program(&self) -> ProgramView<'a> {
        self.session.program(self.snapshot, &self.context)
    }

    /// Whether a live agent is in the terminal.
    pub fn has_agent(&self) -> bool {
        self.session.tracker.has_agent()
    }

    /// The status of the agent or, with none, of whatever runs in the terminal.
    pub fn status(&self) -> Status {
        match self.session.tracker.agent() {
            Some(agent) if self.has_agent() || agent.question.is_some() => agent.status,
            None if self.has_agent() => Status::Starting,
            _ => self.program().activity().status(),
        }
    }

    /// Whether a prompt can be typed now.
    pub fn readiness(&self) -> Readiness {
        let attention = self.attention();
        if attention != Readiness::Ready {
            return attention;
        }
        if !self.has_agent() {
            match self.program().activity() {
                Activity::Running => return Readiness::Busy,
                Activity::Asking(what) => {
                    let error = self.context.conflict(&format!("is not at a prompt: {what}"));
                    return Readiness::Blocked(error.hint(
                        "the prompt was not sent; `ttypool terminal send` types into anything",
                    ));
                }
                _ => {}
            }
        }
        match self.draft() {
            Draft::Anothers => Readiness::Blocked(self.draft_in_the_way()),
            _ if self.may_react_to_key() => Readiness::Busy,
            _ if self.has_not_read(self.session.keyboard.key_at) => {
                Readiness::Blocked(self.draft_in_the_way())
            }
            _ if self.session.tracker.awaits_hook(self.context.now) => Readiness::Busy,
            Draft::Ours => Readiness::OwnDraft,
            Draft::Empty => Readiness::Ready,
        }
    }

    /// The keys that stop what the program is doing. A second Escape at the input box opens a menu
    /// in several agents, so there are none if it is at rest.
    pub fn interrupt_keys(&self) -> Vec<&'a str> {
        let typing = &self.rules.typing;
        let is_in_turn = self.session.tracker.turn().is_open;
        let has_prompt = self.has_agent() && self.session.prompts.under_way().is_some();
        let keys = match self.status() {
            Status::Running | Status::NeedsInput if !self.has_agent() => return vec!["Ctrl-C"],
            _ if self.is_asking() && is_in_turn => &typing.interrupt_at_dialog,
            _ if self.is_asking() => return vec!["Escape"],
            status if status == Status::Running || has_prompt => &typing.interrupt,
            _ => return Vec::new(),
        };
        keys.iter().map(String::as_str).collect()
    }

    /// How long the dialog on the screen still ignores keys. Some agents do while a dialog is new,
    /// and show no sign of when that ends.
    pub fn dialog_listens_in(&self) -> Duration {
        let pause = Duration::from_millis(self.rules.typing.dialog_pause_ms.into());
        let since = self.session.tracker.dialog_since();
        since.map_or(Duration::ZERO, |at| pause.saturating_sub(self.context.age(at)))
    }

    /// A write of a key that is right whatever the screen has come to show.
    pub fn press_anyway(&self, author: &str, key: &str) -> Result<GuardedWrite> {
        Ok(GuardedWrite { guard: Guard::default(), ..self.press(WriteKind::Key, author, key)? })
    }

    /// The Enter that ends a dialog which only follows up a refusal, if that is on the screen.
    pub fn confirm_refusal(&self, author: &str) -> Result<Option<GuardedWrite>> {
        self.sighting
            .asks_to_confirm
            .then(|| self.press(WriteKind::Key, author, "Enter"))
            .transpose()
    }

    /// Whether a refusal may be followed up by another dialog.
    pub fn may_ask_to_confirm(&self) -> bool {
        self.rules.typing.confirm.is_set() && self.sighting.dialog().is_some()
    }

    /// A wait that also ends when the screen changes, or after `timeout`.
    pub fn wait_for_screen(&self, timeout: Duration, reason: &'static str) -> Wait {
        Wait { reason, timeout: Some(timeout), screen: Some(self.snapshot.revision) }
    }

    /// A write that is done only if nothing has happened since this view.
    pub(crate) fn write(&self, kind: WriteKind, author: &str, bytes: Vec<u8>) -> GuardedWrite {
        let rows = (0..).zip(self.row_texts()).collect();
        let quiet_kinds = KINDS_THAT_BLOCK_A_WRITE.map(str::to_owned).into();
        let guard = Guard { rows, quiet_kinds, since: self.snapshot.journal };
        GuardedWrite { kind, author: author.to_owned(), bytes, guard }
    }

    pub(crate) fn press(&self, kind: WriteKind, author: &str, key: &str) -> Result<GuardedWrite> {
        Ok(self.write(kind, author, typing::key(key, self.modes())?))
    }

    pub(crate) fn modes(&self) -> &'a Modes {
        &self.snapshot.state.modes
    }

    pub(crate) fn row_texts(&self) -> Vec<String> {
        self.snapshot.rows.iter().map(|row| row.text().to_owned()).collect()
    }

    /// An agent that only waits for its background work is not at work: it takes a prompt.
    pub(crate) fn is_at_work(&self) -> bool {
        let tracker = &self.session.tracker;
        (matches!(self.status(), Status::Starting | Status::Running) || tracker.may_be_at_work())
            && !(tracker.awaits_background() && self.sighting.shows_box())
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.session.tracker.blocking_question().is_some()
    }

    /// Whether keys would go to an input box, whatever is in it.
    pub(crate) fn attention(&self) -> Readiness {
        let tracker = &self.session.tracker;
        let blocked = |is_so, hint| Readiness::Blocked(self.context.conflict(is_so).hint(hint));
        match self.status() {
            _ if tracker.is_asleep() => Readiness::Busy,
            _ if self.is_asking() => Readiness::Asking,
            _ if self.sighting.dialog().is_some() => Readiness::Busy,
            _ if !self.has_agent() => Readiness::Ready,
            _ if self.is_at_work() => Readiness::Busy,
            Status::Unknown => blocked(
                "is not known to be idle",
                "`ttypool session explain` and `ttypool doctor` show why",
            ),
            _ if tracker.is_box_hidden() || tracker.is_suspended() => blocked(
                "does not show its input box",
                "the person may be using it; `ttypool session read` shows the screen",
            ),
            _ => Readiness::Ready,
        }
    }

    pub(crate) fn draft_in_the_way(&self) -> Error {
        let message = format!("someone has typed into {}, and not sent it", self.context.target);
        Error::new(Code::Conflict, message)
            .hint("the prompt was not sent; send it again once they have sent or cleared theirs")
    }

    /// Whether the input box holds the text of the latest prompt, and no other.
    pub(crate) fn shows_latest_paste(&self) -> bool {
        let draft = self.sighting.draft.as_deref().filter(|text| !text.is_empty());
        let pasted = self.session.keyboard.pasted_letters;
        draft.is_some_and(|text| Fingerprint::of(&letters(text)) == pasted)
    }

    /// Where no rule reads the input box, the journal must tell what is in it.
    fn draft(&self) -> Draft {
        let keyboard = &self.session.keyboard;
        match self.sighting.draft.as_deref() {
            Some("") => Draft::Empty,
            Some(_) if keyboard.is_ours() && !keyboard.has_stray_keys => Draft::Ours,
            Some(_) if !keyboard.is_line_open && self.shows_latest_paste() => Draft::Ours,
            Some(_) => Draft::Anothers,
            None if keyboard.is_line_open && self.program().is_input_empty() => Draft::Empty,
            None if keyboard.is_line_open => Draft::Anothers,
            None if keyboard.has_leftover => Draft::Ours,
            None => Draft::Empty,
        }
    }

    /// Whether a key that was typed at that time still waits for the agent to read it, as it does
    /// while the agent is frozen.
    pub(crate) fn has_not_read(&self, key_at: Option<Timestamp>) -> bool {
        self.has_agent()
            && self.snapshot.reader.waiting == Waiting::No
            && key_at.is_some()
            && key_at >= self.snapshot.last_output_at
    }

    /// Whether someone's key may still have an effect that the screen does not show yet.
    fn may_react_to_key(&self) -> bool {
        let reader = self.snapshot.reader;
        let has_read_it = !self.has_agent() && reader.is_shell && reader.waiting > Waiting::Unknown;
        let is_recent = |at| self.context.age(at) < KEY_SHOWS_WITHIN;
        !has_read_it && self.session.keyboard.key_at.is_some_and(is_recent)
    }
}

/// Whose text the input box holds.
enum Draft {
    Empty,
    Ours,
    Anothers,
}
