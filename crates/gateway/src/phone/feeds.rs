//! What the page reads. A feed is a response that goes on, with a line of JSON for each change.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use ttypool_protocol::agent::BackgroundTask;
use ttypool_protocol::ops::{
    AlertCause, InboxText, Overview, Queue, ReadInboxText, ReadQueue, Tile, UntilRevoked,
    WaitSessions, Watch,
};
use ttypool_protocol::session::PromptState;
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Result, wire};

use super::PhoneServer;
use super::actions::moment_of;
use super::guard::{JsonBody, PairedDevice};
use crate::daemon_client::DaemonClient;
use crate::http::Failure;

/// An empty line is sent this often, so that the page can tell a dead link from a quiet one.
const HEARTBEAT: Duration = Duration::from_secs(5);
const FIRST_CARDS: usize = 3;

pub(super) type Emit<'a> = &'a dyn Fn(Value) -> ControlFlow<()>;

/// Streams what `source` emits. The response ends with `source`, or when the reader goes, or when
/// its device is revoked.
pub(super) fn feed(
    server: Arc<PhoneServer>,
    device: &PairedDevice,
    source: impl FnOnce(&DaemonClient, Emit) -> Result<()> + Send + 'static,
) -> Response {
    let (sender, mut lines) = mpsc::channel(1);
    let for_source = sender.clone();
    let id = device.0.id.clone();
    let emit = move |news: Value| match for_source.blocking_send(wire::encode(&news)) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    tokio::spawn(async move {
        let beat = async {
            while tokio::time::timeout(HEARTBEAT, sender.closed()).await.is_err() {
                let _ = sender.try_send(b"\n".to_vec());
            }
        };
        let produce = move |daemon: &DaemonClient| {
            if let Err(error) = source(daemon, &emit) {
                let _ = emit(json!({"error": error}));
            }
            Ok(())
        };
        tokio::select! {
            _ = server.call(UntilRevoked { id }) => {}
            () = beat => {}
            _ = server.with_daemon(produce) => {}
        }
    });
    let body = futures_util::stream::poll_fn(move |context| {
        lines.poll_recv(context).map(|line| line.map(Ok::<_, Infallible>))
    });
    // `x-accel-buffering` tells nginx not to hold lines back.
    (
        [(CONTENT_TYPE.as_str(), "application/x-ndjson"), ("x-accel-buffering", "no")],
        Body::from_stream(body),
    )
        .into_response()
}

fn describe(tile: &Tile) -> Value {
    let Tile { item, need, item_id, request_count, since, project, branch, is_stale, .. } = tile;
    let agent = item.agent.as_ref().map(|agent| {
        json!({
            "name": agent.name, "status": agent.status, "doing": agent.doing(), "question": agent.question,
            "failure": agent.failure(), "reason": agent.reason, "background": BackgroundTask::list(&agent.background),
        })
    });
    json!({
        "target": item.target, "lasting_target": tile.lasting_target(), "endpoint": item.endpoint_id,
        "name": item.name, "state": item.state, "exit_code": item.exit_code, "control": item.control,
        "opened_by": item.opened_by, "agent": agent, "need": need,
        "alert": tile.alert.map(AlertCause::as_news), "item_id": item_id,
        "request_count": request_count, "since": since, "project": project, "branch": branch, "is_stale": is_stale,
        "queued_prompts": item.queued_prompts, "held_prompts": item.held_prompts,
        "moment": moment_of(item), "asleep": item.asleep, "can_resume": tile.can_resume, "directory": tile.directory,
        "title": item.agent.as_ref().and_then(|agent| agent.title.as_ref()),
    })
}

/// Reads the texts of the inbox's first cards, which saves a page that has just opened a round trip.
fn first_inbox_texts(daemon: &DaemonClient, tiles: &[Tile]) -> Value {
    let mut needy = Vec::from_iter(tiles.iter().filter(|tile| tile.need.is_some()));
    needy.sort_by_key(|tile| (Reverse(tile.need), tile.since));
    // Another machine may be slow to answer, and must not hold up the rest.
    let near = needy.into_iter().take(FIRST_CARDS).filter(|tile| tile.item.endpoint_id == LOCAL);
    let texts = near.filter_map(|tile| {
        let request =
            ReadInboxText { target: tile.lasting_target(), item_id: tile.item_id.clone() };
        Some((tile.item_id.clone()?, json!(daemon.call(request).ok()?)))
    });
    texts.collect()
}

pub(super) async fn pool(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
) -> Response {
    let grant = &device.0.grant;
    let viewer = device.clone();
    let mut about = Some(json!({
        "host": ttypool_os::process::host_name(), "read_only": grant.read_only, "sees_all": grant.terminal.is_none(),
        "push_key": server.push_key.public(), "has_push": device.0.push.is_some(), "now": ttypool_protocol::now(),
    }));
    feed(server, &device, move |daemon, emit| {
        let mut shown = HashSet::new();
        let tell = |Overview { mut removed, mut changed, endpoints, given_up, .. }| {
            removed.extend(
                changed.extract_if(.., |tile| !viewer.sees(tile)).map(|tile| tile.item.target),
            );
            removed.retain(|target| shown.remove(target));
            shown.extend(changed.iter().map(|tile| tile.item.target.clone()));
            let sees_all = viewer.0.grant.terminal.is_none();
            let given_up = if sees_all { given_up } else { None };
            let endpoints = if sees_all { endpoints } else { None };
            let unreachable: Option<Vec<_>> = endpoints.map(|all| {
                all.into_iter().filter(|far| far.problem.is_some()).map(|far| far.id).collect()
            });
            if removed.is_empty()
                && changed.is_empty()
                && unreachable.is_none()
                && given_up.is_none()
                && about.is_none()
            {
                return ControlFlow::Continue(());
            }
            let gists = about.is_some().then(|| first_inbox_texts(daemon, &changed));
            let changed: Vec<_> = changed.iter().map(describe).collect();
            emit(json!({
                "about": about.take(), "removed": removed, "changed": changed,
                "unreachable": unreachable, "given_up": given_up, "gists": gists,
            }))
        };
        daemon.stream(Watch::default(), tell).map(drop)
    })
}

pub(super) async fn inbox_text(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(request): JsonBody<ReadInboxText>,
) -> Result<Json<InboxText>, Failure> {
    Ok(Json(
        server
            .call(ReadInboxText { target: device.allowed_target(request.target)?, ..request })
            .await?,
    ))
}

/// Tells what has become of the prompt with the request's id.
pub(super) async fn delivery(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(OwnPrompt { target, id }): JsonBody<OwnPrompt>,
) -> Result<Json<Option<PromptState>>, Failure> {
    let (targets, id) = (vec![device.allowed_target(target)?], Some(device.request_id(&id).into()));
    let wait = WaitSessions { targets, id, timeout_ms: Some(0), ..WaitSessions::default() };
    Ok(Json(server.call(wait).await?.decisive.prompt))
}

#[derive(serde::Deserialize)]
pub(super) struct OwnPrompt {
    target: String,
    id: String,
}

pub(super) async fn queue(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(ReadQueue { target }): JsonBody<ReadQueue>,
) -> Result<Json<Queue>, Failure> {
    Ok(Json(server.call(ReadQueue { target: device.allowed_target(target)? }).await?))
}
