//! The adapter of the tools that work on a project.

use ttypool_protocol::Result;
use ttypool_protocol::ops::{Operation, Scope, Scoped};

use crate::line::Line;

/// Makes a request. If it names no project, it is for the one around the caller's directory.
pub fn in_project<Op: Operation + Scoped>(line: &Line, mut request: Op) -> Result<Op::Reply> {
    if let Some(origin) = line.local_origin() {
        let scope = request.scope();
        *scope = Scope {
            project: scope.project.take(),
            caller_directory: line.directory("")?,
            origin: Some(origin),
        };
    }
    line.call(request)
}
