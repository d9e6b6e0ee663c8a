//! One streamed request to a model, through genai, which no other module knows.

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

use self::chunks::Chunks;
pub use self::failure::{Failure, Kind};
use self::provider::Forcing;
pub use self::provider::Provider;
use crate::conversation::{Message, Said, Usage};

/// A local model may take minutes over a long prompt.
const SILENCE: Duration = Duration::from_secs(600);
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

pub struct Answer {
    pub said: Said,
    pub usage: Usage,
    /// Why it is not whole, if the model was stopped or refused. It then has no calls.
    pub cut_by: Option<String>,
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
    ) -> Result<Answer, Failure> {
        let (provider, chunks) = (&self.provider, Arc::<Mutex<Chunks>>::default());
        let fail = |error| Failure::of(&error, provider);
        let (options, chat) = (self.options(request, &chunks), wire::request(request, provider));
        let begun = self.client.exec_chat_stream(self.target(request), chat, Some(&options)).await;
        let mut stream = begun.map_err(fail)?.stream;
        let (mut said, mut end) = (Said::default(), None);
        while let Some(event) = stream.next().await {
            match event.map_err(fail)? {
                ChatStreamEvent::Chunk(chunk) => {
                    on_delta(Delta::Text(&chunk.content));
                    said.text += &chunk.content;
                }
                ChatStreamEvent::ReasoningChunk(chunk) => {
                    on_delta(Delta::Thinking);
                    said.reasoning += &chunk.content;
                }
                ChatStreamEvent::End(last) => end = Some(last),
                _ => {}
            }
            if said.text.len() + said.reasoning.len() > MAX_ANSWER_BYTES {
                return Err(Failure::lasting("the answer is over 8 MiB", "set agent.max_tokens"));
            }
        }
        let chunks = std::mem::take(&mut *chunks.lock().unwrap_or_else(PoisonError::into_inner));
        let (usage, reason) = match end {
            Some(end) if provider.is_anthropic() => wire::read_anthropic_end(end, &mut said),
            // Some servers close with a reason and no `[DONE]`, and others the other way round.
            _ if end.is_some() || chunks.finish_reason.is_some() => chunks.finish(&mut said),
            _ => return Err(Failure::passing("the answer broke off before its end")),
        };
        let cut_by = match reason.map(StopReason::from) {
            Some(StopReason::MaxTokens(reason) | StopReason::ContentFilter(reason)) => Some(reason),
            Some(StopReason::Other(reason)) if reason == "sensitive" => Some(reason),
            Some(StopReason::Other(reason)) if reason.contains("error") => {
                return Err(Failure::passing(format!("the answer ended with {reason}")));
            }
            _ => None,
        };
        if cut_by.is_some() {
            // Its last call may be cut short, and the others are only a part of what was meant.
            said = Said { text: said.text, ..Said::default() };
        }
        Ok(Answer { said, usage, cut_by })
    }

    fn target(&self, request: &Request) -> ServiceTarget {
        let provider = &self.provider;
        let adapter =
            if provider.is_anthropic() { AdapterKind::Anthropic } else { AdapterKind::OpenAI };
        ServiceTarget {
            endpoint: Endpoint::from_owned(provider.base_url.as_str()),
            auth: AuthData::from_single(provider.key.as_deref().unwrap_or("none")),
            model: ModelIden::new(adapter, request.model),
        }
    }

    fn options(&self, request: &Request, chunks: &Arc<Mutex<Chunks>>) -> ChatOptions {
        let is_first = matches!(request.messages, [Message::User { .. }]);
        let tool_choice = match self.provider.forcing {
            Forcing::Unset => None,
            Forcing::Always => Some(ToolChoice::Required),
            Forcing::FirstAnswer if is_first => Some(ToolChoice::Required),
            Forcing::Auto | Forcing::FirstAnswer => Some(ToolChoice::Auto),
        };
        let options = ChatOptions {
            max_tokens: (self.max_tokens > 0).then_some(self.max_tokens),
            tool_choice: tool_choice.filter(|_| !request.tools.is_empty()),
            // Without a key, genai turns OpenAI's own caching off for its newer models.
            prompt_cache_key: (self.provider.name == "openai").then(|| "ttypool".to_owned()),
            ..ChatOptions::default()
        };
        let options = (options.with_capture_usage(true))
            .with_stream_header_timeout(SILENCE)
            .with_stream_read_timeout(SILENCE);
        if self.provider.is_anthropic() {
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
