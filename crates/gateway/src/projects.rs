//! The adapter of the tools that work on a project.

use ttypool_protocol::Result;
use ttypool_protocol::ops::{Operation, Scoped};

use crate::daemon_client::DaemonClient;

/// Makes a request. If it names no project, it is for the one around the caller's directory.
pub fn in_project<Op: Operation + Scoped>(
    daemon: &DaemonClient,
    mut request: Op,
) -> Result<Op::Reply> {
    if let Some(origin) = daemon.local_origin() {
        let scope = request.scope();
        scope.caller_directory = daemon.directory("")?;
        scope.origin = Some(origin);
    }
    daemon.call(request)
}
