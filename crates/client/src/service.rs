//! Starting the daemon through the service manager, so that it and its keepers are in no login
//! session.

use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use ttypool_config::Places;

const START_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The contents of `service.json`, which exists while the daemon is installed as a service.
#[derive(Serialize, Deserialize)]
pub struct ServiceRecord {
    /// This is the version of the file's format.
    pub format: u32,
    /// This command asks the service manager to start the daemon.
    pub start: Vec<String>,
    /// This was written into the service's file. It is kept so that an edit of that file shows.
    #[serde(default)]
    pub text: Option<String>,
}

impl ServiceRecord {
    /// Returns `None` if no service is installed, or if its record cannot be read.
    pub fn read(places: &Places) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(places.service_record()).ok()?).ok()
    }
}

/// Returns `None` if no service is installed or it does not come up, as in a login with no service
/// manager.
pub(crate) fn start(places: &Places) -> Option<UnixStream> {
    let record = ServiceRecord::read(places)?;
    let (program, arguments) = record.start.split_first()?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().ok().filter(|status| status.success())?;
    let deadline = Instant::now() + START_TIMEOUT;
    while Instant::now() < deadline {
        if let Some(stream) = crate::connect::connect(places).ok()? {
            return Some(stream);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    None
}
