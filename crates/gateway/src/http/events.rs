//! The pool's events, as server-sent events whose ids are their sequence numbers.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::mpsc;
use ttypool_protocol::Error;
use ttypool_protocol::ops::{Events, EventsItem};

use super::Failure;
use super::rest::Call;
use crate::arguments::Parameters;
use crate::daemon_client::{DaemonClient, PoolAccess};
use crate::results::document;

pub const PATH: &str = "/v1/events";
pub const KIND: &str = "terminal_event";
const QUEUE: usize = 16;

pub async fn stream(
    State(access): State<Arc<PoolAccess>>,
    headers: HeaderMap,
    Call { requester, given }: Call,
) -> Result<impl IntoResponse, Failure> {
    let parameters = Parameters::of::<Events>();
    let mut request: Events =
        parameters.read(given)?.parse().map_err(|error| error.hint(parameters.list()))?;
    request.count.take_if(|count| *count == 0);
    if let Some(id) = headers.get("last-event-id") {
        let seq = id.to_str().ok().and_then(|id| id.parse().ok());
        request.since = Some(seq.ok_or_else(|| {
            Error::usage("Last-Event-ID is no number").hint("give the id of the last event")
        })?);
    }
    let (sender, mut items) = mpsc::channel(QUEUE);
    let pass_on = move |item| match sender.blocking_send(item) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    let mut following =
        DaemonClient::run(access, requester, |daemon| daemon.stream(request, pass_on))
            .boxed()
            .fuse();
    // A refusal comes before the first item, and must set the status.
    let first = tokio::select! {
        Some(item) = items.recv() => Some(item),
        ended = &mut following => ended.map(|_| None)?,
    };
    // The stream holds the call, so that a client that goes ends it.
    let rest = stream::poll_fn(move |context| {
        let _held = &following;
        items.poll_recv(context)
    });
    let events = stream::iter(first).chain(rest).map(|item| Ok::<_, Infallible>(event(item)));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

fn event(item: EventsItem) -> Event {
    match item {
        // An id alone lets a client resume before it has had any event.
        EventsItem::Subscribed { since, .. } => Event::default().id(since.to_string()),
        EventsItem::Event(event) => {
            Event::default().id(event.seq.to_string()).data(document(KIND, event).to_string())
        }
    }
}
