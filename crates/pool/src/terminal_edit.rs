//! The changes that a feature may make to a terminal's record.

use std::sync::Arc;

use jiff::Timestamp;
use ttypool_delivery::{Context, Effect, Input, SessionState};
use ttypool_protocol::Result;
use ttypool_protocol::event::EventType;
use ttypool_protocol::terminal::Control;

use crate::record::Record;
use crate::registry::{Edit, Terminal};
use crate::{Pool, notify};

/// A change to one terminal. No record changes while it lasts, and it has no effect until it is
/// committed.
pub struct TerminalEdit<'a> {
    pool: &'a Arc<Pool>,
    terminal: &'a Arc<Terminal>,
    edit: Edit<'a>,
    record: Record,
}

impl Pool {
    /// Starts a change to `terminal`, or fails if it has been removed.
    pub async fn edit<'a>(
        self: &'a Arc<Self>,
        terminal: &'a Arc<Terminal>,
    ) -> Result<TerminalEdit<'a>> {
        let edit = self.registry.edit().await;
        terminal.require_present()?;
        Ok(TerminalEdit { pool: self, terminal, edit, record: terminal.record() })
    }

    /// Records something that has happened in `terminal`, unless that has been removed. The change
    /// is finished even if the caller stops waiting.
    pub async fn record_fact(
        self: &Arc<Self>,
        terminal: &Arc<Terminal>,
        change: impl FnOnce(&mut TerminalEdit<'_>) + Send + 'static,
    ) {
        let pool = Arc::clone(self);
        let terminal = Arc::clone(terminal);
        let work = async move {
            if let Ok(mut edit) = pool.edit(&terminal).await {
                change(&mut edit);
                edit.commit_fact().await;
            }
        };
        let _ = tokio::spawn(work).await;
    }
}

impl TerminalEdit<'_> {
    /// The record, with the changes so far.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Gives the terminal's session an input.
    pub fn apply(&mut self, input: Input<'_>) {
        self.edit.apply(&mut self.record, input, &self.pool.agents);
    }

    /// Lets `change` work on the session. The effects that it gets go to [`Self::take_effects`].
    pub fn change_session<T>(
        &mut self,
        change: impl FnOnce(&mut SessionState, &Context<'_>) -> T,
    ) -> T {
        self.record.change_session(&self.pool.agents, change)
    }

    /// Turns the effects of a change to the session into events and rows.
    pub fn take_effects(&mut self, effects: Vec<Effect>) {
        self.edit.take_effects(&mut self.record, effects, ttypool_protocol::now());
    }

    /// Puts the terminal under the person's hold, or takes it out.
    pub fn set_control(&mut self, control: Control) {
        if std::mem::replace(&mut self.record.control, control) != control {
            self.edit.announce(&self.record, EventType::Metadata, ttypool_protocol::now());
        }
    }

    /// Asks the workbench to show the terminal.
    pub fn ask_for_focus(&mut self) {
        self.edit.announce(&self.record, EventType::Focus, ttypool_protocol::now());
    }

    /// Puts the terminal in the inbox with this reason, until its next turn begins.
    pub fn report_trouble(&mut self, reason: String, since: Timestamp) {
        self.record.put_in_trouble(reason, since);
        self.require_saving();
    }

    /// Takes back what [`Self::report_trouble`] has said.
    pub fn end_trouble(&mut self) {
        if self.record.trouble.take().is_some() {
            self.require_saving();
        }
    }

    pub(crate) fn change_record<T>(&mut self, change: impl FnOnce(&mut Record) -> T) -> T {
        self.require_saving();
        change(&mut self.record)
    }

    /// Has the record stored even if the keeper could tell the next daemon all of this change.
    pub fn require_saving(&mut self) {
        self.edit.require_saving();
    }

    /// Commits what a caller has asked for. If it cannot be stored, it has not happened.
    pub async fn commit(mut self) -> Result<()> {
        self.edit.put(self.record);
        self.edit.commit().await
    }

    /// Commits what has happened anyway. It takes effect even if storing it must wait.
    pub async fn commit_fact(mut self) {
        self.edit.put(self.record);
        self.edit.commit_fact_if_news().await;
        notify::notify_if_needed(self.pool, self.terminal);
    }
}
