//! A terminal's live screen and its history, as the page draws them.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::response::Response;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use ttypool_client::{KeeperConnection, KeeperEvent};
use ttypool_protocol::Result;
use ttypool_protocol::keeper::{Reply, Request, Snapshot, Viewer};
use ttypool_protocol::ops::{FindLine, LastFrame, ListCommands, Locate, Page, ReadPage};
use ttypool_protocol::screen::{Cursor, Row};

use super::PhoneServer;
use super::feeds::{Emit, feed};
use super::guard::{JsonBody, PairedDevice};
use super::spans::spans;
use crate::daemon_client::DaemonClient;
use crate::http::Failure;

const FRAME_INTERVAL: Duration = Duration::from_millis(100);
/// No frame tells that echo has been turned off, so a screen that has come to rest is read again.
const SECOND_LOOK: Duration = Duration::from_millis(300);
/// The lines that go with the screen, so that there is something to start a scroll in.
const LINES_ABOVE: u64 = 60;
const MAX_LINES: u64 = 1000;
const MAX_FAILED_COMMANDS: usize = 100;

#[derive(Deserialize)]
pub struct Target {
    pub target: String,
}

/// One instant of a terminal.
struct ScreenCapture {
    rows: Vec<Row>,
    cursor: Option<Cursor>,
    /// The number of the screen's first line, if its keeper has said.
    top: Option<u64>,
    is_alternate: bool,
    hides_input: bool,
}

impl ScreenCapture {
    fn of(snapshot: Snapshot) -> Self {
        let Snapshot { state, rows, line_discipline: tty, screen_start, .. } = snapshot;
        // Behind ssh, or with a star for each key, only the words tell of a password.
        let prompt = rows.get(usize::from(state.cursor.row)).map(|row| row.text().to_lowercase());
        let names_password = prompt.is_some_and(|prompt| {
            prompt.ends_with(':') && (prompt.contains("password") || prompt.contains("passphrase"))
        });
        Self {
            rows,
            cursor: state.cursor.visible.then_some(state.cursor),
            top: (!state.modes.alternate_screen).then_some(screen_start.line),
            is_alternate: state.modes.alternate_screen,
            hides_input: !tty.echo && (tty.canonical || names_password),
        }
    }
}

/// What the page has of one terminal.
struct PageScreen<'a> {
    daemon: &'a DaemonClient,
    target: String,
    rows: Vec<Row>,
    cursor: Option<Cursor>,
    top: Option<u64>,
}

impl PageScreen<'_> {
    /// The lines that have gone above the screen since the last look, and the screen's first number.
    /// They come with the rows, so the page never shows a screen below lines that it does not follow.
    fn lines_above(&mut self, capture: &ScreenCapture) -> Result<(Option<Page>, u64)> {
        let target = self.target.clone();
        let earlier_top = std::mem::replace(&mut self.top, capture.top);
        if capture.is_alternate {
            // What comes before it is another program's, or the conversation that it shows the end of.
            return Ok((None, 1));
        }
        let Some(top) = capture.top else {
            let count = capture.rows.len() as u64 + LINES_ABOVE;
            let page = self.daemon.call(ReadPage { target, from: None, count })?;
            let top = page.screen_from;
            return Ok((Some(page), top));
        };
        let known = earlier_top.filter(|earlier| *earlier <= top).unwrap_or(1);
        let from = known.max(top.saturating_sub(LINES_ABOVE));
        if from >= top {
            return Ok((None, top));
        }
        Ok((Some(self.daemon.call(ReadPage { target, from: Some(from), count: top - from })?), top))
    }

    fn update(&mut self, capture: ScreenCapture) -> Result<Value> {
        let (above, top) = self.lines_above(&capture)?;
        let column_in = |cursor: Option<Cursor>, row: usize| {
            cursor.filter(|at| usize::from(at.row) == row).map(|at| usize::from(at.col))
        };
        let mut changed = Vec::new();
        for (index, row) in capture.rows.iter().enumerate() {
            let cursor = column_in(capture.cursor, index);
            if self.rows.get(index) != Some(row) || cursor != column_in(self.cursor, index) {
                changed.push(json!([index, spans(&row.content, cursor), row.wrapped]));
            }
        }
        self.rows = capture.rows;
        self.cursor = capture.cursor;
        Ok(json!({
            "height": self.rows.len(), "rows": changed, "top": top,
            "above": above.map(describe_page), "hides_input": capture.hides_input,
            "is_alternate": capture.is_alternate,
        }))
    }

    /// Returns when the keeper or the reader has gone. A frame only says that there is something to
    /// see: the snapshot that follows it has the line numbers and the tty's modes too.
    fn follow(&mut self, mut keeper: KeeperConnection, emit: Emit) -> Result<()> {
        // A viewer with no size never resizes the terminal.
        let viewer = Viewer { author: self.daemon.client.caller.name.clone(), size: None };
        let _ = keeper.send(&Request::View(viewer));
        let _ = keeper.send(&Request::Frame);
        let mut second_look_at = None;
        let mut follows_frame = false;
        loop {
            let snapshot = match keeper.next_reply(Some(self.daemon.hangup.as_fd()), second_look_at)
            {
                KeeperEvent::Gone => return Ok(()),
                KeeperEvent::Reply(Reply::Snapshot(snapshot)) => snapshot,
                event @ (KeeperEvent::Nothing | KeeperEvent::Reply(Reply::Frame(_))) => {
                    follows_frame |= !matches!(event, KeeperEvent::Nothing);
                    second_look_at = None;
                    let _ =
                        keeper.send(&Request::Snapshot { rows: true, lines: false, reader: false });
                    continue;
                }
                KeeperEvent::Reply(_) => continue,
            };
            let is_half_drawn = follows_frame && snapshot.state.modes.synchronized;
            if !is_half_drawn && emit(self.update(ScreenCapture::of(*snapshot))?).is_break() {
                return Ok(());
            }
            if std::mem::take(&mut follows_frame) {
                std::thread::sleep(FRAME_INTERVAL);
                second_look_at = Some(Instant::now() + SECOND_LOOK);
                let _ = keeper.send(&Request::Frame);
            }
        }
    }
}

pub(super) async fn follow(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(Target { target }): JsonBody<Target>,
) -> Response {
    feed(server, &device.clone(), move |daemon, emit| {
        let target = device.allowed_target(target)?;
        let located = daemon.call(Locate { target: target.clone(), is_peek: true })?;
        let mut page_screen =
            PageScreen { daemon, target, rows: Vec::new(), cursor: None, top: None };
        if let Ok(keeper) = KeeperConnection::view(&daemon.client, &located) {
            page_screen.follow(keeper, emit)?;
        }
        if let Some(frame) = daemon.call(LastFrame { target: page_screen.target.clone() })? {
            let rows = frame.changed_rows.into_iter().map(|(_, row)| row).collect();
            let _ = emit(page_screen.update(ScreenCapture {
                rows,
                cursor: None,
                top: None,
                is_alternate: frame.state.modes.alternate_screen,
                hides_input: false,
            })?);
        }
        Ok(())
    })
}

fn describe_page(Page { from, lines, first, last, screen_from, .. }: Page) -> Value {
    let lines: Vec<_> = lines.iter().map(|line| spans(line, None)).collect();
    json!({"from": from, "lines": lines, "first": first, "last": last, "screen_from": screen_from})
}

pub(super) async fn lines(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(request): JsonBody<ReadPage>,
) -> Result<Json<Value>, Failure> {
    let request = ReadPage { target: device.allowed_target(request.target)?, ..request };
    let page = server.call(ReadPage { count: request.count.min(MAX_LINES), ..request }).await?;
    Ok(Json(describe_page(page)))
}

pub(super) async fn find(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(request): JsonBody<FindLine>,
) -> Result<Json<Option<u64>>, Failure> {
    let request = FindLine { target: device.allowed_target(request.target)?, ..request };
    Ok(Json(server.call(request).await?))
}

/// Gives a shell's commands that have failed, the latest first.
pub(super) async fn failed_commands(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(Target { target }): JsonBody<Target>,
) -> Result<Json<Value>, Failure> {
    let list = ListCommands { target: device.allowed_target(target)?, last: None };
    let commands = server.call(list).await?.items;
    let failed = commands.iter().rev().filter(|own| own.exit_code.is_some_and(|code| code != 0));
    let failed = failed.take(MAX_FAILED_COMMANDS).map(|own| {
        json!({"command": own.summary(), "exit_code": own.exit_code, "first_line": own.first_line})
    });
    Ok(Json(failed.collect()))
}
