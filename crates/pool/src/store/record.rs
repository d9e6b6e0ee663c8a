//! A terminal's record as the registry stores it. This is a format on disk: a field keeps its name
//! and its meaning, and one that is added needs a default. [`Record`] explains the fields.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_delivery::{Keyboard, Log, PromptQueue, SessionState, StoredSession};
use ttypool_protocol::ops::Notice;
use ttypool_protocol::screen::Size;
use ttypool_protocol::shell::CommandRecord;
use ttypool_protocol::terminal::{Control, State, Tags};
use ttypool_protocol::{RequestId, TerminalUid};
use ttypool_status::Tracker;
use ttypool_status::shell::Shell;

use crate::alerts::Alerts;
use crate::record::{Launching, Record, Trouble};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredRecord {
    uid: TerminalUid,
    id: String,
    name: String,
    command: Vec<String>,
    cwd: String,
    tags: Tags,
    env_names: BTreeSet<String>,
    state: State,
    pid: Option<u32>,
    size: Size,
    created_at: Timestamp,
    #[serde(default)]
    number: u64,
    last_output_at: Option<Timestamp>,
    exit_code: Option<i32>,
    signal: Option<i32>,
    exited_at: Option<Timestamp>,
    control: Control,
    opened_by: String,
    #[serde(default)]
    is_driven_by_person: Option<bool>,
    title: Option<String>,
    recording_error: Option<String>,
    #[serde(default)]
    tracker: Tracker,
    #[serde(default)]
    prompts: PromptQueue,
    #[serde(default)]
    keyboard: Keyboard,
    #[serde(default)]
    log: Log,
    #[serde(default)]
    shell: Shell,
    #[serde(default)]
    long_command: Option<CommandRecord>,
    #[serde(default)]
    shell_cwd: Option<String>,
    #[serde(default)]
    is_unseen: bool,
    #[serde(default)]
    is_end_unseen: bool,
    #[serde(default)]
    trouble: Option<Trouble>,
    #[serde(default)]
    alerts: Alerts,
    #[serde(default)]
    started_at: Option<Timestamp>,
    #[serde(default)]
    watched_until: Option<Timestamp>,
    #[serde(default)]
    notified: Vec<String>,
    #[serde(default)]
    notice: Option<(Notice, Vec<String>)>,
    journal: u64,
    launching: Option<Launching>,
    launched_by: RequestId,
}

impl StoredRecord {
    /// Drops the open prompts, for a backup. One of them may be typed after the backup is made, and
    /// must not be typed again.
    pub(crate) fn without_prompts(self) -> Self {
        Self { prompts: PromptQueue::default(), ..self }
    }

    pub(crate) fn uid(&self) -> &str {
        &self.uid
    }
}

impl From<Record> for StoredRecord {
    fn from(record: Record) -> Self {
        let StoredSession { tracker, prompts, keyboard, log, shell } = record.session.into();
        Self {
            uid: record.uid,
            id: record.id,
            name: record.name,
            command: record.command,
            cwd: record.cwd,
            tags: record.tags,
            env_names: record.env_names,
            state: record.state,
            pid: record.pid,
            size: record.size,
            created_at: record.created_at,
            number: record.number,
            last_output_at: record.last_output_at,
            exit_code: record.exit_code,
            signal: record.signal,
            exited_at: record.exited_at,
            control: record.control,
            opened_by: record.opened_by,
            is_driven_by_person: record.is_driven_by_person,
            title: record.title,
            recording_error: record.recording_error,
            long_command: record.long_command,
            shell_cwd: record.shell_cwd,
            is_unseen: record.is_unseen,
            is_end_unseen: record.is_end_unseen,
            trouble: record.trouble,
            alerts: record.alerts,
            started_at: record.started_at,
            watched_until: record.watched_until,
            notified: record.notified,
            notice: record.notice,
            journal: record.journal,
            launching: record.launching,
            launched_by: record.launched_by,
            tracker,
            prompts,
            keyboard,
            log,
            shell,
        }
    }
}

impl From<StoredRecord> for Record {
    fn from(stored: StoredRecord) -> Self {
        let StoredRecord { tracker, prompts, keyboard, log, shell, .. } = stored;
        Self {
            uid: stored.uid,
            id: stored.id,
            name: stored.name,
            command: stored.command,
            cwd: stored.cwd,
            tags: stored.tags,
            env_names: stored.env_names,
            state: stored.state,
            pid: stored.pid,
            size: stored.size,
            created_at: stored.created_at,
            number: stored.number,
            last_output_at: stored.last_output_at,
            exit_code: stored.exit_code,
            signal: stored.signal,
            exited_at: stored.exited_at,
            control: stored.control,
            opened_by: stored.opened_by,
            is_driven_by_person: stored.is_driven_by_person,
            title: stored.title,
            recording_error: stored.recording_error,
            long_command: stored.long_command,
            shell_cwd: stored.shell_cwd,
            is_unseen: stored.is_unseen,
            is_end_unseen: stored.is_end_unseen,
            trouble: stored.trouble,
            alerts: stored.alerts,
            started_at: stored.started_at,
            watched_until: stored.watched_until,
            notified: stored.notified,
            notice: stored.notice,
            journal: stored.journal,
            launching: stored.launching,
            launched_by: stored.launched_by,
            session: SessionState::from(StoredSession { tracker, prompts, keyboard, log, shell }),
            last_write: None,
            revision: 0,
            has_keeper: false,
            is_being_killed: false,
            is_removed: false,
        }
    }
}
