//! Anthropic's Messages.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Ending, Outgoing, Speaker, Streamed, append, count, text, without_blanks};
use crate::model::turns::{Turn, plain};

/// The API needs a limit, and every current model allows this one.
const DEFAULT_MAX_TOKENS: u32 = 64_000;

pub struct Messages;

fn message(turn: &Turn) -> Value {
    let words = |text: &str| json!({"type": "text", "text": text});
    let (role, content): (_, Value) = match turn {
        Turn::User { text, images } => {
            let images = images.iter().map(|image| {
                json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}})
            });
            ("user", images.chain([words(text)]).collect())
        }
        Turn::Assistant(answer) => {
            let calls = answer.calls.iter().map(|call| {
                json!({"type": "tool_use", "id": plain(&call.id), "name": call.name, "input": call.input})
            });
            (
                "assistant",
                answer
                    .thinking
                    .iter()
                    .cloned()
                    .chain(answer.text.map(words))
                    .chain(calls)
                    .collect(),
            )
        }
        Turn::Results(results) => {
            let results = results.iter().map(|own| {
                json!({"type": "tool_result", "tool_use_id": plain(own.call_id), "content": own.text, "is_error": own.is_error})
            });
            ("user", results.collect())
        }
    };
    json!({"role": role, "content": content})
}

impl Speaker for Messages {
    fn write(&self, Outgoing { request, turns, max_tokens, .. }: &Outgoing) -> (String, Value) {
        let mut system = json!([{"type": "text", "text": request.system}]);
        let mut messages = Vec::from_iter(turns.iter().map(message));
        if !request.tools.is_empty() {
            // The cache is marked after the tools and instructions, at the end of the last request,
            // and at the end of this one.
            let ends = messages.iter_mut().rev().step_by(2).take(2).map(|own| &mut own["content"]);
            for block in ends.chain([&mut system]).filter_map(|own| own.as_array_mut()?.last_mut())
            {
                block["cache_control"] = json!({"type": "ephemeral"});
            }
        }
        let tools = request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})
        });
        let body = json!({
            "model": request.model, "stream": true, "max_tokens": max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
            "system": system, "tools": Value::from_iter(tools), "messages": messages,
        });
        ("messages".to_owned(), without_blanks(body))
    }

    fn read(&self, event: &Value, streamed: &mut Streamed) {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        let Streamed { message, calls, usage, .. } = streamed;
        match text(&block["type"]) {
            "thinking" | "redacted_thinking" => message.thinking.push(block.clone()),
            "tool_use" => calls.begin(text(&block["id"]), text(&block["name"]), &Value::Null),
            _ => {}
        }
        message.text.extend([&block["text"], &delta["text"]].map(text));
        calls.continue_last(text(&delta["partial_json"]));
        for field in ["thinking", "signature"].into_iter().filter(|field| delta[field].is_string())
        {
            message
                .thinking
                .last_mut()
                .into_iter()
                .for_each(|own| append(&mut own[field], &delta[field]));
            streamed.is_thinking = true;
        }
        for told in [&event["message"]["usage"], &event["usage"]] {
            let [fresh, read, written] =
                ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]
                    .map(|own| count(&told[own]));
            // A later event repeats only some of the counts.
            usage.input_tokens =
                usage.input_tokens.max(fresh.saturating_add(read).saturating_add(written));
            usage.cached_tokens = usage.cached_tokens.max(read);
            usage.cache_write_tokens = usage.cache_write_tokens.max(written);
            usage.output_tokens = usage.output_tokens.max(count(&told["output_tokens"]));
        }
        if let reason @ ("max_tokens" | "refusal" | "model_context_window_exceeded") =
            text(&delta["stop_reason"])
        {
            streamed.ending = Some(Ending::CutOff(reason.to_owned()));
        }
        streamed.is_closed |= event["type"] == "message_stop";
    }

    fn sign(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.header("x-api-key", key).header("anthropic-version", "2023-06-01")
    }

    fn models_path(&self) -> &'static str {
        "models?limit=1000"
    }
}
