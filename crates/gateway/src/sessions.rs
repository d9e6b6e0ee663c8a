//! The adapters of the tools that drive a session.

use ttypool_protocol::Result;
use ttypool_protocol::ops::{OpenSession, Operation, Resume, Sessions, WaitSessions};
use ttypool_protocol::session::Session;

use crate::line::Line;
use crate::results::Advised;

fn advised(session: Session) -> Advised<Session> {
    Advised { advice: session.advice(), reply: session }
}

/// Makes a request, and adds what the caller should do next.
pub fn with_advice<Op: Operation<Reply = Session>>(
    line: &Line,
    request: Op,
) -> Result<Advised<Session>> {
    line.call(request).map(advised)
}

pub fn open(line: &Line, request: OpenSession) -> Result<Advised<Session>> {
    let (cwd, origin) = line.starting_point(&request.cwd, request.endpoint.as_deref())?;
    let request = OpenSession { cwd, origin, ..request };
    line.open(request, Session::pinned_target).map(advised)
}

pub fn resume(line: &Line, request: Resume) -> Result<Advised<Session>> {
    with_advice(line, Resume { origin: line.origin()?, ..request })
}

pub fn wait(line: &Line, request: WaitSessions) -> Result<Advised<Sessions>> {
    line.call(request).map(|reply| Advised { advice: reply.decisive.advice(), reply })
}
