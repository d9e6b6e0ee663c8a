//! Which machine each operation is for.

use ttypool_config::typed;
use ttypool_protocol::Result;
use ttypool_protocol::ops::{self, Origin, Show};

use super::Far;
use super::forward::Patience;
use crate::ops::{Call, Perform};
use crate::{Pool, blocking, log};

const MAX_OPENERS: usize = 256;

pub trait Routed: Perform {
    /// For a request from this machine.
    fn route(self, call: Call<Self>) -> impl Future<Output = Result<Self::Reply>> + Send {
        self.perform(call)
    }

    /// For one that another machine has passed on.
    fn arrive(self, call: Call<Self>) -> impl Future<Output = Result<Self::Reply>> + Send {
        self.perform(call)
    }
}

impl<Op: ops::Operation> Call<Op> {
    /// The machine of `target`, which is made what that machine calls it.
    pub(super) fn claim(&self, target: &mut String) -> Option<std::sync::Arc<Far>> {
        if let Some(far_target) = self.last_if_far(target) {
            *target = far_target;
        }
        self.pool.endpoints.claim(target)
    }

    /// What `target` means, if it is `last` and the caller's latest terminal is on another machine.
    fn last_if_far(&self, target: &str) -> Option<String> {
        let registry = &self.pool.registry;
        if target != "last" || registry.by_label(target).is_some() {
            return None;
        }
        let opened =
            self.pool.endpoints.kept.read(|kept| kept.opened.get(&self.caller.name).cloned());
        let (at, far_target) = opened?;
        let local = registry.find_even_if_held(target, &self.caller);
        let is_superseded = local.is_ok_and(|local| local.read(|record| record.created_at > at));
        (!is_superseded).then_some(far_target)
    }

    /// `target` with its endpoint, if it is on another machine. A request may name the `endpoint`
    /// of all its targets.
    pub fn far_target(&self, target: &str, endpoint: Option<&str>) -> Option<String> {
        match (endpoint, target.split_once(':')) {
            (Some(endpoint), Some((id, _))) if id == endpoint => Some(target.to_owned()),
            (Some(endpoint), _) => Some(format!("{endpoint}:{target}")),
            (None, Some((id, _))) => {
                self.pool.endpoints.named(id).is_ok().then(|| target.to_owned())
            }
            (None, None) => self.last_if_far(target),
        }
    }

    /// The full target of a terminal on any machine.
    pub async fn resolve(&self, target: &str) -> Result<String> {
        Ok(Show { target: target.to_owned() }.route(self.for_part()).await?.item.target)
    }
}

/// An operation with `machine: custom` is left out here, and has an `impl` of its own.
macro_rules! routes {
    (@one custom $operation:ident) => {};
    (@one local $operation:ident) => { impl Routed for ops::$operation {} };
    (@one of_target $operation:ident) => {
        impl Routed for ops::$operation {
            async fn route(mut self, call: Call<Self>) -> Result<Self::Reply> {
                match call.claim(&mut self.target) {
                    Some(far) => Box::pin(far.forward(self, &call, Patience::of::<Self>())).await,
                    None => self.perform(call).await,
                }
            }
        }
    };
    (@one of_endpoint $operation:ident) => {
        impl Routed for ops::$operation {
            async fn route(mut self, call: Call<Self>) -> Result<Self::Reply> {
                match call.pool.endpoints.chosen(self.endpoint.take().as_deref())? {
                    Some(far) => far.forward(self, &call, Patience::of::<Self>()).await,
                    None => self.perform(call).await,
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
    async fn route(mut self, call: Call<Self>) -> Result<()> {
        let by_target = self.target.as_mut().and_then(|target| call.claim(target));
        match by_target.or(call.pool.endpoints.chosen(self.endpoint.as_deref())?) {
            Some(far) => far.forward(self, &call, Patience::Wait).await,
            None => self.perform(call).await,
        }
    }
}

/// The caller's environment holds its keys, and means nothing on another machine.
fn leave_behind(origin: &mut Origin) {
    origin.context = Default::default();
    origin.cli_bin = None;
}

async fn log_in(origin: &mut Origin) -> Result<()> {
    blocking(ttypool_os::login::context).await.map(|context| origin.context = context)
}

/// From the home directory, as ssh and scp take a path.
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

impl Pool {
    async fn note_opening(&self, caller: &str, target: &str) {
        let note = |kept: &mut super::Kept| {
            kept.opened.insert(caller.to_owned(), (ttypool_protocol::now(), target.to_owned()));
            let oldest = kept
                .opened
                .values()
                .map(|(at, _)| *at)
                .min()
                .filter(|_| kept.opened.len() > MAX_OPENERS);
            kept.opened.retain(|_, (at, _)| Some(*at) != oldest);
            Ok(())
        };
        self.endpoints.kept.change(&self.registry, note).await.unwrap_or_else(log);
    }
}

macro_rules! opens {
    ($($operation:ident),*) => { $(
        impl Routed for ops::$operation {
            async fn route(mut self, call: Call<Self>) -> Result<Self::Reply> {
                let Some(far) = call.pool.endpoints.chosen(self.endpoint.take().as_deref())? else {
                    return self.perform(call).await;
                };
                leave_behind(&mut self.origin);
                let opened = far.forward(self, &call, Patience::of::<Self>()).await?;
                call.pool.note_opening(&call.caller.name, &opened.pinned_target()).await;
                Ok(opened)
            }

            async fn arrive(mut self, call: Call<Self>) -> Result<Self::Reply> {
                log_in(&mut self.origin).await?;
                from_home(&mut self.cwd, &mut self.origin).await?;
                self.perform(call).await
            }
        }
    )* };
}
opens!(Create, OpenSession);

macro_rules! restarts {
    ($($operation:ident),*) => { $(
        impl Routed for ops::$operation {
            async fn route(mut self, call: Call<Self>) -> Result<Self::Reply> {
                let Some(far) = call.claim(&mut self.target) else { return self.perform(call).await };
                leave_behind(&mut self.origin);
                far.forward(self, &call, Patience::of::<Self>()).await
            }

            async fn arrive(mut self, call: Call<Self>) -> Result<Self::Reply> {
                log_in(&mut self.origin).await?;
                self.perform(call).await
            }
        }
    )* };
}
restarts!(Restart, Resume);
