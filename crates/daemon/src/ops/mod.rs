//! What the daemon does for each operation.

mod capture;
mod create;
pub mod devices;
pub mod end;
mod events;
mod examine;
mod follow;
mod gist;
mod inbox;
mod input;
mod label;
mod layout;
pub mod overview;
mod planning;
mod pool;
mod scroll;
mod search;
mod session;
pub mod team;
pub mod wait;

use std::sync::Arc;

use tokio::sync::mpsc;
use ttypool_protocol::Result;
use ttypool_protocol::ops::{Caller, Operation};

use crate::Pool;
use crate::registry::Terminal;

pub trait Perform: Operation {
    /// Such an operation is dropped when its client goes. Any other is finished.
    const ENDS_WITH_CLIENT: bool = false;
    const STOPS_DAEMON: bool = false;

    fn perform(self, call: Call<Self>) -> impl Future<Output = Result<Self::Reply>> + Send;
}

pub struct Call<Op: Operation> {
    pub pool: Arc<Pool>,
    pub caller: Caller,
    pub request_id: String,
    pub is_retry: bool,
    pub items: mpsc::Sender<Op::Item>,
}

impl<Op: Operation> Call<Op> {
    pub fn find(&self, target: &str) -> Result<Arc<Terminal>> {
        self.pool.registry.find(target, &self.caller)
    }

    /// For what the person's hold on a terminal rules out.
    fn find_to_drive(&self, target: &str) -> Result<Arc<Terminal>> {
        let terminal = self.find(target)?;
        terminal.read(|record| record.admit(&self.caller)).map(|()| terminal)
    }

    /// The same request, for an operation that is a part of it.
    pub fn for_part<Part: Operation<Item = ()>>(&self) -> Call<Part> {
        self.with_items(mpsc::channel(1).0)
    }

    pub fn with_items<Part: Operation>(&self, items: mpsc::Sender<Part::Item>) -> Call<Part> {
        let (pool, caller, request_id) =
            (Arc::clone(&self.pool), self.caller.clone(), self.request_id.clone());
        Call { pool, caller, request_id, is_retry: self.is_retry, items }
    }
}
