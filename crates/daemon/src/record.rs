//! What the registry knows of one terminal.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Agent, Status};
use ttypool_protocol::event::{Event, EventData, EventType};
use ttypool_protocol::ops::{Caller, Notice};
use ttypool_protocol::screen::Size;
use ttypool_protocol::shell::CommandRecord;
use ttypool_protocol::terminal::{Control, Filter, Item, LOCAL, State, Tags};
use ttypool_protocol::{Error, Result};
use ttypool_status::Tracker;

use crate::session::conversation::Log;
use crate::session::keyboard::Keyboard;
use crate::session::ledger::Ledger;
use crate::shell::Shell;

/// Stored as JSON. A field added later needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Random and never reused. It names the terminal's files, and is in its cursors.
    pub uid: String,
    pub id: String,
    pub name: String,
    pub command: Vec<String>,
    pub cwd: String,
    pub tags: Tags,
    /// The names that `--env` has set. Their values are never stored.
    pub env_names: BTreeSet<String>,
    pub state: State,
    /// None until the first start has succeeded. Nobody is shown such a terminal.
    pub pid: Option<u32>,
    pub size: Size,
    pub created_at: Timestamp,
    /// Its place in the order of creation, which a clock that jumps cannot upset.
    #[serde(default)]
    pub number: u64,
    pub last_output_at: Option<Timestamp>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub exited_at: Option<Timestamp>,
    pub control: Control,
    pub opened_by: String,
    /// Whether the person gave it its latest input or restart. It is `None` before the first.
    #[serde(default)]
    pub is_driven_by_person: Option<bool>,
    pub title: Option<String>,
    pub recording_error: Option<String>,
    #[serde(default)]
    pub tracker: Tracker,
    #[serde(default)]
    pub prompts: Ledger,
    #[serde(default)]
    pub keyboard: Keyboard,
    #[serde(default)]
    pub log: Log,
    #[serde(default)]
    pub shell: Shell,
    /// The latest command that ran long, and ended while nobody looked.
    #[serde(default)]
    pub long_command: Option<CommandRecord>,
    /// Where the terminal's own program was when it last had the keyboard.
    #[serde(default)]
    pub shell_cwd: Option<String>,
    /// A turn or the program has ended, and the person has not looked since.
    #[serde(default)]
    pub is_unseen: bool,
    /// The program has ended, however well, and the person has not looked since.
    #[serde(default)]
    pub is_end_unseen: bool,
    #[serde(default)]
    pub trouble: Option<Trouble>,
    #[serde(default)]
    pub started_at: Option<Timestamp>,
    /// Until when a person counts as looking at it.
    #[serde(default)]
    pub watched_until: Option<Timestamp>,
    /// The [`Record::occasion`] of which the person was last told.
    #[serde(default)]
    pub notified: Vec<String>,
    /// What they were told, and of which occasion.
    #[serde(default)]
    pub notice: Option<(Notice, Vec<String>)>,
    /// The last journal entry that this record takes into account.
    pub journal: u64,
    /// A keeper has been asked for, and its journal has not yet said that it started.
    pub launching: Option<Launching>,
    /// The request that made the latest start.
    pub launched_by: String,
    /// The revision of the latest screen that the tracker has seen.
    #[serde(skip)]
    pub looked_at: u64,
    /// That of the registry, at its latest change.
    #[serde(skip)]
    pub revision: u64,
    #[serde(skip)]
    pub has_keeper: bool,
    #[serde(skip)]
    pub is_removed: bool,
}

/// Why its epic was given up, or cannot go on. It is old news once another turn has begun.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub reason: String,
    pub since: Timestamp,
    pub turn: u64,
}

/// What the record takes on once the start has succeeded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Launching {
    pub request_id: String,
    pub command: Vec<String>,
    pub env_names: BTreeSet<String>,
}

impl Record {
    pub fn target(&self) -> String {
        format!("{LOCAL}:{}", self.id)
    }

    /// The target to put in a request about this terminal, since its name may pass to another.
    pub fn pinned_target(&self) -> String {
        ttypool_protocol::terminal::pinned(&self.target(), &self.uid)
    }

    pub fn is_visible(&self) -> bool {
        self.pid.is_some() && !self.is_removed
    }

    pub fn is_running(&self) -> bool {
        self.state == State::Running
    }

    pub fn has_failed(&self) -> bool {
        !self.is_running() && self.exit_code != Some(0)
    }

    pub fn is_failed_task(&self) -> bool {
        self.has_failed() && self.tags.get("kind").is_some_and(|kind| kind == "task")
    }

    /// Refuses anyone but the person while the person holds the terminal.
    pub fn admit(&self, caller: &Caller) -> Result<()> {
        if self.control == Control::User && !caller.is_person { Err(self.held()) } else { Ok(()) }
    }

    pub fn held(&self) -> Error {
        crate::hold::refusal(&self.target())
    }

    /// Changes the tracker, and returns whether that calls for an event. New text alone does not.
    pub fn track(&mut self, change: impl FnOnce(&mut Tracker)) -> bool {
        let gist =
            |tracker: &Tracker| tracker.agent().map(|agent| Agent { text: None, ..agent.clone() });
        let finished =
            |tracker: &Tracker| tracker.turn().number - u64::from(tracker.turn().is_open);
        let (before, finished_before) = (gist(&self.tracker), finished(&self.tracker));
        let had_agent = self.tracker.has_agent();
        self.tracker.belong_to(&self.uid);
        change(&mut self.tracker);
        self.prompts.follow(&self.tracker, &self.keyboard);
        self.prompts.hold_if_stopped(self.tracker.turn(), ttypool_protocol::now());
        let mut command = self.prompts.in_program_mut().filter(|own| own.run.waits_for_shell);
        if let Some(command) = command.as_mut().filter(|_| self.tracker.has_agent()) {
            command.run.has_run_a_turn |= finished(&self.tracker) > finished_before;
        }
        if had_agent && !self.tracker.has_agent() {
            // An agent that was only a step of a shell's command was never meant to get prompts.
            self.keyboard.has_agent_left = !command.is_some_and(|own| own.run.has_run_a_turn)
                && (self.tracker.conversation().is_some() || self.tracker.agent().is_some());
            self.prompts.abandon(None);
        }
        let after = gist(&self.tracker);
        let [was, is] = [&before, &after].map(|agent| agent.as_ref().map(|agent| agent.status));
        let has_stopped = is == Some(Status::UnresolvedStop) && was != is;
        if has_stopped || finished(&self.tracker) > finished_before {
            self.long_command = None;
        }
        self.is_unseen |= has_stopped || finished(&self.tracker) > finished_before;
        after != before
    }

    pub fn trouble(&self) -> Option<&Trouble> {
        self.trouble.as_ref().filter(|own| own.turn == self.tracker.turn().number)
    }

    pub fn put_in_trouble(&mut self, reason: String, since: Timestamp) {
        self.trouble = Some(Trouble { reason, since, turn: self.tracker.turn().number });
        self.is_unseen = true;
    }

    /// Whether `request_id` has started this terminal, or is doing so.
    pub fn is_launch_of(&self, request_id: &str) -> bool {
        self.launched_by == request_id
            || self.launching.as_ref().is_some_and(|launch| launch.request_id == request_id)
    }

    /// Milliseconds since it was created, printed or ended.
    pub fn idle_ms(&self, now: Timestamp) -> u64 {
        let last = self.last_output_at.max(self.exited_at).unwrap_or(self.created_at);
        (now.as_millisecond() - last.as_millisecond()).max(0).unsigned_abs()
    }

    pub fn matches(&self, filter: &Filter, now: Timestamp) -> bool {
        let has_tag = |(key, wanted): &(String, Option<String>)| {
            self.tags.get(key).is_some_and(|value| wanted.as_ref().is_none_or(|w| w == value))
        };
        filter.tags.iter().all(has_tag)
            && filter.state.is_none_or(|state| state == self.state)
            && (!filter.failed || self.has_failed())
            && filter.newer_ms.is_none_or(|limit| self.idle_ms(now) <= limit)
    }

    pub fn item(&self) -> Item {
        Item {
            target: self.target(),
            endpoint_id: LOCAL.to_owned(),
            terminal_id: self.id.clone(),
            name: self.name.clone(),
            command: self.command.clone(),
            cwd: self.cwd.clone(),
            tags: self.tags.clone(),
            state: self.state,
            pid: self.pid,
            cols: self.size.cols,
            rows: self.size.rows,
            created_at: self.created_at,
            last_output_at: self.last_output_at,
            exit_code: self.exit_code,
            signal: self.signal,
            exited_at: self.exited_at,
            control: self.control,
            opened_by: self.opened_by.clone(),
            agent: self.tracker.agent().cloned(),
            queued_prompts: self.prompts.queued().count(),
            held_prompts: self.prompts.queued().filter(|own| own.held_at.is_some()).count(),
            title: self.title.clone(),
            recording_error: self.recording_error.clone(),
        }
    }

    /// The store gives it its number.
    pub fn event(&self, event_type: EventType, timestamp: Timestamp) -> Event {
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
            agent: self.tracker.agent().cloned(),
        };
        Event { seq: 0, target: self.target(), event_type, timestamp, data }
    }
}
