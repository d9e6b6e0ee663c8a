//! Keeping one endpoint's link up, and knowing whether it answers.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};
use ttypool_config::STATE_VARIABLES;
use ttypool_link::Link;
use ttypool_pool::{locked, log};
use ttypool_protocol::endpoint::{Endpoint, Forward, Reach, Route};
use ttypool_protocol::launch::{CALLER, Context, KEEPER_SOCKET, PANE_TOKEN, TERMINAL_ID};
use ttypool_protocol::ops::{Status, Tile};
use ttypool_protocol::{Code, EndpointId, Error, Result};

use crate::Endpoints;

const KEEP_ALIVE: Duration = Duration::from_secs(4);
const STALE_AFTER: Duration = Duration::from_secs(4);
const DEAD_AFTER: Duration = Duration::from_secs(25);
const REDIAL: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(30)];

pub struct RemoteEndpoint {
    pub id: EndpointId,
    route: Route,
    /// That of whoever last added or tested it. Otherwise the daemon's own.
    pub(crate) context: Mutex<Option<Context>>,
    state: watch::Sender<State>,
    wanted: Notify,
    dropped_at: Mutex<Option<Instant>>,
    pub(crate) mirror: Mutex<BTreeMap<String, Tile>>,
    /// By local port, and the task that keeps the link under 0.
    pub(crate) tasks: Mutex<HashMap<u16, AbortHandle>>,
}

#[derive(Clone)]
struct State {
    reach: Reach,
    link: Option<Link>,
    problem: Option<Error>,
    /// Trying again unasked would not help.
    is_permanent: bool,
    /// It has turned us away, and more tries could get the user banned.
    is_refused: bool,
    /// Counts the dials that have ended.
    dials: u64,
}

impl RemoteEndpoint {
    pub(crate) fn start(
        endpoints: &Arc<Endpoints>,
        id: &EndpointId,
        route: Route,
        context: Option<Context>,
    ) -> Arc<Self> {
        let state = watch::Sender::new(State {
            reach: Reach::Unused,
            link: None,
            problem: None,
            is_permanent: false,
            is_refused: false,
            dials: 0,
        });
        let (id, context, wanted) = (id.to_owned(), Mutex::new(context), Notify::new());
        let remote = Arc::new(Self {
            id,
            route,
            context,
            state,
            wanted,
            dropped_at: Mutex::default(),
            mirror: Mutex::default(),
            tasks: Mutex::default(),
        });
        let task = tokio::spawn(Arc::clone(&remote).keep_up(Arc::clone(endpoints)));
        locked(&remote.tasks).insert(0, task.abort_handle());
        remote
    }

    pub(crate) fn stop(&self) {
        locked(&self.tasks).drain().for_each(|(_, task)| task.abort());
        let problem =
            Some(Error::new(Code::NotFound, format!("the endpoint {} was removed", self.id)));
        let removed = State {
            reach: Reach::Unreachable,
            link: None,
            problem,
            is_permanent: true,
            is_refused: false,
            dials: u64::MAX,
        };
        self.state.send_replace(removed).link.inspect(Link::close);
    }

    /// Has it dialled now, unless it is up.
    pub fn want(&self) {
        if matches!(self.state.borrow().reach, Reach::Unused | Reach::Unreachable) {
            self.wanted.notify_one();
        }
    }

    pub(crate) fn refusal(&self) -> Option<Error> {
        let state = self.state.borrow();
        state.problem.clone().filter(|_| state.is_refused)
    }

    /// It went down a moment ago, and is likely to be back soon.
    pub(crate) fn has_just_dropped(&self) -> bool {
        !self.state.borrow().is_permanent
            && locked(&self.dropped_at).is_some_and(|at| at.elapsed() < REDIAL[1])
    }

    /// For a link that is up, to a machine whose daemon may not start.
    pub(crate) fn note_problem(&self, endpoints: &Endpoints, problem: Option<Error>) {
        self.set(endpoints, |state| state.problem = problem);
    }

    pub(crate) fn problem(&self) -> Error {
        self.state.borrow().problem.clone().unwrap_or_else(|| self.silence())
    }

    pub(crate) fn describe(&self, forwards: Vec<Forward>) -> Endpoint {
        let State { reach: state, problem, .. } = self.state.borrow().clone();
        Endpoint {
            id: self.id.clone(),
            route: self.route.clone(),
            state,
            problem: problem.map(|error| error.message),
            forwards,
        }
    }

    pub(crate) fn tiles(&self) -> Vec<Tile> {
        let is_stale = self.state.borrow().reach != Reach::Reachable;
        locked(&self.mirror).values().map(|tile| Tile { is_stale, ..tile.clone() }).collect()
    }

    pub(crate) fn silence(&self) -> Error {
        Error::new(Code::Unreachable, format!("cannot reach {}: it does not answer", self.id)).hint(
            format!("its terminals keep running; `ttypool endpoint test {}` tries again", self.id),
        )
    }

    /// The link that is up, or else the result of the next dial.
    pub(crate) async fn link(&self) -> Result<Link> {
        let dials = self.state.borrow().dials;
        self.want();
        self.link_unless(|state| state.dials > dials || state.dials == u64::MAX).await
    }

    /// Returns once the link is back by itself, or never will be.
    pub(crate) async fn until_back(&self) -> Result<Link> {
        self.link_unless(|state| state.is_permanent).await
    }

    async fn link_unless(&self, is_hopeless: impl Fn(&State) -> bool) -> Result<Link> {
        let mut state = self.state.subscribe();
        let is_told =
            |state: &State| state.link.as_ref().is_some_and(Link::is_open) || is_hopeless(state);
        let state = state.wait_for(is_told).await.map_err(|_| self.silence())?.clone();
        state.link.ok_or_else(|| state.problem.unwrap_or_else(|| self.silence()))
    }

    pub(crate) async fn until_stale(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.reach == Reach::Stale).await;
    }

    fn set(&self, endpoints: &Endpoints, change: impl FnOnce(&mut State)) {
        self.state.send_modify(change);
        endpoints.changes.send_replace(());
    }

    fn dialling_context(&self, endpoints: &Endpoints) -> Context {
        let mut context =
            locked(&self.context).clone().unwrap_or_else(ttypool_os::limits::current_context);
        // On this same machine, they would lead back to this pool.
        let own = [CALLER, KEEPER_SOCKET, PANE_TOKEN, TERMINAL_ID];
        context.env.retain(|(name, _)| {
            !STATE_VARIABLES.iter().chain(&own).any(|ours| ours.as_bytes() == name.0)
        });
        if let Some(agent) = locked(&endpoints.ssh_agent)
            .as_deref()
            .filter(|path| std::path::Path::new(path).exists())
        {
            context.set_var("SSH_AUTH_SOCK", agent);
        }
        context
    }

    async fn keep_up(self: Arc<Self>, endpoints: Arc<Endpoints>) {
        let mut pause = None;
        loop {
            let _ = timeout(pause.unwrap_or(Duration::MAX), self.wanted.notified()).await;
            self.set(&endpoints, |state| {
                (state.reach, state.is_permanent) = (Reach::Connecting, false)
            });
            let next_pause = pause.map_or(REDIAL[0], |pause: Duration| (pause * 2).min(REDIAL[1]));
            let (problem, is_permanent) =
                match Link::dial(&self.id, &self.route, &self.dialling_context(&endpoints)).await {
                    Ok(link) => {
                        let since = Instant::now();
                        self.set(&endpoints, |state| {
                            *state = State {
                                reach: Reach::Reachable,
                                link: Some(link.clone()),
                                problem: None,
                                is_permanent: false,
                                is_refused: false,
                                dials: state.dials + 1,
                            };
                        });
                        endpoints
                            .change_entry(&self.id, |entry| entry.is_in_use = true)
                            .await
                            .unwrap_or_else(log);
                        tokio::select! {
                            () = link.closed() => {}
                            () = self.ping(&link, &endpoints) => link.close(),
                            () = self.reflect(&link, &endpoints) => {}
                        }
                        pause = Some(if since.elapsed() > STALE_AFTER {
                            REDIAL[0]
                        } else {
                            next_pause.min(STALE_AFTER)
                        });
                        *locked(&self.dropped_at) = Some(Instant::now());
                        log(format_args!("the link to {} has dropped", self.id));
                        self.set(&endpoints, |state| {
                            (state.reach, state.link, state.problem) =
                                (Reach::Unreachable, None, Some(self.silence()))
                        });
                        continue;
                    }
                    Err(failure) => (failure.error, failure.is_permanent),
                };
            let is_in_use = endpoints
                .stored
                .read(|stored| stored.entries.get(&self.id).is_some_and(|entry| entry.is_in_use));
            pause = Some(next_pause).filter(|_| is_in_use && !is_permanent);
            self.set(&endpoints, |state| {
                *state = State {
                    reach: Reach::Unreachable,
                    link: None,
                    problem: Some(problem),
                    is_permanent: pause.is_none(),
                    is_refused: is_permanent,
                    dials: state.dials + 1,
                };
            });
        }
    }

    /// It asks the far daemon, which proves every step on the way. Returns when that seems dead.
    async fn ping(&self, link: &Link, endpoints: &Endpoints) {
        loop {
            sleep(KEEP_ALIVE).await;
            let mut answer = Box::pin(async {
                self.ask_own(link, Status {}).await.ok()??.next::<Status>().await
            });
            if timeout(STALE_AFTER, &mut answer).await.is_err() {
                self.set(endpoints, |state| {
                    (state.reach, state.problem) = (Reach::Stale, Some(self.silence()))
                });
                if timeout(DEAD_AFTER, answer).await.is_err() {
                    return;
                }
                self.set(endpoints, |state| {
                    (state.reach, state.problem) = (Reach::Reachable, None)
                });
            }
        }
    }
}
