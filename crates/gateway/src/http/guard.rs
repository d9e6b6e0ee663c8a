//! What every request must pass, whatever its path.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use subtle::ConstantTimeEq;

use super::refusal;

const MAX_BODY_BYTES: usize = 1 << 20;
/// A client that is cut off while it sends sees a reset, and not our answer.
const MAX_DISCARDED_BYTES: usize = 64 << 20;

pub struct Guard {
    pub port: u16,
    pub token: String,
}

impl Guard {
    /// A web page can reach loopback too, but only under its own host name or origin.
    fn is_ours(&self, value: &HeaderValue, scheme: &str) -> bool {
        let port = if self.port == 80 { String::new() } else { format!(":{}", self.port) };
        let own = ["127.0.0.1", "localhost"].map(|host| format!("{scheme}{host}{port}"));
        own.iter().any(|own| value.as_bytes().eq_ignore_ascii_case(own.as_bytes()))
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(AUTHORIZATION).and_then(|v| v.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && token.trim().as_bytes().ct_eq(self.token.as_bytes()).into()
        })
    }

    fn refusal_for(&self, headers: &HeaderMap) -> Option<Response> {
        let all_ours = |name, scheme| headers.get_all(name).iter().all(|v| self.is_ours(v, scheme));
        let forbid = |code, message| {
            let hint =
                format!("call {} from a program on this machine", super::address::url(self.port));
            Some(refusal(StatusCode::FORBIDDEN, code, message, &hint))
        };
        if !headers.contains_key(HOST) || !all_ours(HOST, "") {
            return forbid("forbidden_host", "the Host is not this server");
        }
        if !all_ours(ORIGIN, "http://") {
            return forbid("forbidden_origin", "the request comes from another site's page");
        }
        (!self.has_token(headers)).then(|| {
            let hint = "send `Authorization: Bearer TOKEN`, with the token in control-api.json";
            let message = "the token is missing or wrong";
            let refused = refusal(StatusCode::UNAUTHORIZED, "unauthorized", message, hint);
            ([(WWW_AUTHENTICATE, "Bearer")], refused).into_response()
        })
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    if let Some(refused) = guard.refusal_for(request.headers()) {
        return refused;
    }
    let (parts, body) = request.into_parts();
    let mut chunks = body.into_data_stream();
    let mut body = Vec::new();
    let mut length = 0;
    while length <= MAX_DISCARDED_BYTES
        && let Some(chunk) = chunks.next().await
    {
        let Ok(chunk) = chunk else {
            return refusal(
                StatusCode::BAD_REQUEST,
                "usage",
                "the body broke off",
                "send it again",
            );
        };
        length += chunk.len();
        if length <= MAX_BODY_BYTES {
            body.extend_from_slice(&chunk);
        }
    }
    if length > MAX_BODY_BYTES {
        let message = "the body is larger than 1 MiB";
        let hint = "put long text in a file";
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message, hint);
    }
    next.run(Request::from_parts(parts, Body::from(body))).await
}
