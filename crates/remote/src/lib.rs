//! Other machines: one link to each, and requests passed on over it.

#![warn(missing_docs)]

mod devices;
mod endpoint;
mod fan_out;
mod forward;
mod manage;
mod mirror;
mod ports;
mod relay;
mod route;
mod tries;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use ttypool_pool::{Document, Pool, locked};
use ttypool_protocol::endpoint::{Endpoint, Forward, Route};
use ttypool_protocol::launch::Context;
use ttypool_protocol::ops::Tile;
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, EndpointId, Error, Result};

pub use self::devices::Devices;
use self::endpoint::RemoteEndpoint;
pub use self::relay::relay;
pub use self::route::{Routed, Routing};

/// The other machines that this pool knows.
pub struct Endpoints {
    pool: Arc<Pool>,
    stored: Document<StoredEndpoints>,
    live: Mutex<BTreeMap<EndpointId, Arc<RemoteEndpoint>>>,
    /// This is signalled at each change to an endpoint or to its terminals.
    changes: watch::Sender<()>,
    /// The `SSH_AUTH_SOCK` of the latest caller who had one.
    ssh_agent: Mutex<Option<String>>,
    /// The replies to the latest changes that other machines have asked for.
    pub earlier_tries: tries::EarlierTries,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StoredEndpoints {
    entries: BTreeMap<EndpointId, Entry>,
    /// What each caller has last opened elsewhere, and when by this machine's clock.
    opened: BTreeMap<String, (Timestamp, String)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    route: Route,
    forwards: Vec<Forward>,
    /// It has been reached, so each daemon dials it at once, and its questions are notified.
    is_in_use: bool,
    /// The time, by the endpoint's clock, of its latest notice that was passed on to the person.
    notified_until: Option<Timestamp>,
}

impl Endpoints {
    /// Reads the stored endpoints. None is dialled until [`Self::start`].
    pub async fn open(pool: &Arc<Pool>) -> Result<Arc<Self>> {
        let stored = Document::open(pool.registry(), "endpoints").await?;
        Ok(Arc::new(Self {
            pool: Arc::clone(pool),
            stored,
            live: Mutex::default(),
            changes: watch::Sender::new(()),
            ssh_agent: Mutex::default(),
            earlier_tries: Default::default(),
        }))
    }

    fn all(&self) -> Vec<Arc<RemoteEndpoint>> {
        locked(&self.live).values().cloned().collect()
    }

    fn named(&self, id: &str) -> Result<Arc<RemoteEndpoint>> {
        locked(&self.live).get(id).cloned().ok_or_else(|| {
            Error::new(Code::NotFound, format!("there is no endpoint {id:?}"))
                .hint("`ttypool endpoint list` shows them")
        })
    }

    /// Returns the endpoint that a request names, or `None` for this machine.
    fn chosen(&self, id: Option<&str>) -> Result<Option<Arc<RemoteEndpoint>>> {
        id.filter(|id| *id != LOCAL).map(|id| self.named(id)).transpose()
    }

    /// If `target` is on another machine, changes it to what that machine calls it, and returns the
    /// machine.
    fn localize_target(&self, target: &mut String) -> Option<Arc<RemoteEndpoint>> {
        let (id, label) = target.split_once(':')?;
        let remote = locked(&self.live).get(id).cloned()?;
        *target = format!("{LOCAL}:{label}");
        Some(remote)
    }

    /// Starts to dial each endpoint, except one that has refused this machine.
    pub fn connect_all(&self) {
        self.all()
            .iter()
            .filter(|remote| remote.refusal().is_none())
            .for_each(|remote| remote.dial_if_down());
    }

    /// Returns a receiver that is signalled when an endpoint or one of its terminals changes.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Returns every endpoint, as `endpoint list` shows it.
    pub fn describe(&self) -> Vec<Endpoint> {
        self.all().iter().map(|remote| self.describe_one(remote)).collect()
    }

    fn describe_one(&self, remote: &RemoteEndpoint) -> Endpoint {
        let forwards =
            self.stored.read(|stored| Some(stored.entries.get(&remote.id)?.forwards.clone()));
        remote.describe(forwards.unwrap_or_default())
    }

    /// Returns the terminals of all endpoints, as they were last reported.
    pub fn tiles(&self) -> Vec<Tile> {
        self.all().iter().flat_map(|remote| remote.tiles()).collect()
    }

    /// The items of the endpoints' inboxes that have no terminal.
    pub fn work_items(&self) -> Vec<ttypool_protocol::ops::InboxItem> {
        self.all().iter().flat_map(|remote| locked(&remote.work_items).clone()).collect()
    }

    /// Remembers a caller's SSH agent for later dials, since the daemon's own may have gone.
    pub fn note_ssh_agent(&self, path: Option<String>) {
        if let Some(path) = path
            && !locked(&self.live).is_empty()
        {
            *locked(&self.ssh_agent) = Some(path);
        }
    }

    /// Dials the endpoints that are in use, and listens on their forwarded ports.
    pub async fn start(self: &Arc<Self>) {
        for (id, entry) in self.stored.get().entries {
            let remote = self.register(&id, entry.route, None);
            for forward in entry.forwards {
                remote.listen(forward).await.unwrap_or_else(ttypool_pool::log);
            }
            if entry.is_in_use {
                remote.dial_if_down();
            }
        }
    }

    fn register(
        self: &Arc<Self>,
        id: &EndpointId,
        route: Route,
        context: Option<Context>,
    ) -> Arc<RemoteEndpoint> {
        let remote = RemoteEndpoint::start(self, id, route, context);
        locked(&self.live).insert(id.to_owned(), Arc::clone(&remote));
        self.changes.send_replace(());
        remote
    }

    async fn change_entry(&self, id: &EndpointId, change: impl FnOnce(&mut Entry)) -> Result<()> {
        self.stored.change(|stored| Ok(stored.entries.get_mut(id).map(change))).await.map(drop)
    }
}
