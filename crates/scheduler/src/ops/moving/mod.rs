//! What each of the two machines does when a session moves. Each keeps the session's files in a
//! directory of its own, by number: the manifest, the bundle, and then the agent's files.

mod arriving;
mod leaving;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ttypool_plan::files::{Stamp, cannot};
use ttypool_plan::turn_snapshots::CarriedWork;
use ttypool_protocol::ops::Departure;
use ttypool_protocol::{Error, Result};

use crate::Scheduler;

const FORMAT: u32 = 1;
const MANIFEST: usize = 0;
const BUNDLE: usize = 1;
const FIRST_AGENT_FILE: usize = 2;
const MAX_FILES: usize = 10_000;
const MAX_FILE_BYTES: u64 = 4 << 30;
/// What a move that was never finished has left is deleted after this long.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    departure: Departure,
    work: Option<CarriedWork>,
    /// The transcript's path, from the agent's root.
    transcript: String,
    /// The files in the directory that has the transcript's name, such as those of subagents.
    companions: Vec<PathBuf>,
}

/// The directory of one move on one machine.
#[derive(Clone)]
struct Package(PathBuf);

impl Package {
    fn file(&self, number: usize) -> PathBuf {
        self.0.join(number.to_string())
    }

    fn delete(&self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }

    /// Makes the directory anew, and deletes those of old moves.
    fn start(&self) -> Result<()> {
        self.delete();
        let others = self.0.parent().and_then(|all| all.read_dir().ok());
        for other in others.into_iter().flatten().flatten().map(|entry| entry.path()) {
            if Stamp::of(&other).is_some_and(|stamp| stamp.age() > KEPT_FOR) {
                Self(other).delete();
            }
        }
        std::fs::create_dir_all(&self.0).map_err(|error| cannot("make", &self.0, error))
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).map_err(|error| cannot("read", path, error))?;
    serde_json::from_slice(&bytes).map_err(|error| cannot("read", path, error))
}

impl Scheduler {
    fn package(&self, side: &str, id: &str) -> Result<Package> {
        if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Err(Error::usage(format!("{id:?} is not the id of a move")));
        }
        Ok(Package(self.pool.places().moves().join(format!("{side}-{id}"))))
    }
}
