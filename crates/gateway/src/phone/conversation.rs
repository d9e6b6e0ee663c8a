//! A session's conversation, as the page draws it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::response::Response;
use axum::{Extension, Json};
use serde_json::{Value, json};
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::ops::{ConversationPage, Message, MessageKind, ReadConversation};
use ttypool_protocol::text::visible_with_tabs;

use super::feeds::feed;
use super::guard::{JsonBody, PairedDevice};
use super::screen::Target;
use super::{PhoneServer, markdown};
use crate::daemon_client::DaemonClient;
use crate::http::Failure;

/// An agent adds to its transcript with no event, so that is read this often while a page is open.
const READ_INTERVAL: Duration = Duration::from_millis(500);

fn describe(message: &Message) -> Value {
    let Message { start, kind, text, omitted_bytes } = message;
    // Control characters are spelled out, so that they can hide or reorder nothing.
    let text = Vec::from_iter(text.lines().map(visible_with_tabs)).join("\n");
    let (field, content) = match kind {
        MessageKind::Reply => ("nodes", json!(markdown::parse(&text))),
        _ => ("text", json!(text)),
    };
    json!({"start": start, "kind": kind, field: content, "omitted_bytes": omitted_bytes})
}

/// Gives the messages from the first that is not `known` on, and the one that they come `after`.
fn news(page: &ConversationPage, known: &[Message]) -> Value {
    let same = page.messages.iter().take_while(|message| known.contains(message)).count();
    json!({
        "after": page.messages[..same].last().map(|message| message.start),
        "messages": Vec::from_iter(page.messages[same..].iter().map(describe)),
        "has_earlier": page.has_earlier, "todos": page.todos,
    })
}

/// Returns false as soon as the reader has gone.
fn pause(daemon: &DaemonClient) -> bool {
    let mut polled = [PollFd::new(&daemon.hangup, PollFlags::IN)];
    tty::poll(&mut polled, Some(Instant::now() + READ_INTERVAL)).is_ok()
        && polled[0].revents().is_empty()
}

pub(super) async fn follow(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(Target { target }): JsonBody<Target>,
) -> Response {
    feed(server, &device.clone(), move |daemon, emit| {
        let target = device.allowed_target(target)?;
        let (mut request, mut known) =
            (ReadConversation { target, ..Default::default() }, Vec::new());
        loop {
            if let Some(page) = daemon.call(request.clone())? {
                if emit(news(&page, &known)).is_break() {
                    return Ok(());
                }
                (request.unless, known) = (Some(page.version), page.messages);
            }
            if !pause(daemon) {
                return Ok(());
            }
        }
    })
}

pub(super) async fn earlier(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(request): JsonBody<ReadConversation>,
) -> Result<Json<Option<Value>>, Failure> {
    let request = ReadConversation { target: device.allowed_target(request.target)?, ..request };
    Ok(Json(server.call(request).await?.map(|page| news(&page, &[]))))
}
