//! Keeping one endpoint's link up, and knowing whether it answers.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};
use ttypool_link::Link;
use ttypool_pool::{locked, log};
use ttypool_protocol::endpoint::{Endpoint, Forward, Reach, Route};
use ttypool_protocol::launch::Context;
use ttypool_protocol::ops::{Status, Tile};
use ttypool_protocol::{Code, EndpointId, Error, Result};

use crate::Endpoints;

const KEEP_ALIVE: Duration = Duration::from_secs(4);
const STALE_AFTER: Duration = Duration::from_secs(4);
const DEAD_AFTER: Duration = Duration::from_secs(25);
const MIN_REDIAL_PAUSE: Duration = Duration::from_millis(200);
const MAX_REDIAL_PAUSE: Duration = Duration::from_secs(30);

pub struct RemoteEndpoint {
    pub id: EndpointId,
    route: Route,
    /// The context in which the route's command runs. It comes from whoever last added or tested
    /// the endpoint. With none, the daemon's own is used.
    pub(crate) context: Mutex<Option<Context>>,
    state: watch::Sender<State>,
    dial_requested: Notify,
    dropped_at: Mutex<Option<Instant>>,
    pub(crate) mirror: Mutex<BTreeMap<String, Tile>>,
    /// The items of its inbox that have no terminal.
    pub(crate) work_items: Mutex<Vec<ttypool_protocol::ops::InboxItem>>,
    /// The listener of each forwarded port, by its local port. The task that keeps the link up is
    /// under 0.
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
        let id = id.to_owned();
        let context = Mutex::new(context);
        let dial_requested = Notify::new();
        let remote = Arc::new(Self {
            id,
            route,
            context,
            state,
            dial_requested,
            dropped_at: Mutex::default(),
            mirror: Mutex::default(),
            work_items: Mutex::default(),
            tasks: Mutex::default(),
        });
        let task = tokio::spawn(Arc::clone(&remote).keep_connected(Arc::clone(endpoints)));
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

    /// Makes the endpoint's task dial now, unless the link is up or a dial is under way.
    pub fn dial_if_down(&self) {
        if matches!(self.state.borrow().reach, Reach::Unused | Reach::Unreachable) {
            self.dial_requested.notify_one();
        }
    }

    pub(crate) fn refusal(&self) -> Option<Error> {
        let state = self.state.borrow();
        if state.is_refused { state.problem.clone() } else { None }
    }

    /// Returns whether the link went down a moment ago, and is likely to be back soon.
    pub(crate) fn has_just_dropped(&self) -> bool {
        !self.state.borrow().is_permanent
            && locked(&self.dropped_at).is_some_and(|at| at.elapsed() < MAX_REDIAL_PAUSE)
    }

    /// Records what is wrong although the link is up, such as a daemon there that does not start.
    pub(crate) fn note_problem(&self, endpoints: &Endpoints, problem: Option<Error>) {
        self.set(endpoints, |state| state.problem = problem);
    }

    pub(crate) fn problem(&self) -> Error {
        self.state.borrow().problem.clone().unwrap_or_else(|| self.no_answer_error())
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

    pub(crate) fn no_answer_error(&self) -> Error {
        Error::new(Code::Unreachable, format!("cannot reach {}: it does not answer", self.id)).hint(
            format!("its terminals keep running; `ttypool endpoint test {}` tries again", self.id),
        )
    }

    /// Returns the link if it is up, and otherwise dials and returns the result.
    pub(crate) async fn link(&self) -> Result<Link> {
        let dials = self.state.borrow().dials;
        self.dial_if_down();
        self.link_unless(|state| state.dials > dials || state.dials == u64::MAX).await
    }

    /// Returns once the link is back by itself, or never will be.
    pub(crate) async fn until_back(&self) -> Result<Link> {
        self.link_unless(|state| state.is_permanent).await
    }

    async fn link_unless(&self, should_give_up: impl Fn(&State) -> bool) -> Result<Link> {
        let mut state = self.state.subscribe();
        let is_told =
            |state: &State| state.link.as_ref().is_some_and(Link::is_open) || should_give_up(state);
        let state = state.wait_for(is_told).await.map_err(|_| self.no_answer_error())?.clone();
        state.link.ok_or_else(|| state.problem.unwrap_or_else(|| self.no_answer_error()))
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
        if let Some(agent) = locked(&endpoints.ssh_agent)
            .as_deref()
            .filter(|path| std::path::Path::new(path).exists())
        {
            context.set_var("SSH_AUTH_SOCK", agent);
        }
        context
    }

    async fn keep_connected(self: Arc<Self>, endpoints: Arc<Endpoints>) {
        let mut pause = None;
        loop {
            let _ = timeout(pause.unwrap_or(Duration::MAX), self.dial_requested.notified()).await;
            self.set(&endpoints, |state| {
                state.reach = Reach::Connecting;
                state.is_permanent = false;
            });
            let next_pause =
                pause.map_or(MIN_REDIAL_PAUSE, |pause: Duration| (pause * 2).min(MAX_REDIAL_PAUSE));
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
                            () = self.mirror_terminals(&link, &endpoints) => {}
                        }
                        pause = Some(if since.elapsed() > STALE_AFTER {
                            MIN_REDIAL_PAUSE
                        } else {
                            next_pause.min(STALE_AFTER)
                        });
                        *locked(&self.dropped_at) = Some(Instant::now());
                        log(format_args!("the link to {} has dropped", self.id));
                        self.set(&endpoints, |state| {
                            state.reach = Reach::Unreachable;
                            state.link = None;
                            state.problem = Some(self.no_answer_error());
                        });
                        continue;
                    }
                    Err(failure) => (failure.error, failure.is_permanent),
                };
            let is_in_use = endpoints
                .stored
                .read(|stored| stored.entries.get(&self.id).is_some_and(|entry| entry.is_in_use));
            pause = (is_in_use && !is_permanent).then_some(next_pause);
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

    /// Asks the endpoint's daemon for its status again and again, which tests every step on the
    /// way. It returns when the link seems dead.
    async fn ping(&self, link: &Link, endpoints: &Endpoints) {
        loop {
            sleep(KEEP_ALIVE).await;
            let mut answer = Box::pin(async {
                self.ask_as_daemon(link, Status {}).await.ok()??.next::<Status>().await
            });
            if timeout(STALE_AFTER, &mut answer).await.is_err() {
                self.set(endpoints, |state| {
                    state.reach = Reach::Stale;
                    state.problem = Some(self.no_answer_error());
                });
                if timeout(DEAD_AFTER, answer).await.is_err() {
                    return;
                }
                self.set(endpoints, |state| {
                    state.reach = Reach::Reachable;
                    state.problem = None;
                });
            }
        }
    }
}
