//! Which machine each operation is for.

use std::sync::Arc;

use ttypool_config::typed;
use ttypool_pool::{Boxed, Call, Feature, Perform, blocking, log};
use ttypool_protocol::ops::{self, Caller, Operation, Origin, Scope, Show};
use ttypool_protocol::{EndpointId, Result};

use super::forward::Timeout;
use crate::{Endpoints, RemoteEndpoint};

const MAX_OPENERS: usize = 256;

/// Finds the machine that a request is for. The `machine` key of the list of operations says how.
pub trait Routed: Operation {
    /// Carries out a request that was made on this machine.
    fn route<F: Feature>(
        self,
        routing: Routing<Self, F>,
    ) -> impl Future<Output = Result<Self::Reply>> + Send
    where
        Self: Perform<F>,
    {
        routing.perform(self)
    }

    /// Carries out a request that another machine has passed on.
    fn arrive<F: Feature>(
        self,
        routing: Routing<Self, F>,
    ) -> impl Future<Output = Result<Self::Reply>> + Send
    where
        Self: Perform<F>,
    {
        routing.perform(self)
    }
}

/// What it takes to carry out a request on any machine.
pub struct Routing<Op: Operation, F> {
    /// The other machines.
    pub endpoints: Arc<Endpoints>,
    /// The feature that has the operation's handler on this machine.
    pub feature: Arc<F>,
    /// Who asks, and where the items go.
    pub call: Call<Op>,
}

impl<Op: Perform<F>, F: Feature> Routing<Op, F> {
    /// Carries out the request on this machine.
    pub(crate) fn perform(self, request: Op) -> Boxed<'static, Result<Op::Reply>> {
        Box::pin(async move { request.perform(&self.feature, self.call).await })
    }

    /// The machine of `target`, which is changed to what that machine calls it.
    pub(crate) fn localize_target(&self, target: &mut String) -> Option<Arc<RemoteEndpoint>> {
        if let Some(far_target) = self.endpoints.last_if_far(target, &self.call.caller) {
            *target = far_target;
        }
        self.endpoints.localize_target(target)
    }
}

impl Endpoints {
    /// What `target` means, if it is `last` and the caller's latest terminal is on another machine.
    fn last_if_far(&self, target: &str, caller: &Caller) -> Option<String> {
        let registry = self.pool.registry();
        if target != "last" || registry.by_label(target).is_some() {
            return None;
        }
        let opened = self.stored.read(|stored| stored.opened.get(&caller.name).cloned());
        let (at, far_target) = opened?;
        let local = registry.find_even_if_held(target, caller);
        let is_superseded = local.is_ok_and(|local| local.read(|record| record.created_at > at));
        (!is_superseded).then_some(far_target)
    }

    /// `target` with its endpoint, if it is on another machine. A request may name the `endpoint`
    /// of all its targets.
    pub fn far_target(
        &self,
        target: &str,
        endpoint: Option<&EndpointId>,
        caller: &Caller,
    ) -> Option<String> {
        match (endpoint, target.split_once(':')) {
            (Some(endpoint), Some((id, _))) if endpoint == id => Some(target.to_owned()),
            (Some(endpoint), _) => Some(format!("{endpoint}:{target}")),
            (None, Some((id, _))) => self.named(id).is_ok().then(|| target.to_owned()),
            (None, None) => self.last_if_far(target, caller),
        }
    }

    /// The machine of a project. If that is another, `scope` is changed to what means something there.
    fn of_project(&self, scope: &mut Scope) -> Result<Option<Arc<RemoteEndpoint>>> {
        let remote = self.chosen(scope.endpoint.take().as_deref())?;
        if remote.is_some() {
            // The caller's environment holds its keys, and its directory is one of this machine.
            *scope = Scope { project: scope.project.take(), ..Scope::default() };
        }
        Ok(remote)
    }

    /// The full target of a terminal on any machine.
    pub async fn resolve<Op: Operation>(
        self: &Arc<Self>,
        target: &str,
        call: &Call<Op>,
    ) -> Result<String> {
        let routing = Routing {
            endpoints: Arc::clone(self),
            feature: Arc::clone(&self.pool),
            call: call.for_part(),
        };
        Ok(Show { target: target.to_owned() }.route(routing).await?.item.target)
    }
}

/// An operation with `machine: custom` is left out here, and has an `impl` of its own.
macro_rules! routes {
    (@one custom $operation:ident) => {};
    (@one local $operation:ident) => { impl Routed for ops::$operation {} };
    (@one of_target $operation:ident) => {
        impl Routed for ops::$operation {
            async fn route<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply> where Self: Perform<F> {
                match routing.localize_target(&mut self.target) {
                    Some(remote) => remote.forward(self, &routing.call, Timeout::of::<Self>()).await,
                    None => routing.perform(self).await,
                }
            }
        }
    };
    (@one of_endpoint $operation:ident) => {
        impl Routed for ops::$operation {
            async fn route<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply> where Self: Perform<F> {
                match routing.endpoints.chosen(self.endpoint.take().as_deref())? {
                    Some(remote) => remote.forward(self, &routing.call, Timeout::of::<Self>()).await,
                    None => routing.perform(self).await,
                }
            }
        }
    };
    (@one of_project $operation:ident) => {
        impl Routed for ops::$operation {
            async fn route<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply> where Self: Perform<F> {
                match routing.endpoints.of_project(&mut self.scope)? {
                    Some(remote) => remote.forward(self, &routing.call, Timeout::of::<Self>()).await,
                    None => routing.perform(self).await,
                }
            }
        }
    };
    ($($operation:ident $name:literal -> $reply:ty {
        access: $access:ident $(($field:ident))?, terminals: $terminals:ident, machine: $machine:ident,
        $($rest:tt)*
    })*) => {
        $(routes!(@one $machine $operation);)*
    };
}
ttypool_protocol::with_operations!(routes);

impl Routed for ops::Events {
    async fn route<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let by_target = self.target.as_mut().and_then(|target| routing.localize_target(target));
        match by_target.or(routing.endpoints.chosen(self.endpoint.as_deref())?) {
            Some(remote) => remote.forward(self, &routing.call, Timeout::Own).await,
            None => routing.perform(self).await,
        }
    }
}

impl Routed for ops::ReadUsage {
    async fn route<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        let Some(remote) = routing.endpoints.chosen(self.endpoint.take().as_deref())? else {
            return routing.perform(self).await;
        };
        drop_environment(&mut self.origin);
        remote.forward(self, &routing.call, Timeout::UntilStale).await
    }

    async fn arrive<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply>
    where
        Self: Perform<F>,
    {
        log_in(&mut self.origin).await?;
        routing.perform(self).await
    }
}

/// The caller's environment holds its keys, and means nothing on another machine.
fn drop_environment(origin: &mut Origin) {
    origin.context = Default::default();
    origin.cli_bin = None;
}

async fn log_in(origin: &mut Origin) -> Result<()> {
    blocking(ttypool_os::login::context).await.map(|context| origin.context = context)
}

/// Resolves `cwd` from the home directory, as ssh and scp do with a path.
async fn from_home(cwd: &mut String, origin: &mut Origin) -> Result<()> {
    let path = typed::expand_home(&*cwd);
    let mut context = std::mem::take(&mut origin.context);
    (*cwd, origin.context) = blocking(move || {
        let home = std::env::home_dir().filter(|home| home.is_dir()).unwrap_or_else(|| "/".into());
        let path = home.join(path);
        typed::keep_path_as_given(&mut context, &path);
        let real = typed::start_directory(path);
        Ok((real.map_err(|error| error.hint("name a directory of that machine"))?, context))
    })
    .await?;
    Ok(())
}

impl Endpoints {
    async fn note_opening(&self, caller: &str, target: &str) {
        let note = |stored: &mut super::StoredEndpoints| {
            stored.opened.insert(caller.to_owned(), (ttypool_protocol::now(), target.to_owned()));
            if stored.opened.len() > MAX_OPENERS {
                let oldest = stored.opened.values().map(|(at, _)| *at).min();
                stored.opened.retain(|_, (at, _)| Some(*at) != oldest);
            }
            Ok(())
        };
        self.stored.change(note).await.unwrap_or_else(log);
    }
}

macro_rules! opens {
    ($($operation:ident),*) => { $(
        impl Routed for ops::$operation {
            async fn route<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply> where Self: Perform<F> {
                let Some(remote) = routing.endpoints.chosen(self.endpoint.take().as_deref())? else {
                    return routing.perform(self).await;
                };
                drop_environment(&mut self.origin);
                let opened = remote.forward(self, &routing.call, Timeout::of::<Self>()).await?;
                routing.endpoints.note_opening(&routing.call.caller.name, &opened.pinned_target()).await;
                Ok(opened)
            }

            async fn arrive<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply> where Self: Perform<F> {
                log_in(&mut self.origin).await?;
                from_home(&mut self.cwd, &mut self.origin).await?;
                routing.perform(self).await
            }
        }
    )* };
}
opens!(Create, OpenSession);

macro_rules! restarts {
    ($($operation:ident),*) => { $(
        impl Routed for ops::$operation {
            async fn route<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply> where Self: Perform<F> {
                let Some(remote) = routing.localize_target(&mut self.target) else { return routing.perform(self).await };
                drop_environment(&mut self.origin);
                remote.forward(self, &routing.call, Timeout::of::<Self>()).await
            }

            async fn arrive<F: Feature>(mut self, routing: Routing<Self, F>) -> Result<Self::Reply> where Self: Perform<F> {
                log_in(&mut self.origin).await?;
                routing.perform(self).await
            }
        }
    )* };
}
restarts!(Restart, Resume, Fork);
