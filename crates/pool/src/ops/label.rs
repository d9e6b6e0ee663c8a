//! `rename` and `tag`.

use std::sync::Arc;

use ttypool_protocol::Result;
use ttypool_protocol::event::EventType;
use ttypool_protocol::ops::{Labels, Rename, Tag};

use crate::labels::{self, Names};
use crate::record::Record;
use crate::registry::{Registry, Terminal};
use crate::{Call, Perform, Pool};

impl Perform<Pool> for Rename {
    const AWAITS_STARTS: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Labels> {
        labels::check_name(&self.name)?;
        let registry = &pool.registry;
        let terminal = call.find(&self.target)?;
        relabel(registry, &terminal, |record| {
            let is_anothers = registry.by_label(&self.name).is_some_and(|t| t.uid != record.uid);
            if is_anothers || Names::of(registry).is_claimed(&self.name) {
                return Err(labels::in_use(&self.name).hint("choose another name"));
            }
            record.name = self.name;
            Ok(())
        })
        .await
    }
}

impl Perform<Pool> for Tag {
    const AWAITS_STARTS: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Labels> {
        let terminal = call.find(&self.target)?;
        relabel(&pool.registry, &terminal, |record| {
            record.tags.retain(|key, _| !self.replace && !self.remove.contains(key));
            record.tags.extend(self.set);
            labels::check_tags(&record.tags)
        })
        .await
    }
}

async fn relabel(
    registry: &Registry,
    terminal: &Terminal,
    change: impl FnOnce(&mut Record) -> Result<()>,
) -> Result<Labels> {
    let mut edit = registry.edit().await;
    terminal.require_present()?;
    let mut record = terminal.record();
    change(&mut record)?;
    let labels =
        Labels { target: record.target(), name: record.name.clone(), tags: record.tags.clone() };
    if terminal.read(|old| *old != record) {
        edit.announce(&record, EventType::Metadata, ttypool_protocol::now());
        edit.put(record);
        edit.commit().await?;
    }
    Ok(labels)
}
