//! Trading a code for a credential.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use ttypool_protocol::Result;
use ttypool_protocol::ops::Redeem;

use super::PhoneServer;
use super::guard::JsonBody;
use super::listener::Peer;
use super::secret::Secret;
use crate::http::{Failure, refusal};
use crate::locked;

const MAX_WRONG_TRIES: u32 = 5;
const WINDOW: Duration = Duration::from_secs(60);
/// With this many guessing at once, nobody else may try.
const MAX_GUESSERS: usize = 1024;

/// When each peer's window began, and its tries since that have not succeeded.
#[derive(Default)]
pub struct Tries(Mutex<HashMap<Peer, (Instant, u32)>>);

impl Tries {
    fn current(&self) -> MutexGuard<'_, HashMap<Peer, (Instant, u32)>> {
        let mut tries = locked(&self.0);
        tries.retain(|_, (since, _)| since.elapsed() < WINDOW);
        tries
    }

    /// Counts a try, and returns whether it is allowed. It is counted before its code is checked,
    /// so that sending many at once gains nothing.
    fn begin(&self, peer: Peer) -> bool {
        let mut tries = self.current();
        if tries.len() >= MAX_GUESSERS {
            return false;
        }
        let (_, count) = tries.entry(peer).or_insert((Instant::now(), 0));
        *count = count.saturating_add(1);
        *count <= MAX_WRONG_TRIES
    }

    fn uncount(&self, peer: Peer) {
        self.current().entry(peer).and_modify(|(_, count)| *count = count.saturating_sub(1));
    }
}

#[derive(Deserialize)]
pub struct PairingRequest {
    code: String,
    name: Option<String>,
}

pub(super) async fn redeem(
    State(server): State<Arc<PhoneServer>>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    JsonBody(PairingRequest { code, name }): JsonBody<PairingRequest>,
) -> Result<Response, Failure> {
    if !server.tries.begin(peer) {
        let refused = refusal(
            StatusCode::TOO_MANY_REQUESTS,
            "rate_limited",
            "there have been too many wrong codes",
            "wait a minute",
        );
        return Ok(([(RETRY_AFTER, WINDOW.as_secs())], refused).into_response());
    }
    let code = Secret(code.trim().to_lowercase());
    let credential = Secret::random()?;
    let name = name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "device".to_owned());
    let replaces_hash = server.credential(&headers).map(|old| old.hash());
    if server
        .call(Redeem {
            code_hash: code.hash(),
            credential_hash: credential.hash(),
            replaces_hash,
            name,
        })
        .await?
        .is_none()
    {
        let message = "this code is wrong, has been used, or has expired";
        return Ok(refusal(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            message,
            "run `ttypool pair create` for a new one",
        ));
    }
    server.tries.uncount(peer);
    Ok((server.cookie(&credential), StatusCode::NO_CONTENT).into_response())
}
