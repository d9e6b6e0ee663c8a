//! The `endpoint` commands.

use std::sync::Arc;
use std::time::Instant;

use ttypool_pool::{Call, Perform, locked};
use ttypool_protocol::endpoint::{Endpoint, Forward, Route};
use ttypool_protocol::layout::Change;
use ttypool_protocol::ops::{
    AddEndpoint, ListEndpoints, RemoveEndpoint, SetForward, Status, TestEndpoint, Tested,
};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, Result};

use super::Entry;
use super::forward::Timeout;
use crate::Endpoints;

const MAX_ID_CHARS: usize = 64;
const MAX_ENDPOINTS: usize = 256;

fn check(id: &str, route: &Route) -> Result<()> {
    let is_plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
    if !(1..=MAX_ID_CHARS).contains(&id.chars().count()) || !id.chars().all(is_plain) || id == LOCAL
    {
        let hint = format!(
            "use up to {MAX_ID_CHARS} letters, digits, dots, dashes and underscores; `local` is this machine"
        );
        return Err(Error::usage(format!("{id:?} cannot be an endpoint's id")).hint(hint));
    }
    match route {
        Route::Ssh { host, .. }
            if host.is_empty() || host.starts_with('-') || host.contains(char::is_whitespace) =>
        {
            Err(Error::usage(format!("{host:?} cannot be a host")))
        }
        Route::Exec { command, .. } if command.is_empty() => {
            Err(Error::usage("the endpoint needs a command"))
        }
        _ => Ok(()),
    }
}

impl Endpoints {
    fn describe_endpoint(&self, id: &str) -> Result<Endpoint> {
        self.named(id).map(|remote| self.describe_one(&remote))
    }
}

impl Perform<Endpoints> for AddEndpoint {
    async fn perform(self, endpoints: &Arc<Endpoints>, call: Call<Self>) -> Result<Endpoint> {
        let Self { id, route, origin } = self;
        check(&id, &route)?;
        if call.is_retry
            && let Ok(added) = endpoints.describe_endpoint(&id)
        {
            return Ok(added);
        }
        let add = |stored: &mut super::StoredEndpoints| match stored.entries.len() {
            _ if stored.entries.contains_key(&id) => {
                Err(Error::new(Code::Conflict, format!("there is an endpoint {id:?} already"))
                    .hint("remove it first, or choose another id"))
            }
            MAX_ENDPOINTS.. => {
                Err(Error::usage(format!("a pool may have {MAX_ENDPOINTS} endpoints")))
            }
            _ => {
                stored.entries.insert(
                    id.clone(),
                    Entry {
                        route: route.clone(),
                        forwards: Vec::new(),
                        is_in_use: false,
                        notified_until: None,
                    },
                );
                Ok(())
            }
        };
        endpoints.stored.change(add).await?;
        Ok(endpoints.register(&id, route, Some(origin.context)).describe(Vec::new()))
    }
}

impl Perform<Endpoints> for RemoveEndpoint {
    async fn perform(self, endpoints: &Arc<Endpoints>, call: Call<Self>) -> Result<()> {
        let pool = &call.pool;
        let prefix = format!("{}:", self.id);
        let remote = match endpoints.named(&self.id) {
            Err(_) if call.is_retry => return Ok(()),
            remote => remote?,
        };
        let remove = |stored: &mut super::StoredEndpoints| {
            stored.entries.remove(&self.id);
            stored.opened.retain(|_, (_, target)| !target.starts_with(&prefix));
            Ok(())
        };
        endpoints.stored.change(remove).await?;
        locked(&endpoints.live).remove(&self.id);
        remote.stop();
        endpoints.changes.send_replace(());
        let layout = pool.layout();
        let panes = layout.targets().filter(|target| target.starts_with(&prefix));
        pool.arrange(
            &panes.map(|target| Change::Close { target: target.to_owned() }).collect::<Vec<_>>(),
        )
        .await
        .map(drop)
    }
}

impl Perform<Endpoints> for ListEndpoints {
    async fn perform(self, endpoints: &Arc<Endpoints>, _: Call<Self>) -> Result<Vec<Endpoint>> {
        Ok(endpoints.describe())
    }
}

impl Perform<Endpoints> for TestEndpoint {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, endpoints: &Arc<Endpoints>, call: Call<Self>) -> Result<Tested> {
        let remote = endpoints.chosen(Some(&self.id))?;
        let part = call.for_part();
        let ask = || async {
            match &remote {
                Some(remote) => remote.forward(Status {}, &part, Timeout::UntilStale).await,
                None => Status {}.perform(&call.pool, call.for_part()).await,
            }
        };
        remote
            .iter()
            .for_each(|remote| *locked(&remote.context) = Some(self.origin.context.clone()));
        // Only the second request is timed. The first may have to dial, and to start the daemon
        // there.
        ask().await?;
        let start = Instant::now();
        let info = ask().await?;
        let round_trip_ms = (start.elapsed().as_secs_f64() * 1e5).round() / 100.0;
        Ok(Tested { version: info.version, terminals: info.terminals, round_trip_ms })
    }
}

impl Perform<Endpoints> for SetForward {
    async fn perform(self, endpoints: &Arc<Endpoints>, call: Call<Self>) -> Result<Endpoint> {
        let Self { id, forward, is_on } = self;
        let remote = endpoints.named(&id)?;
        let forwards = endpoints.describe_endpoint(&id)?.forwards;
        let is_meant = |own: &&Forward| {
            !is_on
                && !forwards.contains(&forward)
                && [own.remote_port; 2] == [forward.remote_port, forward.local_port]
        };
        let forward = *forwards.iter().find(is_meant).unwrap_or(&forward);
        let is_listening =
            forwards.contains(&forward) && locked(&remote.tasks).contains_key(&forward.local_port);
        if is_on && !is_listening {
            remote.link().await?;
            remote.listen(forward).await?;
        } else if !is_on {
            if !forwards.contains(&forward) && !call.is_retry {
                let message = format!(
                    "{id} has no forward from port {} to {}",
                    forward.remote_port, forward.local_port
                );
                return Err(
                    Error::new(Code::NotFound, message).hint("`ttypool endpoint list` shows them")
                );
            }
            locked(&remote.tasks).remove(&forward.local_port).inspect(|task| task.abort());
        }
        let set = |entry: &mut Entry| {
            entry.forwards.retain(|other| *other != forward);
            entry.forwards.extend(is_on.then_some(forward));
        };
        endpoints.change_entry(&id, set).await.and_then(|()| endpoints.describe_endpoint(&id))
    }
}
