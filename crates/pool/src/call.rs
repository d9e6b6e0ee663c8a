//! What a handler is, and what it is told of the request that it carries out.

use std::sync::Arc;

use tokio::sync::mpsc;
use ttypool_protocol::ops::{Caller, Note, Operation};
use ttypool_protocol::{RequestId, Result};

use crate::Pool;
use crate::registry::Terminal;

/// A part of the daemon that has handlers, such as the pool or the scheduler.
pub trait Feature: Send + Sync + 'static {}

impl<T: Send + Sync + 'static> Feature for T {}

/// The handler of an operation. `F` is the feature that it belongs to, and the daemon
/// finds the handler by that type.
pub trait Perform<F>: Operation {
    /// Such an operation is dropped when its client goes. Any other is finished.
    const ENDS_WITH_CLIENT: bool = false;
    const STOPS_DAEMON: bool = false;
    /// It puts its terminal under the person's hold, which must not cut off its own answer.
    const STARTS_HOLD: bool = false;
    /// The reply to a change waits until the registry is on the disk. This is false where speed
    /// matters, and a power cut would end the program that the change is for anyway.
    const SYNCS: bool = true;

    /// Carries out the request on this machine.
    fn perform(
        self,
        feature: &Arc<F>,
        call: Call<Self>,
    ) -> impl Future<Output = Result<Self::Reply>> + Send;
}

/// Something that has the feature `F`, and so can carry out that feature's operations.
pub trait Provides<F> {
    /// The feature.
    fn feature(self: &Arc<Self>) -> &Arc<F>;
}

pub struct Call<Op: Operation> {
    pub pool: Arc<Pool>,
    pub caller: Caller,
    pub request_id: RequestId,
    pub is_retry: bool,
    /// Another machine has passed it on, so it is about this machine alone.
    pub is_relayed: bool,
    pub items: mpsc::Sender<Op::Item>,
    /// It is closed when the client goes. The daemon's own requests have none.
    pub notes: Option<mpsc::Sender<Note>>,
}

impl<Op: Operation> Call<Op> {
    /// Refuses a terminal that the person holds, unless the caller is the person.
    pub fn find(&self, target: &str) -> Result<Arc<Terminal>> {
        self.pool.registry.find(target, &self.caller)
    }

    /// Carries out one of the pool's own operations. The future borrows nothing, so it can be
    /// finished in a task of its own.
    pub async fn perform_owned(self, request: Op) -> Result<Op::Reply>
    where
        Op: Perform<Pool>,
    {
        request.perform(&Arc::clone(&self.pool), self).await
    }

    pub async fn tell_client(&self, note: Note) {
        if let Some(notes) = &self.notes {
            let _ = notes.send(note).await;
        }
    }

    pub async fn until_client_goes(&self) {
        match &self.notes {
            Some(notes) => notes.closed().await,
            None => std::future::pending().await,
        }
    }

    /// A request of the daemon's own, whose items nobody reads.
    pub fn without_client(pool: Arc<Pool>, caller: Caller, request_id: RequestId) -> Self {
        let items = mpsc::channel(1).0;
        Self { pool, caller, request_id, is_retry: true, is_relayed: false, items, notes: None }
    }

    /// The same request, for an operation that is a part of it.
    pub fn for_part<Part: Operation<Item = ()>>(&self) -> Call<Part> {
        self.with_items(mpsc::channel(1).0)
    }

    pub fn with_items<Part: Operation>(&self, items: mpsc::Sender<Part::Item>) -> Call<Part> {
        Call {
            pool: Arc::clone(&self.pool),
            caller: self.caller.clone(),
            request_id: self.request_id.clone(),
            is_retry: self.is_retry,
            is_relayed: self.is_relayed,
            items,
            notes: self.notes.clone(),
        }
    }
}
