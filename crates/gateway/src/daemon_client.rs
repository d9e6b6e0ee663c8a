//! One call's connection to the daemon: who asks, from where, and whether they are still there.

use std::io::PipeReader;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use ttypool_client::{Attempt, Client, Exchange, Step};
use ttypool_config::{Places, typed};
use ttypool_protocol::ops::{Caller, Operation, Origin};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, RequestId, Result};

use crate::locked;

const MAX_NAME_CHARS: usize = 64;

/// What a server needs to reach the pool, whichever of its clients asks.
pub struct PoolAccess {
    pub places: Places,
    /// What new terminals start with. A server in the daemon's own process has no local caller, and
    /// so has none.
    pub origin: Option<Origin>,
}

/// Who makes a call, and where their `last` is remembered.
#[derive(Clone)]
pub struct Requester {
    pub caller: Caller,
    pub last: LastTarget,
}

/// Where the terminal that the target `last` means is remembered.
#[derive(Clone)]
pub enum LastTarget {
    /// The daemon knows it, since no other client has this caller's name.
    Daemon,
    /// Every copy of an MCP client has the same name, so this connection keeps its own.
    Connection(Arc<Mutex<Option<String>>>),
    /// It is not known, since nothing tells this client from another of its name.
    Nobody,
}

/// The caller that a client says it is, or else `unnamed`.
pub fn client_named(name: Option<&str>, unnamed: &str) -> Caller {
    let plain = name.unwrap_or_default().chars().filter(|c| !c.is_control());
    let name: String = plain.take(MAX_NAME_CHARS).collect();
    ttypool_client::caller::program(if name.trim().is_empty() { unnamed } else { name.trim() })
}

/// A blocking client of the daemon, which lasts for one call.
pub struct DaemonClient {
    access: Arc<PoolAccess>,
    pub client: Client,
    last: LastTarget,
    /// Its other end is closed when the caller has gone.
    pub hangup: PipeReader,
}

impl DaemonClient {
    /// Runs `work` on a thread. Dropping the future closes its connection to the daemon.
    pub async fn run<T: Send + 'static>(
        access: Arc<PoolAccess>,
        Requester { caller, last }: Requester,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (hangup, _held) = std::io::pipe().map_err(|e| Error::failed("make a pipe", e))?;
        let client = Client { places: access.places.clone(), caller };
        let working =
            tokio::task::spawn_blocking(move || work(&Self { access, client, last, hangup }));
        working.await.map_err(|error| Error::failed("finish the call", error))?
    }

    pub fn call<Op: Operation>(&self, request: Op) -> Result<Op::Reply> {
        self.stream(request, |_| ControlFlow::Continue(()))?.ok_or_else(cancelled)
    }

    /// Makes a request, and gives each item to `on_item`. It returns `None` if that breaks off.
    pub fn stream<Op: Operation>(
        &self,
        request: Op,
        on_item: impl FnMut(Op::Item) -> ControlFlow<()>,
    ) -> Result<Option<Op::Reply>> {
        self.exchange(request, None, on_item)
    }

    /// Makes a request under the caller's own id, so that it takes effect once even if the caller
    /// sends it again.
    pub fn call_once<Op: Operation>(
        &self,
        request: Op,
        own: (RequestId, Attempt),
    ) -> Result<Op::Reply> {
        self.exchange(request, Some(own), |_| ControlFlow::Continue(()))?.ok_or_else(cancelled)
    }

    fn exchange<Op: Operation>(
        &self,
        request: Op,
        own: Option<(RequestId, Attempt)>,
        mut on_item: impl FnMut(Op::Item) -> ControlFlow<()>,
    ) -> Result<Option<Op::Reply>> {
        let mut exchange = match self.access.origin {
            Some(_) => Exchange::begin(&self.client, request)?,
            // A daemon on its way out must not start the next.
            None => Exchange::begin_if_running(&self.client, request, own)?
                .ok_or_else(|| Error::new(Code::Unreachable, "the daemon is stopping"))?,
        };
        loop {
            match exchange.next_unless(&self.hangup)?.ok_or_else(cancelled)? {
                Step::Reply(reply) => return Ok(Some(reply)),
                Step::Item(item) => {
                    if on_item(item).is_break() {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// Returns the local caller's environment, or `None` if there is no local caller.
    pub fn local_origin(&self) -> Option<Origin> {
        self.access.origin.clone()
    }

    pub fn origin(&self) -> Result<Origin> {
        let login = || Ok(Origin { context: ttypool_os::login::context()?, ..Origin::default() });
        self.access.origin.clone().map_or_else(login, Ok)
    }

    /// Returns the directory and environment for a new terminal. Another machine finds its own.
    pub fn starting_point(&self, cwd: &str, endpoint: Option<&str>) -> Result<(String, Origin)> {
        match endpoint.is_some_and(|id| id != LOCAL) {
            true => Ok((cwd.to_owned(), Origin::default())),
            false => {
                let directory = self.directory(cwd)?;
                let mut origin = self.origin()?;
                typed::keep_path_as_given(&mut origin.context, cwd);
                Ok((directory, origin))
            }
        }
    }

    /// Returns the real path of `cwd`. An empty one means the caller's own directory or, with no
    /// local caller, the home directory.
    pub fn directory(&self, cwd: &str) -> Result<String> {
        let start = match &self.access.origin {
            None if cwd.is_empty() => typed::start_directory("~"),
            None if typed::expand_home(cwd).is_relative() => Err(Error::usage(format!(
                "cannot start in {cwd}: over HTTP, a relative path has nowhere to start from"
            ))),
            _ => typed::start_directory(cwd),
        };
        start.map_err(|error| error.hint("give cwd the absolute path of a directory that exists"))
    }

    /// Calls an operation that opens a terminal, which becomes `last`.
    pub fn open<Op: Operation>(
        &self,
        request: Op,
        pinned_target: fn(&Op::Reply) -> String,
    ) -> Result<Op::Reply> {
        let opened = self.call(request);
        if let LastTarget::Connection(last) = &self.last {
            let mut last = locked(last);
            match &opened {
                Ok(reply) => *last = Some(pinned_target(reply)),
                Err(error) if matches!(error.code, Code::Usage | Code::Conflict) => {}
                // The failed call may still have opened a terminal, so the earlier one could be the
                // wrong one.
                Err(_) => *last = None,
            }
        }
        opened
    }

    /// Replaces `last`, where the daemon would take it for another client's.
    pub fn resolve(&self, target: &mut String) -> Result<()> {
        let label = target.strip_prefix(LOCAL).and_then(|rest| rest.strip_prefix(':'));
        let unknown = |why: &str| {
            Error::new(Code::NotFound, format!("there is no terminal \"last\": {why}"))
                .hint("use the target that open_session or create_terminal gave")
        };
        match &self.last {
            _ if label.unwrap_or(target) != "last" => {}
            LastTarget::Daemon => {}
            LastTarget::Connection(last) => {
                let last = locked(last).clone();
                *target = last.ok_or_else(|| unknown("this connection has opened none"))?;
            }
            LastTarget::Nobody => {
                return Err(unknown("this client sends no X-Client-Name of its own"));
            }
        }
        Ok(())
    }
}

pub fn cancelled() -> Error {
    Error::new(Code::Failed, "the call was cancelled").hint("what it started goes on")
}
