//! A terminal in its pool, and changes to its record that are finished whoever stops waiting.

use std::sync::Arc;

use ttypool_delivery::{Ending, Input, Selector};
use ttypool_protocol::keeper::Snapshot;
use ttypool_status::Agents;

use crate::record::Record;
use crate::registry::{Edit, Terminal};
use crate::{Pool, notify};

#[derive(Clone)]
pub struct Handle {
    pub pool: Arc<Pool>,
    pub terminal: Arc<Terminal>,
}

impl Handle {
    /// The record is stored if `change` asks for that, or makes an event or a row.
    pub async fn edit(
        &self,
        change: impl FnOnce(&mut Record, &Agents, &mut Edit<'_>) + Send + 'static,
    ) {
        let Self { pool, terminal } = self.clone();
        let work = async move {
            let mut edit = pool.registry.edit().await;
            let mut record = terminal.record();
            if record.is_removed {
                return;
            }
            change(&mut record, &pool.agents, &mut edit);
            edit.put(record);
            edit.commit_fact_if_news().await;
            notify::consider(&pool, &terminal);
        };
        let _ = tokio::spawn(work).await;
    }

    /// For what the next daemon must know too.
    pub async fn note(&self, change: impl FnOnce(&mut Record, &mut Edit<'_>) + Send + 'static) {
        self.edit(|record, _, edit| {
            change(record, edit);
            edit.require_saving();
        })
        .await;
    }

    pub async fn apply(&self, input: Input<'static>) {
        self.edit(|record, agents, edit| record.apply(input, agents, edit)).await;
    }

    /// Shows the session a screen, unless the terminal is restarted meanwhile.
    pub async fn show(&self, snapshot: &Snapshot) {
        let snapshot = snapshot.clone();
        let program = self.terminal.read(|record| record.pid);
        self.edit(move |record, agents, edit| {
            if record.pid == program {
                record.apply(Input::Screen(&snapshot), agents, edit);
            }
        })
        .await;
    }

    pub async fn withdraw(&self, which: Selector, ending: Ending) {
        self.apply(Input::Withdraw(which, ending)).await;
    }

    pub fn needs_reader(&self) -> bool {
        self.terminal.read(|record| record.session.needs_reader())
    }
}
