//! Looking at the pool, and stopping its daemon.

use std::sync::Arc;

use ttypool_protocol::ops::{
    DaemonInfo, Explain, Explained, Killed, List, Listed, Locate, Located, Show, Shown, Status,
    Stop,
};
use ttypool_protocol::{Result, VERSION};

use super::end;
use crate::record::Record;
use crate::registry::Terminal;
use crate::{Call, Perform, Pool};

impl Perform<Pool> for List {
    const AWAITS_STARTS: bool = true;

    async fn perform(self, pool: &Arc<Pool>, _: Call<Self>) -> Result<Listed> {
        let now = ttypool_protocol::now();
        let item = |record: &Record| record.matches(&self.filter, now).then(|| record.item());
        let items = pool.registry.visible().iter().filter_map(|t| t.read(item)).collect();
        Ok(Listed { items, unreachable: Vec::new() })
    }
}

impl Perform<Pool> for Show {
    const AWAITS_STARTS: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Shown> {
        let terminal = pool.registry.find_even_if_held(&self.target, &call.caller)?;
        Ok(Shown { item: terminal.read(Record::item) })
    }
}

impl Perform<Pool> for Explain {
    async fn perform(self, _: &Arc<Pool>, call: Call<Self>) -> Result<Explained> {
        Ok(call.find(&self.target)?.read(|record| Explained {
            target: record.target(),
            agent: record.tracker().agent().cloned(),
            evidence: record.tracker().evidence(),
        }))
    }
}

impl Perform<Pool> for Locate {
    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Located> {
        let terminal = call.find(&self.target)?;
        if !self.is_peek {
            terminal.require_running()?;
            pool.mark_seen(&terminal).await;
        }
        Ok(Located { target: terminal.target(), uid: terminal.uid.clone() })
    }
}

fn running(pool: &Pool) -> Vec<Arc<Terminal>> {
    let all = pool.registry.all().into_iter();
    all.filter(|terminal| terminal.read(|record| record.is_visible() && record.is_running()))
        .collect()
}

impl Perform<Pool> for Status {
    async fn perform(self, pool: &Arc<Pool>, _: Call<Self>) -> Result<DaemonInfo> {
        Ok(DaemonInfo {
            pid: std::process::id(),
            version: VERSION.to_owned(),
            started_at: pool.started_at,
            terminals: pool.registry.visible().len(),
            running: running(pool).len(),
        })
    }
}

impl Perform<Pool> for Stop {
    const STOPS_DAEMON: bool = true;
    /// A disk that fails must not keep the daemon from stopping.
    const SYNCS: bool = false;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Killed> {
        let terminals = if self.kill_terminals { running(pool) } else { Vec::new() };
        terminals.iter().try_for_each(|terminal| terminal.admit(&call.caller))?;
        let killed = end::kill_all(pool, terminals, None).await;
        pool.registry.storage.durability.sync_urgent().await;
        killed
    }
}

impl Perform<Pool> for ttypool_protocol::ops::ReadConfig {
    async fn perform(self, pool: &Arc<Pool>, _: Call<Self>) -> Result<()> {
        pool.config().await.map(drop)
    }
}
