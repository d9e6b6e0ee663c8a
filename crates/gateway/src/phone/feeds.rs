//! What the page reads. A feed is a response that goes on, with a line of JSON for each change.

use std::collections::HashSet;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use ttypool_client::KeeperConnection;
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::keeper::{Frame, Reply, Request, Viewer};
use ttypool_protocol::ops::{
    Gist, LastFrame, Locate, Overview, Page, ReadPage, Tile, UntilRevoked, Watch,
};
use ttypool_protocol::screen::Row;
use ttypool_protocol::{Result, wire};

use super::Site;
use super::guard::{Paired, Sent};
use super::spans::spans;
use crate::http::Failure;
use crate::line::Line;

/// So that the page can tell a dead link from a quiet one.
const HEARTBEAT: Duration = Duration::from_secs(5);
const FRAME_INTERVAL: Duration = Duration::from_millis(100);
const MAX_LINES: u64 = 1000;

type Emit<'a> = &'a dyn Fn(Value) -> ControlFlow<()>;

/// It ends with `source`, or when the reader goes, or when its device is revoked.
fn feed(
    site: Arc<Site>,
    device: &Paired,
    source: impl FnOnce(&Line, Emit) -> Result<()> + Send + 'static,
) -> Response {
    let (sender, mut lines) = mpsc::channel(1);
    let (for_source, id) = (sender.clone(), device.0.id.clone());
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
        tokio::select! {
            _ = site.call(UntilRevoked { id }) => {}
            () = beat => {}
            _ = site.on_line(move |line| source(line, &emit).map_err(|error| emit(json!({"error": error}))).or(Ok(()))) => {}
        }
    });
    let body = futures_util::stream::poll_fn(move |context| {
        lines.poll_recv(context).map(|line| line.map(Ok::<_, Infallible>))
    });
    // The second tells nginx not to hold lines back.
    (
        [(CONTENT_TYPE.as_str(), "application/x-ndjson"), ("x-accel-buffering", "no")],
        Body::from_stream(body),
    )
        .into_response()
}

fn describe(Tile { item, need, since, project, branch, is_stale, .. }: &Tile) -> Value {
    let agent = item.agent.as_ref().map(|agent| {
        json!({"name": agent.name, "status": agent.status, "doing": agent.doing(), "question": agent.question})
    });
    json!({
        "target": item.target, "endpoint": item.endpoint_id, "name": item.name, "state": item.state,
        "exit_code": item.exit_code, "control": item.control, "opened_by": item.opened_by, "agent": agent,
        "need": need, "since": since, "project": project, "branch": branch, "is_stale": is_stale,
    })
}

pub(super) async fn pool(
    State(site): State<Arc<Site>>,
    Extension(device): Extension<Paired>,
) -> Response {
    let (grant, viewer) = (&device.0.grant, device.clone());
    let mut about = Some(json!({
        "host": ttypool_os::process::host_name(), "read_only": grant.read_only,
        "push_key": site.push_key.public(), "has_push": device.0.push.is_some(),
    }));
    feed(site, &device, move |line, emit| {
        let mut shown = HashSet::new();
        let tell = |Overview { mut removed, mut changed, endpoints, given_up, .. }| {
            removed.extend(
                changed.extract_if(.., |tile| !viewer.sees(tile)).map(|tile| tile.item.target),
            );
            removed.retain(|target| shown.remove(target));
            shown.extend(changed.iter().map(|tile| tile.item.target.clone()));
            let sees_all = viewer.0.grant.terminal.is_none();
            let given_up = given_up.filter(|_| sees_all);
            let unreachable: Option<Vec<_>> = endpoints.filter(|_| sees_all).map(|all| {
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
            let changed: Vec<_> = changed.iter().map(describe).collect();
            emit(json!({
                "about": about.take(), "removed": removed, "changed": changed,
                "unreachable": unreachable, "given_up": given_up,
            }))
        };
        line.stream(Watch {}, tell).map(drop)
    })
}

#[derive(Deserialize)]
pub struct Target {
    target: String,
}

/// The rows that the page has, and where its cursor is drawn.
#[derive(Default)]
struct Drawn {
    rows: Vec<Row>,
    cursor: Option<(usize, usize)>,
}

impl Drawn {
    fn take(&mut self, Frame { state, changed_rows, ended, .. }: Frame) -> Value {
        let cursor = (state.cursor.visible && !ended)
            .then_some((state.cursor.row.into(), state.cursor.col.into()));
        let moved = [std::mem::replace(&mut self.cursor, cursor), cursor];
        let mut changed: HashSet<usize> = moved.into_iter().flatten().map(|(row, _)| row).collect();
        self.rows.resize(state.size.rows.into(), Row::default());
        for (index, row) in changed_rows {
            changed.insert(index.into());
            self.rows.get_mut(usize::from(index)).into_iter().for_each(|old| old.clone_from(&row));
        }
        let row = |index: usize| {
            let (row, cursor) = (self.rows.get(index)?, cursor.filter(|(row, _)| *row == index));
            Some(json!([index, spans(&row.content, cursor.map(|(_, column)| column)), row.wrapped]))
        };
        json!({"size": state.size, "rows": changed.into_iter().filter_map(row).collect::<Vec<_>>()})
    }
}

/// `None` if the keeper or the reader has gone.
fn next_frame(keeper: &mut KeeperConnection, line: &Line) -> Option<Frame> {
    // One that has ended has sent its last frame unasked.
    let _ = keeper.send(&Request::Frame);
    loop {
        match keeper.take() {
            Some(Reply::Frame(frame)) => return Some(frame),
            Some(_) => continue,
            None => {}
        }
        let mut polled =
            [PollFd::new(&line.hangup, PollFlags::IN), PollFd::new(keeper, PollFlags::IN)];
        tty::poll(&mut polled, None).ok()?;
        match polled.map(|descriptor| !descriptor.revents().is_empty()) {
            [true, _] => return None,
            [_, true] if !keeper.receive() => return None,
            _ => {}
        }
    }
}

pub(super) async fn screen(
    State(site): State<Arc<Site>>,
    Extension(device): Extension<Paired>,
    Sent(Target { target }): Sent<Target>,
) -> Response {
    feed(site, &device.clone(), move |line, emit| {
        let target = device.aim_at(target)?;
        let (located, mut drawn) =
            (line.call(Locate { target: target.clone(), is_peek: true })?, Drawn::default());
        if let Ok(mut keeper) = KeeperConnection::view(&line.client, &located) {
            // A viewer with no size never resizes the terminal.
            let _ = keeper.send(&Request::View(Viewer {
                author: line.client.caller.name.clone(),
                size: None,
            }));
            while let Some(frame) = next_frame(&mut keeper, line) {
                let next_at = Instant::now() + FRAME_INTERVAL;
                if emit(drawn.take(frame)).is_break() {
                    return Ok(());
                }
                std::thread::sleep(next_at.saturating_duration_since(Instant::now()));
            }
        }
        if let Some(frame) = line.call(LastFrame { target })? {
            let _ = emit(drawn.take(frame));
        }
        Ok(())
    })
}

pub(super) async fn gist(
    State(site): State<Arc<Site>>,
    Extension(device): Extension<Paired>,
    Sent(Target { target }): Sent<Target>,
) -> Result<Json<String>, Failure> {
    let text = site.call(Gist { target: device.aim_at(target)?, item_id: None }).await?;
    Ok(Json(text.lines.into_iter().map(|line| line.text + "\n").collect()))
}

pub(super) async fn lines(
    State(site): State<Arc<Site>>,
    Extension(device): Extension<Paired>,
    Sent(request): Sent<ReadPage>,
) -> Result<Json<Value>, Failure> {
    let read = move |line: &Line| {
        let request = ReadPage { target: device.aim_at(request.target)?, ..request };
        let Page { from, lines, first, screen_from, .. } =
            line.call(ReadPage { count: request.count.min(MAX_LINES), ..request })?;
        let lines: Vec<_> = lines.iter().map(|line| spans(line, None)).collect();
        Ok(json!({"from": from, "lines": lines, "first": first, "screen_from": screen_from}))
    };
    Ok(Json(site.on_line(read).await?))
}
