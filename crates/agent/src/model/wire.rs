//! Converts a conversation's messages to genai's types, and genai's answer back.

use genai::chat::{
    CacheControl, ChatMessage, ChatRequest, ChatRole, ContentPart, CustomPart, StreamEnd, Tool,
    ToolCall, ToolResponse,
};
use serde_json::{Value, json};

use super::server::Api;
use super::{Provider, Request};
use crate::conversation::{AssistantMessage, Call, Message, Usage};

pub fn request(request: &Request, provider: &Provider) -> ChatRequest {
    let api = provider.api();
    let mut messages = vec![ChatMessage::system(request.system)];
    for (index, message) in request.messages.iter().enumerate() {
        match message {
            Message::User { text } | Message::Summary { text } => {
                // Many local models' templates refuse a conversation whose roles do not alternate.
                messages.extend(match request.messages[..index].last() {
                    None | Some(Message::Assistant(_)) => None,
                    Some(Message::Summary { .. }) => Some(ChatMessage::assistant("Understood.")),
                    Some(_) => Some(ChatMessage::assistant("(That turn ended with no answer.)")),
                });
                messages.push(ChatMessage::user(text));
            }
            Message::Assistant(message) => {
                messages.push(ChatMessage::assistant(parts(message, api)))
            }
            Message::Tool { call_id, text, is_error } => {
                let result = result(call_id, text, *is_error, api);
                // Anthropic wants all the results of an answer in one message.
                match messages.last_mut().filter(|last| last.role == ChatRole::Tool) {
                    Some(results) => results.content.push(result),
                    None => messages.push(ChatMessage::tool(result)),
                }
            }
        }
    }
    if api == Api::Anthropic && !request.tools.is_empty() {
        // The cache is marked after the tools and instructions, at the end of the last request, and
        // at the end of this one.
        let last = messages.len() - 1;
        for index in [0, last.saturating_sub(2), last] {
            messages[index].options = Some(CacheControl::Ephemeral.into());
        }
    }
    let tools = request.tools.iter().map(|tool| {
        Tool::new(tool.name.as_str())
            .with_description(&tool.description)
            .with_schema(tool.schema.clone())
    });
    let chat = ChatRequest::new(messages);
    if request.tools.is_empty() { chat } else { chat.with_tools(tools) }
}

fn block(data: Value) -> ContentPart {
    ContentPart::Custom(CustomPart { model_iden: None, data })
}

/// Anthropic refuses the ids that some other servers make, and a conversation may change provider.
fn plain(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn parts(message: &AssistantMessage, api: Api) -> Vec<ContentPart> {
    let mut parts = Vec::new();
    if api == Api::Anthropic {
        parts.extend(message.thinking.iter().cloned().map(block));
    } else if !message.reasoning.is_empty() && !message.calls.is_empty() {
        parts.push(ContentPart::ReasoningContent(message.reasoning.clone()));
    }
    if !message.text.trim().is_empty() {
        parts.push(message.text.as_str().into());
    }
    parts.extend(message.calls.iter().map(|Call { id, name, input }| {
        ContentPart::ToolCall(ToolCall {
            call_id: if api == Api::Anthropic { plain(id) } else { id.clone() },
            fn_name: plain(name),
            fn_arguments: if input.is_object() { input.clone() } else { json!({}) },
            thought_signatures: None,
        })
    }));
    parts
}

fn result(call_id: &str, text: &str, is_error: bool, api: Api) -> ContentPart {
    if api == Api::Anthropic {
        let id = plain(call_id);
        block(
            json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}),
        )
    } else {
        ToolResponse::new(call_id, format!("{}{text}", if is_error { "Error: " } else { "" }))
            .into()
    }
}

/// Adds the calls and the signed thinking to `message`. Returns the usage, and why the model stopped.
pub fn read_anthropic_end(
    end: StreamEnd,
    message: &mut AssistantMessage,
) -> (Usage, Option<String>) {
    message.reasoning.clear();
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::ToolCall(ToolCall {
                call_id: id,
                fn_name: name,
                fn_arguments: input,
                ..
            }) => {
                message.calls.push(Call { id, name, input });
            }
            ContentPart::ThoughtSignature(signature) => {
                message
                    .thinking
                    .push(json!({"type": "thinking", "thinking": "", "signature": signature}));
            }
            ContentPart::ReasoningContent(text) => {
                message
                    .thinking
                    .last_mut()
                    .into_iter()
                    .for_each(|signed| signed["thinking"] = json!(text));
            }
            ContentPart::Custom(redacted) => message.thinking.push(redacted.data),
            _ => {}
        }
    }
    let usage = end.captured_usage.unwrap_or_default();
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0);
    let usage = Usage {
        input_tokens: count(usage.prompt_tokens),
        cached_tokens: count(usage.prompt_tokens_details.and_then(|details| details.cached_tokens)),
        output_tokens: count(usage.completion_tokens),
    };
    (usage, end.captured_stop_reason.map(|reason| reason.raw().to_owned()))
}
