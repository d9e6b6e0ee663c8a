//! Looking at the pool, and stopping its daemon.

use std::sync::Arc;

use ttypool_protocol::ops::{
    DaemonInfo, Explain, Explained, Killed, List, Listed, Locate, Located, Show, Shown, Status,
    Stop,
};
use ttypool_protocol::{Result, VERSION};

use super::{Call, Perform, end, inbox};
use crate::Pool;
use crate::record::Record;
use crate::registry::Terminal;

impl Perform for List {
    async fn perform(self, call: Call<Self>) -> Result<Listed> {
        let now = ttypool_protocol::now();
        let item = |record: &Record| record.matches(&self.filter, now).then(|| record.item());
        let items = call.pool.registry.visible().iter().filter_map(|t| t.read(item)).collect();
        Ok(Listed { items, unreachable: Vec::new() })
    }
}

impl Perform for Show {
    async fn perform(self, call: Call<Self>) -> Result<Shown> {
        let terminal = call.pool.registry.find_even_if_held(&self.target, &call.caller)?;
        Ok(Shown { item: terminal.read(Record::item) })
    }
}

impl Perform for Explain {
    async fn perform(self, call: Call<Self>) -> Result<Explained> {
        Ok(call.find(&self.target)?.read(|record| Explained {
            target: record.target(),
            agent: record.tracker().agent().cloned(),
            evidence: record.tracker().evidence(),
        }))
    }
}

impl Perform for Locate {
    async fn perform(self, call: Call<Self>) -> Result<Located> {
        let terminal = call.find(&self.target)?;
        if !self.is_peek {
            terminal.require_running()?;
            inbox::mark_seen(&call.pool.registry, &terminal).await;
        }
        Ok(Located { target: terminal.target(), uid: terminal.uid.clone() })
    }
}

fn running(pool: &Pool) -> Vec<Arc<Terminal>> {
    let all = pool.registry.all().into_iter();
    all.filter(|terminal| terminal.read(|record| record.is_visible() && record.is_running()))
        .collect()
}

impl Perform for Status {
    async fn perform(self, call: Call<Self>) -> Result<DaemonInfo> {
        Ok(DaemonInfo {
            pid: std::process::id(),
            version: VERSION.to_owned(),
            started_at: call.pool.started_at,
            terminals: call.pool.registry.visible().len(),
            running: running(&call.pool).len(),
        })
    }
}

impl Perform for Stop {
    const STOPS_DAEMON: bool = true;
    /// A disk that fails must not keep the daemon from stopping.
    const SYNCS: bool = false;

    async fn perform(self, call: Call<Self>) -> Result<Killed> {
        let terminals = if self.kill_terminals { running(&call.pool) } else { Vec::new() };
        terminals.iter().try_for_each(|terminal| terminal.admit(&call.caller))?;
        let killed = end::kill_all(&call.pool, terminals, None).await;
        call.pool.registry.durability.sync_urgent().await;
        killed
    }
}
