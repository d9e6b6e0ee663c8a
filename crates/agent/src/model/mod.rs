//! Sends one request to a model, and streams its answer.

mod apis;
mod catalog;
mod failure;
mod provider;
mod server;
mod turns;

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use tokio::time::timeout;
use ttypool_gateway::web;
use ttypool_protocol::Result;

use self::apis::{Ending, Outgoing, Streamed};
use self::catalog::Abilities;
pub use self::failure::{Failure, FailureKind};
pub use self::provider::Provider;
use crate::conversation::{AssistantMessage, Message, Usage};

/// How long a server may send nothing. A local model may take minutes over a long prompt.
const READ_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_ANSWER_BYTES: usize = 8 << 20;
/// Each piece of an answer comes in an event of its own, which is many times its size.
const MAX_STREAM_BYTES: usize = 128 << 20;

#[derive(Clone)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

pub struct Request<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
}

pub enum Delta<'a> {
    Text(&'a str),
    Thinking,
}

pub struct ModelAnswer {
    pub message: AssistantMessage,
    pub usage: Usage,
    /// Why the answer is not whole, if the model was stopped or refused. Such an answer has no
    /// calls.
    pub cut_off_reason: Option<String>,
}

pub struct Model {
    pub provider: Provider,
    client: Client,
    max_tokens: u32,
    /// What the server has said of each model.
    abilities: RefCell<HashMap<String, Abilities>>,
}

impl Model {
    pub fn new(provider: Provider, max_tokens: u32) -> Result<Self> {
        let client = web::client(&provider.base_url)?;
        Ok(Self { client, provider, max_tokens, abilities: RefCell::default() })
    }

    pub async fn ask(
        &self,
        request: &Request<'_>,
        mut on_delta: impl FnMut(Delta),
    ) -> Result<ModelAnswer, Failure> {
        let api = self.provider.api.speaker();
        let binding = turns::binding(request, &self.provider);
        let outgoing = Outgoing {
            request,
            provider: &self.provider,
            turns: &turns::of(request.messages, &binding),
            max_tokens: Some(self.max_tokens).filter(|max| *max > 0),
        };
        let (path, body) = api.write(&outgoing);
        let mut response = match self.send(&path, Some(&body)).await {
            Err(failure) if failure.kind == FailureKind::NoSuchModel => {
                return Err(self.with_models(failure).await);
            }
            sent => sent?,
        };
        let (mut streamed, mut unread, mut total) = (Streamed::default(), Vec::new(), 0);
        let mut has_ended = false;
        while !has_ended {
            let piece = self.within_limit(response.chunk()).await?;
            has_ended = piece.is_none();
            let piece = piece.as_deref().unwrap_or(b"\n");
            total += piece.len();
            unread.extend(piece);
            let Some(last) = piece.iter().rposition(|byte| *byte == b'\n') else { continue };
            let lines = Vec::from_iter(unread.drain(..unread.len() - piece.len() + last + 1));
            for line in String::from_utf8_lossy(&lines).lines() {
                let Some(event) = self.event_in(line, &mut streamed)? else { continue };
                let known = streamed.message.text.len();
                api.read(&event, &mut streamed);
                match &streamed.message.text[known..] {
                    "" if std::mem::take(&mut streamed.is_thinking) => on_delta(Delta::Thinking),
                    "" => {}
                    more => on_delta(Delta::Text(more)),
                }
            }
            has_ended |= streamed.is_closed;
            if streamed.message.text.len() > MAX_ANSWER_BYTES || total > MAX_STREAM_BYTES {
                return Err(Failure::permanent("the answer is over 8 MiB", "set agent.max_tokens"));
            }
        }
        finish(streamed, binding)
    }

    /// Every API streams one JSON object on each line, most of them after `data:`.
    fn event_in(&self, line: &str, streamed: &mut Streamed) -> Result<Option<Value>, Failure> {
        let data = line.strip_prefix("data:").map(str::trim);
        let Some(data) = data.or(Some(line).filter(|line| line.starts_with("{\""))) else {
            return Ok(None);
        };
        if data.is_empty() || data == "[DONE]" {
            streamed.is_closed |= !data.is_empty();
            return Ok(None);
        }
        let event: Value = serde_json::from_str(data).map_err(|error| {
            Failure::temporary(format!("the answer broke off, or is no JSON: {error}"))
        })?;
        let failed = [&event, &event["response"]].into_iter().find(|own| !own["error"].is_null());
        match failed.or(Some(&event).filter(|own| own["type"] == "error")) {
            Some(failed) => Err(Failure::of_answer(None, &failed.to_string(), &self.provider)),
            None => Ok(Some(event)),
        }
    }

    async fn within_limit<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Failure> {
        let failed = |error: &(dyn std::error::Error + 'static)| {
            Failure::of_connection(error, &self.provider)
        };
        timeout(READ_TIMEOUT, step)
            .await
            .map_err(|late| failed(&late))?
            .map_err(|error| failed(&error))
    }

    /// Posts `body`, or else gets `path`. Any answer but a success is a failure.
    async fn send(&self, path: &str, body: Option<&Value>) -> Result<Response, Failure> {
        let mut url = self.provider.base_url.clone();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        url.set_path(&format!("{}{path}", url.path()));
        if let Some(pair) = query.split_once('=') {
            url.query_pairs_mut().extend_pairs([pair]);
        }
        let request: RequestBuilder = match body {
            Some(body) => self
                .client
                .post(url)
                .header("content-type", "application/json")
                .body(body.to_string()),
            None => self.client.get(url),
        };
        let key = self.provider.key.as_deref().unwrap_or("none");
        let response =
            self.within_limit(self.provider.api.speaker().sign(request, key).send()).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, retry_after) =
            (response.status().as_u16(), failure::retry_after(response.headers()));
        let body = self.within_limit(response.text()).await.unwrap_or_default();
        Err(Failure { retry_after, ..Failure::of_answer(Some(status), &body, &self.provider) })
    }
}

fn finish(streamed: Streamed, binding: String) -> Result<ModelAnswer, Failure> {
    let Streamed { mut message, calls, usage, ending, is_closed, .. } = streamed;
    // Some servers close with a reason and no `[DONE]`, and others the other way round.
    let cut_off_reason = match ending.or(is_closed.then_some(Ending::Whole)) {
        None => return Err(Failure::temporary("the answer broke off before its end")),
        Some(Ending::Broken(reason)) => {
            return Err(Failure::temporary(format!("the answer ended with {reason}")));
        }
        Some(Ending::CutOff(reason)) => Some(reason),
        Some(Ending::Whole) => None,
    };
    message.calls = calls.finish();
    message.bound_to = if message.thinking.is_empty() { String::new() } else { binding };
    if cut_off_reason.is_some() {
        // Its last call may be cut short, and the others are only a part of what was meant.
        message = AssistantMessage { text: message.text, ..AssistantMessage::default() };
    }
    Ok(ModelAnswer { message, usage, cut_off_reason })
}
