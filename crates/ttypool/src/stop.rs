//! Stopping the daemon, for the commands that need it to stay stopped for a moment.

use std::time::Duration;

use ttypool_client::Client;
use ttypool_os::lock;
use ttypool_protocol::ops::{Killed, Stop};
use ttypool_protocol::{Code, Error};

const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// Stops the daemon and returns a lock. No command starts another daemon until that is dropped.
pub fn stop_daemon(
    client: &Client,
    request: Stop,
) -> Result<(Option<Killed>, impl Sized + use<>), Error> {
    let places = &client.places;
    places.create_directories()?;
    // A `wait` in flight starts the next daemon at once. This holds it back until we have seen
    // this one go.
    let failed =
        |error| Error::failed(format_args!("lock a file in {}", places.run().display()), error);
    let no_starts = lock::acquire(&places.start_lock(), STOP_TIMEOUT).map_err(failed)?;
    let killed = client.call_if_running(request)?;
    if lock::acquire(&places.daemon_lock(), STOP_TIMEOUT).map_err(failed)?.is_none() {
        return Err(Error::new(Code::Unreachable, "the daemon has not stopped")
            .hint("end the ttypool-daemon process with `kill -9`; terminals keep running"));
    }
    Ok((killed, no_starts))
}
