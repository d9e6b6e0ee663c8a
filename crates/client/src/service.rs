//! Starting the daemon through the service manager, so that it and its keepers are in no login
//! session.

use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use ttypool_config::Places;

const PATIENCE: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub struct ServiceRecord {
    pub format: u32,
    pub start: Vec<String>,
    /// What was written into the service's file, so that an edit of it shows.
    #[serde(default)]
    pub text: Option<String>,
}

impl ServiceRecord {
    pub fn read(places: &Places) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(places.service_record()).ok()?).ok()
    }
}

/// `None` if none is installed, or it does not come up, as in a login with no service manager.
pub(crate) fn start(places: &Places) -> Option<UnixStream> {
    let record = ServiceRecord::read(places)?;
    let (program, arguments) = record.start.split_first()?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().ok().filter(|status| status.success())?;
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        if let Some(stream) = crate::connect::connect(places).ok()? {
            return Some(stream);
        }
        std::thread::sleep(LOOK_INTERVAL);
    }
    None
}
