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
    /// If this is true, the operation is dropped when its client goes. Otherwise it runs to its
    /// end.
    const ENDS_WITH_CLIENT: bool = false;
    /// If this is true, the daemon exits once it has sent a successful reply.
    const STOPS_DAEMON: bool = false;
    /// It puts its terminal under the person's hold, which must not cut off its own answer.
    const STARTS_HOLD: bool = false;
    /// A program may ask it about its own terminal, before that terminal's start has been recorded.
    /// So it waits a moment for the starts that are under way.
    const AWAITS_STARTS: bool = false;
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
    /// Returns the feature that has the handlers.
    fn feature(self: &Arc<Self>) -> &Arc<F>;
}

/// What a handler is told besides the request itself: who asks, and how to stream to them.
pub struct Call<Op: Operation> {
    /// The pool that the request was made to.
    pub pool: Arc<Pool>,
    /// Who asks, as the daemon has verified it.
    pub caller: Caller,
    /// Every try of this request has the same id.
    pub request_id: RequestId,
    /// An earlier try may have been carried out already.
    pub is_retry: bool,
    /// Another machine has passed it on, so it is about this machine alone.
    pub is_relayed: bool,
    /// The handler sends here what it streams before its reply.
    pub items: mpsc::Sender<Op::Item>,
    /// Notes for the client go here. The channel closes when the client goes, and the daemon's own
    /// requests have none.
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

    /// Sends a note to the client, if there still is one.
    pub async fn tell_client(&self, note: Note) {
        if let Some(notes) = &self.notes {
            let _ = notes.send(note).await;
        }
    }

    /// Returns when the client has disconnected. For the daemon's own requests it never returns.
    pub async fn until_client_goes(&self) {
        match &self.notes {
            Some(notes) => notes.closed().await,
            None => std::future::pending().await,
        }
    }

    /// Makes the call for a request of the daemon's own, whose items nobody reads.
    pub fn without_client(pool: Arc<Pool>, caller: Caller, request_id: RequestId) -> Self {
        let items = mpsc::channel(1).0;
        Self { pool, caller, request_id, is_retry: true, is_relayed: false, items, notes: None }
    }

    /// Makes the call for another operation that is carried out as a part of this request.
    pub fn for_part<Part: Operation<Item = ()>>(&self) -> Call<Part> {
        self.with_items(mpsc::channel(1).0)
    }

    /// Does what [`Self::for_part`] does, for an operation that streams to `items`.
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
