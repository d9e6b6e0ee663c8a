//! A photo or another file from the page, for a prompt to name.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use ttypool_protocol::Bytes;
use ttypool_protocol::ops::{MAX_FILE_BYTES, StoreFile};

use super::PhoneServer;
use super::guard::PairedDevice;
use crate::http::{Failure, refusal};

const UPLOAD_TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Deserialize)]
pub struct Upload {
    target: String,
    name: String,
}

/// The reply is the file's path on the terminal's machine.
pub(super) async fn store(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    Query(Upload { target, name }): Query<Upload>,
    body: Body,
) -> Result<Response, Failure> {
    device.require_control()?;
    let target = device.allowed_target(target)?;
    if body.size_hint().lower() <= MAX_FILE_BYTES as u64
        && let Ok(Ok(bytes)) =
            tokio::time::timeout(UPLOAD_TIMEOUT, axum::body::to_bytes(body, MAX_FILE_BYTES)).await
    {
        let path = server.call(StoreFile { target, name, bytes: Bytes(bytes.into()) }).await?;
        return Ok(Json(path).into_response());
    }
    let message = "the file is larger than 20 MiB, or did not arrive";
    Ok(refusal(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message, "send a smaller one"))
}
