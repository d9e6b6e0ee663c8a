//! Sends one request to a model and streams its answer. No other module knows of genai.

mod chunks;
mod failure;
mod provider;
mod server;
mod wire;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatStreamEvent, ReasoningEffort, StopReason, ToolChoice};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};

use serde_json::{Value, json};
use ttypool_gateway::web;
use ttypool_protocol::{Error, Result};

use self::chunks::ChunkReader;
pub use self::failure::{Failure, FailureKind};
pub use self::provider::Provider;
use self::provider::ToolChoicePolicy;
use self::server::Api;
use crate::conversation::{AssistantMessage, Message, Usage};

/// How long a server may send nothing. A local model may take minutes over a long prompt.
const READ_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_ANSWER_BYTES: usize = 8 << 20;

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
    client: genai::Client,
    max_tokens: u32,
}

impl Model {
    pub fn new(provider: Provider, max_tokens: u32) -> Result<Self> {
        let client =
            genai::Client::builder().with_reqwest(web::client(&provider.base_url)?).build();
        let client = client.map_err(|error| Error::failed("set up the model's client", error))?;
        Ok(Self { provider, client, max_tokens })
    }

    pub async fn ask(
        &self,
        request: &Request<'_>,
        mut on_delta: impl FnMut(Delta),
    ) -> Result<ModelAnswer, Failure> {
        let provider = &self.provider;
        let chunks = Arc::<Mutex<ChunkReader>>::default();
        let fail = |error| Failure::of(&error, provider);
        let options = self.options(request, &chunks);
        let chat = wire::request(request, provider);
        let begun = self.client.exec_chat_stream(self.target(request), chat, Some(&options)).await;
        let mut stream = begun.map_err(fail)?.stream;
        let mut message = AssistantMessage::default();
        let mut end = None;
        while let Some(event) = stream.next().await {
            match event.map_err(fail)? {
                ChatStreamEvent::Chunk(chunk) => {
                    on_delta(Delta::Text(&chunk.content));
                    message.text += &chunk.content;
                }
                ChatStreamEvent::ReasoningChunk(chunk) => {
                    on_delta(Delta::Thinking);
                    message.reasoning += &chunk.content;
                }
                ChatStreamEvent::End(last) => end = Some(last),
                _ => {}
            }
            if message.text.len() + message.reasoning.len() > MAX_ANSWER_BYTES {
                return Err(Failure::permanent("the answer is over 8 MiB", "set agent.max_tokens"));
            }
        }
        let chunks = std::mem::take(&mut *chunks.lock().unwrap_or_else(PoisonError::into_inner));
        let (usage, reason) = match end {
            Some(end) if provider.api() == Api::Anthropic => {
                wire::read_anthropic_end(end, &mut message)
            }
            // Some servers close with a reason and no `[DONE]`, and others the other way round.
            _ if end.is_some() || chunks.finish_reason.is_some() => chunks.finish(&mut message),
            _ => return Err(Failure::temporary("the answer broke off before its end")),
        };
        let cut_off_reason = match reason.map(StopReason::from) {
            Some(StopReason::MaxTokens(reason) | StopReason::ContentFilter(reason)) => Some(reason),
            Some(StopReason::Other(reason)) if reason == "sensitive" => Some(reason),
            Some(StopReason::Other(reason)) if reason.contains("error") => {
                return Err(Failure::temporary(format!("the answer ended with {reason}")));
            }
            _ => None,
        };
        if cut_off_reason.is_some() {
            // Its last call may be cut short, and the others are only a part of what was meant.
            message = AssistantMessage { text: message.text, ..AssistantMessage::default() };
        }
        Ok(ModelAnswer { message, usage, cut_off_reason })
    }

    fn target(&self, request: &Request) -> ServiceTarget {
        let provider = &self.provider;
        let adapter = match provider.api() {
            Api::Anthropic => AdapterKind::Anthropic,
            Api::OpenAi => AdapterKind::OpenAI,
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(provider.base_url.as_str()),
            auth: AuthData::from_single(provider.key.as_deref().unwrap_or("none")),
            model: ModelIden::new(adapter, request.model),
        }
    }

    fn options(&self, request: &Request, chunks: &Arc<Mutex<ChunkReader>>) -> ChatOptions {
        let is_first = matches!(request.messages, [Message::User { .. }]);
        let tool_choice = match self.provider.tool_choice {
            ToolChoicePolicy::Unset => None,
            ToolChoicePolicy::Always => Some(ToolChoice::Required),
            ToolChoicePolicy::FirstAnswer if is_first => Some(ToolChoice::Required),
            ToolChoicePolicy::Auto | ToolChoicePolicy::FirstAnswer => Some(ToolChoice::Auto),
        };
        let options = ChatOptions {
            max_tokens: (self.max_tokens > 0).then_some(self.max_tokens),
            tool_choice: if request.tools.is_empty() { None } else { tool_choice },
            // Without a key, genai turns OpenAI's own caching off for its newer models.
            prompt_cache_key: (self.provider.name == "openai").then(|| "ttypool".to_owned()),
            ..ChatOptions::default()
        };
        let options = (options.with_capture_usage(true))
            .with_stream_header_timeout(READ_TIMEOUT)
            .with_stream_read_timeout(READ_TIMEOUT);
        if self.provider.api() == Api::Anthropic {
            return options.with_capture_tool_calls(true).with_capture_reasoning_content(true);
        }
        let chunks = Arc::clone(chunks);
        // genai would read the `-max` of `qwen3-max` as an effort. A budget is never sent.
        (options.with_reasoning_effort(ReasoningEffort::Budget(0)))
            .with_extra_body(json!({"model": request.model}))
            .with_raw_frame_fn(move |_, frame| {
                let mut chunks = chunks.lock().unwrap_or_else(PoisonError::into_inner);
                frame.json().inspect(|chunk| chunks.take(chunk));
            })
    }
}
