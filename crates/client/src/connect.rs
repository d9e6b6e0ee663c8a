//! Connects to a daemon that is already running.

use std::io;
use std::os::unix::net::UnixStream;

use ttypool_config::Places;
use ttypool_os::socket;
use ttypool_protocol::{Code, Error, Result};

/// Codex blocks Unix sockets with the network, and a daemon cannot start in its read-only home.
const SANDBOX_HINT: &str = "if this runs in a sandbox, use the ttypool MCP server, or let it connect \
    to that socket: for Codex, the user sets sandbox_workspace_write.network_access = true in its \
    config.toml, and runs `ttypool daemon start` outside it";

pub fn unreachable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Unreachable, format!("cannot reach the daemon: {cause}"))
}

/// Returns `None` if nothing listens.
pub fn connect(places: &Places) -> Result<Option<UnixStream>> {
    use io::ErrorKind::{ConnectionRefused, NotADirectory, NotFound};
    let path = places.daemon_socket()?;
    match UnixStream::connect(&path) {
        // Requests carry environments, which another user must not get.
        Ok(stream) if socket::trusted_peer(&stream).is_some() => Ok(Some(stream)),
        Ok(_) => Err(unreachable(format_args!("{} is another user's", path.display()))
            .hint("set TTYPOOL_HOME to a directory of your own")),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | ConnectionRefused) => {
            Ok(None)
        }
        Err(error) => {
            Err(unreachable(format_args!("{}: {error}", path.display())).hint(SANDBOX_HINT))
        }
    }
}
