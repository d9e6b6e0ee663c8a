//! Listens for Unix signals.

use tokio::signal::unix::{Signal, SignalKind};
use ttypool_protocol::{Error, Result};

pub fn listen(kind: SignalKind) -> Result<Signal> {
    tokio::signal::unix::signal(kind).map_err(|error| Error::failed("listen for signals", error))
}
