//! MCP over HTTP. rmcp's own sessions would end with the daemon, or after a quiet while, so it
//! serves each request alone. A session's id holds the client's name, and needs nothing else.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Failure, named_by_header};
use crate::daemon_client::{LastTarget, PoolAccess, client_named};
use crate::locked;
use crate::mcp::{Connection, Server};

const SESSION_ID: &str = "mcp-session-id";
/// Beyond this, the session that has been quiet longest loses its `last`.
const MAX_SESSIONS: usize = 1024;

#[derive(Default)]
struct Session {
    id: String,
    last: Arc<Mutex<Option<String>>>,
    /// The calls that are under way, by their JSON-RPC ids.
    calls: HashMap<String, Weak<CancellationToken>>,
}

struct Endpoint {
    service: StreamableHttpService<Server, NeverSessionManager>,
    /// The session that was used last comes first.
    sessions: Mutex<VecDeque<Session>>,
}

pub fn routes(access: Arc<PoolAccess>) -> Router {
    let server = Server::new(access);
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let service = StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), config);
    let endpoint = Endpoint { service, sessions: Mutex::default() };
    Router::new().route("/mcp", post(answer)).with_state(Arc::new(endpoint))
}

impl Endpoint {
    /// Notes a call, or cancels the one that `message` names. Returns the session's `last`.
    fn note(&self, id: &str, message: &Value, call: &Arc<CancellationToken>) -> LastTarget {
        let mut sessions = locked(&self.sessions);
        let known = sessions.iter().position(|session| session.id == id);
        let known = known.and_then(|index| sessions.remove(index));
        let mut session = known.unwrap_or(Session { id: id.to_owned(), ..Session::default() });
        session.calls.retain(|_, call| call.strong_count() > 0);
        if message["method"] == "notifications/cancelled" {
            let named = session.calls.get(&message["params"]["requestId"].to_string());
            named.and_then(Weak::upgrade).inspect(|call| call.cancel());
        } else {
            session.calls.insert(message["id"].to_string(), Arc::downgrade(call));
        }
        let last = LastTarget::Connection(Arc::clone(&session.last));
        sessions.push_front(session);
        sessions.truncate(MAX_SESSIONS);
        last
    }
}

async fn answer(
    State(endpoint): State<Arc<Endpoint>>,
    mut parts: Parts,
    body: Bytes,
) -> Result<Response, Failure> {
    let message: Value = serde_json::from_slice(&body).unwrap_or_default();
    let call = Arc::new(CancellationToken::new());
    let session = parts.headers.get(SESSION_ID).and_then(|id| id.to_str().ok());
    let last = session.map_or(LastTarget::Nobody, |id| endpoint.note(id, &message, &call));
    let in_session = session
        .and_then(|id| id.split_once('.'))
        .map(|(_, name)| client_named(Some(&percent_decode_str(name).decode_utf8_lossy()), "mcp"));
    let (caller, last) = match named_by_header(&parts.headers) {
        Some(caller) if session.is_none() => (Some(caller), LastTarget::Daemon),
        named => (named.or(in_session), last),
    };
    parts.extensions.insert(Connection { caller, last, cancelled: call });
    // rmcp refuses what curl sends by default.
    parts.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    parts.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let response = endpoint.service.handle(Request::from_parts(parts, Body::from(body))).await;
    if message["method"] != "initialize" {
        return Ok(response.into_response());
    }
    let name = client_named(message["params"]["clientInfo"]["name"].as_str(), "mcp").name;
    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
    let id = format!("{}.{name}", ttypool_protocol::random_id()?);
    Ok(([(SESSION_ID, id)], response).into_response())
}
