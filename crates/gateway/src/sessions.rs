//! The adapters of the tools that drive a session.

use ttypool_protocol::Result;
use ttypool_protocol::ops::{
    Fork, Move, Moved, OpenSession, Operation, ReadUsage, Resume, Sessions, TestPolicy,
    WaitSessions,
};
use ttypool_protocol::policy::Ruling;
use ttypool_protocol::session::Session;
use ttypool_protocol::usage::UsageReport;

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

pub fn fork(daemon: &DaemonClient, request: Fork) -> Result<Advised<Session>> {
    daemon.open(Fork { origin: daemon.origin()?, ..request }, Session::pinned_target).map(advised)
}

pub fn move_to(daemon: &DaemonClient, request: Move) -> Result<Advised<Moved>> {
    let reply = daemon.call(Move { origin: daemon.origin()?, ..request })?;
    Ok(Advised { advice: reply.session.advice(), reply })
}

pub fn usage(daemon: &DaemonClient, request: ReadUsage) -> Result<UsageReport> {
    daemon.call(ReadUsage { origin: daemon.origin()?, ..request })
}

pub fn test_policy(daemon: &DaemonClient, request: TestPolicy) -> Result<Ruling> {
    let (cwd, _) = daemon.starting_point(&request.cwd, request.endpoint.as_deref())?;
    daemon.call(TestPolicy { cwd, ..request })
}

pub fn wait(daemon: &DaemonClient, request: WaitSessions) -> Result<Advised<Sessions>> {
    daemon.call(request).map(|reply| Advised { advice: reply.decisive.advice(), reply })
}
