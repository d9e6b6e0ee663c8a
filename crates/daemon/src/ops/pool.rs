//! Looking at the pool, and stopping its daemon.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use ttypool_history::saved;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::ops::{
    DaemonInfo, Examine, Examined, Explain, Explained, Killed, List, Listed, Locate, Located,
    Selection, Show, Shown, Status, Stop,
};
use ttypool_protocol::{Error, Result, VERSION};

use super::{Call, Perform, end, inbox};
use crate::keeper;
use crate::record::Record;
use crate::registry::Terminal;
use crate::store::Store;
use crate::{Pool, blocking};

const PING_PATIENCE: Duration = Duration::from_secs(2);

impl Perform for List {
    async fn perform(self, call: Call<Self>) -> Result<Listed> {
        let selection = Selection { targets: Vec::new(), filter: self.filter };
        let terminals = call.pool.registry.select(&selection, &call.caller)?;
        let items = terminals.iter().map(|terminal| terminal.read(Record::item)).collect();
        Ok(Listed { items, unreachable: Vec::new() })
    }
}

impl Perform for Show {
    async fn perform(self, call: Call<Self>) -> Result<Shown> {
        Ok(Shown { item: call.find(&self.target)?.read(Record::item) })
    }
}

impl Perform for Explain {
    async fn perform(self, call: Call<Self>) -> Result<Explained> {
        Ok(call.find_to_drive(&self.target)?.read(|record| Explained {
            target: record.target(),
            agent: record.tracker.agent().cloned(),
            evidence: record.tracker.evidence(),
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
    let visible = pool.registry.visible().into_iter();
    visible.filter(|terminal| terminal.read(Record::is_running)).collect()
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

    async fn perform(self, call: Call<Self>) -> Result<Killed> {
        let terminals = if self.kill_terminals { running(&call.pool) } else { Vec::new() };
        end::kill_all(&call.pool, terminals, None).await
    }
}

impl Perform for Examine {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<Examined> {
        let pool = &call.pool;
        let registry_problem = pool.registry.with_store(Store::check).await.err();
        let terminals = pool.registry.visible();
        let mut pings = JoinSet::new();
        for terminal in running(pool) {
            pings.spawn(ping(Arc::clone(pool), terminal));
        }
        let mut problems: Vec<_> = pings.join_all().await.into_iter().flatten().collect();
        let (places, examined) = (pool.places.clone(), terminals.clone());
        let in_files = blocking(move || {
            let problem = |terminal: &Arc<Terminal>| {
                let target = terminal.target();
                if let Some(cause) = terminal.read(|record| record.recording_error.clone()) {
                    return Some(
                        Error::failed(format_args!("record {target}"), cause)
                            .hint("free some space, as with `ttypool history prune`"),
                    );
                }
                let cause = saved::read(&places.terminal(&terminal.uid)).err()?;
                Some(
                    Error::failed(format_args!("read the last screen of {target}"), cause)
                        .hint("its earlier lines are still there; `terminal remove` deletes it"),
                )
            };
            Ok(examined.iter().filter_map(problem).collect::<Vec<_>>())
        });
        problems.extend(in_files.await?);
        let mut disk_use = end::disk_use(pool, &terminals).await?;
        disk_use.sort_by_key(|item| std::cmp::Reverse(item.bytes));
        let places = pool.places.clone();
        let agent_problems =
            blocking(move || Ok(ttypool_integration::load_agents(&places).1)).await?;
        Ok(Examined { registry_problem, agent_problems, terminal_problems: problems, disk_use })
    }
}

async fn ping(pool: Arc<Pool>, terminal: Arc<Terminal>) -> Option<Error> {
    let hello =
        async |mut link: keeper::Link| link.ask_within(PING_PATIENCE, &Request::Hello).await;
    let error = keeper::while_running(&pool, &terminal, hello).await.err()?;
    let hint = "if its ttypool-keeper process was stopped, continue it with `kill -CONT`";
    terminal.read(Record::is_running).then(|| error.hint(hint))
}
