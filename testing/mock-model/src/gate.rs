//! What meets a request before the script does: a real API's refusals, and answers given byte for byte.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::dialects::list;
use crate::{MockModel, rules};

const MODELS: [&str; 2] = ["mock-1", "mock-2"];
const GONE_MODEL: &str = "mock-0";
const LOCAL_WINDOW: u64 = 16_384;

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
    window_requests: usize,
    lacks_tool_calls: bool,
    /// What each signature of thinking is bound to.
    signed: HashMap<String, Value>,
}

impl Gate {
    pub fn meet(&mut self, path: &str, headers: HeaderMap, body: &Value) -> Option<Response> {
        let (at, window, is_anthropic) =
            (Instant::now(), self.window?, path.ends_with("/messages"));
        if path == "/api/show" {
            self.window_requests += 1;
            let facts =
                json!({"general.architecture": "mock", "mock.context_length": LOCAL_WINDOW});
            return Some(Json(json!({"model_info": facts})).into_response());
        }
        if body["model"] == GONE_MODEL || path.contains(GONE_MODEL) {
            let error =
                json!({"error": {"code": "model_not_found", "message": "It does not exist."}});
            return Some((StatusCode::NOT_FOUND, Json(error)).into_response());
        }
        let refusal = rules::check(path, body).and_then(|()| self.check_signatures(body)).err();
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

    /// Anthropic takes thinking back only after the instructions, tools and first message that it followed.
    fn check_signatures(&mut self, body: &Value) -> Result<(), String> {
        let prefix = |body: &Value| {
            let first = &body["messages"][0]["content"][0]["text"];
            json!([body["model"], body["system"][0]["text"], body["tools"], first])
        };
        let blocks = list(&body["messages"]).iter().flat_map(|message| list(&message["content"]));
        for signature in blocks.filter_map(|block| block["signature"].as_str()) {
            let latest = || self.received.last().map(|own| prefix(&own.body)).unwrap_or_default();
            if *self.signed.entry(signature.to_owned()).or_insert_with(latest) != prefix(body) {
                return Err("invalid signature in `thinking` block".to_owned());
            }
        }
        Ok(())
    }

    /// A strict model lists or describes its models, in the shape of the API that has this path.
    pub fn list_models(&self, path: &str) -> Option<Value> {
        self.window?;
        let each = |entry: fn(&str) -> Value| MODELS.map(entry);
        match path {
            "/v1/models" => Some(json!({"data": each(|id| json!({"id": id}))})),
            "/api/tags" => Some(json!({"models": each(|id| json!({"model": id}))})),
            "/v1beta/models" => Some(json!({"models": each(|id| {
                json!({"name": format!("models/{id}"), "supportedGenerationMethods": ["generateContent"]})
            })})),
            "/props" => Some(json!({
                "default_generation_settings": {"n_ctx": LOCAL_WINDOW},
                "chat_template_caps": {"supports_tool_calls": !self.lacks_tool_calls},
            })),
            _ => None,
        }
    }
}

impl MockModel {
    /// From now on, refuses what the real APIs would, messages of over `window` bytes, and `mock-0`.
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

    /// Makes a strict model say, as llama.cpp does, that its chat template has no tool calls.
    pub fn lack_tool_calls(&self) {
        self.shared.director().gate.lacks_tool_calls = true;
    }

    /// Every request since the model became strict.
    pub fn received(&self) -> Vec<Received> {
        self.shared.director().gate.received.clone()
    }

    /// How often Ollama's API has been asked for a model's window.
    pub fn window_requests(&self) -> usize {
        self.shared.director().gate.window_requests
    }
}
