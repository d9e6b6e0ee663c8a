//! What the registry knows of one terminal.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Instant;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use ttypool_delivery::{Context, PromptQueue, SessionState};
use ttypool_protocol::event::{Event, EventData, EventType};
use ttypool_protocol::ops::{Caller, MOVED_TO, Notice};
use ttypool_protocol::screen::Size;
use ttypool_protocol::shell::CommandRecord;
use ttypool_protocol::terminal::{Control, Filter, Item, LOCAL, State, Tags};
use ttypool_protocol::{Code, Error, RequestId, Result, TerminalUid};
use ttypool_status::{Agents, Tracker};

use crate::alerts::Alerts;

/// Uptime is measured from here, with a clock that never jumps.
static DAEMON_START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// What the inbox and a prompt's sender are told.
pub const FAILED_TO_WAKE: &str = "its agent ended as it was woken, and its screen says why; \
    `ttypool session resume` tries again, and then sends the prompts that wait";

/// A terminal as the daemon works with it. `store::record` says which fields outlast the daemon.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    /// This id is random and never reused. It names the terminal's files, and is in its cursors.
    pub uid: TerminalUid,
    /// The terminal's first name, which stays in its target when it is renamed.
    pub id: String,
    /// Its present name. No other terminal has this as its name or id.
    pub name: String,
    /// The program and arguments of its latest start.
    pub command: Vec<String>,
    /// The directory in which that program started.
    pub cwd: String,
    /// Its `key=value` labels.
    pub tags: Tags,
    /// The names that `--env` has set. Their values are never stored.
    pub(crate) env_names: BTreeSet<String>,
    /// Whether its program still runs.
    pub state: State,
    /// The program's pid. It is `None` until the first start has succeeded, and nobody is shown
    /// such a terminal.
    pub pid: Option<u32>,
    /// The size that its keeper has last reported.
    pub size: Size,
    /// When it was created. A restart does not change this.
    pub created_at: Timestamp,
    /// Its place in the order of creation, which a clock that jumps cannot upset.
    pub(crate) number: u64,
    pub(crate) last_output_at: Option<Timestamp>,
    /// The program's exit code. A terminal that is lost has none.
    pub exit_code: Option<i32>,
    pub(crate) signal: Option<i32>,
    pub(crate) exited_at: Option<Timestamp>,
    /// Whether the person holds it.
    pub control: Control,
    pub(crate) opened_by: String,
    /// Whether the person gave it its latest input or restart. It is `None` before the first.
    pub(crate) is_driven_by_person: Option<bool>,
    /// The latest write that this daemon has heard of.
    pub last_write: Option<LastWrite>,
    /// The title that its program has set.
    pub title: Option<String>,
    pub(crate) recording_error: Option<String>,
    /// Its agent's status, its open prompts and its shell's commands.
    pub session: SessionState,
    /// The latest command that ran long, and ended while nobody looked.
    pub(crate) long_command: Option<CommandRecord>,
    /// Where the terminal's own program, or a shell inside it, was when it last had the keyboard.
    pub shell_cwd: Option<String>,
    /// A turn or the program has ended, and the person has not looked since.
    pub(crate) is_unseen: bool,
    /// The program has ended, however well, and the person has not looked since.
    pub(crate) is_end_unseen: bool,
    pub(crate) trouble: Option<Trouble>,
    pub(crate) alerts: Alerts,
    pub(crate) started_at: Option<Timestamp>,
    /// Until when a person counts as looking at it.
    pub(crate) watched_until: Option<Timestamp>,
    /// The [`Record::inbox_keys`] of the item that the person was last notified of, or has seen.
    pub(crate) notified: Vec<String>,
    /// The last notification, with the keys of the item that it was about.
    pub(crate) notice: Option<(Notice, Vec<String>)>,
    /// The last journal entry that this record takes into account.
    pub journal: u64,
    /// A keeper has been asked for, and its journal has not yet said that it started.
    pub launching: Option<Launching>,
    /// The request that made the latest start.
    pub(crate) launched_by: RequestId,
    /// The registry's revision at this record's latest change.
    pub revision: u64,
    pub(crate) has_keeper: bool,
    /// Someone has asked this daemon to end its program.
    pub(crate) is_being_killed: bool,
    /// The terminal has been deleted. Only tasks that still hold it see this record.
    pub is_removed: bool,
}

/// Who has typed into a terminal.
#[derive(Debug, Clone, PartialEq)]
pub struct LastWrite {
    /// The caller's name.
    pub author: String,
    /// When they typed.
    pub at: Timestamp,
}

/// Why its epic was given up, or cannot go on. It is old news once another turn has begun.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub(crate) reason: String,
    pub(crate) since: Timestamp,
    pub(crate) turn: u64,
}

/// What the record takes on once the start has succeeded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Launching {
    pub(crate) request_id: RequestId,
    pub command: Vec<String>,
    pub(crate) env_names: BTreeSet<String>,
}

impl Record {
    /// Returns the target by which results name it, such as `local:build`.
    pub fn target(&self) -> String {
        format!("{LOCAL}:{}", self.id)
    }

    /// The target to put in a request about this terminal, since its name may pass to another.
    pub fn pinned_target(&self) -> String {
        ttypool_protocol::terminal::pinned(&self.target(), &self.uid)
    }

    /// Returns whether callers can see it, which is from its first start until its removal.
    pub fn is_visible(&self) -> bool {
        self.pid.is_some() && !self.is_removed
    }

    /// Returns whether its program has not ended.
    pub fn is_running(&self) -> bool {
        self.state == State::Running
    }

    /// Returns whether it exited with a code other than 0, or was lost.
    pub fn has_failed(&self) -> bool {
        !self.is_running() && self.exit_code != Some(0)
    }

    /// Whether a turn or the program has ended, or it has called them, since the person last looked.
    pub fn has_unseen_end(&self) -> bool {
        self.is_unseen || self.is_end_unseen || self.has_alert()
    }

    /// When its program ended, its agent's status last changed, or it started.
    pub fn status_since(&self) -> Timestamp {
        let agent_since = self.tracker().agent().map(|agent| agent.since);
        self.exited_at.or(agent_since).or(self.started_at).unwrap_or(self.created_at)
    }

    pub(crate) fn is_failed_task(&self) -> bool {
        self.has_failed() && self.tags.get("kind").is_some_and(|kind| kind == "task")
    }

    /// Refuses anyone but the person while the person holds the terminal.
    pub fn admit(&self, caller: &Caller) -> Result<()> {
        if self.control == Control::User && !caller.is_person { Err(self.held()) } else { Ok(()) }
    }

    /// Returns the error that anyone but the person gets while the person holds it.
    pub fn held(&self) -> Error {
        held_error(&self.target())
    }

    /// Returns what is known of its agent's status.
    pub fn tracker(&self) -> &Tracker {
        self.session.tracker()
    }

    /// Returns its prompts that have no outcome yet.
    pub fn prompts(&self) -> &PromptQueue {
        self.session.prompts()
    }

    /// The directory in which its agent works, or else the one in which it was started.
    pub fn agent_cwd(&self) -> &str {
        self.tracker().conversation().and_then(|own| own.cwd.as_deref()).unwrap_or(&self.cwd)
    }

    /// When the rate limit that has stopped its agent ends, if the agent has said so.
    pub fn ready_at(&self) -> Option<Timestamp> {
        let agent = self.session.rate_limited_agent().filter(|_| self.is_running())?;
        let zone = |name: Option<&str>| {
            name.map_or(Some(TimeZone::system()), |name| TimeZone::get(name).ok())
        };
        ttypool_status::rate_limit::ends_at(agent.reason.as_ref()?, agent.since, zone)
    }

    /// When it last printed, was typed into or had someone looking at it.
    pub fn last_used_at(&self) -> Timestamp {
        let typed_at = self.last_write.as_ref().map(|write| write.at);
        let times = [self.last_output_at, self.watched_until, typed_at];
        times.into_iter().flatten().fold(self.status_since(), Timestamp::max)
    }

    /// Gathers what the session's decisions need to know at `now`. `target` must be this record's
    /// own.
    pub fn context<'a>(
        &'a self,
        agents: &'a Agents,
        target: &'a str,
        now: Timestamp,
    ) -> Context<'a> {
        Context {
            agents,
            uid: &self.uid,
            target,
            command: &self.command,
            cwd: &self.cwd,
            pid: self.pid,
            is_running: self.is_running(),
            ready_at: self.ready_at(),
            now,
            uptime: DAEMON_START.elapsed(),
        }
    }

    /// Lets `read` look at the session, with its context at this instant.
    pub fn read_session<T>(
        &self,
        agents: &Agents,
        read: impl FnOnce(&SessionState, &Context<'_>) -> T,
    ) -> T {
        read(&self.session, &self.context(agents, &self.target(), ttypool_protocol::now()))
    }

    pub(crate) fn change_session<T>(
        &mut self,
        agents: &Agents,
        change: impl FnOnce(&mut SessionState, &Context<'_>) -> T,
    ) -> T {
        let ready_at = self.ready_at();
        let mut session = std::mem::take(&mut self.session);
        let (target, now) = (self.target(), ttypool_protocol::now());
        let result =
            change(&mut session, &Context { ready_at, ..self.context(agents, &target, now) });
        self.session = session;
        result
    }

    /// Returns why its epic cannot go on, unless another turn has begun since.
    pub fn trouble(&self) -> Option<&Trouble> {
        self.trouble.as_ref().filter(|own| own.turn == self.tracker().turn().number)
    }

    pub(crate) fn put_in_trouble(&mut self, reason: String, since: Timestamp) {
        self.trouble = Some(Trouble { reason, since, turn: self.tracker().turn().number });
        self.is_unseen = true;
    }

    /// Fails if its session has moved to another machine, since both would then have it.
    pub fn require_not_moved(&self) -> Result<()> {
        let Some(machine) = self.tags.get(MOVED_TO) else { return Ok(()) };
        let message = format!("the session of {} has moved to {machine}", self.target());
        Err(Error::new(Code::Conflict, message).hint(format!(
            "use it there; if that machine has gone, first run `ttypool terminal tag {} --remove {MOVED_TO}`",
            self.id
        )))
    }

    /// Whether `request_id` has started this terminal, or is doing so.
    pub fn is_launch_of(&self, request_id: &RequestId) -> bool {
        self.launched_by == *request_id
            || self.launching.as_ref().is_some_and(|launch| launch.request_id == *request_id)
    }

    /// Returns the milliseconds since it was created, last printed or ended.
    pub(crate) fn idle_ms(&self, now: Timestamp) -> u64 {
        let last = self.last_output_at.max(self.exited_at).unwrap_or(self.created_at);
        (now.as_millisecond() - last.as_millisecond()).max(0).unsigned_abs()
    }

    pub(crate) fn matches(&self, filter: &Filter, now: Timestamp) -> bool {
        let has_tag = |(key, wanted): &(String, Option<String>)| {
            self.tags.get(key).is_some_and(|value| wanted.as_ref().is_none_or(|w| w == value))
        };
        filter.tags.iter().all(has_tag)
            && filter.state.is_none_or(|state| state == self.state)
            && (!filter.failed || self.has_failed())
            && filter.newer_ms.is_none_or(|limit| self.idle_ms(now) <= limit)
    }

    /// Returns the terminal as `list` and `show` give it.
    pub fn item(&self) -> Item {
        Item {
            target: self.target(),
            endpoint_id: LOCAL.into(),
            terminal_id: self.id.clone(),
            name: self.name.clone(),
            command: self.command.clone(),
            cwd: self.cwd.clone(),
            tags: self.tags.clone(),
            state: self.state,
            pid: self.pid.filter(|_| !self.tracker().is_asleep()),
            cols: self.size.cols,
            rows: self.size.rows,
            created_at: self.created_at,
            last_output_at: self.last_output_at,
            exit_code: self.exit_code,
            signal: self.signal,
            exited_at: self.exited_at,
            control: self.control,
            opened_by: self.opened_by.clone(),
            agent: self.tracker().agent().cloned(),
            queued_prompts: self.prompts().queued().count(),
            held_prompts: self.prompts().queued().filter(|own| own.is_held()).count(),
            asleep: self.tracker().is_asleep(),
            ready_at: self.ready_at(),
            title: self.title.clone(),
            recording_error: self.recording_error.clone(),
        }
    }

    /// Makes an event about the terminal as it is now. The store gives the event its number.
    pub(crate) fn event(&self, event_type: EventType, timestamp: Timestamp) -> Event {
        let data = EventData {
            state: self.state,
            name: self.name.clone(),
            tags: self.tags.clone(),
            cols: self.size.cols,
            rows: self.size.rows,
            exit_code: self.exit_code,
            signal: self.signal,
            recording_error: self.recording_error.clone(),
            control: self.control,
            asleep: self.tracker().is_asleep(),
            agent: self.tracker().agent().cloned(),
        };
        Event { seq: 0, target: self.target(), event_type, timestamp, data }
    }
}

/// The error for a terminal that the person holds.
pub fn held_error(target: &str) -> Error {
    Error::new(Code::Held, format!("the user holds {target}"))
        .hint("leave it alone; only they can hand it back, with `ttypool session delegate`")
}
