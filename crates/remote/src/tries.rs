//! What became of the latest changes that other machines have asked for. A link may drop after a
//! change is made and before its reply has crossed. The second try then gets the first one's reply.

use std::collections::VecDeque;
use std::sync::{self, Arc};

use serde_json::value::RawValue;
use tokio::sync::{Mutex, OwnedMutexGuard};
use ttypool_pool::locked;
use ttypool_protocol::RequestId;
use ttypool_protocol::ops::Note;

/// A second try comes as soon as its link is back, so few other requests can come between.
const MAX_REMEMBERED: usize = 256;

/// The latest changes that other machines have asked for, by operation and request id.
#[derive(Default)]
pub struct EarlierTries(sync::Mutex<VecDeque<(String, Arc<Mutex<EarlierTry>>)>>);

#[derive(Default)]
pub struct EarlierTry {
    /// These say how the first try resolved its names.
    pub notes: Vec<Note>,
    pub reply: Option<Box<RawValue>>,
}

impl EarlierTries {
    /// Waits for a try that is still under way. A first try finds nothing, and fills it in.
    pub async fn of(&self, operation: &str, request_id: &RequestId) -> OwnedMutexGuard<EarlierTry> {
        self.entry(format!("{operation} {request_id}")).lock_owned().await
    }

    fn entry(&self, key: String) -> Arc<Mutex<EarlierTry>> {
        let mut latest = locked(&self.0);
        if let Some((_, earlier)) = latest.iter().find(|(known, _)| *known == key) {
            return Arc::clone(earlier);
        }
        let entry = Arc::default();
        latest.truncate(MAX_REMEMBERED - 1);
        latest.push_front((key, Arc::clone(&entry)));
        entry
    }
}
