//! What meets a request before the script does: a real API's refusals, and answers given byte for byte.

use std::collections::VecDeque;
use std::time::Instant;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::{MockModel, rules};

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
    pub headers: HeaderMap,
    pub body: Value,
    /// The rule that it broke.
    pub refusal: Option<String>,
}

#[derive(Default)]
pub struct Gate {
    /// The most bytes of messages, once the model is strict.
    window: Option<usize>,
    interjections: VecDeque<Response>,
    received: Vec<Received>,
}

impl Gate {
    pub fn meet(&mut self, path: &str, headers: HeaderMap, body: &Value) -> Option<Response> {
        let (at, window, is_anthropic) =
            (Instant::now(), self.window?, path.ends_with("/messages"));
        let refusal = rules::check(is_anthropic, body).err();
        self.received.push(Received { at, headers, body: body.clone(), refusal: refusal.clone() });
        let too_long = (body["messages"].to_string().len() > window).then(|| match is_anthropic {
            true => "prompt is too long".to_owned(),
            false => "This model's maximum context length is exceeded".to_owned(),
        });
        let refuse = |message| {
            let error = json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}});
            (StatusCode::BAD_REQUEST, Json(error)).into_response()
        };
        refusal.or(too_long).map(refuse).or_else(|| self.interjections.pop_front())
    }
}

impl MockModel {
    /// From now on, refuses what Messages or Chat Completions would, and messages of over `window` bytes.
    pub fn be_strict(&self, window: usize) {
        self.shared.director().gate.window = Some(window);
    }

    /// Makes a strict model give one request exactly this answer, and no step of its script.
    pub fn interject(
        &self,
        status: u16,
        headers: &[(&'static str, &str)],
        body: impl Into<String>,
    ) {
        let response =
            headers.iter().fold(Response::builder().status(status), |response, (name, value)| {
                response.header(*name, *value)
            });
        let response = response.body(body.into().into()).expect("the status and headers are valid");
        self.shared.director().gate.interjections.push_back(response);
    }

    /// Every request since the model became strict.
    pub fn received(&self) -> Vec<Received> {
        self.shared.director().gate.received.clone()
    }
}
