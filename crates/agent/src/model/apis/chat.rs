//! OpenAI's Chat Completions, with the fields that other servers add for a model's thinking.

use serde_json::{Value, json};

use super::{
    Ending, Outgoing, Speaker, Streamed, append, count, function_tools, list, text, without_blanks,
};
use crate::conversation::Usage;
use crate::model::provider::ToolChoicePolicy;
use crate::model::turns::Turn;

pub struct Chat;

fn messages(turn: &Turn) -> Vec<Value> {
    match turn {
        Turn::User { text, images: [] } => vec![json!({"role": "user", "content": text})],
        Turn::User { text, images } => {
            let images = images
                .iter()
                .map(|own| json!({"type": "image_url", "image_url": {"url": own.url()}}));
            let content = images.chain([json!({"type": "text", "text": text})]);
            vec![json!({"role": "user", "content": Value::from_iter(content)})]
        }
        Turn::Assistant(answer) => {
            let calls = answer.calls.iter().map(|call| {
                json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.input.to_string()}})
            });
            vec![without_blanks(json!({
                "role": "assistant", "content": answer.text.unwrap_or_default(), "tool_calls": Value::from_iter(calls),
                "reasoning_content": Some(answer.reasoning).filter(|own| !own.is_empty() && answer.thinking.is_empty()),
                "reasoning_details": answer.thinking,
            }))]
        }
        Turn::Results(results) => {
            let results = results.iter().map(|own| json!({"role": "tool", "tool_call_id": own.call_id, "content": own.marked_text()}));
            results.collect()
        }
    }
}

/// OpenRouter streams each block of thinking in pieces, and wants it back whole.
fn add_detail(details: &mut Vec<Value>, piece: &Value) {
    let is_same = |last: &&mut Value| ["type", "index"].iter().all(|own| last[own] == piece[own]);
    let Some(last) = details.last_mut().filter(is_same).filter(|_| piece["data"].is_null()) else {
        return details.extend(piece.is_object().then(|| piece.clone()));
    };
    for field in
        ["text", "summary", "signature"].into_iter().filter(|field| piece[field].is_string())
    {
        append(&mut last[field], &piece[field]);
    }
}

impl Speaker for Chat {
    fn write(
        &self,
        Outgoing { request, provider, turns, max_tokens }: &Outgoing,
    ) -> (String, Value) {
        let tool_choice = match provider.tool_choice {
            _ if request.tools.is_empty() => None,
            ToolChoicePolicy::Unset => None,
            ToolChoicePolicy::Always => Some("required"),
            ToolChoicePolicy::FirstAnswer if turns.len() == 1 => Some("required"),
            ToolChoicePolicy::Auto | ToolChoicePolicy::FirstAnswer => Some("auto"),
        };
        let system = json!({"role": "system", "content": request.system});
        // OpenAI's newer models refuse the older name, and other servers do not know the newer.
        let limit = if provider.name == "openai" { "max_completion_tokens" } else { "max_tokens" };
        let body = json!({
            "model": request.model, "stream": true, "stream_options": {"include_usage": true}, limit: max_tokens,
            "tools": function_tools(request), "tool_choice": tool_choice,
            "messages": Value::from_iter([system].into_iter().chain(turns.iter().flat_map(messages))),
        });
        ("chat/completions".to_owned(), without_blanks(body))
    }

    fn read(&self, event: &Value, streamed: &mut Streamed) {
        let (choice, usage) = (&event["choices"][0], &event["usage"]);
        let (delta, message) = (&choice["delta"], &mut streamed.message);
        message.text += text(&delta["content"]);
        let thought = delta["reasoning_content"].as_str().unwrap_or(text(&delta["reasoning"]));
        message.reasoning += thought;
        streamed.is_thinking = !thought.is_empty();
        list(&delta["reasoning_details"])
            .iter()
            .for_each(|piece| add_detail(&mut message.thinking, piece));
        list(&delta["tool_calls"]).iter().for_each(|piece| streamed.calls.take_piece(piece));
        if let Some(input_tokens) = usage["prompt_tokens"].as_u64() {
            streamed.usage = Usage {
                input_tokens,
                cached_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                cache_write_tokens: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
                output_tokens: count(&usage["completion_tokens"]),
            };
        }
        // A refusal has a field of its own, and the usual reason for the end.
        let reason = if text(&delta["refusal"]).is_empty() {
            text(&choice["finish_reason"])
        } else {
            "refusal"
        };
        streamed.ending = match reason {
            "" => return,
            "length" | "content_filter" | "sensitive" | "refusal" => {
                Some(Ending::CutOff(reason.to_owned()))
            }
            _ if reason.contains("error") => Some(Ending::Broken(reason.to_owned())),
            _ => streamed.ending.take().or(Some(Ending::Whole)),
        };
    }
}
