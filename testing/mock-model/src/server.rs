//! The HTTP side: one handler, on a thread of its own.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::JoinHandle;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response, Sse};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::dialects;
use crate::director::{Decision, Director};
use crate::request::Request;

#[derive(Default)]
pub struct Shared {
    director: Mutex<Director>,
    log: Mutex<Option<File>>,
    pub requested: Condvar,
}

impl Shared {
    pub fn director(&self) -> MutexGuard<'_, Director> {
        self.director.lock().expect("a computed step panicked")
    }

    pub fn log(&self) -> MutexGuard<'_, Option<File>> {
        self.log.lock().expect("a write to the log panicked")
    }

    fn decide(&self, path: &str, body: &Value, request: &mut Request) -> Decision {
        let mut director = self.director();
        let (prompts, results) =
            (director.record.prompts.len(), director.record.tool_results.len());
        let decision = director.decide(request);
        if director.record.prompts.len() > prompts {
            director.record.last_prompt_request = body.to_string();
        }
        if let Some(log) = self.log().as_mut() {
            let entry = json!({
                "path": path,
                "body": body,
                "prompts": director.record.prompts[prompts..],
                "tool_results": director.record.tool_results[results..],
            });
            if let Err(error) = log.write_all(format!("{entry}\n").as_bytes()) {
                eprintln!("mock model: cannot log a request: {error}");
            }
        }
        self.requested.notify_all();
        decision
    }
}

/// Serves until the sender is dropped, and then cuts the answers that are under way.
pub fn spawn(
    listener: std::net::TcpListener,
    shared: Arc<Shared>,
) -> io::Result<(oneshot::Sender<()>, JoinHandle<()>)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = {
        let _context = runtime.enter();
        tokio::net::TcpListener::from_std(listener)?
    };
    let app = Router::new()
        .route("/{*path}", post(answer).get(list_models).fallback(StatusCode::NOT_FOUND))
        .layer(DefaultBodyLimit::disable())
        .layer(axum::middleware::map_response(with_request_id))
        .with_state(shared);
    runtime.spawn(axum::serve(listener, app).into_future());
    let (stop, stopped) = oneshot::channel();
    let thread = std::thread::Builder::new().name("mock-model".into()).spawn(move || {
        let _ = runtime.block_on(stopped);
    })?;
    Ok((stop, thread))
}

/// Claude Code stores this header, and readers of its transcripts tell requests apart by it.
async fn with_request_id(response: Response) -> impl IntoResponse {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    ([("request-id", format!("req_{}", NEXT.fetch_add(1, Ordering::Relaxed)))], response)
}

async fn list_models(State(shared): State<Arc<Shared>>, uri: Uri) -> Response {
    let listed = shared.director().gate.list_models(uri.path());
    listed.map_or_else(|| StatusCode::NOT_FOUND.into_response(), |own| Json(own).into_response())
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let path = uri.path();
    if path.ends_with("/count_tokens") || path.ends_with(":countTokens") {
        return Json(json!({"input_tokens": 100, "totalTokens": 100})).into_response();
    }
    if let Some(response) = shared.director().gate.meet(path, headers, &body) {
        return response;
    }
    let Some(dialect) = dialects::at(path) else {
        return (StatusCode::NOT_FOUND, format!("the mock model has no API at {path}"))
            .into_response();
    };
    let mut request = dialect.read(path, &body);
    let decision = shared.decide(path, &body, &mut request);
    tokio::time::sleep(decision.delay).await;
    match decision.answer {
        Err(status) => {
            let code = StatusCode::from_u16(status).expect("Step::fail checks the status");
            (code, Json(dialect.error(status))).into_response()
        }
        Ok(answer) if request.wants_stream => {
            let events = stream::iter(dialect.stream(&answer)).then(|(pause, event)| async move {
                if !pause.is_zero() {
                    tokio::time::sleep(pause).await;
                }
                Ok::<_, Infallible>(event)
            });
            Sse::new(events).into_response()
        }
        Ok(answer) => Json(dialect.whole(&answer)).into_response(),
    }
}
