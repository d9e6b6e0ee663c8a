//! A terminal in its pool, and changes to its record that are finished whoever stops waiting.

use std::sync::Arc;

use jiff::Timestamp;
use ttypool_protocol::event::EventType;
use ttypool_protocol::keeper::Snapshot;
use ttypool_protocol::screen;
use ttypool_status::Tracker;

use super::ledger::{Ending, Prompt};
use super::plain::Evidence;
use crate::record::Record;
use crate::registry::{Edit, Terminal};
use crate::store::Row;
use crate::{Pool, notify};

#[derive(Clone)]
pub struct Handle {
    pub pool: Arc<Pool>,
    pub terminal: Arc<Terminal>,
}

impl Handle {
    /// The record is stored if `change` returns true, or makes an event or a row.
    async fn edit(&self, change: impl FnOnce(&mut Record, &mut Edit<'_>) -> bool + Send + 'static) {
        let Self { pool, terminal } = self.clone();
        let work = async move {
            let mut edit = pool.registry.edit().await;
            let mut record = terminal.record();
            if record.is_removed {
                return;
            }
            let is_stored = change(&mut record, &mut edit) || edit.has_news();
            edit.put(record);
            if is_stored {
                edit.commit_fact().await
            } else {
                edit.commit_to_memory()
            }
            notify::consider(&pool, &terminal);
        };
        let _ = tokio::spawn(work).await;
    }

    /// For what the next daemon must know too.
    pub async fn note(&self, change: impl FnOnce(&mut Record, &mut Edit<'_>) + Send + 'static) {
        self.edit(|record, edit| {
            change(record, edit);
            true
        })
        .await;
    }

    pub async fn track(&self, change: impl FnOnce(&mut Tracker, Timestamp) + Send + 'static) {
        self.note(|record, edit| track(record, edit, change)).await;
    }

    /// Whether a look must ask the kernel who is reading. An agent's own signs say more.
    pub fn needs_reader(&self) -> bool {
        self.terminal
            .read(|record| !record.tracker.has_agent() || record.prompts.in_program().is_some())
    }

    /// Shows the tracker a screen, unless it has seen a later one.
    pub async fn look(&self, snapshot: &Snapshot) {
        let (pool, seen) = (Arc::clone(&self.pool), snapshot.clone());
        let (revision, is_alternate) = (snapshot.revision, snapshot.state.modes.alternate_screen);
        let program = self.terminal.read(|record| record.pid);
        self.edit(move |record, edit| {
            if record.is_running() && record.pid == program && revision >= record.looked_at {
                record.looked_at = revision;
                let rows = rows_to_read(record, &seen).to_vec();
                record.tracker.program_asks = match record.tracker.has_agent() {
                    true => None,
                    false => Evidence::of(record, &seen)
                        .question_in_turn(record.tracker.program_asks.as_ref()),
                };
                track(record, edit, |tracker, now| tracker.look(&pool.agents, &rows, now));
                record.log.is_full_screen |= is_alternate && record.tracker.has_agent();
            }
            false
        })
        .await;
    }

    /// The first prompt may be in the middle of a write, so it is left to the courier.
    pub async fn withdraw(
        &self,
        ending: Ending,
        is_meant: impl Fn(&Prompt) -> bool + Send + 'static,
    ) {
        self.note(move |record, edit| {
            record.prompts.withdraw(&ending, &is_meant);
            let waiting = record.prompts.open.len().min(1)..;
            let withdrawn: Vec<_> =
                record.prompts.open.extract_if(waiting, |p| is_meant(p)).collect();
            for Prompt { number, .. } in withdrawn {
                edit.store(record, Row::Ending { number, ending: ending.clone() });
            }
        })
        .await;
    }

    /// Returns when anything that bears on a prompt differs from `old`.
    pub async fn changed_from(&self, old: &Record) {
        let has_changed = |new: &Record| {
            (new.journal, new.state, new.control, new.tracker.agent(), &new.prompts)
                != (old.journal, old.state, old.control, old.tracker.agent(), &old.prompts)
        };
        self.terminal.until(has_changed).await;
    }
}

/// The rows in which to look for a dialog. Output that only looks like one is none.
pub fn rows_to_read<'a>(record: &'a Record, snapshot: &'a Snapshot) -> &'a [screen::Row] {
    match record.tracker.has_agent() || !record.tracker.is_session {
        true => &snapshot.rows,
        false => Evidence::of(record, snapshot).dialog_rows(),
    }
}

fn track(record: &mut Record, edit: &mut Edit<'_>, change: impl FnOnce(&mut Tracker, Timestamp)) {
    let now = ttypool_protocol::now();
    if record.track(|tracker| change(tracker, now)) {
        edit.announce(record, EventType::Status, now);
    }
}
