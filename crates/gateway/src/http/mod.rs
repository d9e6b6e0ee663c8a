//! The HTTP server, which runs on a thread of the daemon's process.

mod address;
mod events;
mod guard;
mod mcp;
mod openapi;
mod rest;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use serde_json::json;
use ttypool_config::Places;
use ttypool_protocol::ops::Caller;
use ttypool_protocol::{Code, Error, Result};

pub use self::address::examine;
use self::guard::Guard;
use crate::daemon_client::{PoolAccess, client_named};
use crate::results::document;

/// Dropping it withdraws the address. The server itself ends with the process.
pub struct Serving(pub(crate) PathBuf);

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Starts the HTTP server if the config enables it. The daemon calls this once its own socket
/// listens.
pub fn start_if_enabled(places: &Places) -> Result<Option<Serving>> {
    // A daemon that was killed has left its address behind.
    let _ = std::fs::remove_file(places.api_address());
    let config = ttypool_config::load(&places.config)?;
    if !config.serves_api {
        return Ok(None);
    }
    let failed = |error| Error::failed("start the HTTP server", error);
    let listener = listen(config.api_port)?;
    let port = listener.local_addr().map_err(failed)?.port();
    let token = address::token(places)?;
    let access = Arc::new(PoolAccess { places: places.clone(), origin: None });
    let routes = routes(access, Guard { port, token: token.clone() });
    listener.set_nonblocking(true).map_err(failed)?;
    let runtime = crate::runtime()?;
    let serve = async move {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(serve)).map_err(failed)?;
    address::publish(places, port, token)?;
    Ok(Some(Serving(places.api_address())))
}

fn listen(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
        Error::failed(format_args!("serve the API on port {port}"), error).hint(
            "free the port, or `ttypool config set api.port` another; then `ttypool daemon restart`",
        )
    })
}

fn routes(access: Arc<PoolAccess>, guard: Guard) -> Router {
    let no_route = |status| {
        move |method: Method, uri: Uri| async move {
            let message = format!("there is no route {method} {}", uri.path());
            refusal(status, "no_route", &message, "GET /openapi.json lists the routes")
        }
    };
    let port = guard.port;
    rest::routes()
        .route(events::PATH, get(events::stream))
        .route("/openapi.json", get(move || async move { Json(openapi::describe(port)) }))
        .with_state(Arc::clone(&access))
        .merge(mcp::routes(access))
        .fallback(no_route(StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(no_route(StatusCode::METHOD_NOT_ALLOWED))
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::check))
}

fn named_by_header(headers: &HeaderMap) -> Option<Caller> {
    let name = headers.get("x-client-name").filter(|name| !name.is_empty())?;
    Some(client_named(Some(&String::from_utf8_lossy(name.as_bytes())), "http"))
}

/// An error that only HTTP has.
pub(crate) fn refusal(status: StatusCode, code: &str, message: &str, hint: &str) -> Response {
    let fields = json!({"code": code, "message": message, "hint": hint});
    (status, Json(document("error", fields))).into_response()
}

pub(crate) struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            Code::Usage => StatusCode::BAD_REQUEST,
            Code::Held => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Conflict | Code::NoMatch => StatusCode::CONFLICT,
            Code::Config | Code::Failed => StatusCode::INTERNAL_SERVER_ERROR,
            Code::Unreachable => StatusCode::SERVICE_UNAVAILABLE,
            Code::Timeout => StatusCode::GATEWAY_TIMEOUT,
        };
        (status, Json(document("error", self.0))).into_response()
    }
}
