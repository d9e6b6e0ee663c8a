//! `usage`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ttypool_plan::board::AgentStores;
use ttypool_plan::checkout::Checkout;
use ttypool_pool::{Call, Perform, Record, blocking, locked};
use ttypool_protocol::Result;
use ttypool_protocol::launch::Context;
use ttypool_protocol::ops::ReadUsage;
use ttypool_protocol::usage::{Grouping, UsageReport};
use ttypool_usage::{Agent, Query, Store};

use crate::Sessions;

/// The main checkout around a directory. One that has gone, as a worktree does, is known by what is left.
fn project_of(directory: &str) -> String {
    let existing = Path::new(directory).ancestors().find(|own| own.is_dir());
    let main = existing.and_then(Checkout::around).map(|checkout| checkout.main);
    main.map_or(directory.to_owned(), |main| main.to_string_lossy().into_owned())
}

/// Whether what the agent of this name uses can be read.
pub fn has_usage(agent: &str) -> bool {
    Agent::ALL.iter().any(|own| own.name() == agent)
}

impl Sessions {
    /// The stores that the caller's agents would use, and those that the pool's agents have used.
    fn stores(&self, context: &Context) -> Vec<Store> {
        let var = |name: &str| context.var(name).map(|own| own.as_os_str().to_owned());
        let AgentStores { claude, codex, built_in } = AgentStores::of(self.pool.places(), var);
        let mut stores = BTreeSet::from([
            (Agent::Claude, claude),
            (Agent::Codex, codex),
            (Agent::BuiltIn, built_in),
        ]);
        let store_of = |record: &Record| {
            let conversation = record.tracker().conversation()?;
            let agent = Agent::ALL.into_iter().find(|own| own.name() == conversation.agent)?;
            Some((agent, conversation.transcript_root.as_ref()?.into()))
        };
        stores.extend(self.pool.registry().all().iter().filter_map(|own| own.read(store_of)));
        stores.into_iter().collect()
    }

    /// Reports on the conversations that `is_wanted` accepts, by their id and their directory.
    pub async fn usage(
        &self,
        context: &Context,
        (by, since): (Grouping, Timestamp),
        is_wanted: impl Fn(&str, &str) -> bool + Send + 'static,
    ) -> Result<UsageReport> {
        let (stores, prices) = (self.stores(context), self.pool.config().await?.prices);
        let reader = Arc::clone(&self.usage);
        blocking(move || {
            let mut reader = locked(&reader);
            reader.read(&stores);
            let mut known = HashMap::new();
            let project_of = &mut |directory: &str| {
                known.entry(directory.to_owned()).or_insert_with(|| project_of(directory)).clone()
            };
            let (now, zone) = (ttypool_protocol::now(), TimeZone::system());
            Ok(reader.report(Query {
                by,
                since,
                now,
                zone,
                prices: &prices,
                is_wanted: &is_wanted,
                project_of,
            }))
        })
        .await
    }
}

impl Perform<Sessions> for ReadUsage {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<UsageReport> {
        let id_of = |record: &Record| record.tracker().conversation()?.session_id.clone();
        let (mut targets, mut held) = (HashMap::new(), HashMap::new());
        for terminal in call.pool.registry().visible() {
            let list = if terminal.admit(&call.caller).is_ok() { &mut targets } else { &mut held };
            list.extend(terminal.read(id_of).map(|id| (id, terminal.target())));
        }
        let left_out = Vec::from_iter(held.values().map(|target| {
            format!("the session in {target} is left out, because the user holds it")
        }));
        let ago = |millis| ttypool_protocol::now().checked_sub(Duration::from_millis(millis)).ok();
        let since = self.since_ms.and_then(ago).unwrap_or(Timestamp::MIN);
        let is_wanted = move |id: &str, _: &str| !held.contains_key(id);
        let mut report = sessions.usage(&self.origin.context, (self.by, since), is_wanted).await?;
        for row in &mut report.items {
            row.session.iter_mut().for_each(|own| own.target = targets.remove(&row.key));
        }
        report.warnings.extend(left_out);
        Ok(report)
    }
}
