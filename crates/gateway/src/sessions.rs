//! The adapters of the tools that drive a session.

use ttypool_protocol::Result;
use ttypool_protocol::ops::{OpenSession, Operation, Resume, Sessions, WaitSessions};
use ttypool_protocol::session::Session;

use crate::daemon_client::DaemonClient;
use crate::results::Advised;

fn advised(session: Session) -> Advised<Session> {
    Advised { advice: session.advice(), reply: session }
}

/// Makes a request, and adds what the caller should do next.
pub fn with_advice<Op: Operation<Reply = Session>>(
    daemon: &DaemonClient,
    request: Op,
) -> Result<Advised<Session>> {
    daemon.call(request).map(advised)
}

pub fn open(daemon: &DaemonClient, request: OpenSession) -> Result<Advised<Session>> {
    let (cwd, origin) = daemon.starting_point(&request.cwd, request.endpoint.as_deref())?;
    let request = OpenSession { cwd, origin, ..request };
    daemon.open(request, Session::pinned_target).map(advised)
}

pub fn resume(daemon: &DaemonClient, request: Resume) -> Result<Advised<Session>> {
    with_advice(daemon, Resume { origin: daemon.origin()?, ..request })
}

pub fn wait(daemon: &DaemonClient, request: WaitSessions) -> Result<Advised<Sessions>> {
    daemon.call(request).map(|reply| Advised { advice: reply.decisive.advice(), reply })
}
