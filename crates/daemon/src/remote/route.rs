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

macro_rules! here {
    ($($operation:ident)*) => { $(impl Routed for ops::$operation {})* };
}
here!(
    AddEndpoint Admit Arrange CreatePairing Examine ListDevices ListEndpoints Redeem RemoveEndpoint
    Revoke SetForward SetPush Status Stop TestEndpoint Tmux UntilRevoked
);
// A project is on the machine that is asked.
here!(
    AddProject ListProjects RemoveProject ShowProject SyncProject TrustProject
    EditGuide ImportSkill ListGuides AwaitPlans OpenCard SetAutoResume ShowBoard
    AssignEpic CreateEpic EditEpic ListEpics ReopenEpic RunEpics SetEpicStatus ShowEpic WaitEpics
    CreateWorktree DiffWorktree LandWorktree ListWorktrees RemoveWorktrees RestoreWorktree
);

macro_rules! by_target {
    ($patience:ident: $($operation:ident)*) => { $(
        impl Routed for ops::$operation {
            async fn route(mut self, call: Call<Self>) -> Result<Self::Reply> {
                match call.claim(&mut self.target) {
                    Some(far) => Box::pin(far.forward(self, &call, Patience::$patience)).await,
                    None => self.perform(call).await,
                }
            }
        }
    )* };
}
by_target!(Short: Answer Capture Close Delegate Explain FindLine Focus Gist Interrupt InterruptTurn LastFrame Locate ReadPage ReadSession Release Rename Resize SendInput Show Tag);
by_target!(Short: CancelPrompts ContinueQueue ListCommands ReadQueue);
by_target!(Wait: FeedStdin Follow SendPrompt);

macro_rules! by_endpoint {
    ($($operation:ident)*) => { $(
        impl Routed for ops::$operation {
            async fn route(mut self, call: Call<Self>) -> Result<Self::Reply> {
                match call.pool.endpoints.chosen(self.endpoint.take().as_deref())? {
                    Some(far) => far.forward(self, &call, Patience::Short).await,
                    None => self.perform(call).await,
                }
            }
        }
    )* };
}
by_endpoint!(ListTemplates PlanRestore);

impl Routed for ops::Watch {
    async fn route(self, call: Call<Self>) -> Result<()> {
        call.pool
            .endpoints
            .all()
            .iter()
            .filter(|far| far.refusal().is_none())
            .for_each(|far| far.want());
        crate::ops::overview::stream(call, true).await
    }
}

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
    ($($operation:ident: $patience:ident),*) => { $(
        impl Routed for ops::$operation {
            async fn route(mut self, call: Call<Self>) -> Result<Self::Reply> {
                let Some(far) = call.pool.endpoints.chosen(self.endpoint.take().as_deref())? else {
                    return self.perform(call).await;
                };
                leave_behind(&mut self.origin);
                let opened = far.forward(self, &call, Patience::$patience).await?;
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
opens!(Create: Short, OpenSession: Wait);

macro_rules! restarts {
    ($($operation:ident: $patience:ident),*) => { $(
        impl Routed for ops::$operation {
            async fn route(mut self, call: Call<Self>) -> Result<Self::Reply> {
                let Some(far) = call.claim(&mut self.target) else { return self.perform(call).await };
                leave_behind(&mut self.origin);
                far.forward(self, &call, Patience::$patience).await
            }

            async fn arrive(mut self, call: Call<Self>) -> Result<Self::Reply> {
                log_in(&mut self.origin).await?;
                self.perform(call).await
            }
        }
    )* };
}
restarts!(Restart: Short, Resume: Wait);
