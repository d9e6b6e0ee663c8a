//! The table of operations as routes.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, Query, RawPathParams, Request, State};
use axum::routing::{MethodFilter, on};
use axum::{Json, RequestExt, Router};
use serde_json::{Map, Value};
use ttypool_protocol::Error;

use super::{Failure, named_by_header};
use crate::daemon_client::{DaemonClient, LastTarget, PoolAccess, Requester, client_named};
use crate::operations::{Entry, TABLE};

/// Who asks, and the parameters from the path, the query and the body.
pub(crate) struct Call {
    pub requester: Requester,
    pub given: Vec<(String, Value)>,
}

impl<S: Sync> FromRequest<S> for Call {
    type Rejection = Failure;

    async fn from_request(mut request: Request, _: &S) -> Result<Self, Failure> {
        let unreadable = |part: &str, cause: &dyn std::fmt::Display| {
            Error::usage(format!("cannot read the {part}: {cause}"))
                .hint("GET /openapi.json describes each request")
        };
        let caller = named_by_header(request.headers());
        let caller = caller.unwrap_or_else(|| client_named(None, "http"));
        let path = request.extract_parts::<RawPathParams>().await;
        let path = path.map_err(|error| unreadable("path", &error))?;
        let Query(query): Query<Vec<(String, String)>> =
            Query::try_from_uri(request.uri()).map_err(|error| unreadable("query", &error))?;
        let body: Bytes = request.extract().await.map_err(|error| unreadable("body", &error))?;
        let members: Map<String, Value> = match body.trim_ascii() {
            [] => Map::new(),
            json => serde_json::from_slice(json).map_err(|e| unreadable("body as JSON", &e))?,
        };
        let path = path.iter().map(|(name, text)| (name.to_owned(), text.into()));
        let query = query.into_iter().map(|(name, text)| (name, text.into()));
        let given = path.chain(query).chain(members).collect();
        Ok(Self { requester: Requester { caller, last: LastTarget::Daemon }, given })
    }
}

pub fn routes() -> Router<Arc<PoolAccess>> {
    let mut router = Router::new();
    for entry in TABLE.iter() {
        for (method, path) in &entry.routes {
            let method = MethodFilter::try_from(method.clone()).expect("the methods are standard");
            router =
                router.route(path, on(method, move |access, call| answer(entry, access, call)));
        }
    }
    router
}

async fn answer(
    entry: &'static Entry,
    State(access): State<Arc<PoolAccess>>,
    Call { requester, given }: Call,
) -> Result<Json<Value>, Failure> {
    let arguments = entry.parameters.read(given)?;
    Ok(Json(DaemonClient::run(access, requester, |daemon| entry.perform(daemon, arguments)).await?))
}
